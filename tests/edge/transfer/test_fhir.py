"""What FHIR says of each kind of statement and state, as two independent libraries read it."""

import json
import re
from dataclasses import replace

import pytest
from fhir.resources.R4B.bundle import Bundle as R4BBundle
from fhirclient.models.bundle import Bundle as R4Bundle
from fhirclient.models.fhirabstractbase import FHIRValidationError
from hypothesis import given
from hypothesis import strategies as st

from edge.base.records import Origin, Specimen
from edge.rules import bethesda_wording, wording
from edge.rules.bethesda import Adequacy, Finding, GlandularOrigin, Result, Statement
from edge.rules.corrections import Change, Correction, History
from edge.rules.signoff import State
from edge.transfer import fhir_codes
from edge.transfer.fhir import WITHDRAWN, resources_of
from edge.transfer.summary import summary_of
from tests.support.statements import KINDS, signed_with, statements, without_frames
from tests.support.stores import ROOT, copy_kept, open_store, sign_kept

FULL = Statement(
    Adequacy.SATISFACTORY_TZ_PRESENT,
    Result.AGC,
    glass_read=True,
    note="Seen by two",
    second_result=Result.HSIL,
    glandular_origin=GlandularOrigin.ENDOCERVICAL,
    findings=(Finding.CANDIDA, Finding.SUSPICIOUS_FOR_INVASION),
    recommendation="Colposcopy",
)
NILM = Statement(Adequacy.SATISFACTORY, Result.NILM)
SCANT = Statement(Adequacy.UNSATISFACTORY_SCANT, None)
REJECTED = Statement(Adequacy.REJECTED, None, note="It came broken")
# R4 requires these, and neither library checks them.
_OF_RESULTS = {"preliminary", "final", "amended", "corrected", "cancelled", WITHDRAWN}
STATUSES = {
    "DiagnosticReport": _OF_RESULTS,
    "Observation": _OF_RESULTS,
    "Specimen": {None, "unsatisfactory", WITHDRAWN},
}


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    with open_store(copy_kept(tmp_path_factory.mktemp("fhir") / "store")) as store:
        return summary_of(store, 1)


def bundle_of(resources):
    entries = [{"fullUrl": f"urn:uuid:{each['id']}", "resource": each} for each in resources]
    return json.loads(
        json.dumps({"resourceType": "Bundle", "type": "collection", "entry": entries})
    )


def is_blank_anywhere(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return not value or any(map(is_blank_anywhere, parts))
    return value is None or not str(value).strip()


def check(bundle):
    assert R4Bundle(bundle).as_json() == bundle
    R4BBundle.model_validate(bundle)
    assert not is_blank_anywhere(bundle)
    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert len({*urls}) == len(urls)
    assert {*re.findall('"reference": "(.*?)"', json.dumps(bundle))} <= {*urls}
    for resource in (entry["resource"] for entry in bundle["entry"]):
        assert resource.get("status") in STATUSES[resource["resourceType"]]


def valid(summary):
    """The report, the specimen, the software's observation, then the signed and the withdrawn."""
    check(bundle := bundle_of(resources_of(summary)))
    return [entry["resource"] for entry in bundle["entry"]]


def codes(concept):
    return [coding["code"] for coding in concept.get("coding", ())]


def coded(observations):
    return [(*codes(each["code"]), codes(each["valueCodeableConcept"])) for each in observations]


def corrected(summary, change):
    correction = Correction("c" * 32, 1, change, "A slip", None, "2031-06-01T10:00:00Z", "A", "B")
    return replace(summary, stored=replace(summary.stored, history=History((correction,))))


def test_a_full_statement_is_signed_stored_and_exported_with_its_codes(kept, edge_screen, tmp_path):
    names = "glass_read", "note", "second_result", "glandular_origin", "findings", "recommendation"
    with open_store(kept) as store:
        given = {name: getattr(FULL, name) for name in names}
        sign_kept(store, 1, FULL.result, amendment_reason="Read with the glass", **given)
    assert edge_screen("export", "--format=fhir", "--out", tmp_path / "all.json").status == 0
    check(bundle := json.loads((tmp_path / "all.json").read_bytes()))
    resources = {entry["fullUrl"]: entry["resource"] for entry in bundle["entry"]}
    report = bundle["entry"][0]["resource"]
    *signed, ranking = (resources[result["reference"]] for result in report["result"])
    assert [*map(codes, report["conclusionCode"])] == [
        ["62061000119107"],
        ["441219009", "441094005"],
    ]
    assert coded(signed) == [
        ("19764-0", ["125152006"]),
        ("19762-4", []),
        ("10524-7", ["62061000119107"]),
        ("19765-7", ["441219009", "441094005"]),
        ("19765-7", []),
        ("19765-7", ["168418000"]),
        ("19773-1", []),
    ]
    assert signed[3]["component"][0]["valueCodeableConcept"] == {"text": "endocervical"}
    assert signed[-1]["valueCodeableConcept"] == {"text": "Colposcopy"}
    assert {each["status"] for each in (report, *signed)} == {"amended"}
    assert ranking["status"] == "preliminary"


def test_a_conclusion_leads_with_what_was_signed_and_keeps_the_software_apart(slide):
    unfinished = replace(slide.slide, finished=False, complete=False)
    slide = replace(slide, stored=replace(slide.stored, slide=unfinished))
    report, *_rest = valid(signed_with(slide, NILM, FULL))
    signed, software = report["conclusion"].split("\n\n")
    assert signed.splitlines() == [
        "HSIL: High-grade squamous intraepithelial lesion",
        "AGC: Atypical glandular cells (endocervical)",
        "Satisfactory, transformation zone present",
        "Findings: Features suspicious for invasion; Fungi consistent with Candida",
        "Recommendation: Colposcopy",
        "Note: Seen by two",
        "The glass slide was read.",
        "Amended: Read again",
        "This replaces the report signed by Zoë 李 at 2031-05-01T10:00:00Z,"
        " and changes its result.",
    ]
    heading, cause, *_rest = software.splitlines()
    assert "not findings" in heading
    assert [cause] == wording.causes(unfinished)


def test_an_amendment_names_only_the_report_that_it_replaces(slide):
    report, *_rest = valid(signed_with(slide, NILM, FULL, replace(FULL, findings=())))
    assert re.findall("This replaces.* at (.*)", report["conclusion"]) == ["2031-05-02T10:00:00Z."]


def test_the_laboratory_is_a_performer_if_it_is_named(slide):
    laboratory = {"type": "Organization", "display": "Cytologie Thiès"}
    report, _specimen, _ranking, *signed = valid(
        signed_with(slide, FULL, laboratory=laboratory["display"])
    )
    assert report["performer"] == [laboratory]
    assert all(each["performer"] == [{"display": "Zoë 李"}, laboratory] for each in signed)
    assert "performer" not in valid(signed_with(slide, FULL))[0]


def test_a_rejected_specimen_with_no_frames_is_cancelled_and_has_no_ranking(slide):
    report, specimen, ranking, adequacy = valid(signed_with(without_frames(slide), REJECTED))
    statuses = [each["status"] for each in (report, specimen, ranking, adequacy)]
    assert statuses == ["cancelled", "unsatisfactory", "cancelled", "final"]
    assert coded([adequacy]) == [("19764-0", ["125154007", "373880007"])]
    assert report["result"] == [{"reference": f"urn:uuid:{adequacy['id']}"}]
    assert "conclusionCode" not in report
    assert not {"valueCodeableConcept", "component", "note"} & {*ranking}
    assert report["conclusion"] == (
        f"Specimen rejected, and not processed\nNote: It came broken\n\n{wording.NOTICE}"
    )


def test_a_rejection_hides_no_ranking_that_was_made(slide):
    report, _specimen, ranking, _adequacy = valid(signed_with(slide, REJECTED))
    assert ranking["valueCodeableConcept"] == {"text": "priority-review"}
    assert report["result"][-1] == {"reference": f"urn:uuid:{ranking['id']}"}


@pytest.mark.parametrize(
    ("history", "of_report", "of_specimen"),
    [
        ([SCANT], "final", "unsatisfactory"),
        ([REJECTED, REJECTED], "cancelled", "unsatisfactory"),
        ([NILM, REJECTED], "amended", "unsatisfactory"),
        ([REJECTED, NILM], "amended", None),
    ],
)
def test_only_a_specimen_that_was_never_read_is_cancelled(slide, history, of_report, of_specimen):
    report, specimen, *_rest = valid(signed_with(slide, *history))
    assert (report["status"], specimen.get("status")) == (of_report, of_specimen)


def test_endometrial_cells_are_not_filed_as_negative_nor_coded_so_beside_a_lesion(slide):
    def category_and_finding(result):
        statement = replace(NILM, result=result, findings=(Finding.ENDOMETRIAL_CELLS,))
        *_first, category, _result, finding = valid(signed_with(slide, statement))
        return category["valueCodeableConcept"], codes(finding["valueCodeableConcept"])

    assert category_and_finding(Result.NILM) == ({"text": "Other"}, ["373885002"])
    assert category_and_finding(Result.LSIL) == ({"text": "Epithelial cell abnormality"}, [])


def test_every_kind_of_statement_is_valid_and_its_one_result_is_the_graver(slide):
    for statement in KINDS:
        _report, _specimen, _ranking, *signed = valid(signed_with(slide, statement))
        results = [each for each in signed if codes(each["code"]) == ["10524-7"]]
        names = [each["valueCodeableConcept"]["text"].partition(":")[0] for each in results]
        assert names == [*map(bethesda_wording.short_name, statement.results[:1])]


@pytest.mark.parametrize("state", State)
@pytest.mark.parametrize("statement", [FULL, SCANT, REJECTED], ids=["full", "scant", "rejected"])
def test_every_state_is_valid_and_only_a_standing_statement_is_given(slide, state, statement):
    history = {State.UNSIGNED: [], State.AMENDED: [NILM, statement]}.get(state, [statement])
    summary = signed_with(slide, *history, state=state, laboratory="Cytologie Thiès")
    if state is State.VOIDED:
        summary = corrected(summary, Change.VOID)
    resources = valid(summary)
    text = json.dumps(resources, ensure_ascii=False)
    for words in (bethesda_wording.ADEQUACIES[statement.adequacy], "Cytologie Thiès"):
        assert (words in text) == state.final
    statuses = {each.get("status") for each in resources}
    assert (statuses <= {None, "preliminary", WITHDRAWN}) != state.final
    assert (statuses == {WITHDRAWN}) == (state is State.VOIDED)


def test_a_corrected_synthetic_liquid_based_slide_with_every_finding_is_valid(slide):
    other = replace(slide.slide, specimen=Specimen.LIQUID_BASED, origin=Origin.SIMULATOR)
    slide = corrected(replace(slide, stored=replace(slide.stored, slide=other)), Change.RENAME)
    report, *rest = valid(signed_with(slide, replace(FULL, findings=tuple(Finding))))
    assert (report["status"], codes(report["code"])) == ("corrected", ["47527-7"])
    assert sum(each.get("code", {}).get("text") == "Other finding" for each in rest) == len(Finding)
    assert all(each["meta"]["security"][0]["code"] == "HTEST" for each in (report, *rest))


@given(st.lists(statements(), min_size=1, max_size=3))
def test_a_receiver_that_updates_by_id_holds_the_last_statement_and_no_other(slide, history):
    def values(resources):
        return {
            r["id"]: r["valueCodeableConcept"] for r in resources if "valueCodeableConcept" in r
        }

    held = {}
    for count in range(1, len(history) + 1):
        held |= {each["id"]: each for each in valid(signed_with(slide, *history[:count]))}
    alone = resources_of(signed_with(slide, last := history[-1]))
    assert values(held.values()) == values(alone)
    assert all(held[key]["status"] == WITHDRAWN for key in held.keys() - {r["id"] for r in alone})
    said = [bethesda_wording.full_name(result, last) for result in last.results]
    said += [bethesda_wording.ADEQUACIES[last.adequacy], last.recommendation.strip()]
    said += [bethesda_wording.FINDINGS[finding] for finding in last.findings]
    observed = "\n".join(value["text"] for value in values(alone).values())
    assert [w for w in said if w not in observed or w not in alone[0]["conclusion"]] == []


@pytest.mark.parametrize(
    ("spoilt", "complaint"),
    [
        ({"status": None}, 'Non-optional property "status"'),
        ({"issued": "2031-05-01"}, "does not match expected format"),
        ({"performer": {"display": "A laboratory"}}, "list"),
        ({"note": [{"text": "Only R5 has this element"}]}, 'Superfluous entry "note"'),
    ],
)
def test_the_r4_library_refuses_a_spoilt_report(slide, spoilt, complaint):
    report, *rest = valid(signed_with(slide, FULL))
    with pytest.raises(FHIRValidationError, match=complaint):
        R4Bundle(bundle_of([report | spoilt, *rest]))


def test_the_manual_lists_exactly_the_codes_that_are_given():
    concepts = [*map(fhir_codes.report, Specimen), *map(fhir_codes.adequacy, KINDS)]
    concepts += [fhir_codes.result(result, kind) for kind in KINDS for result in kind.results]
    concepts += [fhir_codes.finding(finding, NILM) for finding in Finding]
    manual = (ROOT / "docs/reference/exports.md").read_text("utf-8")
    listed = re.findall(r"\b\d{8,}\b|\b475\d\d-\d\b", manual)
    assert {*listed} == {code for concept in concepts for code in codes(concept)}
