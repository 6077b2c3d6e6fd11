"""Messages as a page shows them: whoever reads it has no terminal to type a command in."""

import logging
import re
from functools import lru_cache

from edge.base.i18n import _
from edge.base.stored_reasons import translated

_COMMAND = re.compile(r"`(sudo |edge-|rpicam-)|(?<!\S)--[a-z]|\bapt\b|EDGE_SCREEN_")
# A message says what is wrong, and then after one of these, what to do.
_BEFORE_REMEDY = re.compile(r"[.:] ")


@lru_cache(maxsize=64)
def _log_once(message: str) -> None:
    """A page that asks again every second would fill the log."""
    logging.getLogger(__name__).warning("%s", message)


def plain(message: str) -> str:
    """Translated, and with any remedy that needs a terminal left to the server's log."""
    if not (command := _COMMAND.search(message := translated(message))):
        return message
    _log_once(message)
    ends = [end.start() for end in _BEFORE_REMEDY.finditer(message, 0, command.start())]
    wrong = f"{message[: ends[-1]]}." if ends else _("That cannot be done here.")
    return wrong + " " + _("Tell the laboratory lead.")
