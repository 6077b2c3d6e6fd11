import csv
import io
import json
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from edge.base.errors import CallError, DamageError
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.corrections import Change
from edge.rules.signing import MarkedCellsError
from edge.rules.signoff import State
from edge.station.review import Review
from edge.store.worklist import Shelf
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from edge.upkeep.quality.validation import validation_of
from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER
from tests.support.quality import SECOND, SECOND_PIN, read_again, reading_in, said, send
from tests.support.stores import open_store, packed, sql

SLIDE = 2


@pytest.fixture
def nilm(store, sign):
    return lambda slide_id=SLIDE, db=store, **more: sign(
        db, slide_id, Result.NILM, glass_read=True, **more
    )


@pytest.fixture
def drawn(store, nilm):
    store.people.add(SECOND, PASSWORD, SECOND_PIN)
    reading_in(store).choose_percent(100)
    nilm()
    return store


def told(db, slide_id=SLIDE):
    """The worklist's row, the spreadsheet's, FHIR's report, and the HTML report."""
    (entry,) = db.worklist.search(db.slides.name_of(slide_id)).entries
    table, fhir, html = (packed(db, k, slide_id).getvalue() for k in ("csv", "fhir", "html"))
    (row,) = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    return entry, row, json.loads(fhir)["entry"][0]["resource"], html.decode()


def test_a_lone_reviewer_draws_none_unless_a_share_is_chosen(store, nilm, edge_screen):
    assert reading_in(store).percent == 0
    store.people.add(SECOND, PASSWORD, SECOND_PIN)
    assert reading_in(store).percent == 10
    store.people.set_active(SECOND, False)
    assert "until there are two reviewers" in edge_screen("second-reads").out
    assert edge_screen("second-reads", "--share=101").status == 2
    edge_screen("second-reads", "--share=100")
    nilm()
    (line,) = edge_screen("second-reads", "--json").lines
    assert (line["percent"], line["awaited"]) == (100, [AWKWARD[0]])


def test_only_a_slides_first_nilm_is_ever_drawn(store, sign, nilm):
    nilm()
    reading_in(store).choose_percent(100)
    nilm(amendment_reason="Again")
    sign(store, 3, Result.LSIL)
    assert store.second_reads.due() == []
    nilm(3, amendment_reason="Reactive")
    nilm(3, amendment_reason="A typo")
    assert (store.second_reads.due(), len(store.second_reads.of_slide(3).draws)) == ([3], 1)


def test_a_drawn_slide_stands_and_a_read_that_agrees_amends_nothing(drawn):
    entry, row, fhir, _html = told(drawn)
    assert (entry.result, row["second_read"], fhir["status"]) == ("NILM", "awaited", "final")
    with pytest.raises(CallError, match="Another reviewer"):
        read_again(drawn, SLIDE, "NILM", REVIEWER.upper(), PIN)
    with pytest.raises(CallError, match="PIN is wrong"):
        read_again(drawn, SLIDE, "NILM", SECOND, PIN)
    assert drawn.second_reads.awaited(SLIDE)
    read_again(drawn, SLIDE, "NILM")
    entry, row, fhir, html = told(drawn)
    assert (entry.state, row["second_read"], fhir["status"]) == ("signed", "agrees", "final")
    assert (row["reviewer"], row["first_reader"], row["second_reader"]) == (REVIEWER,) * 2 + (
        SECOND,
    )
    assert all(words in html for words in ("Amara", "Zoë", "gave the same result"))
    assert (drawn.second_reads.awaited(SLIDE), drawn.second_reads.due()) == (False, [])


@pytest.mark.parametrize("second", ["HSIL", "unsatisfactory-scant"])
def test_no_nilm_stands_over_a_disagreement_until_it_is_settled(drawn, nilm, second):
    read_again(drawn, SLIDE, second)
    entry, row, fhir, html = told(drawn)
    assert (entry.state, entry.result) == (State.DISAGREED, None)
    assert drawn.worklist.slides_on(Shelf.AWAITING)[0] == SLIDE
    assert ("NILM" in row.values(), row["first_reader"]) == (False, REVIEWER)
    assert (fhir["status"], "conclusionCode" in fhir) == ("preliminary", False)
    assert 'class="result stands' not in html
    nilm(amendment_reason="We looked together: repair")
    _entry, row, fhir, html = told(drawn)
    assert (row["result"], row["second_read"], fhir["status"]) == ("NILM", "settled", "amended")
    assert (row["second_reader_result"], "not the result" in html) == (second, True)


def test_a_second_readers_marks_are_their_own_and_bind_their_reading(drawn):
    reading, cell = reading_in(drawn), drawn.frames.ranking(SLIDE)[0]
    reading.mark(cell, "HSIL", SECOND)
    assert (drawn.reviews.marks(SLIDE), told(drawn)[0].result) == ({}, "NILM")
    with pytest.raises(MarkedCellsError):
        read_again(drawn, SLIDE, "NILM")
    read = read_again(drawn, SLIDE, "HSIL")
    assert (reading.labels_of(SLIDE, read), reading.marks(SLIDE, SECOND)) == ({cell: "HSIL"}, {})


def test_a_void_or_corrected_slide_waits_for_no_read_until_its_result_stands(drawn, nilm):
    names = {"before": AWKWARD[0], "after": AWKWARD[0]}
    for change, what, due in (
        (Change.VOID, names, []),
        (Change.UNVOID, names, [SLIDE]),
        (Change.SPECIMEN, {"before": "conventional", "after": "liquid-based"}, []),
    ):
        drawn.corrections.record(SLIDE, change, "A slip", **what)
        assert (drawn.second_reads.due(), drawn.second_reads.awaited(SLIDE)) == (due, bool(due))
    nilm(amendment_reason="Corrected")
    assert drawn.second_reads.due() == [SLIDE]


def test_a_read_that_is_called_off_meanwhile_still_counts(drawn):
    reading = reading_in(drawn)
    version = reading.version(SLIDE, reading.begin(SLIDE, SECOND, SECOND_PIN))
    assert [reading.call_off([SLIDE], "On leave", REVIEWER, PIN) for _ in "12"] == [1, 0]
    assert (told(drawn)[1]["second_read"], drawn.second_reads.due()) == ("called-off", [])
    reading.finish(SLIDE, said("LSIL"), SECOND, SECOND_PIN, version)
    assert told(drawn)[0].state is State.DISAGREED
    with pytest.raises(CallError, match="already"):
        reading.finish(SLIDE, said("LSIL"), SECOND, SECOND_PIN, version)


def test_a_blind_read_of_a_reference_slide_is_in_no_report(drawn):
    drawn.diagnoses.record(3, Result.LSIL)
    before = told(drawn, 3)
    read_again(drawn, 3, "HSIL")
    assert told(drawn, 3) == before


def test_a_backup_carries_it_and_damage_to_it_gives_no_result(drawn, at, edge_screen, tmp_path):
    read_again(drawn, SLIDE, "HSIL")
    assert edge_screen("backup", tmp_path / "backup").status == 0
    assert at(tmp_path / "new", "restore", tmp_path / "backup").status == 0
    with open_store(tmp_path / "new") as new:
        assert told(new) == told(drawn)
    sql(drawn, "DELETE FROM second_reads WHERE kind = 'read'")
    assert "does not match its second reads" in edge_screen("verify").out
    with pytest.raises(DamageError):
        summary_of(drawn, SLIDE)


@pytest.fixture
def folders(drawn, tmp_path):
    with open_store(tmp_path / "laptop") as laptop:
        laptop.people.add(REVIEWER, PASSWORD, PIN)
        laptop.people.add(SECOND, PASSWORD, SECOND_PIN)
        (receipt,) = receive(laptop, packed(drawn, "slides", SLIDE))
    assert receipt.message == "Added. 1 signature added. It awaits a second read."
    return drawn.folder, laptop.folder


_STEP = st.tuples(
    st.sampled_from(["read", "read", "sign", "send", "call off", "slides", "signatures"]),
    st.integers(0, 1),
    st.sampled_from([Result.NILM, Result.HSIL]),
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(_STEP, min_size=2, max_size=7), order=st.randoms(use_true_random=False))
@example(steps=[("read", 1, Result.HSIL), ("sign", 0, Result.NILM)], order=None)
def test_all_stores_agree_whatever_the_order(folders, sign, steps, order):
    with TemporaryDirectory() as scratch, ExitStack() as held:
        *stores, onlooker = (
            held.enter_context(open_store(shutil.copytree(folders[n], Path(scratch, str(at)))))
            for at, n in enumerate((0, 1, 1))
        )
        parcels, ids = [], (SLIDE, 1)
        for step, where, result in (*steps, ("signatures", 0, None), ("signatures", 1, None)):
            db, slide_id = stores[where], ids[where]
            if step in ("slides", "signatures"):
                parcels.append(packed(db, step, slide_id).getvalue())
                assert receive(stores[1 - where], io.BytesIO(parcels[-1]))[0].slide_id
            with suppress(CallError):
                if step == "read":
                    read_again(db, slide_id, result)
                elif step == "sign":
                    sign(db, slide_id, result, glass_read=True, amendment_reason="Again")
                elif step == "send":
                    send(db, slide_id)
                elif step == "call off":
                    reading_in(db).call_off([slide_id], "Nobody", REVIEWER, PIN)
        for parcel in order.sample(parcels, len(parcels)) if order else parcels[::-1]:
            assert receive(onlooker, io.BytesIO(parcel))[0].slide_id
        ends = [
            (entry.state, entry.result, bool(db.second_reads.due()), exports)
            for db, slide_id in zip((*stores, onlooker), (*ids, 1), strict=True)
            for entry, *exports in [told(db, slide_id)]
        ]
        assert ends[0] == ends[1] == ends[2]
        assert order or ends[0][0] is State.DISAGREED, "an amendment that never saw it settles none"


def test_calling_a_read_off_does_not_bury_its_abnormal_marks(drawn):
    reading_in(drawn).mark(cell := drawn.frames.ranking(SLIDE)[0], "HSIL", SECOND)
    reading_in(drawn).call_off([SLIDE], "No time", REVIEWER, PIN)
    assert (told(drawn)[0].state, drawn.reviews.marks(SLIDE)) == (State.CONTESTED, {cell: "HSIL"})


def test_nobody_overrules_a_second_reader_without_being_shown_the_cells(drawn, nilm):
    reading_in(drawn).mark(cell := drawn.frames.ranking(SLIDE)[0], "HSIL", SECOND)
    read_again(drawn, SLIDE, "HSIL")
    review = Review(drawn)
    statement = Statement(Adequacy.SATISFACTORY, Result.NILM, True, amendment_reason="Reactive")
    with pytest.raises(MarkedCellsError) as refusal:
        review.sign(SLIDE, statement, REVIEWER, PIN, review.version(SLIDE))
    assert refusal.value.cells == (cell,)
    nilm(amendment_reason="Reactive")
    assert "who gave HSIL" in told(drawn)[2]["conclusion"]


def test_a_read_does_not_vouch_for_a_result_that_was_changed_after_it(drawn, sign):
    read_again(drawn, SLIDE, "NILM")
    sign(drawn, SLIDE, Result.LSIL, amendment_reason="Looked again")
    assert told(drawn)[1]["second_read"] == "amended-since"


def test_a_reference_slides_read_is_no_second_read_of_a_later_signature(drawn, nilm):
    drawn.diagnoses.record(3, Result.HSIL, SECOND)
    read_again(drawn, 3, "HSIL")
    assert validation_of(drawn).readers == {}, "its reader had entered the diagnosis"
    reading_in(drawn).choose_percent(0)
    nilm(3)
    assert (told(drawn, 3)[1]["second_read"], "second time" in told(drawn, 3)[3]) == ("", False)
