"""Merging a backup into the store: its slides, and then its settings."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import EdgeError, NoRoomError
from edge.store.store import Store
from edge.transfer.backup.reading import open_backup
from edge.transfer.backup.restoring_settings import (
    restore_bundles,
    restore_calibrations,
    restore_learning,
)
from edge.transfer.backup.restoring_slides import restore_slides


@dataclass(frozen=True)
class Step:
    """Something that was done, or that `failed` and did not keep out the rest."""

    message: str
    failed: bool = False


def restore(store: Store, folder: Path, same_rig: bool) -> Generator[Step, None, None]:
    """Each step comes once it is durable."""
    with store.connected(), open_backup(folder) as backup:
        refused = partial = 0
        for receipt in restore_slides(store, backup, same_rig):
            refused += receipt.slide_id is None
            partial += bool(receipt.lost_pictures)
            yield Step(f"{receipt.barcode}: {receipt.message}")
        if refused:
            yield Step(f"{refused} of its slides did not come in.", failed=True)
        if partial:
            yield Step(f"{partial} of its slides came in without some pictures.", failed=True)
        failures = set()
        for part in (restore_bundles, restore_learning, restore_calibrations):
            try:
                yield from map(Step, part(store, backup, same_rig))
            except NoRoomError as error:
                failures.add(f"Some of its models or calibrations did not come in. {error}")
            except EdgeError as error:
                failures.add(str(error))
        yield from (Step(message, failed=True) for message in sorted(failures))
