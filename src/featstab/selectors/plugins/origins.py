"""Where a module's code comes from, and a description that changes whenever that code does."""

import ast
import json
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from importlib import machinery, metadata, util
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
CODE_SUFFIXES = (".py", *machinery.EXTENSION_SUFFIXES)
#: These only choose and describe selectors. Following them would tie each selector to all the others.
DISPATCHERS = {"featstab.selectors.registry", "featstab.selectors.plugins.fingerprint"}

_distributions_by_module = cache(metadata.packages_distributions)


def file_digest(path: Path) -> str:
    """A digest of the file's content."""
    return sha256(path.read_bytes()).hexdigest()


def is_local(name: str) -> bool:
    """Whether a module is the user's own: part of neither Python, featstab nor an installed package."""
    top = name.partition(".")[0]
    if top == "featstab" or top in sys.builtin_module_names:
        return False
    place = _place(top)
    if place is None or top == "__main__":
        return True
    if {"site-packages", "dist-packages"} & set(place.parts) or place.is_relative_to(STANDARD_LIBRARY):
        return False
    return not any(_installs(distribution, place) for distribution in _named(top))


def describe(names: Iterable[str]) -> dict[str, str]:
    """These modules and all that they import, without importing any.

    A selector's or a user's module is described by its source, and a library by its version.
    """
    found: dict[str, str] = {}
    pending, seen = list(names), set(DISPATCHERS)
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top == "featstab" and not name.startswith("featstab.selectors."):
            continue
        if top != "featstab" and not is_local(top):
            found[top] = _release(top)
        elif file := _file(name):
            found[name] = file_digest(file)
            if file.suffix == ".py":
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                pending += _imports(file.read_bytes(), package)
    return found


def every_selector_module() -> list[str]:
    """The names of all modules below `featstab.selectors`."""
    files = (PACKAGE / "selectors").rglob("*.py")
    return [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]


def imported_names(tree: ast.AST, package: str = "") -> Iterator[str]:
    """Every name that an import statement anywhere in `tree` may load as a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from (alias.name, alias.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            parent = util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))


@cache
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    try:
        return tuple(imported_names(ast.parse(source), package))
    except SyntaxError:  # The fit that imports it will say so.
        return ()


def _place(top: str) -> Path | None:
    """The file of a top-level module, or the folder of a top-level package."""
    if top == "featstab":
        return PACKAGE
    if top in sys.modules:
        names = getattr(sys.modules[top], "__dict__", {})
        folders, file = names.get("__path__"), names.get("__file__")
    elif spec := util.find_spec(top):
        folders = spec.submodule_search_locations
        file = STANDARD_LIBRARY if spec.origin == "frozen" else spec.origin
    else:
        return None
    place = next(iter(folders or ()), file)
    return Path(place) if place else None


def _file(name: str) -> Path | None:
    top, *below = name.split(".")
    place = _place(top)
    if place is None or place.is_file():
        return None if below else place
    stem = place.joinpath(*below)
    candidates = [stem / "__init__.py", *(Path(f"{stem}{suffix}") for suffix in CODE_SUFFIXES)]
    return next((file for file in candidates if file.is_file()), None)


def _named(top: str) -> tuple[metadata.Distribution, ...]:
    return tuple(metadata.distributions(name="scikit-learn" if top == "sklearn" else top))[:1]


def _installs(distribution: metadata.Distribution, place: Path) -> bool:
    """Whether pip put this package outside site-packages, with --editable or --target."""
    beside = distribution.read_text("RECORD") and Path(str(distribution.locate_file(""))) == place.parent
    return bool(beside or _direct_url(distribution).get("dir_info", {}).get("editable"))


def _direct_url(distribution: metadata.Distribution) -> dict:
    return json.loads(distribution.read_text("direct_url.json") or "{}")


def _indexed_version(top: str) -> str | None:
    """The version of a library from a package index, where one version always means the same code."""
    # Listing every distribution's modules takes a second, so it is the second resort.
    found = _named(top) or [metadata.distribution(n) for n in _distributions_by_module().get(top, ())]
    if not found or any(_direct_url(distribution) for distribution in found):
        return None
    return " ".join(sorted(distribution.version for distribution in found))


def _release(top: str) -> str:
    if top in sys.stdlib_module_names:
        return ""
    if version := _indexed_version(top):
        return version
    place = _place(top) or Path(top)
    files = sorted(place.rglob("*")) if place.is_dir() else [place]
    digests = [file_digest(file) for file in files if file.name.endswith(CODE_SUFFIXES)]
    return sha256(" ".join(digests).encode()).hexdigest()
