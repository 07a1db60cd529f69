"""Find selectors by reference. A module is imported only when one of its selectors is asked for."""

import inspect
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from sklearn.base import clone

from featstab.selectors.base import Selector
from featstab.selectors.catalogue import BUILT_IN
from featstab.selectors.composite import Composite
from featstab.selectors.plugins import adapters, estimators, loading
from featstab.stats.outcome import Kind
from featstab.support.errors import InputError, unknown

ENTRY_POINT_GROUP = "featstab.selectors"
#: Before the name of a file, this makes a reference to the gene lists in it.
LIST_FILE = "gene_list:"

_NAMES = {f"featstab.selectors.{listing.place}": name for name, listing in BUILT_IN.items()}


def get_selector(reference: Any, /, **params: Any) -> Selector:
    """Build a selector.

    Args:
        reference: A built-in name, "file.py:name", "module:name", "file.R:name", an entry point's name,
            "gene_list:file", a function `(X, y) -> scores`, a `Selector` class or instance, or a
            scikit-learn estimator.
        params: Its parameters, such as `k` and `random_state`.
    """
    if isinstance(reference, str) and reference.startswith(LIST_FILE):
        return get_selector("gene_list", **{"genes": reference.removeprefix(LIST_FILE)} | params)
    if isinstance(reference, str) and _source(reference).endswith((".R", ".r")):
        from featstab.selectors.plugins.r.bridge import adapt_r_function

        return adapt_r_function(Path(_source(reference)), default_label(reference), params)
    selector = _adapt(_find(reference) if isinstance(reference, str) else reference, params)
    if isinstance(selector, Composite):
        selector.resolve_members()
        if any(default_label(member) == "gene_list" for member in selector.members()):
            raise InputError(
                "a gene_list ranks nothing, so it cannot be merged or tuned; run it beside the others, or "
                "choose among its genes with the option candidates"
            )
    if is_plugin(selector):
        loading.send_by_value(selector)
    return selector


def default_label(reference: Any) -> str:
    """Name the results of a selector that has no label. `reference` is as for `get_selector`."""
    if isinstance(reference, str):
        return reference.rpartition(":")[2]
    if isinstance(reference, partial):
        return default_label(reference.func)
    name = _built_in_name(reference if isinstance(reference, type) else type(reference))
    if name:
        return name
    if isinstance(reference, adapters.Adapter):
        return default_label(reference.inside)
    if hasattr(reference, "__name__"):
        return reference.__name__.strip("<>")
    inside = [getattr(reference, name, None) for name in ("estimator", "score_func")]
    inside += [step for _, step in getattr(reference, "steps", ())]
    labels = ", ".join(default_label(part) for part in inside if part is not None)
    return type(reference).__name__ + (f"({labels})" if labels else "")


def is_plugin(selector: Selector) -> bool:
    """Tell whether the selector, or one that it merges, runs code that is not featstab's."""
    if _built_in_name(type(selector)) is None:
        return True
    return isinstance(selector, Composite) and any(is_plugin(member) for member in selector.members())


def how_to_declare(selector: Selector, kind: Kind) -> str:
    """Say in a sentence how a plug-in declares a kind of outcome. A built-in selector gets "".

    Args:
        selector: A selector that does not take this kind of outcome.
        kind: The kind of outcome that it was offered.
    """
    if isinstance(selector, Composite):
        lacking = [member for member in selector.members() if kind not in member.capabilities.outcomes]
        return next(filter(None, (how_to_declare(member, kind) for member in lacking)), "")
    if not is_plugin(selector):
        return ""
    way = f'set outcomes = ("{kind}",) in its class'
    if isinstance(selector, adapters.Adapter):
        way = selector.declaration.format(name=default_label(selector), kind=kind)
    return f"If it is written for a {kind} outcome, {way}.".replace("a classes outcome", "classes")


def installed_plugins() -> dict[str, str]:
    """List the selectors that installed packages offer, as name -> "module:name"."""
    points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: f"{point.module}:{point.attr}" for point in points if point.name not in BUILT_IN}


def _source(reference: str) -> str:
    """Give the file or module of a reference such as "mine.py:score"."""
    return reference.rpartition(":")[0]


def _built_in_name(cls: type) -> str | None:
    return _NAMES.get(f"{cls.__module__}:{cls.__name__}")


def _find(reference: str) -> Any:
    """Import the class or function that a reference names."""
    if reference in BUILT_IN:
        module, attribute = BUILT_IN[reference].place.split(":")
        return getattr(import_module(f"featstab.selectors.{module}"), attribute)
    if reference.endswith((".py", ".R", ".r")):
        raise InputError(f'{reference}: say which selector in the file is meant, as in "{reference}:score"')
    if ":" not in reference:
        installed = installed_plugins()
        if reference not in installed:
            raise unknown("selector", reference, [*BUILT_IN, *installed])
        reference = installed[reference]
    return loading.load(_source(reference), default_label(reference))


def _copy(selector: Selector) -> Selector:
    """Make an unfitted copy. It holds the parameters alone, so any other setting is refused, not lost."""
    try:
        copy = clone(selector)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{default_label(selector)} cannot be copied: {error}") from error
    for name, value in vars(selector).items():
        if name.strip("_") != name or name in (*copy.get_params(), "k", "random_state"):
            continue  # It is private, fitted or a parameter.
        if isinstance(value, int | float | str) and getattr(copy, name, value) != value:
            raise InputError(
                f"{default_label(selector)}: {name} = {value!r} would be lost, as it is not a parameter; "
                "set it in the class, or make it a parameter"
            )
    return copy


def _adapt(target: Any, params: dict[str, Any]) -> Selector:
    """Make a selector of a class, an instance, an estimator or a function."""
    if isinstance(target, Selector):
        adapters.refuse_unknown(params, list(estimators.parameters_of(target)))
        return _copy(target).set_params(**params)
    if isinstance(target, type) and issubclass(target, Selector):
        adapters.refuse_unknown(params, list(inspect.signature(target).parameters))
        try:
            selector = target(**params)
        except TypeError as error:
            raise InputError(f"{default_label(target)} cannot be built: {error}") from error
        estimators.parameters_of(selector)
        return selector
    if hasattr(target, "fit") and hasattr(target, "get_params"):
        return estimators.adapt_estimator(target, params)
    if callable(target) and not isinstance(target, type):
        return adapters.adapt_function(target, params)
    raise InputError(
        f"{default_label(target)} is not a selector; give a function (X, y) -> scores, a subclass of "
        "featstab.Selector or a scikit-learn estimator"
    )
