"""Encrypting and authenticating a stream with the programme's key.

A sealed file is a heading that names its key, and then one Cobblestone-128 message
(c2sp.org/chunked-encryption). The heading and the file's purpose are that message's context, so a
file cannot be passed off as another.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from cryptography.cobblestone import Cobblestone128Decryptor, Cobblestone128Encryptor
from cryptography.exceptions import InvalidTag

from edge.rules.programme_key import ID_BYTES, ProgrammeKey
from edge.store.keys import Keyring

MAGIC = b"edge-screen sealed 1\n"
_CHUNK_BYTES = 2**20


class BrokenSealError(ValueError):
    """A file has been changed or cut short since it was sealed."""


def _heading(key_id: bytes) -> bytes:
    """With a checksum, so that damage here is not taken for a key that must be looked for."""
    return MAGIC + key_id + zlib.crc32(key_id).to_bytes(4)


class _Sealing(io.RawIOBase):
    def __init__(self, encryptor: Cobblestone128Encryptor, out: IO[bytes]) -> None:
        self._encryptor, self._out, self._length = encryptor, out, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._length

    def write(self, content: Any) -> int:
        self._out.write(self._encryptor.update(content))
        self._length += len(content)
        return len(content)


@contextmanager
def sealing(key: ProgrammeKey, purpose: str, out: IO[bytes]) -> Iterator[IO[bytes]]:
    """What is written to it reaches `out` sealed. If the block fails, the seal is never closed."""
    heading = _heading(key.id)
    encryptor = Cobblestone128Encryptor(key.secret, heading + purpose.encode())
    out.write(heading)
    yield cast(IO[bytes], _Sealing(encryptor, out))
    out.write(encryptor.finalize())


def is_sealed(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(len(MAGIC)) == MAGIC


def _key_of(ring: Keyring, file: IO[bytes]) -> ProgrammeKey:
    file.seek(0)
    heading = file.read(len(_heading(bytes(ID_BYTES))))
    if heading != _heading(key_id := heading[len(MAGIC) :][:ID_BYTES]):
        raise BrokenSealError("its heading is damaged")
    return ring.opening(key_id)


def unseal(ring: Keyring, purpose: str, file: IO[bytes], out: IO[bytes]) -> ProgrammeKey:
    """None of `out` is to be used unless this returns, with the key that sealed it."""
    key = _key_of(ring, file)
    decryptor = Cobblestone128Decryptor(key.secret, _heading(key.id) + purpose.encode())
    try:
        while chunk := file.read(_CHUNK_BYTES):
            out.write(decryptor.update(chunk))
        out.write(decryptor.finalize())
    except InvalidTag as error:
        raise BrokenSealError("its seal is broken") from error
    return key
