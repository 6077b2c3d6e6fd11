"""What a backup holds besides slides: keys, bundles, learnt versions, calibrations and choices.

Keys, bundles and versions are always kept, since slides and archives need them. Nothing is put in
use unless the backup is this rig's own, and then only where this rig has not chosen for itself
since. Each function yields a sentence for each thing that it has done.
"""

from collections.abc import Iterator

from edge.base.errors import DamageError
from edge.base.i18n import _
from edge.rules.programme_key import typed_key
from edge.store import installed_bundles, room
from edge.store.store import Store
from edge.transfer.backup.layout import RigSettings
from edge.transfer.backup.reading import Backup


def _keys(store: Store, backup: Backup, settings: RigSettings, same_rig: bool) -> Iterator[str]:
    """Whoever could put a key in an unsealed folder could then seal parcels with it."""
    new = {*map(typed_key, settings.former_keys)} - {*store.keys.ring().all}
    if new and backup.is_sealed:
        store.keys.add_former(new)
        yield _("The programme's earlier keys are kept, to open what they sealed.")


def _bundles(store: Store, backup: Backup, settings: RigSettings, same_rig: bool) -> Iterator[str]:
    data, current = store.folder, settings.bundle_in_use
    for name in settings.bundles:
        with backup.bundle(name) as folder:
            if not installed_bundles.folder_of(data, name).exists():
                room.check_room_to_copy(data, sum(path.stat().st_size for path in folder.iterdir()))
            if installed_bundles.keep(data, folder):
                yield _("Bundle %(name)s is kept.") % {"name": name}
    unchosen = same_rig and not installed_bundles.has_chosen(data)
    if unchosen and current and current != installed_bundles.SHIPPED:
        installed_bundles.install(data, installed_bundles.folder_of(data, current))
        yield _("Bundle %(name)s is in use.") % {"name": current}


def _learning(store: Store, _from: Backup, settings: RigSettings, same_rig: bool) -> Iterator[str]:
    learning, news, size = settings.learning, [], 0
    if learning is None:
        raise DamageError(_("What its site had learnt is damaged."))
    with store.transaction():
        for record in learning.versions:
            if store.learned.keep(record):
                room.check_room_to_store(store.folder, size := size + len(record.hyperboxes))
                news.append(_("Learned version %(name)s is kept.") % {"name": record.version})
        for bundle, version in learning.in_use.items():
            if same_rig and version and not store.learned.has_chosen(bundle):
                store.learned.use(bundle, version)
                news.append(_("Learned version %(name)s is in use.") % {"name": version})
    yield from news


def _calibrations(
    store: Store, _from: Backup, settings: RigSettings, same_rig: bool
) -> Iterator[str]:
    learnt = settings.learning
    if same_rig:
        if settings.calibrations is None:
            raise DamageError(_("Its calibrations are damaged: calibrate again."))
        held = store.calibrations.objectives()
        for calibration in settings.calibrations:
            if calibration.objective not in held:
                room.check_room_to_store(store.folder, len(calibration.empty_field))
                store.calibrations.save(calibration)
                yield _("Objective %(name)s is calibrated.") % {"name": calibration.objective}
    elif settings.bundle_in_use or settings.calibrations or (learnt and learnt.in_use):
        yield _("Its calibrations and models are not put in use, since it may be another rig's.")


def _choices(store: Store, _from: Backup, settings: RigSettings, same_rig: bool) -> Iterator[str]:
    if same_rig:
        store.settings.adopt(settings.choices or {})
        if settings.laboratory and not store.laboratory.name:
            store.laboratory.rename(settings.laboratory)
            yield _("The laboratory is named %(name)s.") % {"name": settings.laboratory}


PARTS = (_keys, _bundles, _learning, _calibrations, _choices)
