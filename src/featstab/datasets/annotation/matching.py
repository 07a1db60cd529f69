"""Finding the label table's samples in the matrix, by ID."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from featstab.datasets.annotation.outcomes.endpoints import TIME
from featstab.datasets.readers.sheets import Sheet
from featstab.datasets.spec import Axis
from featstab.datasets.vocabulary import (
    COUNTER,
    IDENTIFIER,
    LABEL,
    PATIENT,
    SAMPLE_ID,
    VALUE,
    barcode,
    is_counter,
    is_number,
)
from featstab.support.errors import InputError
from featstab.support.wording import examples

Form = TypeVar("Form", bound=Hashable)

RIVAL = 0.8  # A match that covers this share of what the best does could be the true one.
# A word is a run of letters and digits. STAR appends "Aligned" without a separator.
_WORD = re.compile(r"[^\W_](?:(?![A-Z][a-z]{3})[^\W_])*|\+")
_FILE = re.compile(
    r"^(?:.*[/\\])?(.+?)(?:\.(?:sorted|bam|cram|fastq|fq|gz|cel|idat|raw|mzml|txt|tsv|csv))+$", re.IGNORECASE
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


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(name))


def _bare(name: str) -> tuple[str, ...]:
    """The words of an ID without its file's folder and endings, and its numbers without leading zeros."""
    return _words(re.sub(r"(?<![\d.])0+(?=\d)", "", _FILE.sub(r"\1", name)))


def plainer(name: str, id: str) -> str:
    """Of a matched pair, the one that a person wrote."""
    return name if id == r_name(name) or len(_words(name)) < len(_words(id)) else id


def families(pairs: dict[str, str]) -> list[list[str]]:
    """The names, by what stands round their IDs in them."""
    found = defaultdict(list)
    for name, id in pairs.items():
        found[" ".join(_words(name)).replace(" ".join(_words(id)), "*", 1)].append(name)
    return list(found.values())


def find_samples(
    sheet: Sheet, sides: dict[Axis, list[str]], source: str, label_column: str | None
) -> Match | None:
    """The side of the matrix and the column of the table that hold the same IDs, if there are any."""
    columns = _id_columns(sheet.table, label_column)
    ids = {c: set(sheet.table[c]) - {""} for c in _unlabelled(sheet.table, label_column)}
    names = {axis: set(side) - {""} for axis, side in sides.items()}

    def coverage(match: Match) -> float:
        found = len(match.pairs) / len(names[match.axis])
        return found * len(set(match.pairs.values())) / len(ids[match.column])

    exact = {(axis, c): Match(axis, c, {n: n for n in names[axis] & ids[c]}) for axis in sides for c in ids}
    matches = [exact[axis, c] for axis in sides for c in columns]

    def is_most(match: Match) -> bool:
        return 2 * len(match.pairs) > min(len(ids[match.column]), len(names[match.axis]))

    if not any(len(m.pairs) == min(len(ids[m.column]), len(names[m.axis])) > 0 for m in matches):
        axes = {match.axis for match in matches if is_most(match)} or set(sides)
        matches = [_with_rewritten(m, names[m.axis], ids[m.column]) if m.axis in axes else m for m in matches]
    if not any(map(is_most, matches)):
        named = [match for match in matches if not (sheet.in_order and match.column == "ID")]
        matches += [_by_parts(match, names[match.axis], ids[match.column]) for match in named]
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


def _unlabelled(table: pd.DataFrame, label_column: str | None) -> list[str]:
    """The columns that do not hold the outcome. One called label may be IDs, if its text never repeats."""

    def names_rows(texts: pd.Series) -> bool:
        return table.shape[1] > 1 and texts.is_unique and not any(map(is_number, texts))

    def is_outcome(name: str) -> bool:
        return (name in LABEL or name in VALUE or name in TIME) and not names_rows(table[name])

    return [name for name in table if name != label_column and not is_outcome(name)]


def _id_columns(table: pd.DataFrame, label_column: str | None) -> list[str]:
    """The columns that could hold IDs, the likeliest first. Ages and row numbers must not pass for them."""
    names = _unlabelled(table, label_column)
    if any(name in SAMPLE_ID for name in names):
        names = [name for name in names if name not in COUNTER or not table[name].str.isdecimal().all()]

    def identifies(name: str) -> bool:
        texts = table[name]
        return name in IDENTIFIER or name == names[0] or (texts.is_unique and not texts.str.isdecimal().any())

    return sorted(filter(identifies, names), key=lambda name: name not in SAMPLE_ID)


def _with_rewritten(match: Match, names: set[str], ids: set[str]) -> Match:
    """Add the pairs that R rewrote, or that only differ in how they are written, where that is one to one."""
    pairs = dict(match.pairs)
    alike: list[Callable[[str], Hashable]] = [str.casefold, _words, _bare]
    for of_name, of_id in zip([str, r_name, *alike], [r_name, str, *alike], strict=True):
        if free := _by_form(ids - set(pairs.values()), of_id):
            forms = _by_form(names - set(pairs), of_name)
            pairs |= {name: free[form] for form, name in forms.items() if form in free}
    return Match(match.axis, match.column, pairs)


def _by_form(names: set[str], rewrite: Callable[[str], Form]) -> dict[Form, str]:
    """The names by their rewritten forms, without the forms that several share."""
    forms = {name: rewrite(name) for name in names}
    uses = Counter(forms.values())
    return {form: name for name, form in forms.items() if form and uses[form] == 1}


def _by_parts(match: Match, names: set[str], ids: set[str]) -> Match:
    """Match IDs that are part of the other side's: less decorated, or less detailed. Most must be found."""
    if any(map(barcode, names)) and any(map(barcode, ids)):
        return Match(match.axis, match.column, _by_barcode(names, ids), by_patient=True)
    by_patient = match.column in PATIENT
    # What is known of a TCGA patient does not hold for the normal tissue.
    tumours = {name for name in names if (code := barcode(name)) is None or code.is_tumour}
    pairs = _containing(tumours, ids, by_patient)
    if not pairs:
        longer = _containing(ids, names, False)
        uses, by_patient = Counter(longer.values()), False
        pairs = {name: id for id, name in longer.items() if uses[name] == 1}
    enough = 2 * len(pairs if by_patient else set(pairs.values())) > min(len(ids), len(names))
    return Match(match.axis, match.column, pairs if enough else {}, by_patient)


def _containing(names: set[str], parts: set[str], any_ending: bool) -> dict[str, str]:
    """Find the part that each name holds as whole words. Of several, the commonest decoration decides.

    A bare number or letter occurs in many names by chance. Such parts count only if all are found, in nearly
    all names, after the same text, and unless `any_ending`, before the same text.
    """
    forms = _by_form(parts, lambda part: _words(r_name(part))) | _by_form(parts, _words)
    lengths = {len(form) for form in forms}
    hits = defaultdict(list)
    for name in names:
        words = _words(name)
        for length in lengths:
            for at in range(len(words) - length + 1):
                if part := forms.get(words[at : at + length]):
                    hits[name].append(
                        ((words[:at], () if any_ending else words[at + length :]), length, part)
                    )
    uses = Counter(decoration for found in hits.values() for decoration, _, _ in found)
    bare = {part for part in parts if part.isdecimal() or len(part) == 1}
    pairs = {}
    for name, found in hits.items():
        best = max((uses[decoration], length) for decoration, length, _ in found)
        chosen = {part for decoration, length, part in found if (uses[decoration], length) == best}
        if len(chosen) == 1 and (chosen.isdisjoint(bare) or best[0] > RIVAL * len(names)):
            pairs[name] = chosen.pop()
    return pairs if bare <= set(pairs.values()) else {}


def _by_barcode(names: set[str], ids: set[str]) -> dict[str, str]:
    """Each TCGA barcode's nearest ID: of its vial, its sample, or, for a tumour, its patient."""
    by_patient = defaultdict(list)
    for id in ids:
        if code := barcode(id):
            by_patient[code.patient].append((id, code))
    pairs = {}
    for name in names:
        if (own := barcode(name)) is None:
            continue
        rows = by_patient[own.patient]
        nearest = (
            [id for id, code in rows if own.vial and code.vial == own.vial]
            or [id for id, code in rows if code.sample == own.sample]
            or [id for id, c in rows if c.is_tumour and own.is_tumour and not (c.sample and own.sample)]
        )
        if len(nearest) == 1:
            pairs[name] = nearest[0]
    return pairs
