"""The figures of the slides that were begun in one month, as they stand now."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.rates import Rate
from edge.rules.second_reads import Stage
from edge.store.store import Store
from edge.transfer.summary import SlideSummary
from edge.upkeep.quality.drift import RigDrift, drift_of
from edge.upkeep.quality.reading import sound_slides

UNSATISFACTORY, REJECTED, NO_RESULT = "unsatisfactory", "rejected", "no-result"
_ASC = {Result.ASC_US, Result.ASC_H}
# Carcinoma counts among the lesions, as is usual for this ratio.
_SIL = {Result.LSIL, Result.HSIL, Result.SCC}


@dataclass(frozen=True)
class Ratio:
    """Of atypical squamous cells to squamous lesions. There is no `ratio` without a lesion."""

    asc: int
    sil: int
    ratio: float | None


@dataclass(frozen=True)
class Turnaround:
    """From the start of a scan to its first signature, of the `slides` whose clocks were right."""

    slides: int
    untrusted: int
    median_hours: float | None
    p90_hours: float | None
    longest_hours: float | None


@dataclass(frozen=True)
class SecondReads:
    """`stages` counts slides. `agreement` counts reads, as does `nilm_called_abnormal`."""

    stages: dict[str, int]
    nilm_read_again: Rate
    agreement: Rate
    nilm_called_abnormal: Rate


@dataclass(frozen=True)
class Reader:
    """By their own first signatures. Shares of results are of the satisfactory slides."""

    reader: str
    slides: int
    abnormal: Rate
    high_grade: Rate
    unsatisfactory: Rate
    asc_sil: Ratio


@dataclass(frozen=True)
class Month:
    """`untrusted_dates` are the slides that may belong to another month."""

    month: str
    laboratory: str
    slides: int
    left_out: dict[str, int]
    damaged: tuple[str, ...]
    untrusted_dates: int
    results: dict[str, int]
    abnormal: Rate
    unsatisfactory: Rate
    asc_sil: Ratio
    turnaround: Turnaround
    second_reads: SecondReads
    readers: tuple[Reader, ...]
    drift: tuple[RigDrift, ...]


def _why_left_out(summary: SlideSummary) -> str | None:
    if summary.stored.history.voided:
        return "void"
    if summary.stored.synthetic:
        return "synthetic"
    from_archive = any(each.evidence.diagnosis_known for each in summary.standing.first)
    return "reference" if summary.reference or from_archive else None


def _kind(summary: SlideSummary) -> str:
    if not (final := summary.standing.final):
        return NO_RESULT
    none = REJECTED if final.statement.adequacy is Adequacy.REJECTED else UNSATISFACTORY
    return final.statement.result or none


def _abnormal(said: Sequence[Statement]) -> Rate:
    return Rate.of_those([each.abnormal for each in said if each.result])


def _unsatisfactory(said: Sequence[Statement]) -> Rate:
    return Rate.of_those([not s.result for s in said if s.adequacy is not Adequacy.REJECTED])


def _asc_sil(said: Sequence[Statement]) -> Ratio:
    asc, sil = (sum(bool(kinds & {*each.results}) for each in said) for kinds in (_ASC, _SIL))
    return Ratio(asc, sil, round(asc / sil, 2) if sil else None)


def _hours_to_sign(summary: SlideSummary) -> float | None:
    """None if either clock cannot be believed."""
    first, stored = summary.standing.first, summary.stored
    if not (stored.clock_trusted and all(signoff.clock_trusted for signoff in first)):
        return None
    began, signed = map(datetime.fromisoformat, (stored.started_at, first[0].signed_at))
    return hours if (hours := (signed.timestamp() - began.timestamp()) / 3600) >= 0 else None


def _turnaround(slides: Sequence[SlideSummary]) -> Turnaround:
    times = [_hours_to_sign(each) for each in slides if each.standing.first and each.stored.frames]
    if not (hours := sorted(each for each in times if each is not None)):
        return Turnaround(0, len(times), None, None, None)
    figures = statistics.median(hours), hours[math.ceil(0.9 * len(hours)) - 1], hours[-1]
    return Turnaround(len(hours), len(times) - len(hours), *(round(each, 2) for each in figures))


def _second_reads(slides: Sequence[SlideSummary]) -> SecondReads:
    stages = Counter(each.second_read for each in slides)
    pairs = [
        (read, signed)
        for each in slides
        for read in each.second_reads
        if (signed := read.read_against(each.standing.history))
    ]
    of_nilm = [read for read, signed in pairs if signed[0].statement.result is Result.NILM]
    nilm = (s for s in slides if any(f.statement.result is Result.NILM for f in s.standing.first))
    return SecondReads(
        stages={stage: stages[stage] for stage in Stage},
        nilm_read_again=Rate.of_those([bool(each.second_reads) for each in nilm]),
        agreement=Rate.of_those([read.agrees_with(signed) for read, signed in pairs]),
        nilm_called_abnormal=Rate.of_those([read.statement.abnormal for read in of_nilm]),
    )


def _readers(slides: Sequence[SlideSummary]) -> tuple[Reader, ...]:
    said = defaultdict[str, list[Statement]](list)
    for signoff in (signoff for each in slides for signoff in each.standing.first):
        if signoff.statement.adequacy is not Adequacy.REJECTED:
            said[signoff.reviewer].append(signoff.statement)
    return tuple(
        Reader(
            reader=name,
            slides=len(own),
            abnormal=_abnormal(own),
            high_grade=Rate.of_those([each.result.high_grade for each in own if each.result]),
            unsatisfactory=_unsatisfactory(own),
            asc_sil=_asc_sil(own),
        )
        for name, own in sorted(said.items())
    )


def month_of(store: Store, month: str) -> Month:
    """Within a snapshot. It reads that month's slides and a bounded sample of earlier ones."""
    read, damaged = sound_slides(store, store.months.slide_ids(month))
    read = [each for each in read if not each.stored.history.discarded]
    left_out = Counter(map(_why_left_out, read))
    slides = [each for each in read if not _why_left_out(each)]
    kinds = Counter(map(_kind, slides))
    said = [final.statement for each in slides if (final := each.standing.final)]
    return Month(
        month=month,
        laboratory=store.laboratory.name,
        slides=len(slides),
        left_out={why: left_out[why] for why in ("void", "synthetic", "reference")},
        damaged=damaged,
        untrusted_dates=sum(not each.stored.clock_trusted for each in slides),
        results={kind: kinds[kind] for kind in (*Result, UNSATISFACTORY, REJECTED, NO_RESULT)},
        abnormal=_abnormal(said),
        unsatisfactory=_unsatisfactory(said),
        asc_sil=_asc_sil(said),
        turnaround=_turnaround(slides),
        second_reads=_second_reads(slides),
        readers=_readers(slides),
        drift=drift_of(store, month, [each.stored.id for each in slides]),
    )
