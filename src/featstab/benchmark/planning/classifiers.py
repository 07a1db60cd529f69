"""The models that test a suite's gene lists on held-out samples."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
from sklearn.base import is_classifier, is_regressor

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.parameters import as_json
from featstab.benchmark.suite import Suite, repeated
from featstab.stats.outcome import Kind
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.models import from_estimator
from featstab.support.errors import InputError
from featstab.support.keys import digest


@dataclass(frozen=True)
class Classifier:
    """A held-out model for one kind of outcome. `pickled` is a `prediction.models.Model`."""

    name: str
    kind: Kind
    description: str
    pickled: bytes
    key: str
    #: It is a user's estimator.
    foreign: bool = False
    #: It calls a sample's class without a correction for its batch, as a panel must.
    locked: bool = False


def choose_classifiers(suite: Suite, datasets: list[DatasetPlan]) -> dict[str, list[Classifier]]:
    """Give each dataset the suite's classifiers that suit its outcome, or else its default.

    The first is the main one, which the verdict goes by.
    """
    asked = [_classifier(item) for item in suite.classifier or ()]
    if twice := repeated(classifier.name for classifier in asked):
        raise InputError(f'the classifier "{twice[0]}" is listed twice')
    for classifier in asked:
        if all(data.outcome.kind != classifier.kind for data in datasets):
            raise InputError(
                f'the classifier "{classifier.name}" is for the outcome "{classifier.kind}", '
                "which no dataset has"
            )
    return {
        data.name: [classifier for classifier in asked if classifier.kind == data.outcome.kind]
        or [_classifier(PREDICTIONS[data.outcome.kind].default)]
        for data in datasets
    }


def _classifier(item: Any) -> Classifier:
    if isinstance(item, str):
        kind = next(kind for kind, prediction in PREDICTIONS.items() if item in prediction.models)
        model, description = PREDICTIONS[kind].models[item]
        return Classifier(item, kind, description, cloudpickle.dumps(model), item)
    survival = "sksurv" in {base.__module__.partition(".")[0] for base in type(item).__mro__}
    if not (survival or is_classifier(item) or is_regressor(item)):
        raise InputError(f"{type(item).__name__} predicts nothing, so it cannot be the classifier")
    kind = "survival" if survival else "classes" if is_classifier(item) else "continuous"
    pickled = cloudpickle.dumps(partial(from_estimator, item))
    name = " ".join(repr(item).split())
    return Classifier(name, kind, as_json(item), pickled, digest(pickled), foreign=True)
