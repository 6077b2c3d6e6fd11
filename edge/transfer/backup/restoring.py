"""Merging a backup into the store: its slides, and then its settings."""

from collections.abc import Generator
from pathlib import Path

from edge.base.errors import EdgeError, NoRoomError
from edge.base.i18n import _
from edge.store.store import Store
from edge.transfer.backup import restoring_settings
from edge.transfer.backup.reading import open_backup
from edge.transfer.backup.restoring_slides import restore_slides
from edge.transfer.steps import Progress, Step, unwatched


def restore(
    store: Store, folder: Path, same_rig: bool, progress: Progress = unwatched
) -> Generator[Step, None, None]:
    """Each step comes once it is durable."""
    with open_backup(folder, store.keys.ring()) as backup, store.connected():
        refused = partial = 0
        for receipt in restore_slides(store, backup, same_rig, progress):
            refused += receipt.slide_id is None
            partial += bool(receipt.lost_pictures)
            yield Step(f"{receipt.barcode}: {receipt.message}", notable=receipt.needs_attention)
        yield from (Step(remark, notable=True) for remark in backup.remarks())
        failures = backup.problems()
        if any(map(backup.doubts, backup.slides())):
            failures.append(_("Some of its slides are damaged: restore another backup as well."))
        if refused:
            failures.append(_("%(count)d of its slides did not come in.") % {"count": refused})
        if partial:
            message = _("%(count)d of its slides came in without some pictures.")
            failures.append(message % {"count": partial})
        for part in restoring_settings.PARTS:
            try:
                if settings := backup.settings():
                    yield from map(Step, part(store, backup, settings, same_rig))
            except NoRoomError as error:
                message = _("Some of its models or calibrations did not come in. %(why)s")
                failures.append(message % {"why": error})
            except EdgeError as error:
                failures.append(str(error))
        yield from (Step(message, failed=True) for message in dict.fromkeys(failures))
