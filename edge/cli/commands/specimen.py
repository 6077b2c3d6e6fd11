"""`edge-screen specimen`."""

from functools import partial

import click

from edge.base.records import Specimen
from edge.cli import correcting
from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("specimen")
@click.argument("barcode", metavar="ID")
@click.argument("kind", type=click.Choice([str(each) for each in Specimen], case_sensitive=False))
@correcting.reason
@correcting.reviewer
def command(barcode: str, kind: str, reason: str, reviewer: str | None) -> None:
    """Correct a slide's kind of specimen, and so the number of cells that is adequate."""
    change = partial(Station().correcting.set_specimen, barcode, Specimen(kind))
    slide = correcting.corrected(change, reason, reviewer)
    click.echo(printable(f"Slide {slide.barcode} is {slide.specimen}: {slide.outcome}."))
