"""What a gene list predicts: the fixed models, the metrics, and which of them go with an outcome."""

import numpy as np

from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed
from featstab.stats.prediction.models import standardise


def held_out_score(
    train: np.ndarray, train_outcome: Outcome, test: np.ndarray, test_outcome: Outcome
) -> float:
    """Give the default model's headline metric on one test set. Higher is better, and NaN is undefined."""
    how = PREDICTIONS[train_outcome.kind]
    predictor = how.models[how.default][0](standardise(train, train), train_outcome)
    counts = how.counts(Observed.of(test_outcome), predictor(standardise(test, train)))
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(how.metrics[how.headline](counts))
