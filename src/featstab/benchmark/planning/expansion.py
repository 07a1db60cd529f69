"""A suite's selectors, spelled out: the outcome's defaults, sets, grids, gene lists and controls."""

from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from featstab.benchmark.options import SelectorSpec
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.gene_lists import read_genes
from featstab.benchmark.suite import Suite, repeated
from featstab.datasets.readers.text import stem
from featstab.selectors.base import Selector
from featstab.selectors.composite import Composite
from featstab.selectors.filters.gene_list import GeneList
from featstab.selectors.registry import LIST_FILE, default_label, get_selector
from featstab.stats.outcome import Kind
from featstab.support.errors import InputError

CLASSICAL = ("limma", "sam", "rankprod", "relieff", "svm", "svm_rfe", "rf_gini", "rfe_rf")
DEFAULTS: dict[Kind, tuple[str, ...]] = {
    "classes": (*CLASSICAL, "steady"),
    "continuous": ("correlation", "limma", "sam", "elastic_net", "rf_gini", "steady"),
    "survival": ("cox", "sam", "elastic_net", "steady"),
}
RIVALS = (
    "fold_change",
    "wilcoxon",
    "mutual_info",
    "mrmr",
    "jmi",
    "boruta",
    "stability_selection",
    "boosting",
)
#: Names that stand for several selectors.
SETS = {"classical": CLASSICAL, "broad": (*CLASSICAL, "steady", "lasso", *RIVALS)}
MOST_VARIANTS = 100


@dataclass(frozen=True, eq=False)
class LabelledSelector:
    """One selector under its label. A grid's variant has the grid's label as `family`.

    `notices` say how a gene list was read and matched.
    """

    label: str
    spec: SelectorSpec
    family: str = ""
    variant: dict[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def expand_selectors(
    suite: Suite, datasets: list[DatasetPlan], challenger: SelectorSpec | None = None
) -> list[LabelledSelector]:
    """List the selectors to run, `challenger` first. A built-in challenger is not compared with itself."""
    specs = [member for spec in suite.selectors or _defaults(datasets) for member in _members(spec)]
    if challenger is not None:
        if _is_gene_list(challenger):
            raise InputError(
                "compare judges a selector, and a gene list selects nothing; give it to `featstab run` as "
                "one of the selectors"
            )
        specs = [spec for spec in specs if spec.model_copy(update={"datasets": None}) != challenger]
        if challenger.label is None and _label(challenger) in map(_label, specs):
            challenger = challenger.model_copy(update={"label": f"{_label(challenger)} (new)"})
        specs.insert(0, challenger)
    found = [entry for spec in specs for variant in _variants(spec) for entry in _gene_lists(variant)]
    found = [each for entry in found for each in (entry, *_rewired_twin(entry, found, datasets))]
    if twice := repeated(entry.label for entry in found):
        raise InputError(
            f'two selectors are labelled "{twice[0]}"; give one a table with its own, '
            'as in { name = "limma", label = "other" }, or in Python {"name": ..., "label": "other"}'
        )
    return found


def _label(spec: SelectorSpec) -> str:
    if spec.label is None and _names_file(spec):
        return stem(Path(spec.name.removeprefix(LIST_FILE)))
    return spec.label or default_label(spec.name)


def _names_file(spec: SelectorSpec) -> bool:
    return isinstance(spec.name, str) and spec.name.startswith(LIST_FILE)


def _is_gene_list(spec: SelectorSpec) -> bool:
    return _names_file(spec) or spec.name in ("gene_list", GeneList) or isinstance(spec.name, GeneList)


def _defaults(datasets: list[DatasetPlan]) -> list[SelectorSpec]:
    """List each default selector, on the datasets for whose outcome it is one."""
    users: dict[str, list[str]] = {}
    for data in datasets:
        for name in DEFAULTS[data.outcome.kind]:
            users.setdefault(name, []).append(data.name)
    return [SelectorSpec(name=n, datasets=on if len(on) < len(datasets) else None) for n, on in users.items()]


def _members(spec: SelectorSpec) -> list[SelectorSpec]:
    """Replace the name of a set by its selectors."""
    if not (isinstance(spec.name, str) and spec.name in SETS):
        return [spec]
    return [spec.model_copy(update={"name": name}) for name in SETS[spec.name]]


def _variants(spec: SelectorSpec) -> list[LabelledSelector]:
    """Make a selector for each combination of a grid, wrapped in `tuned` if it is to be tuned."""
    label, fixed = _label(spec), spec.model_extra or {}
    tuned = spec.grid if spec.tune is True else spec.tune or None
    grid = None if spec.tune is True else spec.grid
    if spec.tune and not tuned:
        raise InputError(f"{label}: tune needs values to choose from, as in tune = {{ C = [0.1, 1] }}")
    varied = [*(grid or {}).items(), *(tuned or {}).items()]
    if twice := repeated([*fixed, *(name for name, _ in varied)]):
        raise InputError(f"{label}: {twice[0]} is given twice; keep its value or its list of values")
    if prod(len(values) for _, values in varied) > MOST_VARIANTS:
        raise InputError(f"{label}: a grid has at most {MOST_VARIANTS} combinations")
    settings = {key: getattr(spec, key) for key in SelectorSpec.model_fields if key not in ("grid", "tune")}
    found = []
    for values in product(*(grid or {}).values()):
        variant = dict(zip(grid or {}, values, strict=True))
        own = fixed | variant
        if tuned:
            own = {"name": "tuned", "selector": {"name": spec.name} | own, "candidates": tuned}
        shown = ", ".join(f"{name}={value}" for name, value in variant.items())
        name, family = (f"{label} ({shown})", label) if variant else (label, "")
        found.append(LabelledSelector(name, SelectorSpec.model_validate(settings | own), family, variant))
    return found


def _gene_lists(entry: LabelledSelector) -> list[LabelledSelector]:
    """Replace a `gene_list` by one for each list in its file, which holds the genes themselves."""
    spec = entry.spec
    if not _is_gene_list(spec):
        return [entry]
    selector: Any = get_selector(spec.name, **spec.model_extra or {})
    selector.check_parameters()
    lists = read_genes(selector.genes)
    if not 0 < len(lists) <= MOST_VARIANTS:
        raise InputError(f"{entry.label}: has {len(lists):,} gene lists; give 1 to {MOST_VARIANTS}")
    if empty := [name for name, genes in lists.items() if not genes]:
        raise InputError(f"{entry.label}: the list {empty[0] or 'genes'} is empty")
    # A list that no data chose needs no control, and gives the same again.
    settings = {"name": "gene_list", "permutations": 0, "halves": 0, "repeats": 1}
    prefix = f"{entry.label}: " if spec.label or entry.variant else ""
    return [
        replace(
            entry,
            label=entry.label if len(lists) == 1 else prefix + name,
            spec=spec.model_copy(update=settings | {"genes": genes}),
            notices=lists.notices,
        )
        for name, genes in lists.items()
    ]


def _rewired_twin(
    entry: LabelledSelector, others: list[LabelledSelector], datasets: list[DatasetPlan]
) -> list[LabelledSelector]:
    """Add the selector on a rewired network, if it asks for that control and the suite lacks it."""
    spec = entry.spec
    used = [data for data in datasets if spec.runs_on(data.name)]
    covered = {
        name
        for other in (each.spec for each in others)
        if other.rewired and (other.name, other.model_extra) == (spec.name, spec.model_extra)
        for name in other.datasets or [data.name for data in datasets]
    }
    lacking = [data.name for data in used if data.dataset.network is not None and data.name not in covered]
    if not lacking or not _needs_twin(get_selector(spec.name, **spec.model_extra or {})):
        return []
    twin = spec.model_copy(
        update={"rewired": True, "datasets": lacking if len(lacking) < len(datasets) else None}
    )
    family = entry.family and f"{entry.family}, rewired"
    return [LabelledSelector(f"{entry.label}, rewired", twin, family, entry.variant)]


def _needs_twin(selector: Selector) -> bool:
    members = selector.members() if isinstance(selector, Composite) else []
    return selector.needs_rewired_twin or any(map(_needs_twin, members))
