"""The commands that fit or apply something: demo, run, compare, panel and apply."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from featstab.benchmark.options import Outputs, Resources, SuiteOptions
from featstab.cli import records
from featstab.cli.flags import Flag, flags_of, with_flag_groups
from featstab.cli.printing import Output, console, print_table, say, warn
from featstab.cli.values import one_dataset, suite_of
from featstab.datasets.spec import DatasetSpec
from featstab.panel.options import PanelOptions
from featstab.support.wording import count

if TYPE_CHECKING:
    from featstab.benchmark.planning.plan import Plan
    from featstab.benchmark.tables.results import Tables

Given = dict[str, Any]
Reference = Annotated[
    str, typer.Argument(metavar="SELECTOR", help="file.py:name, module:name, file.R:name or a built-in name.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help=Outputs.model_fields["out"].description)]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Print the fits to do, and the time and memory to expect; write nothing."),
]

DATA = flags_of(DatasetSpec, "Reading and preparing the data", without=["simulate"])
SUITE = flags_of(SuiteOptions, "Benchmark", without=["datasets", "name", "patients", "cluster"])
SUITE.append(Flag("cluster", SuiteOptions.model_fields["cluster"], "Running"))
EXECUTION = flags_of(Resources, "Running") + flags_of(Outputs, "Running", without=["out"])
PANEL = [
    *flags_of(PanelOptions, "Options"),
    *(flag for flag in SUITE + EXECUTION if flag.name in ("resampling", "halves", "seed", "jobs", "timeout")),
]
#: The dataset options that a panel has settled, and `apply` therefore lacks.
FIXED_BY_PANEL = (
    *("name", "outcome", "positive", "batch", "covariates", "network", "network_threshold"),
    *("floor", "ceiling", "collapse", "variance_filter", "keep", "candidates"),
)


def find_modules_here() -> None:
    """Let `module:name` find a module in the working directory, behind the installed ones."""
    sys.path.append(os.getcwd())


@with_flag_groups(execution=EXECUTION)
def demo(
    *, out: Out = Path("featstab-demo"), dry_run: DryRun = False, execution: Given, output: Output
) -> int:
    """Run all 13 methods on bundled leukaemia data."""
    return _run(Path(__file__).parent / "demo.toml", {}, {}, execution, out, dry_run, output)


@with_flag_groups(dataset=DATA, keys=SUITE, execution=EXECUTION)
def run(
    suite: Annotated[Path | None, typer.Argument(help="A TOML suite, in place of --data.")] = None,
    *,
    out: Out = Path("results"),
    dry_run: DryRun = False,
    dataset: Given,
    keys: Given,
    execution: Given,
    output: Output,
) -> int:
    """Say how many of each selector's genes a new study would confirm and list again, and which to use."""
    return _run(suite, dataset, keys, execution, out, dry_run, output)


@with_flag_groups(dataset=DATA, keys=SUITE, execution=EXECUTION)
def compare(
    selector: Reference,
    *,
    suite: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML suite to compare in, in place of --data.")
    ] = None,
    out: Out = Path("comparison"),
    dry_run: DryRun = False,
    dataset: Given,
    keys: Given,
    execution: Given,
    output: Output,
) -> int:
    """Compare one selector with the standard ones (or with --selectors), and give a verdict."""
    return _run(suite, dataset, keys, execution, out, dry_run, output, challenger=selector)


def _run(
    file: Path | None,
    dataset: Given,
    keys: Given,
    execution: Given,
    out: Path,
    dry_run: bool,
    output: Output,
    challenger: str | None = None,
) -> int:
    from featstab.benchmark.execution.workers.launch import load_for_all

    find_modules_here()
    load_for_all("featstab.workflow", "featstab.stats.prediction.lbfgs")
    from featstab.benchmark.planning.plan import make_plan
    from featstab.publish import Listener
    from featstab.reports.summary import problems
    from featstab.reports.terminal import print_summary
    from featstab.workflow import run_and_publish

    resources = Resources.build({"progress": not output.quiet} | Resources.pick(execution))
    outputs = Outputs(out=out, **Outputs.pick(execution))
    suite = suite_of(file, dataset, keys)
    plan = make_plan(suite, suite.spec_of(challenger) if challenger else None)
    if dry_run:
        output.record |= _print_estimate(plan, out, outputs, resources)
        return 0

    def show(tables: "Tables") -> None:
        if not output.quiet:
            print_summary(tables, console)
        elif told := problems(tables):
            warn(*told)
        say("", f"Tables: {out}")

    try:
        results = run_and_publish(plan, outputs, resources, Listener(warn, say, show))
    except (KeyboardInterrupt, SystemExit):
        warn(
            f"stopped before the end. The finished fits are kept in {out}, and the same command goes on "
            "from there"
        )
        raise
    if outputs.report:
        say(f"Report: {out / 'report.html'}")
    if output.json:
        output.record |= {"out": out} | records.of_run(results)
    return int(results.failed)


def _print_estimate(plan: "Plan", out: Path, outputs: Outputs, resources: Resources) -> Given:
    from featstab.benchmark.estimate.total import estimate
    from featstab.benchmark.execution.progress import duration
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.storage.store import Store

    needs = estimate(plan, Store(Folder(out)), outputs, resources)
    memory, each = (f"{size / 1e9:.1f} GB" for size in (needs.memory_bytes, needs.worker_bytes))
    notices = [f"{data.name}: {notice}" for data in plan.datasets for notice in data.notices]
    say(*notices)
    print_table(("Dataset", "Selector", "Stored", "To do", "Skipped"), rows := needs.fits)
    say(f"{sum(row.to_do for row in rows):,} fits to do, {sum(row.stored for row in rows):,} already stored.")
    say(
        f"The run takes about {duration(needs.seconds)} with {count(needs.workers, 'worker')}.",
        f"It needs about {memory} of memory on this machine. Each worker needs {each}.",
    )
    for what, reason in needs.unmeasured.items():
        warn(f"that time is without {what}, which could not be timed: {reason}")
    return vars(needs) | {"fits": [row._asdict() for row in rows], "notices": notices}


@with_flag_groups(dataset=DATA, options=PANEL)
def panel(
    *,
    suite: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A TOML suite whose datasets and resampling to use, in place of --data."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The panel's file.")] = Path("panel.json"),
    dataset: Given,
    options: Given,
    output: Output,
) -> None:
    """Lock genes, preprocessing and a model in a file, with the performance to expect on new samples."""
    find_modules_here()
    from featstab.panel.building import build_panel

    study = suite_of(suite, dataset, {})
    options = study.model_dump(include={"resampling", "halves", "seed"}, exclude_unset=True) | options
    built = build_panel(study.datasets, out=out, progress=not output.quiet, **options)
    output.record |= {"out": out} | records.of_panel(built)
    say(*str(built).splitlines(), "", *built.notices, f"Panel: {out}")


@with_flag_groups(dataset=[flag for flag in DATA if flag.name not in FIXED_BY_PANEL])
def apply(
    panel: Annotated[Path, typer.Argument(metavar="PANEL", help="A file from `featstab panel`.")],
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table of calls.")] = Path("calls.csv"),
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Move a cohort from another platform onto the panel's scale.")
    ] = False,
    dataset: Given,
    output: Output,
) -> None:
    """Call new samples with a panel. With labels, also give its performance and a ROC curve."""
    from featstab.panel.applying import apply_panel

    calls = apply_panel(panel, adapt=adapt, **one_dataset(dataset))
    written = calls.save(out)
    output.record |= {"out": out} | records.of_calls(calls)
    say(*calls.summary, "", *calls.notices)
    say(f"Written to {written[0].parent}: {', '.join(path.name for path in written)}")
