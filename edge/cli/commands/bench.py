"""`edge-screen bench`."""

import json
import platform
from dataclasses import asdict
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.base.records import Specimen
from edge.bundle.interpreter import RUNTIME
from edge.capture.files import FileSource
from edge.cli import options
from edge.cli.terminal import note
from edge.rules.outcome import ADEQUATE_CELLS, SMEAR_MM2
from edge.station.station import Station


@click.command("bench")
@click.argument("sources", nargs=-1, metavar="[IMAGE_OR_FOLDER]...")
@options.um_per_px
@click.option(
    "--seconds",
    type=click.IntRange(0, 3600),
    default=10,
    metavar="N",
    help="Go through the fields again until so long has passed.  [default: 10]",
)
@options.bundle
@options.threads
@options.all_models
@options.as_json
def command(
    sources: tuple[str, ...],
    um_per_px: float | None,
    seconds: int,
    bundle_path: Path,
    threads: int,
    all_models: bool,
    as_json: bool,
) -> None:
    """Measure this device's mm² a minute, and the minutes for a whole slide. Nothing is kept.

    It screens your own images if you give some, and otherwise synthetic fields.
    """
    if um_per_px is not None and not sources:
        raise CallError("--um-per-px is for your own images: name them, or leave it out.")
    source = FileSource(*sources, warn=note) if sources else None
    station = Station(bundle=bundle_path, threads=threads)
    if not as_json:
        note(f"Screening {'your' if sources else 'synthetic'} fields...")
    speed = station.upkeep.time_screening(seconds, source, um_per_px, all_models)
    bundle, whole = station.models.bundle, speed.minutes_per_whole_slide
    if as_json:
        figures = {
            "seconds": round(speed.seconds, 3),
            "fields_per_second": round(speed.fields_per_second, 3),
            "minutes_per_slide": round(speed.minutes_per_slide, 3),
            "area_mm2": round(speed.area_mm2, 4),
            "mm2_per_minute": round(speed.mm2_per_minute, 3),
            "minutes_per_whole_slide": {kind: round(took, 3) for kind, took in whole.items()},
        }
        conditions = {"synthetic": not sources, "threads": threads, "all_models": all_models}
        device = {"runtime": RUNTIME, "machine": platform.machine(), "bundle": bundle.identity}
        click.echo(
            json.dumps({"type": "bench", **asdict(speed), **figures, **conditions, **device})
        )
        return
    liquid, smear = Specimen.LIQUID_BASED, Specimen.CONVENTIONAL
    click.echo(
        f"mm² per minute     {speed.mm2_per_minute:.1f}\n"
        f"Fields per second  {speed.fields_per_second:.2f}\n"
        f"Minutes per slide  {whole[liquid]:.1f} for a whole liquid-based one"
        f" ({SMEAR_MM2[liquid]} mm²)\n"
        f"                   {whole[smear]:.1f} for a whole conventional smear"
        f" ({SMEAR_MM2[smear]} mm²)\n"
        f"                   {speed.minutes_per_slide:.1f} for the"
        f" {ADEQUATE_CELLS[smear]} cells of a barely adequate smear\n"
        f"Measured on        {speed.fields} fields with {speed.cells} cells, of which triage"
        f" cleared {speed.cleared}, in {speed.seconds:.1f} s\n"
        f"With               {RUNTIME} on {platform.machine()}, --threads {threads}"
    )
    if speed.set_aside:
        click.echo(f"The time includes {speed.set_aside} frames that were rejected or duplicates.")
    click.echo("\nThis is the software's time. Moving, focusing and overlaps come on top of it.")
