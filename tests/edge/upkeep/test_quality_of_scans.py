"""What scanning and learning store for the quality figures."""

import pytest

from edge.capture.setup import Setup
from edge.imaging import frame_checks
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from edge.screening.screener import Screener
from edge.upkeep.quality.month import month_of
from edge.upkeep.quality.validation import validation_of
from tests.support.mistakes import soft
from tests.support.quality import add_draw, add_signature, add_slide
from tests.support.stores import open_store, scan_of


@pytest.fixture(scope="module")
def bundle(tiny_bundle):
    return tiny_bundle


@pytest.fixture(scope="module")
def screener(bundle):
    return Screener(bundle)


def test_a_soft_pale_field_shows_as_drift_until_it_is_withdrawn(
    data_folder, screener, smears, monkeypatch
):
    def measures():
        (rig,) = month_of(db, db.months.with_slides()[0]).drift
        return [rig.trends[each].days[0].median for each in ("focus", "stain_depth")]

    measure, calls = frame_checks._sharpness_each_way, []
    monkeypatch.setattr(
        frame_checks, "_sharpness_each_way", lambda g: calls.append(1) or measure(g)
    )
    with open_store(data_folder) as db:
        with scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
            scan.add("a", smears[0].pixels, screener)
            sharp = measures()
            assert len(calls) == 1, "the frame's check had measured it already"
            assert scan.add("b", 255 - (255 - soft(smears[1])) // 4 * 3, screener).cells
        assert all(now < before for now, before in zip(measures(), sharp, strict=True))
        db.corrections.record(1, Change.WITHDRAW, "Another's", frames=(1,))
        assert measures() == sharp


def test_each_slide_that_learn_used_is_left_out_of_the_validation(archive, edge_screen):
    for slide_id in (slides := archive.slides.ids()):
        if not archive.slides.stored(slide_id).known.given:
            archive.diagnoses.record(slide_id, Result.NILM)
    (report,) = edge_screen("learn", "--json").lines
    used = report["trial"]["slides"]
    assert {*used} == {archive.slides.stored(n).uid for n in slides}
    assert validation_of(archive).left_out == {
        "learnt": len(used),
        "perhaps_learnt": 0,
        "in_doubt": 0,
    }


def test_a_second_read_is_work_of_its_own_day(data_folder):
    with open_store(data_folder) as db:
        add_signature(
            db, add_slide(db, "S1", "2031-01-01T08:00:00Z"), "NILM", at="2031-01-02T08:00:00Z"
        )
        add_draw(db, 1)
        assert db.changes.worked_on("2031-05", "2031-06") == {1}
