"""`edge-screen unvoid`."""

from functools import partial

import click

from edge.base.errors import BarcodeTakenError, CallError
from edge.cli import correcting
from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("unvoid")
@click.argument("barcode", metavar="ID")
@click.option("--as", "new_barcode", metavar="NEW_ID", help="Its ID, if another has the old one.")
@correcting.reason
@correcting.reviewer
def command(barcode: str, new_barcode: str | None, reason: str, reviewer: str | None) -> None:
    """Bring a void slide back."""
    change = partial(Station().correcting.unvoid, barcode, barcode=new_barcode)
    try:
        slide = correcting.corrected(change, reason, reviewer)
    except BarcodeTakenError as error:
        raise CallError(f"{error} Give this one another ID with --as.") from error
    click.echo(printable(f"Slide {slide.barcode} is back."))
