import gzip

import pandas as pd
import pytest

from featstab.benchmark.measures.lists import stability
from featstab.benchmark.measures.similarity import list_similarity
from featstab.datasets.readers.gene_lists import read_gene_lists
from featstab.datasets.readers.gene_sets import read_gene_sets
from featstab.support.errors import InputError

GENES = ["TP53", "MYC", "ESR1", "PGR", "AR"]
TWO = {"limma": ["TP53", "MYC", "AR"], "sam": ["MYC", "PGR"]}


@pytest.fixture
def read(tmp_path):
    def read(text, name="top.csv", encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return read_gene_lists([tmp_path / name])

    return read


def lines(template):
    return "".join(template.format(gene=gene, n=n) + "\n" for n, gene in enumerate(GENES, 1))


@pytest.mark.parametrize(
    "text",
    [
        lines("{gene}"),
        "\ufeff# from limma\r\n\r\n" + lines(" {gene} \r"),
        "Gene Symbol\n" + lines("{gene}"),
        "limma\n" + lines("{gene}"),
        "Our best genes\ngene\n" + lines("{gene}") + "Made in May\n",
        lines("{gene},"),
        "sep=,\ngene\n" + lines("{gene}"),
        "gene,logFC\n" + lines("{gene},{n}.5") + "Total,17.5\n",
        "# made with limma\n#gene\tlogFC\tselected\nKRAS\t0.1\t0\n" + lines("{gene}\t{n}.5\t1"),
        "# gene list of May\n" + lines("{gene}"),
        "marker,direction\n" + lines("{gene},up"),
        ", ".join(GENES),
        " ".join(GENES),
        ",".join(["limma", *GENES]),
        '"","x"\n' + lines('"{n}","{gene}"'),
        '"x"\n' + lines('"{n}" "{gene}"'),
        lines("{gene}\t-{n}.5"),
        "logFC\tP.Value\n" + lines("{gene}\t{n}.5\t1e-{n}"),
        ",logFC,P.Value\n" + lines("{gene},{n}.5,1e-{n}"),
        "probe;symbol;direction;logFC\n" + lines("{n}00_at;{gene};up;{n},5"),
        "feature,selected\nKRAS,False\n" + lines("{gene},True"),
        "KRAS,FALSE\n" + lines("{gene},TRUE"),
        ",0\nKRAS,False\n" + lines("{gene},True"),
        "gene,score,support\n" + lines("{gene},0.{n},1") + "KRAS,0.01,0\n",
    ],
)
def test_one_list_as_people_save_it(read, text):
    assert read(text) == {"top": GENES}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "limma,sam\nTP53,MYC\nMYC,PGR\nAR,\n"),
        ("a.csv.gz", "Gene lists;;\n;;\nlimma;sam;\nTP53;MYC;\nMYC;PGR;\nAR;;\n"),
        ("a.tsv", "rank\tlimma\tsam\n1\tTP53\tMYC\n2\tMYC\tPGR\n3\tAR\n"),
        ("a.csv", '"","limma","sam"\n"1","TP53","MYC"\n"2","MYC","PGR"\n"3","AR",NA\n'),
        ("a.csv", "limma,t,sam,d\nTP53,9.1,MYC,3.2\nMYC,8,PGR,2.2\nAR,7.5,,\n"),
        ("a.csv", "method,gene\nlimma,TP53\nlimma,MYC\nsam,MYC\nlimma,AR\nsam,PGR\n"),
        ("a.csv", "limma,TP53,MYC,AR\nsam,MYC,PGR\n"),
        ("a.csv", "sam,MYC,PGR\nlimma,TP53,MYC,AR\n"),
        ("a.csv", ",0,1,2\nlimma,TP53,MYC,AR\nsam,MYC,PGR,\n"),
        ("a.csv", "list,gene1,gene2,gene3\nlimma,TP53,MYC,AR\nsam,MYC,PGR,\n"),
        ("a.gmt", "limma\tby t, moderated\tTP53\tMYC\tAR\t\nsam\t\tMYC\tPGR\n"),
        ("a.txt", "limma\tna\tTP53\tMYC\tAR\nsam\tna\tMYC\tPGR\n"),
        ("a.gmx", "limma\tsam\nna\tna\nTP53\tMYC\nMYC\tPGR\nAR\t\n"),
        ("a.csv", "Results\nlimma,sam\nTP53,MYC\nMYC,PGR\nAR,\n"),
        ("a.gmx", "limma\tsam\n\t\nTP53\tMYC\nMYC\tPGR\nAR\t\n"),
        ("a.gmx", "limma\tsam\n\nTP53\tMYC\nMYC\tPGR\nAR\t\n"),
        ("a.csv", "gene,limma,sam\nTP53,1,0\nMYC,1,1\nAR,1,0\nPGR,0,1\nKRAS,0,0\n"),
        ("a.csv", "gene,limma,sam\nTP53,x,\nMYC,x,x\nAR,x,\nPGR,,x\n"),
    ],
)
def test_several_lists_in_one_file(read, name, text):
    assert read(text, name) == TWO


def test_a_narrow_file_with_a_named_list_in_each_row(read):
    mouse = {"A": ["Trp53", "Myc", "Esr1"], "B": ["Pgr", "Gata3"]}
    capitals = {"LIMMA": GENES[:2], "SAM": GENES[1:3], "RFE": GENES[2:4], "RF": GENES[3:]}
    numbered = {f"L{n}": GENES[n : n + 2] for n in range(1, 4)}
    for lists in (mouse, capitals, numbered):
        assert read("\n".join(",".join([name, *genes]) for name, genes in lists.items())) == lists


def test_gene_sets_from_a_file_or_by_name(tmp_path):
    (tmp_path / "sets.gmt").write_text("one\t\tTP53\tMYC\tTP53\none\tagain\tAR\n")
    assert read_gene_sets(tmp_path / "sets.gmt") == {"one": ["TP53", "MYC"], "one#2": ["AR"]}
    pathways = read_gene_sets("wikipathways")
    assert (len(pathways), len({gene for genes in pathways.values() for gene in genes})) == (634, 7508)
    assert pathways["FABP4 in ovarian cancer"] == ["FABP4", "MIR409"]


def test_a_series_of_scores_is_no_list_of_indices():
    a, b = pd.Series([3, 2, 1], GENES[:3]), pd.Series([3, 2, 1], ["KRAS", "EGFR", "PTEN"])
    for lists in ([a, b], [a > 1, b > 1], [a.to_dict(), b.to_dict()], [a.to_frame(), b.to_frame()]):
        with pytest.raises(InputError, match="list 1 gives features their values"):
            stability(lists, 100)
    assert stability([a.index, pd.Series(b.index)], 100, "jaccard") == 0
    assert stability([pd.Series([1, 2]), pd.Series([2, 1])], 100) == 1


def test_series_of_scores_are_lined_up_by_name():
    scores = pd.Series([5.0, 4, 3, 2, 1], GENES)
    assert stability([GENES[:2]] * 2, 5, "spearman", scores=[scores, scores[::-1]]) == pytest.approx(1)


def test_many_short_columns_stay_columns(read):
    for names in (["LIMMA", "SAM", "RF", "SVM"], ["run1", "run2", "run3", "run4"]):
        text = "\n".join(map(",".join, [names, GENES[:4], GENES[1:]]))
        assert read(text) == {name: GENES[at : at + 2] for at, name in enumerate(names)}


def test_long_columns_may_be_named_as_genes_are_written(read):
    rows = "".join(f"ZNF{n},TMEM{n}\n" for n in range(100, 130))
    assert list(read("MCF7,T47D\n" + rows)) == ["MCF7", "T47D"]


def test_workbooks_and_utf16(read, tmp_path):
    pd.DataFrame({name: pd.Series(genes) for name, genes in TWO.items()}).to_excel(tmp_path / "a.xlsx")
    assert read_gene_lists([tmp_path / "a.xlsx"]) == TWO
    assert read(lines("{gene}"), encoding="utf-16") == {"top": GENES}


def test_ids_stay_text_and_a_first_gene_is_no_heading(read):
    assert read("001\n7157\n") == {"top": ["001", "7157"]}
    assert read("a,b\n7157,672.0\n4609,\n") == {"a": ["7157", "4609"], "b": ["672"]}
    assert read("sam\nMYC\nPGR\n") == {"top": ["MYC", "PGR"]}
    mouse = [gene.title() for gene in GENES[::-1]] + ["Gata3"]
    assert read("\n".join(mouse)) == {"top": mouse}


def test_files_of_one_name_are_told_apart(tmp_path):
    paths = [tmp_path / folder / "top.txt" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(lines("{gene}"))
    assert list(read_gene_lists(paths)) == list(map(str, paths))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "holds no genes"),
        ("a.txt", "gene\n", "holds no genes"),
        ("a.csv", "limma,sam\n", "looks like a header"),
        ("a.csv", "Gene,logFC,P.Value\n", "looks like a header"),
        ("a.csv", "TP53,MYC,ESR1,AR\nPGR,GATA3,KRAS\n", "one list in each row"),
        ("a.csv", "TP53,MYC\nPGR,AR\nESR1,KRAS\nEGFR,PTEN\n", "one list in each row"),
        ("a.csv", "GN001,GN007\nGN002,GN003\nGN011,GN004\n", "one list in each row"),
        ("a.csv", "ZNF521,FAM83A,C1orf85\nTMEM45B,LRRC15,ZNF541\n", "one list in each row"),
        ("a.csv", "LIMMA,SAM,RFE\n", "looks like a header"),
        ("a.csv", "RUN1,RUN2,RUN3\n", "looks like a header"),
        ("a.csv", "GENE,SCORE\n", "looks like a header"),
        ("a.csv", "gene,logFC,coding\nTP53,1.5,True\nMYC,2.5,False\n", 'call it "selected"'),
        ("a.csv", 'list,genes\na,"TP53,MYC"\nb,"MYC,AR"\n', "several genes in one cell"),
        ("a.gmt", "limma,na,TP53\n", "with tabs between"),
        ("a.txt", "0.5\n0.25\n", "holds numbers"),
        ("a.csv", "TP53,MYC\nMYC,PGR\n", "does not name every column"),
        ("a.csv", "limma,sam\nTP53,MYC\nMYC,PGR,AR\n", "more cells than the one above"),
    ],
)
def test_what_is_no_gene_list_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(text, name)


def test_the_hallmark_sets_load(data_dir):
    lists = read_gene_lists([data_dir / "formats" / "h.all.v7.0.symbols.gmt"])
    assert len(lists) == 50
    assert len(lists["HALLMARK_TNFA_SIGNALING_VIA_NFKB"]) == 200


def test_the_matrix_and_its_chance_level_are_labelled():
    found = list_similarity(TWO, 100)
    assert found.matrix.to_dict("list") == {"limma": [1, 0.4], "sam": [0.4, 1]}
    assert found.chance.loc["limma", "sam"] == pytest.approx(2 * (3 * 2 / 100) / 5)
    assert found.notices == ()
    assert list_similarity(TWO, 100, "jaccard").matrix.loc["sam", "limma"] == 0.25


def test_repeats_count_once_and_every_doubt_has_a_notice(read):
    lists = read("a,b,c,d\nMYC,MYC,Kras,\nMYC,AR,2-Sep,\nAR,NA,,\n")
    found = list_similarity(lists, 100)
    assert found.matrix.loc["a", "b"] == 1
    for words in ("a repeats genes", "2-Sep", "No gene of c", "empty list: d", "with NA", "a (3)"):
        assert words in " ".join(found.notices)


@pytest.mark.parametrize(
    ("lists", "universe", "measure", "message"),
    [
        (TWO, 3, "overlap", "4 different genes, more than the universe of 3"),
        ({"a": GENES}, 100, "overlap", "two or more lists"),
        (TWO, 100, "spearman", "unknown pairwise measure"),
    ],
)
def test_what_cannot_be_compared_is_refused(lists, universe, measure, message):
    with pytest.raises(InputError, match=message):
        list_similarity(lists, universe, measure)


def test_stability_matches_names_as_similarity_does():
    assert stability([["ESR1", "PGR"], ["esr1", "Pgr"]], 100) == 1
