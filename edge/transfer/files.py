"""Naming and writing exported files: safe on any disk, private, and whole or not there."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edge.base.durable import sync_folder
from edge.base.errors import CallError
from edge.store.location import FILE_NAME, HEAD_NOTE, LOSS_NOTE

# At up to 4 bytes each, and with what callers add, this stays under the usual 255 bytes.
MAX_NAME_LENGTH = 40
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt).", re.IGNORECASE)


def safe_name(text: str) -> str:
    """Letters and digits of any script, joined by hyphens. Different texts may share one."""
    kept = (
        char if unicodedata.category(char)[0] in "LMN" or char == "_" else " "
        for char in unicodedata.normalize("NFC", text)
    )
    name = "-".join("".join(kept).split())[:MAX_NAME_LENGTH].rstrip("-") or "_"
    return f"{name}_" if _WINDOWS_DEVICE.fullmatch(name) else name


def unused_path(folder: Path, stem: str, ending: str) -> Path:
    """The copy's number goes before the ending, so that `*-signatures.parcel` finds every copy."""
    path, copy = folder / f"{stem}{ending}", 1
    while os.path.lexists(path):
        copy += 1
        path = folder / f"{stem}-{copy}{ending}"
    return path


def check_folder_of(path: Path) -> None:
    if not path.parent.is_dir():
        raise CallError(f"There is no folder {path.parent} to write into.")


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it is on the disk when the block ends."""
    path = path.resolve()
    check_folder_of(path)
    if path.name.startswith((FILE_NAME, HEAD_NOTE, LOSS_NOTE)) or (
        path.exists() and not path.is_file()
    ):
        raise CallError(f"An export would destroy {path}: choose another name.")
    descriptor, partial = tempfile.mkstemp(".partial", ".", path.parent)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
    sync_folder(path.parent)
