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
    "Reading and decoding": ["capture.files:read_with_jpeg"],
    "Hashing": ["scanning.preparer:pixel_digest"],
    "Reducing": ["screening.preparing:Views"],
    "Frame checks": ["screening.preparing:check_frame", "screening.preparing:is_greyscale"],
    "Registration": [
        "scanning.preparer:FrameLandmarks",
        *(f"scanning.slide_map:SlideMap.{step}" for step in ("place", "recognise", "add")),
    ],
    "Finder": ["screening.screener:Screener.locate"],
    "Members and FMMN": ["screening.screener:Screener.judge"],
    "Pictures to keep": ["scanning.scan:Scan._pictures"],
    "Store": ["store.frames:Frames.add", "store.slides:Slides.update"],
    "JSON": ["cli.json_lines:print_frame"],
}


def _timed(function: Callable[..., Any], stage: str, seconds: dict[str, float]) -> Any:
    def timed(*arguments: Any, **named: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments, **named)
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
