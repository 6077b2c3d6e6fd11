"""`edge-screen export`."""

from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli import language
from edge.cli.reporting import station_to_report
from edge.cli.terminal import printable
from edge.store.worklist import Shelf
from edge.transfer import training_cells
from edge.transfer.formats import FORMATS


@click.command("export")
@click.argument("slides", nargs=-1, metavar="[ID]...")
@click.option("--format", "kind", required=True, type=click.Choice(list(FORMATS)))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, readable=False),
    help="A file to write, or a folder to add one to. For cells, a new folder.",
)
@click.option(
    "--only",
    type=click.Choice([shelf.value for shelf in Shelf]),
    help="Only the slides that await review, or the signed, void or reference ones.",
)
@click.option(
    "--um-per-px",
    type=float,
    metavar="F",
    help=f"For cells: the scale to write them at.  [default: {training_cells.UM_PER_PX:g}]",
)
@language.option
def command(
    slides: tuple[str, ...], kind: str, out: Path, only: str | None, um_per_px: float | None
) -> None:
    """Export the slides with these IDs, or all of them.

    \b
    html        reports with the gallery, for any browser
    csv         one row a slide, for a spreadsheet
    fhir        a FHIR R4 bundle, preliminary until signed
    slides      a parcel for `edge-screen import` on a reviewer's laptop
    signatures  a parcel that brings the signed results back
    cells       signed cells, as `edge-convert train` reads them
    """
    if um_per_px is not None and kind != "cells":
        raise CallError("--um-per-px goes only with --format cells.")
    shelf = Shelf(only) if only else None
    with station_to_report() as station:
        if kind == "cells":
            scale = training_cells.UM_PER_PX if um_per_px is None else um_per_px
            station.transfer.export_cell_folder(out, slides, shelf, scale)
            click.echo(f"Wrote {printable(str(out))}. Train on it with --um-per-px {scale:g}.")
        else:
            written = station.transfer.export(kind, out, slides, shelf)
            click.echo(f"Wrote {printable(str(written))}.")
