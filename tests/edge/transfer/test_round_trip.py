import io
import json
import zipfile

import pytest
from fhir.resources.R4B.bundle import Bundle
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge.base.errors import CallError
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.bethesda import Adequacy, Result
from edge.rules.marks import NOT_A_CELL, OTHER_ABNORMAL
from edge.rules.signoff import State
from edge.station.review import Review
from edge.store.worklist import Shelf
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER
from tests.support.stores import open_store, packed, scan_of

with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def laptop(tmp_path):
    with open_store(tmp_path / "laptop") as db:
        db.people.add(REVIEWER, PASSWORD, PIN)
        yield db


def edited(parcel, name, edit):
    with zipfile.ZipFile(parcel) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for entry in old.namelist():
            content = old.read(entry)
            if entry == name:
                edit(value := json.loads(content))
                content = json.dumps(value)
            new.writestr(entry, content)
    return file


def test_slides_go_to_a_second_store_and_signatures_come_back(
    store, laptop, sign, edge_screen, monkeypatch, tmp_path, data_folder
):
    def at(folder, *arguments):
        monkeypatch.setenv("EDGE_SCREEN_DATA", str(folder))
        result = edge_screen(*arguments)
        assert result.status == 0, result
        return result.out

    away, out, back = tmp_path / "laptop", tmp_path / "out.parcel", tmp_path / "back.parcel"
    at(data_folder, "export", "--format=slides", "--out", out, *AWKWARD, "S1")
    at(away, "import", out)
    for slide in (*AWKWARD, "S1"):
        assert at(away, "show", slide, "--json") == at(data_folder, "show", slide, "--json")
    there = laptop.slides.id_of("S1")
    for theirs, ours in zip(laptop.frames.ids(there), store.frames.ids(1), strict=True):
        assert laptop.frames.record(there, theirs) == store.frames.record(1, ours)
    laptop.reviews.mark(laptop.frames.ranking(there)[3], OTHER_ABNORMAL, None)
    first = sign(laptop, there, Result.AGC, note=AWKWARD[0])
    second = sign(laptop, there, Result.AIS, amendment_reason=AWKWARD[3])
    at(away, "export", "--format=signatures", "--out", back)
    assert "2 signatures added" in at(data_folder, "import", back)
    assert "Nothing new" in at(data_folder, "import", back)

    home = summary_of(store, 1)
    assert (home.standing.state, home.standing.history) == (State.AMENDED, (first, second))
    assert home.labels == store.reviews.marks(1) == {store.frames.ranking(1)[3]: OTHER_ABNORMAL}
    assert store.worklist.slides_on(Shelf.SIGNED) == [1]
    assert b"scrypt" not in out.read_bytes()


def test_signatures_that_disagree_give_no_result_until_a_reviewer_settles_it(store, laptop, sign):
    receive(laptop, packed(store, "slides", 1))
    worst = store.frames.ranking(1)[0]
    store.reviews.mark(worst, OTHER_ABNORMAL, None)
    sign(store, 1, Result.HSIL)
    laptop.reviews.mark(laptop.frames.ranking(1)[0], NOT_A_CELL, None)
    sign(laptop, 1, Result.NILM, glass_read=True)

    (receipt,) = receive(store, packed(laptop, "signatures", 1))
    assert receipt.needs_attention
    assert 1 in store.worklist.slides_on(Shelf.AWAITING)
    assert store.reviews.marks(1) == {worst: OTHER_ABNORMAL}
    assert b"NILM" not in packed(store, "csv", 1).getvalue() + packed(store, "fhir", 1).getvalue()

    settled = sign(store, 1, Result.HSIL, amendment_reason="Read together")
    receive(laptop, packed(store, "signatures", 1))
    assert summary_of(laptop, 1).standing.final == summary_of(store, 1).standing.final == settled


@pytest.mark.parametrize(
    "finding", [(Result.NILM, Adequacy.SATISFACTORY), (None, Adequacy.UNSATISFACTORY_SCANT)]
)
def test_no_result_stands_over_an_abnormal_mark_that_the_signer_never_saw(
    store, laptop, sign, visitor, tmp_path, finding
):
    receive(laptop, packed(store, "slides", 1))
    store.reviews.mark(worst := store.frames.ranking(1)[0], OTHER_ABNORMAL, None)
    for reason in ("", "Looked again"):
        sign(laptop, 1, *finding, glass_read=True, amendment_reason=reason)
        (receipt,) = receive(store, packed(laptop, "signatures", 1))
        assert receipt.needs_attention
        assert "marked abnormal" in receipt.message
        assert summary_of(store, 1).standing.state is State.CONTESTED
        assert 1 in store.worklist.slides_on(Shelf.AWAITING)
    assert b"NILM" not in packed(store, "csv", 1).getvalue() + packed(store, "fhir", 1).getvalue()
    assert all("abnormal mark" in visitor.get(path).text for path in ("/", "/slides/1/report"))
    assert "do not report" in receive(laptop, packed(store, "signatures", 1))[0].message
    assert laptop.reviews.marks(1) == {laptop.frames.ranking(1)[0]: OTHER_ABNORMAL}
    assert b"NILM" not in packed(laptop, "csv", 1).getvalue() + packed(laptop, "fhir", 1).getvalue()
    with open_store(tmp_path / "third") as third:
        receive(third, packed(store, "slides", 1))
        assert summary_of(third, 1).standing.state is State.CONTESTED

    store.reviews.mark(worst, None, None)
    assert summary_of(store, 1).standing.final is None
    settled = sign(store, 1, *finding, glass_read=True, amendment_reason="It is debris")
    assert not receive(laptop, packed(store, "signatures", 1))[0].needs_attention
    assert summary_of(laptop, 1).standing.final == summary_of(store, 1).standing.final == settled


def test_an_abnormal_result_or_a_mark_that_the_signer_saw_is_not_contested(store, laptop, sign):
    for slide_id in (1, 2):
        store.reviews.mark(store.frames.ranking(slide_id)[0], OTHER_ABNORMAL, None)
    sign(store, 2)
    receive(laptop, packed(store, "slides", 1, 2))
    sign(laptop, 1, Result.HSIL)
    laptop.reviews.mark(laptop.frames.ranking(2)[0], None, None)
    sign(laptop, 2, Result.NILM, glass_read=True, amendment_reason="It is debris")
    receipts = receive(store, packed(laptop, "signatures", 1, 2))
    assert [receipt.result_changed for receipt in receipts] == [False, True]
    assert set(store.worklist.slides_on(Shelf.SIGNED)) == {1, 2}


@pytest.mark.parametrize(("disputed", "count"), [(False, 2), (True, 3)])
def test_a_fhir_receiver_that_updates_by_id_keeps_no_old_result(
    store, laptop, sign, disputed, count
):
    def resources():
        Bundle.model_validate_json(text := packed(store, "fhir", 1).getvalue())
        return {entry["fullUrl"]: entry["resource"] for entry in json.loads(text)["entry"]}

    receive(laptop, packed(store, "slides", 1))
    sign(store, 1, Result.NILM, glass_read=True)
    before = resources()
    if disputed:
        sign(laptop, 1, Result.HSIL)
        receive(store, packed(laptop, "signatures", 1))
    else:
        sign(store, 1, None, Adequacy.UNSATISFACTORY_SCANT, amendment_reason="Scant")
    held = before | resources()
    assert "NILM" not in json.dumps(held)
    withdrawn = [r for r in held.values() if r.get("status") == "entered-in-error"]
    assert ["valueCodeableConcept" in r for r in withdrawn] == [False] * count
    assert held.keys() == before.keys()


def test_a_truncated_parcel_is_named_and_the_others_come_in(
    store, laptop, sign, edge_screen, tmp_path
):
    receive(laptop, packed(store, "slides", 1))
    signoff = sign(laptop, 1)
    (whole := tmp_path / "whole.parcel").write_bytes(packed(laptop, "signatures", 1).getvalue())
    (cut := tmp_path / "cut.parcel").write_bytes(whole.read_bytes()[:-50])
    result = edge_screen("import", "--unsealed", cut, whole)
    assert (result.status, str(cut) in result.err, str(whole) in result.err) == (1, True, False)
    assert summary_of(store, 1).standing.final == signoff


def test_a_signature_does_not_cover_fields_scanned_since(store, laptop, sign, screener, smears):
    early = packed(store, "slides", 6)
    receive(laptop, early)
    assert not laptop.slides.can_resume(laptop.slides.id_of("open"))
    sign(laptop, 1, Result.NILM, glass_read=True)
    with scan_of(store, screener, "open", Setup(UM_PER_PX), resume=True) as scan:
        scan.add("more", smears[1].pixels, screener)
        scan.finish()
    receive(store, packed(laptop, "signatures", 1))
    receive(laptop, packed(store, "slides", 6))
    assert receive(laptop, early)[0].message.startswith("Nothing new")
    for db, slide_id in ((store, 6), (laptop, 1)):
        assert summary_of(db, slide_id).standing.state is State.OUTDATED
        assert slide_id in db.worklist.slides_on(Shelf.AWAITING)
    assert laptop.slides.get(laptop.slides.id_of("open")) == store.slides.get(
        store.slides.id_of("open")
    )
    assert list(laptop.frames.of_slide(laptop.slides.id_of("open"))) == list(
        store.frames.of_slide(store.slides.id_of("open"))
    )


def test_two_rigs_slides_of_one_id_are_never_mixed(store, laptop, sign, screener):
    with scan_of(laptop, screener, "S1", Setup(UM_PER_PX)) as scan:
        scan.finish()
    sign(laptop, 1, Result.HSIL)
    assert receive(store, packed(laptop, "signatures", 1))[0].slide_id is None
    (receipt,) = receive(laptop, packed(store, "slides", 1))
    assert (receipt.barcode[:4], receipt.needs_attention) == ("S1 (", True)
    signoff = sign(laptop, receipt.slide_id)
    receive(store, packed(laptop, "signatures", receipt.slide_id))
    assert summary_of(store, 1).standing.history == (signoff,)


@pytest.mark.parametrize(
    "edit",
    [
        lambda signoff: signoff["statement"].update(glass_read=False),
        lambda signoff: signoff["evidence"].update(digest="0" * 64),
        lambda signoff: signoff.update(labels=[{"cell": -1, "label": NOT_A_CELL}]),
        lambda signoff: signoff.update(amends=[signoff["uid"]]),
        lambda signoff: signoff.update(signed_at="yesterday"),
    ],
)
def test_a_signature_from_elsewhere_meets_the_same_rules(store, laptop, sign, edit):
    receive(laptop, packed(store, "slides", 2))
    sign(laptop, 1, Result.NILM, glass_read=True)
    parcel = edited(
        packed(laptop, "signatures", 1), "0.json", lambda v: edit(v["signoffs"][0]["signoff"])
    )
    assert receive(store, parcel)[0].slide_id is None
    assert summary_of(store, 2).standing.history == ()


def test_a_damaged_slide_is_left_out_whole_and_the_others_come_in(store, laptop):
    content = bytearray(packed(store, "slides", 1, 2).getvalue())
    content[content.index(store.pictures.field(2).jpeg) + 999] ^= 1
    assert [r.slide_id is None for r in receive(laptop, io.BytesIO(content))] == [True, False]
    assert [slide.barcode for slide in Review(laptop).slides()] == [AWKWARD[0]]


def test_what_is_not_a_whole_parcel_is_refused(store, laptop, visitor, edge_screen, tmp_path):
    whole = packed(store, "slides", 2)
    later = edited(whole, "parcel.json", lambda index: index.update(format=99))
    for content in (b"", b"[" * 9999, whole.getvalue()[:-50], later.getvalue()):
        with pytest.raises(CallError):
            receive(laptop, io.BytesIO(content))
        assert visitor.send("/transfer/upload", content).status_code == 400
    (tmp_path / "bad.parcel").write_bytes(edited(whole, "0.json", dict.clear).getvalue())
    assert edge_screen("import", tmp_path / "bad.parcel").status == 1


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def test_a_vote_that_lacks_a_class_is_refused(store, laptop):
    def edit(value):
        votes = next(cell["members"] for cell in value["frame"]["cells"] if cell["members"])
        del next(iter(votes.values()))["HSIL"]

    (receipt,) = receive(laptop, edited(packed(store, "slides", 2), "0/0.json", edit))
    assert (receipt.slide_id, laptop.slides.ids()) == (None, [])


@settings(with_fixtures, max_examples=120)
@given(
    st.sampled_from(["0.json", "0/0.json"]),
    st.integers(0, 999),
    st.sampled_from([None, -1, 0, 10**30, 1e308, "", "[]", "\ud800", [], {}, {"$bytes": 1}]),
)
def test_whatever_a_parcel_holds_it_is_refused_or_can_be_shown(store, laptop, name, at, odd):
    def edit(value):
        holder, key = (found := list(places(value)))[at % len(found)]
        holder[key] = odd

    def as_new(value):
        value["uid"] = value["barcode"] = f"{len(laptop.slides.ids()):032}"

    before = laptop.slides.ids()
    parcel = edited(edited(packed(store, "slides", 2), "0.json", as_new), name, edit)
    (receipt,) = receive(laptop, parcel)
    if receipt.slide_id is None:
        assert laptop.slides.ids() == before
    else:
        for kind in ("csv", "fhir", "html", "slides"):
            assert packed(laptop, kind, receipt.slide_id).getvalue()
