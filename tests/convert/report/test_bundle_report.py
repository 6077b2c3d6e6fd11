import json
import shutil
from pathlib import Path

from edge.imaging.synthetic import UM_PER_PX

SCALE = ("--um-per-px", UM_PER_PX)


def test_the_report_says_when_it_measured_training_images(converted, edge_convert, labelled):
    groups = json.loads((converted.parent / "run.json").read_text())["split"]["train"]
    group = next(name for name in groups if name.startswith("field") and ":" not in name)
    for at, image in enumerate((labelled / "cells").glob(f"*/{group}_*")):
        Path("copy/NILM").mkdir(parents=True, exist_ok=True)
        shutil.copy(image, f"copy/NILM/<script>{at}.png")
    result = edge_convert("evaluate", converted, "copy", *SCALE, "--report", "page.html")
    page = Path("page.html").read_text()
    assert "also training" in result.out
    assert "also training" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:') > 0
    assert json.loads(Path("page.json").read_text())["evaluation"]["on_seen_data"]
