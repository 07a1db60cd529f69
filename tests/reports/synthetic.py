"""Result tables with the shape of a real run's and made-up numbers, for the tests and the benchmark."""

import hashlib
from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd

from featstab.benchmark.evaluation.selector_records import described
from featstab.benchmark.tables.manifest import Manifest, SelectorRecord
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import add_verdict
from featstab.reports.results import Results

MEASURES = ("nogueira", "kuncheva", "jaccard", "overlap")
METRICS = ("accuracy", "balanced_accuracy", "f1_weighted", "auc")


def make_results(
    datasets=None,
    selectors=("limma", "sam", "rf_gini"),
    sizes=(10, 50, "all"),
    stochastic=("rf_gini",),
    own_size=(),
    failed=(),
    skipped=(),
    patients=(),
    splits=4,
    disjoint=False,
    permutations=3,
    repeats=3,
    halves=3,
    confirmed=False,
    gene="g{}",
    seed=0,
):
    """`datasets` maps names to widths. `own_size` to `patients` name the selectors of that kind.

    Without `confirmed` the results have no confirmation, like those of format 2.
    """
    datasets = datasets or {"golub": 200}
    rng = np.random.default_rng(seed)
    rows, signatures = defaultdict(list), []
    runs = [f"fold{number + 1}" for number in range(splits)]
    pairs = list(zip(runs[::2], runs[1::2], strict=True) if disjoint else combinations(runs, 2))
    seeds = list(combinations([f"seed{number + 1}" for number in range(repeats)], 2))
    for dataset, width in datasets.items():
        ks = [width if k == "all" else k for k in sizes if k == "all" or k < width]
        rows["datasets"].append(_dataset(dataset, width, splits))
        rows["splits"] += [dict(dataset=dataset, run=run, unit=0, train=30, test=10) for run in runs]
        signal, listed = rng.normal(size=width), {}
        genes = np.array([gene.format(number) for number in range(width)], dtype=object)
        symbols = np.array(
            [f"SYM{number // 2}" if number % 5 else "" for number in range(width)], dtype=object
        )
        facts = dict(
            effect=signal, mean=signal / 2 + 8, fdr=10 ** -abs(4 * signal), feature=genes, symbol=symbols
        )
        facts["description"] = np.array(
            [f"protein {name}, family {n % 7}" for n, name in enumerate(genes)], dtype=object
        )
        seen = set()
        for selector in selectors:
            cell = dict(dataset=dataset, selector=selector)
            rows["fits"] += _fits(cell, runs, selector in failed, selector in skipped, rng)
            if selector in failed or selector in skipped:
                continue
            merged, level = selector in stochastic, rng.uniform(0.5, 0.85)
            order = np.argsort(-signal - rng.normal(size=width))
            if repeats or not merged:
                listed[selector] = "consensus" if merged else "whole"
            for k in [7] if selector in own_size else ks:
                at = cell | {"k": k}
                rows["stability"] += _stability(at, width, level, selector in own_size, permutations, rng)
                accuracy = dict(
                    value=rng.uniform(0.85, 0.99), se=0.02, random=0.7, random_sd=0.05, random_margin=0.082
                )
                rows["performance"] += [
                    at | accuracy | {"metric": metric, "classifier": "logistic"} for metric in METRICS
                ]
                rows["replication"] += _replication(at, width, level, halves)
                if confirmed and k < width:
                    share = dict(value=level, low=level - 0.2, high=level + 0.1, samples_needed=100 + k)
                    rows["confirmation"].append(at | share | dict(samples=40, kind="forecast"))
                for kind, compared in (("intra", pairs), ("seed", seeds if merged else [])):
                    for a, b in compared:
                        pair = dict(selector_a=selector, selector_b=selector, run_a=a, run_b=b, kind=kind)
                        rows["similarity"] += _pair(dataset, k, width, pair, rng)
                if selector in listed:
                    columns = {name: values[order[:k]] for name, values in facts.items()}
                    columns |= dict(
                        rank=np.arange(k) + 1, replication=np.linspace(0.9, 0.1, k) if halves else np.nan
                    )
                    if confirmed:
                        columns |= dict(
                            confirmed=np.linspace(1, level, k), expected_effect=level * columns["effect"]
                        )
                    seen.update(order[:k] if k < width else ())
                    columns |= dict(tied=np.arange(k) >= 0.9 * k, consensus=merged)
                    frequency = rng.integers(0, splits + 1, k) / splits
                    signatures.append(pd.DataFrame(at | columns | {"frequency": frequency}))
            if selector in patients:
                _patients(rows, cell | {"k": 10}, genes, rng)
        for k in ks:
            for a, b in combinations(listed, 2):
                pair = dict(selector_a=a, selector_b=b, run_a=listed[a], run_b=listed[b], kind="inter")
                rows["similarity"] += _pair(dataset, k, width, pair, rng)
        _gene_values(rows, dataset, genes[sorted(seen)], signal[sorted(seen)])
        if patients:
            ends = [(genes[a], genes[b]) for a, b in combinations(range(20), 2) if rng.random() < 0.2]
            rows["edges"] += [dict(dataset=dataset, feature_a=a, feature_b=b) for a, b in ends]
    frames = {name: table(name, content) for name, content in rows.items()}
    if signatures:
        frames["signatures"] = table("signatures", pd.concat(signatures))
    records = [
        SelectorRecord(
            label=label,
            name=label,
            parameters={"n_trees": 1000} if label in stochastic else {},
            stochastic=label in stochastic,
            permutations=permutations,
            repeats=repeats if label in stochastic else 1,
        )
        for label in selectors
    ]
    suite = dict(
        sizes=list(sizes), measures=list(MEASURES), permutations=permutations, repeats=repeats, seed=seed
    )
    suite |= dict(
        classifier="logistic", consensus_equation=3, resampling={"scheme": "kfold", "folds": splits}
    )
    manifest = Manifest(
        name="trial",
        results_id=hashlib.sha256(repr((rows["stability"], rows["fits"])).encode()).hexdigest()[:16],
        suite=suite | dict(datasets=[{"name": name} for name in datasets], selectors=list(selectors)),
        selectors=[*map(described, records)],
        headline_k=50,
        versions={"featstab": "0.1.0", "python": "3.11.2", "numpy": "2.4.0", "scikit-learn": "1.9.0"},
        data_hashes=dict.fromkeys(datasets, "0" * 16),
        notices={name: ["Values were on a linear scale and were log-transformed."] for name in datasets},
    )
    return Results.of(add_verdict(Results.with_frames(manifest, **frames)))


def _dataset(name, width, splits):
    about = dict(dataset=name, samples=40, features=width, classes=2, class_counts="ALL 25, AML 15")
    design = f"stratified {splits}-fold cross-validation"
    return about | dict(
        transform="log2", design=design, splits=splits, shared_samples=0.67, outcome="classes", signal=0.002
    )


def _gene_values(rows, dataset, genes, effects):
    later = np.arange(40) >= 25
    rows["gene_samples"] += [
        dict(dataset=dataset, sample=f"s{n}", label="AML" if is_later else "ALL")
        for n, is_later in enumerate(later)
    ]
    values = 8 + effects[:, None] * later + np.random.default_rng(0).normal(size=(len(genes), 40))
    for gene, line in zip(genes, values.round(3).tolist(), strict=True):
        rows["gene_values"].append(dict(dataset=dataset, feature=gene, values=" ".join(map(str, line))))


def _fits(cell, runs, failed, skipped, rng):
    fit = cell | dict(status="ok", cached=False, step="resample", shuffling=0)
    if skipped:
        return [fit | dict(run="", status="skipped", reason="it needs a network")]
    seconds = 10 ** rng.uniform(-2, 1)
    fits = [fit | dict(run=run, seconds=seconds * rng.uniform(0.9, 1.1)) for run in runs]
    if failed:
        fits[0] |= dict(status="failed", reason=f"ValueError: {cell['selector']} broke")
    return fits


def _stability(at, width, level, own_size, permutations, rng):
    share = at["k"] / width
    for measure in MEASURES:
        chance = {"jaccard": share / (2 - share), "overlap": share}.get(measure, 0)
        value = chance + (1 - chance) * (level + rng.uniform(-0.05, 0.05))
        if share == 1 and not chance:
            value = np.nan
        null = chance + (value - chance) * 0.55 if permutations else np.nan
        excess = (value - null) / (1 - null) if share < 1 else np.nan
        figures = dict(
            value=value, ci_low=value - 0.04, ci_high=min(value + 0.04, 1), null=null, excess=excess
        )
        yield at | figures | dict(measure=measure, null_sd=0.02, tied=0.1, chance=chance, own_size=own_size)


def _replication(at, width, level, halves):
    value = level - 0.3 if at["k"] < width else np.nan
    figures = dict(
        value=value, low=value - 0.1, high=value + 0.1, null=0.02, earned=value - 0.02, pairs=halves
    )
    measured = at | figures | dict(samples=20, kind="measured", value=value / 2, low=np.nan, high=np.nan)
    return [measured, at | figures | dict(samples=40, kind="forecast")] if halves else []


def _pair(dataset, k, width, pair, rng):
    share = k / width
    overlap = share + (1 - share) * rng.uniform(0.2, 0.9)
    common = pair | dict(dataset=dataset, k=k, tied=0.1)
    return [
        common | dict(measure="overlap", value=overlap, chance=share),
        common | dict(measure="jaccard", value=overlap / (2 - overlap), chance=share / (2 - share)),
    ]


def _patients(rows, at, genes, rng):
    for number in range(6):
        patient = at | dict(sample=f"patient {genes[number]}", label=("ALL", "AML")[number % 2])
        rows["components"].append(patient | {"components": rng.integers(1, 8)})
        for rank, chosen in enumerate(rng.permutation(20)[: at["k"]], 1):
            rows["subnetworks"].append(patient | dict(feature=genes[chosen], rank=rank, relevance=1 / rank))
    for metric in ("accuracy", "f1_weighted"):
        rows["models"].append(
            {"dataset": at["dataset"], "selector": at["selector"]}
            | dict(metric=metric, value=0.9, se=0.01, majority=0.62, learned=True)
        )
        for condition, value in (("intact", 0.9), ("selected", 0.55), ("random", 0.86)):
            rows["importance"].append(
                at | dict(genes=18, condition=condition, metric=metric, value=value, se=0.02)
            )
    rows["bias"].append(at | dict(kind="resamples", expression=0.47, degree=0.2))
