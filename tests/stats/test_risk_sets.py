import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import RiskSets


@pytest.mark.parametrize("columns", [1, 300, 5000])
@pytest.mark.parametrize("efron", [False, True])
def test_sums_and_exposures_equal_those_of_a_table_of_who_is_at_risk(efron, columns):
    rng = np.random.default_rng(0)
    event, time, strata = rng.random(90) < 0.7, rng.integers(1, 40, 90), rng.integers(2, size=90)
    risk = RiskSets(Outcome.of(pd.DataFrame({"event": event, "time": time})).values, strata, efron)
    assert sorted(risk.failing) == np.flatnonzero(event).tolist()
    table = np.empty((len(risk.failing), len(time)))
    for step, sample in enumerate(risk.failing):
        alike = strata == strata[sample]
        tied = alike & event & (time == time[sample])
        gone = efron * tied[risk.failing[:step]].sum() / tied.sum()
        table[step] = (alike & (time >= time[sample])) - gone * tied
    values, hazards = rng.random((len(time), columns)), rng.random((len(table), columns))
    assert_allclose(risk.sums(values), table @ values)
    assert_allclose(risk.exposure(hazards), table.T @ hazards)
