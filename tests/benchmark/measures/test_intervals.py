import numpy as np
import pytest
from scipy.stats import ttest_1samp

from featstab.benchmark.measures import MEASURES, Selections, estimate, excess, nogueira_estimate, stability
from featstab.benchmark.measures.adjusted import correlated
from featstab.benchmark.options import Resampling
from featstab.benchmark.resampling.drawing import make_design
from featstab.stats.outcome import Outcome

Y = np.arange(60) % 2


def design_of(**table):
    cohorts = np.arange(60) // 30
    return make_design(Outcome.of(Y), np.arange(60), Resampling(**table), 0, cohorts)


def noisy(design, seed=0):
    scores = np.linspace(4, 0, 60) + np.random.default_rng(seed).normal(size=(len(design.splits), 60))
    X = np.repeat(np.random.default_rng(0).normal(size=(9, 30)), 2, axis=1)
    return Selections(np.argsort(-scores)[:, :12], 60, scores=scores, similarity=correlated(X))


def test_nogueira_on_a_plain_design_has_the_authors_interval():
    selections = noisy(design := design_of())
    found = estimate("nogueira", selections, design)
    assert (found.ci_low, found.ci_high) == nogueira_estimate(selections.sets, 60).interval()


@pytest.mark.parametrize("measure", MEASURES)
def test_replicates_are_the_jackknife_over_folds(measure):
    selections = noisy(design := design_of(folds=5))
    sets, scores, similarity = selections.sets, selections.scores, selections.similarity
    without = [
        stability(
            np.delete(sets, i, 0),
            60,
            measure,
            scores=np.delete(scores, i, 0),
            similarity=similarity.toarray(),
        )
        for i in range(5)
    ]
    found = estimate(measure, selections, design)
    assert found.replicates == pytest.approx(found.value + 4 * (np.mean(without) - np.array(without)))
    assert found.ci_low < found.value < found.ci_high


def test_halves_have_one_replicate_per_division_and_a_t_interval():
    selections = noisy(design := design_of(scheme="halves"))
    divisions = [stability(selections.sets[list(pair)], 60) for pair in design.pairs]
    found = estimate("nogueira", selections, design)
    assert found.replicates == pytest.approx(divisions)
    assert (found.ci_low, found.ci_high) == pytest.approx(ttest_1samp(divisions, 0).confidence_interval())


def test_repeats_of_kfold_do_not_narrow_the_interval():
    def width(design):
        found = [estimate("jaccard", noisy(design, seed), design) for seed in range(40)]
        return np.mean([each.ci_high - each.ci_low for each in found])

    assert width(design_of(repeats=9)) == pytest.approx(width(design_of()), rel=0.15)


@pytest.mark.parametrize(
    "table", [{"scheme": "cross_cohort"}, {"folds": 2}, {"scheme": "halves", "repeats": 1}]
)
def test_a_single_pair_has_a_value_but_no_interval(table):
    selections = noisy(design := design_of(**table))
    found = estimate("nogueira", selections, design)
    assert found.value == stability(selections.sets, 60)
    assert np.isnan([found.ci_low, found.ci_high, *found.replicates]).all()


def test_selecting_everything_is_undefined():
    found = estimate("nogueira", Selections([np.arange(7)] * 10, 7), design_of())
    assert np.isnan([found.value, found.ci_low, found.ci_high, *found.replicates]).all()


def test_excess():
    assert excess(0.8, 0.5) == pytest.approx(0.6)
    assert excess(0.1, np.mean([0.1, 0.1, 0.1])) == 0
    assert np.isnan([excess(1, 1), excess(0.5, np.nan), excess(np.nan, 0.5)]).all()
