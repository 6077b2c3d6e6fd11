import os
import re
from html import unescape

import pytest

from edge.rules.bethesda import Result
from edge.rules.marks import Spot
from edge.rules.signoff import State
from edge.transfer.summary import summary_of
from tests.support.pages import PASSWORD, PIN, REVIEWER
from tests.support.quality import SECOND, SECOND_PIN, reading_in, send

READ = "/slides/2/second-read"
# Only the first reader's work holds these. A bare AIS would be among the form's choices.
SECRETS = re.compile("Zoë</i>|Rosettes|Signed:|: AIS|✎ Other abnormal|-50-60|Marked cells <|Amend")


@pytest.fixture
def sent(store, sign):
    store.people.add(SECOND, PASSWORD, SECOND_PIN)
    store.reviews.mark(store.frames.ranking(2)[0], "other-abnormal", REVIEWER)
    store.reviews.mark(Spot(store.frames.field_ids(2)[0], 50, 60), "other-abnormal", REVIEWER)
    sign(store, 2, Result.AIS, note="Rosettes")
    send(store, 2)
    return store


def begin(visitor, path=READ):
    return visitor.post(f"{path}/start", reviewer=SECOND, pin=SECOND_PIN)


def finish(visitor, result, path=READ, **more):
    version = re.search(r'name="version" value="(\w+)"', visitor.get(f"{path}/reading").text)[1]
    form = {"adequacy": "satisfactory", "reviewer": SECOND, "pin": SECOND_PIN, "version": version}
    return visitor.post(f"{path}/reading", True, **{**form, "result": result, **more})


def reachable(visitor, start):
    """Each kind of page that links lead to from there, with its text."""
    pages, waiting, kinds = {}, [start], set()
    while waiting:
        path = waiting.pop()
        text = pages[path] = unescape(visitor.get(path, follow_redirects=True).text)
        for link in re.findall(
            r'(?:href|data-contents)="(/(?!static|scan|people|leaf)[^"]*)"', text
        ):
            if (kind := re.sub(r"\d+", "", link)) not in kinds and ".jpg" not in link:
                kinds.add(kind)
                waiting.append(link)
    return pages


def test_nothing_that_a_blind_reader_can_reach_shows_the_first_reading(sent, visitor):
    for path in ("/?shelf=signed", "/?q=%3D1", "/second-reads"):
        page = unescape(re.sub("<option.*", "", visitor.get(path).text))  # Of every reviewer.
        assert (f"{READ}/start" in page, SECRETS.findall(page)) == (True, [])
    assert begin(visitor).status_code == 303
    pages = reachable(visitor, "/slides/2")
    assert {"/slides/2/map.json", f"{READ}/reading", "/slides/2/fields"} < pages.keys()
    assert {path: found for path, text in pages.items() if (found := SECRETS.findall(text))} == {}
    for path in ("/slides/2/report", "/slides/2/sign", "/slides/2/correct", READ, "/", "/quality"):
        assert visitor.get(path).location == "/second-reads/under-way"
    field = sent.frames.field_ids(2)[0]
    assert "-50-60" not in visitor.get(f"/fields/{field}/at?x=51&y=61").location
    assert visitor.get("/slides/3/report").status_code == 200


def test_a_slide_that_awaits_one_shows_its_result_only_on_request(sent, visitor):
    cell = sent.frames.ranking(2)[0]
    begin(visitor)
    visitor.post(f"/cells/{cell}", label="LSIL", blind=SECOND)
    visitor.post(f"{READ}/leave")
    for path in ("/slides/2", f"/cells/{cell}", "/slides/2/report", "/slides/2/fields"):
        assert visitor.get(path).location == f"{READ}/start"
    assert visitor.get("/slides/2/map.json").json["marks"] == []
    assert "Signed: AIS" in visitor.post(f"{READ}/unveil", True).text
    assert visitor.post(f"/cells/{cell}", label="NILM", blind=SECOND).status_code == 400
    visitor.get("/")
    assert visitor.get("/slides/2").status_code == 303
    assert sent.reviews.marks(2)[cell] == "other-abnormal"
    assert reading_in(sent).marks(2, SECOND) == {cell: "LSIL"}


def test_a_disagreement_is_shown_with_both_readings_and_settled(sent, visitor):
    assert "Another reviewer" in visitor.post(f"{READ}/start", reviewer=REVIEWER, pin=PIN).text
    begin(visitor)
    for wrong, why in (({"pin": PIN}, "PIN is wrong"), ({}, "reading the glass")):
        refused = finish(visitor, "NILM", **wrong).text
        assert (why in refused, SECRETS.findall(unescape(refused))) == (True, [])
    both = finish(visitor, "HSIL", note="<b>Crowded").text
    assert all(
        each in both for each in ("Rosettes", "&lt;b&gt;Crowded", "&lt;u&gt;Amara", "Settle")
    )
    assert "nothing was added" in visitor.post(f"{READ}/reading", True, reviewer=SECOND).text
    form = visitor.get("/slides/2/sign").text
    assert ("Crowded" in form, re.search(r'name="result" value="\w+" checked', form)) == (
        True,
        None,
    )
    visitor.sign(2, result="HSIL", amendment_reason="Seen together")
    assert summary_of(sent, 2).standing.state is State.AMENDED


def test_second_reads_are_called_off_and_sent_again(sent, visitor):
    who = {"reviewer": REVIEWER, "pin": PIN}
    assert visitor.post("/second-reads", slides="2", reason=" ", **who).status_code == 400
    visitor.post("/second-reads", slides="2", reason="On leave", **who)
    assert "On leave" in visitor.get(READ).text
    for _tap in range(2):
        visitor.post(READ, **who)
    assert len(sent.second_reads.of_slide(2).open_draws) == 1
    assert visitor.post("/slides/3/second-read", **who).status_code == 400


def test_a_reference_slide_is_read_blind_and_then_told(sent, visitor):
    sent.diagnoses.record(3, Result.AIS)
    assert "AIS" not in visitor.get("/second-reads/reference").text
    begin(visitor, path := "/slides/3/second-read")
    assert not any(": AIS" in text for text in reachable(visitor, "/slides/3").values())
    visitor.post(f"{path}/leave")
    assert visitor.get("/slides/3").location == f"{path}/start"
    begin(visitor, path)
    assert "Its known diagnosis is AIS" in finish(visitor, "LSIL", path).text
    assert "&lt;u&gt;Amara&lt;/u&gt;: LSIL" in visitor.get("/quality/validation").text


def test_histology_is_entered_for_a_signed_slide(store, sign, visitor):
    sign(store, 2, Result.NILM, glass_read=True)
    form = {"result": "HSIL", "basis": "histology", "reviewer": REVIEWER, "pin": PIN}
    form["version"] = visitor.version(2)
    assert "Check the ID" in visitor.post("/slides/2/diagnosis", **form).text
    page = visitor.post("/slides/2/diagnosis", True, sure="yes", **form).text
    assert all(words in page for words in ("CIN 2 or 3 (histology)", "Signed: NILM"))


def test_only_an_administrator_chooses_the_share(sent, visitor):
    for by, percent, status in ((SECOND, 0, 400), (REVIEWER, "x", 400), (REVIEWER, 25, 303)):
        form = {"by": by, "by_password": PASSWORD, "percent": percent}
        assert visitor.post("/quality/second-reads", **form).status_code == status
    assert "25% of the slides" in visitor.get("/quality/second-reads").text


def test_figures_are_downloaded_or_saved_on_a_stick_that_is_there(
    sent, visit, tmp_path, monkeypatch
):
    stick, pulled = tmp_path / "media" / "STICK", tmp_path / "media" / "PULLED"
    for folder in (stick, pulled):
        folder.mkdir(parents=True)
    monkeypatch.setattr(os.path, "ismount", lambda path: path == stick)
    visitor = visit(drive_roots=(tmp_path / "media",))
    assert "not sealed" in visitor.get("/quality").text
    assert visitor.get("/quality?month=<b>").status_code == 400
    assert b"results,,,AIS,1" in visitor.post("/quality", format="csv").data
    assert "Choose a format" in visitor.post("/quality", True, format="exe").text
    for drive, said in ((pulled, "Nothing was saved"), (stick, "Saved local-validation.html")):
        assert said in visitor.post("/quality/validation", True, format="html", drive=drive).text
    assert [*(tmp_path / "media").rglob("*.*")] == [stick / "local-validation.html"]
