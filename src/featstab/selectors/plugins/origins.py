"""Whose code a module is, and a description of it that changes whenever that code does."""

import ast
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
#: Code that holds one of these can build any selector, and so depends on them all.
REGISTRIES = {"featstab", "featstab.selectors.registry"}
#: These hold the selectors that they build as parameters, where they count for themselves.
MERGERS = {"featstab.selectors.ensemble", "featstab.selectors.merger"}

_distributions_by_module = cache(metadata.packages_distributions)


def file_digest(path: Path) -> str:
    """Digest the file's content."""
    return sha256(path.read_bytes()).hexdigest()


def is_local(name: str) -> bool:
    """Tell whether a module is the user's own: part of neither Python, featstab nor an installed package."""
    top = name.partition(".")[0]
    if top == "featstab" or top in sys.builtin_module_names:
        return False
    place = _place(top)
    if place is None or top == "__main__":
        return True
    if {"site-packages", "dist-packages"} & set(place.parts) or place.is_relative_to(STANDARD_LIBRARY):
        return False
    # pip puts a package elsewhere with --target or --editable.
    return not any(
        (found.read_text("RECORD") and Path(str(found.locate_file(""))) == place.parent)
        or '"editable"' in (found.read_text("direct_url.json") or "")
        for found in _named(top)
    )


def is_importable(name: str) -> bool:
    """Tell whether a name in a user's code could be that of a module which the code imports as it runs."""
    top = name.partition(".")[0]
    if top in sys.modules:
        return top != "__main__" and bool(getattr(sys.modules[top], "__file__", None))
    spec = util.find_spec(top) if top.isidentifier() else None
    # Python would also import any folder, such as one with data or results.
    return spec is not None and spec.has_location


def describe(names: Iterable[str]) -> dict[str, str]:
    """Describe these modules without importing any.

    One of featstab's is described by its source and by all that it imports, and any other by its release.
    """
    found: dict[str, str] = {}
    pending, seen = list(names), set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        top, *below = name.split(".")
        stem = PACKAGE.joinpath(*below)
        if top != "featstab":
            found[top] = found.get(top) or _release(top)
        elif name in REGISTRIES:
            files = (PACKAGE / "selectors").rglob("*.py")
            pending += [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
        elif (file := stem.with_suffix(".py")).is_file() or (file := stem / "__init__.py").is_file():
            found[name] = file_digest(file)
            ignored = REGISTRIES if name in MERGERS else {"featstab"}
            pending += [module for module in _imports(file.read_bytes()) if module not in ignored]
    return found


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Every name that an absolute import anywhere in `tree` may load as a module."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif not isinstance(node, ast.expr):  # Most nodes lie in expressions, which hold no statement.
            yield from imported_names(node)


@cache
def _imports(source: bytes) -> tuple[str, ...]:
    return tuple(imported_names(ast.parse(source)))


def _place(top: str) -> Path | None:
    """Find the file of a top-level module, or the folder of a top-level package."""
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


def _named(top: str) -> list[metadata.Distribution]:
    return list(metadata.distributions(name="scikit-learn" if top == "sklearn" else top))[:1]


@cache
def _indexed_version(top: str, folder: Path, changed: int) -> str | None:
    """Give the version of a library from a package index, where one version always means the same code.

    It is read again once anything is installed in its `folder`, which moves the time when that `changed`.
    """
    # Listing every distribution's modules takes a second, so it is the second resort.
    found = _named(top) or [metadata.distribution(n) for n in _distributions_by_module().get(top, ())]
    if not found or any(distribution.read_text("direct_url.json") for distribution in found):
        return None
    return " ".join(sorted(distribution.version for distribution in found))


def _release(top: str) -> str:
    """Give a library's version, or a digest of all the code of any other package."""
    if top in sys.stdlib_module_names or (place := _place(top)) is None:
        return ""
    version = None if is_local(top) else _indexed_version(top, place.parent, place.parent.stat().st_mtime_ns)
    if version:
        return version
    files = sorted(place.rglob("*")) if place.is_dir() else [place]
    digests = [file_digest(file) for file in files if file.name.endswith(CODE_SUFFIXES)]
    return sha256(" ".join(digests).encode()).hexdigest()
