"""Random sets of slides to learn from, most of them flawed, and what `learn` makes of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.bundle.files import Bundle
from edge.rules.bethesda import Result
from edge.rules.outcome import SlideRule
from edge.upkeep.learning.choosing import propose
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.lines import loses_priority
from edge.upkeep.learning.reference_cells import reference_of

SETS_OF_A_KIND = 8
HEADINGS = ("Sets", "Accepted", "Refused", "Wrong diagnoses named", "Lost a high-grade slide")


@dataclass(frozen=True)
class Kind:
    """The counts of slides range from the first number to the second."""

    name: str
    normal: tuple[int, int] = (5, 8)
    abnormal: tuple[int, int] = (3, 5)
    low_grade_only: bool = False
    high_grade_as_normal: int = 0
    normal_as_high_grade: int = 0
    shuffled: bool = False


KINDS = (
    Kind("Honest"),
    Kind("Lopsided: 9 to 11 normal, up to 3 abnormal", (9, 11), (0, 3)),
    Kind("Lopsided: 2 to 4 normal, 6 or 7 abnormal", (2, 4), (6, 7)),
    Kind("No high grade", low_grade_only=True),
    Kind("A high-grade slide given as NILM", high_grade_as_normal=1),
    Kind("Two such, and no other high grade", low_grade_only=True, high_grade_as_normal=2),
    Kind("Two normal slides given as HSIL", abnormal=(1, 3), normal_as_high_grade=2),
    Kind("Diagnoses shuffled", shuffled=True),
)


def drawn(kind: Kind, pool: Sequence[KnownSlide], rng: np.random.Generator) -> list[KnownSlide]:
    left = [pool[at] for at in rng.permutation(len(pool))]

    def take(count: int, among: list[KnownSlide], given: Result | None = None) -> list[KnownSlide]:
        for slide in among[:count]:
            left.remove(slide)
        return [replace(slide, diagnosis=given or slide.diagnosis) for slide in among[:count]]

    normal, abnormal = (
        int(rng.integers(*counts, endpoint=True)) for counts in (kind.normal, kind.abnormal)
    )
    slides = take(kind.high_grade_as_normal, [s for s in left if s.high_grade], Result.NILM)
    slides += take(kind.normal_as_high_grade, [s for s in left if not s.abnormal], Result.HSIL)
    slides += take(normal, [s for s in left if not s.abnormal])
    slides += take(
        abnormal, [s for s in left if s.abnormal and not (s.high_grade and kind.low_grade_only)]
    )
    order = rng.permutation(len(slides)) if kind.shuffled else range(len(slides))
    return [replace(s, diagnosis=slides[at].diagnosis) for s, at in zip(slides, order, strict=True)]


def rows(
    bundle: Bundle, rule: SlideRule, pool: Sequence[KnownSlide], high_grade: Sequence[KnownSlide]
) -> Iterator[tuple[object, ...]]:
    """Sets are drawn from the `pool`, and each accepted change is tried on `high_grade` slides."""
    rng, reference = np.random.default_rng(0), reference_of(bundle)
    truly_abnormal = {slide.barcode: slide.abnormal for slide in pool}
    for kind in KINDS:
        n: Counter[str] = Counter()
        for _ in range(SETS_OF_A_KIND):
            slides = drawn(kind, pool, rng)
            proposal = propose(slides, reference, rule, bundle.manifest.flag_threshold)
            wrong = {s.barcode for s in slides if s.abnormal != truly_abnormal[s.barcode]}
            n.update(wrong=len(wrong), named=sum(d.slide in wrong for d in proposal.doubts))
            if site := proposal.site:
                lost = any(
                    loses_priority(s, s.scores_under(site), rule, site.lines) for s in high_grade
                )
                n.update(accepted=1, lost=int(lost))
        named = f"{n['named']} of {n['wrong']}" if n["wrong"] else ""
        yield kind.name, n["accepted"], SETS_OF_A_KIND - n["accepted"], named, n["lost"]
