"""What the entries that travel between stores must meet. Each check raises ValueError."""

import re
from datetime import datetime

from edge.base.clock import TIME_FORMAT


def check_uid(uid: str, of: str) -> None:
    if not re.fullmatch("[0-9a-f]{32}", uid):
        raise ValueError(f"the uid of {of} is malformed")


def check_time(at: str, of: str) -> None:
    if datetime.fromisoformat(at).strftime(TIME_FORMAT) != at:
        raise ValueError(f"the time of {of} is not in UTC")
