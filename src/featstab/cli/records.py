"""What `--json` prints. Scripts rely on these keys: add to them, and rename or remove none."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from featstab import Calls, Dataset, Panel, Results


def of_run(results: "Results") -> dict[str, Any]:
    """Give the verdicts and the main rows of the tables, at the headline size."""
    from featstab.reports import summary

    manifest, rows = results.manifest, results.summary()
    shown = set(zip(rows["dataset"], rows["k"], strict=True))
    findings = [each for each in manifest.findings if (each.dataset, each.k) in shown]
    answer = manifest.headline_comparison.sentences + manifest.headline_comparison.caveats
    return {
        "k": manifest.headline_k,
        "verdict": answer if answer or len(findings) > 1 else findings[0].sentences,
        "findings": findings,
        "summary": _rows(rows),
        "genes": [row for each in findings for row in _rows(summary.leading_list(results, each))],
        "comparison": _rows(results.comparison.query("headline")),
        "notices": summary.notices(results),
    }


def of_dataset(dataset: "Dataset") -> dict[str, Any]:
    """Give what was understood of a dataset."""
    return {
        "dataset": dataset.name,
        "source": dataset.source,
        "layout": dataset.layout,
        "samples": dataset.X.shape[0],
        "features": dataset.X.shape[1],
        "outcome": dataset.outcome.kind,
        "outcome_columns": dataset.outcome_columns,
        "classes": dataset.y.value_counts().to_dict() if dataset.outcome.classes else {},
        "groups": None if dataset.groups is None else dataset.groups.nunique(),
        "batch": dataset.batch,
        "covariates": dataset.covariates,
        "transform": dataset.transform,
    }


def of_panel(panel: "Panel") -> dict[str, Any]:
    """Give a panel's genes and what to expect of them, under the names that its file has."""
    keys = {"dataset", "samples", "outcome", "classes", "selector", "genes", "expected", "notices"}
    return {"verdict": str(panel).splitlines(), **panel.model_dump(include=keys)}


def of_calls(calls: "Calls") -> dict[str, Any]:
    """Give the calls of a panel and, where the outcomes are known, its performance."""
    return {
        "verdict": calls.summary,
        "calls": _rows(calls.table),
        "performance": _rows(calls.performance),
        "genes": _rows(calls.genes),
        "notices": calls.notices,
    }


def _rows(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    return frame.to_dict("records")
