"""Folders for files that have been sent and are not screened yet. None outlives its use."""

import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from edge.base import locks
from edge.store import room

_PREFIX = "arriving-"


def spool_of(data_folder: Path) -> Path:
    """For files on their way in or out. It is private, and not in memory as /tmp may be."""
    return data_folder / "spool"


def remove_abandoned(data_folder: Path) -> None:
    """What a power cut left. A scanner's file can be gigabytes, and show a patient's name."""
    for folder in spool_of(data_folder).glob(f"{_PREFIX}*"):
        if not locks.is_held(folder / "lock"):
            shutil.rmtree(folder, ignore_errors=True)


class Arrivals:
    """Its `files` are removed when it is closed, by any thread."""

    def __init__(self, data_folder: Path) -> None:
        self._data_folder, self._held = data_folder, ExitStack()
        (spool := spool_of(data_folder)).mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=spool))
        self._held.callback(shutil.rmtree, folder, ignore_errors=True)
        self._held.enter_context(locks.working_in(folder / "lock"))
        self.files = folder / "files"
        self.files.mkdir()

    def add(self, name: str, content: IO[bytes], size: int) -> Path:
        """`name` is a safe path within it. A file that does not arrive whole is not kept."""
        room.check_room_to_upload(self._data_folder, size, 1)
        (path := self.files / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        except BaseException:
            with suppress(OSError):
                path.unlink()
            raise
        return path

    def close(self) -> None:
        self._held.close()
