"""Try a release before the rig is switched to it. Run by that release's Python.

The results are never opened: that could move them to a layout that the running release cannot read.
"""

import os
import socket
import subprocess
import sys
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

# As long as the unit's TimeoutStartSec.
START_TIMEOUT_S = 300
EDGE_SCREEN = (sys.executable, "-I", "-m", "edge")


def try_camera_library() -> None:
    if find_spec("picamera2") and subprocess.call([sys.executable, "-I", "-c", "import picamera2"]):
        sys.exit("picamera2 is installed but cannot be imported beside this release.")


def try_late_imports() -> None:
    """The server starts without these, and needs them for a stage and for a slide's map."""
    if subprocess.call([sys.executable, "-I", "-c", "import serial, xstatic.pkg.leaflet"]):
        sys.exit("pyserial or Leaflet is missing from this release: build the kit again.")


def try_cryptography() -> None:
    """On a 32-bit system it runs on apt's cffi, which is older than it asks for."""
    code = "from cryptography.fernet import Fernet as F; f = F(F.generate_key()); f.encrypt(b'')"
    if subprocess.call([sys.executable, "-I", "-c", code]):
        sys.exit("cryptography does not work in this release: build the kit again.")


def try_bundle() -> None:
    if subprocess.call([*EDGE_SCREEN, "bundle", "check"]):
        sys.exit(
            "The bundle in use does not work with this release. To do without an installed bundle,"
            f" delete {os.environ['EDGE_SCREEN_DATA']}/bundles/choice.json."
        )


def wait_until_ready(server: "subprocess.Popen[bytes]", systemd: socket.socket) -> None:
    systemd.settimeout(1)
    for _ in range(START_TIMEOUT_S):
        if server.poll() is not None:
            break
        try:
            if b"READY=1" in systemd.recv(4096):
                return
        except TimeoutError:
            continue
    sys.exit("The page's server does not start.")


def try_page(scratch: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    settings = {"EDGE_SCREEN_DATA": str(scratch / "data"), "NOTIFY_SOCKET": str(scratch / "notify")}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(settings["NOTIFY_SOCKET"])
        command = [*EDGE_SCREEN, "serve", "--port", str(port)]
        with subprocess.Popen(
            command, env=os.environ | settings, stdout=subprocess.DEVNULL
        ) as server:
            try:
                wait_until_ready(server, systemd)
                page = HTTPConnection("127.0.0.1", port, timeout=START_TIMEOUT_S)
                page.request("GET", "/")
                if (status := page.getresponse().status) >= HTTPStatus.BAD_REQUEST:
                    sys.exit(f"The page answers with status {status}.")
            except (OSError, HTTPException) as error:
                sys.exit(f"The page does not answer ({error}).")
            finally:
                server.kill()


if __name__ == "__main__":
    try_camera_library()
    try_late_imports()
    try_cryptography()
    try_bundle()
    with TemporaryDirectory() as folder:
        try_page(Path(folder))
