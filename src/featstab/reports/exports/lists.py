"""Gene lists and patients' subnetworks, as files for other tools."""

import csv
import io
import zipfile
from collections import defaultdict
from itertools import zip_longest
from xml.etree import ElementTree

import pandas as pd

from featstab.benchmark.storage.folder import Folder, file_name
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.text import csv_bytes, inert
from featstab.reports.data import ReportData
from featstab.reports.network import edges_among, neighbours
from featstab.reports.outputs import refresh
from featstab.reports.text import printable

_GRAPHML_KEYS = (
    ("graph", "sample", "string"),
    ("graph", "class", "string"),
    ("node", "name", "string"),
    ("node", "rank", "int"),
    ("node", "relevance", "double"),
)


def write_lists(tables: Tables, folder: Folder) -> None:
    """Write `lists/`, and `subnetworks/` if the suite asked for patient-level analyses.

    Args:
        tables: The results of a run.
        folder: Their folder, which the caller has locked.
    """
    refresh(tables, folder, ("lists/", "subnetworks/"), _files)


def _files(tables: Tables) -> dict[str, bytes]:
    return _list_files(tables) | _cohort_files(tables) | _subnetwork_files(tables)


def _list_files(tables: Tables) -> dict[str, bytes]:
    """Make a file for each dataset and size, with a column per selector: best gene first, no tie-breaks."""
    own = scope.own_size(tables)
    rows = ReportData.of(tables).selecting(tables.signatures).sort_values("rank", kind="stable")
    features, symbols, tied, consensus = (
        rows[c].to_numpy() for c in ("feature", "symbol", "tied", "consensus")
    )
    labels = scope.selectors(tables)
    groups = rows.groupby(["dataset", "k", "selector"]).indices
    sheets: dict[str, list[list[str]]] = defaultdict(list)
    for dataset, k, selector in sorted(groups, key=lambda key: labels.index(key[2])):
        members = groups[dataset, k, selector]
        heading = f"{selector} (consensus)" if consensus[members[0]] else selector
        chosen = members[~tied[members]]
        stem = f"lists/{file_name(dataset)}/{'own_size' if (dataset, selector) in own else f'top{k}'}"
        sheets[f"{stem}.csv"].append([heading, *features[chosen]])
        # Several probes may share a symbol, and some have none.
        sheets[f"{stem}_symbols.csv"].append([heading, *filter(None, dict.fromkeys(symbols[chosen]))])
    return {
        name: _columns_as_csv(columns)
        for name, columns in sheets.items()
        if not name.endswith("_symbols.csv") or any(len(column) > 1 for column in columns)
    }


def _cohort_files(tables: Tables) -> dict[str, bytes]:
    """Make a file for each size of a dataset that has cohorts, with each listed gene's effect in each."""
    files = {}
    for dataset, effects in tables.cohort_effects.query("cohort != ''").groupby("dataset"):
        data = ReportData.of(tables)
        rows = data.signatures[(data.signatures["dataset"] == dataset) & ~data.signatures["tied"]]
        by_cohort = effects.pivot(index="feature", columns="cohort", values="effect").add_prefix("effect in ")
        for k, genes in data.selecting(data.by_place(rows)).groupby("k"):
            listed = genes[["selector", "rank", "feature", "symbol", "cohorts_confirming", "effect"]]
            files[f"lists/{file_name(dataset)}/top{k}_cohorts.csv"] = csv_bytes(
                listed.join(by_cohort, "feature")
            )
    return files


def _columns_as_csv(columns: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(zip_longest(*(map(inert, column) for column in columns), fillvalue=""))
    return text.getvalue().encode()


def _subnetwork_files(tables: Tables) -> dict[str, bytes]:
    """Make a zip archive for each dataset, selector and size, with a GraphML file per patient."""
    files = {}
    for (dataset, selector, k), rows in tables.subnetworks.groupby(["dataset", "selector", "k"]):
        network, content = neighbours(tables, dataset), io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for sample, genes in rows.groupby("sample"):
                entry = zipfile.ZipInfo(f"{file_name(sample)}.graphml")
                archive.writestr(entry, _graphml(genes, network), zipfile.ZIP_DEFLATED)
        files[f"subnetworks/{file_name(dataset)}/{file_name(selector)}_k{k}.zip"] = content.getvalue()
    return files


def _graphml(genes: pd.DataFrame, network: dict[str, set[str]]) -> bytes:
    def describe(element: ElementTree.Element, values: dict[str, object]) -> None:
        for key, value in values.items():
            ElementTree.SubElement(element, "data", key=key).text = printable(str(value))

    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for owner, name, kind in _GRAPHML_KEYS:
        ElementTree.SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = ElementTree.SubElement(root, "graph", edgedefault="undirected")
    describe(graph, {"sample": genes["sample"].iloc[0], "class": genes["label"].iloc[0]})
    for index, gene in enumerate(genes.itertuples()):
        node = ElementTree.SubElement(graph, "node", id=f"n{index}")
        describe(node, {"name": gene.feature, "rank": gene.rank, "relevance": gene.relevance})
    for source, target in edges_among(genes["feature"].tolist(), network):
        ElementTree.SubElement(graph, "edge", source=f"n{source}", target=f"n{target}")
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
