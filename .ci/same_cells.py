"""Fail unless two installations find and judge a synthetic field's cells alike.

Usage: same_cells.py ENVIRONMENT ENVIRONMENT
"""

import json
import math
import subprocess
import sys
from typing import Any

from PIL import Image

from edge.imaging.synthetic import UM_PER_PX, draw_smear

# The interpreters round int8 sums differently, which can move a nucleus or a score a little.
NEAR_PX = 3
NEAR_SCORE = 0.1
MIN_ALIKE = 0.9


def cells(environment: str) -> list[dict[str, Any]]:
    options = ["--slide", environment, "--um-per-px", str(UM_PER_PX), "--json"]
    lines = subprocess.check_output(
        [f"{environment}/bin/edge-screen", "run", "field.png", *options]
    )
    return list(json.loads(lines.splitlines()[0])["cells"])


def alike(one: dict[str, Any], other: dict[str, Any]) -> bool:
    near = math.dist((one["x"], one["y"]), (other["x"], other["y"])) <= NEAR_PX
    return near and abs(one["abnormality"] - other["abnormality"]) <= NEAR_SCORE


Image.fromarray(draw_smear(1600, 1200, seed=7, abnormal_share=0.3).pixels).save("field.png")
first, second = map(cells, sys.argv[1:])
shared = sum(any(alike(one, other) for other in second) for one in first)
print(f"{shared} cells are alike, of {len(first)} and {len(second)}.")
sys.exit(0 if shared >= MIN_ALIKE * max(len(first), len(second), 20) else 1)
