"""USB sticks: FAT and exFAT images in a temporary folder, mounted through FUSE.

Pulling one out kills its driver, so that, as with a real one, nothing more reaches the image.
"""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

TOOLS = {
    "fat": ("mkfs.fat", "fusefat", "mcopy", "fusermount3"),
    "exfat": ("mkfs.exfat", "mount.exfat-fuse", "losetup", "fusermount3"),
}
# The least that is FAT32 with clusters of 1 kB, below which fusefat cannot tell how full it is.
SIZE_MB = {"fat": 66, "exfat": 8}
PATIENCE_S = 10


def _run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


class Stick:
    def __init__(self, kind, image, path):
        self.kind, self.image, self.path, self._driver = kind, image, path, None
        self.device = image
        path.mkdir(parents=True)
        with image.open("xb") as file:
            file.truncate(SIZE_MB[kind] * 2**20)
        _run(*(("mkfs.fat", "-F32", "-s2") if kind == "fat" else ("mkfs.exfat",)), image)

    def plug_in(self, read_only=False):
        with ExitStack() as stack:
            if self.kind == "fat":
                driver = ["fusefat", "-f", "-s", "-o", "ro" if read_only else "rw+"]
            else:
                self.device = _run("losetup", "--find", "--show", self.image)
                # Detaching a device that is in use takes effect when its driver ends.
                stack.callback(_run, "losetup", "--detach", self.device)
                driver = ["mount.exfat-fuse", "-d", "-o", "ro" if read_only else "rw"]
            self._driver = subprocess.Popen(
                [*driver, self.device, self.path],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            until(lambda: os.path.ismount(self.path) or self._driver.poll() is not None)
            if not os.path.ismount(self.path):
                raise OSError(f"{driver[0]} could not mount it")

    def die(self):
        """It stays mounted, and nothing on it can be read, not even from memory."""
        for path in self.path.glob("*.parcel"):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self._driver.kill()
        self._driver.wait()

    def pull_out(self):
        """The system unmounts it, and leaves its folder behind."""
        self.die()
        self.remove()

    def remove(self):
        if self._driver:
            self._driver.kill()
            self._driver.wait()
            subprocess.run(["fusermount3", "-uz", self.path], capture_output=True)
            self._driver = None

    def plug_in_again(self, read_only=False):
        self.remove()
        self.plug_in(read_only)

    @contextmanager
    def hanging(self):
        self._driver.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._driver.send_signal(signal.SIGCONT)

    def fill(self, name="a holiday.mov", but_for_kb=40):
        size = shutil.disk_usage(self.path).free - but_for_kb * 1000
        with (filler := self.image.with_name(name)).open("wb") as file:
            file.truncate(size)
        if self.kind == "fat":  # fusefat would take seconds.
            self.remove()
            _run("mcopy", "-i", self.image, filler, "::")
            self.plug_in()
        else:
            shutil.copyfile(filler, self.path / name)

    def lose(self, content):
        """As a worn stick does, with no error."""
        with open(self.device, "r+b") as medium:
            medium.seek(medium.read(8 * 2**20).index(content))
            medium.write(bytes(len(content)))

    def names(self):
        """FUSE deletes a file that was open a moment after it is closed."""
        until(lambda: not [*self.path.glob(".fuse_hidden*")])
        return sorted(os.listdir(self.path))


@pytest.fixture
def media(tmp_path, monkeypatch):
    """Where this test's system mounts sticks."""
    monkeypatch.setattr("edge.base.mounts.MOUNT_ROOTS", (tmp_path / "media",))
    return tmp_path / "media"


@pytest.fixture
def new_stick(media):
    with ExitStack() as stack:

        def new_stick(kind="exfat", name="CLINIC"):
            if missing := [tool for tool in TOOLS[kind] if not shutil.which(tool)]:
                pytest.skip(f"needs {' and '.join(missing)} to mount a stick")
            stick = Stick(kind, media.parent / f"{name}.img", media / name)
            stack.callback(stick.remove)
            try:
                stick.plug_in()
            except (OSError, subprocess.CalledProcessError) as error:
                pytest.skip(f"needs FUSE, and for exFAT root and a loop device ({error})")
            return stick

        yield new_stick


@pytest.fixture(params=list(TOOLS))
def stick(request, new_stick):
    return new_stick(request.param)


@pytest.fixture
def once_after(monkeypatch):
    """Times a mishap: it happens when `owner.name` first returns, which otherwise runs as ever."""

    def once_after(owner, name, mishap):
        real = getattr(owner, name)

        def then_mishap(*arguments, **options):
            monkeypatch.setattr(owner, name, real)
            result = real(*arguments, **options)
            mishap()
            return result

        monkeypatch.setattr(owner, name, then_mishap)

    return once_after
