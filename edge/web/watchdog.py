"""Telling systemd that the service has started and still answers (sd_notify(3)).

Outside systemd nothing is sent. A message that cannot be delivered is dropped: systemd then
restarts the service, which is the remedy anyway.
"""

import os
import socket
from contextlib import suppress


def notify_ready() -> None:
    """Call once, when the page accepts connections."""
    _notify(b"READY=1")


def notify_alive() -> None:
    """Call at least every 30 seconds, and only while the service really is working.

    The unit allows 120 seconds of silence (`WatchdogSec`) before it restarts the service.
    """
    _notify(b"WATCHDOG=1")


def _notify(message: bytes) -> None:
    address = os.environ.get("NOTIFY_SOCKET", "")
    if address.startswith("@"):
        address = "\0" + address[1:]
    elif not address.startswith("/"):
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(message, address)
