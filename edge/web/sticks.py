"""The USB sticks that a page may use."""

from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.mounts import stick_name
from edge.transfer.drives import Drive, plugged_in
from edge.web.context import settings


def sticks() -> list[Drive]:
    return plugged_in(settings().drive_roots)


def stick_at(path: Path) -> Drive:
    """A path that was sent is used only if it is that of a stick that is there and answers."""
    drive = next((each for each in sticks() if each.path == path), None)
    if drive is None:
        message = _("%(disk)s is no longer plugged in. Plug it in and try again.")
    elif not drive.readable:
        message = _("%(disk)s cannot be read. Plug it in again, or use another.")
    else:
        return drive
    raise CallError(message % {"disk": stick_name(path)})
