"""Results as a FHIR R4 collection: for each slide a DiagnosticReport and what it refers to."""

import json
import uuid
from collections.abc import Container, Iterator, Sequence
from typing import IO, Any

from edge.base.i18n import _
from edge.base.records import Specimen
from edge.rules import bethesda_wording, wording
from edge.rules.bethesda import Result
from edge.rules.signoff import Signoff, State
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summaries_of

Json = dict[str, Any]

LOINC, SNOMED, UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
CYTOPATHOLOGY = {"system": "http://terminology.hl7.org/CodeSystem/v2-0074", "code": "CP"}
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}
# 47527-7 is for thin-layer preparations only.
REPORT_CODES = {Specimen.CONVENTIONAL: "47528-5", Specimen.LIQUID_BASED: "47527-7"}
ADEQUACY_CODE, GENERAL_CATEGORY_CODE, MICROSCOPY_CODE = "19764-0", "19762-4", "10524-7"
# `other-malignant` has no concept of its own, and is given as text.
RESULT_CODES = {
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
# FHIR's status for an observation that is withdrawn after it was released.
WITHDRAWN = "entered-in-error"
_STATUSES = {State.SIGNED: "final", State.AMENDED: "amended", State.VOIDED: WITHDRAWN}


def _concept(system: str, code: str | None, text: str) -> Json:
    return {"coding": [{"system": system, "code": code}], "text": text} if code else {"text": text}


def _result_text(result: Result) -> str:
    return f"{wording.label_text(result)}: {_(bethesda_wording.RESULTS[result])}"


def _result(result: Result) -> Json:
    return _concept(SNOMED, RESULT_CODES.get(result), _result_text(result))


def _resource(summary: SlideSummary, kind: str, part: str, content: Json) -> Json:
    """Its id is the same in every export and every store, so that a receiver can update it."""
    identity = uuid.uuid5(uuid.UUID(summary.stored.uid), part)
    meta = {"meta": {"security": [TEST_DATA]}} if summary.stored.synthetic else {}
    return {"resourceType": kind, "id": str(identity), **meta, **content}


def _url(resource: Json) -> str:
    return f"urn:uuid:{resource['id']}"


def _machine_findings(summary: SlideSummary) -> Json:
    slide = summary.slide
    area = {"value": slide.area_mm2, "unit": "mm2", "system": UCUM, "code": "mm2"}
    parts: dict[str, Json] = {
        "score": {"valueQuantity": {"value": slide.score}},
        "cell_count": {"valueInteger": slide.cell_count},
        "flagged_count": {"valueInteger": slide.flagged_count},
        "gap_count": {"valueInteger": slide.gap_count},
        "withdrawn_count": {"valueInteger": slide.withdrawn_count},
        "area_mm2": {"valueQuantity": area},
        "complete": {"valueBoolean": slide.complete},
        "adequate": {"valueBoolean": slide.adequate},
        "unfamiliar": {"valueBoolean": slide.unfamiliar},
    }
    learned = f", learned version {slide.learned}" if slide.learned else ""
    notes = _(wording.MEANINGS[slide.outcome]), *wording.causes(slide)
    return {
        "status": WITHDRAWN if summary.stored.history.voided else "preliminary",
        "code": {"text": _("Machine ranking, not a result")},
        "valueCodeableConcept": {"text": slide.outcome},
        "device": {"display": f"edge-screen, bundle {slide.bundle}{learned}"},
        "note": [{"text": note} for note in notes],
        "component": [{"code": {"text": name}, **value} for name, value in parts.items()],
    }


def _signed_findings(signoff: Signoff) -> Iterator[tuple[str, Json, Json]]:
    statement = signoff.statement
    adequacy = {"text": _(bethesda_wording.ADEQUACIES[statement.adequacy])}
    yield "adequacy", _concept(LOINC, ADEQUACY_CODE, _("Adequacy")), adequacy
    if result := statement.result:
        category = {
            Result.NILM: _result(Result.NILM),
            Result.OTHER_MALIGNANT: {"text": _("Other")},
        }.get(result, {"text": _("Epithelial cell abnormality")})
        yield "category", _concept(LOINC, GENERAL_CATEGORY_CODE, _("General category")), category
        yield "result", _concept(LOINC, MICROSCOPY_CODE, _("Result")), _result(result)


def _withdrawn_findings(summary: SlideSummary, standing_parts: Container[str]) -> dict[str, Json]:
    """What any signature gave and none gives now. Left out, it would stay final at a receiver."""
    return {
        part: {"status": WITHDRAWN, "code": code}
        for signoff in summary.standing.history
        for part, code, _value in _signed_findings(signoff)
        if part not in standing_parts
    }


def _conclusion(summary: SlideSummary) -> str:
    lines = [_(wording.SYNTHETIC)] if summary.stored.synthetic else []
    if signoff := summary.standing.final:
        statement = signoff.statement
        lines += [_result_text(statement.result)] if statement.result else []
        lines += [_(bethesda_wording.ADEQUACIES[statement.adequacy]), statement.note]
        lines += [_("The glass slide was read.")] if statement.glass_read else []
        # FHIR has no way to mark `issued` as doubtful.
        lines += [] if signoff.clock_trusted else [_("The clock may have been wrong.")]
        if statement.amendment_reason:
            lines += [_("Amended: %(reason)s") % {"reason": statement.amendment_reason}]
    elif summary.stored.history.voided:
        lines += [_(wording.VOID)]
    else:
        lines += [_(wording.STATES[summary.standing.state]), _("Awaiting review: no result yet.")]
    lines += wording.causes(summary.slide)
    lines += map(wording.correction_text, summary.stored.history.corrections)
    area = _("The models examined %(area).2f mm² of the slide.") % {"area": summary.slide.area_mm2}
    return "\n".join(filter(None, [*lines, area, _(wording.NOT_ASSESSED), _(wording.NOTICE)]))


def resources_of(summary: SlideSummary) -> list[Json]:
    """The report comes first. No patient is named: a receiver finds one by the slide's ID."""
    slide, signoff = summary.slide, summary.standing.final
    status = _STATUSES.get(summary.standing.state, "preliminary")
    status = "corrected" if signoff and summary.corrected_since_signing else status
    identifier = [{"value": slide.barcode}]
    kind = {"text": _(wording.SPECIMENS[slide.specimen])}
    void = {"status": WITHDRAWN} if summary.stored.history.voided else {}
    specimen = _resource(
        summary, "Specimen", "specimen", {"identifier": identifier, **void, "type": kind}
    )
    of_slide = {"specimen": {"reference": _url(specimen)}}
    findings = {"machine": _machine_findings(summary)}
    report: Json = {
        "identifier": identifier,
        "status": status,
        "category": [{"coding": [CYTOPATHOLOGY]}],
        "code": _concept(LOINC, REPORT_CODES[slide.specimen], _("Cervical cytology")),
        "specimen": [of_slide["specimen"]],
        "conclusion": _conclusion(summary),
    }
    if signoff:
        reviewer = [{"display": signoff.reviewer}]
        signed = {"status": status, "issued": signoff.signed_at, "performer": reviewer}
        for part, code, value in _signed_findings(signoff):
            findings[part] = {**signed, "code": code, "valueCodeableConcept": value}
        report |= {"issued": signoff.signed_at, "resultsInterpreter": reviewer}
        if signoff.statement.result:
            report["conclusionCode"] = [_result(signoff.statement.result)]
    observations = [
        _resource(summary, "Observation", part, content | of_slide)
        for part, content in findings.items()
    ]
    report["result"] = [{"reference": _url(observation)} for observation in observations]
    observations += [
        _resource(summary, "Observation", part, content | of_slide)
        for part, content in _withdrawn_findings(summary, findings).items()
    ]
    return [_resource(summary, "DiagnosticReport", "report", report), specimen, *observations]


def write_fhir(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    entries = [
        {"fullUrl": _url(resource), "resource": resource}
        for summary in summaries_of(store, slide_ids)
        for resource in resources_of(summary)
    ]
    # FHIR allows no empty list.
    bundle = {"resourceType": "Bundle", "type": "collection"} | (
        {"entry": entries} if entries else {}
    )
    for piece in json.JSONEncoder(ensure_ascii=False, indent=1).iterencode(bundle):
        file.write(piece.encode())
    file.write(b"\n")
