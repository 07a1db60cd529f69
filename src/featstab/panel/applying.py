"""Applying a panel to new samples, and judging it where their outcomes are known."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from featstab.benchmark.evaluation.tally import interval, one_test_set
from featstab.benchmark.tables.text import csv_bytes
from featstab.datasets.load import ReadingKeywords
from featstab.datasets.spec import DatasetOptions
from featstab.panel import confirmation
from featstab.panel.fingerprints import fingerprints
from featstab.panel.performance import Measured, in_words
from featstab.panel.platform import Values, adapted, same_platform
from featstab.panel.record import write_with_record
from featstab.panel.roc import COLUMNS, roc_chart, roc_table
from featstab.panel.samples import read_samples
from featstab.panel.stored import Panel, load_panel
from featstab.panel.truth import KnownOutcomes, read_truth
from featstab.stats.background import Background
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed
from featstab.stats.prediction.transfer import Adapted
from featstab.support.errors import InputError
from featstab.support.options import takes_options
from featstab.support.wording import count, examples, listing


@dataclass(frozen=True, eq=False, repr=False)
class Calls:
    """What a panel says of some samples. Printing it gives a summary.

    `table` has a row for each sample, with `sample`, `predicted`, `score`, for classes each one's
    `score_<class>`, and any known outcome. `performance` has each `metric` with its `value`, `ci_low`,
    `ci_high`, the `expected` value and the number of `samples`. `roc` has `class`, `threshold`,
    `sensitivity` and `specificity`. `genes` has each `feature` with its `training_effect`, its `effect` and
    `p_value` in these samples, and whether it is `confirmed`. Without labels, the last three are empty.
    """

    panel: Panel
    table: pd.DataFrame
    performance: pd.DataFrame
    roc: pd.DataFrame
    genes: pd.DataFrame
    summary: tuple[str, ...]
    notices: tuple[str, ...]

    def save(self, path: str | Path) -> list[Path]:
        """Write the table as CSV, with the other tables and any ROC curve beside it. Returns their paths."""
        path = Path(path).expanduser().absolute()
        stem = path.stem if path.suffix == ".csv" else path.name
        content = {path.name: csv_bytes(self.table)}
        for name, table in {"performance": self.performance, "genes": self.genes}.items():
            if len(table):
                content[f"{stem}.{name}.csv"] = csv_bytes(table)
        if len(self.roc):
            from featstab.reports.figures.drawing import draw

            auc = self.performance.set_index("metric").loc["auc"]
            area = Measured.of(*auc[["value", "ci_low", "ci_high"]])
            title = f"{count(len(self.panel.genes), 'gene')} from {self.panel.dataset}"
            chart = roc_chart(self.roc, title, f"AUC {area} on {count(auc['samples'], 'sample')}")
            drawn, trouble = draw([(f"{stem}.roc", chart)])
            content |= {f"{stem}.roc.csv": csv_bytes(self.roc)} | drawn
            if trouble:
                warnings.warn(trouble, stacklevel=2)
        facts = {"panel": self.panel.checksum, "summary": self.summary, "notices": self.notices}
        write_with_record(path.parent / f"{stem}.record.json", content, facts)
        return [path.parent / name for name in content]

    def __repr__(self) -> str:
        return "\n".join(self.summary)


@takes_options(DatasetOptions)
def apply_panel(
    panel: Panel | str | Path,
    data: Any,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    adapt: bool = False,
    features: Any = None,
    groups: str | None = None,
    **options: Unpack[ReadingKeywords],
) -> Calls:
    """Call new samples with a locked panel. With labels, also say how well it did, and which genes held.

    The options are those of `load_dataset`.

    Args:
        panel: A panel, or its file.
        data: Raw values, as for `load_dataset`, or a Series for one sample. Genes are matched by ID.
        labels: The known outcomes, as for `load_dataset`. They never change a call.
        out: A CSV file to write the calls to.
        adapt: Move a cohort from another platform onto the panel's scale. Calls then depend on the cohort.
        features: With `adapt`: a table of the features' symbols, to match genes by.
        transform: With `adapt`: how to bring the values to a log scale.

    Example:
        >>> import featstab
        >>> golub = featstab.load_dataset("golub_train")
        >>> panel = featstab.build_panel(golub.take(range(37)), "limma", k=20, progress=False)
        >>> featstab.apply_panel(panel, golub.X.iloc[37]).table["predicted"].tolist()
        ['AML']
    """
    panel = panel if isinstance(panel, Panel) else load_panel(panel)
    chosen = DatasetOptions.build({"missing": panel.missing, "groups": groups} | DatasetOptions.pick(options))
    if not adapt:
        if chosen.transform not in ("auto", panel.scale.method):
            raise InputError(
                f'the panel has its own transform, "{panel.scale.method}"; another needs the option adapt'
            )
        chosen = chosen.model_copy(update={"floor": panel.scale.floor, "ceiling": panel.scale.ceiling})
    samples = read_samples(panel, data, labels, features, chosen, every_feature=adapt)
    names, notices = samples.raw.index, list(samples.notices)
    try:
        truth = read_truth(panel, samples, chosen)
    except InputError as error:
        if labels is not None or chosen.outcome_columns or chosen.label_pattern is not None:
            raise
        truth = None
        notices.append(f"The labels that came with the data were not used: {error}.")
    if adapt:
        logs, cohort, said = adapted(panel, samples, chosen)
        _require_all_classes(panel, samples.source, cohort, truth)
        Z = cohort.values
        notices += said
    else:
        logs = same_platform(panel, samples)
        Z = panel.model.standardised(logs.genes)
        if (gaps := np.isnan(logs.genes)).any():
            notices.append(
                f"Filled {count(gaps.sum(), 'missing value')} with the gene's median in training: "
                f"{examples(names[gaps.any(axis=1)], 10)}."
            )
    with np.errstate(all="ignore"):
        scores = panel.model.scores(Z)
    if not np.isfinite(scores).all():
        raise InputError("the panel's weights give no finite scores; build the panel again")
    trained_on = set(panel.trained_on)
    seen = np.array([bool(own & trained_on) for own in fingerprints(names, logs)])
    calls = _calls(panel, names, scores, truth, seen, notices, adapt)
    if truth is not None and not seen[truth.rows].all():
        calls = _with_genes(calls, logs, truth.take(~seen[truth.rows]))
    if out is not None:
        calls.save(out)
    return calls


def _with_genes(calls: Calls, logs: Values, truth: KnownOutcomes) -> Calls:
    """Add each gene's confirmation by the samples that the panel was not built on."""
    panel, notices = calls.panel, list(calls.notices)
    if not panel.effects:
        notices.append("This panel holds no effects of its genes; build it again to have them confirmed.")
    genes = confirmation.confirm_genes(panel, logs.genes, logs.others, truth)
    if genes.empty:
        return replace(calls, notices=tuple(notices))
    adjusted = () if truth.adjusted_for is None else truth.adjusted_for.columns
    if lacking := [name for name in panel.labels.covariates if name not in adjusted]:
        notices.append(f"The labels lack {listing(lacking)}, so the genes' tests do not allow for that.")
    summary = (*calls.summary, confirmation.confirmation_in_words(genes))
    return replace(calls, genes=genes, summary=summary, notices=tuple(notices))


def _require_all_classes(panel: Panel, source: str, cohort: Adapted, truth: KnownOutcomes | None) -> None:
    """Refuse to adapt a cohort of one class, since its offsets cannot be told from its class."""
    labels = np.empty(0) if truth is None or not panel.classes else truth.outcome.values
    if len(set(labels)) > 1 or not panel.classes:
        return
    if len(labels) == len(cohort.values):
        cause = f"all its samples are {panel.classes[labels[0]]}"
    elif cohort.one_group:
        cause = "its samples look like a single class"
    else:
        return
    raise InputError(
        f"{source}: cannot be adapted, since {cause}, and the platform's offsets then cannot be told from "
        "the class. Add samples of the other classes from the same platform, with a label for some of each. "
        "Samples from the panel's own platform need no adapting"
    )


def _calls(
    panel: Panel,
    names: pd.Index,
    scores: np.ndarray,
    truth: KnownOutcomes | None,
    seen: np.ndarray,
    notices: list[str],
    is_adapted: bool,
) -> Calls:
    """Tabulate and judge the calls. `seen` marks the samples that the panel was built on."""
    table = pd.DataFrame({"sample": names.to_numpy(), **_predicted(panel, scores)})
    sizes = {} if panel.outcome == "continuous" else table["predicted"].value_counts().sort_index()
    tally = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
    summary = [f"Called {count(len(table), 'sample')}{tally and ': '}{tally}."]
    found, judged, roc = {}, 0, pd.DataFrame(columns=COLUMNS)
    if truth is not None:
        columns = PREDICTIONS[panel.outcome].columns(truth.outcome, scores[truth.rows])
        table = table.join(pd.DataFrame(columns, truth.rows).filter(["label", "value", "time", "event"]))
        old = seen[truth.rows]
        truth = truth.take(old if old.all() else ~old)
        outcome, groups, own = truth.outcome, truth.groups, scores[truth.rows]
        batches = Background.of(own[:, :0], truth.batches)
        if batches.subjects.any() and not batches.residuals(outcome.regressors).any():
            batches = Background.of(own[:, :0])
            if outcome.regressors.any():
                notices.append(
                    f"The {panel.labels.batch} determines the outcome, and may be what is predicted."
                )
        observed = Observed.of(outcome, batches.subjects)
        if not panel.classes:
            # Adapting centres the genes, so the cohort's mean outcome is not the model's to predict.
            is_level_given = is_adapted and panel.outcome == "continuous"
            own = batches.residuals(own) + (observed.centre if is_level_given else own.mean(axis=0))
        found, judged, roc = _performance(observed, groups, own), len(outcome), roc_table(observed, own)
        whose = "that the panel was built on, which flatters it" if old.all() else "with a known outcome"
        batch = panel.labels.batch if batches.subjects.any() else None
        figures = in_words(panel.outcome, found, batch, is_adapted)
        summary.append(f"On {count(judged, 'sample')} {whose}: {figures}.")
        if 1 < (present := len(set(outcome.strata))) < len(panel.classes):
            summary.append(
                f"They hold {present} of its {len(panel.classes)} classes, so expect other figures."
            )
        if old.any() and not old.all():
            summary.append(f"That leaves out {count(old.sum(), 'sample')} that the panel was built on.")
    summary.append(panel.promise)
    expected = {name: figure.value for name, figure in panel.expected.performance.items()}
    rows = [(name, x.value, x.low, x.high, expected.get(name), judged) for name, x in found.items()]
    types = (
        {"metric": str} | dict.fromkeys(("value", "ci_low", "ci_high", "expected"), float) | {"samples": int}
    )
    performance = pd.DataFrame(rows, columns=list(types)).astype(types)
    genes = pd.DataFrame(columns=confirmation.COLUMNS)
    return Calls(panel, table, performance, roc, genes, tuple(summary), tuple(notices))


def _performance(truth: Observed, groups: np.ndarray, scores: np.ndarray) -> dict[str, Measured]:
    """Give the metrics that are defined. Where there is one class, that is only the share of right calls."""
    metrics = one_test_set(truth, groups, scores)
    if truth.outcome.classes and not truth.weights.any():
        metrics = {"accuracy": metrics["accuracy"]}
    return {
        name: Measured.of(metric.value, *interval(name, metric, truth, groups))
        for name, metric in metrics.items()
        if np.isfinite(metric.value)
    }


def _predicted(panel: Panel, scores: np.ndarray) -> dict[str, np.ndarray]:
    if panel.cutoff is not None:
        return {
            "predicted": np.where(scores[:, 0] > panel.cutoff, "high risk", "low risk"),
            "score": scores[:, 0],
        }
    if not panel.classes:
        return {"predicted": scores[:, 0], "score": scores[:, 0]}
    shares = np.exp(scores)
    return {
        "predicted": np.array(panel.classes, dtype=object)[scores.argmax(axis=1)],
        "score": shares[:, 1] if len(panel.classes) == 2 else shares.max(axis=1),
        **{f"score_{name}": column for name, column in zip(panel.classes, shares.T, strict=True)},
    }
