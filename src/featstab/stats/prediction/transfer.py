"""Moving another cohort onto the scale of the training samples, without knowing its outcomes.

Each gene has an unknown offset in the new cohort. Centring removes it, but also puts the cohort's average
on the boundary between the classes, which is wrong if one class is the more common. So the mix of classes is
estimated from how the samples cluster, on which no offset has any effect.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from featstab.stats.significance import ROUNDING

#: So many combinations of a mix and a separation are tried for each class.
CANDIDATES = 128
#: Classes lie about this far apart in a new cohort, as a share of their distance in training, which the
#: choice of genes flatters. The second is the SD of the logarithm of that share.
USUAL_SEPARATION, SEPARATION_SD = 0.85, 0.4
#: Real classes are not normal, so a larger cohort's clusters count for no more than this many samples'.
MOST_EVIDENCE = 60
#: This share of the genes' total variance is added to each gene's, so that a small cohort is not overfitted.
RIDGE = 0.3
#: At least this share of the variance lies within the classes.
LEAST_WITHIN = 0.02
#: A cohort's SD as a share of the classes' distance. Mixes of 1 to 14 and 1 to 40 alone would give these.
NARROW, VERY_NARROW = 0.25, 0.15
#: A cohort lies at a class if it is within this share of its distance from the farthest class.
NEAR = 1 / 3
#: The log Bayes factors that decide for several clusters, and for a single one.
SEVERAL, SINGLE = 3, -2


@dataclass(frozen=True, eq=False)
class Adapted:
    """A cohort's genes on the training scale. They are not to be trusted if it looks like `one_group`."""

    values: np.ndarray
    one_group: bool = False


def on_training_scale(X: np.ndarray, marks: np.ndarray, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Scale and shift all values alike, so that the typical gene has the spread and level of training.

    Args:
        X: Samples x genes of the new cohort.
        marks: The same samples x the genes that the scale is judged on.
        means: The mean of each of those genes in training.
        sds: Their SDs in training.
    """
    ratio = typical_ratio(marks.std(axis=0), sds)
    return X / ratio + np.median(means - marks.mean(axis=0) / ratio)


def typical_ratio(sds: np.ndarray, other_sds: np.ndarray) -> float:
    """Give the median ratio of the genes' SDs in two cohorts, among those that vary in both; else 1."""
    varying = (sds > 0) & (other_sds > 0)
    return float(np.median(sds[varying] / other_sds[varying])) if varying.any() else 1.0


def spread_apart_from_classes(Z: np.ndarray, class_means: np.ndarray) -> np.ndarray:
    """Give each gene's SD once the directions between the classes are taken out, so that no mix changes it.

    It is 0 where those directions leave nothing, as for one gene and two classes.
    """
    rest = Z - Z.mean(axis=0)
    if len(class_means):
        contrasts = class_means[1:] - class_means[0]
        rest = rest - rest @ np.linalg.pinv(contrasts) @ contrasts
    sds = rest.std(axis=0)
    return np.where(sds > ROUNDING * Z.std(axis=0), sds, 0)


def adapt_cohort(Z: np.ndarray, class_means: np.ndarray) -> Adapted:
    """Remove each gene's offset from a cohort, allowing for the cohort's mix of classes.

    Args:
        Z: Samples x genes, standardised with the training samples' means and SDs.
        class_means: Classes x genes, of the standardised training samples. Without classes, Z is centred.
    """
    centred, classes = Z - Z.mean(axis=0), len(class_means)
    if not classes:
        return Adapted(centred)
    middle = class_means.mean(axis=0)
    contrasts = class_means - middle
    if not (centred @ contrasts.T).any():
        return Adapted(centred + middle, one_group=True)

    samples, centres = _discriminant_axes(centred, contrasts)
    mixes, separations = _candidates(classes)
    evidence = _log_likelihood_ratios(samples, centres, mixes, separations) * min(len(Z), MOST_EVIDENCE)
    for_clusters = logsumexp(evidence) - np.log(len(evidence))
    spread = 1 / np.linalg.norm(centres[:, None] - centres, axis=2).max()
    distances = np.linalg.norm(class_means - Z.mean(axis=0), axis=1)
    at_one_class = distances.min() < NEAR * distances.max()
    unclustered = spread < NARROW and for_clusters < SEVERAL
    one_group = unclustered and (at_one_class or spread < VERY_NARROW or for_clusters < SINGLE)

    # An average over the candidates stays near an even mix where the clusters are unclear. The best alone
    # could be any, and put every sample in one class.
    posterior = softmax(evidence)
    separation = posterior @ separations
    mix = (posterior * separations) @ mixes / separation
    return Adapted(centred / separation + mix @ class_means, one_group)


def _discriminant_axes(centred: np.ndarray, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Project the samples and the class means on the axes that part the classes, scaled to variance 1."""
    left, sizes, right = np.linalg.svd(centred, full_matrices=False)
    shrinkage = sizes**2 / (sizes**2 + RIDGE * np.sum(sizes**2))
    # Fisher's directions, from the cohort's own covariance with a ridge.
    directions = contrasts.T - (right.T * shrinkage) @ (right @ contrasts.T)
    left, sizes, right = np.linalg.svd(centred @ directions, full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    axes = directions @ right[kept].T * np.sqrt(len(left)) / sizes[kept]
    return centred @ axes, contrasts @ axes


@cache
def _candidates(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Spread mixes (candidates x classes) and separations evenly over their prior. All mixes are alike."""
    from scipy.stats import qmc

    points = qmc.Halton(classes + 1, scramble=False).random(CANDIDATES * classes + 1)[1:]
    shares = -np.log(points[:, 1:])
    separations = USUAL_SEPARATION * np.exp(SEPARATION_SD * ndtri(points[:, 0]))
    return shares / shares.sum(axis=1, keepdims=True), separations


def _log_likelihood_ratios(
    samples: np.ndarray, centres: np.ndarray, mixes: np.ndarray, separations: np.ndarray
) -> np.ndarray:
    """Compare each candidate's mixture of normal classes with a single normal, per sample.

    The samples have mean 0 and variance 1, so a candidate fixes both the classes' places and their variance.
    """
    places = separations[:, None, None] * (centres - (mixes @ centres)[:, None])
    between = np.einsum("mc,mca,mcb->mab", mixes, places, places)
    within, axes = np.linalg.eigh(np.eye(samples.shape[1]) - between)
    within = np.maximum(within, LEAST_WITHIN)
    precision = axes / within[:, None] @ axes.transpose(0, 2, 1)
    weights = places @ precision
    intercepts = np.log(mixes) - (weights * places).sum(axis=2) / 2
    by_class = weights @ samples.T + intercepts[:, :, None]
    shared = (np.log(within) + 1 / within - 1).sum(axis=1) / 2
    return np.logaddexp.reduce(by_class, axis=1).mean(axis=1) - shared
