"""Every kind of statement, and summaries of a slide as if it had been signed with them."""

from dataclasses import replace
from itertools import product

from hypothesis import strategies as st

from edge.base.errors import CallError
from edge.rules.bethesda import (
    Adequacy,
    Finding,
    GlandularOrigin,
    Result,
    Statement,
    check_consistent,
)
from edge.rules.outcome import unscanned
from edge.rules.signoff import State


def is_consistent(statement):
    try:
        check_consistent(statement)
    except CallError:
        return False
    return True


def _kinds():
    results, origins = (None, *Result), (None, *GlandularOrigin)
    for adequacy, first, second, origin in product(Adequacy, results, results, origins):
        read = adequacy is not Adequacy.REJECTED
        yield Statement(adequacy, first, read, "Why", second_result=second, glandular_origin=origin)


# Each adequacy, result, second result and origin that can go together.
KINDS = [*filter(is_consistent, dict.fromkeys(_kinds()))]

_WORDS = st.text(st.characters(exclude_categories=("Cc", "Cs")), max_size=12)
# By adequacy first, or the few with no result would hardly be drawn.
_KIND = st.sampled_from(Adequacy).flatmap(
    lambda adequacy: st.sampled_from([kind for kind in KINDS if kind.adequacy is adequacy])
)


@st.composite
def statements(draw):
    kind = draw(_KIND)
    possible = [each for each in Finding if is_consistent(replace(kind, findings=(each,)))]
    findings = draw(st.sets(st.sampled_from(possible), max_size=4)) if possible else ()
    return replace(kind, findings=findings, recommendation=draw(_WORDS), note=draw(_WORDS) or "Why")


def signed_with(summary, *statements, state=None, laboratory=""):
    """Each statement amends the one before. `summary` must have a result, to be the pattern."""
    history = []
    for day, statement in enumerate(statements, 1):
        signoff = replace(
            summary.standing.final,
            uid=f"{day:032x}",
            amends=tuple(earlier.uid for earlier in history[-1:]),
            signed_at=f"2031-05-{day:02}T10:00:00Z",
            clock_trusted=True,
            statement=replace(statement, amendment_reason="Read again" if history else ""),
            laboratory=laboratory,
        )
        history.append(signoff)
    state = state or (State.AMENDED if len(history) > 1 else State.SIGNED)
    changes = {"state": state, "current": tuple(history[-1:]), "history": tuple(history)}
    return replace(summary, standing=replace(summary.standing, **changes))


def without_frames(summary):
    slide = unscanned(summary.slide.barcode, summary.slide.bundle)
    stored = replace(summary.stored, slide=slide, frames={}, fields_counted=0)
    return replace(summary, stored=stored, labels={})
