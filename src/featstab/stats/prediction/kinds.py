"""For each kind of outcome: how it is predicted from a gene list, and how the predictions are scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from featstab.stats.outcome import Kind, Outcome
from featstab.stats.prediction import metrics, models


@dataclass(frozen=True)
class Prediction:
    """`models` holds each model's function and its description; the first is the default.

    `headline` is the metric that summaries show, `title` its name in a sentence, and `heading` that above a
    column. `columns` gives
    predictions, and the truth beside them, as the columns of a table.
    """

    models: dict[str, tuple[models.Model, str]]
    counts: Callable[[metrics.Observed, np.ndarray], np.ndarray]
    metrics: dict[str, Callable[[np.ndarray], np.ndarray]]
    headline: str
    title: str
    heading: str
    companion: tuple[str, str] | None
    #: The metric that goes by the order of the predictions alone, and its name in a sentence.
    ranking: tuple[str, str]
    #: The headline metric of a guess.
    chance: Callable[[Outcome], float]
    columns: Callable[[Outcome, np.ndarray], dict[str, Any]]
    #: Whether the predictions for two cohorts can be pooled. If not, the metrics of the two are averaged.
    pools_cohorts: bool = True

    @property
    def default(self) -> str:
        return next(iter(self.models))


def _class_columns(truth: Outcome, scores: np.ndarray) -> dict[str, Any]:
    names, shares = np.array(truth.classes, dtype=str).astype(object), np.exp(scores)
    return {
        "label": names[truth.values],
        "predicted": names[scores.argmax(axis=1)],
        "score": shares[:, 1] if len(names) == 2 else shares.max(axis=1),
        "scores": np.array([" ".join(f"{share:.6g}" for share in row) for row in shares], dtype=object),
    }


PREDICTIONS: dict[Kind, Prediction] = {
    "classes": Prediction(
        models={
            "logistic": (models.logistic, "L2-penalised logistic regression (C = 1, balanced class weights)"),
            "tuned_logistic": (
                models.tuned_logistic,
                "L2-penalised logistic regression (C tuned in inner folds, balanced class weights)",
            ),
            "svm": (models.svm, "a linear support vector machine (C = 1, balanced class weights)"),
            "centroid": (models.centroid, "a nearest-centroid classifier"),
            "knn": (models.knn, f"a distance-weighted vote of the {models.NEIGHBOURS} nearest neighbours"),
            "forest": (models.forest, f"a random forest ({models.TREES} trees, balanced class weights)"),
        },
        counts=metrics.class_counts,
        metrics={
            "accuracy": metrics.accuracy,
            "balanced_accuracy": metrics.balanced_accuracy,
            "f1_weighted": metrics.f1_weighted,
            "auc": metrics.auc,
        },
        headline="balanced_accuracy",
        title="balanced accuracy",
        heading="Accuracy",
        companion=("auc", "AUC"),
        ranking=("auc", "AUC"),
        chance=lambda outcome: 1 / len(outcome.classes),
        columns=_class_columns,
    ),
    "continuous": Prediction(
        models={"ridge": (models.ridge, "ridge regression (penalty equal to the number of genes)")},
        counts=metrics.value_counts,
        metrics={"r2": metrics.r2, "pearson": metrics.pearson},
        headline="pearson",
        title="correlation",
        heading="Correlation",
        companion=("r2", "R squared"),
        ranking=("pearson", "correlation"),
        chance=lambda _: 0.0,
        columns=lambda truth, scores: {"value": truth.values, "score": scores[:, 0]},
        pools_cohorts=False,
    ),
    "survival": Prediction(
        models={"ridge_cox": (models.ridge_cox, "a ridge Cox model (penalty equal to the number of genes)")},
        counts=metrics.survival_counts,
        metrics={"c_index": metrics.c_index},
        headline="c_index",
        title="concordance (Harrell's C)",
        heading="C-index",
        companion=None,
        ranking=("c_index", "concordance (Harrell's C)"),
        chance=lambda _: 0.5,
        columns=lambda truth, scores: {
            "time": truth.values["time"],
            "event": truth.values["event"].astype(float),
            "score": scores[:, 0],
        },
    ),
}
