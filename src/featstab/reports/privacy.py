"""What may be shown of patients: numbers in place of names, and outside the results folder nothing at all."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS, table
from featstab.support.wording import shortened

#: The tables whose rows belong to single samples.
_OF_SAMPLES = [name for name, columns in SCHEMAS.items() if "sample" in columns]
_RUN_COLUMNS = {
    "splits": ["run"],
    "similarity": ["run_a", "run_b"],
    "selections": ["run"],
    "predictions": ["run"],
    "other_predictions": ["run"],
}
#: What a notice lists, from its colon to the end of the sentence.
_LIST = re.compile(r": .*?(?=\. |\.?$)", re.S)
_KEPT_BACK = "The notices and the figures of single samples are only in the results folder's report.html."


def numbered(tables: Tables) -> Tables:
    """Replace the names of samples and subjects, in tables and in text, by those of `sample_numbers`."""
    numbers = {dataset: _numbers(tables, dataset) for dataset in tables.datasets["dataset"]}
    everyone = {name: number for known in numbers.values() for name, number in known.items()}
    frames = {name: _renamed(getattr(tables, name), ["sample"], numbers) for name in _OF_SAMPLES}
    runs = {dataset: _run_names(tables, dataset, known) for dataset, known in numbers.items()}
    for name, columns in _RUN_COLUMNS.items():
        frames[name] = _renamed(frames.get(name, getattr(tables, name)), columns, runs)
    is_complete = not tables.sample_numbers.empty
    notices = {
        dataset: [_numbered_notice(text, numbers.get(dataset, everyone), is_complete) for text in texts]
        for dataset, texts in tables.manifest.notices.items()
    }
    tables = _with_failures(replace(tables, **frames), lambda reason: _numbered_text(reason, everyone))
    chosen = [
        options | {"where": _rewritten(options.get("where", {}), lambda text: _numbered_text(text, everyone))}
        for options in tables.manifest.suite.get("datasets", [])
    ]
    changes = {"notices": notices, "suite": tables.manifest.suite | {"datasets": chosen}}
    return replace(tables, manifest=tables.manifest.model_copy(update=changes))


def without_patients(tables: Tables) -> Tables:
    """Take all values of single patients out of `numbered` tables.

    A notice or a selector's error may quote such a value, and so does the range of a continuous outcome.
    """
    tables = _with_failures(tables, lambda _: "see fits.csv in the results folder")
    frames = {name: table(name) for name in (*_OF_SAMPLES, "gene_values", "sample_numbers")}
    datasets = tables.datasets
    outcomes = datasets["class_counts"].mask(datasets["outcome"] == "continuous", "a continuous outcome")
    manifest = tables.manifest.model_copy(update={"notices": {"": [_KEPT_BACK]}})
    return replace(tables, manifest=manifest, datasets=datasets.assign(class_counts=outcomes), **frames)


def _numbers(tables: Tables, dataset: str) -> dict[str, str]:
    """Map each name in a dataset to its number, as in "sample 7". A sample's own name comes first."""
    rows = tables.sample_numbers[tables.sample_numbers["dataset"] == dataset]
    if rows.empty:  # Formats 1 and 2 have no such table.
        frames = [getattr(tables, name) for name in _OF_SAMPLES]
        names = pd.concat([frame["sample"][frame["dataset"] == dataset] for frame in frames]).unique()
        return {name: f"sample {number}" for number, name in enumerate(names, 1)}
    return {row.name: f"{row.kind} {row.number}" for row in rows.drop_duplicates("name").itertuples()}


def _run_names(tables: Tables, dataset: str, numbers: dict[str, str]) -> dict[str, str]:
    """Give new names to splits that leave out one subject each, and are called after it."""
    runs = tables.splits["run"][tables.splits["dataset"] == dataset]
    levels = runs.str.removeprefix("without ")
    (subjects,) = tables.datasets["subjects"][tables.datasets["dataset"] == dataset]
    if len(runs) < subjects:  # Then a level such as "2" is a centre, even if a sample has that name.
        return {run: new for run in runs if (new := _numbered_text(run, numbers)) != run}
    return {
        run: f"without {numbers[level]}" for run, level in zip(runs, levels, strict=True) if level in numbers
    }


def _renamed(frame: pd.DataFrame, columns: list[str], names: dict[str, dict[str, str]]) -> pd.DataFrame:
    """Replace the values in these columns by each dataset's `names`, where it has one for them."""
    for dataset, new_names in names.items():
        for column in columns if new_names else ():
            rows = (frame["dataset"] == dataset) & frame[column].isin(new_names.keys())
            frame = frame.copy(deep=False)
            frame[column] = frame[column].mask(rows, frame[column][rows].map(new_names))
    return frame


def _is_distinctive(name: str) -> bool:
    """Tell whether a name stands out from the rest of a sentence, as "17" and "A" cannot."""
    return len(name) > 1 and any(character.isalpha() for character in name)


def _pattern(names: list[str]) -> str:
    """Match any of these names, but not inside a longer word or number."""
    longest_first = sorted(names, key=len, reverse=True)
    return rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_])"


def _numbered_text(text: str, numbers: dict[str, str]) -> str:
    found = {
        spelling: number
        for name, number in numbers.items()
        for spelling in (name, shortened(name))
        if spelling in text and _is_distinctive(spelling)
    }
    return re.sub(_pattern(list(found)), lambda match: found[match[0]], text) if found else text


def _numbered_notice(notice: str, numbers: dict[str, str], is_complete: bool) -> str:
    """Number the names in a notice. A list that may hold names which cannot be recognised is left out."""
    unclear = [name for name in numbers if name in notice and not _is_distinctive(name)]

    def listed(match: re.Match[str]) -> str:
        may_name = not is_complete or (unclear and re.search(_pattern(unclear), match[0]))
        return " (manifest.json has the details)" if may_name else match[0]

    return _numbered_text(_LIST.sub(listed, notice), numbers)


def _with_failures(tables: Tables, rewrite: Callable[[str], str]) -> Tables:
    """Rewrite the reason of each failed fit, in `fits` and wherever a finding quotes it."""
    fits = tables.fits
    failures = sorted(set(fits["reason"][fits["status"] == "failed"]) - {""}, key=len, reverse=True)
    if not failures:
        return tables
    pattern = re.compile("|".join(map(re.escape, failures)))

    def in_text(text: str) -> str:
        return pattern.sub(lambda match: rewrite(match[0]), text)

    manifest = Manifest.model_validate(_rewritten(tables.manifest.model_dump(), in_text))
    return replace(tables, manifest=manifest, fits=fits.assign(reason=fits["reason"].map(in_text)))


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """Apply `rewrite` to each text inside nested lists and dictionaries."""
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
