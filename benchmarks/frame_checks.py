"""What the frame checks make of real fields, as they are and spoilt, and of other pictures.

python -m benchmarks.frame_checks DATA [--half choosing] [--others FOLDER]

DATA holds cric/, sipakmed/, sipakmed-outlines/, lbc/, lbc-unaltered/ and bttfa/. The halves take
each set's fields in turn, or LBC's slides. FOLDER holds pictures that are no smears.
"""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from benchmarks import labs, spoiling
from benchmarks.labs import BTTFA_UM_PER_PX, UNALTERED_UM_PER_PX
from edge.base.errors import ImageError
from edge.base.faults import FrameFault, Oddity
from edge.base.records import Cell
from edge.imaging.decoding import read_image
from edge.imaging.folders import images_in
from edge.imaging.pixels import Pixels
from edge.imaging.views import Views
from edge.rules.familiarity import slide_oddity
from edge.screening.preparing import checked_frame
from edge.screening.screener import Screener

HIGH_GRADE = ("ASC-H", "HSIL", "SCC")
BLURS_UM = (0, 0.4, 0.8, 1.0, 1.3)
SLIDE_SCALES = (1, 0.5, 0.7, 1.3, 2)
# Where a set has no slides, so many fields stand for one.
FIELDS_A_SLIDE = 10
SPOILT_FIELDS = 12


@dataclass(frozen=True)
class Field:
    path: Path
    um_per_px: float
    abnormal: bool = False
    slide: str | None = None


@dataclass(frozen=True)
class Result:
    fault: FrameFault | None
    traits: dict[str, float]


def _cric(folder: Path, start: int, labels: Callable[[str], bool]) -> list[Field]:
    with open(folder / "cric/classifications.csv", newline="") as table:
        rows = [row for row in csv.DictReader(table) if labels(row["bethesda_system"])]
    chosen = {Path(row["image_filename"]).stem for row in rows}
    paths = images_in(folder / "cric/images")[start::2]
    return [Field(path, labs.CRIC_UM_PER_PX, path.stem in chosen) for path in paths]


def real_fields(folder: Path, half: str) -> dict[str, list[Field]]:
    """The scales of all but CRIC are estimates."""
    start = labs.HALVES.index(half)

    def of(pattern: str, um_per_px: float) -> list[Field]:
        paths = sorted(folder.glob(pattern))[start::2]
        return [Field(path, um_per_px, path.parent.name == "LSIL") for path in paths]

    return {
        "CRIC": _cric(folder, start, lambda label: not label.startswith("Negative")),
        "SIPaKMeD": [
            Field(sample.paths[0], sample.um_per_px, sample.abnormal)
            for sample in labs.sipakmed_fields(folder / "sipakmed", half)
        ],
        "SIPaKMeD, outlined": of("sipakmed-outlines/images/*", labs.SIPAKMED_UM_PER_PX),
        "LBC": [
            Field(path, slide.um_per_px, slide.abnormal, slide.name)
            for slide in labs.lbc_slides(folder / "lbc", half)
            for path in slide.paths
        ],
        "LBC, unaltered": of("lbc-unaltered/*/*", UNALTERED_UM_PER_PX),
        "BTTFA": of("bttfa/images/*", BTTFA_UM_PER_PX),
    }


def checked(screener: Screener, pixels: Pixels, um_per_px: float) -> Result:
    try:
        frame = checked_frame("field", pixels, um_per_px)
    except ImageError:
        return Result(FrameFault.UNREADABLE, {})
    if frame.fault:
        return Result(frame.fault, {})
    detections = screener.locate(frame.views)
    return Result(detections.fault, detections.traits)


def _row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def _heading(*names: str) -> None:
    click.echo()
    _row(*names)
    _row(*["---"] * len(names))


def _count(hits: Iterable[object]) -> str:
    counted = [bool(hit) for hit in hits]
    return f"{sum(counted)} of {len(counted)}"


def _slide_oddities(fields: Sequence[Field], results: Sequence[Result]) -> list[Oddity | None]:
    found = []
    for _, group in groupby(
        range(len(fields)), lambda at: fields[at].slide or at // FIELDS_A_SLIDE
    ):
        traits = [results[at].traits for at in group if results[at].traits]
        if len(traits) >= FIELDS_A_SLIDE / 2:
            sums = {name: sum(each[name] for each in traits) for name in traits[0]}
            found.append(slide_oddity(sums, len(traits)))
    return found


def report_real(screener: Screener, sets: dict[str, list[Field]]) -> None:
    slides: dict[float, list[Oddity | None]] = {times: [] for times in SLIDE_SCALES}
    _heading(
        *("Real fields", "Screened with no fault", "Of the abnormal", "Faults"),
        *("Gaps at half size", "At double size", "Swap named"),
    )
    for name, fields in sets.items():
        results: dict[float, list[Result]] = {times: [] for times in SLIDE_SCALES}
        swapped = []
        for field in fields:
            pixels = read_image(field.path)
            swapped.append(checked(screener, pixels[..., ::-1].copy(), field.um_per_px).fault)
            for times, found in results.items():
                found.append(checked(screener, pixels, field.um_per_px * times))
        faults = [result.fault for result in results[1]]
        _row(
            name,
            _count(not fault for fault in faults),
            _count(not fault for fault, f in zip(faults, fields, strict=True) if f.abnormal),
            ", ".join(f"{count} {fault}" for fault, count in Counter(faults).items() if fault),
            *(_count(result.fault for result in results[times]) for times in (0.5, 2)),
            _count(fault is FrameFault.COLOURS_SWAPPED for fault in swapped),
        )
        for times, found in results.items():
            slides[times] += _slide_oddities(fields, found)
    _heading("Scale typed, over the true one", *map(str, slides))
    _row("Slides named as at a wrong scale", *map(_count, slides.values()))


def _cells(screener: Screener, views: Views) -> list[Cell]:
    detections = screener.locate(views)
    return [c for c in screener.judge(views, detections, range(len(detections.nuclei))) if c]


def report_blur(screener: Screener, fields: Sequence[Field]) -> None:
    """Gaps are judged too, to show what would be lost."""
    rule = screener.bundle.manifest.slide_rule
    assert rule is not None
    _heading("Blur added, µm", "Gaps", "Cells flagged", f"With the {rule.signs[0].name} sign")
    for um in BLURS_UM:
        faults, cells = [], []
        for field in fields:
            pixels = read_image(field.path)
            pixels = spoiling.defocused(pixels, um / field.um_per_px) if um else pixels
            frame = checked_frame("field", pixels, field.um_per_px)
            faults.append(frame.fault)
            cells += _cells(screener, frame.views)
        _row(
            um,
            _count(faults),
            sum(c.flagged for c in cells),
            sum(map(rule.signs[0].shown_by, cells)),
        )


def report_marked(screener: Screener, fields: Sequence[Field]) -> None:
    rng = np.random.default_rng(0)
    _heading("Fields", "Screened with no fault", "Odd", "Flags kept where the smear shows")
    for name, spoil in (
        ("Through an eyepiece", spoiling.through_eyepiece),
        ("Stamped", spoiling.stamped),
    ):
        faults, odd, kept = [], [], []
        for field in fields:
            pixels = read_image(field.path)
            spoilt, shows = spoil(pixels, rng)
            frame = checked_frame("field", spoilt, field.um_per_px)
            detections = screener.locate(frame.views)
            faults.append(frame.fault or detections.fault)
            odd.append(detections.oddities)
            after = [] if frame.fault else _cells(screener, frame.views)
            places = np.array([complex(cell.x, cell.y) for cell in after if cell.flagged])
            kept += [
                (abs(places - complex(cell.x, cell.y)) * field.um_per_px < 4).any()
                for cell in _cells(screener, Views(pixels, field.um_per_px))
                if cell.flagged and shows[cell.y, cell.x]
            ]
        _row(name, _count(not fault for fault in faults), _count(odd), _count(kept))


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@click.option("--half", type=click.Choice(labs.HALVES), default="reported", show_default=True)
@click.option("--others", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path, half: str, others: Path | None) -> None:
    screener = Screener()
    report_real(screener, real_fields(folder, half))
    cric = _cric(folder, labs.HALVES.index(half), HIGH_GRADE.__contains__)
    high_grade = [field for field in cric if field.abnormal][:SPOILT_FIELDS]
    report_blur(screener, high_grade)
    report_marked(screener, high_grade)
    if others:
        paths = images_in(others)[labs.HALVES.index(half) :: 2]
        faults = [checked(screener, read_image(p), labs.CRIC_UM_PER_PX).fault for p in paths]
        click.echo(f"\nOther pictures with a fault: {_count(faults)} {dict(Counter(faults))}")


if __name__ == "__main__":
    main()
