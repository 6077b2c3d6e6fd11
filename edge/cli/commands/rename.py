"""`edge-screen rename`."""

from functools import partial

import click

from edge.cli import correcting
from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("rename")
@click.argument("barcode", metavar="ID")
@click.argument("new_barcode", metavar="NEW_ID")
@correcting.reason
@correcting.reviewer
def command(barcode: str, new_barcode: str, reason: str, reviewer: str | None) -> None:
    """Correct a slide's ID."""
    change = partial(Station().correcting.rename, barcode, new_barcode)
    slide = correcting.corrected(change, reason, reviewer)
    click.echo(printable(f"Slide {barcode} is now {slide.barcode}."))
