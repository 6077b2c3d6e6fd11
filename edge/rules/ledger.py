"""A slide's frames, entered in order: which of their cells count, and which gaps are still open.

Entering the same frames gives the same answer in every store, with any of them withdrawn.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from edge.base.faults import FrameFault
from edge.base.records import Cell, Frame, Status
from edge.rules.outcome import SlideRule
from edge.rules.tally import (
    COUNTED,
    JUDGED,
    NOT_SQUAMOUS,
    TALLY_BITS_AT,
    UNUSUAL,
    Cover,
    Effect,
    Tally,
    added,
)

# A retake by hand is never framed quite the same. What it leaves of a gap is a strip at the edge.
MIN_COVERED_SHARE = 0.85
_GRID = 40


@dataclass(frozen=True)
class FrameState:
    """What has become of a frame since it was stored. Its `dropped` cells no longer count."""

    dropped: tuple[int, ...] = ()
    open_gap: bool = False
    withdrawn: bool = False


def cell_effect(cell: Cell, tally_bits: int, rule: SlideRule) -> int:
    """The cell's number in an `Effect`. A second look adds only its `tally_bits`."""
    counted, opinion = not cell.second_look, None if cell.second_look else cell.fmmn
    unusual = opinion is not None and opinion.membership < rule.unusual_below
    kind = COUNTED | NOT_SQUAMOUS * (not cell.squamous)
    return kind * counted | JUDGED * bool(opinion) | UNUSUAL * unusual | tally_bits << TALLY_BITS_AT


class Ledger:
    """`states` has every frame whose state is not the plain one, by its place in the slide."""

    def __init__(
        self, rule: SlideRule, inherited: Effect | None = None, withdrawn: Collection[int] = ()
    ) -> None:
        self._rule, self._withdrawn = rule, withdrawn
        self._signs = [sign.name for sign in rule.signs]
        self._entries: list[tuple[FrameFault | None, Effect]] = []
        self._uncovered: dict[int, np.ndarray] = {}
        self._changed: set[int] = set()
        self.states: dict[int, FrameState] = {}
        # The fields whose colours are swapped, and that have not been taken again.
        self.swapped: set[int] = set()
        self.tally = Tally(inherited=inherited)

    @property
    def open_gaps(self) -> dict[int, FrameFault | None]:
        """Oldest first, each with its fault."""
        return {at: self._entries[at][0] for at in self._uncovered}

    def state(self, at: int) -> FrameState:
        return self.states.get(at, FrameState())

    def enter(self, frame: Frame, effect: Effect | None) -> dict[int, FrameState]:
        """The next frame. Returns the states that it has changed."""
        at, self._changed = len(self._entries), set()
        effect = effect or self._inherited(frame)
        self._entries.append((frame.fault, effect))
        if at in self._withdrawn:
            self._set(at, FrameState(tuple(range(len(effect.cells))), withdrawn=True))
            frames, gaps = self.tally.withdrawn + 1, self.tally.withdrawn_gaps + effect.gap
            self.tally = replace(self.tally, withdrawn=frames, withdrawn_gaps=gaps)
        else:
            self._count(at, frame, effect)
        return {changed: self.state(changed) for changed in sorted(self._changed)}

    def _inherited(self, frame: Frame) -> Effect:
        if frame.status is not Status.SCREENED:
            return Effect()
        cells = (cell_effect(c, self._rule.tally_bits(c), self._rule) for c in frame.cells)
        return replace(self.tally.inherited or Effect(), cells=tuple(cells))

    def _count(self, at: int, frame: Frame, effect: Effect) -> None:
        unread = [source for source in self.tally.unreadable if source != frame.source]
        unread += [frame.source] * (frame.status is Status.UNREADABLE)
        obscured = self.tally.obscured + (frame.fault is FrameFault.OBSCURED)
        self.tally = replace(self.tally, unreadable=tuple(unread), obscured=obscured)
        for replaced in effect.replaces:
            self._drop(replaced.frame, replaced.cells)
            self._forget_swap(replaced.frame)
        if frame.fault is FrameFault.COLOURS_SWAPPED:
            self.swapped.add(at)
        if frame.status is Status.SCREENED:
            self.tally = self.tally.with_field(effect).with_cells(effect.cells, self._signs)
        if effect.gap and frame.fault:
            self._uncovered[at] = np.ones((_GRID, _GRID), bool)
            self._set(at, FrameState(open_gap=True))
            self.tally = replace(self.tally, gaps=added(self.tally.gaps, {frame.fault: 1}))
        for cover in effect.covers:
            if cover.gap in self._uncovered and cover.by not in self._withdrawn:
                self._cover(cover)

    def _cover(self, cover: Cover) -> None:
        uncovered, (fault, effect) = self._uncovered[cover.gap], self._entries[cover.gap]
        left, top, right, bottom = (round(share * _GRID) for share in vars(cover.box).values())
        uncovered[top:bottom, left:right] = False
        if 1 - uncovered.mean() < MIN_COVERED_SHARE or fault is None:
            return
        del self._uncovered[cover.gap]
        self._set(cover.gap, replace(self.state(cover.gap), open_gap=False))
        self.tally = replace(self.tally, gaps=added(self.tally.gaps, {fault: 1}, -1))
        if fault is FrameFault.WRONG_SCALE:  # Its cells have now been counted at the right scale.
            self._drop(cover.gap, range(len(effect.cells)))
            self.tally = self.tally.with_field(effect, -1)

    def _forget_swap(self, at: int) -> None:
        effect, dropped = self._entries[at][1], self.state(at).dropped
        if at in self.swapped and len(dropped) >= MIN_COVERED_SHARE * len(effect.cells):
            self.swapped.remove(at)
            odd = added(self.tally.odd, dict.fromkeys(effect.oddities, 1), -1)
            self.tally = replace(self.tally, odd=odd)

    def _drop(self, at: int, cells: Collection[int]) -> None:
        state, (_, effect) = self.state(at), self._entries[at]
        new = set(cells) - set(state.dropped)
        self.tally = self.tally.with_cells([effect.cells[n] for n in new], self._signs, -1)
        self._set(at, replace(state, dropped=tuple(sorted({*state.dropped, *new}))))

    def _set(self, at: int, state: FrameState) -> None:
        self.states[at] = state
        self._changed.add(at)
