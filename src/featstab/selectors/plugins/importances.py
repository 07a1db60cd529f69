"""What a fitted scikit-learn estimator says of each feature, turned so that higher is better."""

from typing import Any

import numpy as np
import pandas as pd

from featstab.selectors.answers import as_array, as_scores
from featstab.stats.ranking import lexical_midranks, midranks
from featstab.support.errors import InputError


def read_importances(estimator: Any, features: np.ndarray) -> np.ndarray:
    """Read one score per feature, or a boolean mask if the estimator yields only a set."""
    found = _read(estimator, features)
    if found is None:
        raise InputError(
            f"{type(estimator).__name__} says nothing of single features: after fit it has none of scores_, "
            "ranking_, feature_importances_, coef_ and get_support(); wrap it in a function that scores them"
        )
    return found


def _read(estimator: Any, features: np.ndarray) -> np.ndarray | None:
    def in_order(values: Any) -> np.ndarray:
        # An estimator that names the columns itself indexes its Series by those names.
        names = getattr(estimator, "feature_names_in_", None)
        own = names is not None
        return as_scores(values, len(features), lambda: names if own else features, own).astype(float)

    if hasattr(estimator, "steps"):
        return _read_pipeline(estimator, features)
    if hasattr(estimator, "best_estimator_"):
        return _read(estimator.best_estimator_, features)
    if (survival := _read_survival_model(estimator, len(features))) is not None:
        return survival
    scores = getattr(estimator, "scores_", ())
    # Estimators that tune themselves keep their cross-validation results under this name too.
    if isinstance(scores, pd.Series) or tuple(np.shape(scores)) == (len(features),):
        return in_order((scores, getattr(estimator, "pvalues_", None)))
    if hasattr(estimator, "ranking_"):
        return _read_ranking(estimator, in_order(estimator.ranking_), features)
    if hasattr(estimator, "feature_importances_"):
        return in_order(estimator.feature_importances_)
    if hasattr(estimator, "coef_"):
        coef = estimator.coef_
        coef = in_order(coef) if isinstance(coef, pd.Series) else as_array(coef)
        return np.linalg.norm(np.atleast_2d(coef), axis=0)
    if hasattr(estimator, "get_support"):
        reads_its_model = getattr(estimator, "importance_getter", None) == "auto"
        return _read(estimator.estimator_, features) if reads_its_model else estimator.get_support()
    mask = getattr(estimator, "support_", None)  # In an SVM this name lists samples.
    return np.asarray(mask) if np.asarray(mask).dtype == bool else None


def _read_survival_model(estimator: Any, n_features: int) -> np.ndarray | None:
    """Read those models of scikit-survival that have conventions of their own."""
    families = {cls.__name__ for cls in type(estimator).__mro__ if cls.__module__.startswith("sksurv.")}
    if "CoxnetSurvivalAnalysis" in families:
        return np.abs(estimator.coef_[:, -1])  # It predicts from the last penalty of its path.
    if "ComponentwiseGradientBoostingSurvivalAnalysis" in families:
        return np.abs(estimator.coef_[1:])  # The intercept comes first.
    if families & {"RandomSurvivalForest", "ExtraSurvivalTrees", "SurvivalTree"}:
        # These have no impurity, so a feature counts by the samples that its splits divide.
        divided = np.zeros(n_features)
        for tree in (member.tree_ for member in getattr(estimator, "estimators_", [estimator])):
            splits = tree.feature >= 0
            np.add.at(divided, tree.feature[splits], tree.weighted_n_node_samples[splits])
        return divided
    return None


def _read_ranking(estimator: Any, ranking: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Turn ranks into scores. RFE gives all survivors rank 1, so its last model orders those."""
    survivors = ranking == 1
    model = getattr(estimator, "estimator_", None)
    if getattr(model, "n_features_in_", None) != survivors.sum():
        return -ranking
    within = np.zeros(len(ranking))
    if (last := _read(model, features[survivors])) is not None:
        within[survivors] = midranks(last.astype(float))
    return -lexical_midranks(np.stack([ranking, within]))


def _read_pipeline(pipeline: Any, features: np.ndarray) -> np.ndarray | None:
    """Read the last step that judges features. Those that an earlier step removed rank last."""
    column = {f"x{j}": j for j in range(len(features))}
    names = np.array(list(column), dtype=object)
    answer = None
    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    for position, (name, step) in enumerate(steps, start=1):
        columns = [column[feature] for feature in names]
        found = _read(step, features[columns])
        if found is not None:
            answer = np.full(len(features), False if found.dtype == bool else np.nan)
            answer[columns] = found
        if position == len(steps):
            break
        if not hasattr(step, "get_feature_names_out"):
            raise InputError(
                f'the pipeline\'s step "{name}" does not say which features it passes on; give it '
                'get_feature_names_out (for a FunctionTransformer, feature_names_out="one-to-one")'
            )
        names = step.get_feature_names_out(names)
        if not set(names) <= column.keys():
            raise InputError(
                f'the pipeline\'s step "{name}" makes new features, so what follows it cannot be traced to '
                "genes; use only steps that scale or select"
            )
    return answer
