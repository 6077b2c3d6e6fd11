"""A small ext4 disk in a file, whose power can be cut. It needs Linux, root and a loop device."""

import fcntl
import os
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# From the kernel's ext4.h. The file system stops at once, and writes neither data nor journal.
EXT4_IOC_SHUTDOWN = 0x8004587D
NO_LOG_FLUSH = 2


class NoDisk(Exception):
    """This machine or user cannot mount a loop device."""


def _run(*command: str | Path) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise NoDisk(f"{command[0]} is not installed") from error
    except subprocess.CalledProcessError as error:
        raise NoDisk(error.stderr.strip()) from error


class Disk:
    def __init__(self, folder: Path) -> None:
        self.image, self.root = folder / "disk.img", folder / "disk"

    def mount(self, read_only: bool = False) -> None:
        """The journal is committed only on request, and a rename does not sync its file."""
        options = f"loop,commit=600,noauto_da_alloc,{'ro' if read_only else 'rw'}"
        _run("mount", "-o", options, self.image, self.root)

    def unmount(self) -> None:
        _run("umount", self.root)

    def cut_power(self, read_only: bool = False) -> None:
        """Lose all that was not synced, and come up again."""
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            if os.fstat(descriptor).st_dev == self.image.stat().st_dev:
                raise NoDisk(f"{self.root} is not mounted, and a real disk is never shut down")
            fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
        finally:
            os.close(descriptor)
        self.unmount()
        self.mount(read_only)


@contextmanager
def loop_disk(folder: Path, size_mb: int = 64) -> Iterator[Disk]:
    disk = Disk(folder)
    disk.root.mkdir()
    with disk.image.open("xb") as image:
        image.truncate(size_mb * 2**20)
    _run("mkfs.ext4", "-q", "-m", "0", "-b", "4096", disk.image)
    disk.mount()
    try:
        yield disk
    finally:
        if os.path.ismount(disk.root):
            disk.unmount()
