from dataclasses import replace
from statistics import median

from convert.data.partly_labelled import read_partly_labelled
from edge.bundle.files import save_bundle, seal
from edge.imaging.synthetic import UM_PER_PX
from edge.screening.screener import Screener


def test_drawn_squamous_cells_count_alike_with_and_without_the_shortcuts(screener, bundle, smears):
    counted = [
        [(c.x, c.y) for s in smears for c in mode.screen(s.pixels, UM_PER_PX).cells if c.squamous]
        for mode in (screener, Screener(bundle, all_models=True))
    ]
    assert counted[0] == counted[1]
    drawn = [cell for smear in smears for cell in smear.cells]
    assert 0.8 * sum(not cell.abnormal for cell in drawn) <= len(counted[0]) <= len(drawn)


def test_a_real_dirty_slide_counts_its_squamous_cells_and_little_else(screener, real_data):
    slides = read_partly_labelled([(real_data / "lbc", 0.47)])
    true, false = [], []
    for field in [f for f in slides if f.is_normal and f.use == "validation"][::3]:
        possible = field.nuclei((pixels := field.read()).shape).possible
        for cell in screener.screen(pixels, field.um_per_px).cells:
            (true if possible[cell.y, cell.x] else false).append(cell.squamous)
    assert sum(true) > 0.85 * len(true)
    assert sum(false) < 0.5 * sum(true)


def test_what_does_not_count_is_stored_and_travels(
    edge_screen, frames, tmp_path, monkeypatch, bundle, screener, smears
):
    """With a finder so strict that half of the nuclei pass only if they look abnormal."""
    cells = [cell for smear in smears for cell in screener.screen(smear.pixels, UM_PER_PX).cells]
    threshold = median(cell.certainty for cell in cells)
    finder = replace(bundle.manifest.finder, threshold=threshold, abnormal_weight=20)
    save_bundle(seal(replace(bundle.manifest, finder=finder), bundle.files), tmp_path / "strict")
    options = "--um-per-px", UM_PER_PX, "--bundle", tmp_path / "strict", "--json"
    ran = edge_screen("run", frames, "--slide", "S", *options).lines
    counted = sum(cell["squamous"] for frame in ran[:-1] for cell in frame["cells"])
    assert 0 < ran[-1]["squamous_count"] == counted < ran[-1]["cell_count"]
    assert edge_screen("export", "--format", "slides", "--out", tmp_path / "s.parcel").status == 0
    monkeypatch.setenv("EDGE_SCREEN_DATA", str(tmp_path / "laptop"))
    assert edge_screen("import", tmp_path / "s.parcel").status == 0
    assert edge_screen("show", "S", "--json").lines == ran
