"""What a backup holds besides slides: bundles, learnt versions and calibrations.

Bundles and versions are always kept, since slides name them. Nothing is put in use unless the
backup is this rig's own, and then only where this rig has not chosen for itself since. Each
function yields a sentence for each thing that it has done.
"""

from collections.abc import Iterator

from edge.store import installed_bundles, room
from edge.store.store import Store
from edge.transfer.backup.reading import Backup


def restore_bundles(store: Store, backup: Backup, same_rig: bool) -> Iterator[str]:
    data = store.folder
    for folder in installed_bundles.installed(backup.folder):
        if not installed_bundles.folder_of(data, folder.name).exists():
            room.check_room_to_copy(data, sum(path.stat().st_size for path in folder.iterdir()))
        if installed_bundles.keep(data, folder):
            yield f"Bundle {folder.name} is kept."
    if same_rig and not installed_bundles.has_chosen(data):
        current = installed_bundles.read_choice(backup.folder).current
        if current != installed_bundles.SHIPPED:
            installed_bundles.install(data, installed_bundles.folder_of(data, current))
            yield f"Bundle {current} is in use."


def restore_learning(store: Store, backup: Backup, same_rig: bool) -> Iterator[str]:
    learning, news, size = backup.learning(), [], 0
    with store.transaction():
        for record in learning.versions:
            if store.learned.keep(record):
                room.check_room_to_store(store.folder, size := size + len(record.hyperboxes))
                news.append(f"Learned version {record.version} is kept.")
        for bundle, version in learning.in_use.items():
            if same_rig and version and not store.learned.has_chosen(bundle):
                store.learned.use(bundle, version)
                news.append(f"Learned version {version} is in use.")
    yield from news


def restore_calibrations(store: Store, backup: Backup, same_rig: bool) -> Iterator[str]:
    if same_rig:
        held = store.calibrations.objectives()
        for calibration in backup.calibrations():
            if calibration.objective not in held:
                room.check_room_to_store(store.folder, len(calibration.empty_field))
                store.calibrations.save(calibration)
                yield f"Objective {calibration.objective} is calibrated."
    elif (
        installed_bundles.has_chosen(backup.folder)
        or backup.calibrations()
        or backup.learning().in_use
    ):
        yield "Its calibrations and models are put in use only with --same-rig."
