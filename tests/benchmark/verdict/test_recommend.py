import numpy as np
import pytest


def test_the_verdict_names_one_selector_its_genes_and_those_that_tie(made):
    finding = made().add("svm", 0.1).add("limma", 0.42).add("sam", 0.437).finding()
    assert (finding.recommended, finding.tied, finding.ranked) == ("sam", ["limma"], ["sam", "limma", "svm"])
    assert finding.sentences[:2] == [
        "Use sam. limma does about as well.",
        "About 22 (15 to 29) would come back in the top 50 of a new study of 79 samples.",
    ]


@pytest.mark.parametrize(
    ("signal", "earned", "random", "case", "words"),
    [
        (0.3, 0.1, 0.5, "no signal", "no detectable signal"),
        (0.002, 0.25, 0.6, "one of many", "this list is one of many"),
        (0.002, 0.7, 0.6, "comes back", "will largely come back"),
        (0.002, 0.7, 0.95, "easy", "Almost any genes solve this task"),
    ],
)
def test_four_cases_are_told_apart(made, signal, earned, random, case, words):
    finding = made().dataset(signal=signal).add("sam", earned, 0.97, random=random).finding()
    assert finding.case == case and words in " ".join(finding.sentences)
    assert (finding.recommended is None) == (case == "no signal")
    assert ("better than random genes" in " ".join(finding.sentences)) == (
        case in ("one of many", "comes back")
    )


def test_a_signal_that_only_genes_together_carry_is_not_denied(made):
    assert made().dataset(signal=0.4).add("relieff", 0.8).finding().recommended == "relieff"


def test_not_shown_to_be_better_is_neither_worse_nor_a_warning(made):
    finding = made().add("sam", 0.4, 0.63).add("limma", 0.39, 0.66).add("odd", 0.2, 0.5).finding()
    assert "0.63, not shown to be better than random genes (0.60)" in " ".join(finding.sentences)
    assert finding.warnings == {"worse than random genes": ["odd"]}


def test_predictions_cannot_turn_the_choice(made):
    choices = {
        made().add("sam", 0.41, a).add("limma", 0.4, 0.8).finding().recommended for a in (0.5, 0.64, 0.66, 1)
    }
    assert choices == {"sam"}


def test_controls_and_selectors_with_a_fault_are_never_recommended(made):
    tables = (
        made().add("variance", 0.9).add("blind", 0.2, null=0.7).add("tied", 0.8, tied=0.6).add("broken", 0.7)
    )
    finding = tables.fit("broken", "failed", "boom").fit("absent", "skipped").add("sam", 0.1).finding()
    assert (finding.recommended, finding.tied, finding.ranked[-1]) == ("sam", [], "variance")
    assert finding.warnings == {
        "failed": ["broken"],
        "skipped": ["absent"],
        "stable without the labels": ["blind"],
        "mostly ties": ["tied"],
    }
    assert made().add("variance", 0.9).finding().recommended is None


@pytest.mark.parametrize("earned", [0.02, np.resize([0.5, -0.36], 10)], ids=["small", "erratic"])
def test_a_signal_without_a_list_that_comes_back_gets_no_recommendation(made, earned):
    finding = made().add("svm", earned).finding()
    assert (finding.case, finding.recommended) == ("one of many", None)
    assert finding.sentences[0].startswith("No selector is recommended: there is a signal")


@pytest.mark.parametrize(
    ("signal", "p", "both", "opening", "ending"),
    [
        (0.002, 0.003, 0.94, "add to what the covariates tell (p = 0.003)", "0.94 from both."),
        (0.002, 0.003, 0.87, "add to what", "0.87 from both, so this model does not gain from them."),
        (0.002, 0.4, 0.94, "are not shown to add to what the covariates tell (p = 0.4)", "from both."),
        (0.002, 0.4, 0.6, "are not shown to add", "0.60 from both."),
        (0.5, 0.003, 0.94, "are not shown to add", "0.94 from both."),
    ],
)
def test_the_verdict_says_whether_the_genes_add_to_the_covariates(made, signal, p, both, opening, ending):
    tables = made().dataset(covariates="er", signal=signal).add("sam", 0.2, 0.7)
    auc = dict(metric="auc", value=0.8, covariates_alone=0.88, with_covariates=both, added_p=p)
    tables.rows["performance"].append(tables.rows["performance"][0] | auc)
    finding = tables.finding()
    (sentence,) = (each for each in finding.sentences if "covariates" in each)
    assert sentence.startswith(f"The genes {opening}") and sentence.endswith(ending)
    assert "the AUC is 0.88 from er alone, 0.80 from the genes alone" in sentence
    assert finding.adds_to_covariates == opening.startswith("add")


def test_two_pairs_are_enough_for_a_clear_lead(made):
    finding = made().add("slow", np.array([0.8, 0.6])).add("svm", np.array([0.2, 0.3])).finding()
    assert (finding.recommended, finding.tied) == ("slow", [])


def test_an_erratic_leader_does_not_block_the_next(made):
    assert made().add("svm", np.resize([0.5, -0.32], 10)).add("sam", 0.08).finding().recommended == "sam"


def test_holding_the_same_samples_out_again_does_not_make_a_list_better_than_random_genes(made):
    once, often = (made().dataset(retests=n).add("sam", 0.4, 0.68).finding().sentences for n in (1, 4))
    assert "0.68, better than" in " ".join(once) and "0.68, not shown to be better" in " ".join(often)


def test_whoever_is_above_a_selector_that_ties_is_named_too(made):
    erratic = np.resize([0.45, 0.15], 10)
    finding = (
        made()
        .add("sam", np.full(10, 0.4))
        .add("rf_gini", 0.32)
        .add("rfe_rf", erratic)
        .add("svm", 0.1)
        .finding()
    )
    assert finding.tied == ["rf_gini", "rfe_rf"]


@pytest.mark.parametrize(
    ("signal", "discoveries", "case"),
    [(1 / 35, 40, "one of many"), (1 / 35, 0, "too few samples"), (0.2, 40, "too few samples")],
)
def test_four_against_four_is_never_told_that_it_has_no_signal(made, signal, discoveries, case):
    finding = (
        made().dataset(signal=signal, least_signal=1 / 35, discoveries=discoveries).add("sam", 0.3).finding()
    )
    text = " ".join(finding.sentences)
    assert finding.case == case and "no p-value below 0.029" in text and "no detectable signal" not in text


def test_the_pareto_front_keeps_equals_and_drops_a_selector_beaten_on_one_count(made):
    tables = made()
    for name, *point in zip("abcde", [0.9, 0.5, 0.5, 0.4, 0.2], [0.7, 0.9, 0.9, 0.9, 0.6], strict=True):
        tables.add(name, *point)
    assert sorted(tables.finding().front) == ["a", "b", "c"]


def test_the_first_sentences_give_the_genes_confirmed_and_those_that_come_back(made):
    assert made().add("sam", 0.24).confirm("sam", 0.76, 0.4).finding().sentences[:5] == [
        "Use sam.",
        "A new study of 79 samples would confirm about 38 of its 50 genes (33 to 43).",
        "About 12 (5 to 19) would come back in the top 50 of that study.",
        "Most of the genes are real, but this list is one of many that would do as well.",
        "To confirm 80% of the list, plan for about 120 samples.",
    ]


@pytest.mark.parametrize(
    ("share", "strength", "accuracy", "recommended"),
    [
        (0.8, 0.25, 0.8, "limma"),
        (0.7, 0.39, 0.8, "limma"),
        (0.77, 0.37, 0.8, "mine"),
        (0.6, 0.25, 0.9, "mine"),
    ],
)
def test_confirmation_admits_and_earned_chooses(made, share, strength, accuracy, recommended):
    tables = made().add("limma", 0.2).confirm("limma", 0.8, 0.4)
    finding = tables.add("mine", 0.4, accuracy).confirm("mine", share, strength).finding()
    assert finding.recommended == recommended
    assert finding.warnings == ({"weaker genes": ["mine"]} if recommended == "limma" else {})


def test_a_set_of_three_strong_genes_does_not_make_every_longer_list_weak(made):
    tables = made().add("limma", 0.4).confirm("limma", 0.8, 0.4)
    finding = tables.add("three", 0.2, k=3, own_size=True).confirm("three", 0.9, 0.6, k=3).finding()
    assert (finding.recommended, finding.warnings) == ("limma", {})


def test_the_explanations_fit_the_figures(made):
    near_miss = made().dataset(signal=0.02).add("sam", 0.1).confirm("sam", 0.5, 0.2).finding()
    assert near_miss.case == "no signal" and "hold only if the signal is real" in near_miss.sentences[2]
    complete = made().add("sam", 0.52).confirm("sam", 0.61, 0.4).finding()
    assert "would do as well" not in " ".join(complete.sentences)
