"""Release 0.2.0: its code, and the small synthetic store and bundle that it wrote."""

import io
import subprocess
from pathlib import Path

from edge.rules.programme_key import ProgrammeKey
from edge.store.keys import Keyring
from edge.transfer.sealed_parcels import PURPOSE
from edge.transfer.sealing import is_sealed, unseal

ROOT, COMMIT = Path(__file__).parents[1], "3ccc1cd"
RELEASED = ROOT / "tests" / "support" / "released" / "0.2.0"
KEY = ProgrammeKey(bytes(range(16)))


def checkout(commit: str, folder: Path) -> Path:
    """A new folder in which `python -m edge` is that commit's, with its bundle."""
    folder.mkdir()
    files = subprocess.check_output(["git", "archive", commit, "edge"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=files, cwd=folder, check=True)
    return folder


def plain_bytes(export: Path) -> bytes:
    """For comparing exports, since no two seals are alike."""
    file, plain = io.BytesIO(export.read_bytes()), io.BytesIO()
    if not is_sealed(file):
        return file.getvalue()
    unseal(Keyring(KEY), PURPOSE, file, plain)
    return plain.getvalue()
