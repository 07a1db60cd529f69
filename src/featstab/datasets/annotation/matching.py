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
    """Rewrite an ID as R's make.names does: 1A-2 becomes X1A.2."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"[^\w.]", ".", name) + ("." if name == "NA" else "")


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(name))


def _bare(name: str) -> tuple[str, ...]:
    """Split an ID into words, without its file's folder and endings or its numbers' leading zeros."""
    return _words(re.sub(r"(?<![\d.])0+(?=\d)", "", _FILE.sub(r"\1", name)))


def plainer(name: str, id: str) -> str:
    """Choose the one of a matched pair that a person wrote."""
    return name if id == r_name(name) or len(_words(name)) < len(_words(id)) else id


def families(pairs: dict[str, str]) -> list[list[str]]:
    """Sort the names by the text that stands round their IDs."""
    found = defaultdict(list)
    for name, id in pairs.items():
        found[" ".join(_words(name)).replace(" ".join(_words(id)), "*", 1)].append(name)
    return list(found.values())


def find_samples(
    sheet: Sheet, sides: dict[Axis, list[str]], source: str, label_column: str | None
) -> Match | None:
    """Find the side of the matrix and the column of the table that share most IDs, if any do."""
    table, likely = sheet.table, _id_columns(sheet.table, label_column)
    ids = {column: set(table[column]) - {""} for column in _unlabelled(table, label_column)}
    names = {axis: set(side) - {""} for axis, side in sides.items()}

    def share(match: Match) -> float:
        return len(match.pairs) / max(min(len(ids[match.column]), len(names[match.axis])), 1)

    def coverage(match: Match) -> float:
        return (
            len(match.pairs)
            / len(names[match.axis])
            * len(set(match.pairs.values()))
            / len(ids[match.column])
        )

    exact = [Match(axis, c, {name: name for name in names[axis] & ids[c]}) for axis in sides for c in ids]
    matches = sorted((m for m in exact if m.column in likely), key=lambda m: likely.index(m.column))
    if max(map(share, matches), default=0) < 1:
        axes = {match.axis for match in matches if share(match) > 0.5} or set(sides)
        matches = [_with_rewritten(m, names[m.axis], ids[m.column]) for m in matches if m.axis in axes]
    if max(map(share, matches), default=0) <= 0.5:
        named = [match for match in matches if not (sheet.in_order and match.column == "ID")]
        matches += [_by_parts(match, names[match.axis], ids[match.column]) for match in named]
    # Numbers under any other name are IDs only if they name nearly every sample.
    others = [
        m
        for m in exact
        if len(m.pairs) > RIVAL * len(names[m.axis]) and not is_counter(list(table[m.column]))
    ]
    if not (matches := [match for match in matches if match.pairs] or others):
        return None
    best = max(matches, key=coverage)
    rivals = [match for match in matches if coverage(match) > RIVAL * coverage(best)]
    if any(match.axis != best.axis for match in rivals) and not sheet.in_order:
        raise InputError(
            f"{source}: both its rows and its columns bear the IDs of {sheet.source} "
            f'({examples(sorted(best.pairs), 3)}); set the option samples_in to "rows" or "columns"'
        )
    if not is_counter(list(table[best.column])):
        return best
    return _past_row_numbers(sheet, best, [match for match in others if match.axis == best.axis])


def _past_row_numbers(sheet: Sheet, counter: Match, others: list[Match]) -> Match:
    """Choose by name between a table's row numbers and other columns that also fit samples called 1, 2, 3."""

    def merit(match: Match) -> tuple[bool, bool]:
        is_index = sheet.in_order and match is counter
        return match.column in SAMPLE_ID, match.column in IDENTIFIER and not is_index

    best, *rest = sorted([counter, *others], key=merit, reverse=True)
    if rest and merit(rest[0]) == merit(best):
        both = " and ".join(f'"{m.column}"' if m.column else "the row numbers" for m in (best, rest[0]))
        raise InputError(
            f"{sheet.source}: both {both} could be the matrix's sample IDs, and they differ; "
            'call only the right column "sample"'
        )
    return best


def text_ids(sheet: Sheet, label_column: str | None) -> str | None:
    """Find the column that gives every row a name of its own, if there is one."""
    columns = _id_columns(sheet.table, label_column)
    return next(
        (c for c in columns if sheet.table[c].is_unique and not any(map(is_number, sheet.table[c]))), None
    )


def _unlabelled(table: pd.DataFrame, label_column: str | None) -> list[str]:
    """List the columns that hold no outcome. One called label may be IDs, if its text never repeats."""

    def names_rows(texts: pd.Series) -> bool:
        return table.shape[1] > 1 and texts.is_unique and not any(map(is_number, texts))

    def is_outcome(name: str) -> bool:
        return (name in LABEL or name in VALUE or name in TIME) and not names_rows(table[name])

    return [name for name in table if name != label_column and not is_outcome(name)]


def _id_columns(table: pd.DataFrame, label_column: str | None) -> list[str]:
    """List the columns that could hold IDs, the likeliest first. Ages must not pass for them."""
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
    """Index the names by their rewritten forms, without the forms that several share."""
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
    """Find each TCGA barcode's nearest ID: of its vial, its sample, or, for a tumour, its patient."""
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
