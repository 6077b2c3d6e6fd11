"""A rig's root side in a folder: the kit's own scripts behind a socket, with stand-in commands.

The stand-ins only note how they were called, so no clock is set and nothing is switched off.
"""

import runpy
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from edge.base import kit_layout

SCRIPTS = Path(__file__).parents[2] / "firmware_scripts"
build_kit = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "build_kit.py")))
CURRENT, PREVIOUS = "1.0-11111111", "0.9-00000000"

_NOTE = 'echo "${0##*/} $*" >>"$RIG/calls"\n'
_STAND_INS = {
    "bin/timedatectl": """case $1 in
        show) echo yes ;;
        set-timezone) ln -sf "/usr/share/zoneinfo/$2" "$RIG/etc/localtime" ;;
        set-time) [ ! -e "$RIG/broken-clock" ] ;;
        esac""",
    "bin/systemctl": "",
    "bin/fake-hwclock": "",
    f"opt/edge-screen/releases/{CURRENT}.AbCdEf/bin/edge-screen-admin": "",
}
_ANSWER = """set -euo pipefail
    for library in "$0"/kit/lib/*.sh; do source "$library"; done
    PATH=$RIG/bin:$PATH PREFIX=$RIG/opt/edge-screen RUN=$RIG/run BOOT=$RIG/boot/firmware
    ADMIN_LOCK=$RUN/admin.lock STICKS=("$RIG/media") SPARE_MB=$(cat "$RIG/spare-mb")
    ZONES=$RIG/zones
    for name in timedatectl systemctl fake-hwclock; do
        [[ $(command -v "$name") == "$RIG/bin/$name" ]] || exit 9
    done
    sleep() { :; }; sync() { :; }; become_service() { exec "$@"; }
    root_is_overlaid() { grep -qs ^overlayroot "$RIG/proc/self/mounts"; }
    reads_results() { [[ ! -e $RIG/outgrown ]]; }
    answer_request
"""
# It waits while `hold` is there, and notes where it was run from and what lay beside it.
INSTALLER = """while [[ -e $RIG/hold ]]; do sleep 0.02; done
echo "install.sh $(stat -c %a "${0%/*}") $(cd "${0%/*}" && find . -type f | sort | xargs)" \
    >>"$RIG/calls"
[[ ! -e $RIG/broken-kit ]] || { echo "Error: <b>no wheels</b>" >&2 && exit 1; }
"""


class RigRoot:
    def __init__(self, path):
        self.path, self.stick, self._answering = path, path / "media/usb-sda1", []
        for folder in ("run", "etc", "boot/firmware", "proc/self", self.stick, "zones/Africa"):
            (path / folder).mkdir(parents=True)
        for name, script in _STAND_INS.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(f"#!/bin/sh\n{_NOTE}{script}\n")
            (path / name).chmod(0o755)
        releases = path / "opt/edge-screen/releases"
        (releases / f"{PREVIOUS}.GhIjKl").mkdir()
        (path / kit_layout.CURRENT_RELEASE).symlink_to(releases / f"{CURRENT}.AbCdEf")
        (path / kit_layout.PREVIOUS_RELEASE).symlink_to(releases / f"{PREVIOUS}.GhIjKl")
        (path / "etc/localtime").symlink_to("/usr/share/zoneinfo/Europe/London")
        (path / "spare-mb").write_text("0")
        for name in ("calls", "zones/Africa/Nairobi"):
            (path / name).touch()

    def make_read_only(self, read_only=True):
        source = "overlayroot" if read_only else "/dev/mmcblk0p2"
        (self.path / "proc/self/mounts").write_text(f"proc /proc proc rw\n{source} / ext4 rw\n")

    def write_kit(self, version="2.0", name="a kit"):
        shutil.rmtree(kit := self.stick / name, ignore_errors=True)
        (kit / "wheels").mkdir(parents=True)
        files = {"VERSION": f"{version}\n", "install.sh": INSTALLER, "wheels/a-1.whl": "wheel"}
        for file, content in files.items():
            (kit / file).write_text(content)
        build_kit.write_checksums(kit)
        return kit

    def send(self, request):
        """One line, as it is, for its answer."""
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as said:
            line.connect(str(self.path / kit_layout.ROOT_SOCKET))
            line.sendall(request)
            line.shutdown(socket.SHUT_WR)
            return said.readline().decode().strip()

    def calls(self):
        """Once every request has been dealt with."""
        for thread in self._answering:
            thread.join()
        return (self.path / "calls").read_text().splitlines()

    def accept(self, listener):
        """As systemd does for a socket with Accept=yes."""
        with suppress(OSError):
            while True:
                thread = threading.Thread(target=self._answer, args=[listener.accept()[0]])
                self._answering.append(thread)
                thread.start()

    def _answer(self, line):
        environment = {"RIG": str(self.path), "PATH": "/usr/bin:/bin"}
        with line:
            subprocess.run(
                ["bash", "--norc", "-c", _ANSWER, SCRIPTS], stdin=line, stdout=line, env=environment
            )


@contextmanager
def rig_root():
    # Not in pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        rig = RigRoot(Path(folder).resolve())
        listener.bind(str(rig.path / kit_layout.ROOT_SOCKET))
        listener.listen()
        threading.Thread(target=rig.accept, args=[listener], daemon=True).start()
        try:
            yield rig
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            (rig.path / "hold").unlink(missing_ok=True)
            rig.calls()
