"""The small synthetic store and bundle that release 0.2.0 wrote, which are quick to work with."""

import io
from pathlib import Path

from edge.rules.programme_key import ProgrammeKey
from edge.store.keys import Keyring
from edge.transfer.sealed_parcels import PURPOSE
from edge.transfer.sealing import is_sealed, unseal

RELEASED = Path(__file__).parents[1] / "tests" / "support" / "released" / "0.2.0"
KEY = ProgrammeKey(bytes(range(16)))


def plain_bytes(export: Path) -> bytes:
    """For comparing exports, since no two seals are alike."""
    file, plain = io.BytesIO(export.read_bytes()), io.BytesIO()
    if not is_sealed(file):
        return file.getvalue()
    unseal(Keyring(KEY), PURPOSE, file, plain)
    return plain.getvalue()
