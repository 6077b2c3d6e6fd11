"""Putting a slide's record right through its pages."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from edge.base.records import Specimen
from edge.rules import wording
from edge.rules.corrections import Change
from edge.rules.marks import NOT_A_CELL
from edge.scanning.scan import Scan
from edge.web.pages import correct as correct_pages
from tests.support.mistakes import correct, form_version
from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER

FORMS = {
    "rename": {"barcode": AWKWARD[1] + "2"},
    "specimen": {"specimen": "liquid-based"},
    "void": {},
    "frames": {"frame": 1},
}
each_form = pytest.mark.parametrize("what", FORMS)


def history(store, slide_id=1):
    return store.slides.history(slide_id).corrections


def listed(visitor, path):
    return [int(n) for n in re.findall(r'href="/slides/(\d+)"', visitor.get(path).text)]


@each_form
def test_a_correction_is_kept_with_its_reason_and_shown(store, visitor, what):
    assert correct(visitor, 1, what, AWKWARD[1], **FORMS[what]).status_code == 303
    (made,) = history(store)
    assert (made.reason, made.by) == (AWKWARD[1], None)
    visitor.get("/")  # It takes the message that was flashed.
    for path in ("/slides/1/correct", "/slides/1/report"):
        assert wording.correction_text(made) in unescape(page := visitor.get(path).text)
        assert AWKWARD[1] not in page


@each_form
def test_a_signed_slide_needs_a_pin_even_on_a_form_opened_before(store, visitor, sign, what):
    assert 'name="pin"' not in visitor.get(f"/slides/1/correct/{what}").text
    sign(store, 1)
    for wrong in ({}, {"reviewer": REVIEWER}, {"reviewer": REVIEWER, "pin": "271828"}):
        answer = correct(visitor, 1, what, "Typed once", **FORMS[what], **wrong)
        assert answer.status_code == 400
        assert all(kept in answer.text for kept in ('value="Typed once"', 'data-digit="1"'))
        assert "271828" not in answer.text
    assert history(store) == ()
    correct(visitor, 1, what, **FORMS[what], reviewer=REVIEWER, pin=PIN)
    assert [made.by for made in history(store)] == [REVIEWER]


def test_who_corrected_comes_from_a_login_or_a_pin_and_never_from_a_name_alone(store, visit, sign):
    store.people.add("Technician", PASSWORD)
    correct(visit(), 1, "rename", barcode="A", reviewer=REVIEWER)
    (visitor := visit(host="0.0.0.0")).log_in("Technician")
    correct(visitor, 1, "rename", barcode="B", reviewer=REVIEWER)
    sign(store, 1)
    correct(visitor, 1, "rename", barcode="C", reviewer=REVIEWER, pin=PIN)
    assert [made.by for made in history(store)] == [None, "Technician", REVIEWER]


def test_a_signed_slide_with_no_reviewer_here_offers_to_add_one(store, visitor, sign):
    sign(store, 1)
    store.people.add("Lead", PASSWORD, administrator=True)
    store.people.set_active(REVIEWER, False)
    assert "Add a reviewer" in visitor.get("/slides/1/correct/void").text


@pytest.mark.parametrize(
    ("what", "fields", "kept"),
    [
        ("rename", {"barcode": "OPEN"}, ['value="OPEN"', 'value="A slip"']),
        ("rename", {"barcode": " "}, ['value="A slip"']),
        ("rename", {"barcode": "S2", "reason": " "}, ['value="S2"']),
        ("specimen", {"specimen": "frozen"}, ['value="A slip"']),
        ("frames", {"and_later": "yes"}, ['value="yes" checked', 'value="A slip"']),
        ("frames", {"frame": 1, "reason": "x" * 201}, ['"Frame 2" checked']),
        ("frames", {"frame": [1, 2]}, ['"Frame 2" checked']),
        ("frames", {"frame": 1, "reinstate": ""}, ['"Frame 2" checked']),
    ],
)
def test_a_refusal_changes_nothing_and_keeps_what_was_typed(store, visitor, what, fields, kept):
    answer = correct(visitor, 1, what, **fields)
    assert (answer.status_code, history(store)) == (400, ())
    assert all(text in answer.text for text in ['role="alert"', *kept])


@each_form
def test_a_form_sent_twice_at_once_is_taken_once(store, visit, what):
    def send(visitor):
        return correct(visitor, 1, what, version="0", **FORMS[what])

    with ThreadPoolExecutor() as pool:
        taken, again = sorted(pool.map(send, [visit(), visit()]), key=lambda a: a.status_code)
    (made,) = history(store)
    assert (taken.status_code, again.status_code) == (303, 400)
    assert f"just been corrected: {wording.correction_text(made)}" in unescape(again.text)


def test_a_stale_form_does_not_undo_what_someone_else_did(store, visit):
    first, second = visit(), visit()
    stale = form_version(first, 1, "rename")
    correct(second, 1, "rename", barcode="theirs")
    answer = correct(first, 1, "rename", barcode="mine", version=stale)
    assert (answer.status_code, store.slides.get(1).barcode) == (400, "theirs")
    assert all(text in answer.text for text in ('value="mine"', 'name="version" value="1"'))


def test_a_void_slide_is_on_its_own_shelf_says_so_and_takes_no_review(store, visitor):
    cell = store.frames.ranking(1)[0]
    version = visitor.version(1)
    correct(visitor, 1, "void")
    correct(visitor, 2, "rename", barcode="S10")
    assert 1 not in listed(visitor, "/") + listed(visitor, "/?shelf=signed")
    assert listed(visitor, "/?shelf=voided") == [1]
    assert listed(visitor, "/?q=s1") == [2, 1]
    parts = ("", "/fields", "/sign", "/report", "/correct", "/correct/rename", "/correct/frames")
    for path in (*(f"/slides/1{part}" for part in parts), f"/cells/{cell}", "/fields/1"):
        assert "✕ VOID" in (page := visitor.get(path).text), path
        assert not re.search('/slides/1/sign|name="(label|pin|reason)"|Awaiting review', page), path
    assert visitor.post(f"/cells/{cell}", label=NOT_A_CELL).status_code == 400
    form = {"adequacy": "satisfactory", "result": "LSIL", "reviewer": REVIEWER, "pin": PIN}
    assert visitor.post("/slides/1/sign", version=version, **form).status_code == 400
    assert (store.reviews.marks(1), store.reviews.signoffs(1)) == ({}, ())


def test_a_void_slide_comes_back_under_its_id_or_a_new_one_if_that_is_taken(store, visitor):
    correct(visitor, 1, "void")
    assert 'name="barcode" value="S1"' in visitor.get("/slides/1/correct/unvoid").text
    correct(visitor, 2, "rename", barcode="s1")
    assert "give this one a new ID" in visitor.get("/slides/1/correct/unvoid").text
    assert correct(visitor, 1, "unvoid", barcode="S1").status_code == 400
    correct(visitor, 1, "unvoid", barcode="S1b")
    assert (store.slides.get(1).barcode, 1 in listed(visitor, "/")) == ("S1b", True)
    assert [made.change for made in history(store)] == [Change.VOID, Change.UNVOID]


def test_frames_are_paged_and_all_after_one_are_withdrawn_across_pages(store, visitor, monkeypatch):
    def shown(query):
        page = visitor.get(f"/slides/6/correct/frames?{query}").text
        return [int(n) for n in re.findall(r'name="frame" value="(\d+)"', page)]

    monkeypatch.setattr(correct_pages, "FRAMES_ON_A_PAGE", 3)
    with Scan(store, 6) as scan:
        for number in range(7):
            scan.add_unreadable(f"{number}.png", "It is cut short.")
    assert [shown(f"page={n}") for n in (0, 1, 2, 99)] == [[0, 1, 2], [3, 4, 5], [6, 7], [6, 7]]
    assert [shown(f"number={n}")[0] for n in (1, 3, 4, 99)] == [0, 0, 3, 6]
    answer = correct(visitor, 6, "frames", frame=4, and_later="yes")
    assert answer.location == "/slides/6/correct/frames?page=1"
    assert store.slides.history(6).withdrawn == {4, 5, 6, 7}
    correct(visitor, 6, "frames", frame=[5, 7], reinstate="")
    assert store.slides.history(6).withdrawn == {4, 6}


def test_a_fields_page_leads_to_withdrawing_that_very_frame(visitor):
    link = re.search(r'href="(/slides/1/correct/frames.*?)"', visitor.get("/fields/2").text)[1]
    assert re.findall(r'"(Frame \d+)" checked', visitor.get(unescape(link)).text) == ["Frame 2"]


def test_all_after_a_frame_takes_in_what_a_running_sweep_still_adds(store, visit):
    visitor = visit()
    station = visitor.client.application.extensions["station"]
    station.scanning.start_sweep("live", specimen=Specimen.CONVENTIONAL)
    while not store.frames.ids(7):
        assert station.microscope.live
        time.sleep(0.02)
    assert correct(visitor, 7, "frames", frame=0, and_later="yes").status_code == 303
    slide = store.slides.get(7)
    assert (slide.withdrawn_count, slide.cell_count) == (len(store.frames.ids(7)), 0)
