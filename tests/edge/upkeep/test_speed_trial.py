import json
import sys

import pytest
from PIL import Image

from benchmarks.speed.runs import Job
from benchmarks.speed.stages import STAGES
from edge.imaging.synthetic import UM_PER_PX
from edge.upkeep import speed_trial
from tests.support.stores import KEPT


def test_bench_counts_what_a_run_does_and_keeps_nothing(edge_screen, frames, data_folder):
    scale = "--um-per-px", UM_PER_PX
    Image.new("RGB", (400, 400), "white").save(frames / "b.png")
    slide = edge_screen("run", frames, "--slide", "S1", *scale, "--json").lines[-1]
    before = {path: path.is_file() and path.read_bytes() for path in data_folder.rglob("*")}
    (line,) = edge_screen("bench", frames, *scale, "--seconds", 0, "--json").lines
    assert (line["fields"], line["set_aside"], line["cells"]) == (2, 1, slide["cell_count"])
    assert line["fields_per_second"] * line["seconds"] == pytest.approx(2, rel=0.05)
    cells_per_minute = line["cells"] / line["seconds"] * 60
    assert line["minutes_per_slide"] * cells_per_minute == pytest.approx(8000, rel=0.05)
    assert line["area_mm2"] == pytest.approx(slide["area_mm2"], abs=1e-3)
    minutes_for_a_mm2 = line["seconds"] / 60 / slide["area_mm2"]
    assert 1 / line["mm2_per_minute"] == pytest.approx(minutes_for_a_mm2, rel=0.05)
    assert line["minutes_per_whole_slide"] == pytest.approx(
        {"liquid-based": 314 * minutes_for_a_mm2, "conventional": 800 * minutes_for_a_mm2}, rel=0.05
    )
    assert {path: path.is_file() and path.read_bytes() for path in data_folder.rglob("*")} == before


def test_bench_needs_no_images_and_makes_no_data_folder(edge_screen, data_folder, monkeypatch):
    monkeypatch.setattr(speed_trial, "SYNTHETIC_FIELDS", 2)
    monkeypatch.setattr(speed_trial, "SYNTHETIC_SIZE", (640, 480))
    result = edge_screen("bench", "--seconds", 0)
    assert (result.status, "on        2 fields" in result.out) == (0, True)
    assert not data_folder.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["blank.png"], 2, "scale is unknown"),
        (["--um-per-px", 0.25], 2, "your own images"),
        (["blank.png", "--um-per-px", 0.25], 2, "No cell"),
        (["cut.png", "--um-per-px", 0.25], 1, "cut.png"),
    ],
)
def test_bench_gives_no_figure_for_what_it_cannot_time(
    edge_screen, tmp_path, monkeypatch, arguments, status, words
):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (400, 400), "white").save("blank.png")
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    result = edge_screen("bench", *arguments, "--json")
    assert (result.status, result.out, words in result.err) == (status, "", True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_benchmark_meets_every_stage_of_a_run(tmp_path, monkeypatch):
    small = KEPT
    monkeypatch.chdir(tmp_path)
    run = Job([small / "frames"], UM_PER_PX, small / "bundle").run("benchmarks.speed.stages")
    seconds = json.loads(run.notes)
    assert [stage for stage in STAGES if not seconds[stage]] == []
    assert sum(seconds.values()) < run.seconds
    assert run.peak_mb > 10
