"""Asking the kit for what needs root. The other end is firmware_scripts/kit/lib/requests.sh."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import N_, _
from edge.base.kit_layout import ROOT_SOCKET

# Setting the clock is the slowest answer, at a few seconds.
PATIENCE_S = 60

NOT_A_RIG = N_("This computer is not a rig, so that cannot be done here.")
READ_ONLY = N_("The system is read-only, so the change would be lost. Nothing was changed.")
_REFUSALS = {
    "busy": N_("The software is being changed, or the rig is switching off: wait for that."),
    "read-only": READ_ONLY,
    "no-kit": N_("The kit is no longer there: plug its stick in again."),
    "no-release": N_("The software has been changed meanwhile. Nothing more was changed."),
}


class RootSide:
    """`root` is where the rig's file system begins."""

    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root

    @property
    def is_present(self) -> bool:
        """It is not on a laptop, nor for anyone on a rig but the service."""
        return os.access(self.root / ROOT_SOCKET, os.W_OK)

    @property
    def is_read_only(self) -> bool:
        """Whether changes to the system vanish at the next boot."""
        with suppress(OSError):
            mounts = (self.root / "proc/self/mounts").read_bytes().splitlines()
            return any(line.startswith(b"overlayroot / ") for line in mounts)
        return False

    def ask(self, *words: str) -> None:
        """Returns once it is done, or for slow work, once that has begun."""
        if not self.is_present:
            raise CallError(_(NOT_A_RIG))
        request, answer = " ".join(words), b""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as said:
            if request.isprintable():
                line.settimeout(PATIENCE_S)
                line.connect(str(self.root / ROOT_SOCKET))
                line.sendall(f"{request}\n".encode())
                answer = said.readline(100)
        if (word := answer.decode(errors="replace").strip()) != "ok":
            failed = N_(
                "The rig's system did not do that: try again, or tell whoever installed it."
            )
            raise CallError(_(_REFUSALS.get(word, failed)))
