"""`edge-screen backup`."""

from pathlib import Path

import click

from edge.cli.audit_summary import print_audit
from edge.cli.terminal import complain, note, printable
from edge.station.station import Station


@click.command("backup")
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
def command(folder: Path) -> None:
    """Copy the results to a new FOLDER, or to a new one inside it, and check the copy.

    It may run during a scan. Accounts stay behind.
    """
    backup = (station := Station()).transfer.back_up(folder)
    print_audit(backup.folder, backup.audit)
    click.echo(f"Wrote {printable(str(backup.folder))}.")
    if not backup.audit.problems and station.scanning.catching_up.slide_ids():
        note("Captured fields that are still to be screened are not in it: back up again later.")
    if backup.audit.problems or backup.loss:
        damaged = "The data folder is damaged, and so is this copy of it."
        complain(f"{backup.loss or damaged} Keep the older backups.")
        raise SystemExit(1)
