"""Torn writes: of what was not synced at a power cut, some sectors arrive and some are noise."""

import fcntl
import random
from pathlib import Path

SECTOR_BYTES = 512

# From the kernel's fs.h. A deleted file's inode is used again, with another generation.
FS_IOC_GETVERSION = 0x80087601

Files = dict[Path, tuple[object, bytes]]
"""Each one's identity and content."""


def _read(path: Path) -> tuple[object, bytes]:
    with path.open("rb") as file:
        generation = fcntl.ioctl(file, FS_IOC_GETVERSION, bytes(8))
        return (path.stat().st_ino, generation), file.read()


def files_in(folder: Path) -> Files:
    files = filter(Path.is_file, folder.rglob("*"))
    return {path: _read(path) for path in files}


def tear(written: Files, synced: Files, rng: random.Random) -> int:
    """Spoil the files that are on the disk now, and count them.

    The file system's journal keeps a renaming, a deletion or a shortening whole.
    """
    inodes, torn = {inode for inode, _content in synced.values()}, 0
    for path, (inode, new) in sorted(written.items()):
        was, old = synced.get(path, (None, b""))
        appears = (
            was is None and inode not in inodes and path.parent.is_dir() and rng.random() < 0.5
        )
        if appears or (was == inode and old != new):
            path.write_bytes(_between(old, new, rng))
            torn += 1
    return torn


def _between(old: bytes, new: bytes, rng: random.Random) -> bytes:
    """Bytes that were not being changed stay as they are, as SQLite assumes of any disk."""
    length = rng.choice([len(new), rng.randint(len(old), max(len(old), len(new)))])
    content, arrived = bytearray(old.ljust(length, b"\0")[:length]), rng.choice([0.5, 0.9, 0.99])
    for start in range(0, min(length, len(new)), SECTOR_BYTES):
        end = min(start + SECTOR_BYTES, length, len(new))
        if old[start:end] == new[start:end]:
            continue
        if rng.random() < arrived:
            content[start:end] = new[start:end]
        elif rng.random() < 0.5:
            for at in range(start, end):
                if at >= len(old) or old[at] != new[at]:
                    content[at] = rng.randrange(256)
    return bytes(content)
