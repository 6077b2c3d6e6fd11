"""An engineer's own models and data, through the commands that the guide gives.

python -m benchmarks.engineer whole-cells DATA WORK [--recipe paper --backbones A,B,C]
python -m benchmarks.engineer adapting DATA WORK [--set sipakmed]
python -m benchmarks.engineer boxes DATA
python -m benchmarks.engineer again DATA WORK

WORK is a folder for what is made. A step that it already holds is not repeated.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.labs import (
    CRIC_UM_PER_PX,
    HALVES,
    SIPAKMED_UM_PER_PX,
    UNALTERED_UM_PER_PX,
    sipakmed_fields,
)
from benchmarks.other_labs.masks import HERLEV_UM_PER_PX
from convert.data.classes import class_key
from convert.data.dark_spot import dark_spot
from convert.data.datasets import CellImage
from convert.data.layouts import read_datasets
from edge.bundle.files import DEFAULT_BUNDLE
from edge.imaging.cell_boxes import cell_boxes
from edge.imaging.decoding import read_image
from edge.imaging.folders import images_in
from edge.station.station import Station

SCALES = {"herlev": HERLEV_UM_PER_PX, "sipakmed": SIPAKMED_UM_PER_PX}
data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))
work_argument = click.argument("work", type=click.Path(path_type=Path))


def edge_convert(*arguments: object) -> str:
    command = [sys.executable, "-m", "convert", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def copied(cells: Iterable[CellImage], folder: Path) -> Path:
    """As CLASS/GROUP/image."""
    for cell in cells:
        (place := folder / cell.label / cell.group.replace("/", "-")).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copyfile(cell.path, place / cell.path.name)
    return folder


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("whole-cells", context_settings={"ignore_unknown_options": True})
@data_argument
@work_argument
@click.option("--half", type=click.Choice(HALVES), default="reported", show_default=True)
@click.argument("training", nargs=-1, type=click.UNPROCESSED)
def whole_cells(data: Path, work: Path, half: str, training: tuple[str, ...]) -> None:
    """Members learn SIPaKMeD's cells, but for those of its fields, and then screen the fields."""
    sipakmed, scale = read_datasets([data / "sipakmed"]), ("--um-per-px", SIPAKMED_UM_PER_PX)
    with_field = {field.group for field in sipakmed.diagnosed}
    cells = copied((c for c in sipakmed.cell_images if c.group not in with_field), work / "cells")
    fields = (
        CellImage(field.paths[0], f"{class_key(field.label)}{field.paths[0].stem}", field.label)
        for field in sipakmed_fields(data / "sipakmed", half)
    )
    edge_convert("train", cells, *scale, "--out", work / "run", *training)
    if not (bundle := work / "bundle").exists():
        click.echo(
            edge_convert(
                "convert", work / "run", "--data", cells, "--crop", "cell", "--out", bundle
            )
        )
    report = "--report", work / f"{half}.html"
    click.echo(edge_convert("evaluate", bundle, copied(fields, work / half), *scale, *report))


@main.command()
@data_argument
@work_argument
@click.option("--set", "name", type=click.Choice(list(SCALES)), default="herlev", show_default=True)
def adapting(data: Path, work: Path, name: str) -> None:
    """The shipped bundle learns half of a set's groups, and is compared with itself on the rest."""
    cells, scale = read_datasets([data / name]).cell_images, ("--um-per-px", SCALES[name])
    groups = sorted({cell.group for cell in cells})
    taught, other = (
        copied((cell for cell in cells if cell.group in groups[at::2]), work / half)
        for at, half in enumerate(HALVES)
    )
    start, bundle = time.monotonic(), work / "bundle"
    if not bundle.exists():
        edge_convert("train", taught, *scale, "--from", "shipped", "--out", work / "run")
        edge_convert("convert", work / "run", "--data", taught, "--out", bundle)
        click.echo(f"Trained and converted in {(time.monotonic() - start) / 60:.1f} minutes.")
    cric = data / "cric-cells", "--um-per-px", CRIC_UM_PER_PX
    for title, measured in ((name, (other, *scale)), ("cric", cric)):
        more = "--against", "shipped", "--json", "--report", work / f"{title}.html"
        for row in json.loads(edge_convert("evaluate", bundle, *measured, *more))["differences"]:
            figures = f"{row['other']:.3f} | {row['value']:.3f} | {row['interval']}"
            click.echo(f"| {title} | {row['measure']}, of {row['count']} | {figures} |")


@main.command()
@data_argument
def boxes(data: Path) -> None:
    """Estimated boxes against those of SIPaKMeD's outlined cells, and against one fixed square."""
    root, overlaps = data / "sipakmed-outlines", []
    for path, mask in zip(images_in(root / "images"), images_in(root / "masks"), strict=True):
        pixels = read_image(path)
        stats = cv2.connectedComponentsWithStats(read_image(mask).max(axis=2))[2][1:]
        for left, top, width, height, _ in stats[stats[:, 4] > 1000].tolist():
            across, down = dark_spot(pixels[top : top + height, left : left + width])
            nucleus = np.array([left + across * width, top + down * height])
            (box,) = cell_boxes(pixels, nucleus[None], SIPAKMED_UM_PER_PX)
            square = np.tile(nucleus, 2) + np.array([-15, -15, 15, 15]) / SIPAKMED_UM_PER_PX
            true = np.array([left, top, left + width, top + height])
            overlaps.append([_overlap(true, each) for each in (box, square)])
    estimated, fixed = np.mean(overlaps, axis=0)
    click.echo(
        f"{len(overlaps)} cells: mean IoU {estimated:.2f}, and {fixed:.2f} for 30 µm squares"
    )


@main.command()
@data_argument
@work_argument
def again(data: Path, work: Path) -> None:
    """Slides of six fields are scanned, and then screened again with the very same bundle."""
    station, pairs = Station(work, DEFAULT_BUNDLE), []
    screeners = station.rescreening.screeners(DEFAULT_BUNDLE)
    for name, fields, scale in (
        ("cric", images_in(data / "cric/images")[::4], CRIC_UM_PER_PX),
        ("lbc", images_in(data / "lbc-unaltered/LSIL"), UNALTERED_UM_PER_PX),
    ):
        for start in range(0, len(fields), 6):
            if not station.review.has(barcode := f"{name}-{start}"):
                station.scanning.scan(barcode, fields[start : start + 6], um_per_px=scale)
            pairs.append(station.rescreening.rescreen(station.review.id_of(barcode), screeners))
    same = sum(pair.first.outcome is pair.second.outcome for pair in pairs)
    moved = max(abs(pair.first.score - pair.second.score) for pair in pairs)
    click.echo(f"{same} of {len(pairs)} outcomes are the same; scores move by at most {moved:.2f}")
    for results in zip(*((pair.first, pair.second) for pair in pairs), strict=True):
        cells, flagged = np.sum([(each.cell_count, each.flagged_count) for each in results], axis=0)
        click.echo(f"{flagged} of {cells} cells flagged")


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return float(shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared))


if __name__ == "__main__":
    main()
