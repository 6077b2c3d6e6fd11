import csv
import io
import json
import os
import re
import zipfile
from base64 import b64decode
from datetime import date

import pytest
from fhir.resources.R4B.bundle import Bundle
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from convert.data.layouts import read_datasets
from edge.rules import wording
from edge.rules.bethesda import Adequacy, Result
from edge.rules.marks import NOT_A_CELL
from edge.station.review import Review
from edge.station.station import Station
from edge.store.location import FILE_NAME
from edge.transfer.fhir import WITHDRAWN
from edge.transfer.files import safe_name
from edge.transfer.formats import FORMATS
from edge.transfer.table import as_text
from tests.support.mistakes import correct
from tests.support.pages import AWKWARD, PIN, REVIEWER, rewrite


@pytest.fixture
def exported(edge_screen, tmp_path):
    def exported(kind, *more):
        result = edge_screen("export", "--format", kind, "--out", tmp_path / kind, *more)
        assert (result.status, result.err) == (0, "")
        assert (tmp_path / kind).stat().st_mode & 0o077 == 0
        return tmp_path / kind

    return exported


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def test_a_store_written_by_run_exports_with_no_accounts(edge_screen, frames, exported):
    slide = edge_screen("run", frames, "--slide", "A1", "--um-per-px", 0.25, "--json").lines[-1]
    (row,) = rows_of(exported("csv"))
    assert (row["slide"], row["state"], row["result"]) == ("A1", "unsigned", "")
    assert (int(row["cell_count"]), float(row["area_mm2"])) == (
        slide["cell_count"],
        slide["area_mm2"],
    )
    assert Bundle.model_validate_json(exported("fhir").read_bytes()).entry[0].resource.status == (
        "preliminary"
    )
    tiles = Station().review.gallery("A1").first_screen
    assert exported("html").read_text("utf-8").count("data:image/jpeg") == len(tiles) > 10


def test_an_empty_store_gives_valid_empty_exports(exported):
    assert rows_of(exported("csv")) == []
    assert Bundle.model_validate_json(exported("fhir").read_bytes()).entry is None
    assert wording.NOTICE in exported("html").read_text("utf-8")


def test_the_table_opens_rightly_in_a_spreadsheet(store, sign, exported):
    sign(store, 2, note='=1+1, "quoted"\nsecond line')
    path = exported("csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfslide,")
    assert path.read_bytes().count(b"\xef\xbb\xbf") == 1
    rows = rows_of(path)
    assert [row["slide"] for row in rows] == ["S1", "'=1+1", *AWKWARD[1:], "open"]
    assert (rows[1]["result"], rows[1]["reviewer"]) == ("LSIL", REVIEWER)
    assert rows[1]["note"] == '\'=1+1, "quoted"\nsecond line'
    assert [row["slide"] for row in rows_of(exported("csv", "--only=signed"))] == ["'=1+1"]
    assert [row["slide"] for row in rows_of(exported("csv", "../x", "S1", "S1"))] == ["../x", "S1"]


@pytest.mark.parametrize(
    "text", ["007", "1E5", "3-4", "MAR-1", "12345678901234567", "true", " +1", "2031-05-04T10:00"]
)
def test_what_a_spreadsheet_would_rewrite_is_marked_as_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["S1", "1234", "E12", "CY-2031-7", "Zoë 李", "may", "", "31T7"])
def test_plain_text_is_left_as_it_is(text):
    assert as_text(text) == text


@given(st.text("=+-@;\t\n \"'a1", max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_is_used(text, separator):
    csv.writer(line := io.StringIO()).writerow(["x", as_text(text), "x"])
    for row in csv.reader(io.StringIO(line.getvalue()), delimiter=separator):
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in row)


@given(st.text() | st.sampled_from([*AWKWARD, "CON", "..", "李" * 99]))
def test_a_safe_name_is_one_plain_name_on_any_disk(text):
    name = safe_name(text)
    assert not re.search(r'[\x00-\x20./\\:*?"<>|=+@]|^-|^$|^CON$', name)
    assert len(name.encode()) <= 160


@pytest.mark.parametrize("trusted", [True, False])
def test_fhir_says_when_its_time_is_doubtful(store, sign, exported, monkeypatch, trusted):
    monkeypatch.setattr("edge.station.signing.clock_is_trusted", lambda: trusted)
    sign(store, 1)
    assert ("clock may have been wrong" in exported("fhir").read_text("utf-8")) != trusted


def test_fhir_is_valid_and_preliminary_until_signed(store, sign, exported):
    sign(store, 2, Result.HSIL, note=AWKWARD[1])
    sign(store, 3, Result.NILM, glass_read=True)
    sign(store, 3, Result.OTHER_MALIGNANT, amendment_reason="Second opinion")
    sign(store, 4, None, Adequacy.UNSATISFACTORY_SCANT)
    text = exported("fhir").read_text("utf-8")
    Bundle.model_validate_json(text)
    resources = {entry["fullUrl"]: entry["resource"] for entry in json.loads(text)["entry"]}
    assert set(re.findall(r'"reference": "(.*?)"', text)) <= set(resources)
    assert not re.search(r'": (""|\[\]|\{\}|null)', text)
    reports = [r for r in resources.values() if r["resourceType"] == "DiagnosticReport"]
    assert [r["identifier"][0]["value"] for r in reports] == ["S1", *AWKWARD, "open"]
    assert [r["status"] for r in reports[:4]] == ["preliminary", "final", "amended", "final"]
    assert ["conclusionCode" in r for r in reports[:4]] == [False, True, True, False]
    assert reports[1]["conclusionCode"][0]["coding"][0]["code"] == "62061000119107"
    assert reports[1]["resultsInterpreter"] == [{"display": REVIEWER}]
    assert not re.search("NILM|negative", text, re.I)
    for report in reports:
        assert all(words in report["conclusion"] for words in ("mm²", "glandular", wording.NOTICE))
    assert exported("fhir").read_text("utf-8") == text


def test_html_stands_alone_and_shows_signed_abnormal_cells_however_low_they_rank(
    store, sign, exported, bundle
):
    ranking = store.frames.ranking(1)
    store.reviews.mark(ranking[-1], bundle.manifest.abnormal[0], None)
    sign(store, 1, note=AWKWARD[1])
    store.reviews.mark(ranking[0], NOT_A_CELL, None)
    html = exported("html", "S1").read_text("utf-8")
    first, *others = re.findall(r'base64,(.*?)"', html)
    assert (b64decode(first), len(others)) == (Review(store).cell_picture(ranking[-1]), 30)
    assert "Not a cell" not in html
    html = exported("html").read_text("utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', html))
    assert "<script" not in html
    assert all(html.count(words) == 6 for words in ("mm² examined", wording.NOT_ASSESSED))


def test_synthetic_slides_say_so_and_are_not_trained_on_unasked(
    store, sign, exported, edge_screen, tmp_path, bundle
):
    rewrite(store, "UPDATE slides SET origin = 'simulator' WHERE id = 1")
    store.reviews.mark(1, bundle.manifest.abnormal[0], None)
    sign(store, 1)
    assert rows_of(exported("csv"))[0]["synthetic"] == "yes"
    assert all("SYNTHETIC" in exported(kind).read_text("utf-8") for kind in ("html", "fhir"))
    assert edge_screen("export", "--format=cells", "--out", tmp_path / "cells").status == 2
    assert len(read_datasets([exported("cells", "S1")]).cell_images) == 1


def test_signed_cells_are_read_by_training_with_one_group_a_slide(
    store, sign, exported, edge_screen, bundle, visitor
):
    labels = [*bundle.manifest.classes[:2], NOT_A_CELL]
    for slide_id in range(1, 7):
        for cell, label in zip(store.frames.ranking(slide_id)[:3], labels, strict=True):
            store.reviews.mark(cell, label, None)
        if slide_id < 6:
            sign(store, slide_id)
    folder = exported("cells", "--um-per-px", 0.2)
    data = read_datasets([folder])
    assert sorted(data.labels) == sorted(labels[:2] * 5)
    assert len(set(data.groups)) == 5
    assert {Image.open(cell.path).size for cell in data.cell_images} == {(200, 200)}
    assert edge_screen("export", "--format=cells", "--out", folder).status == 2
    with visitor.post("/transfer", format="cells") as download:
        names = zipfile.ZipFile(io.BytesIO(download.data)).namelist()
    assert {folder / name for name in names} == {p for p in folder.rglob("*") if p.is_file()}


def test_a_refused_export_destroys_nothing(store, edge_screen, tmp_path, data_folder):
    (earlier := tmp_path / "earlier").write_text("kept")
    for wrong in (
        ("--format=csv", "--out", earlier, "S1", "missing"),
        ("--format=signatures", "--out", earlier),
        ("--format=csv", "--out", data_folder / FILE_NAME),
        ("--format=csv", "--out", tmp_path / "no" / "such.csv"),
    ):
        result = edge_screen("export", *wrong)
        assert (result.status, result.err.count("\n")) == (2, 1)
    assert earlier.read_text() == "kept"
    assert sorted(tmp_path.iterdir()) == [data_folder, earlier]
    assert len(edge_screen("list", "--json").lines) == 6


def test_file_names_made_from_ids_are_plain(visitor, edge_screen, tmp_path):
    (folder := tmp_path / "out").mkdir()
    for slide in (*AWKWARD, "../x"):
        assert edge_screen("export", "--format=csv", "--out", folder, slide).status == 0
    names = {"1-1.csv", "script-alert-1-script.csv", "x.csv", "x-2.csv", "Zoë-李.csv"}
    assert {path.name for path in folder.iterdir()} == names
    with visitor.post("/transfer?slide=5", format="csv") as download:
        assert "Zo%C3%AB-%E6%9D%8E.csv" in download.headers["Content-Disposition"]
        assert download.data == (folder / "Zoë-李.csv").read_bytes()


def test_the_page_saves_only_onto_a_stick_that_is_mounted(store, visit, tmp_path, monkeypatch):
    stick, left_behind = tmp_path / "media/pi/STICK", tmp_path / "media/pi/GONE"
    for folder in (stick, left_behind):
        folder.mkdir(parents=True)
    monkeypatch.setattr(os.path, "ismount", lambda path: path == stick)
    visitor = visit(drive_roots=(tmp_path / "media",))
    for drive, status in ((left_behind, 400), (tmp_path, 400), (stick, 303)):
        assert visitor.post("/transfer?slide=1", format="slides", drive=drive).status_code == status
    (parcel,) = (tmp_path / "media").rglob("*.*")
    assert str(parcel) in visitor.get("/transfer").text
    assert "Nothing new" in visitor.post("/transfer/from-drive", parcel=parcel).text
    elsewhere = parcel.rename(tmp_path / parcel.name)
    assert visitor.post("/transfer/from-drive", parcel=elsewhere).status_code == 400


@pytest.mark.parametrize("kind", ["signatures", "slides", "fhir"])
def test_a_second_export_to_one_folder_keeps_its_ending(store, sign, edge_screen, tmp_path, kind):
    sign(store, 1)
    for _ in range(2):
        edge_screen("export", "--format", kind, "--out", tmp_path, "S1")
    ending = FORMATS[kind].ending
    stem = f"edge-screen-{date.today()}" if FORMATS[kind].sealed else "S1"
    assert {path.name for path in tmp_path.glob(f"*{ending}")} == {
        f"{stem}{ending}",
        f"{stem}-2{ending}",
    }


def test_exports_of_a_signed_slide_say_what_was_corrected(store, sign, exported, visitor):
    def statuses():
        text = exported("fhir", "--only=signed").read_text("utf-8")
        Bundle.model_validate_json(text)
        return {
            entry["fullUrl"]: entry["resource"].get("status") for entry in json.loads(text)["entry"]
        }

    sign(store, 1)
    before = statuses()
    correct(visitor, 1, "rename", "Two digits swapped", barcode="S2", reviewer=REVIEWER, pin=PIN)
    assert statuses() == {url: "corrected" if s == "final" else s for url, s in before.items()}
    for kind in ("html", "csv", "fhir"):
        text = exported(kind, "S2").read_text("utf-8")
        assert re.search(r"ID changed from S1 to S2 \(.*Zoë.*\): Two digits swapped", text), kind
    assert exported("html").read_text("utf-8").count("corrected after signing") == 2


def test_exports_take_back_the_result_of_a_void_slide(store, sign, exported, visitor):
    sign(store, 1, Result.HSIL)
    correct(visitor, 1, "void", reviewer=REVIEWER, pin=PIN)
    correct(visitor, 2, "void")
    row, *others = rows_of(exported("csv"))
    assert (row["state"], row["result"], len(others)) == ("voided", "", 4)
    assert row["notice"].startswith(wording.VOID)
    assert exported("html").read_text("utf-8").count(wording.VOID) == 1
    assert "Signed result</h3>" not in exported("html").read_text("utf-8")
    text = exported("fhir", "--only=voided").read_text("utf-8")
    Bundle.model_validate_json(text)
    assert {entry["resource"]["status"] for entry in json.loads(text)["entry"]} == {WITHDRAWN}
    assert wording.VOID in text
    assert "HSIL" not in text
