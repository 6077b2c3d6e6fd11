"""Options that several commands share."""

import os
from pathlib import Path

import click

from edge.station.station import Station

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# A Raspberry Pi has four cores, and Python's one lock leaves little to gain from more.
DEFAULT_THREADS = min(4, _CORES)

um_per_px = click.option(
    "--um-per-px", type=float, metavar="F", help="Micrometres per pixel of the images."
)
bundle = click.option(
    "--bundle",
    "bundle_path",
    type=click.Path(path_type=Path),
    default=lambda: Station().models.folder,
    help="A bundle from edge-convert, in place of the installed or shipped one.",
)
threads = click.option(
    "--threads",
    type=click.IntRange(1, 64),
    default=DEFAULT_THREADS,
    metavar="N",
    help="Cores to work on.  [default: one a core, at most 4]",
)
all_models = click.option(
    "--all-models", is_flag=True, help="Send every cell through all members, with no shortcut."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
