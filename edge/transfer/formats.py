"""The formats that slides can be exported in, and writing one to a file."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO

from edge.base.i18n import N_
from edge.base.mounts import Disk
from edge.rules.gallery import SCREEN_LENGTH
from edge.store.store import Store
from edge.transfer import fhir, parcel, report, table, training_cells
from edge.transfer.files import add_file, replace_file, safe_name, unused_path
from edge.transfer.outside_disks import bytes_outside
from edge.transfer.sealed_parcels import PURPOSE
from edge.transfer.sealing import sealing

# More than a cell's picture takes in a report or as a PNG.
CELL_PICTURE_BYTES = 80_000
# Sizes are known only roughly beforehand, so a part is planned to fill this much of its limit.
PLANNED_SHARE = 0.9


@dataclass(frozen=True)
class Format:
    """One that can outgrow a file says about how large a slide makes it, in `bytes_of`."""

    ending: str
    media_type: str
    write: Callable[[Store, Sequence[int], IO[bytes]], None]
    title: str
    purpose: str
    bytes_of: Callable[[Store, int], int] | None = None
    sealed: bool = False


def _report_bytes(store: Store, slide_id: int) -> int:
    return _cells_bytes(store, slide_id) + SCREEN_LENGTH * CELL_PICTURE_BYTES


def _cells_bytes(store: Store, slide_id: int) -> int:
    return len(store.reviews.mark_records(slide_id)) * CELL_PICTURE_BYTES


FORMATS = {
    "html": Format(
        ".html", "text/html", report.write_reports,
        N_("Reports (HTML)"), N_("With the gallery. Opens in any browser."), _report_bytes,
    ),
    "csv": Format(
        ".csv", "text/csv", table.write_table,
        N_("Spreadsheet (CSV)"), N_("One row for each slide."),
    ),
    "fhir": Format(
        ".fhir.json", "application/fhir+json", fhir.write_fhir,
        N_("FHIR R4"), N_("For a health record system."),
    ),
    "slides": Format(
        f"-slides{parcel.SUFFIX}", "application/octet-stream", parcel.write_slides,
        N_("Slides for review"), N_("A parcel for a cytologist elsewhere."),
        bytes_outside, sealed=True,
    ),
    "signatures": Format(
        f"-signatures{parcel.SUFFIX}", "application/octet-stream", parcel.write_signatures,
        N_("Signatures"), N_("A parcel to take back to the rig."), sealed=True,
    ),
    "cells": Format(
        "-cells.zip", "application/zip", training_cells.write_cell_archive,
        N_("Signed cells"), N_("For training better models."), _cells_bytes,
    ),
}  # fmt: skip


def split(store: Store, kind: Format, slide_ids: Sequence[int], most_mb: float) -> list[list[int]]:
    """Into parts that each make a file of their own. No slide is divided."""
    parts, room = [list[int]()], most_mb * 1e6 * PLANNED_SHARE
    size = 0
    for slide_id in slide_ids:
        needed = kind.bytes_of(store, slide_id) if kind.bytes_of else 0
        if size and size + needed > room:
            parts.append([])
            size = 0
        parts[-1].append(slide_id)
        size += needed
    return parts


@dataclass(frozen=True)
class Part:
    """Number `number` of `count`, from 1."""

    kind: Format
    slide_ids: Sequence[int]
    number: int = 1
    count: int = 1

    @property
    def mark(self) -> str:
        return f"-{self.number}-of-{self.count}" if self.count > 1 else ""

    def stem(self, store: Store) -> str:
        """A sealed file's name gives no slide's ID away."""
        if len(self.slide_ids) == self.count == 1 and not self.kind.sealed:
            return safe_name(store.slides.stored(self.slide_ids[0]).slide.barcode)
        return f"edge-screen-{date.today()}{self.mark}"

    def write(self, store: Store, file: IO[bytes]) -> str:
        """Returns the start of a name that suits it."""
        with store.snapshot(), ExitStack() as stack:
            if self.kind.sealed:
                key = store.keys.ring().require_current()
                file = stack.enter_context(sealing(key, PURPOSE, file))
            self.kind.write(store, self.slide_ids, file)
            return self.stem(store)

    def export(self, store: Store, out: Path) -> Path:
        """Replace the file `out`, or if it is a folder, add a file to it under an unused name."""
        write, ending = partial(self.write, store), self.kind.ending
        if os.path.isdir(out):
            return add_file(out, ending, write, Disk.holding(out))
        if self.number > 1:  # Nobody asked for a file of this name to be replaced.
            ending = ending if out.name.endswith(ending) else out.suffix
            out = unused_path(out.parent, out.name.removesuffix(ending) + self.mark, ending)
        replace_file(out, write)
        return out
