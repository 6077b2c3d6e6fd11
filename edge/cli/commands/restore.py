"""`edge-screen restore`."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import click

from edge.base.errors import CallError, EdgeError
from edge.cli.terminal import complain, printable
from edge.store.database import data_folder, open_store, read_store
from edge.transfer.backup import restored_settings
from edge.transfer.backup.restoring import restore_slides
from edge.transfer.backup.verifying import check_is_backup


@click.command("restore")
@click.argument(
    "backups",
    nargs=-1,
    required=True,
    metavar="BACKUP...",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--same-rig",
    is_flag=True,
    help="These are this microscope's own backups: also use their calibrations and models.",
)
def command(backups: tuple[Path, ...], same_rig: bool) -> None:
    """Merge backups into the store. Nothing stored is replaced, and twice changes nothing."""
    for source in backups:
        check_is_backup(source)
        if source.resolve() == data_folder().resolve():
            raise CallError(f"{source} is the data folder itself: name a backup.")
    with open_store(data_folder()) as db:
        whole = [_restore(db, source, same_rig) for source in backups]
    if not all(whole):
        raise SystemExit(1)


def _restore(db: sqlite3.Connection, source: Path, same_rig: bool) -> bool:
    """Whether all of it came in. A bad backup must not keep out the results in the others."""
    click.echo(printable(f"From {source}"))
    try:
        with read_store(source) as backup:
            refused = 0
            for receipt in restore_slides(db, backup, same_rig):
                click.echo(printable(f"  {receipt.slide}: {receipt.message}"))
                refused += receipt.slide_id is None
            if refused:
                complain(f"{source}: {refused} of its slides did not come in.")
            parts = [
                restored_settings.restore_bundles(db, source, same_rig),
                restored_settings.restore_learning(db, backup, same_rig),
            ]
            if same_rig:
                parts.append(restored_settings.restore_calibrations(db, backup))
            elif restored_settings.has_settings(backup, source):
                click.echo("  Its calibrations and models are put in use only with --same-rig.")
            failed = sum(not _report(source, part) for part in parts)
            return not (refused or failed)
    except EdgeError as error:
        complain(str(error))
        return False


def _report(source: Path, news: Iterator[str]) -> bool:
    try:
        for line in news:
            click.echo(printable(f"  {line}"))
    except EdgeError as error:
        complain(f"{source}: {error}")
        return False
    return True
