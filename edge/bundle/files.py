"""A bundle on disk: a folder of TFLite files and a manifest, all under checksums."""

import hashlib
import os
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from edge.base.durable import sync_folder, write_atomically
from edge.base.errors import BundleError, CallError
from edge.base.i18n import _
from edge.bundle.manifest import Manifest, parse_manifest

DEFAULT_BUNDLE = Path(__file__).parents[1] / "default_bundle"
MANIFEST = "manifest.json"
MANIFEST_CHECKSUM = "manifest.sha256"
# Room for three large networks in float16; a Raspberry Pi could not hold much more.
MAX_BUNDLE_MB = 1000
MAX_MANIFEST_MB = 5


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Bundle:
    """The manifest's checksum is the bundle's `identity`, since it covers every other file's.

    `manifest_text` is kept as it was written, which a later release would not write the same.
    """

    manifest: Manifest
    files: Mapping[str, bytes]
    identity: str
    manifest_text: bytes


def seal(manifest: Manifest, files: Mapping[str, bytes]) -> Bundle:
    checksums = {name: _sha256(content) for name, content in sorted(files.items())}
    sealed = replace(manifest, checksums=checksums)
    text = sealed.to_json().encode()
    return Bundle(sealed, files, _sha256(text), text)


def load_bundle(folder: Path) -> Bundle:
    """Read a bundle into memory, so that the bytes that run are the bytes that were checked."""
    if not folder.exists():
        raise CallError(_("There is no bundle at %(folder)s.") % {"folder": folder})
    if not folder.is_dir():
        raise BundleError(
            _("%(folder)s is a file, and a bundle is a folder: name that, unpacked.")
            % {"folder": folder}
        )
    try:
        return _load(folder)
    except OSError as error:
        cause = f"{Path(error.filename or folder).name}: {error.strerror}"
    except ValueError as error:
        cause = str(error)
    raise BundleError(
        _("%(folder)s is damaged or is not a bundle (%(cause)s): copy it again.")
        % {"folder": folder, "cause": cause}
    )


def _load(folder: Path) -> Bundle:
    _check_files([folder / MANIFEST, folder / MANIFEST_CHECKSUM], MAX_MANIFEST_MB)
    text = (folder / MANIFEST).read_bytes()
    manifest, identity = parse_manifest(text), _sha256(text)
    if (folder / MANIFEST_CHECKSUM).read_bytes() != _checksum_line(identity):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    if not set(manifest.model_files) <= set(manifest.checksums) & set(manifest.self_tests):
        raise ValueError("a model has no checksum or no self-test")
    _check_files([folder / name for name in manifest.checksums], MAX_BUNDLE_MB)
    files = {name: (folder / name).read_bytes() for name in manifest.checksums}
    for name, content in files.items():
        if _sha256(content) != manifest.checksums[name]:
            raise ValueError(f"{name} does not match its checksum")
    return Bundle(manifest, files, identity, text)


def _check_files(paths: list[Path], limit_mb: int) -> None:
    """A link could lead out of the folder, and reading a pipe would wait for ever."""
    found = {path.name: path.lstat() for path in paths}
    if odd := [name for name, file in found.items() if not stat.S_ISREG(file.st_mode)]:
        raise ValueError(f"{odd[0]} is a link, or otherwise not an ordinary file")
    if sum(file.st_size for file in found.values()) > limit_mb * 1e6:
        raise ValueError(f"it is past the limit of {limit_mb} MB")


def _checksum_line(identity: str) -> bytes:
    return f"{identity}  {MANIFEST}\n".encode()


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a bundle would destroy anything."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise CallError(f"{folder} already exists: remove it, or name a new folder for the bundle.")


def save_bundle(bundle: Bundle, folder: Path) -> None:
    """The folder appears whole or not at all."""
    check_destination(folder)
    folder = folder.resolve()
    text = bundle.manifest_text
    contents = {**bundle.files, MANIFEST: text, MANIFEST_CHECKSUM: _checksum_line(_sha256(text))}
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        for name, content in contents.items():
            write_atomically(partial / name, content)
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    sync_folder(folder.parent)
