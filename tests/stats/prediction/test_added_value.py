import numpy as np
import pandas as pd
import pytest

from featstab.stats.outcome import Outcome
from featstab.stats.prediction.added_value import added_value
from featstab.stats.prediction.batches import WithinBatches
from featstab.stats.prediction.kinds import PREDICTIONS


def p_value(kind, effect, seed, copies=1):
    """Cross-validate ten genes that follow age, the batch and a hidden factor, which has this effect."""
    rng, batch = np.random.default_rng(seed), np.arange(100) % 2
    age, hidden = rng.normal(size=(2, 100))
    X = rng.normal(size=(100, 10)) + (0.5 * age + hidden + batch)[:, None]
    risk = age + batch + effect * hidden
    y = {
        "classes": (risk + rng.normal(size=100) > 0.5) * 1,
        "continuous": risk + rng.normal(size=100),
        "survival": pd.DataFrame({"event": rng.random(100) < 0.7, "time": rng.exponential(np.exp(-risk))}),
    }[kind]
    outcome, how = Outcome.of(y), PREDICTIONS[kind]
    scores = np.empty((100, len(outcome.classes) or 1))
    for fold in range(5):
        test = np.arange(100) // 20 == fold
        within = WithinBatches.learn(X[~test], outcome.take(~test), batch[~test])
        mean = within.X.mean(axis=0)
        model = how.models[how.default][0](within.X - mean, within.outcome)
        scores[test] = model(within.corrected(X[test], batch[test]) - mean)
    rows = np.repeat(np.arange(100), copies)
    return added_value(scores[rows], outcome.take(rows), age[rows, None], batch[rows], rows, True)


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_it_has_its_size_and_power(kind):
    assert np.mean([p_value(kind, 0, seed) < 0.05 for seed in range(60)]) <= 0.05
    assert np.mean([p_value(kind, 1, seed) < 0.05 for seed in range(20)]) >= 0.85


def test_a_subjects_further_samples_are_no_further_evidence():
    assert p_value("continuous", 0.5, 0, copies=3) == pytest.approx(p_value("continuous", 0.5, 0), rel=0.02)
