"""The summary and the other tables as Markdown and as LaTeX."""

import html
import re
from collections.abc import Callable, Iterator

from featstab.benchmark.tables.text import csv_bytes
from featstab.reports.data import JUDGED_MARK, ReportData, top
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
_MATHS[JUDGED_MARK] = r"\triangleright"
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


def _cells(table: TextTable, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    """Escape the cells, and put the best of each row into the template `bold`."""
    rows = [[*map(escape, row)] for row in table.cells]
    for row, column in table.best:
        rows[row][column] = bold.format(rows[row][column])
    return rows


def _markdown_table(table: TextTable) -> list[str]:
    rows = [[*map(markdown_text, table.headings)], *_cells(table, markdown_text, "**{}**")]
    rows.insert(1, ["--:" if figures else ":--" for figures in table.numeric])
    return [*(f"| {' | '.join(row)} |" for row in rows), "", markdown_text(table.note), ""]


def _bullets(sentences: list[str]) -> list[str]:
    return [*(f"- {markdown_text(printable(sentence))}" for sentence in sentences), ""]


def summary_markdown(data: ReportData, overviews: list[Overview]) -> str:
    """Write the comparison's answer, if there is one, and each dataset's verdict and tables."""
    lines = []
    if answer := data.headline.sentences:
        whose = f"{data.judged} against its rivals" if data.judged else "All datasets together"
        lines += [f"## {markdown_text(printable(whose))}: {top(data.headline.k)}", ""]
        lines += _bullets(answer + data.headline.caveats)
    for overview in overviews:
        lines += [f"## {markdown_text(overview.title)}", "", markdown_text(overview.facts), ""]
        lines += _bullets(overview.finding.sentences)
        lines += [line for table in overview.tables for line in _markdown_table(table)]
    return "\n".join(lines)


def table_markdown(table: TextTable) -> str:
    """Write a table as Markdown, under its title."""
    return "\n".join([f"## {markdown_text(table.title)}", "", *_markdown_table(table)])


def table_files(table: TextTable) -> dict[str, str]:
    """Write a table in each format, by the ending of its file."""
    return {"csv": csv_bytes(table.frame).decode(), "md": table_markdown(table), "tex": latex(table)}


def latex(*tables: TextTable) -> str:
    """Write tables as LaTeX floats."""
    return "\n".join([_PREAMBLE, *(line for table in tables for line in _latex_table(table))])


def _latex_table(table: TextTable) -> Iterator[str]:
    columns, rows = "", _cells(table, latex_text, r"\textbf{{{}}}")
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
