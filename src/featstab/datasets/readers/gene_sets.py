"""Named sets of genes: GSEA's formats GMT and GMX, and the pathways that ship with featstab."""

from functools import cache
from itertools import dropwhile
from pathlib import Path

from featstab.datasets.readers.records import told_apart, unquoted
from featstab.datasets.readers.text import kind, open_text
from featstab.support.errors import InputError

WIKIPATHWAYS = Path(__file__).parents[1] / "bundled" / "wikipathways.gmt"
WIKIPATHWAYS_CREDIT = "WikiPathways (Martens et al. 2021), release of 10 October 2020"
SET_FORMATS = (".gmt", ".gmx")


def read_gene_sets(reference: str | Path, encoding: str | None = None) -> dict[str, list[str]]:
    """Read the distinct genes of each set in a GMT or GMX file, or in "wikipathways"."""
    path = Path(reference).expanduser()
    if str(reference).lower() == "wikipathways" and not path.is_file():
        path = WIKIPATHWAYS
    sets = [(name, list(dict.fromkeys(genes))) for name, genes in read_set_file(path, encoding) if genes]
    return dict(zip(told_apart([name for name, _ in sets]), (genes for _, genes in sets), strict=True))


def read_set_file(path: Path, encoding: str | None = None) -> list[tuple[str, list[str]]]:
    """Read each set's name and genes. A row of GMT, or a column of GMX, has a description between them."""
    with open_text(path, encoding) as text:
        text.read_ahead()
        lines = dropwhile(lambda line: not line.strip(), (line for line in text.lines if line[:1] != "#"))
        rows = [list(map(unquoted, line.split("\t"))) for line in lines]
        if kind(path) == ".gmx" and rows:
            columns = {at: [name, ""] for at, name in enumerate(rows[0])}
            for cells in rows[2:]:
                for at, cell in enumerate(cells):
                    columns.setdefault(at, ["", ""]).append(cell)
            rows = list(columns.values())
        sets = [(cells[0], list(filter(None, cells[2:]))) for cells in rows if any(cells)]
    if not any(genes for _, genes in sets):
        raise InputError(
            f"{path}: holds no gene sets; give GMT: a name, a description and the genes, with tabs between"
        )
    return sets


@cache
def known_symbols() -> frozenset[str]:
    """Return some 7,500 well-studied human genes, in upper case."""
    return frozenset(gene.upper() for _, genes in read_set_file(WIKIPATHWAYS) for gene in genes)
