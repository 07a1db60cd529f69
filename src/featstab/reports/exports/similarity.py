"""The files of `featstab similarity`, which compares gene lists that were made elsewhere."""

import pandas as pd

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.text import csv_bytes
from featstab.reports import figures
from featstab.reports.figures.drawing import draw


def write_list_similarity(
    matrix: pd.DataFrame, chance: pd.DataFrame, measure: str, folder: Folder
) -> list[str]:
    """Write the similarity and its chance level as CSV files and a heatmap, and return the files' names.

    Args:
        matrix: The similarity of each pair of lists.
        chance: What random lists of those sizes would score.
        measure: The measure's name, which the files get.
        folder: Where to write them.
    """
    pictures, trouble = draw([(measure, figures.list_heatmap(matrix, chance, measure))])
    files = {
        f"{measure}.csv": csv_bytes(matrix, index=True),
        f"{measure}_chance.csv": csv_bytes(chance, index=True),
    } | pictures
    # The heatmap of earlier lists must not stay beside these numbers.
    folder.prune(f"{measure}.", keep=files)
    folder.write(files)
    if trouble:
        folder.notices.append(trouble)
    return list(files)
