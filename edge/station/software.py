"""Updating the rig from a kit, and going back. The kit's lib/updates.sh does the work."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from edge.base import kit_layout
from edge.base.errors import BundleError, CallError
from edge.base.i18n import _
from edge.bundle.files import DEFAULT_BUNDLE
from edge.station.root_side import RootSide
from edge.store import installed_bundles
from edge.store.store import Store

# As much of the list of checksums as the root side reads.
MAX_LIST_BYTES = 1_000_000
LOG_LINES = 12
# A release is named for its version and so many digits of its kit's identity.
NAME_DIGITS = 8


@dataclass(frozen=True)
class Kit:
    """Its `identity` is the checksum of its list of checksums."""

    version: str
    identity: str

    @property
    def release(self) -> str:
        return f"{self.version}-{self.identity[:NAME_DIGITS]}"

    def is_older_than(self, release: str) -> bool:
        def numbers(name: str) -> list[int]:
            return [int(number) for number in re.findall("[0-9]+", name.rpartition("-")[0])]

        return numbers(self.release) < numbers(release)


class ChangeState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    CUT_OFF = "cut-off"
    UNREADABLE = "unreadable"
    CHANGED = "changed"
    DAMAGED = "damaged"
    NO_ROOM = "no-room"
    OUTGROWN = "outgrown"
    FAILED = "failed"


@dataclass(frozen=True)
class SoftwareChange:
    """`subject` is a kit's identity, or the release that was gone back to. `log` is in English."""

    state: ChangeState
    is_update: bool
    subject: str
    at: str
    log: str


def read_kit(folder: Path) -> Kit:
    """Only enough to name it. The root side checks every file, in a copy of its own."""
    with (folder / "SHA256SUMS").open("rb") as file:
        listed = file.read(MAX_LIST_BYTES)
    with suppress(OSError):
        if (folder / "VERSION").is_file():
            with (folder / "VERSION").open("rb") as file:
                version = file.read(40)
            line = f"{hashlib.sha256(version).hexdigest()}  VERSION".encode()
            if line in listed.splitlines() and re.fullmatch(rb"[0-9][\w.+]*\n", version):
                return Kit(version.decode().strip(), hashlib.sha256(listed).hexdigest())
    raise CallError(_("The kit is damaged: copy it to the stick again."))


class Software:
    """`require_rest` raises while the rig is at work."""

    def __init__(self, store: Store, root_side: RootSide, require_rest: Callable[[], None]) -> None:
        self._store, self._root_side, self._require_rest = store, root_side, require_rest

    @property
    def current(self) -> str | None:
        return self._release(kit_layout.CURRENT_RELEASE)

    @property
    def previous(self) -> str | None:
        return self._release(kit_layout.PREVIOUS_RELEASE)

    @property
    def awaits_protection(self) -> bool:
        """Whether a read-only system was opened for an update, and is still open."""
        noted = os.path.exists(self._root_side.root / kit_layout.UNPROTECTED)
        return noted and not self._root_side.is_read_only

    def last_change(self) -> SoftwareChange | None:
        # Looked at first, since the outcome is noted before the process ends.
        at_work, note = self._is_at_work(), self._read(kit_layout.LAST_CHANGE)
        try:
            word, kind, subject, at = note.split()
            state = ChangeState(word)
        except ValueError:
            return None
        if state is ChangeState.RUNNING and not (at_work or self._is_at_work()):
            state = ChangeState.CUT_OFF
        log = self._read(kit_layout.LAST_CHANGE_LOG).splitlines()[-LOG_LINES:]
        return SoftwareChange(state, kind == "update", subject, at, "\n".join(log))

    def update(self, folder: Path, identity: str) -> None:
        """Returns once it has begun. Only a kit of the `identity` that was shown is installed."""
        if self._is_under_way(identity):
            return
        self._require_rest()
        if read_kit(folder).identity != identity:
            raise CallError(_("This is no longer the kit that was shown. Nothing was installed."))
        self._keep_shipped_bundle()
        self._root_side.ask("update", identity, str(folder))

    def roll_back(self, to: str) -> None:
        """Returns once it has begun."""
        if to == self.current or self._is_under_way(to):
            return
        self._require_rest()
        self._keep_shipped_bundle()
        self._root_side.ask("rollback", to)

    def _is_under_way(self, subject: str) -> bool:
        change = self.last_change()
        return bool(change and (change.state, change.subject) == (ChangeState.RUNNING, subject))

    def _keep_shipped_bundle(self) -> None:
        """Another release may ship another, and unfinished slides can go on only with their own."""
        with suppress(BundleError):  # Another release is how a damaged one is mended.
            installed_bundles.keep(self._store.folder, DEFAULT_BUNDLE)

    def _release(self, link: Path) -> str | None:
        """Its folder's name ends in a random suffix."""
        folder = os.path.realpath(self._root_side.root / link)
        return Path(folder).stem if os.path.isdir(folder) else None

    def _read(self, path: Path) -> str:
        with suppress(OSError):
            return (self._root_side.root / path).read_text(errors="replace")
        return ""

    def _is_at_work(self) -> bool:
        try:
            os.kill(int(self._read(kit_layout.CHANGING_PROCESS)), 0)
        except PermissionError:  # Signal 0 only asks whether it is there, and it is root's.
            return True
        except (OSError, ValueError):
            return False
        return True
