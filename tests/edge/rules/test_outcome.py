from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.faults import FrameFault, Oddity
from edge.base.records import Cell, FmmnOpinion, Frame, Specimen, Status
from edge.rules import outcome as outcomes
from edge.rules.ledger import Ledger, cell_effect
from edge.rules.outcome import Sign, SlideRule
from edge.rules.tally import Effect, Tally

HIGH_GRADE = Sign("high-grade", ("HSIL",), 0.6, 0.001, 0.04, 0.004)
RULE = SlideRule((HIGH_GRADE, Sign("abnormal", ("HSIL", "LSIL"), 0.7, 0.01, 0.2, 0.02)), 0.9)


def judged(specimen=Specimen.CONVENTIONAL, high=0, low=0, **counts):
    suspicious = {"high-grade": high, "abnormal": high + low}
    tally = Tally(
        **{"finished": True, "judged": counts["cells"], "suspicious": suspicious} | counts
    )
    return outcomes.judged(outcomes.unscanned("S", "bundle", specimen), tally, RULE)


def cell(hsil, certainty=1.0):
    votes = {"a": {"NILM": 1 - hsil, "LSIL": 0, "HSIL": hsil}}
    return Cell("HSIL", hsil, hsil > 0.5, votes, FmmnOpinion("HSIL", 1), 0, 0, certainty)


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [
        ({"cells": 100, "high": 9, "unusual": 99, "finished": False}, "priority-review"),
        ({"cells": 8000, "low": 400}, "priority-review"),
        ({"cells": 100, "unusual": 99, "finished": False}, "incomplete"),
        ({"cells": 9000, "unreadable": ("a.jpg",)}, "incomplete"),
        ({"cells": 9000, "fields": 97, "gaps": {FrameFault.BLURRED: 3}}, "incomplete"),
        ({"cells": 9000, "fields": 98, "gaps": {FrameFault.BLURRED: 2}}, "routine-review"),
        ({"cells": 9000, "fields": 100, "gaps": {FrameFault.WRONG_SCALE: 3}}, "incomplete"),
        ({"cells": 9000, "fields": 100, "odd": {Oddity.COLOURS_SWAPPED: 3}}, "unfamiliar"),
        ({"cells": 100, "unusual": 99}, "unfamiliar"),
        ({"cells": 7999}, "insufficient"),
        ({"cells": 20000, "not_squamous": 12001}, "insufficient"),
        ({"cells": 20000, "not_squamous": 12000}, "routine-review"),
        ({"cells": 100, "not_squamous": 100, "high": 9}, "priority-review"),
        ({"cells": 0}, "insufficient"),
        ({"cells": 8000, "fields": 300, "obscured": 901}, "insufficient"),
        ({"cells": 8000, "fields": 300, "obscured": 900}, "routine-review"),
        ({"cells": 8000, "high": 8, "low": 80}, "routine-review"),
        ({"cells": 4999, "specimen": Specimen.LIQUID_BASED}, "insufficient"),
        ({"cells": 5000, "specimen": Specimen.LIQUID_BASED}, "routine-review"),
    ],
)
def test_the_first_outcome_that_applies_is_given(counts, outcome):
    assert judged(**counts).outcome == outcome


def test_the_same_suspicious_cells_weigh_more_on_a_small_slide():
    assert judged(cells=500, high=5).outcome == "priority-review"
    assert judged(cells=12000, high=5).outcome == "routine-review"


@given(st.integers(1, 50000), st.integers(0, 500), st.integers(0, 500))
def test_another_high_grade_cell_never_makes_a_slide_look_better(cells, high, low):
    before = judged(cells=cells + high + low, high=high, low=low)
    after = judged(cells=cells + high + low + 1, high=high + 1, low=low)
    assert after.score >= before.score
    assert after.outcome == "priority-review" or before.outcome != "priority-review"


@given(st.integers(1, 50000), st.integers(0, 500))
def test_the_score_tells_priority_and_ignores_unfamiliarity(cells, high):
    slide = judged(cells=cells, high=high)
    assert slide.score >= 0.5 if slide.outcome == "priority-review" else slide.score <= 0.5
    assert judged(cells=cells, high=high, unusual=cells).score == slide.score


def test_a_doubtful_nucleus_is_weaker_evidence():
    assert HIGH_GRADE.shown_by(cell(0.9, certainty=0.8))
    assert not HIGH_GRADE.shown_by(cell(0.9, certainty=0.4))


def test_a_slide_that_is_not_fitted_can_gain_a_sign_and_cannot_lose_one():
    def tally_bits(belief, abnormality):
        plain = cell(belief)
        return RULE.tally_bits(replace(plain, abnormality=abnormality))

    assert tally_bits(0.9, 0.1) == tally_bits(0.9, 0.9) == 0b111
    assert (tally_bits(0.1, 0.1), tally_bits(0.1, 0.9)) == (0, 0b100)


@given(st.floats(0, 1), st.floats(0, 1))
def test_on_a_fitted_slide_only_the_high_grade_sign_ignores_the_site(belief, abnormality):
    bits = RULE.tally_bits(replace(cell(belief), abnormality=abnormality), fitted=True)
    assert (bool(bits & 0b010), bool(bits & 0b100)) == (belief >= 0.6, abnormality >= 0.7)


def test_a_sites_line_moves_the_score_and_the_priority_of_its_own_sign_only():
    assert judged(cells=8000, low=200).outcome == "priority-review"
    assert judged(cells=8000, low=160, lines={"abnormal": 0.5}).score == pytest.approx(2 / 3, 1e-3)
    assert judged(cells=8000, low=200, lines={"abnormal": 2}).outcome == "routine-review"
    assert judged(cells=8000, high=40, lines={"abnormal": 2}).outcome == "priority-review"
    with pytest.raises(ValueError, match="priority line"):
        Tally(lines={"abnormal": 0})


def test_a_second_look_adds_its_evidence_and_no_cell():
    again = replace(cell(0.9), second_look=True)
    frame = Frame("b", Status.SCREENED, (again,))
    (ledger := Ledger(RULE)).enter(
        frame, Effect((cell_effect(again, RULE.tally_bits(again), RULE),))
    )
    tally = ledger.tally
    assert (tally.cells, tally.flagged, tally.suspicious["high-grade"]) == (0, 1, 1)


@given(st.lists(st.tuples(st.booleans(), st.booleans())), st.booleans())
def test_each_squamous_cell_counts_once_unless_its_frame_is_withdrawn(kinds, withdrawn):
    cells = tuple(replace(cell(0.9), squamous=a, second_look=b) for a, b in kinds)
    effect = Effect(tuple(cell_effect(c, RULE.tally_bits(c), RULE) for c in cells))
    ledger = Ledger(RULE, withdrawn=[0] * withdrawn)
    ledger.enter(Frame("a", Status.SCREENED, cells), effect)
    assert ledger.tally.squamous == (0 if withdrawn else kinds.count((True, False)))
    assert ledger.tally.flagged == (0 if withdrawn else len(cells))


def test_only_obscured_frames_count_against_adequacy():
    ledger = Ledger(RULE)
    for reason in (FrameFault.OBSCURED, FrameFault.BLURRED, FrameFault.BLANK):
        ledger.enter(Frame.set_aside("a", reason), Effect())
    assert (ledger.tally.obscured, ledger.tally.fields) == (1, 0)
