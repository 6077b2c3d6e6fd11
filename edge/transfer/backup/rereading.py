"""Reading a little of a backup's older runs again each time, since a stick decays in silence."""

from edge.base.errors import DamageError, NoKeyError
from edge.transfer.backup.backup_folder import BackupFolder
from edge.transfer.backup.layout import Place, slide_stem
from edge.transfer.record_files import DAMAGE

# With one slide for each two that are new, a backup still takes as long as the day's work.
FEWEST_SLIDES, NEW_FOR_EACH = 8, 2


def reread(backup: BackupFolder, start: Place, new_slides: int) -> tuple[Place, set[int] | None]:
    """Where to go on next time, and the slides that were found damaged, or None if any may be."""
    left, damaged = max(FEWEST_SLIDES, new_slides // NEW_FOR_EACH), set[int]()
    for run in range(start.run, backup.last + 1):
        if not (contents := backup.contents(run)):
            return Place(), None
        for at, entry in [*enumerate(contents.entries)][start.entry if run == start.run else 0 :]:
            if not left:
                return Place(run, at), damaged
            left -= 1
            if entry.uid and not _is_sound(backup, run, entry.number):
                damaged.add(entry.number)
    return Place(), damaged


def _is_sound(backup: BackupFolder, run: int, number: int) -> bool:
    folder, stem = backup.run(run), slide_stem(number)
    try:
        for start in folder.filed(stem).starts or ():
            folder.read(f"{stem}-{start}")
    except (DamageError, NoKeyError, *DAMAGE):
        return False
    return True
