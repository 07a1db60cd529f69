"""The methods paragraph. Each sentence stands only if the tables show that its step was run."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from featstab.benchmark.confirmation.forecast import LEVEL
from featstab.benchmark.evaluation.pathways import LEADING
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import JUDGED, MIN_COHORTS, SIGNAL, STRONG_ENOUGH, TIE
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.datasets.catalogue.collection import COLLECTION
from featstab.datasets.pathways import LARGEST, SMALLEST
from featstab.datasets.readers.gene_sets import WIKIPATHWAYS_CREDIT
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData, top
from featstab.reports.exports.citations import REFERENCES
from featstab.reports.exports.paper_tables import cohort_exceptions, settings
from featstab.reports.text import printable
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.wording import count, listing

#: Notes a paper of `REFERENCES` as cited, and gives its short form back.
Cite = Callable[[str], str]
_ALWAYS_USED = ("python", "numpy", "scipy", "pandas", "scikit-learn", "numba")
_TRANSFORMS = {
    "log2": "log2 (with 1 added if there were zeros)",
    "asinh": "asinh(x / 2c) / ln 2, with c the median size of the negative values",
    "log_cpm": "log2(CPM + 1)",
    "tmm": "log2(CPM + 1) with TMM factors",
    "getmm": "log2(GeTMM + 1)",
}
_WITHIN_BATCHES = {
    "classes": "classes by overlap weights",
    "continuous": "values from each batch's mean",
    "survival": "survival by each batch's cumulative hazard",
}
#: How the cohort that was tested on was adapted, in each results format.
_OTHER_COHORT = {
    1: "Each cohort was standardised on its own.",
    2: "The other cohort was first given the training cohort's typical spread and, gene by gene, the mean "
    "expected from its predicted mix of outcomes.",
    3: "The held-out cohort was first given the training set's typical spread, and each gene's offset was "
    "removed.",
}


def describe(tables: Tables) -> tuple[str, list[str]]:
    """Write the paragraph, and list the references that it cites."""
    ran = set(tables.fits["selector"][tables.fits["status"] == "ok"])
    records = [record for record in tables.manifest.selectors if record.label in ran]
    if not records:
        return "No fit finished, so there is no method to describe.", []
    data = ReportData.of(tables)
    cited = {short: paper for record in records for short, paper in record.papers.items()}

    def cite(short: str) -> str:
        cited.setdefault(short, REFERENCES[short])
        return short

    sentences = [
        _software(tables, records),
        *_data(tables, cite),
        *_selectors(tables, records),
        *_sizes(data),
        *(_left_out(cite) if len(tables.cohorts) else _forecasts(tables, cite)),
        *_recommendation(tables),
        *_stability(tables, records, cite),
        *_performance(tables, cite),
        *_whole_data(tables, records, cite),
        *_pathways(tables, cite),
        *_comparisons(data),
        *_patients(tables),
        *_missing(tables),
    ]
    return printable(" ".join(sentences)), [cited[short] for short in sorted(cited)]


def _per_selector(values: dict[str, int], noun: str) -> str:
    """Word a count, such as "3 shufflings", or "3 shufflings (1 for glrp)" if selectors differ."""
    labels = defaultdict(list)
    for label, value in values.items():
        labels[value].append(label)
    usual = max(labels, key=lambda value: (value > 0, len(labels[value])))
    others = [f"{value or 'none'} for {listing(names)}" for value, names in labels.items() if value != usual]
    return count(usual, noun) + (f" ({'; '.join(others)})" if others else "")


def _by_dataset(datasets: dict[str, list[str]]) -> str:
    """Join phrases, each with the datasets that it holds for, unless it holds for all."""
    if len(datasets) == 1:
        return next(iter(datasets))
    return "; ".join(f"{phrase} for {listing(names)}" for phrase, names in datasets.items())


def _software(tables: Tables, records: list[SelectorRecord]) -> str:
    versions, used = dict(tables.manifest.versions), {name for record in records for name in record.libraries}
    own = versions.pop("featstab", "")
    libraries = [f"{name} {version}" for name, version in versions.items() if name in (*_ALWAYS_USED, *used)]
    return (
        f"Feature selection was benchmarked with featstab {own} ({', '.join(libraries)}; "
        f"seed {tables.manifest.suite['seed']})."
    )


def _data(tables: Tables, cite: Cite) -> Iterator[str]:
    described = [
        f"{row.dataset} ({row.samples:,} samples: {row.class_counts}; {row.features:,} features)"
        for row in tables.datasets.itertuples()
    ]
    yield f"The {'datasets were' if len(described) > 1 else 'dataset was'} {listing(described)}."
    given, prepared, sources = tables.manifest.suite["datasets"], defaultdict(list), defaultdict(list)
    for options in given:
        prepared["; ".join(_preparation(options))].append(options["name"])
        if cohort := COLLECTION.get(str(options.get("collection")).removeprefix("standard:")):
            study = cite(cohort.study) if cohort.study in REFERENCES else cohort.study
            sources[cohort.source.credit].append(f"{options['name']} ({study})")
    yield from (f"The files of {listing(names)} came from {credit}." for credit, names in sources.items())
    yield from (f"For {listing(names)}, {steps}." for steps, names in prepared.items() if steps)
    if any(tables.datasets["batch"] + tables.datasets["covariates"]):
        yield (
            "Selectors with a linear model took batches and covariates as terms; for the others, their "
            "effects were regressed out within each training set, keeping that of the outcome."
        )
    if tables.manifest.suite["resampling"]["scheme"] == "pooled":
        yield (
            f"The cohorts ({listing(tables.cohorts['cohort'])}) were cut to the genes that they share, "
            "matched by ID or symbol. Without their outcomes, each was given the first cohort's gene means "
            "and, by one factor, its typical spread. Each cohort was then treated as a batch, and left out "
            "in turn."
        )
    designs = tables.datasets.groupby("design", sort=False)["dataset"].agg(list).to_dict()
    yield f"All selectors saw the same training sets ({_by_dataset(designs)})."


def _preparation(options: dict[str, Any]) -> Iterator[str]:
    """Say what was done to a dataset's values, in order, from its table in the suite."""
    for column, values in options.get("where", {}).items():
        yield f"only samples with {column} {' or '.join(values)} were kept"
    if "pseudobulk" in options:
        yield f"the cells' counts were summed by {listing(options['pseudobulk'])} (pseudobulk)"
    for key, side in (("floor", "below"), ("ceiling", "above")):
        if key in options:
            yield f"values {side} {options[key]:g} were set to {options[key]:g}"
    if formula := options.get("formula", _TRANSFORMS.get(options.get("transform", ""))):
        yield f"values were transformed to {formula}"
    if "collapse" in options:
        yield f"probes were collapsed to genes by their {options['collapse'].replace('_', ' ')}"
    if "candidates" in options:
        yield f"only the genes of {PurePath(str(options['candidates'])).name} could be chosen"
    if options.get("network") == "coexpression":
        yield "a co-expression network was built in each training set"
    elif "network" in options:
        cut = (
            f" (edge scores from {options['network_threshold']:g})" if "network_threshold" in options else ""
        )
        network = PurePath(options["network"]).name
        yield f"only genes in the main component of the network {network}{cut} were kept"
    if "missing_values" in options:
        yield (
            f"{count(options['missing_values'], 'missing value')} got their feature's median in the "
            "training set"
        )
    if "counts" in options:
        yield (
            "genes with too few reads were left out within each training set, by the rule of edgeR's "
            "filterByExpr"
        )
    if "subjects" in options:
        yield f"the samples of each of the {options['subjects']:,} subjects stayed on one side of every split"
    if options.get("batch", "none") != "none":
        yield f"the batch was {options['batch']}"
    if "covariates" in options:
        yield f"the covariates were {listing(options['covariates'])}"
    if "variance_filter" in options:
        yield f"each training set was cut to its {options['variance_filter']:,} most variable features"


def _selectors(tables: Tables, records: list[SelectorRecord]) -> Iterator[str]:
    described = []
    for record in (record for record in records if not record.fixed):
        what = record.description or ("" if record.name == record.label else record.name)
        details = "; ".join(filter(None, [what, *record.papers]))
        described.append(f"{record.label} ({details})" if details else record.label)
    if described:
        yield f"The {'selectors were' if len(described) > 1 else 'selector was'} {listing(described)}."
    if any(map(settings, records)):
        yield "The parameters are given in the table of selectors."
    if given := scope.fixed_lists(tables):
        yield (
            f"The genes of {listing(given)} were given beforehand, as a reference; their figures are "
            "unbiased only if they were not chosen on these samples."
        )


def _sizes(tables: ReportData) -> Iterator[str]:
    given = scope.fixed_lists(tables)
    width, rows = scope.feature_counts(tables), tables.stability
    ranked = rows[~rows["own_size"]].sort_values("k")
    sizes = {
        "all" if k >= width[name] else str(k): k >= width[name]
        for name, k in ranked[["dataset", "k"]].to_numpy()
    }
    if sizes:
        limit = (
            ", where a dataset had that many"
            if ranked.groupby("dataset")["k"].nunique().nunique() > 1
            else ""
        )
        lengths = listing(sorted(sizes, key=sizes.__getitem__))
        yield f"Lists held the top {lengths} genes{limit}; ties were broken at random."
        yield f"Results are reported for the {top(tables.manifest.headline_k)} unless stated otherwise."
    if own := rows["selector"][rows["own_size"] & ~rows["selector"].isin(given)].unique().tolist():
        yield f"The size of the list was left to {listing(own)}."


def _left_out(cite: Cite) -> Iterator[str]:
    yield (
        "A gene counted as confirmed if the left-out cohort showed it changed in the same direction, with a "
        f"two-sided p < {LEVEL} in the same test of single genes. The share of genes that come back "
        f"(replication) is the chance-corrected overlap ({cite('Kuncheva 2007')}) with the list that was "
        "chosen on that cohort alone. Both were measured, and averaged over the left-out cohorts."
    )


def _forecasts(tables: Tables, cite: Cite) -> Iterator[str]:
    if len(rows := tables.confirmation.query("kind == 'forecast'")):
        halved = ", corrected by how the lists of one half of the samples fared in the other"
        yield (
            "A gene counted as confirmed if a new study of the dataset's size would find it changed in the "
            f"same direction, with a two-sided p < {LEVEL} in the same test of single genes. The confirmed "
            "share of each list was forecast, with a 90% interval, as the mean power of that test at "
            "empirical Bayes estimates of the genes' true "
            f"effects{halved if rows['strength'].notna().any() else ''}."
        )
    if len(rows := scope.headline_replication(tables).dropna(subset="value")):
        pairs = _per_selector(rows.groupby("selector", sort=False)["pairs"].min().to_dict(), "pair")
        yield (
            "The share of genes that come back (replication) is the chance-corrected overlap "
            f"({cite('Kuncheva 2007')}) of the lists from two independent studies of the dataset's size. It "
            f"was forecast with a 90% interval from {pairs} of disjoint halves of the samples."
        )


def _recommendation(tables: Tables) -> Iterator[str]:
    if scope.headline_replication(tables)["earned"].notna().any():
        yield (
            "As a control, the outcome behind one of the two lists was shuffled and its real effects were "
            "planted in other genes, each keeping its mean and variance; the share beyond that control "
            "counted as due to the outcome. The selector with the largest such share was recommended, if a "
            f"permutation test found a signal (p <= {SIGNAL})."
        )
    if scope.headline_confirmation(tables)["strength"].notna().any():
        yield (
            "A selector was not recommended if its genes' mean correlation with the outcome, in samples that "
            f"had not chosen them, was below {STRONG_ENOUGH:.0%} of the best selector's, or its confirmed "
            f"share more than {TIE} below the best, unless it predicted held-out samples clearly better."
        )


def _comparisons(tables: ReportData) -> Iterator[str]:
    rows = tables.comparison.dropna(subset="p_value")
    if rows["quantity"].isin(JUDGED).any():
        yield (
            "Within a dataset, selectors were compared by t tests, paired over the halves or the splits, "
            "with Holm's correction over the rivals."
        )
    if rows["quantity"].str.startswith("mean_").any():
        yield (
            f"Across datasets ({MIN_COHORTS} or more, counting once those that share samples), each pair of "
            "selectors was compared by a paired t test over the datasets, with Holm's correction over a "
            "selector's rivals, and the ranks of all by Friedman's test."
        )
    exceptions = defaultdict(list)
    judged = {name: each for name, each in tables.headline.standings.items() if name in JUDGED}
    for name, standings in judged.items():
        cohorts = {cohort for values in standings.values.values() for cohort in values}
        for sentence in cohort_exceptions(tables, tables.headline, cohorts):
            exceptions[sentence].append(QUANTITY_WORDS[name].title.lower())
    for sentence, quantities in exceptions.items():
        where = "across datasets" if len(quantities) == len(judged) else f"of {listing(quantities)}"
        yield f"In the comparison {where}, {sentence}"


def _stability(tables: Tables, records: list[SelectorRecord], cite: Cite) -> Iterator[str]:
    rows = tables.stability[tables.stability["value"].notna()]
    if not (rows["measure"] == "nogueira").any():
        return
    others = [measure for measure in rows["measure"].unique() if measure != "nogueira"]
    also = f" (further measures: {', '.join(others)})" if others else ""
    index = f"the index of {cite('Nogueira et al. 2018')}{also}"
    yield f"Stability across the training sets was measured by {index}."
    if rows["ci_low"].notna().any() and tables.cohorts.empty:
        yield "Its 95% intervals reflect resampling within a dataset, not the variation between cohorts."
    if rows["null"].notna().any():
        shufflings = _per_selector(
            {record.label: record.permutations for record in records if not record.fixed}, "shuffling"
        )
        yield (
            f"As a control, the resampling was repeated under {shufflings} of the outcome, and excess "
            "stability was defined as (s - s0) / (1 - s0), with s0 the mean stability under shuffling."
        )


def _performance(tables: Tables, cite: Cite) -> Iterator[str]:
    rows, suite = tables.performance, tables.manifest.suite
    if rows.empty:
        return
    across_cohorts = suite["resampling"]["scheme"] in ("cross_cohort", "pooled")
    known = {name: text for each in PREDICTIONS.values() for name, (_, text) in each.models.items()}
    models = [(known | tables.manifest.classifiers)[name] for name in rows["classifier"].unique()]
    baseline = ", beside random gene sets of the same size" if rows["random"].notna().any() else ""
    yield (
        f"For each training set, {listing(models)} {'were' if len(models) > 1 else 'was'} fitted on its "
        f"selected genes, standardised, and scored on the held-out samples{baseline}."
    )
    metrics = defaultdict(list)
    for dataset in rows["dataset"].unique():
        metrics[PREDICTION_BY_METRIC[tables.manifest.metric(dataset)].title].append(dataset)
    which = ", and is reported for the first of these models" if len(models) > 1 else ""
    yield f"Prediction was measured by the {_by_dataset(metrics)}{which}."
    if across_cohorts:
        yield _OTHER_COHORT[min(tables.manifest.computed_in_format, max(_OTHER_COHORT))]
        if tables.manifest.computed_in_format > 2 and any(tables.datasets["outcome"] == "classes"):
            yield "That allowed for the mix of classes, which a normal mixture estimated without labels."
    if tables.manifest.computed_in_format > 2 and any(tables.datasets["batch"]):
        ways = listing(
            _WITHIN_BATCHES[kind] for kind in tables.datasets.query("batch != ''")["outcome"].unique()
        )
        yield f"Models were fitted on differences within batches, and scored within batches ({ways})."
    if (rows["metric"] == "c_index").any():
        yield f"Concordance ({cite('Harrell et al. 1982')}) counted pairs within a test set."
    if rows["with_covariates"].notna().any():
        yield "The same model was also fitted on the covariates alone, and on the covariates with the genes."
    if rows["added_p"].notna().any():
        yield (
            "Whether the genes add was tested, one-sided, by the partial association of their held-out "
            f"scores with the outcome (pre-validation; {cite('Tibshirani and Efron 2002')})."
        )


def _whole_data(tables: Tables, records: list[SelectorRecord], cite: Cite) -> Iterator[str]:
    if (tables.similarity["kind"] == "inter").any():
        two_cohorts = tables.manifest.suite["resampling"]["scheme"] == "cross_cohort"
        samples = "the first cohort of each pair" if two_cohorts else "all samples"
        yield f"Selectors were compared by the overlap and Jaccard index of their lists from {samples}."
    merged = set(tables.signatures["selector"][tables.signatures["consensus"]])
    if repeats := {record.label: record.repeats for record in records if record.label in merged}:
        yield (
            f"For {listing(repeats)}, the list from the whole dataset was a consensus of "
            f"{_per_selector(repeats, 'fit')} with different seeds "
            f"(equation {tables.manifest.suite['consensus_equation']} of "
            f"{cite('Mungloo-Dilmohamud et al. 2019')})."
        )


def _pathways(tables: Tables, cite: Cite) -> Iterator[str]:
    if tables.enrichment.empty:
        return
    given = str(tables.manifest.suite["gene_sets"])
    source = PurePath(given).name
    if given == "wikipathways":
        source = WIKIPATHWAYS_CREDIT
        cite("Martens et al. 2021")
    yield (
        f"Each list was tested for over-representation in those gene sets of {source} that hold {SMALLEST} "
        f"to {LARGEST} measured genes (one-sided hypergeometric test against the measured genes, with "
        f"Benjamini and Hochberg's false discovery rate). Lists were also compared by their {LEADING} most "
        "enriched sets, beside random genes and the controls used for genes."
    )


def _patients(tables: Tables) -> Iterator[str]:
    if len(rows := tables.components):
        sizes = listing(map(str, sorted(rows["k"].unique())))
        yield (
            f"For {listing(rows['selector'].unique())}, each held-out sample's {sizes} most relevant genes "
            "were mapped to the network, and their connected components were counted."
        )
    if len(rows := tables.importance):
        yield (
            f"The models of {listing(rows['selector'].unique())} were tested again after permuting "
            "the values of the genes in any sample's list, and of as many random genes."
        )


def _missing(tables: Tables) -> Iterator[str]:
    for status, what in (
        ("failed", "Fits failed, and the figures that need them are omitted, for"),
        ("skipped", "Not run:"),
    ):
        cells = (
            tables.fits[tables.fits["status"] == status].groupby("selector", sort=False)["dataset"].unique()
        )
        if len(cells):
            yield f"{what} {'; '.join(f'{label} on {listing(names)}' for label, names in cells.items())}."
