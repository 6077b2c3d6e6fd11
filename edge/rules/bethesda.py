"""What a reviewer can state, in the terms of the Bethesda System of 2014."""

import re
from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.corrections import MAX_REASON_LENGTH

# Short enough for the report to stay on one page.
MAX_NOTE_LENGTH = 600
MAX_NOTE_LINES = 8
MAX_RECOMMENDATION_LENGTH = 200


class Adequacy(StrEnum):
    """TZ is the endocervical or transformation zone component."""

    SATISFACTORY = "satisfactory"
    SATISFACTORY_TZ_PRESENT = "satisfactory-tz-present"
    SATISFACTORY_TZ_ABSENT = "satisfactory-tz-absent"
    UNSATISFACTORY_SCANT = "unsatisfactory-scant"
    UNSATISFACTORY_OBSCURED = "unsatisfactory-obscured"
    UNSATISFACTORY_OTHER = "unsatisfactory-other"
    REJECTED = "rejected"
    """It was never processed: it came broken, say, or with no label."""

    @property
    def satisfactory(self) -> bool:
        return self.startswith("satisfactory")


class Result(StrEnum):
    """The interpretations, the glandular ones too: a person can see those."""

    NILM = "NILM"
    ASC_US = "ASC-US"
    LSIL = "LSIL"
    ASC_H = "ASC-H"
    HSIL = "HSIL"
    SCC = "SCC"
    AGC = "AGC"
    AGC_NEOPLASTIC = "AGC-FN"
    AIS = "AIS"
    ADENOCARCINOMA = "adenocarcinoma"
    OTHER_MALIGNANT = "other-malignant"

    @property
    def grade(self) -> int:
        """0 for NILM, and higher the more urgently the patient must be seen."""
        return _MILDEST_FIRST.index(self)

    @property
    def high_grade(self) -> bool:
        return self.grade >= Result.ASC_H.grade


SQUAMOUS = (Result.ASC_US, Result.LSIL, Result.ASC_H, Result.HSIL, Result.SCC)
GLANDULAR = (Result.AGC, Result.AGC_NEOPLASTIC, Result.AIS, Result.ADENOCARCINOMA)
# The Bethesda System does not rank one lineage against the other. This order is only used to
# say which of two results leads a report, and whether a result is milder than a marked cell.
_MILDEST_FIRST = (
    Result.NILM, Result.ASC_US, Result.LSIL, Result.AGC, Result.ASC_H, Result.HSIL,
    Result.AGC_NEOPLASTIC, Result.AIS, Result.SCC, Result.ADENOCARCINOMA, Result.OTHER_MALIGNANT,
)  # fmt: skip


class GlandularOrigin(StrEnum):
    ENDOCERVICAL = "endocervical"
    ENDOMETRIAL = "endometrial"
    EXTRAUTERINE = "extrauterine"


_ORIGINS = {
    Result.AGC: (GlandularOrigin.ENDOCERVICAL, GlandularOrigin.ENDOMETRIAL),
    Result.AGC_NEOPLASTIC: (GlandularOrigin.ENDOCERVICAL,),
    Result.AIS: (GlandularOrigin.ENDOCERVICAL,),
    Result.ADENOCARCINOMA: tuple(GlandularOrigin),
}


class Finding(StrEnum):
    """What is reported beside the result."""

    SUSPICIOUS_FOR_INVASION = "suspicious-for-invasion"
    ENDOMETRIAL_CELLS = "endometrial-cells"
    TRICHOMONAS = "trichomonas"
    CANDIDA = "candida"
    BACTERIAL_VAGINOSIS = "bacterial-vaginosis"
    ACTINOMYCES = "actinomyces"
    HERPES = "herpes"
    CYTOMEGALOVIRUS = "cytomegalovirus"
    INFLAMMATION = "inflammation"
    FOLLICULAR_CERVICITIS = "follicular-cervicitis"
    RADIATION = "radiation"
    INTRAUTERINE_DEVICE = "intrauterine-device"
    ATROPHY = "atrophy"
    SQUAMOUS_METAPLASIA = "squamous-metaplasia"
    KERATOTIC_CHANGES = "keratotic-changes"
    TUBAL_METAPLASIA = "tubal-metaplasia"
    PREGNANCY_CHANGES = "pregnancy-changes"
    GLANDULAR_AFTER_HYSTERECTOMY = "glandular-after-hysterectomy"


ORGANISMS = (
    Finding.TRICHOMONAS, Finding.CANDIDA, Finding.BACTERIAL_VAGINOSIS, Finding.ACTINOMYCES,
    Finding.HERPES, Finding.CYTOMEGALOVIRUS,
)  # fmt: skip


@dataclass(frozen=True)
class Statement:
    """The reviewer's own words. An unsatisfactory or rejected specimen has no result.

    Where a squamous and a glandular abnormality are both given, in either order, the graver
    becomes `result`. So whatever reads `result` alone is never reassured by it.
    """

    adequacy: Adequacy
    result: Result | None
    glass_read: bool = False
    note: str = ""
    amendment_reason: str = ""
    second_result: Result | None = None
    glandular_origin: GlandularOrigin | None = None
    findings: tuple[Finding, ...] = ()
    recommendation: str = ""

    def __post_init__(self) -> None:
        # A program may give plain words, and "NILM" must not slip past the rules for NILM.
        given = [Result(each) for each in (self.result, self.second_result) if each is not None]
        first, second, *_none = *sorted(given, key=lambda each: -each.grade), None, None
        origin, findings = self.glandular_origin, {*map(Finding, self.findings)}
        for name, value in {
            "adequacy": Adequacy(self.adequacy),
            "result": first,
            "second_result": second,
            "glandular_origin": None if origin is None else GlandularOrigin(origin),
            "findings": tuple(finding for finding in Finding if finding in findings),
        }.items():
            object.__setattr__(self, name, value)

    @property
    def results(self) -> tuple[Result, ...]:
        """None, one or two, the graver first."""
        return tuple(each for each in (self.result, self.second_result) if each)

    @property
    def abnormal(self) -> bool:
        return self.result not in (None, Result.NILM)

    def same_result(self, other: "Statement") -> bool:
        """Findings, notes and the reason for being unsatisfactory may differ."""
        satisfactory = self.adequacy.satisfactory == other.adequacy.satisfactory
        return satisfactory and self.results == other.results


def check_consistent(statement: Statement) -> None:
    """Refuse a statement that contradicts itself, or that the system has no words for."""
    _check_text(statement)
    adequacy, result = statement.adequacy, statement.result
    if adequacy is Adequacy.REJECTED and (result or statement.findings):
        raise CallError(_("A rejected specimen was not examined, so it has no result or finding."))
    if adequacy is Adequacy.REJECTED and statement.glass_read:
        raise CallError(_("A specimen whose glass was read is unsatisfactory, and not rejected."))
    if adequacy.satisfactory and result is None:
        raise CallError(_("Choose a result: a satisfactory specimen needs one."))
    if not adequacy.satisfactory and result is Result.NILM:
        raise CallError(_("An unsatisfactory specimen cannot be NILM: choose “No result”."))
    if not adequacy.satisfactory and result:
        raise CallError(_("A specimen with any abnormal cell is satisfactory, by Bethesda's rule."))
    if adequacy is Adequacy.UNSATISFACTORY_OTHER and not statement.note:
        raise CallError(_("Say in the note why the specimen is unsatisfactory."))
    if adequacy is Adequacy.REJECTED and not statement.note:
        raise CallError(_("Say in the note why the specimen was rejected."))
    _check_lineages(statement)


def _check_lineages(statement: Statement) -> None:
    results = {*statement.results}
    if statement.second_result and not (results & {*SQUAMOUS} and results & {*GLANDULAR}):
        raise CallError(_("Two results go together only if one is squamous and one glandular."))
    origins = [origin for result in results for origin in _ORIGINS.get(result, ())]
    if statement.glandular_origin and statement.glandular_origin not in origins:
        raise CallError(_("That origin of glandular cells does not go with the result."))
    if Finding.SUSPICIOUS_FOR_INVASION in statement.findings and Result.HSIL not in results:
        raise CallError(_("Features suspicious for invasion are reported only with HSIL."))


def _check_text(statement: Statement) -> None:
    note, reason, advice = statement.note, statement.amendment_reason, statement.recommendation
    if len(note) > MAX_NOTE_LENGTH or note.count("\n") >= MAX_NOTE_LINES:
        limits = {"most": MAX_NOTE_LENGTH, "lines": MAX_NOTE_LINES}
        raise CallError(_("A note is at most %(most)d characters on %(lines)d lines.") % limits)
    if len(reason) > MAX_REASON_LENGTH or "\n" in reason:
        limits = {"most": MAX_REASON_LENGTH}
        raise CallError(_("A reason is one line of at most %(most)d characters.") % limits)
    if len(advice) > MAX_RECOMMENDATION_LENGTH or "\n" in advice:
        limits = {"most": MAX_RECOMMENDATION_LENGTH}
        raise CallError(_("A recommendation is one line of at most %(most)d characters.") % limits)
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", note + reason + advice):
        raise CallError(_("The text holds control characters: type it again."))
