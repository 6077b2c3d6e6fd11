"""Trying a site's hyperboxes on slides that they were not grown on, to set their margins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.screening.site import NEVER, Site, shifted
from edge.upkeep.learning.examples import Examples, Reference, joined
from edge.upkeep.learning.growing import grow, principal_axes
from edge.upkeep.learning.reviewed import ReviewedSlide

FOLDS = 7
# The boldest first. Under it, abnormal cells of kinds that no held-back slide showed were lost.
MARGINS = tuple(np.arange(0.075, 0.7, 0.025).round(3).tolist())
# Flags are lowered only once the site has this many abnormal cells of its own to test on.
LEAST_ABNORMAL_CELLS, LEAST_ABNORMAL_SLIDES = 10, 2
# Raising may flag this share of the normal cells that were not flagged.
MOST_NEW_FALSE_FLAGS = 0.01


@dataclass(frozen=True)
class Flags:
    """Of so many `cells`: those flagged by the bundle alone, and of them `lost`; and `gained`."""

    cells: int
    flagged: int
    lost: int
    gained: int


@dataclass(frozen=True)
class Trial:
    """How a change fares on held-back slides and on the bundle's reference cells."""

    normal_slides: int
    abnormal_slides: int
    normal: Flags
    abnormal: Flags
    reference_normal: Flags
    reference_abnormal: Flags

    @property
    def loses_nothing(self) -> bool:
        return not (self.abnormal.lost or self.reference_abnormal.lost)

    @property
    def floods(self) -> bool:
        return any(
            flags.gained > MOST_NEW_FALSE_FLAGS * (flags.cells - flags.flagged)
            for flags in (self.normal, self.reference_normal)
        )


@dataclass(frozen=True)
class Proposal:
    """With no `site` the change is refused. `notes` say what it will not do, and why."""

    site: Site | None
    trial: Trial
    notes: tuple[str, ...]


def _flags(cells: Examples, after: np.ndarray, abnormal: bool, threshold: float) -> Flags:
    was, now = (s[cells.abnormal == abnormal] >= threshold for s in (cells.scores, after))
    return Flags(len(was), int(was.sum()), int((was & ~now).sum()), int((now & ~was).sum()))


def propose(
    slides: Sequence[ReviewedSlide],
    reference: Reference,
    threshold: float,
    in_use: Site | None = None,
) -> Proposal:
    """The boldest change that passes its trial. `threshold` is the bundle's for a flag.

    A refusal would leave the version `in_use` in use, so that is tried on the slides as signed now.
    """
    # Sorted, so that each kind of slide is dealt evenly into the folds.
    slides = sorted(slides, key=lambda slide: slide.is_abnormal)
    known, tested = joined([slide.known for slide in slides]), reference.tested
    axes = principal_axes(joined([reference.learnt, known]))
    held_back: dict[ReviewedSlide, np.ndarray] = {}
    for fold in (slides[start::FOLDS] for start in range(min(FOLDS, len(slides)))):
        others = [slide.known for slide in slides if slide not in fold]
        without = grow(axes, reference.learnt, others, threshold)
        held_back |= {slide: without.memberships(slide.known.features) for slide in fold}
    grown = grow(axes, reference.learnt, [slide.known for slide in slides], threshold)
    of_known = np.concatenate([held_back[slide] for slide in slides])
    of_tested = grown.memberships(tested.features)
    abnormal_count = sum(slide.is_abnormal for slide in slides)

    def trial(lower: float, higher: float) -> Trial:
        flags = (
            _flags(cells, shifted(cells.scores, memberships, lower, higher), abnormal, threshold)
            for cells, memberships in ((known, of_known), (tested, of_tested))
            for abnormal in (False, True)
        )
        return Trial(len(slides) - abnormal_count, abnormal_count, *flags)

    lower, notes = _lower_margin(slides, trial, threshold)
    higher = next((margin for margin in MARGINS if not trial(NEVER, margin).floods), NEVER)
    final, distrust = trial(lower, higher), any(slide.triage_missed for slide in slides)
    if distrust:
        notes += ("Triage is switched off, since it cleared a cell that was signed as abnormal.",)
    if final.loses_nothing and (final.normal.lost or final.abnormal.gained or distrust):
        return Proposal(Site(grown.axes, grown.network, lower, higher, distrust), final, notes)
    after = in_use.adjusted(known.features, known.scores) if in_use else known.scores
    if in_use and (lost := _flags(known, after, True, threshold).lost):
        notes += (
            f"The version in use takes the flag from {lost} of the cells signed as abnormal, so"
            " the change is only that it stops lowering flags.",
        )
        return Proposal(replace(in_use, lower_margin=NEVER), final, notes)
    return Proposal(None, final, (*notes, "It would improve no flag on the held-back slides."))


def _lower_margin(
    slides: Sequence[ReviewedSlide], trial: Callable[[float, float], Trial], threshold: float
) -> tuple[float, tuple[str, ...]]:
    confirmed = [int((s.known.abnormal & (s.known.scores >= threshold)).sum()) for s in slides]
    if sum(confirmed) < LEAST_ABNORMAL_CELLS or sum(map(bool, confirmed)) < LEAST_ABNORMAL_SLIDES:
        return NEVER, (
            f"No flag is lowered until {LEAST_ABNORMAL_CELLS} flagged cells on"
            f" {LEAST_ABNORMAL_SLIDES} slides have been signed as abnormal, to test on. So far"
            f" there are {sum(confirmed)} on {sum(map(bool, confirmed))}.",
        )
    for margin in MARGINS:
        if (tried := trial(margin, NEVER)).loses_nothing:
            if tried.normal.lost:
                return margin, ()
            break
    if trial(MARGINS[0], NEVER).loses_nothing:
        return NEVER, ()
    return NEVER, (
        "No flag is lowered, because every change that removes a false flag loses abnormal cells"
        " too. Check that no slide was signed NILM in error.",
    )
