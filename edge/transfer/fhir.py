"""Results as a FHIR R4 collection: for each slide a DiagnosticReport and what it refers to."""

import json
import uuid
from collections.abc import Container, Sequence
from typing import IO

from edge.base.i18n import _
from edge.rules import wording
from edge.rules.bethesda import GLANDULAR, Adequacy, Result, Statement
from edge.rules.signoff import Signoff, State
from edge.store.store import Store
from edge.transfer import fhir_codes
from edge.transfer.fhir_codes import Json
from edge.transfer.fhir_conclusion import conclusion_of, rejected_unscanned
from edge.transfer.summary import SlideSummary, summaries_of

# FHIR's statuses for what is withdrawn after it was released, and for what was never begun.
WITHDRAWN, CANCELLED = "entered-in-error", "cancelled"
_STATUSES = {State.SIGNED: "final", State.AMENDED: "amended", State.VOIDED: WITHDRAWN}


def _resource(summary: SlideSummary, kind: str, part: str, content: Json) -> Json:
    """Its id is the same in every export and every store, so that a receiver can update it."""
    identity = uuid.uuid5(uuid.UUID(summary.stored.uid), part)
    meta = {"meta": {"security": [fhir_codes.TEST_DATA]}} if summary.stored.synthetic else {}
    return {"resourceType": kind, "id": str(identity), **meta, **content}


def _url(resource: Json) -> str:
    return f"urn:uuid:{resource['id']}"


def _status(summary: SlideSummary) -> str:
    if summary.standing.final and summary.corrected_since_signing:
        return "corrected"
    return _STATUSES.get(summary.standing.state, "preliminary")


def _report_status(summary: SlideSummary) -> str:
    """A rejection that takes back a reading stays an amendment, which a receiver must act on."""
    adequacies = {signoff.statement.adequacy for signoff in summary.standing.history}
    never_read = summary.standing.final and adequacies == {Adequacy.REJECTED}
    return CANCELLED if never_read else _status(summary)


def _specimen(summary: SlideSummary) -> Json:
    slide, signoff = summary.slide, summary.standing.final
    specimen: Json = {
        "identifier": [{"value": slide.barcode}],
        "type": {"text": _(wording.SPECIMENS[slide.specimen])},
    }
    if summary.stored.history.voided:
        specimen["status"] = WITHDRAWN
    elif signoff and not signoff.statement.adequacy.satisfactory:
        specimen["status"] = "unsatisfactory"
    return specimen


def _ranking(summary: SlideSummary) -> Json:
    slide, code = summary.slide, {"text": _("Machine ranking, not a result")}
    if rejected_unscanned(summary):
        return {"status": CANCELLED, "code": code}
    area = {"value": slide.area_mm2, "unit": "mm2", "system": fhir_codes.UCUM, "code": "mm2"}
    parts: dict[str, Json] = {
        "score": {"valueQuantity": {"value": slide.score}},
        "cell_count": {"valueInteger": slide.cell_count},
        "squamous_count": {"valueInteger": slide.squamous_count},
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
        "code": code,
        "valueCodeableConcept": {"text": slide.outcome},
        "device": {"display": f"edge-screen, bundle {slide.bundle}{learned}"},
        "note": [{"text": note} for note in notes],
        "component": [{"code": {"text": name}, **value} for name, value in parts.items()],
    }


def _observed(kind: str, value: Json) -> Json:
    return {"code": fhir_codes.observation(kind), "valueCodeableConcept": value}


def _result(kind: str, result: Result, statement: Statement) -> Json:
    observed = _observed(kind, fhir_codes.result(result, statement))
    if result in GLANDULAR and (origin := statement.glandular_origin):
        # Not every result has a code for each origin.
        part = {"code": {"text": "glandular_origin"}, "valueCodeableConcept": {"text": origin}}
        observed["component"] = [part]
    return observed


def _stated(statement: Statement) -> dict[str, Json]:
    """Its observations. Their ids are made from these keys, which therefore never change."""
    stated = {"adequacy": _observed("adequacy", fhir_codes.adequacy(statement))}
    if statement.result:
        stated["category"] = _observed("category", fhir_codes.category(statement))
    for kind, result in zip(("result", "second-result"), statement.results, strict=False):
        stated[kind] = _result(kind, result, statement)
    for finding in statement.findings:
        stated[f"finding/{finding}"] = _observed("finding", fhir_codes.finding(finding, statement))
    if recommendation := statement.recommendation.strip():
        stated["recommendation"] = _observed("recommendation", {"text": recommendation})
    return stated


def _laboratory(signoff: Signoff) -> list[Json]:
    name = signoff.laboratory.strip()
    return [{"type": "Organization", "display": name}] if name else []


def _signed(summary: SlideSummary) -> dict[str, Json]:
    if not (signoff := summary.standing.final):
        return {}
    performers = [{"display": signoff.reviewer}, *_laboratory(signoff)]
    signed = {"status": _status(summary), "issued": signoff.signed_at, "performer": performers}
    return {part: signed | observed for part, observed in _stated(signoff.statement).items()}


def _withdrawn(summary: SlideSummary, standing_parts: Container[str]) -> dict[str, Json]:
    """What any signature gave and none gives now. Left out, it would stay final at a receiver."""
    return {
        part: {"status": WITHDRAWN, "code": observed["code"]}
        for signoff in summary.standing.history
        for part, observed in _stated(signoff.statement).items()
        if part not in standing_parts
    }


def _report(summary: SlideSummary, specimen: Json, results: Sequence[Json]) -> Json:
    report: Json = {
        "identifier": specimen["identifier"],
        "status": _report_status(summary),
        "category": [{"coding": [fhir_codes.CYTOPATHOLOGY]}],
        "code": fhir_codes.report(summary.slide.specimen),
        "specimen": [{"reference": _url(specimen)}],
        "result": [{"reference": _url(observation)} for observation in results],
        "conclusion": conclusion_of(summary),
    }
    if signoff := summary.standing.final:
        statement = signoff.statement
        report |= {
            "issued": signoff.signed_at,
            "resultsInterpreter": [{"display": signoff.reviewer}],
            "performer": _laboratory(signoff),
            "conclusionCode": [fhir_codes.result(each, statement) for each in statement.results],
        }
    # FHIR allows no empty list.
    return {name: value for name, value in report.items() if value}


def resources_of(summary: SlideSummary) -> list[Json]:
    """The report comes first. No patient is named: a receiver finds one by the slide's ID."""
    specimen = _resource(summary, "Specimen", "specimen", _specimen(summary))
    of_slide = {"specimen": {"reference": _url(specimen)}}
    signed = _signed(summary)
    contents = {"machine": _ranking(summary), **signed, **_withdrawn(summary, signed)}
    observations = {
        part: _resource(summary, "Observation", part, content | of_slide)
        for part, content in contents.items()
    }
    # A receiver shows them in this order, and the ranking must not lead a signed report.
    shown = [*signed] if rejected_unscanned(summary) else [*signed, "machine"]
    report = _report(summary, specimen, [observations[part] for part in shown])
    return [
        _resource(summary, "DiagnosticReport", "report", report),
        specimen,
        *observations.values(),
    ]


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
