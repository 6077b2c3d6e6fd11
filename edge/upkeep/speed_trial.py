"""Timing this device on some fields, from file to durable result, in a store that is not kept."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from edge.base.errors import CallError, ImageError
from edge.base.records import Frame, Specimen, Status
from edge.capture.setup import Setup
from edge.capture.source import FiniteSource
from edge.imaging.synthetic import draw_smear
from edge.rules.outcome import ADEQUATE_CELLS, SMEAR_MM2
from edge.scanning.finite import scan_fields
from edge.scanning.scan import begin_scan
from edge.screening.screener import Screener
from edge.store.store import Store

# As large as a CRIC field, and with about as many cells.
SYNTHETIC_SIZE = (1376, 1020)
# Enough to keep the workers busy.
SYNTHETIC_FIELDS = 16


@dataclass(frozen=True)
class Speed:
    """`fields` were screened, and the time includes that of the frames that were `set_aside`.

    Of the `cells`, triage `cleared` some, and the members examined the rest.
    """

    fields: int
    set_aside: int
    cells: int
    cleared: int
    seconds: float
    area_mm2: float

    @property
    def fields_per_second(self) -> float:
        return self.fields / self.seconds

    @property
    def mm2_per_minute(self) -> float:
        return 60 * self.area_mm2 / self.seconds

    @property
    def minutes_per_whole_slide(self) -> dict[Specimen, float]:
        """If all of its smear were as crowded as these fields."""
        return {specimen: mm2 / self.mm2_per_minute for specimen, mm2 in SMEAR_MM2.items()}

    @property
    def minutes_per_slide(self) -> float:
        """For a conventional smear of just enough cells to be adequate."""
        return ADEQUATE_CELLS[Specimen.CONVENTIONAL] / self.cells * self.seconds / 60


def scratch_folder(data_folder: Path) -> TemporaryDirectory[str]:
    """On the results' own disk where possible, since waiting for an SD card is part of the time."""
    usable = data_folder.is_dir() and os.access(data_folder, os.W_OK)
    return TemporaryDirectory(prefix=".bench-", dir=data_folder if usable else None)


def write_synthetic_fields(folder: Path) -> list[str]:
    """Every second one is a mirror image, which counts as a new field and costs no drawing."""
    paths = [str(folder / f"{number}.jpg") for number in range(SYNTHETIC_FIELDS)]
    for seed, (path, mirrored) in enumerate(zip(paths[::2], paths[1::2], strict=True)):
        picture = Image.fromarray(draw_smear(*SYNTHETIC_SIZE, seed).pixels)
        picture.save(path, quality=90)
        ImageOps.mirror(picture).save(mirrored, quality=90)
    return paths


def time_fields(
    folder: Path,
    source: FiniteSource,
    setup: Setup,
    screeners: Sequence[Screener],
    at_least_s: float,
) -> Speed:
    """Screen the fields as a slide in a store in `folder`, again and again for so long."""
    fields = frames = cells = cleared = 0

    def count(frame: Frame) -> None:
        nonlocal fields, frames, cells, cleared
        if frame.status is Status.UNREADABLE:
            raise ImageError(frame.reason or "")
        new = [cell for cell in frame.cells if not cell.second_look]
        frames, fields = frames + 1, fields + (frame.status is Status.SCREENED)
        cells, cleared = cells + len(new), cleared + sum(not cell.members for cell in new)

    with (store := Store(folder)).connected():
        start, area_mm2 = time.perf_counter(), 0.0
        while not frames or time.perf_counter() - start < at_least_s:
            with begin_scan(store, f"from frame {frames}", setup, screeners[0].bundle) as scan:
                scan_fields(scan, source, screeners, count)
                area_mm2 += scan.finish().area_mm2
            if not cells:
                raise CallError("No cell was found to time: give sharp fields of a stained smear.")
        return Speed(fields, frames - fields, cells, cleared, time.perf_counter() - start, area_mm2)
