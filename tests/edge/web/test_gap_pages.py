"""What the machine could not see, or no longer counts, as a reviewer is shown it."""

import csv
import io
import json
import re
from dataclasses import replace
from html import unescape

import pytest

from edge.base.faults import FrameFault, Oddity
from edge.rules import tally
from edge.rules.bethesda import Result
from edge.scanning.scan import Scan
from edge.web.pages import fields
from tests.support.mistakes import add_frames, blurred, correct, soft
from tests.support.pages import PIN, REVIEWER, rewrite

GAP = "1 gap, not screened as it should be: 1 blurred."


def everywhere(visitor, slide_id):
    """The text of each page and export that speaks of the slide, and of no other."""
    texts = {
        part: visitor.get(f"/slides/{slide_id}{part}").text for part in ("", "/fields", "/sign")
    }
    texts["sheet"] = visitor.get(f"/slides/{slide_id}/report").text.partition("<article")[2]
    texts["row"] = re.search(rf'href="/slides/{slide_id}".*?</a>', visitor.get("/").text, re.S)[0]
    for kind in ("html", "csv", "fhir"):
        with visitor.post(f"/transfer?slide={slide_id}", format=kind) as download:
            texts[kind] = download.text
    return {place: unescape(text) for place, text in texts.items()}


def lacking(texts, words):
    return [place for place, text in texts.items() if words not in text]


def tiles(visitor, slide_id, page=0):
    """Each one's field number and its name."""
    html = visitor.get(f"/slides/{slide_id}/fields?page={page}").text
    return [(int(n), name) for n, name in re.findall(r'/fields/(\d+)\.jpg" .*?alt="(.*?)"', html)]


def outlines(visitor, path):
    return re.findall(r'<a class="found (\w*)', visitor.get(path).text)


def test_every_cause_is_named_everywhere_even_under_priority(store, visitor, screener, smears):
    add_frames(store, screener, "open", {"blurred": blurred(smears[1])})
    with Scan(store, 6) as scan:
        scan.add_unreadable("broken", "It is cut short.")
    rewrite(
        store,
        "UPDATE slides SET outcome = 'priority-review', unfamiliar = 1, unfamiliar_reason = ?"
        " WHERE id = 6",
        (Oddity.OFF_COLOUR,),
    )
    texts = everywhere(visitor, 6)
    for cause in (GAP, "1 file was not read.", "not been finished", Oddity.OFF_COLOUR.sentence):
        assert lacking(texts, cause) == [], cause
    assert lacking(sound := everywhere(visitor, 1), "not screened as") == list(sound)


def test_a_gap_too_small_to_make_the_slide_incomplete_is_still_shown(
    store, visitor, screener, smears, monkeypatch
):
    monkeypatch.setattr(tally, "MAX_DOUBTFUL_SHARE", 0.5)
    add_frames(store, screener, "open", {"blurred": blurred(smears[1])}, finish=True)
    texts = everywhere(visitor, 6)
    assert lacking(texts, GAP) == []
    (row,) = csv.DictReader(io.StringIO(texts["csv"]))
    assert (row["complete"], row["gap_count"], row["causes"]) == ("yes", "1", GAP)
    parts = json.loads(texts["fhir"])["entry"][2]["resource"]["component"]
    assert {"code": {"text": "gap_count"}, "valueInteger": 1} in parts


def test_gaps_come_first_with_their_pictures_until_they_are_retaken(
    store, visitor, screener, smears, monkeypatch
):
    monkeypatch.setattr(fields, "FIELDS_ON_A_PAGE", 2)
    add_frames(store, screener, "open", {"b": smears[1].pixels, "c": blurred(smears[2])})
    assert tiles(visitor, 6) + tiles(visitor, 6, 1) == [
        (9, "Gap 1"),
        (7, "Field 1"),
        (8, "Field 2"),
    ]
    assert visitor.get("/fields/9.jpg").mimetype == "image/jpeg"
    gap = visitor.get("/fields/9").text
    assert all(words in gap for words in ("Gap 1 of 1", "Not screened: blurred", '"/fields/7"'))
    assert '"/slides/6/fields?page=1"' in visitor.get("/fields/8").text

    add_frames(store, screener, "open", {"c again": smears[2].pixels})
    assert [number for number, _ in tiles(visitor, 6) + tiles(visitor, 6, 1)] == [7, 8, 10]
    assert "another frame has covered it" in visitor.get("/fields/9").text
    assert lacking(texts := everywhere(visitor, 6), "not screened as") == list(texts)


def test_a_field_at_another_magnification_is_a_gap_with_no_scale_bar(
    store, visitor, screener, smears
):
    with Scan(store, 6) as scan:
        record = scan.judge(scan.place(scan.prepare("b", smears[1].pixels)), screener)
        frame = replace(record.frame, fault=FrameFault.WRONG_SCALE)
        scan.commit(replace(record, frame=frame, effect=replace(record.effect, gap=True)))
    assert tiles(visitor, 6) == [(8, "Gap 1"), (7, "Field 1")]
    for path in ("/fields/8", f"/cells/{store.frames.field(8).cells[0].id}"):
        assert "at another magnification" in (page := visitor.get(path).text)
        assert 'class="scale-bar" hidden' in page
    assert 'class="scale-bar" hidden' not in visitor.get("/fields/7").text


def test_cells_that_a_retake_replaced_are_neither_drawn_nor_counted(
    store, visitor, screener, smears, sign, bundle
):
    add_frames(store, screener, "open", {"soft": soft(smears[1])})
    marked, other, *_ = (cell.id for cell in store.frames.field(8).cells)
    visitor.post(f"/cells/{marked}", label=bundle.manifest.abnormal[0])
    add_frames(store, screener, "open", {"sharp": smears[1].pixels})
    assert all(cell.dropped for cell in store.frames.field(8).cells)

    counts = re.findall(r"(\d+) cells, (\d+) flagged", visitor.get("/slides/6/fields").text)
    of_slide, *of_fields = ([*map(int, pair)] for pair in counts)
    assert of_slide == [*map(sum, zip(*of_fields, strict=True))]
    assert outlines(visitor, "/fields/8") == ["dropped"]
    assert "Not counted" in visitor.get(f"/cells/{other}").text
    gallery = visitor.get("/slides/6").text
    assert f'"/cells/{other}"' not in gallery
    assert visitor.get("/slides/6?show=marked").text.count("Not counted") == 1
    sign(store, 6)
    assert visitor.get("/slides/6/report").text.count("<figure>") == 1


@pytest.mark.parametrize("signed", [False, True])
def test_nothing_of_a_withdrawn_field_counts_not_even_its_marks(
    store, visitor, sign, bundle, signed
):
    cell, label = store.frames.field(2).cells[0].id, bundle.manifest.abnormal[0]
    visitor.post(f"/cells/{cell}", label=label)
    pin = {"reviewer": sign(store, 1).reviewer, "pin": PIN} if signed else {}
    assert correct(visitor, 1, "frames", frame=1, **pin).status_code == 303

    texts = everywhere(visitor, 1)
    assert lacking(texts, "1 frame withdrawn") == []
    assert all("in 1 field." in texts[place] for place in ("sheet", "html"))
    (row,) = csv.DictReader(io.StringIO(texts["csv"]))
    assert (row["withdrawn_count"], row["cells_signed_abnormal"], row["result"]) == ("1", "0", "")
    assert tiles(visitor, 1) == [(1, "Field 1")]
    assert "Field 1 of 1" in visitor.get("/fields/1").text
    assert outlines(visitor, "/fields/2") == []
    assert f'"/cells/{cell}"' not in visitor.get("/slides/1?marked=1").text
    assert 'name="label"' not in visitor.get(f"/cells/{cell}").text
    assert visitor.post(f"/cells/{cell}", label=label).status_code == 400
    sign(store, 1, Result.NILM, glass_read=True, amendment_reason="Another patient's cell")

    correct(visitor, 1, "frames", frame=1, reinstate="", reviewer=REVIEWER, pin=PIN)
    assert store.reviews.marks(1) == {cell: label}


def test_another_slide_with_the_same_pictures_is_named_and_linked(store, visitor):
    def linked(path):
        warning = re.search("very same pictures.*?</p>", visitor.get(path).text, re.S)
        return warning and re.findall(r'href="/slides/(\d+)"|(\d+ more)', warning[0])

    assert linked("/slides/1") is None
    for path in ("/slides/2", "/slides/2/sign"):
        assert [*map("".join, linked(path))] == ["3", "4", "5", "1 more"]
    for slide_id in (3, 4, 5):
        correct(visitor, slide_id, "void")
    assert "<bdi>open</bdi>" in visitor.get("/slides/2").text
    correct(visitor, 6, "frames", frame=0)
    assert linked("/slides/2") is None
