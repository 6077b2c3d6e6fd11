"""`edge-screen demo`."""

from pathlib import Path

import click

from edge.base.records import Frame
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.capture.simulator import demo_rig
from edge.capture.source import opened
from edge.cli import json_lines, options, summary
from edge.scanning.scan import Scan
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.database import scratch_store
from edge.store.results import frames_of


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
    screener, rig = Screener(load_bundle(bundle_path), threads), demo_rig()
    setup = Setup.calibrated(rig.calibration(), origin=rig.origin)
    # In a store of its own, so that a drawn slide can never be taken for a patient's.
    with scratch_store() as db, Scan(db, screener, "synthetic-demo", setup) as scan, opened(rig):
        slide = Sweep(scan, rig).run(json_lines.print_frame if as_json else _narrate)
        if as_json:
            json_lines.print_slide(slide)
        else:
            click.echo()
            summary.print_slide(slide, frames_of(db, slide.slide))
