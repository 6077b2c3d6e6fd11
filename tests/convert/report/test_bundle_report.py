import json
import shutil
from pathlib import Path

from edge.bundle.files import DEFAULT_BUNDLE
from edge.imaging.synthetic import UM_PER_PX
from tests.support.labelled_data import write_cells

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


def test_a_mistake_names_its_laboratory_where_there_are_several(edge_convert, smears):
    for lab in ("north", "south"):
        shutil.rmtree(write_cells(Path(lab), smears[1:2]) / "NILM")
        Path(lab, "HSIL").rename(Path(lab, "NILM"))
    call = "evaluate", DEFAULT_BUNDLE, "north", "south", *SCALE, "--report", "page.html"
    assert edge_convert(*call).status == 0
    mistakes = json.loads(Path("page.json").read_text())["mistakes"]["falsely_flagged"]
    assert {mistake["source"].partition(":")[0] for mistake in mistakes} == {"north", "south"}
