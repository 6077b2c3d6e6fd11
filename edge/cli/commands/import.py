"""`edge-screen import`."""

from functools import partial
from pathlib import Path

import click

from edge.base.errors import CallError, DriveError, NoRoomError
from edge.base.mounts import Disk
from edge.cli.summary import print_table
from edge.cli.terminal import complain
from edge.station.station import Station
from edge.transfer.parcel_file import take_in_from


@click.command("import")
@click.argument(
    "parcels",
    nargs=-1,
    required=True,
    metavar="PARCEL...",
    type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path),
)
@click.option(
    "--unsealed", is_flag=True, help="Also take parcels of release 0.2.0, which anyone could forge."
)
def command(parcels: tuple[Path, ...], unsealed: bool) -> None:
    """Take in slides or signatures from another store."""
    with (station := Station()).connected():
        whole = [_take_in(station, path, unsealed) for path in parcels]
    if not all(whole):
        raise SystemExit(1)


def _take_in(station: Station, path: Path, unsealed: bool) -> bool:
    """Whether all of it came in. A bad parcel must not keep out the results in the others."""
    take_in = partial(station.transfer.take_in, unsealed=unsealed)
    try:
        receipts = take_in_from(path, Disk.holding(path), take_in)
    except CallError as error:
        complain(f"{path}: {error}")
        return False
    except (DriveError, NoRoomError) as error:
        complain(f"{error} None of it came in.")
        return False
    print_table(("Slide", "What happened"), [(r.barcode, r.message) for r in receipts])
    if refused := sum(receipt.slide_id is None for receipt in receipts):
        complain(f"{path}: {refused} of its {len(receipts)} slides did not come in.")
    return not refused
