"""The pages of docs/reference that are made from the code. `python -m tools.reference` writes them."""

from tools.reference import commands, figures, measures, options, python, selectors, tables

NOTE = "<!-- Made from the code by `make docs`. Do not edit. -->"


def pages() -> dict[str, str]:
    """Make the text of each page, by its file's name."""
    return {
        f"{module.__name__.rpartition('.')[2]}.md": "\n\n".join([NOTE, *filter(None, module.blocks())]) + "\n"
        for module in (commands, options, tables, figures, selectors, measures, python)
    }
