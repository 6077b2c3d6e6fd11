"""`edge-screen archive`."""

from pathlib import Path

import click

from edge.cli.progress import share_bar
from edge.cli.terminal import complain, note, printable
from edge.station.station import Station
from edge.transfer.backup.archive_folder import label_of


@click.command("archive")
@click.argument("slides", nargs=-1, metavar="[ID]...")
@click.option(
    "--to",
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="On another disk. The archive in it is added to, or made.",
)
def command(slides: tuple[str, ...], to: Path) -> None:
    """Move the pictures of these slides, or of all signed and void ones, to another disk.

    Results and reports stay here. `edge-screen recall` brings the pictures back.
    """
    keeping, moved, stayed = Station().safekeeping, [], 0
    unsaved = keeping.status().unsaved_work
    with share_bar(hidden=False) as (show, _say):
        for each in keeping.archiving(to, slides, show):
            if each.archive:
                moved.append(each)
                click.echo(printable(f"Archived {each.barcode}."))
            else:
                stayed += 1
                complain(f"Slide {each.barcode} was not archived. {each.obstacle}")
    freed_mb = sum(each.freed_bytes for each in moved) / 1e6
    click.echo(f"Slides archived: {len(moved)}. Freed: {freed_mb:.1f} MB.")
    if moved and (archive := moved[-1].archive):
        click.echo(printable(f"They are in {archive}. Write {label_of(archive)} on its disk."))
        if unsaved:
            note("Some work was in no backup on another disk, so its pictures have only this copy.")
        if keeping.shares_disk(archive):
            note(
                "That is the data folder's own disk, which therefore has no more room than before."
            )
    if stayed:
        raise SystemExit(1)
