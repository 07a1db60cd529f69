"""The summary table as Markdown and as LaTeX."""

import re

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


def latex(overviews: list[Overview]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for overview in overviews:
        heading, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [HEADINGS, *overview.cells])
        caption = latex_text(f"{overview.title}. {overview.facts}. {_LEGEND}")
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(HEADINGS) - 2)}p{{2.6cm}}}}", r"\toprule", heading]
        lines += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
