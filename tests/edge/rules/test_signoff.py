import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.errors import CallError, StoreError
from edge.base.typed_json import from_json
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.marks import NOT_A_CELL, OTHER_ABNORMAL
from edge.rules.signing import check_statement
from edge.rules.signoff import Evidence, Signoff, State, standing_of
from tests.support.pages import PIN, REVIEWER, rewrite
from tests.support.stores import scan_of, sql

statements = st.builds(
    Statement,
    st.sampled_from(Adequacy),
    st.sampled_from([Result.NILM, None]) | st.sampled_from(Result),
    st.booleans(),
    st.text(max_size=5),
)


def signed(number, result, amends=(), fields=3):
    statement = Statement(Adequacy.SATISFACTORY, result)
    uid, amended = f"{number:032}", tuple(f"{earlier:032}" for earlier in amends)
    evidence = Evidence(fields, False, "")
    return Signoff(uid, amended, "R", "2031-01-01T00:00:00Z", True, statement, evidence, ())


def standing(db, slide_id):
    return db.reviews.standing(db.slides.stored(slide_id))


@given(statements, st.booleans(), st.booleans(), st.booleans())
def test_no_accepted_statement_reassures_on_too_little(
    statement, needs_glass, little_seen, abnormal_cells
):
    evidence = Evidence(1, needs_glass, "", little_seen=little_seen)
    marks = {0: OTHER_ABNORMAL if abnormal_cells else NOT_A_CELL}
    try:
        check_statement(statement, evidence, marks, (), amending=False, despite_marks=True)
    except CallError:
        return
    assert statement.adequacy.satisfactory == (statement.result is not None)
    if statement.result in (Result.NILM, None):
        assert not abnormal_cells
    if statement.result is Result.NILM and (needs_glass or little_seen):
        assert statement.glass_read


@given(statements)
def test_a_signoff_survives_json(statement):
    signoff = Signoff(**vars(signed(1, None)) | {"statement": statement})
    assert from_json(Signoff, json.loads(json.dumps(asdict(signoff)))) == signoff


@pytest.mark.parametrize(
    ("history", "state", "result"),
    [
        ([], State.UNSIGNED, None),
        ([signed(1, Result.NILM)], State.SIGNED, Result.NILM),
        ([signed(1, Result.NILM), signed(2, Result.HSIL, [1])], State.AMENDED, Result.HSIL),
        ([signed(1, Result.HSIL), signed(2, Result.NILM)], State.DISPUTED, None),
        ([signed(1, Result.HSIL), signed(2, Result.HSIL)], State.SIGNED, Result.HSIL),
        ([signed(1, Result.NILM, fields=2)], State.OUTDATED, None),
    ],
)
def test_which_signature_stands(history, state, result):
    found = standing_of(history, field_count=3)
    assert (found.state, found.final and found.final.statement.result) == (state, result)


@pytest.mark.parametrize("flaw", ["complete = 0", "unfamiliar = 1", "adequate = 0"])
def test_nilm_on_a_flawed_scan_needs_the_glass(store, visitor, flaw):
    rewrite(store, "UPDATE slides SET complete = 1, unfamiliar = 0, adequate = 1")
    rewrite(store, f"UPDATE slides SET {flaw} WHERE id = 2")
    refusal = visitor.sign(2, result="NILM", note="kept as typed")
    assert refusal.status_code == 400
    assert "after reading the glass" in refusal.text
    assert "kept as typed" in refusal.text
    assert standing(store, 2).state is State.UNSIGNED
    assert visitor.sign(2, result="NILM", glass_read="yes").status_code == 303
    assert standing(store, 2).final.statement.glass_read


def test_signing_needs_the_reviewers_pin_on_loopback_too(store, visitor):
    for pin in ("", "000000", "correct horse"):
        assert visitor.sign(1, pin=pin).status_code == 400
    assert visitor.sign(1, reviewer="Someone else").status_code == 400
    assert standing(store, 1).state is State.UNSIGNED
    assert visitor.sign(1, pin=PIN).status_code == 303
    assert standing(store, 1).final.reviewer == REVIEWER


def test_an_amendment_is_a_new_record_and_the_machines_output_stays(store, sign, edge_screen):
    before = edge_screen("show", "S1", "--json").out
    first_cell, second_cell = store.frames.ranking(1)[:2]
    store.reviews.mark(first_cell, OTHER_ABNORMAL, None)
    store.reviews.mark(second_cell, NOT_A_CELL, None)
    first = sign(store, 1, Result.AGC)
    with pytest.raises(CallError, match="marked abnormal"):
        sign(store, 1, Result.NILM, glass_read=True, amendment_reason="Reactive")
    store.reviews.mark(first_cell, None, None)
    with pytest.raises(CallError, match="reason"):
        sign(store, 1, Result.NILM, glass_read=True)
    second = sign(store, 1, Result.NILM, glass_read=True, amendment_reason="Reactive")

    assert standing(store, 1).history == (first, second)
    assert (second.amends, len(first.labels), len(second.labels)) == ((first.uid,), 2, 1)
    assert edge_screen("show", "S1", "--json").out == before
    for change in ("UPDATE signoffs SET record = '{}'", "DELETE FROM signoffs"):
        with pytest.raises(StoreError, match="never"):
            sql(store, change)


def test_a_form_from_before_a_change_signs_nothing(store, visitor):
    stale = visitor.version(1)
    store.reviews.mark(store.frames.ranking(1)[:1][0], OTHER_ABNORMAL, None)
    assert "changed while" in visitor.sign(1, version=stale).text
    sent_twice = visitor.version(1)
    assert [visitor.sign(1, version=sent_twice).status_code for _ in "12"] == [303, 400]
    assert len(standing(store, 1).history) == 1


def test_a_slide_is_never_both_scanned_and_signed(store, sign, screener):
    with (
        scan_of(store, screener, "open", Setup(UM_PER_PX), resume=True),
        pytest.raises(CallError, match="still being scanned"),
    ):
        sign(store, 6)
    sign(store, 6)
    assert not store.slides.can_resume(store.slides.id_of("open"))


@pytest.mark.parametrize(
    "fields",
    [
        {"adequacy": "fine"},
        {"result": "normal"},
        {"result": ""},
        {"note": "x" * 601},
        {"note": "a\n" * 9},
        {"note": "a\0b"},
        {"adequacy": "unsatisfactory-scant"},
        {"adequacy": "unsatisfactory-other", "result": ""},
    ],
)
def test_a_malformed_statement_is_refused(store, visitor, fields):
    assert visitor.sign(2, **fields).status_code == 400
    assert standing(store, 2).state is State.UNSIGNED


def test_a_result_given_as_a_plain_word_meets_the_same_rules():
    nilm = Statement("satisfactory", "NILM", glass_read=True)
    with pytest.raises(CallError, match="marked abnormal"):
        check_statement(nilm, Evidence(1, False, ""), {0: OTHER_ABNORMAL}, (), amending=False)
    with pytest.raises(ValueError, match="normal"):
        Statement("satisfactory", "normal")
