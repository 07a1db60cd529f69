"""Finding the label table's samples in the matrix, by ID."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.spec import Axis
from featstab.datasets.vocabulary import COUNTER, IDENTIFIER, LABEL, PATIENT, SAMPLE_ID, is_counter, is_number
from featstab.errors import InputError
from featstab.wording import examples

RIVAL = 0.8  # A match that covers this share of what the best does could be the true one.
_TCGA = re.compile(r"TCGA[-.]\w\w[-.]\w{4}(?:[-.](\d\d).*)?")
_ALIGNMENT = re.compile(
    r"(?:.*[/\\])?(.+?)(?:[._]?Aligned\.sortedByCoord\.out|[._]sorted)?\.(?:bam|sam|cram)"
)


@dataclass(frozen=True)
class Match:
    """`pairs` maps names on one side of the matrix to IDs in one column of the label table."""

    axis: Axis
    column: str
    pairs: dict[str, str]
    by_patient: bool = False


def r_name(name: str) -> str:
    """An ID as R's make.names rewrites it: 1A-2 becomes X1A.2."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"[^\w.]", ".", name) + ("." if name == "NA" else "")


def alignment_name(name: str) -> str:
    """The sample that featureCounts names by the path of its BAM file."""
    found = _ALIGNMENT.fullmatch(name)
    return found[1] if found else name


def plainer(name: str, id: str) -> str:
    """Of a matched pair, the one that a person wrote."""
    return name if id == r_name(name) or name == alignment_name(id) else id


def find_samples(
    sheet: Sheet, sides: dict[Axis, list[str]], source: str, label_column: str | None
) -> Match | None:
    """The side of the matrix and the column of the table that hold the same IDs, if there are any."""
    columns = _id_columns(sheet.table, label_column)
    ids = {c: set(sheet.table[c]) - {""} for c in sheet.table.columns if c != label_column and c not in LABEL}
    names = {axis: set(side) - {""} for axis, side in sides.items()}

    def coverage(match: Match) -> float:
        found = len(match.pairs) / len(names[match.axis])
        return found * len(set(match.pairs.values())) / len(ids[match.column])

    exact = {(axis, c): Match(axis, c, {n: n for n in names[axis] & ids[c]}) for axis in sides for c in ids}
    matches = [exact[axis, c] for axis in sides for c in columns]
    if not any(len(m.pairs) == min(len(ids[m.column]), len(names[m.axis])) > 0 for m in matches):
        matches = [_with_rewritten(match, names[match.axis], ids[match.column]) for match in matches]
    if not any(match.pairs for match in matches):
        matches = [
            Match(m.axis, m.column, _by_prefix(names[m.axis], ids[m.column], m.column), True) for m in matches
        ]
    if not any(match.pairs for match in matches):
        # Numbers under any name, anywhere in the table, are IDs only if they name nearly every sample.
        matches = [
            match
            for match in exact.values()
            if len(match.pairs) > RIVAL * len(names[match.axis])
            and not is_counter(list(sheet.table[match.column]))
        ]
    matches = sorted((match for match in matches if match.pairs), key=coverage, reverse=True)
    rival = next((match for match in matches if match.axis != matches[0].axis), None)
    if rival and coverage(rival) > RIVAL * coverage(matches[0]) and not sheet.in_order:
        raise InputError(
            f"{source}: both its rows and its columns bear the IDs of {sheet.source} "
            f'({examples(sorted(rival.pairs), 3)}); set the option samples_in to "rows" or "columns"'
        )
    if not matches or not is_counter(list(sheet.table[matches[0].column])):
        return matches[0] if matches else None
    alike = [match for match in exact.values() if match.axis == matches[0].axis and match.pairs]
    return _past_row_numbers(sheet, matches[0], alike, coverage)


def _past_row_numbers(
    sheet: Sheet, counter: Match, others: list[Match], coverage: Callable[[Match], float]
) -> Match:
    """A table's row numbers match samples that are called 1, 2, 3... as well as its column of IDs does."""
    rivals = [
        match
        for match in others
        if coverage(match) > RIVAL * coverage(counter)
        and not sheet.table[match.column].equals(sheet.table[counter.column])
    ]

    def merit(match: Match) -> tuple[bool, bool, float]:
        is_index = sheet.in_order and match is counter
        return match.column in SAMPLE_ID, match.column in IDENTIFIER and not is_index, coverage(match)

    best, *rest = sorted([counter, *rivals], key=merit, reverse=True)
    if rest and merit(rest[0]) == merit(best):
        both = " and ".join(f'"{m.column}"' if m.column else "the row numbers" for m in (best, rest[0]))
        raise InputError(
            f"{sheet.source}: both {both} could be the matrix's sample IDs, and they differ; "
            'call only the right column "sample"'
        )
    return best


def text_ids(sheet: Sheet, label_column: str | None) -> str | None:
    """The column that gives every row a name of its own, if there is one."""
    columns = _id_columns(sheet.table, label_column)
    return next(
        (c for c in columns if sheet.table[c].is_unique and not any(map(is_number, sheet.table[c]))), None
    )


def _id_columns(table: pd.DataFrame, label_column: str | None) -> list[str]:
    """The columns that could hold IDs, the likeliest first. Ages and row numbers must not pass for them."""
    names = [name for name in table.columns if name != label_column and name not in LABEL]
    if any(name in SAMPLE_ID for name in names):
        names = [name for name in names if name not in COUNTER or not table[name].str.isdecimal().all()]

    def identifies(name: str) -> bool:
        texts = table[name]
        return name in IDENTIFIER or name == names[0] or (texts.is_unique and not texts.str.isdecimal().any())

    return sorted(filter(identifies, names), key=lambda name: name not in SAMPLE_ID)


def _with_rewritten(match: Match, names: set[str], ids: set[str]) -> Match:
    """Add the pairs in which one side's ID was rewritten or differs in case, where they are one to one."""
    pairs = dict(match.pairs)
    for rewrite in (r_name, alignment_name):
        free_names, free_ids = names - set(pairs), ids - set(pairs.values())
        pairs |= {new: old for old, new in _rewritten(free_ids, free_names, rewrite).items()}
        pairs |= _rewritten(names - set(pairs), ids - set(pairs.values()), rewrite)
    folded = {name.casefold() for name in names - set(pairs)}
    by_case = {form: id for id, form in _rewritten(ids - set(pairs.values()), folded, str.casefold).items()}
    pairs |= {
        name: by_case[form]
        for name, form in _rewritten(names - set(pairs), set(by_case), str.casefold).items()
    }
    return Match(match.axis, match.column, pairs)


def _rewritten(originals: set[str], targets: set[str], rewrite: Callable[[str], str]) -> dict[str, str]:
    forms = {name: rewrite(name) for name in originals} if targets else {}
    uses = Counter(forms.values())
    return {name: form for name, form in forms.items() if form in targets and uses[form] == 1}


def _by_prefix(names: set[str], ids: set[str], column: str) -> dict[str, str]:
    """Samples whose ID continues their patient's. TCGA's normal tissue takes no label from the patient."""
    pairs = {}
    for name in names:
        prefixes: Sequence[str] = ()
        if barcode := _TCGA.fullmatch(name):
            dashed = name.replace(".", "-")
            prefixes = [dashed[:16], dashed[:15], *([dashed[:12]] if int(barcode[1] or 0) < 10 else [])]
        elif column in PATIENT:
            prefixes = [name[: cut.start()] for cut in re.finditer("[-_.]", name)][::-1]
        if found := next((prefix for prefix in prefixes if prefix in ids), None):
            pairs[name] = found
    return pairs
