"""`edge-screen catch-up`."""

from pathlib import Path

import click

from edge.base.errors import EdgeError
from edge.base.records import Frame
from edge.cli import json_lines, options, summary
from edge.cli.interrupts import ctrl_c_deferred
from edge.cli.progress import progress_bar
from edge.cli.terminal import complain, note
from edge.station.station import Station


@click.command("catch-up")
@options.bundle
@options.threads
@options.as_json
def command(bundle_path: Path, threads: int, as_json: bool) -> None:
    """Screen the fields that were captured and still wait. Needs no camera and no slide.

    `serve` does this by itself.
    """
    station = Station(bundle=bundle_path, threads=threads)
    slide_ids = station.scanning.catching_up.slide_ids()
    if not slide_ids:
        note("No fields are waiting.")
    failures = 0
    for slide_id in slide_ids:
        try:
            _catch_up(station, slide_id, as_json)
        except EdgeError as error:
            complain(str(error))
            failures += 1
    if failures:
        raise SystemExit(1)


def _catch_up(station: Station, slide_id: int, as_json: bool) -> None:
    def report(frame: Frame) -> None:
        if as_json:
            json_lines.print_frame(frame)
        advance(None)
        stop_if_asked()

    scanning = station.scanning
    with (
        progress_bar(scanning.waiting(slide_id), "frame", hidden=as_json) as advance,
        ctrl_c_deferred() as stop_if_asked,
    ):
        slide = scanning.catching_up.screen(slide_id, station.models.threads, report)
    if as_json:
        json_lines.print_slide(slide)
    else:
        summary.print_slide(station.review, slide_id)
