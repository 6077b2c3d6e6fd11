"""How readers, and the machine's priority, compare with the diagnoses that are known."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from edge.base.records import Outcome
from edge.rules.bethesda import Adequacy, Result
from edge.rules.diagnoses import Basis
from edge.rules.rates import Rate
from edge.store.store import Store
from edge.transfer.summary import SlideSummary
from edge.upkeep.quality.reading import sound_slides


class Threshold(StrEnum):
    ANY_ABNORMALITY = "any_abnormality"
    HIGH_GRADE = "high_grade"

    def met_by(self, result: Result) -> bool:
        return result.high_grade if self is Threshold.HIGH_GRADE else result is not Result.NILM


@dataclass(frozen=True)
class Reading:
    """With no `result`, the reader found the slide unsatisfactory."""

    reader: str
    result: Result | None


@dataclass(frozen=True)
class Case:
    """A slide that is `missed` is abnormal, and someone or the machine put it too low.

    It has no `outcome` if it was never scanned.
    """

    id: int
    slide: str
    known: Result
    basis: Basis
    readings: tuple[Reading, ...]
    outcome: Outcome | None

    @property
    def priority(self) -> bool:
        return self.outcome is Outcome.PRIORITY_REVIEW

    def _levels_off(self) -> list[int]:
        read = [_level(each.result) - _level(self.known) for each in self.readings]
        return read + ([self.priority - bool(_level(self.known))] if self.outcome else [])

    @property
    def discordant(self) -> bool:
        return any(self._levels_off())

    @property
    def missed(self) -> bool:
        return any(off < 0 for off in self._levels_off())


@dataclass(frozen=True)
class Accuracy:
    concordance: Rate
    sensitivity: Rate
    specificity: Rate


Accuracies = dict[Threshold, Accuracy]


@dataclass(frozen=True)
class Validation:
    """`basis` is the only one that was counted, if any. `discordant` has the misses first.

    `left_out` counts the slides that were `learnt` from, or `perhaps_learnt` by release 0.2.0,
    and those whose diagnosis is `in_doubt`.
    """

    laboratory: str
    basis: Basis | None
    slides: int
    bases: dict[str, int]
    left_out: dict[str, int]
    damaged: tuple[str, ...]
    unread: int
    unsatisfactory_readings: int
    readers_together: Accuracies
    readers: dict[str, Accuracies]
    machine: Accuracies
    discordant: tuple[Case, ...]


def _level(result: Result | None) -> int:
    return sum(each.met_by(result) for each in Threshold) if result else 0


def _case(summary: SlideSummary, known: Result) -> Case:
    """An amendment may follow the diagnosis, so only first signatures and blind reads count."""
    first = [each for each in summary.standing.first if not each.evidence.diagnosis_known]
    said = [(each.reviewer, each.statement) for each in first]
    told = [(entry.by, entry.at) for entry in summary.stored.known.entries]
    for read in summary.rereading.reads:
        if not any(by == read.reader and at <= read.at for by, at in told):  # They knew it.
            said.append((read.reader, read.statement))
    readings = [Reading(name, s.result) for name, s in said if s.adequacy is not Adequacy.REJECTED]
    stored = summary.stored
    outcome = stored.slide.outcome if stored.frames else None
    return Case(stored.id, stored.barcode, known, stored.known.basis, tuple(readings), outcome)


def _accuracy(calls: Sequence[tuple[int, bool, bool]]) -> Accuracy:
    """A call is a slide, its truth and the answer. Two readings of a slide are one trial."""

    def right(among: Sequence[tuple[int, bool, bool]]) -> Rate:
        count = sum(truth == answer for _slide, truth, answer in among)
        return Rate.counted(count, len(among), len({slide for slide, *_ in among}))

    positive, negative = ([call for call in calls if call[1] is truth] for truth in (True, False))
    return Accuracy(right(calls), right(positive), right(negative))


def _of_readers(cases: Iterable[Case], counts: Callable[[str], bool]) -> Accuracies:
    said = [(c, r.result) for c in cases for r in c.readings if r.result and counts(r.reader)]
    return {
        at: _accuracy([(case.id, at.met_by(case.known), at.met_by(read)) for case, read in said])
        for at in Threshold
    }


def _of_machine(cases: Sequence[Case]) -> Accuracies:
    return {
        at: _accuracy([(c.id, at.met_by(c.known), c.priority) for c in cases if c.outcome])
        for at in Threshold
    }


def _why_left_out(store: Store, summary: SlideSummary, unlisted_versions: bool) -> str | None:
    stored = summary.stored
    if not stored.known.result(stored.history):
        return "in_doubt"
    if store.learned.taught_by(stored.id):
        return "learnt"
    # That release learnt from its own signed slides, and did not record from which.
    released = any(each.evidence.abnormal_marks is None for each in summary.standing.history)
    return "perhaps_learnt" if unlisted_versions and released and not stored.received else None


def validation_of(store: Store, basis: Basis | None = None) -> Validation:
    """Within a snapshot."""
    summaries, damaged = sound_slides(store, store.diagnoses.slide_ids())
    unlisted = any(not version.trial.get("slides") for version in store.learned.versions())
    cases, left_out = list[Case](), Counter[str]()
    for summary in summaries:
        stored, known = summary.stored, summary.stored.known
        if not known.given or stored.history.voided or basis not in (None, known.basis):
            continue
        if why := _why_left_out(store, summary, unlisted):
            left_out[why] += 1
        elif result := known.result(stored.history):
            cases.append(_case(summary, result))
    readings = [reading for case in cases for reading in case.readings]
    discordant = (case for case in cases if case.discordant)
    return Validation(
        laboratory=store.laboratory.name,
        basis=basis,
        slides=len(cases),
        bases={each: sum(case.basis is each for case in cases) for each in Basis},
        left_out={why: left_out[why] for why in ("learnt", "perhaps_learnt", "in_doubt")},
        damaged=damaged,
        unread=sum(not case.readings for case in cases),
        unsatisfactory_readings=sum(reading.result is None for reading in readings),
        readers_together=_of_readers(cases, lambda _reader: True),
        readers={
            name: _of_readers(cases, name.__eq__) for name in sorted({r.reader for r in readings})
        },
        machine=_of_machine(cases),
        discordant=tuple(sorted(discordant, key=lambda c: (not c.missed, -c.known.grade, c.slide))),
    )
