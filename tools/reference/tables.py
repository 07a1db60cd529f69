"""The page of the result tables: their columns from the code, and the meanings from columns.toml."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from featstab.benchmark.tables.schema import SCHEMAS
from featstab.benchmark.verdict.wording.terms import GENE_WORDS, QUANTITY_WORDS
from tools.reference.markdown import code, table

MEANINGS = tomllib.loads(Path(__file__).with_name("columns.toml").read_text(encoding="utf-8"))
#: The columns that the terminal and the report show under a name.
NAMED = {"summary": QUANTITY_WORDS, "signatures": GENE_WORDS}
KEYS = ("dataset", "selector", "k")


def meanings(name: str) -> dict[str, str]:
    """Give the meaning of each group of a table's columns, by their names with spaces between."""
    named = {column: f"{words.title}. {words.meaning}" for column, words in NAMED.get(name, {}).items()}
    own = MEANINGS.get(name, {}).get("columns", {})
    return {columns: f"{named.get(columns, '')} {own.get(columns, '')}" for columns in named | own}


def rows(name: str) -> Iterator[tuple[str, str]]:
    """Give a table's columns in its order, with their meanings. One that has none gets an empty cell."""
    known = meanings(name)
    group_of = {column: group for group in known for column in group.split()}
    columns = [column for column in SCHEMAS.get(name, group_of) if column not in KEYS]
    for group in dict.fromkeys(group_of.get(column, column) for column in columns):
        yield code(column for column in group.split() if column in columns), known.get(group, "")


def blocks() -> Iterator[str]:
    yield "# Tables"
    yield (
        "Each table is a CSV file in the [results folder](results-folder.md), and a DataFrame of the same "
        "name in `Results`. Most begin with `dataset`, `selector` and `k`, the size of the list. Shares are "
        "fractions, and an empty cell means undefined, never 0."
    )
    for name in ("summary", *SCHEMAS):
        about = MEANINGS.get(name, {})
        yield f"## {name}"
        yield about.get("rows", "")
        yield table(["Column", "Meaning"], rows(name))
        values = about.get("quantities", {})
        yield table(["`quantity`", "Compares"], [(code(key.split()), text) for key, text in values.items()])
