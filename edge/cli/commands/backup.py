"""`edge-screen backup`."""

from pathlib import Path

import click

from edge.cli.audit_summary import print_audit
from edge.cli.progress import share_bar
from edge.cli.terminal import complain, note, printable
from edge.station.chore_reports import warnings_of
from edge.station.station import Station


@click.command("backup")
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
def command(folder: Path) -> None:
    """Add what is new to this store's backup at or in FOLDER, or begin one there, and check it.

    It may run during a scan. Accounts stay behind.
    """
    with share_bar(hidden=False) as (show, _say):
        backup = (station := Station()).safekeeping.back_up(folder, show)
    print_audit(f"what is new in {backup.folder}", backup.audit)
    click.echo(f"Wrote {printable(str(backup.folder))}.")
    if backup.same_disk:
        note("It is on the data folder's own disk, and is lost with it: copy it to another.")
    if not backup.audit.problems and station.scanning.catching_up.slide_ids():
        note("Captured fields that are still to be screened are not in it: back up again later.")
    for warning in (warnings := [*warnings_of(backup)]):
        (complain if warning.failed else note)(warning.message)
    if any(warning.failed for warning in warnings):
        raise SystemExit(1)
