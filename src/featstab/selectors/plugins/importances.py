"""What a fitted scikit-learn estimator says of each feature, turned so that higher is better."""

from typing import Any

import numpy as np

from featstab.errors import InputError
from featstab.selectors.ranking import lexical_midranks, midranks


def read_importances(estimator: Any, n_features: int) -> np.ndarray:
    """One score per feature, or a boolean mask if the estimator yields only a set."""
    found = _read(estimator, n_features)
    if found is None:
        raise InputError(
            f"{type(estimator).__name__} says nothing of single features: after fit it has none of scores_, "
            "ranking_, feature_importances_, coef_ and get_support(); wrap it in a function that scores them"
        )
    return found


def _read(estimator: Any, n_features: int) -> np.ndarray | None:
    if hasattr(estimator, "steps"):
        return _read_pipeline(estimator, n_features)
    if hasattr(estimator, "best_estimator_"):
        return _read(estimator.best_estimator_, n_features)
    # Estimators that tune themselves keep their cross-validation results under this name too.
    if np.shape(getattr(estimator, "scores_", ())) == (n_features,):
        return np.asarray(estimator.scores_, dtype=float)
    if hasattr(estimator, "ranking_"):
        return _read_ranking(estimator)
    if hasattr(estimator, "feature_importances_"):
        return np.asarray(estimator.feature_importances_, dtype=float)
    if hasattr(estimator, "coef_"):
        return np.linalg.norm(np.atleast_2d(estimator.coef_), axis=0)
    if hasattr(estimator, "get_support"):
        reads_its_model = getattr(estimator, "importance_getter", None) == "auto"
        return _read(estimator.estimator_, n_features) if reads_its_model else estimator.get_support()
    mask = getattr(estimator, "support_", None)  # In an SVM this name lists samples.
    return np.asarray(mask) if np.asarray(mask).dtype == bool else None


def _read_ranking(estimator: Any) -> np.ndarray:
    """Low ranks are good. RFE gives all survivors rank 1, so its last model orders those."""
    ranking = np.asarray(estimator.ranking_, dtype=float)
    survivors = ranking == 1
    model = getattr(estimator, "estimator_", None)
    if getattr(model, "n_features_in_", None) != survivors.sum():
        return -ranking
    within = np.zeros(len(ranking))
    if (last := _read(model, survivors.sum())) is not None:
        within[survivors] = midranks(last.astype(float))
    return -lexical_midranks(np.stack([ranking, within]))


def _read_pipeline(pipeline: Any, n_features: int) -> np.ndarray | None:
    """Read the last step that judges features. Those that an earlier step removed rank last."""
    column = {f"x{j}": j for j in range(n_features)}
    names = np.array(list(column), dtype=object)
    answer = None
    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    for position, (name, step) in enumerate(steps, start=1):
        found = _read(step, len(names))
        if found is not None:
            answer = np.full(n_features, False if found.dtype == bool else np.nan)
            answer[[column[feature] for feature in names]] = found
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
