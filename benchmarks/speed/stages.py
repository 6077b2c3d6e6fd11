"""`edge-screen` with a stopwatch on each stage, for a run on one thread.

It takes the same arguments, and ends by writing each stage's seconds to standard error as JSON.
"""

import json
import pkgutil
import sys
import time
from collections.abc import Callable
from typing import Any

from edge.cli.main import main

# None of these calls another.
STAGES = {
    "Reading and decoding": ["scan:read_image"],
    "Hashing": ["scan:digest_of"],
    "Reducing": ["scan:Views", "views:Views.at"],
    "Frame checks": ["scan:check_frame", "scan:require_colour"],
    "Registration": [
        "workup:Landscape",
        *(f"registration.ground:Ground.{step}" for step in ("place", "recognise", "add")),
    ],
    "Finder": ["screener:Screener.locate"],
    "Members and FMMN": ["screener:Screener.judge"],
    "Review crops": ["workup:review_crop"],
    "Field picture": ["field_pictures:FieldCompressor.compress"],
    "Store": ["store.results:add_frame"],
    "JSON": ["cli.json_lines:print_frame"],
}


def _timed(function: Callable[..., Any], stage: str, seconds: dict[str, float]) -> Any:
    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            seconds[stage] += time.perf_counter() - start

    return timed


if __name__ == "__main__":
    seconds = dict.fromkeys(STAGES, 0.0)
    for stage, targets in STAGES.items():
        for target in targets:
            module, _, path = target.partition(":")
            inner, _, name = path.rpartition(".")
            owner = pkgutil.resolve_name(f"edge.{module}:{inner}")
            setattr(owner, name, _timed(getattr(owner, name), stage, seconds))
    try:
        main()
    finally:
        print(json.dumps(seconds), file=sys.stderr)
