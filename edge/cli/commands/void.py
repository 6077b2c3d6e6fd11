"""`edge-screen void`."""

from functools import partial

import click

from edge.cli import correcting
from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("void")
@click.argument("barcode", metavar="ID")
@correcting.reason
@correcting.reviewer
def command(barcode: str, reason: str, reviewer: str | None) -> None:
    """Take a slide off the worklist and free its ID. Nothing is deleted."""
    slide = correcting.corrected(partial(Station().correcting.void, barcode), reason, reviewer)
    click.echo(printable(f"It is kept as {slide.barcode}. `edge-screen unvoid` brings it back."))
