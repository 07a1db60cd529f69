"""`steady`: each step against a planted truth, and the whole against SAM on independent cohorts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import featstab
from featstab.selectors.filters.steady import borrowed_effects, prior_weights, sample_levels
from featstab.stats.linear_model import LinearModel
from featstab.stats.outcome import KINDS, Outcome

Y = np.arange(60) % 2
DESIGN = LinearModel.of(Outcome.of(Y))


def top(name, X, y, k):
    return set(featstab.get_selector(name, k=k, random_state=0).fit(X, y).get_support(indices=True))


def noise(genes, seed=0):
    return np.random.default_rng(seed).normal(size=(len(Y), genes))


def test_a_level_that_all_genes_share_is_found_unless_it_is_the_outcome():
    level = noise(1, seed=1)[:, 0]
    for raised, expected in ((level, level - level.mean()), (3.0 * Y, np.zeros(len(Y)))):
        X = noise(2000) + raised[:, None]
        assert_allclose(
            sample_levels(X - X.mean(axis=0), DESIGN, DESIGN.squares(X).residual), expected, atol=0.1
        )


def test_a_single_gene_is_no_level():
    X = noise(1)
    assert_allclose(sample_levels(X - X.mean(axis=0), DESIGN, DESIGN.squares(X).residual), 0, atol=1e-12)


def test_the_prior_follows_a_trait_as_far_as_the_effects_do():
    trait = norm.ppf((np.arange(20000) + 0.5) / 20000)
    unrelated = np.random.default_rng(0).permutation(trait)
    usual = 0.2 + 0.02 * trait
    effect = usual * np.random.default_rng(1).uniform(0.5, 1.5, len(trait))
    correlation = effect / np.sqrt(1 + effect**2)
    assert_allclose(prior_weights(correlation, [trait]), usual / 0.2, atol=0.04)
    assert_allclose(prior_weights(correlation, [unrelated]), 1, atol=0.03)


def test_a_gene_borrows_with_the_sign_of_its_correlation_and_never_from_itself():
    own, other = np.linalg.qr(DESIGN.residuals(noise(2)))[0].T
    residuals = np.column_stack([own, own, -own, other])
    found = borrowed_effects(np.array([[3.0, 0, 0, 0]]), np.array([0]), residuals, df=100)
    assert_allclose(found[0], np.array([0, 1, -1, 0]) * 3 * 0.8 / (0.8 + 0.5))


def test_the_units_of_the_values_do_not_matter():
    data = featstab.simulate(40, 300)
    first, second = (featstab.get_selector("steady").fit(X, data.y) for X in (data.X, 1000 * data.X - 5))
    assert_allclose(first.scores_, second.scores_, rtol=1e-5)
    assert_array_equal(first.get_support(), second.get_support())


@pytest.mark.parametrize("kind", KINDS)
def test_its_list_is_truer_than_sams_and_comes_back_more_in_an_independent_cohort(kind):
    true, back = {"sam": 0, "steady": 0}, {"sam": 0, "steady": 0}
    for seed in range(8):
        cohorts = [
            featstab.simulate(60, 500, outcome=kind, informative=40, effect=1, seed=seed, cohort=cohort)
            for cohort in (0, 1)
        ]
        truth = set(np.flatnonzero(cohorts[0].X.columns.isin(cohorts[0].truth)))
        for name in true:
            first, second = (top(name, data.X, data.y, 40) for data in cohorts)
            true[name] += len(first & truth) + len(second & truth)
            back[name] += len(first & second)
    assert true["steady"] > true["sam"]
    assert back["steady"] > back["sam"]


def test_without_a_signal_independent_cohorts_share_no_more_than_chance():
    shared = []
    for seed in range(20):
        cohorts = (featstab.simulate(40, 500, effect=0, seed=seed, cohort=cohort) for cohort in (0, 1))
        shared.append(len(set.intersection(*(top("steady", data.X, data.y, 50) for data in cohorts))))
    assert np.mean(shared) == pytest.approx(50 * 50 / 500, abs=2)
