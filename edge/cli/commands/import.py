"""`edge-screen import`."""

import sqlite3
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli.summary import print_table
from edge.cli.terminal import complain
from edge.store.database import data_folder, open_store
from edge.transfer.receiving import receive


@click.command("import")
@click.argument(
    "parcels",
    nargs=-1,
    required=True,
    metavar="PARCEL...",
    type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path),
)
def command(parcels: tuple[Path, ...]) -> None:
    """Take in slides or signatures from another store."""
    with open_store(data_folder()) as db:
        whole = [_take_in(db, path) for path in parcels]
    if not all(whole):
        raise SystemExit(1)


def _take_in(db: sqlite3.Connection, path: Path) -> bool:
    """Whether all of it came in. A bad parcel must not keep out the results in the others."""
    try:
        with path.open("rb") as file:
            receipts = receive(db, file)
    except CallError as error:
        complain(f"{path}: {error}")
        return False
    except OSError as error:
        complain(f"{path} cannot be read ({error.strerror or error}): copy it again.")
        return False
    print_table(("Slide", "What happened"), [(r.slide, r.message) for r in receipts])
    if refused := sum(receipt.slide_id is None for receipt in receipts):
        complain(f"{path}: {refused} of its {len(receipts)} slides did not come in.")
    return not refused
