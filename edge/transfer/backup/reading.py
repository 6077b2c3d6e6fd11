"""Reading what can be restored from: a backup, or a data folder, as release 0.2.0's backups are."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Protocol

from edge.base.errors import CallError, DamageError, StoreError
from edge.imaging.calibration import Calibration
from edge.store.copies import copy_of
from edge.store.location import FILE_NAME
from edge.store.slide_record import RECORD_VERSION, LearningRecord, SlideCopy
from edge.store.store import Store
from edge.transfer.backup import layout
from edge.transfer.backup.layout import CONTENTS_FILE, SLIDES_FOLDER, Contents, slide_file
from edge.transfer.record_files import DAMAGE, RecordReader


class Backup(Protocol):
    """What is damaged raises DamageError or one of `DAMAGE`, and the rest can still be read."""

    folder: Path

    def slides(self) -> dict[int, str]:
        """The barcodes by number, in order."""

    def slide(self, number: int) -> AbstractContextManager[SlideCopy]: ...

    def calibrations(self) -> Sequence[Calibration]: ...

    def learning(self) -> LearningRecord: ...


def is_data_folder(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


def is_backup(folder: Path) -> bool:
    has_slides = any((folder / SLIDES_FOLDER).glob("*.record"))
    return is_data_folder(folder) or (folder / CONTENTS_FILE).is_file() or has_slides


def check_is_backup(folder: Path) -> None:
    if not is_backup(folder):
        within = sorted(filter(is_backup, folder.glob("[!.]*/")))
        hint = (
            f"name one of those in it, such as {within[-1]}"
            if within
            else f"it has no {CONTENTS_FILE}"
        )
        raise CallError(f"{folder} is not a backup: {hint}.")


@contextmanager
def open_backup(folder: Path) -> Iterator[Backup]:
    """It is left exactly as it is."""
    check_is_backup(folder)
    if is_data_folder(folder):
        with (store := Store(folder, read_only=True)).snapshot():
            yield _DataFolder(store)
    else:
        yield BackupFolder(folder)


class BackupFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def contents(self) -> Contents:
        try:
            with self._records(CONTENTS_FILE) as records:
                return records.get(Contents, layout.CONTENTS)
        except DAMAGE as error:
            raise DamageError(f"{self.folder / CONTENTS_FILE} is damaged.") from error

    def slides(self) -> dict[int, str]:
        try:
            return dict(enumerate(self.contents.slides, 1))
        except DamageError:  # The slides' own files may still be sound.
            stems = (path.stem for path in (self.folder / SLIDES_FOLDER).glob("*.record"))
            return {n: f"#{n}" for n in sorted(int(stem) for stem in stems if stem.isdecimal())}

    @contextmanager
    def slide(self, number: int) -> Iterator[SlideCopy]:
        with self._records(slide_file(number)) as records:
            yield records.slide(layout.SLIDE)

    def calibrations(self) -> Sequence[Calibration]:
        if self.contents.calibrations is None:
            raise DamageError("Its calibrations were damaged when it was made: calibrate again.")
        return self.contents.calibrations

    def learning(self) -> LearningRecord:
        if self.contents.learning is None:
            raise DamageError("What its site had learnt was damaged when it was made.")
        return self.contents.learning

    @contextmanager
    def _records(self, name: str) -> Iterator[RecordReader]:
        path = self.folder / name
        try:
            with path.open("rb") as file:
                records = RecordReader(file)
                if records.get(int, layout.VERSION) > RECORD_VERSION:
                    raise StoreError(f"{path} was written by a later edge-screen: update this one.")
                yield records
        except OSError as error:  # One bad block of a stick must not keep out the other slides.
            raise DamageError(f"{path} cannot be read ({error.strerror}).") from error


class _DataFolder:
    def __init__(self, store: Store) -> None:
        self._store, self.folder = store, store.folder

    def slides(self) -> dict[int, str]:
        return {number: self._store.slides.name_of(number) for number in self._store.slides.ids()}

    def slide(self, number: int) -> AbstractContextManager[SlideCopy]:
        return nullcontext(copy_of(self._store, number))

    def calibrations(self) -> Sequence[Calibration]:
        return self._store.calibrations.all()

    def learning(self) -> LearningRecord:
        return self._store.learned.record()
