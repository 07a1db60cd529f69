"""The command line: argument parsing only. Nothing numerical is imported until a command runs."""

import gc
import inspect
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from featstab import __version__
from featstab.cli.flags import LISTS, PER_DATASET
from featstab.datasets.spec import DatasetSpec
from featstab.support.errors import InputError, StorageError
from featstab.support.streams import print_safely

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Command = Callable[..., None]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Reference = Annotated[
    str, typer.Argument(metavar="SELECTOR", help="file.py:name, module:name, file.R:name or a built-in name.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The results folder. A run into it again resumes.")]
TrackingUri = Annotated[str | None, typer.Option(help="An MLflow server to log to, besides DIR/mlflow.db.")]
EXPERIMENT = "The MLflow experiment. Default: MLFLOW_EXPERIMENT_NAME, or the suite's name."


def _flags(panel: str, **options: tuple[Any, str]) -> list[inspect.Parameter]:
    """Declare optional flags from their types and help texts."""
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                kind, typer.Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel=panel)
            ],
        )
        for name, (kind, text) in options.items()
    ]


def _data_flag(name: str) -> tuple[Any, str]:
    field = DatasetSpec.model_fields[name]
    if name in ("data", *PER_DATASET):
        return list[str], f"{field.description} Repeat it for several datasets."
    if name == "where":
        return list[
            str
        ], "Keep only these samples, as in er=positive or grade=1,2. Repeat it for more columns."
    if name in LISTS:
        return str, f"{field.description} Separate them with commas."
    choices = [
        choice for kind in (field.annotation, *get_args(field.annotation)) for choice in get_args(kind)
    ]
    words = [choice for choice in choices if isinstance(choice, str) and len(choice) > 1]
    return str, f"{field.description}" + (f" One of {', '.join(words)}." if words else "")


_DATA_NAMES = dict.fromkeys(["data", "labels", "network", *DatasetSpec.model_fields])
DATA = _flags("Data", **{name: _data_flag(name) for name in _DATA_NAMES if name != "simulate"})
SUITE = _flags(
    "Benchmark",
    selectors=(
        str,
        "Selectors, or the sets classical and broad, with commas. By default they follow the outcome.",
    ),
    sizes=(str, 'List sizes, separated by commas; "all" is every feature. Default: 20,50,140,500.'),
    k=(int, "The size that the summary and the verdict are given at. Default: the one nearest 50."),
    resampling=(
        str,
        "kfold (default), bootstrap, subsample, halves, fixed_overlap, leave_out or cross_cohort, "
        "with any parameters, as in kfold,folds=5 or leave_out,column=centre.",
    ),
    halves=(int, "Pairs of disjoint halves behind the estimate for new patients; 0 is none. Default: 10."),
    curve=(bool, "Also measure smaller studies and forecast larger ones: how many patients do I need?"),
    classifier=(
        str,
        "Held-out models, with commas: logistic (default), tuned_logistic, svm, centroid, knn, forest.",
    ),
    measures=(str, "Stability measures, separated by commas; see `featstab list`."),
    gene_sets=(str, 'A GMT file, or "wikipathways", to test and compare the lists at the level of pathways.'),
    permutations=(int, "Shufflings of the outcome, as a control for stability. Default: 3."),
    repeats=(int, "Whole-data fits of a stochastic selector. Default: 10."),
    seed=(int, "The seed that all others derive from. Default: 0."),
    experiment=(str, EXPERIMENT),
)
EXECUTION = _flags(
    "Execution",
    jobs=(int, "Worker processes. Default: one per core, as far as memory allows."),
    timeout=(float, "Seconds after which a fit is stopped and counted as failed."),
    scheduler=(str, "The address of a Dask scheduler to run on."),
    tracking_uri=(str, "An MLflow server to log to, besides DIR/mlflow.db."),
    no_tracking=(bool, "Log nothing to MLflow."),
    no_report=(bool, "Write no report.html and no figures."),
    dry_run=(bool, "Print the fits to do and those already stored, with a rough time, and write nothing."),
)
PANEL_SETTINGS = ("resampling", "halves", "seed", "jobs", "timeout")
FIXED_BY_PANEL = (
    *("name", "outcome", "positive", "batch", "covariates", "network", "network_threshold"),
    *("floor", "ceiling", "collapse", "variance_filter", "keep"),
)


def _with(**groups: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """Give a command groups of flags. It receives each group as a dict of the flags that were set."""

    def decorate(command: Command) -> Command:
        def parsed(**values: Any) -> None:
            for group, flags in groups.items():
                given = {flag.name: values.pop(flag.name) for flag in flags}
                values[group] = {name: value for name, value in given.items() if value is not None}
            command(**values)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        parameters = [*own, *(flag for flags in groups.values() for flag in flags)]
        parsed.__dict__["__signature__"] = inspect.Signature(parameters)
        parsed.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
        return parsed

    return decorate


def _version(asked: bool) -> None:
    if asked:
        print(f"featstab {__version__}")
        raise typer.Exit


@app.callback()
def featstab(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Would you get the same genes from other patients, another seed or another method?"""


@app.command()
@_with(execution=EXECUTION)
def demo(out: Out = Path("featstab-demo"), *, execution: dict[str, Any]) -> None:
    """Run all 13 methods on bundled leukaemia data."""
    from featstab.cli import commands

    raise typer.Exit(commands.run(Path(__file__).parent / "demo.toml", out, {}, {}, execution))


@app.command()
@_with(dataset=DATA, settings=SUITE, execution=EXECUTION)
def run(
    suite: Annotated[Path | None, typer.Argument(help="A TOML suite, in place of --data.")] = None,
    *,
    out: Out = Path("results"),
    dataset: dict[str, Any],
    settings: dict[str, Any],
    execution: dict[str, Any],
) -> None:
    """Say how many of each selector's genes would come back with new patients, and which selector to use."""
    from featstab.cli import commands

    raise typer.Exit(commands.run(suite, out, dataset, settings, execution))


@app.command()
@_with(dataset=DATA, settings=SUITE, execution=EXECUTION)
def compare(
    selector: Reference,
    *,
    suite: Annotated[
        Path | None, typer.Option(help="A TOML suite to compare in, in place of --data.")
    ] = None,
    out: Out = Path("comparison"),
    dataset: dict[str, Any],
    settings: dict[str, Any],
    execution: dict[str, Any],
) -> None:
    """Compare one selector with the standard ones (or with --selectors), and give a verdict."""
    from featstab.cli import commands

    raise typer.Exit(commands.run(suite, out, dataset, settings, execution, challenger=selector))


@app.command()
@_with(dataset=DATA, settings=[flag for flag in (*SUITE, *EXECUTION) if flag.name in PANEL_SETTINGS])
def panel(
    *,
    selector: Annotated[
        str | None,
        typer.Option(help="The selector that chooses the genes. Default: limma, or cox for survival."),
    ] = None,
    k: Annotated[int, typer.Option(min=1, help="The number of genes.")] = 20,
    classifier: Annotated[
        str | None, typer.Option(help="For classes: logistic (default), tuned_logistic or centroid.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The panel's file.")] = Path("panel.json"),
    dataset: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Lock genes, preprocessing and a model in a file, with the performance to expect on new samples."""
    from featstab.cli import commands

    commands.panel(dataset, out, settings | {"selector": selector, "k": k, "classifier": classifier})


@app.command()
@_with(dataset=[flag for flag in DATA if flag.name not in FIXED_BY_PANEL])
def apply(
    panel: Annotated[Path, typer.Argument(metavar="PANEL", help="A file from `featstab panel`.")],
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table of calls.")] = Path("calls.csv"),
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Move a cohort from another platform onto the panel's scale.")
    ] = False,
    dataset: dict[str, Any],
) -> None:
    """Call new samples with a panel. With labels, also give its performance and a ROC curve."""
    from featstab.cli import commands

    commands.apply(panel, dataset, out, adapt)


@app.command()
def check(selector: Reference) -> None:
    """Test in seconds whether a selector keeps the contract."""
    from featstab.cli import commands

    raise typer.Exit(commands.check(selector))


@app.command("inspect")
@_with(dataset=DATA)
def inspect_data(dataset: dict[str, Any]) -> None:
    """Show how your files are understood, without running anything."""
    from featstab.cli import commands

    commands.inspect(dataset)


@app.command()
def similarity(
    lists: Annotated[list[Path], typer.Argument(help="Gene lists: one per file, CSV columns, or GMT.")],
    universe: Annotated[int, typer.Option(metavar="N", help="How many genes the lists were chosen from.")],
    measure: Annotated[str, typer.Option(help="overlap, jaccard, or another pairwise measure.")] = "overlap",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("similarity"),
    encoding: Annotated[str | None, typer.Option(help="The files' encoding, if it is not Unicode.")] = None,
) -> None:
    """Give the similarity matrix, its chance level and a heatmap for gene lists made elsewhere."""
    from featstab.cli import commands

    commands.similarity(lists, universe, measure, out, encoding)


@app.command("list")
def list_names() -> None:
    """List the selectors, the measures and the standard collection."""
    from featstab.cli import commands

    commands.list_names()


@app.command()
def report(
    folder: Folder,
    all_figures: Annotated[
        bool, typer.Option("--all-figures", help="Also save the figures that are otherwise only in the page.")
    ] = False,
) -> None:
    """Restore the tables if they were changed, and rebuild all that is made from them, without fitting."""
    from featstab.cli import commands

    commands.report(folder, all_figures)


@app.command()
def log(
    folder: Folder,
    tracking_uri: TrackingUri = None,
    experiment: Annotated[str | None, typer.Option(help=EXPERIMENT)] = None,
) -> None:
    """Send finished results to MLflow, without duplicating runs."""
    from featstab.cli import commands

    raise typer.Exit(commands.log(folder, tracking_uri, experiment))


@app.command()
def prune(folder: Folder) -> None:
    """Free the space of the stored fits that the latest run did not use."""
    from featstab.cli import commands

    commands.prune(folder)


@app.command()
def ui(folder: Folder, port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Open a folder's MLflow runs on this machine's loopback address."""
    from featstab.cli import commands

    commands.ui(folder, port)


def main() -> None:
    """Exit with 0, with 1 if a fit or a write failed, or with 2 for bad input."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print_safely()
    try:
        app()
    except (InputError, StorageError) as error:
        from featstab.reports.text import printable

        print("featstab:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # On its way out, Python would search all libraries' objects for garbage.
