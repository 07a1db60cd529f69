import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featstab.selectors.filters.cox import Cox
from featstab.selectors.filters.sam import SAM
from featstab.stats.cox import fit_cox, score
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import RiskSets
from featstab.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODELS = {
    "plain": [],
    "strata": ["batch"],
    "covariates": ["age", "er"],
    "covariates_strata": ["age", "er", "batch"],
}


def survival(samples, time="time_tied"):
    return Outcome.of(pd.DataFrame({"event": samples["event"], "time": samples[time]})).values


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("ties", ["untied", "efron", "breslow"])
def test_scores_equal_coxphs(ties, model, study, expected):
    X, samples = study("survival")
    y = survival(samples, "time" if ties == "untied" else "time_tied")
    samples["er"] = samples["er"].map({0: "negative", 1: "positive"})
    selector = Cox(ties="breslow") if ties == "breslow" else Cox()
    scores = selector.fit(X, y, covariates=samples[MODELS[model]]).scores_
    assert_allclose(scores, expected("cox_survival")[f"z_{ties}_{model}"].abs(), atol=1e-10)


def test_a_higher_hazard_is_positive(study, expected):
    X, samples = study("survival")
    assert_allclose(score(X, RiskSets(survival(samples))).z, expected("cox_survival")["z_efron_plain"])


def test_converged_fits_equal_coxphs(study, expected):
    X, samples = study("survival")
    beta, finite = fit_cox(RiskSets(survival(samples)), X[:, :, None])
    assert finite.all()
    assert_allclose(beta[:, 0], expected("cox_survival")["coef_efron"], atol=1e-9)


def test_strata_are_named_or_turned_off(study, expected):
    X, samples = study("survival")
    y, centre = survival(samples), samples[["batch"]].rename(columns={"batch": "centre"})
    stratified = expected("cox_survival")["z_efron_strata"].abs()
    assert_allclose(Cox(strata="centre").fit(X, y, covariates=centre).scores_, stratified)
    as_factor = Cox(strata=[]).fit(X, y, covariates=samples[["batch"]]).scores_
    assert_allclose(as_factor, Cox().fit(X, y, covariates=pd.get_dummies(centre, dtype=float)).scores_)
    assert not np.allclose(as_factor, stratified)
    with pytest.raises(InputError, match=r'"center".*did you mean "centre"'):
        Cox(strata=["center"]).fit(X, y, covariates=centre)


def test_a_level_without_events_is_as_good_as_absent(study):
    X, samples = study("survival")
    y = survival(samples)
    aside = ~y["event"] & (np.arange(len(y)) % 3 == 0)
    samples["site"] = np.where(aside, "far", "near")
    scores = Cox().fit(X, y, covariates=samples[["age", "site"]]).scores_
    assert_allclose(
        scores, Cox().fit(X[~aside], y[~aside], covariates=samples[["age"]][~aside]).scores_, 1e-6
    )


@pytest.mark.parametrize("selector", [Cox, SAM])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_gene_that_one_early_event_carries_does_not_top_the_list(selector, noise, study):
    X, samples = study("survival")
    y = survival(samples, "time")
    X[:, -1] = np.random.default_rng(0).normal(0, noise, len(X))
    X[np.where(y["event"], y["time"], np.inf).argmin(), -1] = 50
    test = score(X[:, -1:], RiskSets(y))
    assert test.u / np.sqrt(test.information) > 8
    assert selector().fit(X, y).ranking_[-1] > 20


def test_a_rare_gene_that_many_early_events_share_still_wins(study):
    X, samples = study("survival")
    y = survival(samples, "time")
    X[:, -1] = 0
    X[np.argsort(np.where(y["event"], y["time"], np.inf))[:8], -1] = 1
    assert Cox().fit(X, y).ranking_[-1] == 1


def test_a_gene_without_information_comes_last(study):
    X, samples = study("survival")
    X[:, 0], X[:, 1] = 0.3 * samples["age"] + 1, 0.1 * pd.factorize(samples["batch"])[0]
    selector = Cox().fit(X, survival(samples), covariates=samples[["age", "batch"]])
    assert np.flatnonzero(np.isnan(selector.scores_)).tolist() == [0, 1]


def test_the_unit_and_the_origin_of_time_do_not_matter(study):
    X, samples = study("survival")
    days = samples.assign(time_tied=365 * (samples["time_tied"] - samples["time_tied"].min()))
    assert_allclose(Cox().fit(X, survival(days)).scores_, Cox().fit(X, survival(samples)).scores_)


def test_nothing_to_compare_is_refused(study):
    X, samples = study("survival")
    with pytest.raises(InputError, match="every survival time is censored"):
        Cox().fit(X, survival(samples.assign(event=0)))
    with pytest.raises(InputError, match="no event can be compared"):
        Cox().fit(X, survival(samples), covariates=pd.DataFrame({"batch": samples.index}))
