"""The summary and the other tables as Markdown and as LaTeX."""

import re
import unicodedata
from typing import TYPE_CHECKING

from featstab.reports.overview import Overview, Panel

if TYPE_CHECKING:
    from featstab.reports.exports.exhibits import Exhibit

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
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
# Letters and signs that are common in the names of genes and classes, and that pdfLaTeX does not know.
_MATHS = {"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "⁺": "^+", "⁻": "^-", "\u2212": "-"}
_MATHS |= {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.replace('mb', 'm')}"
    ): (f"\\{name}")
    for name in _GREEK.split()
}
_LATEX |= {character: rf"\ensuremath{{{command}}}" for character, command in _MATHS.items()}
_PREAMBLE = r"% Needs \usepackage{booktabs,graphicx}."
# A longer table continues in another, since a float cannot break across pages.
ROWS_ON_A_PAGE = 45
# Text longer than this wraps within its column.
_LONG = 30
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def markdown_text(text: str) -> str:
    """Text in which Markdown finds no markup, HTML or link."""
    return re.sub(r"[\\`*_\[\]<>|#&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    """Text in which LaTeX finds no command."""
    return text.translate(str.maketrans(_LATEX))


def _numeric(panel: Panel) -> list[bool]:
    return [False, *[True] * (len(panel.headings) - 2), False]


def _markdown_table(table: "Panel | Exhibit", numeric: list[bool]) -> list[str]:
    rows = [[*map(markdown_text, row)] for row in (table.headings, *table.cells)]
    rows.insert(1, ["--:" if figures else ":--" for figures in numeric])
    return [*(f"| {' | '.join(row)} |" for row in rows), "", markdown_text(table.note), ""]


def markdown(overviews: list[Overview]) -> str:
    lines = []
    for overview in overviews:
        lines += [f"## {markdown_text(overview.title)}", "", markdown_text(overview.facts), ""]
        lines += [markdown_text(" ".join(overview.findings)), ""]
        lines += [line for panel in overview.panels for line in _markdown_table(panel, _numeric(panel))]
    return "\n".join(lines)


def exhibit_markdown(exhibit: "Exhibit") -> str:
    return "\n".join([f"## {markdown_text(exhibit.title)}", "", *_markdown_table(exhibit, exhibit.numeric)])


def _latex_table(title: str, table: "Panel | Exhibit", numeric: list[bool]) -> list[str]:
    def line(cells: list[str], figures: list[bool]) -> str:
        texts = zip(map(latex_text, cells), figures, strict=True)
        return (
            " & ".join(text.replace("-", r"\ensuremath{-}") if figure else text for text, figure in texts)
            + r" \\"
        )

    long = [any(len(row[place]) > _LONG for row in table.cells) for place in range(len(numeric))]
    columns = "".join(
        "r" if figures else "p{4.5cm}" if wide else "l" for figures, wide in zip(numeric, long, strict=True)
    )
    lines = []
    for start in range(0, len(table.cells), ROWS_ON_A_PAGE):
        caption = latex_text(f"{title}, continued." if start else f"{title}. {table.note}".strip())
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [r"\smallskip\setlength{\tabcolsep}{3pt}", _SHRINK_TO_FIT + r"{\ignorespaces"]
        lines += [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(table.headings, [False] * len(numeric)),
        ]
        lines += [r"\midrule", *(line(row, numeric) for row in table.cells[start : start + ROWS_ON_A_PAGE])]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]
    return lines


def latex(overviews: list[Overview]) -> str:
    lines = [_PREAMBLE]
    for overview in overviews:
        for panel in overview.panels:
            lines += _latex_table(f"{overview.title}. {overview.facts}", panel, _numeric(panel))
    return "\n".join(lines)


def exhibit_latex(exhibit: "Exhibit") -> str:
    return "\n".join([_PREAMBLE, *_latex_table(exhibit.title, exhibit, exhibit.numeric)])
