"""A motorised stage's settings and count. They belong to this rig, and so are in no backup."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from edge.base.durable import make_folder, sync_folder, write_atomically
from edge.base.errors import CallError, DamageError, StoreError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.capture.stages.settings import Count, StageSettings


class StageFiles:
    """Whoever changes them holds the stage's lock."""

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder / "stage"
        self._settings, self._count = self._folder / "settings.json", self._folder / "count.json"
        self._stop = self._folder / "stop"

    @property
    def exist(self) -> bool:
        with suppress(OSError):
            return self._settings.exists()
        return False

    def settings(self) -> StageSettings | None:
        if not self.exist:
            return None
        try:
            return from_json(StageSettings, json.loads(self._settings.read_bytes()))
        except (OSError, ValueError, CallError) as error:
            message = _("The stage's settings cannot be read: set the stage up again.")
            raise DamageError(message) from error

    def keep_settings(self, settings: StageSettings) -> None:
        with self._writing():
            make_folder(self._folder)
            write_atomically(self._settings, json.dumps(asdict(settings), indent=1).encode())

    def count(self) -> Count | None:
        """A damaged count is none, so that the middle must be set again."""
        with suppress(OSError, ValueError):
            return from_json(Count, json.loads(self._count.read_bytes()))
        return None

    def keep_count(self, count: Count) -> None:
        with self._writing():
            write_atomically(self._count, json.dumps(asdict(count)).encode())

    def forget_count(self) -> None:
        self._remove(self._count)

    def forget(self) -> None:
        self._remove(self._count)
        self._remove(self._settings)

    def ask_to_stop(self) -> None:
        """Of the program that holds the stage."""
        with self._writing():
            self._stop.touch()

    def take_stop(self) -> bool:
        """Whether that has been asked since the last call."""
        with suppress(OSError):
            self._stop.unlink()
            return True
        return False

    def _remove(self, path: Path) -> None:
        with self._writing(), suppress(FileNotFoundError):
            path.unlink()
            sync_folder(self._folder)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = _("The stage's files cannot be written (%(why)s): check the disk.")
            raise StoreError(message % {"why": error.strerror}) from error
