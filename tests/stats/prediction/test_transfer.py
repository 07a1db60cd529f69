import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import featstab
from featstab.stats.prediction import transfer

GENES = 12


def cohort(sizes, separation, seed=0):
    """Class means that lie 5 apart, and a cohort with another offset in each gene, with its classes."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    means = np.linalg.qr(rng.normal(size=(GENES, len(sizes))))[0].T * 5 / np.sqrt(2)
    return means, separation * means[y] + rng.normal(size=(len(y), GENES)) + rng.normal(0, 5, GENES), y


@pytest.mark.parametrize("separation", [0.6, 1, 1.5])
@pytest.mark.parametrize("sizes", [(20, 200), (100, 100), (200, 20), (20, 20, 200), (150, 20, 60, 20)])
def test_calls_are_nearly_those_of_known_offsets_whatever_the_mix(sizes, separation):
    means, Z, y = cohort(sizes, separation)
    known = Z - np.mean([Z[y == c].mean(axis=0) - separation * means[c] for c in range(len(sizes))], axis=0)

    def balanced_accuracy(values):
        called = np.linalg.norm(values[:, None] - means, axis=2).argmin(axis=1)
        return np.mean([np.mean(called[y == c] == c) for c in range(len(sizes))])

    found = transfer.adapt_cohort(Z, means)
    assert balanced_accuracy(found.values) > balanced_accuracy(known / separation) - 0.05
    assert not found.one_group


def test_the_likelihood_is_that_of_the_normal_mixture():
    samples = np.random.default_rng(0).normal(size=(30, 1))
    samples = (samples - samples.mean()) / samples.std()
    places, sd = 0.9 * np.array([-0.7, 0.3]), np.sqrt(1 - 0.9**2 * 0.3 * 0.7)
    expected = np.log(norm.pdf(samples, places, sd) @ [0.3, 0.7]).mean() - norm.logpdf(samples).mean()
    found = transfer._log_likelihood_ratios(
        samples, np.array([[0], [1]]), np.array([[0.3, 0.7]]), np.array([0.9])
    )
    assert found == pytest.approx([expected])


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (5, 0), (3, 40)])
def test_tiny_cohorts_and_empty_lists_give_finite_values(shape):
    rng = np.random.default_rng(0)
    assert np.isfinite(
        transfer.adapt_cohort(rng.normal(size=shape), rng.normal(size=(4, shape[1]))).values
    ).all()


def test_five_tumours_among_56_normals_are_found_from_the_other_half_of_tcga(data_dir):
    data = featstab.load_dataset(data_dir / "tcga_brca_paired_counts")
    first, tumour = pd.factorize(data.groups)[0] % 2 == 0, (data.y == "tumor").to_numpy()
    rows = np.flatnonzero(first), np.r_[np.flatnonzero(~first & ~tumour), np.flatnonzero(~first & tumour)[:5]]
    halves = [
        featstab.load_dataset(data.counts.iloc[own, ::5], data.y.iloc[own], name=name)
        for name, own in zip("ab", rows, strict=True)
    ]
    options = {"sizes": 20, "halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1}
    found = featstab.run(halves, ["limma", "steady"], resampling="cross_cohort", **options).performance
    assert found.query("trained_on == 'a' and metric == 'balanced_accuracy'")["value"].min() > 0.95


def test_a_rare_class_is_still_called_where_the_cohort_is_compressed_onto_the_common_one():
    means, Z, y = cohort((100, 10), 0.6)
    found = transfer.adapt_cohort(0.5 * (Z - Z.mean(axis=0)) + means[0], means).values
    assert (np.linalg.norm(found[:, None] - means, axis=2).argmin(axis=1)[y == 1] == 1).mean() >= 0.6
