"""What a table of features says of their genes: symbols, descriptions and other IDs."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from featstab.datasets.vocabulary import (
    DESCRIPTION,
    IDENTIFIER,
    MISSING_VALUES,
    SYMBOL,
    Names,
    is_missing,
    plain,
)

# Names that make a column of symbols likely, if its values agree.
GENE = Names(r"(.+_)?(genes?|symbols?)(_(names?|symbols?|assignment))?|(feature_)?name|hugo|hgnc")
OTHER_ID = Names(rf"{IDENTIFIER.pattern}|.*(entrez|ensembl|uniprot|stable_id).*")
SAMPLE_SIZE = 200

_SYMBOL = re.compile(r"(?!chr|.*\d{5})[A-Za-z][A-Za-z\d]{1,12}([-.@][A-Za-z\d]{1,8})*")
_ACCESSION = re.compile(r"([A-Z]\d{5}|[A-Z]{2}_?\d{6,9}|[A-Z]\d[A-Z\d]{3}\d|A0A[A-Z\d]{7})(\.\d+)?")
_VERSION = re.compile(r"^(ENS[A-Z]*\d{11}|[NX][MRP]_\d+)\.\d+(_PAR_Y)?$")
# Every part starts as a symbol does, so Arabidopsis's PIP1;2 and 1,3-diaminopropane stay whole.
_LISTED = re.compile(r"([A-Za-z][\w.@-]+)(\s*[;,]\s*[A-Za-z][\w.@-]*)+[;,]?")
# "TP53 (7157)" of DepMap, "TP53|7157" of Firehose, and "ENSG00000141510|TP53".
_JOINED = re.compile(r"(\S+?)(?: \((?:\d+|ENS\w+)\)|\|\d+|[|_]ENS[\w.]+)|ENS[A-Z]*[\d.]+[|_ :](\S+)")


def symbols_of(table: pd.DataFrame) -> np.ndarray | None:
    """Return each feature's gene symbols, or ""; None if neither a column nor the IDs hold any."""
    column = symbol_column(table)
    if column is not None:
        symbols = [_symbol(text) for text in table[column]]
        if plain(column) == "identifier":  # GEO puts a probe's accession there if it knows no gene.
            symbols = ["" if _ACCESSION.fullmatch(symbol) else symbol for symbol in symbols]
    elif _mostly(table.index, _JOINED.fullmatch):
        parts = map(_JOINED.fullmatch, table.index)
        symbols = [_symbol(found[1] or found[2]) if found else "" for found in parts]
    else:
        return None
    return np.array(symbols, dtype=object)


def first_genes(names: Iterable[str]) -> np.ndarray:
    """Return the gene that each name counts for: the first of "A /// B", "A;B" or "A, B".

    A probe of several genes is one measurement, which must not fill a pathway or join several nodes.
    """
    firsts = (name.partition("///")[0].strip() for name in names)
    return np.array(
        [found[1] if (found := _LISTED.fullmatch(name)) else name for name in firsts], dtype=object
    )


def genes_of(table: pd.DataFrame) -> np.ndarray:
    """Return the one gene of each feature: by its symbol, or by its ID if there are no symbols."""
    symbols = symbols_of(table)
    return first_genes(table.index if symbols is None else symbols)


def symbol_column(table: pd.DataFrame) -> str | None:
    """Find a column named for symbols, or one plainly full of them. IDs that are symbols need none."""
    named = [name for name in table.columns if name in SYMBOL and not _is_prose(table[name])]
    filled = [name for name in named if not all(map(is_missing, table[name]))]
    if filled:
        return min(filled, key=lambda name: ("symbol" not in plain(name), plain(name) == "identifier"))
    likely = [name for name in table.columns if name in GENE]
    others = [] if _are_symbols(table.index) else list(table.columns)
    return next((name for name in [*likely, *others] if _are_symbols(table[name])), None)


def descriptions_of(table: pd.DataFrame) -> np.ndarray | None:
    """Return what each feature is, in words, or "". Return None if no column says so."""
    named = [name for name in table.columns if name in DESCRIPTION]
    worded = [
        name for name in table.columns if plain(name).endswith(("name", "names", "description", "title"))
    ]
    symbols = symbol_column(table)
    for name in [*named, *(name for name in worded if _is_prose(table[name]))]:
        texts = ["" if is_missing(text) or text == id else text for id, text in table[name].items()]
        if name != symbols and any(texts):
            return np.array(texts, dtype=object)
    return None


def other_ids(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return the columns with the features' IDs in other systems, such as Entrez."""
    return {name: table[name].to_numpy() for name in table.columns if name in OTHER_ID}


def unversioned(ids: Iterable[str]) -> np.ndarray:
    """Remove the versions of Ensembl and RefSeq IDs, which change between releases. Other IDs stay."""
    return np.array([_VERSION.sub(r"\1", id) if "." in id else id for id in ids], dtype=object)


def _symbol(text: str) -> str:
    """Affymetrix assigns genes as "accession // symbol // title", and writes --- for none. UNK is a gene."""
    text = text.split(" // ")[1] if " // " in text else text
    return "" if text in MISSING_VALUES or text.startswith("--") else text


def _some(texts: Iterable[str]) -> list[str]:
    every = list(texts)
    return [text for text in map(str, every[:: max(1, len(every) // SAMPLE_SIZE)]) if not is_missing(text)]


def _mostly(texts: Iterable[str], test: Callable[[str], object]) -> bool:
    some = _some(texts)
    return 2 * sum(bool(test(text)) for text in some) > len(some)


def _is_prose(texts: pd.Series) -> bool:
    return _mostly(texts, lambda text: " " in first_genes([text])[0])


def _are_symbols(texts: Iterable[str]) -> bool:
    firsts = first_genes(map(_symbol, _some(texts)))
    distinct = {text for text in firsts if _SYMBOL.fullmatch(text) and not _ACCESSION.fullmatch(text)}
    return len(distinct) > max(1, len(firsts) / 3)
