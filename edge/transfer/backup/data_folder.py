"""Reading a data folder as a backup, which is what release 0.2.0's backups are."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from edge.base.errors import EdgeError
from edge.store import installed_bundles
from edge.store.copies import copy_of
from edge.store.slide_record import SlideCopy
from edge.store.store import Store
from edge.transfer.backup.layout import RigSettings

T = TypeVar("T")


def _if_sound(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except EdgeError:
        return None


def settings_of(store: Store) -> RigSettings:
    data = store.folder
    chosen = installed_bundles.has_chosen(data)
    return RigSettings(
        calibrations=_if_sound(lambda: tuple(store.calibrations.all())),
        learning=_if_sound(store.learned.record),
        bundles=tuple(folder.name for folder in installed_bundles.installed(data)),
        bundle_in_use=_if_sound(
            lambda: installed_bundles.read_choice(data).current if chosen else None
        ),
        laboratory=_if_sound(lambda: store.laboratory.name) or "",
        choices=_if_sound(store.settings.choices),
        former_keys=_if_sound(lambda: tuple(key.text for key in store.keys.ring().no_newer)) or (),
    )


class DataFolder:
    """Use it within one of the store's snapshots. `loss` is its warning of lost work, if any."""

    is_archive = is_sealed = False

    def __init__(self, store: Store, loss: str | None) -> None:
        self._store, self.folder, self._loss = store, store.folder, loss

    def problems(self) -> list[str]:
        return [self._loss] if self._loss else []

    def remarks(self) -> list[str]:
        return []

    def slides(self) -> dict[int, str]:
        return {number: self._store.slides.name_of(number) for number in self._store.slides.ids()}

    def numbers_of(self, uid: str) -> list[int]:
        return [number] if (number := self._store.slides.with_uid(uid)) else []

    def slide(self, number: int) -> SlideCopy:
        return copy_of(self._store, number)

    def doubts(self, number: int) -> list[str]:
        return []

    def settings(self) -> RigSettings:
        return settings_of(self._store)

    def bundle(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(installed_bundles.folder_of(self.folder, name))
