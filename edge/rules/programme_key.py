"""A programme's key, and how it is written so that a person can copy it without a slip."""

import base64
import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass, field

from edge.base.errors import CallError
from edge.base.i18n import _

SECRET_BYTES, CHECK_BYTES, ID_BYTES = 16, 3, 8
SIGNS, GROUP = 32, 4
MAX_TYPED, LAST_GENERATION = 200, 255
# Crockford's base 32, which has no I, L, O or U to mistake for another sign.
_RFC_4648, _WRITTEN = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_TO_WRITTEN = str.maketrans(_RFC_4648, _WRITTEN)
_FROM_WRITTEN = str.maketrans(_WRITTEN + "OIL", _RFC_4648 + "ABB")


def _hash(purpose: bytes, secret: bytes, length: int) -> bytes:
    return hashlib.sha256(b"edge-screen key " + purpose + secret).digest()[:length]


@dataclass(frozen=True)
class ProgrammeKey:
    """Its `generation` is above that of every key that was known where it was made."""

    secret: bytes = field(repr=False, default_factory=lambda: secrets.token_bytes(SECRET_BYTES))
    generation: int = 0

    @property
    def id(self) -> bytes:
        """It says which key a file needs, and nothing of the key."""
        return _hash(b"id", self.secret, ID_BYTES)

    @property
    def name(self) -> str:
        return key_name(self.id)

    @property
    def text(self) -> str:
        content = self.secret + bytes([self.generation])
        checked = content + _hash(b"check", content, CHECK_BYTES)
        signs = base64.b32encode(checked).decode().translate(_TO_WRITTEN)
        return "-".join(signs[at : at + GROUP] for at in range(0, SIGNS, GROUP))


def key_name(key_id: bytes) -> str:
    """What people call a key by. It stands on its recovery sheet."""
    return key_id[:3].hex()


def typed_key(text: str) -> ProgrammeKey:
    """In any letter case, and with any spaces or dashes."""
    signs = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text[:MAX_TYPED])).upper()
    if len(text) > MAX_TYPED or len(signs) != SIGNS:
        message = _("A key is %(count)d letters and digits: type it all from its recovery sheet.")
        raise CallError(message % {"count": SIGNS})
    if re.fullmatch(f"[{_WRITTEN}OIL]+", signs):
        checked = base64.b32decode(signs.translate(_FROM_WRITTEN))
        if checked[-CHECK_BYTES:] == _hash(b"check", checked[:-CHECK_BYTES], CHECK_BYTES):
            return ProgrammeKey(checked[:SECRET_BYTES], checked[SECRET_BYTES])
    raise CallError(_("That key has a typing mistake: check it against its recovery sheet."))
