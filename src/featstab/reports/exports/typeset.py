"""The summary table as Markdown and as LaTeX."""

import re
import unicodedata

from featstab.reports.summary import GLOSSARY, HEADINGS, Overview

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
_LEGEND = " ".join(f"{term}: {meaning}" for term, meaning in GLOSSARY.items())


def markdown_text(text: str) -> str:
    """Text in which Markdown finds no markup, HTML or link."""
    return re.sub(r"[\\`*_\[\]<>|#&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def latex_text(text: str) -> str:
    """Text in which LaTeX finds no command."""
    return text.translate(str.maketrans(_LATEX))


def markdown(overviews: list[Overview]) -> str:
    lines = []
    for overview in overviews:
        rows = [HEADINGS, *([markdown_text(cell) for cell in row] for row in overview.cells)]
        rows.insert(1, [":--", *["--:"] * (len(HEADINGS) - 2), ":--"])
        lines += [f"## {markdown_text(overview.title)}", "", markdown_text(overview.facts), ""]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join([*lines, _LEGEND, ""])


def _latex_row(cells: list[str]) -> str:
    name, *figures, warnings = map(latex_text, cells)
    return " & ".join([name, *(text.replace("-", r"\ensuremath{-}") for text in figures), warnings]) + r" \\"


def latex(overviews: list[Overview]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for overview in overviews:
        heading, *rows = map(_latex_row, [HEADINGS, *overview.cells])
        caption = latex_text(f"{overview.title}. {overview.facts}. {_LEGEND}")
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [r"\smallskip\setlength{\tabcolsep}{3pt}", _SHRINK_TO_FIT + r"{\ignorespaces"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(HEADINGS) - 2)}p{{3.2cm}}}}", r"\toprule", heading]
        lines += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]
    return "\n".join(lines)
