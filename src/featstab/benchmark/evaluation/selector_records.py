"""What the manifest says of each selector."""

from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.parameters import as_json, parameters_of
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.selectors.registry import BUILT_IN


def record_of(method: Method, stochastic: bool) -> SelectorRecord:
    """Record a selector with its parameters, and whether the run found it to be stochastic."""
    spec = method.spec
    controls = {key: True for key in ("shared_seed", "rewired") if getattr(spec, key)}
    record = SelectorRecord(
        label=method.label,
        name=as_json(spec.name),
        parameters=parameters_of(method.selector) | controls,
        stochastic=stochastic,
        permutations=method.permutations,
        repeats=method.repeats,
        control=method.can.control or bool(controls),
        fixed=method.can.fixed,
        scores_from_model=method.can.scores_from_model,
        family=method.family,
        variant=as_json(method.variant),
    )
    return described(record) if isinstance(spec.name, str) or not method.is_plugin else record


def described(record: SelectorRecord) -> SelectorRecord:
    """Add what is known of the built-in selector of the record's name, if there is one."""
    found = BUILT_IN.get(record.name)
    if found is None:
        return record
    about = {"description": found.description, "papers": dict(found.papers), "libraries": [*found.libraries]}
    return record.model_copy(update=about)
