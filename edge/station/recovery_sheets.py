"""Keys that are being copied onto a recovery sheet. A new one must be typed back to be used."""

import secrets
import time
from dataclasses import dataclass

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.programme_key import ProgrammeKey, typed_key
from edge.store.keys import Keys

# Long enough to find a pen. A screen that is left alone then gives the key away no more.
SHOWN_FOR_S = 20 * 60


@dataclass(frozen=True)
class Sheet:
    key: ProgrammeKey
    is_new: bool
    begun_s: float


class RecoverySheets:
    """Each is known by a token, which only the browser of whoever asked for it has."""

    def __init__(self, keys: Keys) -> None:
        self._keys, self._sheets = keys, dict[str, Sheet]()

    def begin(self, new: bool) -> str:
        """For a new key, or for the one in use."""
        key = self._keys.make() if new else self._keys.ring().require_current()
        self._sheets[token := secrets.token_urlsafe()] = Sheet(key, new, time.monotonic())
        return token

    def get(self, token: str) -> Sheet | None:
        sheet = self._sheets.get(token)
        return sheet if sheet and time.monotonic() - sheet.begun_s < SHOWN_FOR_S else None

    def confirm(self, sheet: Sheet, typed: str) -> None:
        if typed_key(typed) != sheet.key:
            raise CallError(_("That is another key: type the one that you have just written down."))
        if sheet.is_new:
            self._keys.use(sheet.key)

    def end(self, token: str) -> None:
        self._sheets.pop(token, None)
