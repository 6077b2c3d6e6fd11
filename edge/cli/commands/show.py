"""`edge-screen show`."""

import click

from edge.cli import json_lines, options, summary
from edge.cli.reading import store_to_report
from edge.scanning.scan import checked_slide_id
from edge.store.database import snapshot
from edge.store.results import find_slide, frames_of


@click.command("show")
@click.argument("slide_id", metavar="ID")
@options.as_json
def command(slide_id: str, as_json: bool) -> None:
    """Show a stored slide's outcome and its most suspicious cells."""
    # One snapshot, so that the slide's counts match its frames while a scan goes on.
    with store_to_report() as db, snapshot(db):
        slide = find_slide(db, checked_slide_id(slide_id))
        frames = frames_of(db, slide.slide)
        if as_json:
            for frame in frames:
                json_lines.print_frame(frame)
            json_lines.print_slide(slide)
        else:
            summary.print_slide(slide, frames)
