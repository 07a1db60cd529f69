"""The commands that examine something without a run: check, inspect, similarity and list."""

from itertools import combinations
from pathlib import Path
from typing import Annotated

import typer

from featstab.cli import records
from featstab.cli.flags import Flag, with_flag_groups
from featstab.cli.printing import Output, print_table, say
from featstab.cli.running import DATA, Given, Reference, find_modules_here
from featstab.cli.values import datasets_of
from featstab.datasets.spec import DatasetSpec
from featstab.support.wording import listing

#: `similarity` prints this many pairs of lists. Its files have all.
PAIRS_SHOWN = 20


@with_flag_groups()
def check(selector: Reference) -> int:
    """Test in seconds whether a selector keeps the contract."""
    import featstab

    find_modules_here()
    findings = featstab.check(selector)
    print_table(("", "", ""), (("ok" if f.passed else "FAILED", f.name, f.message) for f in findings))
    return int(not all(finding.passed for finding in findings))


@with_flag_groups(dataset=DATA)
def inspect(dataset: Given, output: Output) -> None:
    """Show how your files are understood, without running anything."""
    from featstab.datasets.describe import describe
    from featstab.datasets.load import load_spec

    output.record["datasets"] = []
    for loaded in map(load_spec, datasets_of(dataset)):
        if not output.quiet:
            print_table(("", ""), describe(loaded))
        output.record["datasets"].append(records.of_dataset(loaded))
        output.record["notices"] += [f"{loaded.name}: {notice}" for notice in loaded.notices]


@with_flag_groups(options=[Flag("encoding", DatasetSpec.model_fields["encoding"], "Options")])
def similarity(
    lists: Annotated[list[Path], typer.Argument(help="Gene lists: one per file, CSV columns, or GMT.")],
    *,
    universe: Annotated[int, typer.Option(metavar="N", help="How many genes the lists were chosen from.")],
    measure: Annotated[str, typer.Option(help="overlap, jaccard, or another pairwise measure.")] = "overlap",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("similarity"),
    options: Given,
) -> None:
    """Give the similarity matrix, its chance level and a heatmap for gene lists made elsewhere."""
    from featstab.benchmark.measures.similarity import list_similarity
    from featstab.benchmark.storage.folder import Folder
    from featstab.datasets.readers.gene_lists import read_gene_lists
    from featstab.reports.exports.similarity import write_list_similarity

    found = list_similarity(read_gene_lists(lists, options.get("encoding")), universe, measure)
    with Folder(out).locked() as folder:
        files = write_list_similarity(found.matrix, found.chance, measure, folder)
    say(*found.notices, *folder.notices)
    pairs = list(combinations(found.matrix.index, 2))
    closest = sorted(pairs, key=lambda pair: -found.matrix.loc[pair])[:PAIRS_SHOWN]
    rows = ((*pair, f"{found.matrix.loc[pair]:.3f}", f"{found.chance.loc[pair]:.2g}") for pair in closest)
    print_table(("List", "List", measure.capitalize(), "By chance"), rows)
    if len(closest) < len(pairs):
        say(f"These are the {len(closest)} most similar of {len(pairs):,} pairs.")
    say(f"Written to {out}: {', '.join(files)}")


def list_() -> None:
    """List the selectors, the measures and the standard collection."""
    from featstab.benchmark.measures import MEASURES
    from featstab.benchmark.planning.expansion import SETS
    from featstab.datasets.catalogue.collection import COLLECTION
    from featstab.selectors.registry import BUILT_IN, installed_plugins

    methods = {name: entry.description for name, entry in BUILT_IN.items()} | installed_plugins()
    sets = {name: ", ".join(members) for name, members in SETS.items()}
    print_table(("Selector", "Method"), (methods | sets).items())
    say("")
    rows = (
        (m.name, f"{m.low:g} to {m.high:g}", "yes" if m.corrects_for_chance else "no", m.description)
        for m in MEASURES.values()
    )
    print_table(("Measure", "Range", "Corrects for chance", "Meaning"), rows)
    say("")
    cohorts = ((f"standard:{name}", each.study, each.subject) for name, each in COLLECTION.items())
    print_table(("Dataset", "Study", "Classes"), cohorts)
    say(f"The files come from {listing(dict.fromkeys(each.source.credit for each in COLLECTION.values()))}.")
