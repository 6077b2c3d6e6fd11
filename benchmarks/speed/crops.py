"""Real cells to run a network on."""

from dataclasses import replace
from pathlib import Path

import click

from convert.data.datasets import Dataset
from convert.data.layouts import read_datasets
from edge.imaging.pixels import Pixels


def sample_crops(folder: Path, um_per_px: float, crop_um: float | None, count: int) -> list[Pixels]:
    """Labelled cells from all over the folder, the same ones each time."""
    fields = read_datasets([folder], [um_per_px]).fields
    cells = [replace(field, nuclei=(nucleus,)) for field in fields for nucleus in field.nuclei]
    if not cells:
        raise click.ClickException(f"{folder} has no labelled cells.")
    chosen = sorted({n * len(cells) // count for n in range(count)})
    return list(Dataset(fields=tuple(cells[at] for at in chosen)).crops(crop_um))
