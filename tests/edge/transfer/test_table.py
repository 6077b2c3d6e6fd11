"""What the CSV says of a statement, and what LibreOffice Calc makes of the file."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given

from edge.rules.bethesda import Adequacy, Finding, GlandularOrigin, Result, Statement
from edge.rules.signoff import State
from edge.transfer import table
from edge.transfer.summary import summary_of
from tests.support.statements import signed_with, statements, without_frames
from tests.support.stores import KEPT, copy_kept, open_store, sign_kept

NILM = Statement(Adequacy.SATISFACTORY, Result.NILM)
BOTH = replace(NILM, result=Result.AGC, second_result=Result.HSIL)
REJECTED = Statement(Adequacy.REJECTED, None, note="It came broken")
OF_STATEMENT = (
    "second_result", "glandular_origin", "findings", "recommendation", "laboratory",
    "superseded_result", "superseded_signed_at",
)  # fmt: skip

REWRITTEN = (
    "007", "1E5", "=1+1", "+1", "-1", "1/2", "MAR-1", "12:30", "5%", "1.50", "(5)", "true",
    "12345678901234567", "2031-05-04", "2031-05-04T10:00:00", "1 1/2", "Jan 5", "3/4/31",
)  # fmt: skip
KEPT_AS_IT_IS = ("S1", "CY-2031-7", "Zoë 李", "لام-۱۲", "नमूना", 'a, "b"; c', "@A1", "'x")
NOTE = '=1+1, "quoted"\nsecond line: Zoë 李'
# Commas, double quotes, UTF-8, from line 1, US English, and detect dates and the like.
IMPORT_DIALOG = "CSV:44,34,76,1,,1033,false,true"
OFFICE, TABLE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    with open_store(copy_kept(tmp_path_factory.mktemp("table") / "store")) as store:
        return summary_of(store, 1)


def written(*summaries):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "summaries_of", lambda _store, _ids: summaries)
        table.write_table(None, [], file := io.BytesIO())
    return file.getvalue()


def rows_of(content):
    return [*csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))]


def test_a_full_statement_is_signed_stored_and_exported(kept, edge_screen, tmp_path):
    with open_store(kept) as store:
        replaced = summary_of(store, 1).standing.final
        sign_kept(
            store,
            1,
            Result.AGC,
            glass_read=True,
            amendment_reason="Read with the glass",
            second_result=Result.HSIL,
            glandular_origin=GlandularOrigin.ENDOMETRIAL,
            findings=(Finding.ATROPHY, Finding.CANDIDA),
            recommendation="Colposcopy",
        )
    assert edge_screen("export", "--format=csv", "--out", tmp_path / "all.csv").status == 0
    row, *_others = rows_of((tmp_path / "all.csv").read_bytes())
    assert [row[name] for name in ("result", *OF_STATEMENT)] == [
        "HSIL", "AGC", "endometrial", "candida atrophy", "Colposcopy", "", "HSIL",
        replaced.signed_at,
    ]  # fmt: skip
    released = [*rows_of((KEPT / "exported.csv").read_bytes())[0]]
    assert [*row][: len(released)] == released


def test_a_rejected_specimen_with_no_frames_has_a_row_and_no_result(slide):
    (row,) = rows_of(written(signed_with(without_frames(slide), REJECTED)))
    names = "state", "result", "adequacy", "note", "cell_count"
    assert [row[name] for name in names] == ["signed", "", "rejected", "It came broken", "0"]


@pytest.mark.parametrize(("earlier", "words"), [(BOTH, "HSIL+AGC"), (REJECTED, "rejected")])
def test_an_amendment_gives_only_what_it_replaces(slide, earlier, words):
    (row,) = rows_of(written(signed_with(slide, NILM, earlier, NILM)))
    assert row["superseded_result"] == words
    assert row["superseded_signed_at"] == "2031-05-02T10:00:00Z"


@pytest.mark.parametrize("state", [State.SIGNED, *(state for state in State if not state.final)])
def test_a_statement_is_given_only_while_it_stands(slide, state):
    full = replace(
        BOTH, glandular_origin="endocervical", findings=("herpes",), recommendation="Colposcopy"
    )
    (row,) = rows_of(written(signed_with(slide, NILM, full, state=state, laboratory="Thiès")))
    assert {bool(row[name]) for name in OF_STATEMENT} == {state.final}


@given(statements())
def test_a_statement_can_be_read_back_from_its_row(slide, statement):
    (row,) = rows_of(written(signed_with(slide, statement)))
    read = Statement(
        row["adequacy"],
        row["result"] or None,
        row["glass_read"] == "yes",
        row["note"],
        second_result=row["second_result"] or None,
        glandular_origin=row["glandular_origin"] or None,
        findings=row["findings"].split(),
        recommendation=row["recommendation"],
    )
    texts = {name: table.as_text(getattr(statement, name)) for name in ("note", "recommendation")}
    assert read == replace(statement, **texts)


def cells_of(row):
    """Each one's type, or that it is a formula, and the text that Calc shows."""
    for cell in row.iter(f"{TABLE}table-cell"):
        kind = "formula" if cell.get(f"{TABLE}formula") else cell.get(f"{OFFICE}value-type")
        shown = "\n".join("".join(line.itertext()) for line in cell.iter(f"{TEXT}p"))
        yield from [(kind, shown)] * int(cell.get(f"{TABLE}number-columns-repeated", 1))


@pytest.fixture(scope="module")
def sheets(slide, tmp_path_factory):
    """The export, and the same texts as a plain CSV writer would give them, opened in Calc."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice Calc (soffice), from Debian's libreoffice-calc-nogui")

    def named(text):
        stored = replace(slide.stored, slide=replace(slide.slide, barcode=text))
        statement = replace(BOTH, note=NOTE, recommendation=text)
        return signed_with(replace(slide, stored=stored), NILM, statement, laboratory=text)

    folder = tmp_path_factory.mktemp("calc")
    (folder / "export.csv").write_bytes(written(*map(named, REWRITTEN + KEPT_AS_IT_IS)))
    (folder / "plain.csv").write_text("\n".join(["slide", *REWRITTEN]), "utf-8")
    # With a profile of its own, it does not hand the job to a LibreOffice that is already open.
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    command += [f"--infilter={IMPORT_DIALOG}", "--convert-to", "fods", "export.csv", "plain.csv"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)

    def sheet(name):
        header, *rows = ElementTree.parse(folder / f"{name}.fods").iter(f"{TABLE}table-row")
        names = [shown for _kind, shown in cells_of(header)]
        return [dict(zip(names, cells_of(row), strict=True)) for row in rows]

    return {name: sheet(name) for name in ("export", "plain")}


def test_calc_runs_or_rewrites_these_ids_when_they_are_not_marked(sheets):
    kinds = {text: row["slide"][0] for text, row in zip(REWRITTEN, sheets["plain"], strict=True)}
    assert (kinds["007"], kinds["1E5"], kinds["=1+1"]) == ("float", "float", "formula")
    assert [text for text, kind in kinds.items() if kind == "string"] == []


@pytest.mark.parametrize("column", ["slide", "recommendation", "laboratory"])
def test_calc_keeps_what_people_typed_as_text(sheets, column):
    cells = [row[column] for row in sheets["export"]]
    unmarked = [(kind, shown.removeprefix("'")) for kind, shown in cells]
    assert unmarked == [("string", text) for text in REWRITTEN + KEPT_AS_IT_IS]


def test_calc_keeps_notes_and_names_whole_and_reads_numbers_as_numbers(sheets, slide):
    row = sheets["export"][0]
    assert [*row] == [*table.COLUMNS]
    assert (row["note"], row["reviewer"]) == (("string", f"'{NOTE}"), ("string", "Zoë 李"))
    assert row["score"] == ("float", str(slide.slide.score))
    assert row["cell_count"] == ("float", str(slide.slide.cell_count))
    assert "formula" not in {kind for row in sheets["export"] for kind, _shown in row.values()}
