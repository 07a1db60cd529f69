"""The summary table as Markdown and as LaTeX."""

import re
import unicodedata

from featstab.reports.overview import Overview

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
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def markdown_text(text: str) -> str:
    """Text in which Markdown finds no markup, HTML or link."""
    return re.sub(r"[\\`*_\[\]<>|#&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    """Text in which LaTeX finds no command."""
    return text.translate(str.maketrans(_LATEX))


def markdown(overviews: list[Overview]) -> str:
    lines = []
    for overview in overviews:
        lines += [f"## {markdown_text(overview.title)}", "", markdown_text(overview.facts), ""]
        lines += [markdown_text(" ".join(overview.findings)), ""]
        for panel in overview.panels:
            rows = [panel.headings, *([markdown_text(cell) for cell in row] for row in panel.cells)]
            rows.insert(1, [":--", *["--:"] * (len(panel.headings) - 2), ":--"])
            lines += [*(f"| {' | '.join(row)} |" for row in rows), "", markdown_text(panel.note), ""]
    return "\n".join(lines)


def _latex_row(cells: list[str]) -> str:
    name, *figures, warnings = map(latex_text, cells)
    return " & ".join([name, *(text.replace("-", r"\ensuremath{-}") for text in figures), warnings]) + r" \\"


def latex(overviews: list[Overview]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for overview, panel in ((each, panel) for each in overviews for panel in each.panels):
        heading, *rows = map(_latex_row, [panel.headings, *panel.cells])
        caption = latex_text(f"{overview.title}. {overview.facts}. {panel.note}")
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [r"\smallskip\setlength{\tabcolsep}{3pt}", _SHRINK_TO_FIT + r"{\ignorespaces"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(panel.headings) - 2)}p{{3.2cm}}}}", r"\toprule", heading]
        lines += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]
    return "\n".join(lines)
