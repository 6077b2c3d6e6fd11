"""Which slides there are to learn from, and whether they are enough."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from edge.base.errors import DamageError
from edge.base.i18n import _, ngettext
from edge.rules.bethesda import Result
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summary_of

# With one held back, those that are left must still show what slides of a kind have in common.
LEAST_NORMAL_SLIDES, LEAST_ABNORMAL_SLIDES = 4, 3
LEAST_CELLS = 10


class Grade(Enum):
    NORMAL = auto()
    LOW = auto()
    HIGH = auto()

    @classmethod
    def of(cls, diagnosis: Result) -> "Grade":
        if diagnosis is Result.NILM:
            return cls.NORMAL
        return cls.HIGH if diagnosis.high_grade else cls.LOW


# These bound the work. The latest are taken, by grade so that the rare high grades stay.
MOST_SLIDES = {Grade.NORMAL: 30, Grade.LOW: 15, Grade.HIGH: 15}


@dataclass(frozen=True)
class Needs:
    """The slides that can be learnt from, and how many more of each kind are needed.

    The `high_grade_slides` are among the abnormal ones. `too_small` ones have a diagnosis, and
    too few cells to count.
    """

    normal_slides: int
    abnormal_slides: int
    high_grade_slides: int
    more_normal: int
    more_abnormal: int
    too_small: int = 0

    @classmethod
    def of(cls, diagnoses: Iterable[Result], too_small: int = 0) -> Self:
        counts = Counter(map(Grade.of, diagnoses))
        normal, abnormal = counts[Grade.NORMAL], counts[Grade.LOW] + counts[Grade.HIGH]
        more = max(0, LEAST_NORMAL_SLIDES - normal), max(0, LEAST_ABNORMAL_SLIDES - abnormal)
        return cls(normal, abnormal, counts[Grade.HIGH], *more, too_small)

    @property
    def met(self) -> bool:
        return not (self.more_normal or self.more_abnormal)

    @property
    def sentences(self) -> list[str]:
        """What there is, and what is still needed. They are translated."""
        said = [
            _("Slides to learn from: %(normal_slides)d normal and %(abnormal_slides)d abnormal.")
            % vars(self)
        ]
        if n := self.more_normal:
            said.append(
                ngettext(
                    "%(n)d more normal slide is needed.", "%(n)d more normal slides are needed.", n
                )
                % {"n": n}
            )
        if n := self.more_abnormal:
            said.append(
                ngettext(
                    "%(n)d more abnormal slide is needed.",
                    "%(n)d more abnormal slides are needed.",
                    n,
                )
                % {"n": n}
            )
        if not self.met:
            said.append(
                _("Sign more slides, or scan some from your archive and enter their diagnoses.")
            )
        if self.too_small:
            said.append(
                _("Slides with fewer than %(least)d cells, which do not count: %(n)d.")
                % {"least": LEAST_CELLS, "n": self.too_small}
            )
        return said


def diagnosed_slides(store: Store) -> tuple[list[SlideSummary], Needs]:
    """Those from this rig's own microscope, oldest first. None is damaged or archived."""
    taken: Counter[Grade] = Counter()
    chosen, too_small = [], 0
    with store.connected():
        for slide_id in sorted({*store.slides.own_ids()} - store.archived.ids(), reverse=True):
            with suppress(DamageError):
                summary = summary_of(store, slide_id)
                stored, diagnosis = summary.stored, summary.diagnosis
                if not diagnosis or stored.synthetic or stored.history.voided:
                    continue
                if stored.slide.cell_count < LEAST_CELLS:
                    too_small += 1
                elif taken[grade := Grade.of(diagnosis)] < MOST_SLIDES[grade]:
                    taken[grade] += 1
                    chosen.append(summary)
            if taken == MOST_SLIDES:
                break
    return chosen[::-1], Needs.of((s.diagnosis for s in chosen if s.diagnosis), too_small)
