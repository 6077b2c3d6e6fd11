"""Bethesda's terms as FHIR concepts, coded in LOINC and SNOMED CT.

Each code was read, with its name, in a source that docs/reference/exports.md lists. A term with
no such code is given as text alone. Of several codes for one term, the broadest comes first.
"""

from typing import Any

from edge.base.i18n import N_, _
from edge.base.records import Specimen
from edge.rules import bethesda_wording
from edge.rules.bethesda import Adequacy, Finding, GlandularOrigin, Result, Statement

Json = dict[str, Any]

LOINC, SNOMED, UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
CYTOPATHOLOGY = {"system": "http://terminology.hl7.org/CodeSystem/v2-0074", "code": "CP"}
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}

# 47527-7 is for thin-layer preparations only.
_REPORTS = {Specimen.CONVENTIONAL: "47528-5", Specimen.LIQUID_BASED: "47527-7"}
# Only the graver result is a 10524-7, so a receiver that keeps one a slide never keeps a milder.
_OBSERVATIONS = {
    "adequacy": ("19764-0", N_("Adequacy")),
    "category": ("19762-4", N_("General category")),
    "result": ("10524-7", N_("Result")),
    "second-result": ("19765-7", N_("Second result")),
    "finding": ("19765-7", N_("Other finding")),
    "recommendation": ("19773-1", N_("Recommendation")),
}

_SATISFACTORY, _UNSATISFACTORY = "125152006", "125154007"
# SNOMED CT tells apart what obscures a smear, and a statement does not.
_NARROWER_ADEQUACIES = {
    Adequacy.SATISFACTORY_TZ_PRESENT: "412715009",
    Adequacy.SATISFACTORY_TZ_ABSENT: "412716005",
    Adequacy.UNSATISFACTORY_SCANT: "125161006",
    Adequacy.REJECTED: "373880007",
}
_RESULTS = {
    Result.NILM: "373887005",
    Result.ASC_US: "441087007",
    Result.LSIL: "62051000119105",
    Result.ASC_H: "441088002",
    Result.HSIL: "62061000119107",
    Result.SCC: "1162767002",
    Result.AGC: "441219009",
    Result.AGC_NEOPLASTIC: "373883009",
    Result.AIS: "51642000",
    Result.ADENOCARCINOMA: "1187332001",
}
_RESULTS_BY_ORIGIN: dict[tuple[Result, GlandularOrigin | None], str] = {
    (Result.AGC, GlandularOrigin.ENDOCERVICAL): "441094005",
    (Result.AGC, GlandularOrigin.ENDOMETRIAL): "103646000",
    (Result.AGC_NEOPLASTIC, GlandularOrigin.ENDOCERVICAL): "373882004",
    (Result.AIS, GlandularOrigin.ENDOCERVICAL): "447760009",
}
_FINDINGS = {
    Finding.TRICHOMONAS: "168417005",
    Finding.CANDIDA: "168418000",
    Finding.ACTINOMYCES: "168422005",
    Finding.HERPES: "373875003",
    Finding.INFLAMMATION: "168414003",
    Finding.ATROPHY: "168408005",
}
# This concept also says that there is no squamous lesion.
_FINDINGS_BESIDE_NILM = _FINDINGS | {Finding.ENDOMETRIAL_CELLS: "373885002"}


def _concept(text: str, system: str, *codes: str | None) -> Json:
    coding = [{"system": system, "code": code} for code in codes if code]
    return {"coding": coding, "text": text} if coding else {"text": text}


def report(specimen: Specimen) -> Json:
    return _concept(_("Cervical cytology"), LOINC, _REPORTS[specimen])


def observation(kind: str) -> Json:
    code, name = _OBSERVATIONS[kind]
    return _concept(_(name), LOINC, code)


def adequacy(statement: Statement) -> Json:
    given = statement.adequacy
    broad = _SATISFACTORY if given.satisfactory else _UNSATISFACTORY
    text = _(bethesda_wording.ADEQUACIES[given])
    return _concept(text, SNOMED, broad, _NARROWER_ADEQUACIES.get(given))


def category(statement: Statement) -> Json:
    """Of a statement with a result. Bethesda files endometrial cells from age 45 under Other."""
    if statement.result is Result.NILM and Finding.ENDOMETRIAL_CELLS not in statement.findings:
        return result(Result.NILM, statement)
    if statement.result in (Result.NILM, Result.OTHER_MALIGNANT):
        return {"text": _("Other")}
    return {"text": _("Epithelial cell abnormality")}


def result(given: Result, statement: Statement) -> Json:
    text = f"{bethesda_wording.short_name(given)}: {bethesda_wording.full_name(given, statement)}"
    narrower = _RESULTS_BY_ORIGIN.get((given, statement.glandular_origin))
    return _concept(text, SNOMED, _RESULTS.get(given), narrower)


def finding(given: Finding, statement: Statement) -> Json:
    codes = _FINDINGS_BESIDE_NILM if statement.result is Result.NILM else _FINDINGS
    return _concept(_(bethesda_wording.FINDINGS[given]), SNOMED, codes.get(given))
