"""Two stores, and what each reports once they have told each other everything."""

import io
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from edge.base.errors import CallError
from edge.rules.bethesda import Result
from edge.rules.marks import NOT_A_CELL, Spot
from edge.rules.signing import MarkedCellsError, is_milder
from edge.rules.signoff import State
from edge.station.station import Station
from edge.store.store import Store
from edge.store.worklist import Shelf
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from tests.support.mistakes import add_frames
from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER
from tests.support.stores import open_store, packed

RIG, LAPTOP = 0, 1
_WHERE = st.sampled_from([RIG, LAPTOP])
_LABELS = st.sampled_from(["HSIL", "LSIL", NOT_A_CELL, None])
_RESULTS = st.sampled_from([Result.NILM, Result.NILM, Result.LSIL, Result.HSIL])
steps = st.lists(
    st.tuples(st.just("mark"), _WHERE, st.integers(0, 1), _LABELS)
    | st.tuples(st.just("sign"), _WHERE, _RESULTS, st.sampled_from(["", "One", "Two"]))
    | st.tuples(st.just("send"), _WHERE, st.sampled_from(["slides", "signatures"]), st.booleans()),
    min_size=3,
    max_size=10,
)


@pytest.fixture
def folders(store, tmp_path):
    """A rig and a laptop that both have the rig's slide 2, closed so that they can be copied."""
    with open_store(tmp_path / "laptop") as laptop:
        laptop.people.add(REVIEWER, PASSWORD, PIN)
        receive(laptop, packed(store, "slides", 2))
    return store.folder, laptop.folder


def slide_of(db):
    return db.slides.id_of(AWKWARD[0])


def reported(db):
    (entry,) = db.worklist.search(AWKWARD[0]).entries
    exports = [packed(db, kind, entry.id).getvalue() for kind in ("html", "csv", "fhir")]
    awaiting = entry.id in db.worklist.slides_on(Shelf.AWAITING)
    return exports, entry.state, entry.result, awaiting, [*db.reviews.marks(entry.id).values()]


def check_no_result_stands_over_an_unseen_mark(db):
    summary = summary_of(db, slide_of(db))
    if final := summary.standing.final:
        for cell, label in db.reviews.marks(slide_of(db)).items():
            seen = summary.stored.grade_of(summary.labels.get(cell)) >= summary.stored.grade_of(
                label
            )
            assert seen or not is_milder(final.statement, label, summary.stored.abnormal)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=steps, order=st.randoms(use_true_random=False))
@example(
    steps=[("sign", RIG, Result.LSIL, "One"), ("sign", LAPTOP, Result.LSIL, "Two")], order=None
)
@example(steps=[("mark", RIG, 1, "HSIL"), ("sign", LAPTOP, Result.NILM, "")], order=None)
def test_all_stores_end_with_one_report_whatever_the_order(folders, sign, steps, order):
    with TemporaryDirectory() as scratch:
        copies = [
            shutil.copytree(folders[n], Path(scratch, str(at))) for at, n in enumerate((0, 1, 1))
        ]
        *stores, onlooker = map(Store, copies)
        with stores[RIG].connected(), stores[LAPTOP].connected(), onlooker.connected():
            parcels = []

            def send(where, kind, arrives=True):
                db = stores[where]
                reviewed = db.reviews.mark_records(slide_of(db)) or db.reviews.signoffs(
                    slide_of(db)
                )
                parcels.append(packed(db, kind if reviewed else "slides", slide_of(db)).getvalue())
                if arrives:
                    assert receive(stores[1 - where], io.BytesIO(parcels[-1]))[0].slide_id

            for step, where, what, how in steps:
                db = stores[where]
                if step == "mark":
                    missed = Spot(db.frames.field_ids(slide_of(db))[0], 50, 60)
                    db.reviews.mark([db.frames.ranking(slide_of(db))[0], missed][what], how, None)
                elif step == "sign":
                    with suppress(MarkedCellsError):
                        more = {"glass_read": True, "note": how, "amendment_reason": "Again"}
                        sign(db, slide_of(db), what, **more)
                else:
                    send(where, what, how)
                for each in stores:
                    check_no_result_stands_over_an_unseen_mark(each)
            for where in (RIG, LAPTOP):
                send(where, "signatures")
            for parcel in order.sample(parcels, len(parcels)) if order else parcels[::-1]:
                assert receive(onlooker, io.BytesIO(parcel))[0].slide_id
            assert reported(stores[RIG]) == reported(stores[LAPTOP]) == reported(onlooker)


def test_two_signatures_of_one_result_give_a_report_with_the_words_of_both(folders, sign):
    rig, laptop = map(Store, folders)
    sign(rig, 2, note="Koilocytes", findings=["candida"])
    sign(laptop, 1, note="Scant", recommendation="Colposcopy")
    receive(rig, packed(laptop, "signatures", 1))
    for kind in ("html", "csv", "fhir"):
        text = packed(rig, kind, 2).getvalue().decode().lower()
        assert all(word in text for word in ("koilocytes", "candida", "scant", "colposcopy")), kind


def test_a_contested_slide_goes_back_with_the_signed_ones(folders, sign):
    rig, laptop = map(Store, folders)
    sign(laptop, 1, Result.NILM, glass_read=True)
    rig.reviews.mark(Spot(rig.frames.field_ids(2)[0], 50, 60), "HSIL", None)
    receive(rig, packed(laptop, "signatures", 1))
    parcel = packed(
        rig, "signatures", *Station(rig.folder).transfer.chosen("signatures", only=Shelf.SIGNED)
    )
    receive(laptop, parcel)
    assert summary_of(laptop, 1).standing.state is State.CONTESTED
    assert laptop.reviews.marks(1) == {Spot(laptop.frames.field_ids(1)[0], 50, 60): "HSIL"}
    assert Station(rig.folder).transfer.chosen("fhir", only=Shelf.SIGNED) == [2]


def test_a_second_opinion_outlasts_an_amendment_by_someone_who_never_had_it(folders, sign):
    rig, laptop = map(Store, folders)
    rig.reviews.mark(cell := rig.frames.ranking(2)[0], "HSIL", None)
    for reason in ("", "A typo"):
        sign(laptop, 1, Result.NILM, glass_read=True, amendment_reason=reason)
        receive(rig, packed(laptop, "signatures", 1))
        rig.reviews.mark(cell, None, None)
        assert summary_of(rig, 2).standing.state is State.CONTESTED
    receive(laptop, packed(rig, "signatures", 2))
    sign(laptop, 1, Result.NILM, glass_read=True, amendment_reason="It is debris")
    receive(rig, packed(laptop, "signatures", 1))
    assert summary_of(rig, 2).standing.state is State.AMENDED


@pytest.mark.parametrize("amended", [False, True])
def test_a_nilm_on_part_of_a_slide_falls_on_word_that_more_was_scanned(
    folders, sign, screener, smears, amended
):
    rig, laptop = map(Store, folders)
    receive(laptop, packed(rig, "slides", 6))
    sign(laptop, 2, Result.NILM, glass_read=True)
    add_frames(rig, screener, "open", {"more": smears[1].pixels}, finish=True)
    receive(rig, packed(laptop, "signatures", 2))
    if amended:
        rig.reviews.mark(rig.frames.cells_as_found(6)[-1], "HSIL", None)
        sign(rig, 6, Result.HSIL, amendment_reason="A new field")
    (receipt,) = receive(laptop, packed(rig, "signatures", 6))
    assert receipt.message.startswith("NILM no longer stands")
    assert b"NILM" not in packed(laptop, "csv", 2).getvalue()
    with pytest.raises(CallError, match="take it in again"):
        sign(laptop, 2, Result.NILM, glass_read=True, amendment_reason="Again")
    receive(laptop, packed(rig, "slides", 6))
    assert summary_of(laptop, 2).standing == summary_of(rig, 6).standing


def test_a_receipt_leads_with_changed_results_and_then_refusals(store, sign, tmp_path):
    for slide_id in (2, 3, 4):
        sign(store, slide_id, Result.NILM, glass_read=True)
    with Station(tmp_path / "laptop") as laptop:
        laptop.transfer.take_in(packed(store, "slides", 1, 2, 4), unsealed=True)
        sign(store, 1)
        sign(store, 4, Result.HSIL, amendment_reason="Read again")
        receipts = laptop.transfer.take_in(packed(store, "signatures", 1, 2, 3, 4), unsealed=True)
    assert [receipt.message.partition(".")[0] for receipt in receipts] == [
        "NILM is now HSIL",
        "Refused",
        "1 signature added",
        "Nothing new",
    ]
