"""The shipped bundle on three laboratories' data that did not shape it, in one table.

python -m benchmarks.other_labs DATA [--half choosing] [--all-models] [--pictures PAGE.png]

DATA holds cric/, cric-cells/, sipakmed/ and lbc/. The other laboratories' slides and fields go
through a real scan, frame checks included, so a rejected field counts as showing nothing.
"""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from benchmarks.labs import (
    HALVES,
    Sample,
    lbc_slides,
    scanned,
    sipakmed_fields,
    unseen_cric,
)
from convert.data.classes import is_high_grade
from convert.data.datasets import Dataset
from convert.data.matching import f1
from convert.evaluation.evaluate import judge_cells
from convert.evaluation.intervals import auc_interval, rate, resampled_weights
from convert.evaluation.scored_fields import score_field
from edge.base.records import Outcome, Slide
from edge.bundle.files import Bundle, load_bundle
from edge.cli import options
from edge.imaging.views import Views
from edge.screening.screener import Screener
from edge.store.store import scratch_store

Row = tuple[str, str]


def share(name: str, hits: Sequence[bool] | np.ndarray, groups: np.ndarray | None = None) -> Row:
    found = rate(np.asarray(hits), np.arange(len(hits)) if groups is None else groups)
    return f"{name}, of {found.count}", f"{found.share:.1%} ({found.low:.0%} to {found.high:.0%})"


def auc(name: str, truth: np.ndarray, scores: Sequence[float], groups: np.ndarray | None) -> Row:
    groups = np.arange(len(truth)) if groups is None else groups
    low, high = auc_interval(truth, np.array(scores), groups) or (0, 1)
    return (
        f"{name}, of {len(truth)}",
        f"{roc_auc_score(truth, scores):.3f} ({low:.3f} to {high:.3f})",
    )


def cric_crops(bundle: Bundle, data: Dataset) -> Iterator[Row]:
    cells = Dataset(data.cell_images)
    verdicts, groups = judge_cells(bundle, cells), np.array(cells.groups)
    sick = np.isin(cells.labels, bundle.manifest.abnormal)
    high = np.array([is_high_grade(label) for label in cells.labels])
    flagged = np.array([verdict.flagged for verdict in verdicts])
    yield auc("AUC", sick, [verdict.abnormality for verdict in verdicts], groups)
    yield share("Sensitivity at the flag", flagged[sick], groups[sick])
    yield share("Specificity at the flag", ~flagged[~sick], groups[~sick])
    yield share("ASC-H, HSIL and SCC flagged", flagged[high], groups[high])


def cric_fields(screener: Screener, data: Dataset) -> Iterator[Row]:
    fields = [score_field(screener, field) for field in data.fields]
    counts = np.array(
        [(sum(bool(c) for _, c in f.labelled), len(f.labelled), len(f.found)) for f in fields]
    )
    resampled = [f1(*(weights @ counts)) for weights in resampled_weights(np.arange(len(fields)))]
    low, high = np.quantile(resampled, (0.025, 0.975))
    yield f"F1, in {len(fields)} fields", f"{f1(*counts.sum(axis=0)):.3f} ({low:.3f} to {high:.3f})"
    abnormal = [
        (at, bool(cell), bool(cell and cell.flagged), is_high_grade(label))
        for at, field in enumerate(fields)
        for label, cell in field.labelled
        if label in screener.bundle.manifest.abnormal
    ]
    groups, found, flagged, high_grade = map(np.array, zip(*abnormal, strict=True))
    yield share("Abnormal nuclei found", found, groups)
    yield share("Found and flagged", flagged, groups)
    yield share("High-grade ones found and flagged", flagged[high_grade], groups[high_grade])
    odd = [bool(screener.locate(Views(f.read(), f.um_per_px)).oddities) for f in data.fields]
    yield share("Fields that alone would be `unfamiliar`", odd)


class Album:
    """Each sample's highest-ranked cells, as a row of pictures."""

    SIDE, CELLS = 96, 12

    def __init__(self) -> None:
        self.rows: list[np.ndarray] = []

    def add(self, name: str, jpegs: Sequence[bytes], scores: Sequence[float]) -> None:
        row = Image.new("RGB", (self.SIDE * self.CELLS, self.SIDE + 14))
        draw = ImageDraw.Draw(row)
        for at, (jpeg, score) in enumerate(zip(jpegs, scores, strict=True)):
            row.paste(Image.open(io.BytesIO(jpeg)).resize((self.SIDE,) * 2), (at * self.SIDE, 14))
            draw.text((at * self.SIDE + 2, 16), f"{score:.2f}", "yellow", stroke_width=1)
        draw.text((2, 1), name)
        self.rows.append(np.asarray(row))

    def save(self, path: Path) -> None:
        Image.fromarray(np.vstack(self.rows)).save(path)


def screened(
    screener: Screener, samples: Sequence[Sample], album: Album
) -> Iterator[tuple[Slide, float]]:
    """Each sample's slide record, and the abnormality of its worst cell."""
    with scratch_store() as store:
        for sample in tqdm(samples, leave=False, disable=None):
            slide = scanned(store, screener, sample)
            top = store.frames.ranking(store.slides.id_of(sample.name))[: album.CELLS]
            scores = [found.cell.abnormality for found in store.frames.cells(top)]
            title = f"{sample.name}: {slide.outcome}, score {slide.score:.2f}"
            album.add(title, [store.pictures.crop(cell).jpeg for cell in top], scores)
            yield slide, max(scores, default=0)


def sipakmed(screener: Screener, fields: Sequence[Sample], album: Album) -> Iterator[Row]:
    slides, worst = zip(*screened(screener, fields, album), strict=True)
    yield auc("AUC by the worst cell", np.array([f.abnormal for f in fields]), worst, None)
    yield share("Rejected or with no cell", [not slide.cell_count for slide in slides])
    yield share("`unfamiliar`", [slide.unfamiliar for slide in slides])


def lbc(screener: Screener, samples: Sequence[Sample], album: Album) -> Iterator[Row]:
    slides = [slide for slide, _ in screened(screener, samples, album)]
    sick = np.array([sample.abnormal for sample in samples])
    priority = np.array([slide.outcome is Outcome.PRIORITY_REVIEW for slide in slides])
    yield auc("AUC by slide score", sick, [slide.score for slide in slides], None)
    yield share("Abnormal slides with priority", priority[sick])
    yield share("Normal slides with priority", priority[~sick])
    yield share("`unfamiliar`", [slide.unfamiliar for slide in slides])


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@click.option("--half", type=click.Choice(HALVES), default="reported", show_default=True)
@click.option("--pictures", type=click.Path(path_type=Path), help="Draw each sample's top cells.")
@options.bundle
@options.all_models
def main(
    folder: Path, half: str, pictures: Path | None, bundle_path: Path, all_models: bool
) -> None:
    bundle, album = load_bundle(bundle_path), Album()
    screener, parts = Screener(bundle, all_models=all_models), {}
    # CRIC's unseen fields are only ever reported on.
    if half == "reported":
        cric = unseen_cric(folder, bundle)
        parts = {"CRIC crops": cric_crops(bundle, cric), "CRIC fields": cric_fields(screener, cric)}
    parts["SIPaKMeD fields"] = sipakmed(screener, sipakmed_fields(folder / "sipakmed", half), album)
    parts["LBC slides"] = lbc(screener, lbc_slides(folder / "lbc", half), album)
    click.echo(
        f"Bundle {bundle.identity[:12]}, {half} half\n\n| Data | Measure | Value (95% interval) |"
    )
    click.echo("| --- | --- | --- |")
    for data, rows in parts.items():
        for at, (measure, value) in enumerate(rows):
            click.echo(f"| {data * (at == 0)} | {measure} | {value} |")
    if pictures:
        album.save(pictures)


if __name__ == "__main__":
    main()
