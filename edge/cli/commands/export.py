"""`edge-screen export`."""

from pathlib import Path

import click

from edge.base.errors import CallError
from edge.base.periods import Period
from edge.cli import language
from edge.cli.reporting import station_to_report
from edge.cli.terminal import note, printable
from edge.store.worklist import Shelf
from edge.transfer import training_cells
from edge.transfer.formats import FORMATS
from edge.transfer.parcel import MAX_PARCEL_MB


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
@click.option(
    "--since",
    metavar="DAY",
    help="Only slides scanned, marked, signed or corrected from this day on.",
)
@click.option("--until", metavar="DAY", help="And no later than this day, as YYYY-MM-DD.")
@click.option(
    "--split-mb",
    type=click.IntRange(1, MAX_PARCEL_MB),
    default=MAX_PARCEL_MB,
    show_default=True,
    metavar="N",
    help="Write several files where one would be larger than this.",
)
@language.option
def command(
    slides: tuple[str, ...],
    kind: str,
    out: Path,
    only: str | None,
    um_per_px: float | None,
    since: str | None,
    until: str | None,
    split_mb: int,
) -> None:
    """Export the slides with these IDs, or all of them.

    \b
    html        reports with the gallery, for any browser
    csv         one row a slide, for a spreadsheet
    fhir        a FHIR R4 bundle, preliminary until signed
    slides      a sealed parcel for `edge-screen import` on a reviewer's laptop
    signatures  a sealed parcel that brings the signed results back
    cells       signed cells, as `edge-convert train` reads them
    """
    if um_per_px is not None and kind != "cells":
        raise CallError("--um-per-px goes only with --format cells.")
    shelf, period = Shelf(only) if only else None, Period.typed(since, until)
    with station_to_report() as station:
        if kind == "cells":
            scale = training_cells.UM_PER_PX if um_per_px is None else um_per_px
            station.transfer.export_cell_folder(out, slides, shelf, scale, period)
            click.echo(f"Wrote {printable(str(out))}. Train on it with --um-per-px {scale:g}.")
        else:
            with station.snapshot():
                export = station.transfer.plan(kind, slides, shelf, period, split_mb)
                for part in export.parts:
                    click.echo(f"Wrote {printable(str(station.transfer.export_part(part, out)))}.")
            if export.archived:
                note(
                    f"Archived slides left out: {export.archived}. `edge-screen recall` gets them."
                )
