"""`edge-screen import`."""

from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli.summary import print_table
from edge.cli.terminal import complain
from edge.station.station import Station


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
    with (station := Station()).connected():
        whole = [_take_in(station, path) for path in parcels]
    if not all(whole):
        raise SystemExit(1)


def _take_in(station: Station, path: Path) -> bool:
    """Whether all of it came in. A bad parcel must not keep out the results in the others."""
    try:
        with path.open("rb") as file:
            receipts = station.transfer.take_in(file)
    except CallError as error:
        complain(f"{path}: {error}")
        return False
    except OSError as error:
        complain(f"{path} cannot be read ({error.strerror or error}): copy it again.")
        return False
    print_table(("Slide", "What happened"), [(r.barcode, r.message) for r in receipts])
    if refused := sum(receipt.slide_id is None for receipt in receipts):
        complain(f"{path}: {refused} of its {len(receipts)} slides did not come in.")
    return not refused
