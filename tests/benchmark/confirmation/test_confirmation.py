"""The forecast against planted truths: independent samples of the same population say what is confirmed."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featstab
from featstab.stats.empirical_bayes import EffectPrior

QUICK = {
    "sizes": 20,
    "resampling": {"folds": 3},
    "permutations": 0,
    "halves": 5,
    "jobs": 1,
    "progress": False,
}
EFFECTS = np.random.default_rng(0).normal(0, 0.6, 600) * (np.arange(600) < 200)


def cohort(n, seed, effects=EFFECTS):
    y = np.arange(n) % 2
    X = np.random.default_rng(seed).normal(8, 1, (n, len(effects))) + np.outer(y, effects)
    return pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0), y


def run(X, y, selectors="limma", load=None, **options):
    data = featstab.load_dataset(X, np.array(["a", "b"])[y], **load or {})
    return featstab.run(data, selectors, **QUICK | options)


def truly_confirmed(genes, n):
    """Each listed gene's power in a t test of n samples, in the direction that it showed."""
    true = EFFECTS[genes["feature"].str[1:].astype(int)] * np.sign(genes["effect"]).to_numpy()
    return stats.nct.sf(stats.t.isf(0.025, n - 2), n - 2, true * np.sqrt(n) / 2), true


def test_empirical_bayes_gives_the_posterior_of_a_normal_prior():
    rng = np.random.default_rng(0)
    mean, sd = EffectPrior.learn(rng.normal(0, np.sqrt(5), 50_000)).posterior(np.array([0.0, 2, 4]))
    assert mean == pytest.approx([0, 1.6, 3.2], abs=0.1) and sd == pytest.approx(np.sqrt(0.8), abs=0.1)


def test_the_posterior_is_that_of_bayes_rule_between_the_steps_too():
    z = np.abs(np.random.default_rng(0).standard_t(3, 2000)).clip(0, 37)
    prior = EffectPrior.learn(z)
    chances = np.exp(-np.square(z[:, None] - prior.values) / 2) * prior.weights
    first, second = (chances @ prior.values**power / chances.sum(axis=1) for power in (1, 2))
    mean, sd = prior.posterior(z)
    assert mean == pytest.approx(first, abs=1e-3) and sd == pytest.approx(
        np.sqrt(second - first**2), abs=1e-3
    )


def test_the_list_its_genes_their_effects_and_the_samples_needed_match_the_truth():
    found = []
    for seed in range(4):
        results = run(*cohort(30, seed))
        row, genes = results.summary().iloc[0], results.signatures
        power, effects = truly_confirmed(genes, 30)
        assert genes["confirmed"].mean() == pytest.approx(row["confirmed"])
        assert row["confirmed_low"] < power.mean() < row["confirmed_high"]
        assert (np.sign(genes["expected_effect"]) == np.sign(genes["effect"])).all()
        planned = truly_confirmed(genes, row["samples_needed"])[0].mean()
        shares = [genes[column].abs().sum() / effects.sum() for column in ("effect", "expected_effect")]
        found.append([row["confirmed"] - power.mean(), planned, *shares])
    error, planned, cursed, expected = np.mean(found, axis=0)
    assert (
        abs(error) < 0.1 and 0.7 < planned < 0.9 and cursed > 1.25 and expected == pytest.approx(1, abs=0.15)
    )


def test_the_first_sentences_give_both_figures_and_the_samples_needed():
    results = run(*cohort(40, 0))
    row, sentences = results.summary().iloc[0], results.manifest.findings[0].sentences
    assert sentences[0] == "Use limma." and "would come back in the top 20" in sentences[2]
    assert f"of 40 samples would confirm about {20 * row['confirmed']:.0f} of its 20" in sentences[1]
    assert f"To confirm 80% of the list, plan for about {row['samples_needed']:.0f} samples." in sentences


def test_noise_confirms_next_to_nothing_and_no_size_would_do():
    summary = run(*cohort(30, 1, np.zeros(600)), ["limma", "svm"]).summary()
    assert (summary["confirmed"] < 0.1).all() and summary["samples_needed"].isna().all()
    assert (summary["strength"].abs() < 0.1).all() and set(summary["warnings"]) == {""}


def test_three_against_three_get_a_forecast_without_halves():
    results = run(*cohort(6, 0, 6.0 * (np.arange(600) < 100)))
    assert results.confirmation[["samples", "kind"]].to_numpy().tolist() == [[6, "forecast"]]
    assert results.summary()["confirmed"].item() > 0.9
    assert "would confirm about" in " ".join(results.manifest.findings[0].sentences)


def test_repeating_each_sample_changes_nothing_but_the_count_of_samples():
    X, y = cohort(48, 0)
    thrice = pd.concat([X.add_suffix(end, axis=0) for end in "xyz"])
    once = run(X, y, "anova", halves=0).summary().iloc[0]
    repeated = (
        run(thrice, np.tile(y, 3), "anova", load={"groups": np.tile(X.index, 3)}, halves=0).summary().iloc[0]
    )
    assert repeated["confirmed"] == pytest.approx(once["confirmed"])
    assert repeated["samples_needed"] == 3 * once["samples_needed"]


def test_the_best_of_an_arbitrary_shortlist_is_marked_and_not_recommended():
    def shortlist(X, y, features):
        return np.abs(stats.ttest_ind(X[y == 0], X[y == 1]).statistic) * [
            int(f[1:]) % 20 == 0 for f in features
        ]

    summary = run(*cohort(60, 0), [shortlist, "limma"], sizes=10).summary().set_index("selector")
    assert summary.loc["shortlist", "strength"] < 0.8 * summary.loc["limma", "strength"]
    assert "weaker genes" in summary.loc["shortlist", "warnings"] and summary.loc["limma", "recommended"]


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), ("b", 1), ("a", -1)])
def test_positive_sets_the_sign_of_the_effects(positive, sign):
    genes = run(*cohort(20, 0, 4.0 * (np.arange(600) < 20)), load={"positive": positive}, halves=0).signatures
    assert (sign * genes[["effect", "expected_effect"]] > 2).all(axis=None)


def test_the_curve_has_confirmation_at_each_size_and_rises():
    rows = run(*cohort(64, 0), curve=True).confirmation
    assert rows["samples"].tolist() == [8, 16, 32, 64, 128, 256] and rows["value"].is_monotonic_increasing


@pytest.mark.parametrize(("n", "shift"), [(6, 5), (20, 2.5), (60, 1.5)])
def test_no_number_of_samples_is_promised_to_confirm_a_list_with_too_many_false_genes(n, shift):
    for seed in range(3):
        results = run(*cohort(n, seed, shift * (np.arange(1000) < 30)), sizes=[20, 50], curve=True)
        assert results.summary(k=20)["samples_needed"].item() <= n
        assert np.isnan(results.summary(k=50)["samples_needed"].item())
        assert results.confirmation.query("k == 50")["value"].max() < 0.8


def test_missing_values_do_not_shrink_an_effect():
    X, y = cohort(60, 0, 3.0 * (np.arange(300) < 10))
    X.iloc[:, :10] = X.iloc[:, :10].mask(np.random.default_rng(1).random((60, 10)) < 0.5)
    genes = run(X, y, sizes=10, halves=0).signatures.set_index("feature")
    observed = X[y == 1].mean() - X[y == 0].mean()
    assert genes["effect"].to_numpy() == pytest.approx(observed[genes.index].to_numpy())
    assert genes["effect"].median() > 2.5
