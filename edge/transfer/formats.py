"""The formats that slides can be exported in, and writing one to a file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO

from edge.base.i18n import N_
from edge.base.mounts import Disk
from edge.store.store import Store
from edge.transfer import fhir, parcel, report, table, training_cells
from edge.transfer.files import add_file, replace_file, safe_name


@dataclass(frozen=True)
class Format:
    ending: str
    media_type: str
    write: Callable[[Store, Sequence[int], IO[bytes]], None]
    title: str
    purpose: str


FORMATS = {
    "html": Format(
        ".html", "text/html", report.write_reports,
        N_("Reports (HTML)"), N_("With the gallery. Opens in any browser."),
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
    ),
    "signatures": Format(
        f"-signatures{parcel.SUFFIX}", "application/octet-stream", parcel.write_signatures,
        N_("Signatures"), N_("A parcel to take back to the rig."),
    ),
    "cells": Format(
        "-cells.zip", "application/zip", training_cells.write_cell_archive,
        N_("Signed cells"), N_("For training better models."),
    ),
}  # fmt: skip


def _stem(store: Store, slide_ids: Sequence[int]) -> str:
    if len(slide_ids) == 1:
        return safe_name(store.slides.stored(slide_ids[0]).slide.barcode)
    return f"edge-screen-{date.today()}"


def file_name(store: Store, kind: Format, slide_ids: Sequence[int]) -> str:
    return _stem(store, slide_ids) + kind.ending


def export(store: Store, kind: Format, slide_ids: Sequence[int], out: Path) -> Path:
    """Replace the file `out`, or if it is a folder, add a file to it under a name not yet used."""

    def write(file: IO[bytes]) -> str:
        with store.snapshot():
            kind.write(store, slide_ids, file)
            return _stem(store, slide_ids)

    if os.path.isdir(out):
        return add_file(out, kind.ending, write, Disk.holding(out))
    replace_file(out, write)
    return out
