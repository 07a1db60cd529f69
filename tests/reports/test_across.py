import io
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.schema import table
from featstab.benchmark.tables.text import csv_bytes
from featstab.benchmark.upgrade import upgraded
from featstab.benchmark.verdict import add_verdict
from featstab.datasets.catalogue.collection import COLLECTION
from featstab.reports import figures
from featstab.reports.data import ReportData
from featstab.reports.exports import typeset
from featstab.reports.exports.paper_tables import cohort_tables
from featstab.reports.results import Results

# Two pairs of near-equals far apart, and one selector so erratic that it differs from nobody.
LEVELS = {"top": 0.6, "near": 0.59, "wild": 0.4, "low": 0.2, "last": 0.19}
COHORTS = [f"c{number}" for number in range(8)]


@pytest.fixture(scope="module")
def earned():
    values = np.random.default_rng(3).normal(list(LEVELS.values()), 0.03, (8, 5))
    values[:, 2] += np.tile([0.38, -0.38], 4)
    return pd.DataFrame(values, COHORTS, list(LEVELS))


@pytest.fixture(scope="module")
def results(make_results, earned):
    results = make_results(dict.fromkeys(COHORTS, 80), tuple(reversed(LEVELS)), sizes=(50,))
    rows = results.replication
    rows["earned"] = [earned.at[cell] for cell in zip(rows["dataset"], rows["selector"], strict=True)]
    return add_verdict(results)


@pytest.mark.parametrize("challenger", [None, "low"])
def test_the_tables_hold_scipys_tests_and_agree_with_the_verdict(results, earned, challenger):
    results = add_verdict(results, challenger)
    found = {name: each.frame for name, each in cohort_tables(ReportData.of(results)).items()}
    pd.testing.assert_frame_equal(
        found["earned"].set_index("cohort")[list(LEVELS)], earned, check_names=False
    )
    tests = found["tests_earned"]
    assert {frozenset(pair) for pair in tests[["selector", "versus"]].to_numpy()} == {
        *map(frozenset, combinations(LEVELS, 2))
    }
    for row in tests.itertuples():
        own, other = earned[row.selector], earned[row.versus]
        assert row.p_value == pytest.approx(stats.ttest_rel(own, other).pvalue)
        assert (row.wins, row.losses) == ((own - other > 0.005).sum(), (other - own > 0.005).sum())
    friedman = found["friedman"].set_index("quantity")["p_value"]["Genes that come back due to the outcome"]
    assert friedman == pytest.approx(stats.friedmanchisquare(*earned.T.to_numpy()).pvalue)
    lead = challenger or earned.mean().idxmax()
    said = results.comparison.query(f"selector == '{lead}' and quantity == 'mean_earned'").set_index("versus")
    columns = ["wins", "ties", "losses", "finding"]
    wins = found["wins"].query("quantity == 'Genes that come back due to the outcome'").set_index("versus")
    assert wins[columns].to_dict("index") == said[columns].to_dict("index") and len(wins) == 4


def test_the_diagram_has_the_mean_ranks_and_joins_exactly_those_that_no_test_separates(results, earned):
    rows = pd.DataFrame(figures.named_chart(results, "critical_earned", None, None, {})["datasets"]["rows"])
    ranks = earned.rank(axis=1, ascending=False).mean()
    assert rows.dropna(subset="rank").set_index("selector")["rank"].to_dict() == ranks.to_dict()
    members = rows.dropna(subset="member").groupby("level")["member"]
    joined = [set(ranks.index[ranks.isin(dots)]) for _, dots in members]
    for row in results.comparison.query("quantity == 'mean_earned'").itertuples():
        is_joined = any({row.selector, row.versus} <= group for group in joined)
        assert is_joined == (row.finding == "no clear difference")
    assert {"top", "near", "wild"} in joined and {"wild", "low", "last"} in joined


def test_with_too_few_cohorts_the_diagram_claims_no_difference(results):
    datasets = results.datasets.assign(same_as=["", "", "", *["c0"] * 5])
    spec = figures.named_chart(
        add_verdict(replace(results, datasets=datasets)), "critical_earned", None, None, {}
    )
    rows = pd.DataFrame(spec["datasets"]["rows"])
    assert "over 3 cohorts" in " ".join(spec["title"]["text"])
    assert "No difference is tested" in " ".join(spec["title"]["subtitle"])
    assert rows[["first", "last"]].dropna().to_numpy().tolist() == [[rows["rank"].min(), rows["rank"].max()]]


def test_similarity_is_the_mean_over_datasets_and_times_are_medians(results):
    found = cohort_tables(ReportData.of(results))
    matrix = found["similarity"].frame.set_index("selector")
    expected = sum(results.matrix(dataset=name) for name in COHORTS) / 8
    np.testing.assert_allclose(matrix, expected.loc[matrix.index, matrix.columns])
    seconds = results.fits.query("dataset == 'c3' and selector == 'low'")["seconds"].median()
    assert found["seconds"].frame.set_index("dataset").at["c3", "low"] == seconds


def test_a_failed_selector_has_no_mean_and_no_rank_where_it_lacks_a_cohort(results):
    rows = results.replication.query("not (dataset == 'c1' and selector == 'top')")
    found = cohort_tables(ReportData.of(add_verdict(replace(results, replication=rows))))["earned"]
    column = {row[0]: row[found.headings.index("top")] for row in found.cells}
    assert column["c0"] and column["c1"] == column["Mean"] == column["Mean rank"] == ""


def test_names_stay_text_in_every_table_and_a_long_one_continues(make_results, hostile):
    labels = [record.label for record in hostile.manifest.selectors] + ["cohort", "selector"]
    found = cohort_tables(ReportData.of(make_results({"=a": 60, "b_&": 60}, labels, sizes=(50,))))
    text = typeset.latex(found["tests_earned"])
    assert text.count(r"\begin{table}") == 2 and text.count("\\\\\n") == 66 + 2
    assert r"b\_\&" in typeset.latex(found["earned"]) and "<script" not in typeset.table_markdown(
        found["earned"]
    ).replace(r"\<", "")
    saved = pd.read_csv(io.BytesIO(csv_bytes(found["earned"].frame)), header=None)
    assert saved[0].tolist() == ["cohort_", "'=a", "b_&"] and "'=1+1" in saved.iloc[0].tolist()


def test_the_methods_give_the_size_the_metric_each_cohort_left_out_and_every_paper_cited(make_results):
    results = make_results(dict.fromkeys(COLLECTION, 80), sizes=(50,), selectors=("sam", "limma"), splits=2)
    for options in results.manifest.suite["datasets"]:
        options["collection"] = f"standard:{options['name']}"
    results.manifest.suite["gene_sets"] = "wikipathways"
    results.datasets.loc[results.datasets["dataset"] == "west", "same_as"] = "su"
    rows = results.replication
    rows.loc[rows["dataset"] == "khan", ["value", "earned", "reason"]] = (
        np.nan,
        np.nan,
        "a class is too small",
    )
    enrichment = table("enrichment", [dict.fromkeys(("k", "rank", "hits", "listed", "size", "measured"), 1)])
    paragraph, _, *references = (
        Results.of(add_verdict(replace(results, enrichment=enrichment))).methods().splitlines()
    )
    for said in (
        "reported for the top 50 genes",
        "measured by the balanced accuracy",
        "comparison across datasets, west was averaged into su",
        "due to the outcome, khan was left out, since a class is too small",
    ):
        assert said in paragraph
    cited = set(re.findall(r"([A-Z][\w-]+)(?: et al\.| and \w+)? ((?:19|20)\d\d)[);]", paragraph))
    listed = {(reference.split()[0], re.search(r"\((\d{4})\)", reference)[1]) for reference in references}
    assert len(cited) > 14 and cited <= listed


@pytest.mark.parametrize("judged", [None, "sam"])
def test_an_earlier_format_gains_its_standings_and_keeps_its_sentences(make_results, judged):
    results = add_verdict(make_results(dict.fromkeys(["a", "a: b", "c"], 80), sizes=(10, 50)), judged)
    written = results.manifest.model_dump(exclude={"comparisons": True, "findings": {"__all__": {"front"}}})
    written |= {"format_version": 2, "across": [] if judged else ["As written."]}
    if judged:
        written["verdict"]["sentences"] = ["As written.", "a: One.", "a: b: Two."]
    opened = upgraded(replace(results, manifest=Manifest.model_validate(written))).manifest
    assert opened.findings == results.manifest.findings
    for old, new in zip(opened.comparisons, results.manifest.comparisons, strict=True):
        assert old.model_dump()["standings"] == new.model_dump()["standings"] != {}
    assert [each.sentences + each.caveats for each in opened.comparisons] == [[], ["As written."]]
    assert opened.headline_comparison.by_dataset == ({"a": ["One."], "a: b": ["Two."]} if judged else {})


def test_the_methods_name_the_tests_that_were_made_and_cite_only_what_was_used(make_results):
    results = make_results({"Harrell et al. 1982": 80})
    assert "compared by t tests" not in results.methods()
    results = Results.of(add_verdict(results, "sam"))
    results.comparison.loc[results.comparison["quantity"] == "performance", "p_value"] = 0.5
    text = results.methods()
    assert "compared by t tests" in text and "Kuncheva LI (2007)" in text and "Harrell FE" not in text
