"""`edge-screen recall`."""

from pathlib import Path

import click

from edge.base.mounts import MOUNT_ROOTS
from edge.cli.progress import share_bar
from edge.cli.terminal import printable
from edge.station.station import Station
from edge.transfer.drives import plugged_in


@click.command("recall")
@click.argument("slides", nargs=-1, required=True, metavar="ID...")
@click.option(
    "--from",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="An archive or a backup, or a folder that has one.  [default: the disks plugged in]",
)
def command(slides: tuple[str, ...], folders: tuple[Path, ...]) -> None:
    """Bring archived slides' pictures back."""
    keeping = (station := Station()).safekeeping
    places = folders or [drive.path for drive in plugged_in(MOUNT_ROOTS) if drive.readable]
    for slide_id in [*map(keeping.id_of, slides)]:
        with share_bar(hidden=False) as (show, _say):
            keeping.recall(slide_id, places, show)
        click.echo(printable(f"The pictures of {station.review.slide(slide_id).barcode} are here."))
