import os
import socket
import sys

import pytest

from edge.web.watchdog import notify_alive, notify_ready

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd runs only on Linux")


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path, monkeypatch):
    name = str(tmp_path / "notify") if request.param == "path" else f"@edge-screen-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        listener.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", name)
        yield listener


def test_systemd_hears_ready_and_alive(systemd):
    notify_ready()
    notify_alive()
    assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]


def test_a_full_queue_does_not_hold_up_the_service(systemd):
    for _ in range(2000):
        notify_alive()
    assert systemd.recv(99) == b"WATCHDOG=1"


def test_nothing_is_sent_outside_systemd(systemd, monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET")
    notify_ready()
    with pytest.raises(BlockingIOError):
        systemd.recv(99)
