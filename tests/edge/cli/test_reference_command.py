import pytest

from edge.rules.bethesda import Adequacy, Result
from edge.station.correcting import Grounds
from edge.station.station import Station
from edge.store.worklist import Shelf
from tests.support.pages import AWKWARD, rewrite
from tests.support.stores import dump, packed

WHY = Grounds("A mistake")


@pytest.fixture
def station(store, data_folder):
    return Station(data_folder)


@pytest.fixture
def enter(store, edge_screen, tmp_path):
    def enter(rows, *options):
        (tmp_path / "table.csv").write_text(f"slide,diagnosis\n{rows}\n", encoding="utf-8")
        return edge_screen("reference", tmp_path / "table.csv", *options)

    return enter


def known(station):
    return {each.barcode: each.result for each in station.reference.slides()}


def actions(call):
    return {line["slide"]: line["action"] for line in call.lines if line["type"] == "reference"}


def test_a_table_is_entered_repeated_corrected_and_taken_back(station, enter, edge_screen):
    rows = "s1,H-SIL\n../x,normal\nS1,hsil\nZoë 李,"
    assert "Nothing was kept" in enter(rows, "--dry-run").out
    assert known(station) == {}
    first = enter(rows)
    assert known(station) == {"S1": "HSIL", "../x": "NILM"}
    assert " normal and 1 abnormal" in first.out
    assert "`edge-screen learn`" in first.out.splitlines()[-1]
    assert "has no diagnosis, and changes nothing: line 5" in first.err
    before = dump(station.data_folder)
    assert actions(enter(rows, "--json")) == {"S1": "same", "../x": "same"}
    assert dump(station.data_folder) == before
    assert actions(enter("S1,LSIL\n../x,Remove", "--json")) == {"S1": "changed", "../x": "removed"}
    assert actions(edge_screen("reference", "--list", "--json")) == {"S1": "same"}
    assert "diagnosis entered: LSIL" in edge_screen("show", "S1").out
    assert actions(edge_screen("reference", "--remove=S1", "--json")) == {"S1": "removed"}
    assert station.review.counts()[Shelf.AWAITING] == 6


def test_every_bad_row_is_named_and_nothing_is_entered(station, store, sign, enter):
    station.correcting.void(3, WHY)
    station.correcting.rename(4, "P9", WHY)
    rewrite(store, "UPDATE slides SET origin = 'simulator' WHERE id = 5")
    causes = {
        "S1,NILM": "S1 is NILM here, and HSIL on line 2",
        "S1,abnormal": "“abnormal” is not a clear diagnosis",
        "S1,Unsatisfactory": "no diagnosis to teach",
        ",NILM": "no slide",
        f"{AWKWARD[1]},NILM": "is void",
        f"{AWKWARD[2]},NILM": "has been renamed P9",
        f"{AWKWARD[3]},NILM": "is synthetic",
        "open,NILM": "is not finished",
        "S\N{ZERO WIDTH SPACE}1,NILM": "No slide has the ID “S\\u200b1”",
        "1.2E+11,NILM": "format the column as text",
    }
    before = dump(station.data_folder)
    refused = enter("\n".join(["S1,HSIL", *causes]), "--json")
    assert (refused.status, dump(station.data_folder)) == (2, before)
    for line, (problem, cause) in enumerate(zip(refused.lines, causes.values(), strict=True), 3):
        assert (problem["line"], cause in problem["message"]) == (line, True), problem
        assert f"Line {line}: " in refused.err


def test_a_signed_slide_takes_its_histology_and_keeps_its_result(
    station, store, sign, edge_screen, tmp_path
):
    sign(store, 1, Result.NILM, glass_read=True)
    sign(store, 3, None, Adequacy.UNSATISFACTORY_SCANT)
    exported = [packed(store, kind, 1, 3).getvalue() for kind in ("html", "csv", "fhir")]
    (table := tmp_path / "histology.csv").write_text(
        f"Slide;Basis;Diagnosis\nS1;Biopsy;CIN 2-3\n{AWKWARD[1]};;NILM"
    )
    entered = edge_screen("reference", table, "--json")
    assert [(e["diagnosis"], e["basis"], e["doubt"]) for e in entered.lines[:2]] == [
        ("HSIL", "histology", "signed-nilm"),
        ("NILM", "glass", None),
    ]
    assert exported == [packed(store, kind, 1, 3).getvalue() for kind in ("html", "csv", "fhir")]
    assert sorted(store.worklist.slides_on(Shelf.SIGNED)) == [1, 3]
    assert "CIN 2 or 3 (histology)" in edge_screen("reference", "--list").out
    assert station.review.summary(1).diagnosis is None, "it must not be learnt as normal"
    table.write_text("slide,diagnosis,basis\nS1,ASC-US,histology\n../x,NILM,hearsay")
    refused = edge_screen("reference", table).err
    assert all(why in refused for why in ("no diagnosis of tissue", "is not a basis"))


def test_slides_that_are_not_stored_are_left_out_only_on_request(station, enter):
    assert "add --skip-unknown" in enter("S1,HSIL\nS2,NILM").err
    assert enter("S2,NILM", "--skip-unknown").status == 2
    assert known(station) == {}
    assert "left out, since no such slide" in enter("S1,HSIL\nS2,NILM", "--skip-unknown").err
    assert known(station) == {"S1": "HSIL"}


def test_lost_zeros_are_put_back_only_where_one_slide_fits(station, enter):
    station.correcting.rename(1, "007", WHY)
    assert "7 → 007" in enter("7,HSIL").err
    station.correcting.rename(2, "7", WHY)
    assert "could mean 7 or 007" in enter("7,NILM").err
    assert known(station) == {"007": "HSIL"}


def test_a_suspicious_slide_that_is_said_to_be_nilm_is_pointed_out(store, enter):
    rewrite(store, "UPDATE slides SET outcome = iif(id = 1, 'priority-review', 'insufficient')")
    store.reviews.mark(store.frames.ranking(4)[0], "HSIL", None)
    entered = enter("S1,NILM\n../x,NILM\nZoë 李,NILM", "--json")
    assert [line["doubt"] for line in entered.lines[:3]] == ["priority", "marked", None]
    assert "Warning for S1. Said to be NILM, but it was given priority" in entered.err


def test_no_export_gives_a_known_diagnosis(station, enter, edge_screen, tmp_path):
    def exported(kind, *slides):
        assert (
            edge_screen("export", "--format", kind, "--out", tmp_path / kind, *slides).status == 0
        )
        return (tmp_path / kind).read_text(encoding="utf-8")

    enter("S1,adenocarcinoma")
    for kind in ("csv", "html", "fhir"):
        assert "adenocarcinoma" not in exported(kind, "S1").lower()
    assert '"S1"' in exported("fhir", "S1")
    assert '"S1"' not in exported("fhir")


@pytest.mark.parametrize("given", [[], ["missing.csv"], ["--list", "--dry-run"], ["--remove=S9"]])
def test_a_wrong_call_is_refused(store, edge_screen, given):
    assert edge_screen("reference", *given).status == 2
