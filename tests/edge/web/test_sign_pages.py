import re

import pytest

from edge.base.errors import CallError
from edge.imaging.synthetic import draw_smear
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.signoff import State
from edge.station.review import Review
from edge.store.worklist import Shelf
from edge.transfer.summary import summary_of
from tests.support.mistakes import add_frames, blurred
from tests.support.pages import AWKWARD, PIN, REVIEWER, as_whole_smear
from tests.support.stores import packed


def state(store, slide_id=1):
    return summary_of(store, slide_id).standing.state


def look_at(visitor, path):
    token = re.search(r'data-token="(\w+)"', visitor.get(path).text)[1]
    assert (
        visitor.post(re.match(r"/slides/\d+", path)[0] + "/shown", token=token).status_code == 200
    )


@pytest.mark.parametrize(("percent", "status"), [(2, 400), (79.9, 400), (80, 303)])
def test_nilm_without_the_glass_needs_most_of_the_smear_and_the_top_cells(
    store, visitor, percent, status
):
    as_whole_smear(store, 1, percent)
    look_at(visitor, "/slides/2")
    assert "80% of the smear" in visitor.sign(1, result="NILM").text
    look_at(visitor, "/slides/1")
    assert visitor.sign(1, result="NILM").status_code == status


def test_nilm_without_the_glass_needs_every_gap_shown(store, visitor, screener):
    gaps = {str(n): blurred(draw_smear(800, 640, 20 + n)) for n in range(7)}
    add_frames(store, screener, "open", gaps, finish=True)
    as_whole_smear(store, 6)
    look_at(visitor, "/slides/6")
    refusal = visitor.sign(6, result="NILM")
    assert (refusal.status_code, "See the gaps" in refusal.text) == (400, True)
    look_at(visitor, "/slides/6/fields")
    assert visitor.sign(6, result="NILM").status_code == 303


def test_the_library_meets_the_same_rule(store):
    as_whole_smear(store, 1)
    review, nilm = Review(store), Statement(Adequacy.SATISFACTORY, Result.NILM)
    with pytest.raises(CallError, match="top cells"):
        review.sign(1, nilm, REVIEWER, PIN, review.version(1))
    shown = [screen.token for screen in review.gallery(1).screens()]
    review.sign(1, nilm, REVIEWER, PIN, review.version(1), shown)
    assert state(store) is State.SIGNED


def test_a_result_milder_than_a_mark_is_questioned_with_that_cell(store, visitor):
    low, high = store.frames.ranking(1)[:2]
    store.reviews.mark(low, "LSIL", None)
    store.reviews.mark(high, "HSIL", None)
    asked = visitor.sign(1, result="LSIL").text
    assert "Nothing was signed. The result is milder" in asked
    assert re.findall(r'href="/cells/(\d+)', asked) == [str(high)]
    assert visitor.sign(1, result="ASC-US", despite_marks="LSIL").status_code == 400
    assert visitor.sign(1, result="NILM", glass_read="y", despite_marks="NILM").status_code == 400
    assert visitor.sign(1, result="LSIL", despite_marks="LSIL").status_code == 303
    assert state(store) is State.SIGNED


@pytest.mark.parametrize("result", [Result.NILM, Result.ASC_US])
def test_a_graver_mark_returns_a_signed_slide_to_the_head_of_the_worklist(
    store, visitor, sign, result
):
    sign(store, 5, result, glass_read=True)
    cell = store.frames.ranking(5)[-1]
    assert "back on the worklist" in visitor.post(f"/cells/{cell}", True, label="HSIL").text
    assert (state(store, 5), store.worklist.slides_on(Shelf.AWAITING)[0]) == (State.CONTESTED, 5)
    assert result.encode() not in packed(store, "csv", 5).getvalue()
    assert f'href="/cells/{cell}?show=marked">HSIL' in visitor.get("/slides/5/sign").text
    visitor.post(f"/cells/{cell}", label="")
    assert store.worklist.slides_on(Shelf.SIGNED) == [5]


def test_a_milder_mark_of_the_other_lineage_leaves_the_result_standing(store, sign):
    sign(store, 1, Result.ADENOCARCINOMA)
    store.reviews.mark(store.frames.ranking(1)[0], "ASC-US", None)
    assert state(store) is State.SIGNED


def test_advice_for_nilm_is_not_carried_into_an_abnormal_result(store, sign):
    sign(store, 1, Result.NILM, glass_read=True, recommendation="Routine screening")
    with pytest.raises(CallError, match="written for NILM"):
        sign(store, 1, Result.HSIL, recommendation="Routine screening", amendment_reason="Again")
    sign(store, 1, Result.HSIL, recommendation="Colposcopy", amendment_reason="Again")
    assert state(store) is State.AMENDED


def test_a_signed_nilm_shows_nothing_of_the_models_as_a_finding(store, sign, edge_screen, visitor):
    assert edge_screen("laboratory", AWKWARD[3]).out == f"{AWKWARD[3]}\n"
    sign(store, 1, Result.NILM, glass_read=True, findings=["atrophy"], recommendation="Routine")
    assert visitor.post("/slides/1/report/laboratory", name="Another name").status_code == 303
    sheet = visitor.get("/slides/1/report").text.partition("<article")[2]
    for text in (sheet, re.sub('src=".*?"', "", packed(store, "html", 1).getvalue().decode())):
        assert not re.search("HSIL|LSIL|ASC-|Too few cells|Priority|▲", text)
        places = [text.index(w) for w in (AWKWARD[3], "NILM", "Satisfactory", "Routine", "mm²")]
        assert places == sorted(places)
    assert "Another name" in visitor.get("/slides/2/report").text


def test_a_rejected_specimen_gets_a_report_without_being_scanned(store, visitor):
    form = {"barcode": "R1", "specimen": "conventional", "reviewer": REVIEWER, "pin": PIN}
    for wrong in ({"note": ""}, {"pin": "000000"}, {"barcode": "s1"}):
        refusal = visitor.post("/reject", **{"note": "Broken", **form, **wrong})
        assert (refusal.status_code, len(store.slides.ids())) == (400, 6)
    report = visitor.post("/reject", True, note="Broken", **form).text
    assert all(words in report for words in ("Specimen rejected", "Broken"))
    for text in (report, visitor.get("/?shelf=signed").text):
        assert ("Rejected" in text, re.search("Incomplete|Too few|mm²", text)) == (True, None)
    assert b'"cancelled"' in packed(store, "fhir", 7).getvalue()
    assert not store.audit().problems


def test_a_form_sent_after_the_login_ended_says_that_nothing_was_signed(store, visit):
    visitor = visit("10.0.0.2", host="0.0.0.0")
    headers = {"Referer": "http://localhost/slides/1/sign"}
    answer = visitor.client.post("/slides/1/sign", headers=headers)
    assert answer.location == "/login?next=/slides/1/sign"
    assert "nothing was saved or signed" in visitor.get(answer.location).text
