from hypothesis import given
from hypothesis import strategies as st

from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.imaging.registration.coarse import Box
from edge.rules.ledger import Ledger
from edge.rules.outcome import Sign, SlideRule
from edge.rules.tally import COUNTED, Cover, Effect, Replaced

RULE = SlideRule((Sign("high-grade", ("HSIL",), 0.6, 0.001, 0.04, 0.004),), 0.9)
WHOLE, LEFT, RIGHT = Box(0, 0, 1, 1), Box(0, 0, 0.5, 1), Box(0.5, 0, 1, 1)
BLURRED = Frame.set_aside("blurred", FrameFault.BLURRED), Effect(gap=True)


def field(cells=1, fault=None, **effect):
    return Frame("f", Status.SCREENED, (), fault), Effect((COUNTED,) * cells, 1.0, **effect)


def entered(*frames, withdrawn=()):
    ledger = Ledger(RULE, withdrawn=withdrawn)
    for frame in frames:
        ledger.enter(*frame)
    return ledger


@st.composite
def slides(draw):
    """Gaps and fields, which cover and replace those before them in any way."""
    frames = []
    for at in range(draw(st.integers(1, 12))):
        if draw(st.integers(0, 3)) == 0:
            frames.append(BLURRED)
            continue
        earlier = draw(st.sets(st.integers(0, at - 1), max_size=2)) if at else ()
        boxes, wrong_scale = st.sampled_from([WHOLE, LEFT, RIGHT]), draw(st.integers(0, 4)) == 0
        effect = Effect(
            cells=tuple(draw(st.lists(st.integers(0, 63), max_size=4))),
            area_mm2=1.0,
            gap=wrong_scale,
            covers=tuple(Cover(n, at, draw(boxes)) for n in earlier if frames[n][1].gap),
            replaces=tuple(Replaced(n, (0,)) for n in earlier if frames[n][1].cells),
        )
        fault = FrameFault.WRONG_SCALE if wrong_scale else None
        frames.append((Frame("f", Status.SCREENED, (), fault), effect))
    return frames


@given(slides(), st.sets(st.integers(0, 11)))
def test_the_counts_are_those_of_the_cells_and_gaps_that_still_stand(frames, withdrawn):
    ledger = entered(*frames, withdrawn=withdrawn)
    standing = [
        cell
        for at, (_, effect) in enumerate(frames)
        for number, cell in enumerate(effect.cells)
        if number not in ledger.state(at).dropped
    ]
    assert ledger.tally.cells == sum(cell & 1 for cell in standing)
    assert ledger.tally.suspicious.get("high-grade", 0) == sum(cell >> 5 for cell in standing)
    open_gaps = {at for at, state in ledger.states.items() if state.open_gap}
    assert (sum(ledger.tally.gaps.values()), {*ledger.open_gaps}) == (len(open_gaps), open_gaps)
    assert not open_gaps & withdrawn


@given(slides(), st.data())
def test_withdrawing_the_last_frames_leaves_the_slide_as_it_was_before_them(frames, data):
    kept = data.draw(st.integers(0, len(frames)))
    before = entered(*frames[:kept]).tally
    after = entered(*frames, withdrawn=range(kept, len(frames))).tally
    assert vars(after) == vars(before) | {
        "withdrawn": len(frames) - kept,
        "withdrawn_gaps": sum(effect.gap for _, effect in frames[kept:]),
    }


def test_a_gap_closes_only_when_retakes_cover_nearly_all_of_it():
    left, right = field(covers=(Cover(0, 1, LEFT),)), field(covers=(Cover(0, 2, RIGHT),))
    assert entered(BLURRED, left).tally.gaps == {FrameFault.BLURRED: 1}
    assert entered(BLURRED, left, right).tally.gaps == {}
    assert entered(BLURRED, left, right, withdrawn={1}).tally.gaps == {FrameFault.BLURRED: 1}


def test_cells_at_another_scale_count_until_their_field_is_taken_at_the_right_one():
    odd, retake = field(5, FrameFault.WRONG_SCALE, gap=True), field(3, covers=(Cover(0, 1, WHOLE),))
    assert entered(odd).tally.cells == 5
    tally = entered(odd, retake).tally
    assert (tally.cells, tally.fields, tally.area_mm2, tally.gaps) == (3, 1, 1.0, {})
