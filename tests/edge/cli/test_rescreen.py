from dataclasses import replace

import pytest
from PIL import Image

from edge.bundle.files import DEFAULT_BUNDLE, save_bundle, seal
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.station.station import Station


@pytest.fixture
def slides(edge_screen, frames, tmp_path):
    Image.fromarray(draw_smear(800, 640, 9, 0).pixels).save(tmp_path / "healthy.png")
    for name, source in (("SICK", frames), ("WELL", tmp_path / "healthy.png")):
        assert edge_screen("run", source, "--slide", name, "--um-per-px", UM_PER_PX).status == 0
    (tmp_path / "known.csv").write_text("slide,diagnosis\nSICK,HSIL\nWELL,NILM")
    return tmp_path / "known.csv"


@pytest.fixture
def deaf(bundle, tmp_path):
    rule = bundle.manifest.slide_rule
    rule = replace(rule, signs=tuple(replace(sign, at_least=1.0) for sign in rule.signs))
    save_bundle(seal(replace(bundle.manifest, slide_rule=rule), bundle.files), tmp_path / "deaf")
    return tmp_path / "deaf"


def test_the_same_bundle_finds_much_the_same_in_the_stored_pictures(edge_screen, slides):
    for line in edge_screen("rescreen", "SICK", "WELL", "--bundle", DEFAULT_BUNDLE, "--json").lines:
        first, again = line["first"], line["again"]
        assert first["outcome"] == again["outcome"]
        for count in ("cell_count", "flagged_count"):
            assert again[count] == pytest.approx(first[count], abs=1, rel=0.1)


def test_it_stands_beside_the_first_result_and_names_a_lost_priority(
    edge_screen, slides, deaf, data_folder
):
    assert "No slide is signed" in edge_screen("rescreen", "--bundle", deaf).err
    assert edge_screen("reference", slides).status == 0
    before = [edge_screen(*call, "--json").out for call in (["list"], ["show", "SICK"])]
    version = Station(data_folder).review.version("SICK")

    for _ in range(2):
        told = edge_screen("rescreen", "--bundle", deaf).out
        assert "Of 1 abnormal slides, 1 had priority and 0 would." in told
        assert "would lose its priority: SICK" in told
    assert before == [edge_screen(*call, "--json").out for call in (["list"], ["show", "SICK"])]
    assert version == Station(data_folder).review.version("SICK")
    assert edge_screen("show", "SICK").out.count("Again     insufficient") == 1
    assert edge_screen("verify").status == 0


def test_a_withdrawn_frame_is_left_out(edge_screen, slides, frames):
    def cells():
        (line,) = edge_screen("rescreen", "SICK", "--bundle", DEFAULT_BUNDLE, "--json").lines
        return line["again"]["cell_count"]

    whole = cells()
    assert edge_screen("withdraw", "SICK", frames / "a.png", "--reason", "Another's").status == 0
    assert 0.5 * whole < cells() < 0.8 * whole


def test_a_wrong_id_or_bundle_stores_nothing(edge_screen, slides, tmp_path):
    assert edge_screen("rescreen", "SICK", "NONE", "--bundle", DEFAULT_BUNDLE).status == 2
    assert edge_screen("rescreen", "SICK", "--bundle", tmp_path).status == 1
    assert "Again" not in edge_screen("show", "SICK").out
