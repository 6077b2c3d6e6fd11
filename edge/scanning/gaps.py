"""Which gaps a new frame covers, and whether a new gap had been covered already."""

from collections.abc import Iterator
from contextlib import suppress

from edge.base.errors import DamageError
from edge.base.faults import FrameFault
from edge.imaging.registration.coarse import Pattern, covered_part
from edge.imaging.views import Views
from edge.rules.ledger import MIN_COVERED_SHARE
from edge.rules.tally import Cover
from edge.scanning.progress import Progress

# Each comparison takes about half a millisecond, so a field is compared with the latest so many
# open gaps. A new gap is compared only with what came just before it, as happens while focusing.
MAX_GAPS_COMPARED = 100
MAX_RECENT = 8
# By how much one of the usual objectives (10, 20, 40, 60 and 100×) differs from another.
OBJECTIVE_RATIOS = (2, 1 / 2, 4, 1 / 4, 3 / 2, 2 / 3, 5 / 2, 2 / 5)


def _pattern(views: Views) -> Pattern:
    return Pattern(views.grey, views.width * views.um_per_px / views.grey.shape[1])


class Gaps:
    """A stored frame's pattern is made from its kept picture, and only if it is needed."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._patterns: dict[int, Pattern | None] = {}

    def covers(self, views: Views, fault: FrameFault | None) -> tuple[Cover, ...]:
        """For the frame that is stored next."""
        progress, gaps = self._progress, self._progress.ledger.open_gaps
        if fault is FrameFault.COLOURS_SWAPPED or not (gaps or fault):
            return ()
        fields = [at for at in progress.fields[-MAX_RECENT:] if progress.is_sound_field(at)]
        latest = list(gaps)[-MAX_GAPS_COMPARED:]
        self._patterns = {at: p for at, p in self._patterns.items() if at in {*fields, *latest}}
        new = _pattern(views)
        if fault is None:
            return tuple(self._of_gaps(latest, new))
        if fault is FrameFault.WRONG_SCALE:
            return tuple(self._of_new_gap(fields, new, fault))
        # Of several tries at one field, only the last stays open.
        rejected = [at for at in latest if gaps[at] is not FrameFault.WRONG_SCALE][-MAX_RECENT:]
        again = (c for c in self._of_gaps(rejected, new) if c.box.area >= MIN_COVERED_SHARE)
        return (*again, *self._of_new_gap(fields, new, fault))

    def _of_gaps(self, gaps: list[int], new: Pattern) -> Iterator[Cover]:
        faults = self._progress.ledger.open_gaps
        for at in gaps:
            if (old := self._stored(at)) and (box := covered_part(old, new, _zooms(faults[at]))):
                yield Cover(at, len(self._progress.frames), box)

    def _of_new_gap(self, fields: list[int], new: Pattern, fault: FrameFault) -> Iterator[Cover]:
        for at in fields:
            if (old := self._stored(at)) and (box := covered_part(new, old, _zooms(fault))):
                yield Cover(len(self._progress.frames), at, box)

    def _stored(self, at: int) -> Pattern | None:
        if at not in self._patterns:
            self._patterns[at] = None
            with suppress(DamageError):
                self._patterns[at] = _pattern(self._progress.kept_views(at))
        return self._patterns[at]


def _zooms(fault: FrameFault | None) -> tuple[float, ...]:
    """A field that only seemed to be at another scale is not covered by its neighbours at the same
    one. They left its cells to it, and those would then count nowhere."""
    return OBJECTIVE_RATIOS if fault is FrameFault.WRONG_SCALE else (1.0,)
