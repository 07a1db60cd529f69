"""Folders with one file of counts for each sample."""

import gzip

import numpy as np
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

STAR_TALLIES = "N_unmapped\t9\t9\t9\nN_noFeature\t5\t90000\t7\n"
# The name of a sample's file, what stands above its genes, and a gene's row.
PROGRAMS = {
    "HTSeq": ("{}.htseq.txt", "__no_feature\t99999\nambiguous\t5\n", "{gene}\t{n}"),
    "HTSeq with names": ("{}.counts", "gene\tmy sample\n", "{gene}\t{n}"),
    "STAR, reverse": ("{}_ReadsPerGene.out.tab", STAR_TALLIES, "{gene}\t1\t2\t{n}"),
    "STAR, unstranded": ("{}/ReadsPerGene.out.tab", STAR_TALLIES, "{gene}\t{n}\t40\t45"),
    "GDC": (
        "{}.rna_seq.tsv",
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tunstranded\tstranded_first\tstranded_second\ttpm\n"
        "N_unmapped\t\t9\t9\t9\t\n",
        "{gene}\tA\t{n}\t40\t45\t1.5",
    ),
    "featureCounts": (
        "{}.txt",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\n",
        "{gene}\t1\t5\t9\t+\t900\t{n}",
    ),
    "Salmon": ("{}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{gene}\t9\t8.5\t1.5\t{n}"),
    "kallisto": (
        "{}/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{gene}\t9\t8\t{n}\t2",
    ),
    "RSEM": (
        "{}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{gene}\tt1,t2\t9.5\t8.5\t{n}.00\t1.5\t2.5",
    ),
}


@pytest.fixture
def counts(X):
    return (X * 100).round().astype(int)


@pytest.fixture
def save(counts, tmp_path):
    def folder(program):
        name, above, row = PROGRAMS[program]
        for at, (sample, values) in enumerate(counts.iterrows()):
            path = tmp_path / "counts" / name.format(sample)
            path.parent.mkdir(parents=True, exist_ok=True)
            rows = [row.format(gene=gene, n=n) + "\n" for gene, n in values.items()]
            path.write_text(above + "".join(rows[:: (-1) ** at]), encoding="utf-8")
        (tmp_path / "counts" / "run.log").write_text("reads\t5\nmapped\t4\n")
        return tmp_path / "counts"

    return folder


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_counts_of_each_program_are_joined_by_gene(program, save, counts, labels, check):
    dataset = load_dataset(save(program), labels, transform="none")
    check(dataset, counts)
    assert dataset.name == "counts"


def test_the_folder_may_hold_its_labels_other_tables_and_packed_files(save, counts, y, write, check):
    folder = save("HTSeq")
    write("counts/labels.txt", y.to_csv())
    write("counts/design.txt", "sample\tsite\nS1\there\nS2\tthere\n")
    write("counts/S1.htseq.txt.gz", gzip.compress((folder / "S1.htseq.txt").read_bytes()))
    (folder / "S1.htseq.txt").unlink()
    assert "hold no counts: design.txt" in check(load_dataset(folder, transform="none"), counts)


def test_sheet_names_another_column(save, labels):
    dataset = load_dataset(save("STAR, unstranded"), labels, sheet="stranded_first", transform="none")
    np.testing.assert_array_equal(dataset.X, 40)
    with pytest.raises(InputError, match='no column "reads"; set the option sheet to one of unstranded'):
        load_dataset(save("STAR, unstranded"), labels, sheet="reads")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.partition("KRAS")[0], "has other genes than S1"),
        (lambda text: text.replace("KRAS\t", "KRAS\tx"), "line 9.* is not a number"),
        (lambda text: "", "is empty"),
    ],
    ids=["cut", "text", "empty"],
)
def test_a_faulty_file_is_named(change, message, save, labels):
    path = save("HTSeq") / "S3.htseq.txt"
    path.write_text(change(path.read_text("utf-8")), "utf-8")
    with pytest.raises(InputError, match=f"S3.htseq.txt.*{message}"):
        load_dataset(path.parent, labels)
