"""The programme's keys, in a file beside the store so that they outlive damage to it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base import locks
from edge.base.durable import make_folder, write_atomically
from edge.base.errors import CallError, NoKeyError, StoreError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.rules.programme_key import LAST_GENERATION, ProgrammeKey, key_name, typed_key
from edge.store.location import KEYS_FILE


@dataclass(frozen=True)
class _Written:
    current: str | None
    former: tuple[str, ...]


@dataclass(frozen=True)
class Keyring:
    """The `current` key seals. `former` ones, the latest last, only open what they sealed."""

    current: ProgrammeKey | None = None
    former: tuple[ProgrammeKey, ...] = ()

    @property
    def all(self) -> tuple[ProgrammeKey, ...]:
        return (*self.former, self.current) if self.current else self.former

    @property
    def no_newer(self) -> tuple[ProgrammeKey, ...]:
        """What the current key may seal. If it was stolen, it must not give its successor away."""
        most = self.current.generation if self.current else -1
        return tuple(key for key in self.all if key.generation <= most)

    def require_current(self) -> ProgrammeKey:
        if self.current is None:
            message = _(
                "Parcels, backups and archives are sealed with the programme's key, and there is"
                " none here: make it with `edge-screen key new`, or enter it with"
                " `edge-screen key use`."
            )
            raise NoKeyError(message)
        return self.current

    def opening(self, key_id: bytes) -> ProgrammeKey:
        if key := next((key for key in self.all if key.id == key_id), None):
            return key
        message = _(
            "It is sealed with key %(name)s, which is not here: enter that from its recovery sheet"
            " with `edge-screen key use`. Add --former if it is not the programme's latest."
        )
        raise NoKeyError(message % {"name": key_name(key_id)})

    def with_former(self, keys: Iterable[ProgrammeKey]) -> "Keyring":
        former = dict.fromkeys(key for key in (*self.former, *keys) if key != self.current)
        return Keyring(self.current, tuple(former))


class Keys:
    """No key is ever removed."""

    def __init__(self, data_folder: Path) -> None:
        self._folder, self._path = data_folder, data_folder / KEYS_FILE

    def ring(self) -> Keyring:
        try:
            written = from_json(_Written, json.loads(self._path.read_bytes()))
            current = typed_key(written.current) if written.current else None
            return Keyring(current, tuple(map(typed_key, written.former)))
        except (FileNotFoundError, NotADirectoryError):
            return Keyring()
        except (OSError, ValueError, CallError) as error:
            message = _(
                "The keys here are damaged: enter the key from its recovery sheet with"
                " `edge-screen key use`."
            )
            raise NoKeyError(message) from error

    def make(self) -> ProgrammeKey:
        """A new one, which is not yet in use or kept."""
        known: tuple[ProgrammeKey, ...] = ()
        with suppress(NoKeyError):
            known = self.ring().all
        latest = max((key.generation for key in known), default=-1)
        return ProgrammeKey(generation=min(latest + 1, LAST_GENERATION))

    def use(self, key: ProgrammeKey) -> Keyring:
        """From now on it seals."""
        return self._change(key, ())

    def add_former(self, keys: Iterable[ProgrammeKey]) -> Keyring:
        return self._change(None, keys)

    def _change(self, current: ProgrammeKey | None, former: Iterable[ProgrammeKey]) -> Keyring:
        with locks.keys_lock(self._folder):
            old = Keyring()
            with suppress(NoKeyError):
                old = self.ring()
            new = Keyring(current or old.current).with_former((*old.all, *former))
            if new != old:
                self._write(new, keep_old=not old.all)
        return new

    def _write(self, ring: Keyring, keep_old: bool) -> None:
        written = _Written(
            ring.current.text if ring.current else None, tuple(k.text for k in ring.former)
        )
        try:
            make_folder(self._folder)
            if keep_old and self._path.exists():  # Some of a damaged file's keys may be legible.
                self._path.replace(self._path.with_suffix(".damaged"))
            write_atomically(self._path, json.dumps(vars(written), indent=1).encode(), private=True)
        except OSError as error:
            message = _("The key cannot be kept (%(why)s): check the data disk.")
            raise StoreError(message % {"why": error.strerror}) from error
