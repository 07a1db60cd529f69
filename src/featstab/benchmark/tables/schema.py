"""The columns of each result table, with their types."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

Schema = dict[str, type]


def _floats(names: str) -> Schema:
    return dict.fromkeys(names.split(), float)


def _texts(names: str) -> Schema:
    return dict.fromkeys(names.split(), str)


_CELL = _texts("dataset selector")
_LIST = _CELL | {"k": int}

SCHEMAS: dict[str, Schema] = {
    "confirmation": _LIST
    | {"samples": int, "kind": str}
    | _floats("value low high strength samples_needed random")
    | {"cohort": str},
    "replication": _LIST
    | {"samples": int, "kind": str}
    | _floats("value low high null earned")
    | {"pairs": int, "reason": str, "advised_k": float, "cohort": str},
    "stability": _LIST
    | {"measure": str}
    | _floats("value ci_low ci_high null null_sd excess tied chance")
    | {"own_size": bool}
    | _floats("recall false_discoveries")
    | {"reason": str},
    "similarity": {"dataset": str, "k": int}
    | _texts("kind measure selector_a selector_b run_a run_b")
    | _floats("value tied chance"),
    "performance": _LIST
    | {"metric": str}
    | _floats("value se random random_sd random_margin")
    | _texts("classifier trained_on")
    | _floats("ci_low ci_high covariates_alone with_covariates added_margin added_p")
    | _floats("covariates_alone_low covariates_alone_high with_covariates_low with_covariates_high"),
    "signatures": _LIST
    | {"feature": str, "rank": int, "tied": bool, "frequency": float, "symbol": str, "consensus": bool}
    | _floats("replication effect mean fdr")
    | _texts("highest description")
    | _floats("confirmed expected_effect cohorts_confirming"),
    "cohorts": _texts("dataset cohort")
    | {"samples": int, "class_counts": str, "disagrees": bool, "subjects": float},
    "cohort_effects": _texts("dataset feature cohort")
    | _floats("effect ci_low ci_high p_value")
    | {"confirms": bool},
    "gene_samples": _texts("dataset sample label") | _floats("value time event") | {"cohort": str},
    "sample_numbers": _texts("dataset kind name") | {"number": int},
    "gene_values": _texts("dataset feature values"),
    "measured_genes": _texts("dataset feature symbol description"),
    "enrichment": _LIST
    | {"pathway": str}
    | dict.fromkeys(("rank", "hits", "listed", "size", "measured"), int)
    | _floats("expected p_value fdr")
    | {"genes": str},
    "pathway_stability": _LIST | {"kind": str} | _floats("value chance null earned genes"),
    "pathway_similarity": {"dataset": str, "k": int}
    | _texts("kind selector_a selector_b")
    | _floats("value chance null"),
    "fits": _CELL
    | _texts("run status reason")
    | {"seconds": float, "cached": bool, "step": str, "shuffling": int}
    | _floats("train_accuracy test_accuracy")
    | {"details": str},
    "datasets": {"dataset": str, "samples": int, "features": int, "classes": int}
    | _texts("class_counts transform design")
    | {"splits": int, "shared_samples": float}
    | _texts("outcome batch covariates same_as")
    | _floats("signal subjects retests least_signal discoveries"),
    "splits": _texts("dataset run") | {"unit": int, "train": int, "test": int, "shared_samples": float},
    "replicates": _LIST | {"quantity": str, "shuffling": int, "unit": int, "value": float},
    "predictions": _LIST
    | _texts("classifier run sample label predicted")
    | _floats("value time event score")
    | {"scores": str},
    "other_predictions": _LIST | _texts("classifier run sample") | _floats("value time event score"),
    "selections": _LIST | {"run": str, "feature": str, "rank": int, "tied": bool},
    "models": _CELL | {"metric": str} | _floats("value se majority") | {"learned": bool},
    "bias": _LIST | {"kind": str} | _floats("expression degree"),
    "subnetworks": _LIST | _texts("sample label feature") | {"rank": int, "relevance": float},
    "edges": _texts("dataset feature_a feature_b"),
    "components": _LIST | _texts("sample label") | {"components": int},
    "importance": _LIST | {"genes": int} | _texts("condition metric") | _floats("value se"),
    "comparison": {"dataset": str, "k": int}
    | _texts("selector versus quantity")
    | _floats("value other difference ci_low ci_high p_value p_holm")
    | {"units": int, "headline": bool, "finding": str}
    | _floats("wins ties losses"),
}
#: In `replicates`, this precedes a quantity that was measured in left-out cohorts.
LEFT_OUT = "left_out_"
#: These are written even when they are empty.
ALWAYS_WRITTEN = ("stability", "similarity", "performance", "signatures", "fits")
#: What stands in a column that a row omits. A whole number has no such value, and must be given.
BLANKS: dict[type, Any] = {str: "", float: float("nan"), bool: False}


def require_known(name: str, columns: Iterable[str]) -> None:
    """Raise `KeyError` for a column that the named table does not have."""
    if strange := [column for column in columns if column not in SCHEMAS[name]]:
        raise KeyError(f"the table {name} has no column {strange[0]}")


def table(name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
    """Make the named table from rows, typed and in column order."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    return from_columns(name, {column: values.values for column, values in frame.items()}, len(frame))


def from_columns(name: str, columns: Mapping[str, Any], length: int) -> pd.DataFrame:
    """Make the named table from arrays of that length."""
    require_known(name, columns)
    return _build(name, columns, length) if length else _empty(name).copy()


@cache
def _empty(name: str) -> pd.DataFrame:
    return _build(name, {}, 0)


def _build(name: str, columns: Mapping[str, Any], length: int) -> pd.DataFrame:
    typed = {
        column: _typed(columns[column] if column in columns else np.full(length, np.nan), kind)
        for column, kind in SCHEMAS[name].items()
    }
    return pd.DataFrame(typed)


def _typed(values: Any, kind: type) -> Any:
    if kind in (str, bool) and (missing := pd.isna(values)).any():
        values = np.where(missing, BLANKS[kind], np.asarray(values, dtype=object))
    if kind is not str and isinstance(values, np.ndarray) and values.dtype == kind:
        return values
    return pd.Series(values, dtype=values.dtype).astype(kind).values
