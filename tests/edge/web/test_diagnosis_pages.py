import io
import re

import pytest
from markupsafe import escape

from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from edge.transfer.summary import summary_of
from edge.transfer.table_files import MAX_FILE_MB
from tests.support.pages import AWKWARD, PIN, REVIEWER, rewrite

SIGNER = {"reviewer": REVIEWER, "pin": PIN}


@pytest.fixture(autouse=True)
def only_s1_has_priority(store):
    rewrite(store, "UPDATE slides SET outcome = iif(id = 1, 'priority-review', 'insufficient')")


def version_in(html):
    return re.search(r'name="version" value="(\w+)"', html)[1]


def form_for(visitor, slide_id):
    return {"version": version_in(visitor.get(f"/slides/{slide_id}/diagnosis").text), **SIGNER}


def upload(visitor, path, rows, **fields):
    table = io.BytesIO(f"slide;diagnosis\n{rows}".encode()), "archive.csv"
    headers = {"X-CSRF-Token": visitor.token(), "Accept": "application/json"}
    return visitor.client.post(path, data={"table": table, **fields}, headers=headers).json


def known(store, slide_id):
    return summary_of(store, slide_id).reference


def test_a_reviewer_enters_a_diagnosis_and_anyone_takes_it_back(store, visitor):
    name, form = str(escape(AWKWARD[1])), form_for(visitor, 3) | {"result": "LSIL"}
    without_pin = {field: value for field, value in form.items() if field != "pin"}
    assert "PIN is wrong" in visitor.post("/slides/3/diagnosis", **without_pin).text
    assert name in visitor.get("/").text
    for _tap in range(2):
        assert name in visitor.post("/slides/3/diagnosis", follow=True, **form).text
    assert [(e.result, e.by) for e in store.slides.stored(3).known.entries] == [("LSIL", REVIEWER)]
    assert name not in visitor.get("/").text
    for path in ("/?shelf=reference", "/?q=script", "/slides/3", "/slides/3/sign"):
        assert "Reference slide: LSIL" in visitor.get(path).text, path
    for _tap in range(2):
        assert visitor.post("/slides/3/diagnosis/remove", follow=True).status_code == 200
    assert name in visitor.get("/").text
    assert visitor.get("/slides/3/correct").text.count("taken back") == 1


def test_nilm_for_a_priority_slide_needs_a_tick_and_leads_the_list(store, visitor):
    store.diagnoses.record(2, Result.NILM)
    form = form_for(visitor, 1) | {"result": "NILM"}
    assert visitor.post("/slides/1/diagnosis", **form).status_code == 400
    assert known(store, 1) is None
    visitor.post("/slides/1/diagnosis", **form, sure="yes")
    listed = visitor.get("/?shelf=reference").text
    assert listed.index("S1") < listed.index("it was given priority") < listed.index(AWKWARD[0])


def test_a_form_is_refused_once_someone_else_has_changed_the_slide(store, visitor):
    form = form_for(visitor, 2) | {"result": "NILM"}
    store.diagnoses.record(2, Result.HSIL)
    assert "has changed since" in visitor.post("/slides/2/diagnosis", **form).text
    assert known(store, 2) is Result.HSIL
    store.corrections.record(2, Change.RENAME, "Misread", before=AWKWARD[0], after="P7")
    assert "given under another ID" in visitor.get("/slides/2").text


def test_an_id_leads_to_its_form_or_says_what_is_wrong(visitor):
    def found(slide):
        return visitor.get("/learning/slide", query_string={"slide": slide}, follow_redirects=True)

    assert found(" s1 ").request.path == "/slides/1/diagnosis"
    assert "is not finished" in found("open").text
    assert "No slide has the ID “&lt;b&gt;”" in found("<b>").text


def test_a_table_is_shown_first_and_entered_as_shown_with_a_pin(store, visitor):
    rows = f"S1;negative\n{AWKWARD[1]};HSIL\n<b>;NILM"
    refusal = upload(visitor, "/learning/table/check", rows)["parts"]
    assert "Line 4: No slide has the ID “&lt;b&gt;”" in refusal
    shown = upload(visitor, "/learning/table/check", rows, skip_unknown="yes")["parts"]
    assert "it was given priority" in shown
    assert AWKWARD[1] not in shown
    form = {"version": version_in(shown), "skip_unknown": "yes"}
    no_pin = upload(visitor, "/learning/table", rows, **form, reviewer=REVIEWER)
    assert "PIN is wrong" in no_pin["error"]
    store.diagnoses.record(3, Result.SCC)
    assert "have changed" in upload(visitor, "/learning/table", rows, **form, **SIGNER)["error"]
    assert known(store, 1) is None
    store.diagnoses.record(3, None)
    for _tap in range(2):
        assert upload(visitor, "/learning/table", rows, **form, **SIGNER) == {"next": "/learning"}
    assert (known(store, 1), known(store, 3)) == (Result.NILM, Result.HSIL)


def test_a_table_may_be_larger_than_a_form_but_not_than_its_limit(visitor):
    def padded(size):
        return upload(visitor, "/learning/table/check", "S1;HSIL" + "\n" * size)

    assert "Enter the table" in padded(100_000)["parts"]
    assert "MB" in padded(MAX_FILE_MB * 10**6)["error"]
