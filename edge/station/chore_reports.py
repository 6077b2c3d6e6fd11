"""Each chore as work for the background, which says what it did in words for a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.base.i18n import _, ngettext
from edge.station.safekeeping import Safekeeping
from edge.store.audit import Audit
from edge.transfer.backup.archive_folder import label_of
from edge.transfer.backup.writing import WrittenBackup
from edge.transfer.steps import Progress, Step


def _problems(audit: Audit) -> Iterator[Step]:
    for problem in audit.problems:
        yield Step(f"{problem.slide}: " * bool(problem.slide) + problem.detail, failed=True)


def warnings_of(backup: WrittenBackup) -> Iterator[Step]:
    if backup.decayed:
        message = _(
            "Older files of this backup were found damaged, and their slides were written again."
            " Its disk is failing: back up to another."
        )
        yield Step(message, failed=True)
    if backup.bare:
        message = ngettext(
            "%(num)d archived slide was written without its pictures. Guard its disk.",
            "%(num)d archived slides were written without their pictures. Guard their disk.",
            backup.bare,
        )
        yield Step(message % {"num": backup.bare}, notable=True)
    if backup.audit.problems or backup.loss:
        damaged = _("The data folder is damaged, and so is this copy of it.")
        yield Step(f"{backup.loss or damaged} " + _("Keep the older backups."), failed=True)


def back_up(keeping: Safekeeping, out: Path, progress: Progress) -> Iterator[Step]:
    backup = keeping.back_up(out, progress)
    yield from _problems(backup.audit)
    yield from warnings_of(backup)
    message = ngettext(
        "The backup on %(drive)s is up to date: %(num)d slide was added or changed.",
        "The backup on %(drive)s is up to date: %(num)d slides were added or changed.",
        backup.audit.slides,
    )
    if not backup.audit.problems:
        yield Step(message % {"drive": out.name, "num": backup.audit.slides})
    yield Step(_("You can pull the stick out."))


def verify(keeping: Safekeeping, backup: Path | None, progress: Progress) -> Iterator[Step]:
    audit = keeping.verify(backup, progress)
    yield from _problems(audit)
    if audit.problems and backup:
        yield Step(_("Do not rely on this disk: back up to another."), notable=True)
    elif audit.problems:
        message = _(
            "Restore the last backup, which replaces damaged pictures, and check again. If damage"
            " remains, ask whoever installed the rig."
        )
        yield Step(message, notable=True)
    else:
        message = ngettext(
            "%(num)d slide was checked. All is intact.",
            "%(num)d slides were checked. All is intact.",
            audit.slides,
        )
        yield Step(message % {"num": audit.slides})


def restore(keeping: Safekeeping, backup: Path, own: bool, progress: Progress) -> Iterator[Step]:
    yield from keeping.restoring(backup, own, progress)
    yield Step(_("You can pull the stick out."))


def archive(keeping: Safekeeping, to: Path, progress: Progress) -> Iterator[Step]:
    """What has been moved is said even if the disk then fills up, or is pulled out."""
    count, freed_bytes, label = 0, 0, ""

    def moved_so_far() -> Iterator[Step]:
        message = ngettext(
            "%(num)d slide was archived, which freed %(freed).1f MB.",
            "%(num)d slides were archived, which freed %(freed).1f MB.",
            count,
        )
        yield Step(message % {"num": count, "freed": freed_bytes / 1e6})
        if label:
            message = _("Write “%(label)s” on the disk, and keep it safe: it has their pictures.")
            yield Step(message % {"label": label}, notable=True)

    try:
        for moved in keeping.archiving(to, progress=progress):
            if moved.archive:
                count, label = count + 1, label_of(moved.archive)
                freed_bytes += moved.freed_bytes
            else:
                yield Step(f"{moved.barcode}: {moved.obstacle}", failed=True)
    except Exception:
        yield from moved_so_far()
        raise
    yield from moved_so_far()


def recall(
    keeping: Safekeeping, slide_id: int, folders: Sequence[Path], progress: Progress
) -> Iterator[Step]:
    keeping.recall(slide_id, folders, progress)
    yield Step(_("Its pictures are back."))
