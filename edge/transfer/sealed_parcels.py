"""Opening a parcel's seal. All of it is read and checked before any slide comes in."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from edge.base.errors import CallError, UnsealedError
from edge.base.i18n import _
from edge.store import room
from edge.store.keys import Keyring
from edge.store.spool import spool_of
from edge.store.store import Store
from edge.transfer.parcel import MAX_PARCEL_MB, Parcel
from edge.transfer.record_files import MAX_BYTES_MB
from edge.transfer.sealing import BrokenSealError, is_sealed, unseal

PURPOSE = "parcel"


@contextmanager
def opened(store: Store, file: IO[bytes], unsealed: bool) -> Iterator[tuple[IO[bytes], str | None]]:
    """The parcel itself, and any reason to trust it less. It may be `unsealed` only if so said."""
    if (size := file.seek(0, io.SEEK_END)) > (MAX_PARCEL_MB + MAX_BYTES_MB) * 1e6:
        raise CallError(_("A parcel is at most %(most)d MB.") % {"most": MAX_PARCEL_MB})
    if not (sealed := is_sealed(file)) and not unsealed:
        Parcel(file)  # So that nobody is asked to vouch for what is no parcel.
        message = _(
            "This parcel has no seal, so anyone could have written it. If it is from an older"
            " edge-screen and you know who brought it, take it in with --unsealed."
        )
        raise UnsealedError(message)
    room.check_room_to_upload(store.folder, size, copies=1)
    (spool := spool_of(store.folder)).mkdir(mode=0o700, exist_ok=True)
    # A parcel of signatures stays in memory, and so gets in however full the disk is.
    with SpooledTemporaryFile(round(room.SMALL_UPLOAD_MB * 1e6), dir=str(spool)) as plain:
        if sealed:
            yield plain, _unseal(store.keys.ring(), file, plain)
        else:
            file.seek(0)
            shutil.copyfileobj(file, plain)
            yield plain, _("It came with no seal.")


def _unseal(ring: Keyring, file: IO[bytes], plain: IO[bytes]) -> str | None:
    try:
        key = unseal(ring, PURPOSE, file, plain)
    except BrokenSealError as error:
        message = _(
            "This parcel has been changed or damaged since it was sealed, so none of it came in:"
            " export it again."
        )
        raise CallError(message) from error
    replaced = _("It was sealed with key %(name)s, which is no longer the one in use here.")
    return None if key == ring.current else replaced % {"name": key.name}
