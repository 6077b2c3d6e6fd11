"""`edge-screen demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from edge.base.records import Frame
from edge.capture.practice import PracticeRig
from edge.cli import json_lines, options, summary
from edge.station.station import Station


def _narrate(frame: Frame) -> None:
    news = frame.reason or f"{sum(not cell.second_look for cell in frame.cells)} new cells"
    click.echo(f"{frame.source}  {frame.status:9}  {news}")


@click.command("demo")
@options.bundle
@options.threads
@options.as_json
def command(bundle_path: Path, threads: int, as_json: bool) -> None:
    """Sweep a synthetic smear on a simulated rig. Needs no camera, data or network."""
    click.echo(
        "This smear is SYNTHETIC: drawn by the program, with no patient's cells in it.\n"
        "It shows how screening works and says nothing about accuracy. Nothing is kept.\n",
        err=as_json,
    )
    # In a store of its own, so that a drawn slide can never be taken for a patient's.
    with TemporaryDirectory() as folder:
        station = Station(folder, bundle_path, threads, PracticeRig(frame_interval_s=0, seed=0))
        with station.scanning.sweep("synthetic-demo") as sweep:
            slide = sweep.run(json_lines.print_frame if as_json else _narrate)
            if as_json:
                json_lines.print_slide(slide)
            else:
                click.echo()
                summary.print_slide(station.review, station.review.id_of(slide.barcode))
