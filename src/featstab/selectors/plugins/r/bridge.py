"""An R function as a `Selector`, through rpy2. R starts in a process only when that process fits."""

import os
import re
import warnings
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from featstab.selectors.base import parameters
from featstab.selectors.plugins.adapters import Adapter, refuse_unknown, split_parameters
from featstab.selectors.plugins.fingerprint import files_named
from featstab.selectors.plugins.r.script import RScript, Survey

CALL = r"""
function(text, sourced, name, values, y, groups, seed, options) {
  reseed <- function() set.seed(seed, "default", "default", "default")
  env <- new.env(parent = globalenv())
  env$source <- function(file, ...) {
    if (is.null(sourced[[file]])) stop("source() needs a literal path from the selector's folder, not ", file)
    eval(parse(text = sourced[[file]]), env)
  }
  reseed()
  eval(parse(text = text), env)
  score <- get(name, env, mode = "function", inherits = FALSE)
  X <- matrix(values, nrow = length(y))
  colnames(X) <- paste0("f", seq_len(ncol(X)))
  offered <- list(groups = as.vector(groups), seed = seed)
  y <- as.vector(y)
  reseed()
  wanted <- offered[names(offered) %in% names(formals(score))]
  warned <- character()
  note <- function(w) {
    warned <<- union(warned, conditionMessage(w))
    tryInvokeRestart("muffleWarning")
  }
  answer <- drop(withCallingHandlers(do.call("score", c(alist(X, y), wanted, options)), warning = note))
  if (!is.null(dim(answer)) || !(is.numeric(answer) || is.logical(answer)))
    stop("expected a vector with one score per feature, got a ", class(answer)[1])
  if (length(answer) == ncol(X) && setequal(names(answer), colnames(X))) answer <- answer[colnames(X)]
  list(scores = as.double(answer), is_set = is.logical(answer), warned = warned)
}
"""


def _start_r() -> tuple[Any, Any]:
    """rpy2's modules. R's changes to the library path are undone: children would load another libpython."""
    before = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import robjects
        from rpy2.robjects import numpy2ri
    finally:
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before is not None:
            os.environ["LD_LIBRARY_PATH"] = before
    return robjects, numpy2ri


def call_r(
    script: RScript, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, options: dict[str, Any]
) -> np.ndarray:
    """The scores, or the boolean mask, that the script's function returns."""
    robjects, numpy2ri = _start_r()

    def to_r(value: Any) -> Any:
        if isinstance(value, dict):
            return robjects.ListVector({name: to_r(item) for name, item in value.items()})
        if value is None:
            return robjects.NULL
        return np.asarray(value) if isinstance(value, list | tuple) else value

    # The conversion rules are per thread and per task, so each call states them.
    with (robjects.default_converter + numpy2ri.converter).context():
        data = X.ravel(order="F"), y.astype(np.int32), groups.astype(np.int32), seed % 2**31
        answer = robjects.r(CALL)(script.text, to_r(script.sourced), script.function, *data, to_r(options))
        scores, is_set = np.array(answer["scores"]), bool(answer["is_set"][0])
        for message in answer["warned"]:
            warnings.warn(str(message), stacklevel=2)
    return scores == 1 if is_set else scores


@parameters
class RSelector(Adapter):
    """A selector whose scores come from the function in `r_script()`."""

    def r_script(self) -> RScript:
        """The code to run."""
        raise NotImplementedError

    @cached_property
    def _survey(self) -> Survey:
        return self.r_script().survey()

    def unavailable(self) -> str | None:
        return self._survey.obstacle

    def fingerprint_parts(self) -> dict[str, Any]:
        return {"R": self._survey.versions}

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        return call_r(self.r_script(), X, y, self.groups_, seed, getattr(self, "options", {}))


@parameters
class RFunction(RSelector):
    """A user's `function(X, y, ...)`, which also gets `seed` and `groups` if it names them."""

    script: RScript
    options: dict[str, Any] = field(default_factory=dict)

    def r_script(self) -> RScript:
        return self.script

    def fingerprint_parts(self) -> dict[str, Any]:
        code = "\n".join([self.script.text, *self.script.sourced.values()])
        quoted = re.findall(r"""["']([^"'\n]+)(?=["'])""", code)
        files = files_named(text for text in quoted if text not in self.script.sourced)
        return super().fingerprint_parts() | {"files read": files}


def adapt_r_function(file: Path, function: str, params: dict[str, Any]) -> RFunction:
    """A selector for a function in an R file, with `params` as its named arguments."""
    script = RScript.read(file, function)
    survey = script.survey(str(file))
    own, options = split_parameters(params, takes_k="k" in survey.arguments)
    if survey.arguments and "..." not in survey.arguments:
        refuse_unknown(options, list(survey.arguments[2:]))
    selector = RFunction(script=script, options=options, **({"stochastic": "seed" in survey.arguments} | own))
    selector._survey = survey
    return selector
