"""R code held as text, and what it needs. R is asked in a process of its own, and runs none of the code."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from featstab.support.errors import InputError

SOURCE_CALL = re.compile(r"""^[^#\n]*?\bsource\(\s*(?:file\s*=\s*)?["']([^"'\n]+)["']""", re.MULTILINE)
DEBIAN_PACKAGES = {
    "edgeR": "r-bioc-edger",
    "limma": "r-bioc-limma",
    "samr": "r-cran-samr",
    "survival": "r-cran-survival",
}
INSTALL_RPY2 = "pip install rpy2==3.5.17"
#: The installations of R that rpy2 was seen to start.
_STARTED: set[str] = set()

SURVEY = r"""
say <- function(kind, values) cat(sprintf("\nfeatstab\t%s\t%s\n", kind, values), sep = "")
needed <- optional <- character()
visit <- function(node) {
  verb <- if (is.name(node[[1]])) as.character(node[[1]]) else ""
  first <- if (length(node) > 1 && (is.name(node[[2]]) || is.character(node[[2]]))) as.character(node[[2]])
  if (verb %in% c("::", ":::", "library", "require") && !"character.only" %in% names(node))
    needed <<- c(needed, first)
  if (verb %in% c("requireNamespace", "loadNamespace")) optional <<- c(optional, first)
  if (verb %in% c("<-", "=", "<<-") && identical(first, Sys.getenv("FEATSTAB_FUNCTION"))) {
    literal <- is.call(node[[3]]) && identical(node[[3]][[1]], as.name("function"))
    say("argument", if (literal) names(node[[3]][[2]]) else c("X", "y", "..."))
    if (literal) say("default", paste(names(node[[3]][[2]]), sapply(node[[3]][[2]], deparse1)))
  }
  if (verb %in% c("<-", "=") && is.call(node[[2]]) && identical(node[[2]][[1]], as.name("attr")) &&
      identical(as.character(node[[2]][[2]]), Sys.getenv("FEATSTAB_FUNCTION"))) {
    values <- tryCatch(eval(node[[3]], list(c = c, T = TRUE, F = FALSE), emptyenv()), error = function(e) "?")
    say("attribute", paste(node[[2]][[3]], values))
  }
  for (i in seq_along(node)) if (is.call(node[[i]])) visit(node[[i]])
}
for (file in commandArgs(TRUE)) {
  code <- tryCatch(parse(file, encoding = "UTF-8"), error = function(e) {
    say("error", sub("\n.*", "", conditionMessage(e)))
    NULL
  })
  for (node in code) if (is.call(node)) visit(node)
}
say("version", paste("R", getRversion()))
# A package's results also follow those that it builds on, as edgeR's follow limma's.
builds_on <- function(package) {
  depends <- if (nzchar(system.file(package = package))) packageDescription(package)$Depends
  setdiff(sub("[ (].*", "", trimws(unlist(strsplit(as.character(depends), ",")))), c("R", ""))
}
for (package in unique(c(needed, optional, unlist(lapply(needed, builds_on))))) {
  if (nzchar(system.file(package = package))) say("version", paste(package, packageVersion(package)))
  else if (!package %in% optional) say("missing", package)
}
"""


@dataclass(frozen=True)
class Survey:
    """Why a script cannot run here, if so; the versions of R and its packages; its function's arguments.

    `defaults` are R's own text. `attributes` are set as in `attr(score, "outcomes") <- "survival"`.
    """

    obstacle: str | None = None
    versions: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    defaults: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class RScript:
    """The text that defines `function`, and that of each file that it may `source()`."""

    function: str
    text: str
    sourced: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path, function: str) -> Self:
        """Read a file, and those that it sources by a literal path from its folder."""
        text, sourced = _text(file), {}
        pending = SOURCE_CALL.findall(text)
        while pending:
            if (name := pending.pop()) not in sourced:
                sourced[name] = _text(file.parent / name)
                pending += SOURCE_CALL.findall(sourced[name])
        return cls(function, text, sourced)

    def survey(self, label: str = "script") -> Survey:
        """Parse the script in R. A fault in it raises `InputError`, where it is called `label`."""
        home = os.environ.get("R_HOME")
        rscript = shutil.which("Rscript", path=home and os.path.join(home, "bin"))
        if rscript is None:
            return Survey(f"needs R: on Debian, apt install r-base-dev; then {INSTALL_RPY2}")
        if find_spec("rpy2") is None:
            return Survey(f"needs rpy2: {INSTALL_RPY2}")
        said = self._ask(rscript)
        if said["error"]:
            number, fault = said["error"][0].partition(".R:")[::2]
            file = [label, *self.sourced][int(number)] if number.isdigit() else label
            raise InputError(f"{file}: not valid R ({fault or number})")
        if not said["argument"]:
            raise InputError(f'{label}: no "{self.function}"; define {self.function} <- function(X, y)')
        obstacle = _install(said["missing"]) if said["missing"] else _rpy2_fault(rscript)
        attributes: dict[str, list[str]] = {}
        for name, _, value in (line.partition(" ") for line in said["attribute"]):
            attributes.setdefault(name, []).append(value)
        defaults = {name: text for name, _, text in (line.partition(" ") for line in said["default"]) if text}
        return Survey(obstacle, tuple(sorted(said["version"])), tuple(said["argument"]), defaults, attributes)

    def _ask(self, rscript: str) -> dict[str, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            files = []
            for number, text in enumerate([SURVEY, self.text, *self.sourced.values()], start=-1):
                files.append(Path(folder, f"{number}.R"))
                files[-1].write_text(text, encoding="utf-8")
            # R starts in the user's folder, where a project's .Rprofile may choose its library.
            environment = os.environ | {"FEATSTAB_FUNCTION": self.function}
            done = subprocess.run([rscript, *files], env=environment, capture_output=True, errors="replace")
        if done.returncode:
            raise InputError(f"{rscript} failed: {done.stderr.strip()}")
        said = defaultdict(list)
        for kind, value in re.findall(r"^featstab\t(\w+)\t(.*)$", done.stdout, re.MULTILINE):
            said[kind].append(value.replace(folder + os.sep, ""))
        return said


def _rpy2_fault(rscript: str) -> str | None:
    """Say why rpy2 cannot start this R, if so. A separate process tries, since that can crash."""
    if rscript not in _STARTED:
        command = [sys.executable, "-c", "from rpy2 import rinterface; rinterface.initr()"]
        done = subprocess.run(command, capture_output=True, errors="replace")
        if done.returncode:
            cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
            remedy = f"{INSTALL_RPY2} --force-reinstall --no-cache-dir"
            return f"rpy2 cannot start R ({cause}); build it for this R: {remedy}"
        _STARTED.add(rscript)
    return None


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: cannot be read as UTF-8 text ({error})") from error


def _install(packages: list[str]) -> str:
    names = ", ".join(f'"{package}"' for package in packages)
    command = f'install.packages("BiocManager"); BiocManager::install(c({names}))'
    advice = f"needs the R package {names}: in R, {command}"
    if set(packages) <= DEBIAN_PACKAGES.keys():
        advice += f"; or on Debian, apt install {' '.join(DEBIAN_PACKAGES[package] for package in packages)}"
    return advice
