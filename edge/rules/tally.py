"""A slide's running counts, and what one frame does to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from edge.base.faults import MAX_OBSCURED_SHARE, FrameFault, Oddity
from edge.base.records import Frame
from edge.imaging.registration.coarse import Box
from edge.rules.familiarity import slide_oddity

K = TypeVar("K")

# A slide is unfamiliar if this share of its fields is odd in one way, or of its cells unusual.
UNFAMILIAR_SHARE = 0.5
# Fewer judged cells than this can all be unusual by chance.
LEAST_UNUSUAL_CELLS = 10
# So much of a slide may go unscreened, or be screened in the wrong colours, before it matters.
MAX_DOUBTFUL_SHARE = 0.02

# What a cell adds to the counts is a number: these bits, and above them its `tally_bits`.
COUNTED, JUDGED, UNUSUAL, NOT_SQUAMOUS = 1, 2, 4, 8
TALLY_BITS_AT = 4


@dataclass(frozen=True)
class Cover:
    """The frame `by` shows this part of the frame `gap`. A slide's frames are counted from 0."""

    gap: int
    by: int
    box: Box


@dataclass(frozen=True)
class Replaced:
    """These of an earlier frame's cells, counted from 0, have been seen in better focus."""

    frame: int
    cells: tuple[int, ...]


@dataclass(frozen=True)
class Effect:
    """What a frame did to its slide. It is stored, so that any frame can be taken out again.

    `cells` has a number for each of its cells, and `area_mm2` is what no earlier field had shown.
    """

    cells: tuple[int, ...] = ()
    area_mm2: float = 0.0
    oddities: tuple[Oddity, ...] = ()
    traits: dict[str, float] = field(default_factory=dict)
    gap: bool = False
    covers: tuple[Cover, ...] = ()
    replaces: tuple[Replaced, ...] = ()

    def shown_in(self, frame: Frame) -> Frame:
        return replace(frame, gap=self.gap, replaced=sum(len(r.cells) for r in self.replaces))


def added(counts: Mapping[K, int], more: Mapping[K, int], sign: int = 1) -> dict[K, int]:
    total = Counter(counts)
    total.update({key: sign * count for key, count in more.items()})
    return dict(+total)


@dataclass(frozen=True)
class Tally:
    """`suspicious` counts cells by sign, `odd` fields by oddity, and `gaps` open ones by fault.

    Of the cells `judged` by the members, the FMMN found some `unusual`. `traits` are summed over
    the fields. `unreadable` names the sources not yet read. Release 0.2.0 stored no `Effect`, so
    each field that it screened is taken to have had the `inherited` one, but for its cells.

    A slide that is fitted to its site has `lines`: for each sign, the site's priority line as a
    multiple of the bundle's. They are kept here because a slide travels without what was learnt.
    `smear_mm2` is the area within the smear's outline, if a motorised stage has found that.
    """

    cells: int = 0
    not_squamous: int = 0
    flagged: int = 0
    suspicious: dict[str, int] = field(default_factory=dict)
    judged: int = 0
    unusual: int = 0
    odd: dict[Oddity, int] = field(default_factory=dict)
    traits: dict[str, float] = field(default_factory=dict)
    fields: int = 0
    obscured: int = 0
    gaps: dict[FrameFault, int] = field(default_factory=dict)
    withdrawn: int = 0
    withdrawn_gaps: int = 0
    unreadable: tuple[str, ...] = ()
    area_mm2: float = 0.0
    finished: bool = False
    inherited: Effect | None = None
    lines: dict[str, float] = field(default_factory=dict)
    smear_mm2: float | None = None

    def __post_init__(self) -> None:
        if not all(line > 0 for line in self.lines.values()):
            raise ValueError("a priority line is out of range")
        if self.smear_mm2 is not None and self.smear_mm2 <= 0:
            raise ValueError("a smear's area is out of range")

    @property
    def squamous(self) -> int:
        return self.cells - self.not_squamous

    @property
    def mostly_obscured(self) -> bool:
        return self.obscured > MAX_OBSCURED_SHARE * (self.obscured + self.fields)

    @property
    def may_need_retakes(self) -> bool:
        """A withdrawn gap counts, since it may be reinstated."""
        return bool(self.gaps or self.withdrawn_gaps)

    @property
    def too_many_gaps(self) -> bool:
        gaps = sum(self.gaps.values())
        rejected = gaps - self.gaps.get(FrameFault.WRONG_SCALE, 0)
        return gaps > MAX_DOUBTFUL_SHARE * (self.fields + rejected)

    @property
    def oddity(self) -> Oddity | None:
        """Why the slide is unfamiliar, if it is."""
        for oddity in Oddity:
            share = MAX_DOUBTFUL_SHARE if oddity is Oddity.COLOURS_SWAPPED else UNFAMILIAR_SHARE
            if self.odd.get(oddity, 0) > share * self.fields:
                return oddity
        odd_cells = self.unusual > max(UNFAMILIAR_SHARE * self.judged, LEAST_UNUSUAL_CELLS)
        of_slide = slide_oddity(self.traits, self.fields) if self.traits and self.fields else None
        return of_slide or (Oddity.UNUSUAL_CELLS if odd_cells else None)

    def with_cells(self, cells: Sequence[int], signs: Sequence[str], sign: int = 1) -> Self:
        """`signs` are the names of the slide rule's. A `sign` of -1 takes the cells out again."""

        def count(bit: int) -> int:
            return sign * sum(bool(cell & bit) for cell in cells)

        flag = 1 << TALLY_BITS_AT
        return replace(
            self,
            cells=self.cells + count(COUNTED),
            not_squamous=self.not_squamous + count(NOT_SQUAMOUS),
            judged=self.judged + count(JUDGED),
            unusual=self.unusual + count(UNUSUAL),
            flagged=max(0, self.flagged + count(flag)),
            suspicious=added(
                self.suspicious, {n: count(flag << at) for at, n in enumerate(signs, 1)}
            ),
        )

    def with_field(self, effect: Effect, sign: int = 1) -> Self:
        """A screened frame, but for its cells."""
        traits = {name: self.traits.get(name, 0) + sign * v for name, v in effect.traits.items()}
        return replace(
            self,
            fields=self.fields + sign,
            area_mm2=max(0.0, self.area_mm2 + sign * effect.area_mm2),
            odd=added(self.odd, Counter(effect.oddities), sign),
            traits=self.traits | traits,
        )
