"""Call an R function through rpy2. R starts in a process only when that process fits."""

import os
import sys
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.selectors.plugins.r.script import RScript
from featstab.stats.covariates import as_levels, is_quantity

CALL = r"""
function(text, sourced, name, values, y, offered, options, shuffled) {
  globals <- ls(globalenv(), all.names = TRUE)
  on.exit(rm(list = setdiff(ls(globalenv(), all.names = TRUE), globals), envir = globalenv()))
  tempdir(check = TRUE)
  reseed <- function() set.seed(offered$seed, "default", "default", "default")
  env <- new.env(parent = globalenv())
  env$source <- function(file, ...) {
    if (is.null(sourced[[file]])) stop("source() needs a literal path from the selector's folder, not ", file)
    eval(parse(text = sourced[[file]]), env)
  }
  reseed()
  eval(parse(text = text), env)
  score <- get(name, env, mode = "function", inherits = FALSE)

  features <- offered$features
  X <- matrix(values, ncol = length(features))
  # Names that any formula takes, and that cannot be mistaken for IDs.
  prefix <- "f"
  while (any(paste0(prefix, seq_along(features)) %in% features)) prefix <- paste0(prefix, "_")
  colnames(X) <- paste0(prefix, seq_along(features))

  for (variable in ls(env)) {
    value <- env[[variable]]
    if (!is.atomic(value) && !is.list(value)) next
    labels <- if (is.null(dim(value))) names(value) else rownames(value)
    numbered <- is.data.frame(value) && .row_names_info(value) < 0
    if (!numbered && !anyDuplicated(labels) && all(features %in% labels) && length(dim(value)) < 3) {
      value <- if (is.null(dim(value))) value[features] else value[features, , drop = FALSE]
      env[[variable]] <- if (all(features %in% colnames(value))) value[, features, drop = FALSE] else value
    } else if (shuffled && NROW(value) == length(features)) {
      stop('"', variable, '" has one value for each feature but no feature IDs, and a run gives the columns ',
           "in a new order in every fit. Give it the IDs as names or row names, and it follows that order")
    }
  }

  warned <- character()
  note <- function(w) {
    warned <<- union(warned, conditionMessage(w))
    tryInvokeRestart("muffleWarning")
  }
  wanted <- offered[names(offered) %in% names(formals(score))]
  reseed()
  answer <- drop(withCallingHandlers(do.call("score", c(alist(X, y), wanted, options)), warning = note))
  if (length(dim(answer)) > 1 || !(is.numeric(answer) || is.logical(answer)))
    stop("expected a vector with one score per feature, got a ", class(answer)[1])
  for (labels in list(colnames(X), features))
    if (!is.null(names(answer)) && !anyDuplicated(names(answer)) && all(names(answer) %in% labels)) {
      answer <- unname(answer[match(labels, names(answer))])
    }
  list(as.double(answer), is.logical(answer), warned)
}
"""


@cache
def _start() -> Any:
    """Start R, and undo its change to the library path, with which children would load another libpython."""
    before = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import robjects
    finally:
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before is not None:
            os.environ["LD_LIBRARY_PATH"] = before
    return robjects


def loaded_packages() -> set[str]:
    """Name the R packages that this process has loaded, without starting R."""
    if "rpy2.robjects" not in sys.modules:
        return set()
    with _start().default_converter.context():
        return set(_start().r("loadedNamespaces()"))


def load_packages(packages: set[str]) -> None:
    """Start R and load these packages."""
    robjects = _start()
    with robjects.default_converter.context():
        for package in packages:
            robjects.r["loadNamespace"](package)


def _to_r(value: Any) -> Any:
    """Convert a Python value to its usual form in R."""
    robjects = _start()
    from rpy2 import rinterface

    def call(function: str, *arguments: Any, **named: Any) -> Any:
        return robjects.r(function)(*map(_to_r, arguments), **{n: _to_r(v) for n, v in named.items()})

    if value is None:
        return robjects.NULL
    if isinstance(value, rinterface.Sexp):
        return value
    if isinstance(value, dict):
        return call("list", **{str(name): item for name, item in value.items()})
    if isinstance(value, pd.DataFrame):
        columns = {
            name: column.to_numpy(float, na_value=np.nan)
            if is_quantity(column)
            else call("factor", as_levels(column))
            for name, column in value.items()
        }
        rows = None if isinstance(value.index, pd.RangeIndex) else value.index.astype(str)
        return call("data.frame", columns, **{"row.names": rows, "check.names": False})
    if isinstance(value, pd.Series):
        return call("setNames", value.to_numpy(), value.index.astype(str))
    if sparse.issparse(value):
        edges = sparse.coo_array(value)
        i, j = edges.row + 1, edges.col + 1
        return call("Matrix::sparseMatrix", i=i, j=j, x=edges.data.astype(float), dims=edges.shape)
    array = np.asarray(value)
    if array.dtype.names:
        return call("survival::Surv", array["time"], array["event"])
    if array.ndim > 1:
        return call("array", array.ravel(order="F"), dim=array.shape)
    array = np.atleast_1d(array)
    if array.dtype.kind == "b":
        return robjects.BoolVector(array.tolist())
    if array.dtype.kind in "iu" and (np.abs(array) < 2**31).all():
        return robjects.IntVector(array.tolist())
    if array.dtype.kind in "iuf":
        return rinterface.FloatSexpVector.from_memoryview(np.ascontiguousarray(array, dtype=float).data)
    return robjects.StrVector([str(item) for item in array])


def call_r(
    script: RScript,
    X: np.ndarray,
    y: np.ndarray,
    offered: dict[str, Any],
    options: dict[str, Any],
    shuffled: bool,
) -> np.ndarray:
    """Call the script's function, and return its scores or its boolean mask.

    `offered` has `seed`, `features` and whatever else the function may name. `shuffled` says that the
    columns are not in the order of the user's file.
    """
    robjects = _start()
    # The conversion rules are per thread and per task, so each call states them.
    with robjects.default_converter.context():
        given = (
            script.text,
            script.sourced,
            script.function,
            X.ravel(order="F"),
            y,
            offered,
            options,
            shuffled,
        )
        scores, is_set, warned = robjects.r(CALL)(*map(_to_r, given))
        for message in warned:
            warnings.warn(str(message), stacklevel=2)
        return np.array(scores) == 1 if is_set[0] else np.array(scores, dtype=float)
