import re

import pytest

from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from tests.support.stores import sql

LEARN_IS_OFF = '<button class="primary" disabled>'


@pytest.fixture
def visitor(archive, visit):
    return visit(bundle=None)


def learning(visitor):
    return visitor.client.application.extensions["station"].learning


def learnt(visitor):
    visitor.post("/learning")
    learning(visitor).wait()
    return visitor.get("/learning").text


def undo(visitor, page):
    version = re.search(r'name="version" value="(\w*)"', page)[1]
    return visitor.post("/learning/undo", follow=True, version=version).text


def test_one_run_serves_every_tap_and_its_figures_outlast_a_restart(archive, visitor, visit):
    before = visitor.get("/learning").text
    assert "4 normal and 3 abnormal" in before
    with archive.transaction():  # The run cannot keep its change, and so cannot end.
        for _tap in range(2):
            assert "data-running" in visitor.post("/learning", follow=True).text
        assert "data-running" in visitor.get("/learning/state").json["parts"]
        assert "Learning is under way" in undo(visitor, before)
    learning(visitor).wait()
    assert "passed its trial" in visitor.get("/learning/state").json["parts"]
    assert sql(archive, "SELECT count(*) FROM learned_in_use")[0][0] == 1
    restarted, (kept,) = visit(bundle=None).get("/learning").text, archive.learned.versions()
    assert kept.version in restarted
    assert re.search(r"Abnormal slides without priority.*0 of 3, 0% \(0% to \d+%\)", restarted)


def test_two_taps_undo_one_version(archive, visitor):
    learnt(visitor)
    archive.corrections.record(1, Change.WITHDRAW, "Blurred", frames=(0,))
    page, (first, _second) = learnt(visitor), archive.learned.versions()
    assert "is undone" in undo(visitor, page)
    again = undo(visitor, page)
    assert ("no longer in use" in again, first.version in again) == (True, True)
    assert "passed its trial" not in again


def test_what_is_needed_and_why_it_is_refused_are_said(archive, visitor):
    archive.diagnoses.record(7, None)
    page = visitor.get("/learning").text
    assert ("1 more abnormal slide is needed" in page, LEARN_IS_OFF in page) == (True, True)
    archive.diagnoses.record(7, Result.NILM)
    archive.diagnoses.record(1, Result.HSIL)
    page = learnt(visitor)
    assert ("is refused" in page, "but looks" in page, "Undo" in page) == (True, True, False)


def test_a_damaged_version_is_named_and_can_be_undone(archive, visitor):
    learnt(visitor)
    sql(archive, "UPDATE learned_versions SET hyperboxes = x'00'")
    page = visitor.get("/learning").text
    assert "damaged" in page
    assert "with nothing learnt here" in undo(visitor, page)


def test_a_run_that_fails_says_why(archive, visit, tmp_path):
    page = learnt(visit(bundle=tmp_path / "no-bundle"))
    assert ("data-running" in page, page.count("no-bundle")) == (False, 2)
