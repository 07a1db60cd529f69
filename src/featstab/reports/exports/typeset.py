"""The summary and the other tables as Markdown and as LaTeX."""

import html
import re
from collections.abc import Iterator

from featstab.reports.overview import Overview
from featstab.reports.table import TextTable
from featstab.reports.text import printable

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as options of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# Letters and signs that are common in the names of genes and classes, and that pdfLaTeX does not know.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_MATHS = {"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "⁺": "^+", "⁻": "^-", "\u2212": "-"}
# HTML and LaTeX call these letters by the same names.
_MATHS |= {html.unescape(f"&{name};"): f"\\{name}" for name in _GREEK.split()}
_LATEX |= {character: rf"\ensuremath{{{command}}}" for character, command in _MATHS.items()}
_PREAMBLE = r"% Needs \usepackage{booktabs,graphicx}."
# A longer table continues in another, since a float cannot break across pages.
ROWS_ON_A_PAGE = 45
# Text longer than this wraps within its column.
_LONG = 30
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown finds no markup, HTML or link in it."""
    return re.sub(r"[\\`*_\[\]<>|#&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    """Escape text, so that LaTeX finds no command in it."""
    return text.translate(str.maketrans(_LATEX))


def _markdown_table(table: TextTable) -> list[str]:
    rows = [[*map(markdown_text, row)] for row in (table.headings, *table.cells)]
    rows.insert(1, ["--:" if figures else ":--" for figures in table.numeric])
    return [*(f"| {' | '.join(row)} |" for row in rows), "", markdown_text(table.note), ""]


def overview_markdown(overview: Overview) -> str:
    """Write one dataset's verdict and tables as Markdown."""
    lines = [f"## {markdown_text(overview.title)}", "", markdown_text(overview.facts), ""]
    lines += [markdown_text(printable(" ".join(overview.finding.sentences))), ""]
    return "\n".join(lines + [line for table in overview.tables for line in _markdown_table(table)])


def table_markdown(table: TextTable) -> str:
    """Write a table as Markdown, under its title."""
    return "\n".join([f"## {markdown_text(table.title)}", "", *_markdown_table(table)])


def latex(*tables: TextTable) -> str:
    """Write tables as LaTeX floats."""
    return "\n".join([_PREAMBLE, *(line for table in tables for line in _latex_table(table))])


def _latex_table(table: TextTable) -> Iterator[str]:
    columns, rows = "", [[*map(latex_text, row)] for row in table.cells]
    for place, is_numeric in enumerate(table.numeric):
        if is_numeric:
            columns += "r"
            for row in rows:
                row[place] = row[place].replace("-", r"\ensuremath{-}")
        else:
            columns += "p{4.5cm}" if any(len(row[place]) > _LONG for row in table.cells) else "l"
    heading, *lines = (" & ".join(row) + r" \\" for row in [[*map(latex_text, table.headings)], *rows])
    for start in range(0, len(lines), ROWS_ON_A_PAGE):
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.note}".strip()
        yield from [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{latex_text(caption)}}}"]
        yield from [r"\smallskip\setlength{\tabcolsep}{3pt}", _SHRINK_TO_FIT + r"{\ignorespaces"]
        yield from [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", heading, r"\midrule"]
        yield from lines[start : start + ROWS_ON_A_PAGE]
        yield from [r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]
