"""Remembering which labelled images shaped a bundle, so that no figure is measured on them."""

import hashlib
import re
from collections.abc import Iterator

from convert.data.datasets import Dataset
from edge.bundle.files import Bundle

FILE_NAME = "seen.txt"
# CRIC names fields by a hash. Other names, such as `001`, recur in unrelated data sets.
_UNIQUE_NAME = re.compile(r"[0-9a-f]{32}")


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _fingerprints(data: Dataset) -> Iterator[tuple[str, str]]:
    for image in data.images:
        unique = _UNIQUE_NAME.fullmatch(image.group)
        content = image.group.encode() if unique else image.path.read_bytes()
        yield image.group, fingerprint(content)


def fingerprints(data: Dataset) -> frozenset[str]:
    """Digests that reveal neither file names nor pixels."""
    return frozenset(digest for _, digest in _fingerprints(data))


def seen_groups(data: Dataset, seen: frozenset[str]) -> set[str]:
    """The groups of which any image is among `seen`."""
    return {group for group, digest in _fingerprints(data) if digest in seen}


def groups_seen_by(bundle: Bundle, data: Dataset) -> set[str]:
    return seen_groups(data, decode(bundle.files.get(FILE_NAME, b"")))


def encode(seen: frozenset[str]) -> bytes:
    return "".join(f"{digest}\n" for digest in sorted(seen)).encode()


def decode(content: bytes) -> frozenset[str]:
    return frozenset(content.decode().split())
