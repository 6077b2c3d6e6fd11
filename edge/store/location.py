"""Where the store lies."""

import os
from pathlib import Path

FILE_NAME = "results.sqlite"
# See lost_work.py.
HEAD_NOTE, LOSS_NOTE = "results.head", "results.lost"
KEYS_FILE = "keys.json"


def default_data_folder() -> Path:
    if chosen := os.environ.get("EDGE_SCREEN_DATA"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "edge-screen"
