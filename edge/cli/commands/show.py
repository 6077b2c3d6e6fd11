"""`edge-screen show`."""

import click

from edge.cli import json_lines, options, summary
from edge.cli.reporting import station_to_report


@click.command("show")
@click.argument("barcode", metavar="ID")
@options.as_json
def command(barcode: str, as_json: bool) -> None:
    """Show a stored slide's outcome and its most suspicious cells."""
    # One snapshot, so that the slide's counts match its frames while a scan goes on.
    with station_to_report() as station, station.snapshot():
        slide, frames = station.review.slide(barcode), station.review.frames(barcode)
        if as_json:
            for frame in frames:
                json_lines.print_frame(frame)
            json_lines.print_slide(slide)
        else:
            slide_id = station.review.id_of(barcode)
            summary.print_slide(station.review, slide_id, station.rescreening.earlier(slide_id))
        summary.warn_of_shared_pictures(station.review.sharing_pictures(barcode))
