"""Symbols and descriptions, from feature tables and from the IDs."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.annotation.features import collapse_probes
from featstab.datasets.annotation.symbols import descriptions_of, symbols_of
from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

GENES = ["TP53", "ESR1", "BRCA1", "EGFR", "MYC", "PTEN", "HLA-A", "C1orf85"]
IDS = [f"ENSG{n:011d}" for n in range(8)]


@pytest.fixture
def load(X, y, write):
    def with_table(header, row, genes=GENES):
        rows = "".join(row.format(id=IDS[n], gene=gene, n=n) + "\n" for n, gene in enumerate(genes))
        return load_dataset(
            X.set_axis([f"{id}.2" for id in IDS], axis=1), y, features=write("f.txt", header + rows)
        )

    return with_table


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id\tchrom\tgene\tstrand\n", "{id}.2\tchr{n}\t{gene}\t+"),
        ("Gene stable ID,Gene name\n", "{id},{gene}"),
        ("id,symbol\n", "{id}.1{n},{gene}"),
        ("id,uniprot,what\n", "{id},Q9Y28{n},{gene}"),
        ("ENSEMBL,GENENAME,SYMBOL\n", "{id},gene number {n},{gene}"),
        ("", "{id}\t{gene}\tGene Expression"),
    ],
)
def test_symbols_are_found_whatever_their_column_and_the_version_of_the_ids(header, row, load):
    assert list(load(header, row).symbols) == GENES


def test_features_that_the_table_lacks_are_named(load):
    dataset = load("id,symbol\n", "{id},{gene}", GENES[:6])
    assert list(dataset.symbols) == [*GENES[:6], "", ""]
    assert f"f.txt does not list 2 features: {IDS[6]}.2" in " ".join(dataset.notices)


def test_a_table_that_gives_nothing_is_refused(load):
    with pytest.raises(InputError, match=r"f\.txt: gives the features no symbols.*id, chrom, start"):
        load("id,chrom,start\n", "{id},chr{n},{n}00")


@pytest.mark.parametrize(
    "form", ["{gene} ({n})", "{gene}|{n}", "{id}.5|{gene}", "{id}_{gene}", "{gene}_{id}"]
)
def test_symbols_that_are_part_of_the_ids(form):
    ids = [form.format(id=IDS[n], gene=gene, n=n) for n, gene in enumerate(GENES)]
    assert list(symbols_of(pd.DataFrame(index=[*ids, "?|100130426"]))) == [*GENES, ""]


def test_ids_that_are_symbols_are_not_replaced_by_another_column():
    assert symbols_of(pd.DataFrame({"partner": GENES[::-1]}, GENES)) is None


def test_a_description_is_text_that_says_more_than_the_id_or_the_symbol():
    words = [f"gene number {n}" for n in range(8)]
    for name in ("Description", "Gene title", "GENENAME"):
        assert list(descriptions_of(pd.DataFrame({name: words}, IDS))) == words
    for texts in (GENES, IDS, ["na"] * 8):
        assert descriptions_of(pd.DataFrame({"Description": texts}, IDS)) is None


@pytest.mark.parametrize(("how", "merged"), [("highest_mean", 9), ("mean", 4), ("median", 2)])
def test_a_collapse_counts_a_probe_of_several_genes_for_the_first(how, merged):
    table = pd.DataFrame({"symbol": ["A1 /// B1", "A1", "A1;C1", "B1", ""]}, list("pqrst"))
    X = np.array([[9.0, 1, 2, 5, 7]])
    found = collapse_probes(X, 10 * X, table, table.index, how)
    assert (found.X.tolist(), list(symbols_of(found.table))) == ([[merged, 5]], ["A1", "B1"])
    assert found.probes == {"A1": ("p",) if how == "highest_mean" else ("p", "q", "r"), "B1": ("s",)}
    assert found.counts.tolist() == [[90 if how == "highest_mean" else 120, 50]]
