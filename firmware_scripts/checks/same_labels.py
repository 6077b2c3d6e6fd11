"""Compare two outputs of `edge-screen demo --json`: same_labels.py EXPECTED FOUND."""

import json
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# Processors round differently: of a drawn field's 3 million values, 16 differ by one on Arm. A
# nucleus's centre is cut down to a whole pixel, so the least change can move it to the next.
NEAR_PX = 1


def verdicts(records: list[Record]) -> list[tuple[object, ...]]:
    """Everything that a person would act on. Scores may differ in their last digits."""
    found: list[tuple[object, ...]] = []
    for record in records:
        if record["type"] == "frame":
            found.append((record["source"], record["status"]))
            found += [(record["source"], c["label"], c["flagged"]) for c in record["cells"]]
        else:
            found.append((record["outcome"], record["cell_count"], record["flagged_count"]))
    return found


def cells(records: list[Record]) -> list[Record]:
    return [cell for record in records for cell in record.get("cells", ())]


def compare(expected: list[Record], found: list[Record]) -> str:
    """Raises ValueError naming the differences."""
    if not cells(expected) or expected[-1]["type"] != "slide":
        raise ValueError("The reference demo found no cells or did not finish.")
    pairs = zip_longest(verdicts(expected), verdicts(found))
    if differences := [f"expected {want}, found {got}" for want, got in pairs if want != got]:
        raise ValueError("\n".join(["The demos differ:", *differences]))
    twins = list(zip(cells(expected), cells(found), strict=True))
    shifts = [max(abs(a[axis] - b[axis]) for axis in "xy") for a, b in twins]
    if max(shifts) > NEAR_PX:
        raise ValueError(f"The demos differ: a cell lies {max(shifts)} pixels away.")
    gap = max(abs(a["abnormality"] - b["abnormality"]) for a, b in twins)
    return (
        f"All {len(twins)} cells have the same label and flag, and the outcome is the same."
        f" {shifts.count(0)} have the same place, and any others lie {NEAR_PX} pixel away."
        f" The largest difference in abnormality is {gap:.6f}."
    )


if __name__ == "__main__":
    outputs = [[*map(json.loads, Path(name).read_bytes().splitlines())] for name in sys.argv[1:]]
    try:
        print(compare(*outputs))
    except ValueError as error:
        sys.exit(str(error))
