import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from convert.data.layouts import read_datasets
from convert.evaluation.evaluate import judge_cells
from edge.bundle.files import DEFAULT_BUNDLE
from edge.imaging.synthetic import UM_PER_PX
from tests.support.labelled_data import blurred, write_cells, write_fields

SCALE = ("--um-per-px", UM_PER_PX)


@pytest.fixture
def fields(tmp_path, smears):
    return read_datasets([write_fields(tmp_path / "fields", smears)], [UM_PER_PX]).fields


@pytest.fixture
def evaluate(edge_convert):
    call = "evaluate", DEFAULT_BUNDLE, "fields", *SCALE, "--report", "page.html"
    return lambda *more: edge_convert(*call, *more)


def test_the_nuclei_of_a_field_that_the_rig_rejects_count_as_missed(fields, evaluate, edge_screen):
    blurred(fields[0], fields[0].path.parent)
    Image.new("RGB", (800, 640), (20, 10, 20)).save(fields[1].path)
    frames = edge_screen("run", "fields/images", "--slide", "S", *SCALE, "--json").lines[:-1]
    assert [frame["status"] for frame in frames] == ["rejected", "rejected", "screened"]

    (line,) = evaluate("--json").lines
    figures, kept = line["fields"], len(fields[2].nuclei)
    assert figures["rejected"] == {"blurred": 1, "dark": 1}
    assert figures["nuclei"] == sum(len(field.nuclei) for field in fields)
    found = round(figures["recall"] * figures["nuclei"])
    assert kept / 2 < found <= kept == line["cells"]["cells"]
    assert figures["precision"] == pytest.approx(found / len(frames[2]["cells"]), abs=1e-4)
    sentence = "would reject 2 of the 3 fields (1 blurred, 1 dark)"
    assert sentence in evaluate().out
    assert sentence in Path("page.html").read_text()


def test_fields_that_are_all_rejected_give_no_figures_for_cells(fields, evaluate):
    for field in fields:
        blurred(field, field.path.parent)
    result = evaluate()
    assert (result.status, "recall 0.0%" in result.out, "AUC" in result.out) == (0, True, False)
    assert json.loads(Path("page.json").read_text())["evaluation"]["cells"] is None


def test_single_cells_are_judged_as_classify_judges_them(tmp_path, smears, bundle, edge_screen):
    data = read_datasets([write_cells(tmp_path / "cells", smears[1:2])], [UM_PER_PX])
    lines = edge_screen("classify", *(c.path for c in data.cell_images), *SCALE, "--json").lines
    verdicts = judge_cells(bundle, data)
    assert [line["members"] for line in lines] == [verdict.members for verdict in verdicts]


def test_what_shaped_the_bundle_is_left_out_wherever_it_lies(converted, edge_convert, labelled):
    tested = json.loads((converted / "manifest.json").read_text())["measured"]["test"]["cells"]
    copy = shutil.copytree(labelled / "cells", "renamed")
    (line,) = edge_convert("evaluate", converted, copy, *SCALE, "--json").lines
    assert line["groups_left_out"] == 14 - tested["groups"] > 0
    assert line["cells"] == tested
