import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

import featstab
from featstab import InputError, apply_panel


@pytest.fixture(scope="module")
def new(cohort):
    return cohort(40, seed=1)


def scores(panel, data, **options):
    return apply_panel(panel, data, **options).table.set_index("sample")["score"].to_dict()


def test_a_call_depends_on_no_other_sample_and_on_no_order(panel, new):
    X = new[0].copy()
    X.loc["c1s3", panel.genes[0].id] = np.nan
    everyone = scores(panel, X)
    for part in (X.iloc[1::2], X.iloc[::-1, ::-1].T, X.iloc[[3]], X.iloc[3], X[[g.id for g in panel.genes]]):
        assert scores(panel, part).items() <= everyone.items()


def test_tumours_alone_are_called_tumours(panel, new):
    calls = apply_panel(panel, new[0].iloc[1::2], new[1]["label"].str.upper())
    assert set(calls.table["predicted"]) == {"tumour"} and calls.roc.empty
    # R: prop.test(20, 20, correct = FALSE)
    assert calls.performance.iloc[0, :4].tolist() == ["accuracy", 1, pytest.approx(0.8388748), 1]
    assert len(calls.performance) == 1


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize(
    "form", ["rows.csv", "columns.tsv", "commas.csv", "r.txt", "sheet.xlsx", "frame.parquet"]
)
def test_files_need_no_labels(panel, new, tmp_path, form, samples):
    X, file = new[0].iloc[:samples], tmp_path / form
    {
        "rows.csv": lambda: X.assign(ward="east").to_csv(file),
        "columns.tsv": lambda: X.T.to_csv(file, sep="\t"),
        "commas.csv": lambda: X.T.to_csv(file, sep=";", decimal=",", index_label="gene"),
        "r.txt": lambda: X.T.to_csv(file, sep=" ", index_label=False),
        "sheet.xlsx": lambda: X.T.to_excel(file),
        "frame.parquet": lambda: X.to_parquet(file),
    }[form]()
    assert scores(panel, file) == scores(panel, X)


def test_ensembl_versions_may_differ(cohort, build, new):
    def named(X, version):
        return X.rename(columns=lambda gene: f"ENSG{int(gene[1:]):011}{version}")

    X, table = cohort()
    panel = build(named(X, ".1"), table["label"])
    assert (
        scores(panel, named(new[0], ".7"))
        == scores(panel, named(new[0], ""))
        == scores(panel, named(new[0], ".1"))
    )


def test_a_loaded_dataset_is_called_as_its_file_would_be(cohort, build, new):
    X, table = cohort()
    panel = build(2**X, table[["size"]])
    inside = apply_panel(panel, (2 ** new[0]).join(new[1]["size"])).table
    loaded = apply_panel(panel, featstab.load_dataset(2 ** new[0], new[1]["size"])).table
    pd.testing.assert_frame_equal(loaded, inside, rtol=1e-9)
    assert inside["value"].tolist() == new[1]["size"].tolist()


def test_missing_and_repeated_genes_are_named(panel, new):
    X, gene = new[0], panel.genes[2].id
    for lacking in (X.drop(columns=gene), X.assign(**{gene: np.nan}), X.drop(columns=gene).iloc[0]):
        with pytest.raises(InputError, match=f"lacks 1 of the panel's 8 genes: {gene}"):
            apply_panel(panel, lacking)
    with pytest.raises(InputError, match=f"{gene} more than once"):
        apply_panel(panel, X.rename(columns={"g200": gene}))
    with pytest.raises(InputError, match=f'column "{gene}": "low" is not a number'):
        apply_panel(panel, X[:1].assign(**{gene: "low"}))
    with pytest.raises(InputError, match="none of the panel's genes"):
        apply_panel(panel, X.add_prefix("other_"))


@pytest.mark.parametrize(
    "change",
    [np.exp2, lambda X: X * np.log(2), lambda X: X - X.mean(), lambda X: X + 3],
    ids=["linear", "ln", "centred", "shifted"],
)
@pytest.mark.parametrize("genes", [10, 300])
def test_another_scale_is_refused_and_adapted_only_when_asked(panel, new, change, genes):
    X = change(new[0].iloc[:, :genes])
    if genes == 300 or abs(X.mean().mean() - new[0].iloc[:, :10].mean().mean()) > 5:
        with pytest.raises(InputError, match=r"c1s\d+.* another scale.*adapt"):
            apply_panel(panel, X)
    assert (apply_panel(panel, X, adapt=True).table["predicted"] == new[1]["label"].array).mean() > 0.9


@pytest.mark.parametrize("offsets", [0.3, 3])
def test_another_platform_is_matched_by_symbol_whatever_its_offsets_and_mix_of_classes(
    cohort, build, offsets
):
    symbols, (X, table), (new, truth) = [f"SYM{i}" for i in range(300)], cohort(), cohort(100, seed=2)
    panel = build(X, table["label"], features=pd.DataFrame({"id": X.columns, "symbol": symbols}))
    rows = [*range(1, 100, 2), 0, 2, 4, 6, 8]
    other = (2 ** (0.8 * new + np.random.default_rng(0).normal(0, offsets, 300))).set_axis(symbols, axis=1)
    calls = apply_panel(panel, other.iloc[rows], truth, adapt=True)
    assert (calls.table["predicted"] == calls.table["label"]).mean() > 0.95
    with pytest.raises(InputError, match="at least 10"):
        apply_panel(panel, other.iloc[:3], adapt=True)


def test_a_cohort_of_one_class_is_told_that_it_cannot_be_adapted(panel, cohort):
    X, table = cohort(60, seed=3)
    tumours = X[1::2]
    with pytest.raises(InputError, match=r"cannot be adapted.*own platform need no adapting"):
        apply_panel(panel, tumours, adapt=True)
    moved = tumours + np.random.default_rng(0).normal(0, 3, 300)
    for labels, cause in ((None, "look like a single class"), (table["label"], "all its samples are tumour")):
        with pytest.raises(InputError, match=f"cannot be adapted, since .*{cause}"):
            apply_panel(panel, moved, labels, adapt=True, transform="none")


def test_a_platform_that_shifts_each_gene_a_little_is_noticed_but_no_subtype_or_subject(cohort, build):
    rng, (X, table), (new, _) = np.random.default_rng(0), cohort(), cohort(40, seed=1)
    rare, shift = np.arange(60) < 6, rng.normal(0, 0.6, 300)
    panel = build(X, table["label"])
    with pytest.raises(InputError, match=r"shifted by an amount of its own, about 1\.\d SDs.*option adapt"):
        apply_panel(panel, new + shift)
    assert len(apply_panel(panel, new.iloc[0] + (new - new.mean()) / 10).table) == 40
    panel = build(X + np.outer(rare, shift), np.where(rare, "rare", "common"), groups="none")
    assert set(apply_panel(panel, new + shift).table["predicted"]) == {"rare"}


def test_scanb_is_noticed_as_another_platform_than_tcga(data_dir, build):
    tcga, scanb = (featstab.load_dataset(data_dir / name) for name in ("tcga_brca", "scanb"))
    panel = build(tcga.X[tcga.X.columns.intersection(scanb.X.columns)][::2], tcga.y, k=20)
    with pytest.raises(InputError, match="the option adapt"):
        apply_panel(panel, scanb.X[:40])
    assert len(apply_panel(panel, tcga.X[tcga.y == "Basal"]).table) == sum(tcga.y == "Basal")


def test_an_er_panel_from_vdx_calls_both_classes_in_hatzis(data_dir):
    vdx = {"data": data_dir / "vdx_breast", "label_column": "er"}
    hatzis = featstab.load_dataset(data_dir / "hatzis_breast", label_column="er")
    train = featstab.load_dataset(**vdx)
    train = featstab.load_dataset(train.X[train.X.columns.intersection(hatzis.X.columns)], train.y)
    panel = featstab.build_panel(train, "steady", resampling={"folds": 3}, halves=0, jobs=1, progress=False)
    found = apply_panel(panel, hatzis, adapt=True).performance.set_index("metric")["value"]
    assert found["auc"] > 0.9 and found["balanced_accuracy"] > 0.83


@pytest.fixture(scope="module")
def reads(cohort):
    """Counts and TPM of the same samples, and their labels."""
    X, table = cohort(80)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(2 ** (X - 4)), X.index, X.columns)
    rates = counts / np.random.default_rng(1).lognormal(0, 0.8, 300)
    return counts, rates.div(rates.sum(axis=1), axis=0) * 1e6, table["label"]


@pytest.mark.parametrize("estimated", [False, True])
def test_a_panel_built_on_counts_refuses_tpm_unless_it_is_adapted(build, reads, estimated):
    counts, tpm, labels = reads
    counts = counts * np.resize([1, 0.987, 0.993], 300) if estimated else counts
    panel = build(counts[:50], labels)
    for values in (tpm[50:], tpm[50:].round(), tpm.iloc[50]):
        with pytest.raises(InputError, match=r"not the raw read counts.*the option adapt"):
            apply_panel(panel, values)
    for values, adapt in ((counts[50:], False), (tpm[50:], True)):
        assert (apply_panel(panel, values, adapt=adapt).table["predicted"] == labels[50:].array).all()


def test_a_panel_built_on_tpm_refuses_counts(build, reads):
    counts, tpm, labels = reads
    with pytest.raises(InputError, match=r"are read counts.*the option adapt"):
        apply_panel(build(tpm[:50], labels, transform="log2"), counts[50:])


def test_performance_and_roc_are_scikit_learns_on_the_labelled_new_samples(cohort, panel, new):
    labels = new[1]["label"].copy()
    labels.iloc[:7], labels.iloc[-2:] = labels.iloc[1:8].array, None
    old, known = cohort()
    calls = apply_panel(panel, pd.concat([new[0], old[:5]]), pd.concat([labels, known["label"]])[::-1])
    assert len(calls.table) == 45 and "leaves out 5 samples" in str(calls)
    judged, found = calls.table[:38], calls.performance.set_index("metric")
    tumour = labels[:38] == "tumour"
    assert found["value"]["auc"] == pytest.approx(roc_auc_score(tumour, judged["score"]))
    assert found["value"]["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(labels[:38], judged["predicted"])
    )
    assert (found["ci_low"] < found["value"]).all() and set(found["samples"]) == {38}
    false, true, _ = roc_curve(tumour, judged["score"], drop_intermediate=False)
    np.testing.assert_allclose(calls.roc[["specificity", "sensitivity"]].T, [1 - false, true], atol=1e-12)


def judged(panel, X, labels, **options):
    """Count the samples that are judged, once all have other IDs."""
    names = [f"anonymous{n}" for n in range(len(X))]
    calls = apply_panel(panel, X.set_axis(names), labels[X.index].set_axis(names), **options)
    return calls.performance["samples"][0]


def test_training_samples_are_known_under_other_ids(cohort, build, panel, new):
    old, known = cohort()
    X, labels = pd.concat([new[0], old[:10]]), pd.concat([new[1], known])["label"]
    assert judged(panel, X[[gene.id for gene in panel.genes]], labels) == 40
    assert judged(panel, 2 ** X.mul(np.linspace(1, 1.05, 50), axis=0), labels, adapt=True) == 40
    pairs = pd.DataFrame({"id": old.columns, "symbol": [f"S{n // 2}" for n in range(300)]})
    assert judged(build(old, known["label"], k=2, features=pairs, collapse="mean"), X, labels) == 40


def test_patients_with_the_same_mutations_are_not_taken_for_training_samples(build):
    rng, labels = np.random.default_rng(0), pd.Series(["a", "b"] * 50).add_prefix("p")
    X = pd.DataFrame(rng.random((100, 12)) < np.resize([0.1, 0.4], (100, 1)), labels.index) * 1
    X = X.add_prefix("g")
    assert judged(build(X[:60], labels, k=6), X[60:], labels) == 40


def test_labels_follow_the_panels_classes(cohort, build, panel, new):
    X, table = cohort()
    named = new[1]["label"].replace("normal", "healthy")
    with pytest.raises(InputError, match="healthy, but the panel knows normal, tumour"):
        apply_panel(panel, new[0], named)
    against_rest = apply_panel(build(X, table["label"], positive="tumour"), new[0], named).table
    assert against_rest["label"].tolist() == ["rest", "tumour"] * 20
    inside = apply_panel(panel, new[0].join(new[1]["label"]))
    assert inside.table["label"].tolist() == new[1]["label"].tolist()


def test_only_our_own_unchanged_files_are_replaced(panel, new, tmp_path):
    out, X = tmp_path / "calls.csv", new[0].rename(index={"c1s0": "=1+1"})
    apply_panel(panel, X[1::2], new[1]["label"], out=out)
    assert (tmp_path / "calls.performance.csv").exists()
    apply_panel(panel, X, out=out)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["calls.csv", "calls.record.json"]
    assert json.loads((tmp_path / "calls.record.json").read_text())["panel"] == panel.checksum
    assert out.read_text().splitlines()[1].startswith("'=1+1,normal,")
    for name in ("calls.csv", "mine.csv"):
        (tmp_path / name).write_text("sample,predicted,score,my notes")
        with pytest.raises(InputError, match="would be overwritten"):
            apply_panel(panel, X, out=tmp_path / name)
        assert (tmp_path / name).read_text().endswith("my notes")


def test_the_commands(cli, small_data, tmp_path):
    built = cli("panel --data data --selector limma --k 5 --resampling kfold,folds=3 --halves 2 --jobs 1")
    assert "Expected on new samples" in built.stdout and "come back" in built.stdout
    cli("apply panel.json --data data --out out/calls.csv")
    calls = pd.read_csv(tmp_path / "out/calls.csv")
    assert (calls["predicted"] == calls["label"]).all()
    assert "AUC 1.00" in (tmp_path / "out/calls.roc.svg").read_text()
    assert "not JSON" in cli("apply data/labels.csv --data data", status=2).stderr


def test_a_genes_offset_and_a_samples_level_change_no_adapted_score(panel, new):
    rng, X = np.random.default_rng(0), new[0]
    other = 1.5 * X + rng.normal(0, 4, X.shape[1]) + rng.normal(30, 1, (len(X), 1))
    own, moved = (apply_panel(panel, values, adapt=True, transform="none").table for values in (X, other))
    np.testing.assert_allclose(moved["score"], own["score"], atol=1e-6)


@pytest.mark.parametrize("columns", [["label"], ["size"], ["time", "event"]])
def test_an_assay_of_the_panels_genes_alone_is_adapted_whatever_its_unit(cohort, build, new, columns):
    X, table = cohort()
    panel = build(X, table[columns])
    assay = new[0][[gene.id for gene in panel.genes]]
    plain, own, *others = (
        apply_panel(panel, assay * unit, adapt=adapt, transform="none").table["score"]
        for unit, adapt in ((1, False), (1, True), (0.3, True), (4, True))
    )
    assert own.std() == pytest.approx(plain.std(), rel=0.2)
    for scores in others:
        np.testing.assert_allclose(scores, own, atol=1e-6)


def test_an_assay_of_one_class_is_not_stretched_into_two(panel, cohort):
    tumours = cohort(60, seed=3)[0][[gene.id for gene in panel.genes]][1::2]
    with pytest.raises(InputError, match="look like a single class"):
        apply_panel(panel, 4 * tumours, adapt=True, transform="none")


def test_training_samples_are_known_by_the_reads_of_the_panels_genes_alone(build, reads):
    counts, _, labels = reads
    panel = build(counts[:40], labels)
    calls = apply_panel(panel, counts[[gene.id for gene in panel.genes]], labels, adapt=True)
    assert calls.performance["samples"][0] == len(counts) - 40


def test_genes_of_an_absent_class_are_not_called_unconfirmed(cohort, build):
    X, table = cohort(120)
    labels = table["label"].mask(np.arange(120) % 3 == 0, "other")
    X.loc[labels == "other", "g20"] += 5
    new = labels[60:][labels != "other"]
    said = str(apply_panel(build(X[:60], labels[:60]), X.loc[new.index], new))
    assert "These samples cannot test: g20." in said and "Not confirmed" not in said
    assert "They hold 2 of its 3 classes" in said


def test_the_order_of_the_samples_does_not_move_an_interval(cohort, build):
    (X, table), (new, known) = cohort(), cohort(50, seed=1)
    panel = build(X, table[["size"]])
    given, turned = (apply_panel(panel, rows, known["size"]).performance for rows in (new, new[::-1]))
    pd.testing.assert_frame_equal(turned, given)
