import csv
import io
import zipfile
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from edge.base.errors import CallError
from edge.transfer.diagnosis_table import read_diagnosis_table
from edge.transfer.table_files import MAX_FILE_MB, MAX_ROWS, MAX_UNPACKED_MB

CLEAN = "slide,diagnosis\nZoë/2,NILM\n007,ASC-US\n"
ROWS = [("Zoë/2", "NILM"), ("007", "ASC-US")]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def read(content):
    return [(row.slide, row.diagnosis) for row in read_diagnosis_table(content)]


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").replace(",", ";"),
        CLEAN.replace("\n", "\r").replace(",", "\t"),
        CLEAN.replace(",", " ,\N{NO-BREAK SPACE} "),
        CLEAN.replace("slide,diagnosis", " Slide ID,DIAGNOSIS:"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Archive, 2021\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n007", "\nslide,diagnosis\n007"),
        'note,Diagnosis,Slide\n"pale,\nfolded, old",NILM,Zoë/2\n,ASC-US,007\nChecked,,',
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(text):
    assert [read(text.encode(encoding)) for encoding in ENCODINGS] == [ROWS] * len(ENCODINGS)


def test_a_workbook_reads_as_the_clean_table_with_its_own_row_numbers():
    table = [["Archive"], [], [None, "Slide", "Diagnosis"], *([None, *row] for row in ROWS)]
    table += [[None, 12, "HSIL", "a note past the header"], [None, datetime(2021, 3, 4), "SCC"]]
    content = workbook(notes=[["Nothing here"]], archive=table, hidden=table)
    assert read(content) == [*ROWS, ("12", "HSIL"), ("2021-03-04 00:00:00", "SCC")]
    assert [row.line for row in read_diagnosis_table(content)] == [4, 5, 6, 7]


def packed(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "no header row"),
        (lambda: b"S1,NILM\n", "no header row has the columns slide, diagnosis"),
        (lambda: b"slide,diagnosis\nS1,\n", "no row below the header has a diagnosis"),
        (lambda: b"slide,Slide ID,diagnosis\n1,2,NILM\n", "column slide appears twice"),
        (lambda: b"slide,diagnosis\nS1,LSIL, cannot exclude HSIL\n", "line 2 has more cells"),
        (lambda: b'slide,diagnosis,note\nS1,NILM,"pale\nS2,HSIL,\n', "line 2 opens a quotation"),
        (lambda: b'slide,diagnosis\nS1,"' + b"x" * 200_000, "line 2 cannot be read"),
        (lambda: b"\x89PNG\r\n\x1a\n\x81\x8d", "save it as “CSV UTF-8”"),
        (lambda: b"\xd0\xcf\x11\xe0 an old or locked workbook", "save it as “CSV UTF-8”"),
        (lambda: packed("content.xml", "OpenDocument"), "save it as “CSV UTF-8”"),
        (lambda: workbook(a=[["slide", "diagnosis"]], b=[["diagnosis", "slide"]]), "sheets a, b"),
        (lambda: bytes(MAX_FILE_MB * 10**6 + 1), f"more than {MAX_FILE_MB} MB"),
        (lambda: packed("a", bytes(MAX_UNPACKED_MB * 10**6 + 1)), f"than {MAX_UNPACKED_MB} MB"),
        (lambda: b"slide,diagnosis\n" + b"S,NILM\n" * (MAX_ROWS + 1), f"than {MAX_ROWS} rows"),
    ],
)
def test_a_table_that_cannot_be_used_names_the_cause(make, cause):
    with pytest.raises(CallError, match=cause):
        read(make())


@given(
    st.lists(
        st.text("aZ09-/_,;\t\"' éëÅñßµ–€", min_size=1).map(str.strip).filter(bool), min_size=1
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(ENCODINGS),
    st.permutations(["slide", "diagnosis", "note"]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(slides, delimiter, encoding, columns):
    writer = csv.DictWriter(text := io.StringIO(), columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows({"slide": s, "diagnosis": "HSIL", "note": "Revu à Nîmes"} for s in slides)
    assert read(text.getvalue().encode(encoding)) == [(slide, "HSIL") for slide in slides]


@given(st.text('a1,;."\n- ', max_size=40))
def test_any_further_text_is_refused_or_keeps_the_rows_before_it(text):
    with suppress(CallError):
        assert read((CLEAN + text).encode())[:2] == ROWS


BOOK = workbook(archive=[["slide", "diagnosis"], *ROWS])


@given(st.integers(0, len(BOOK)), st.binary(max_size=3), st.integers(0, 3))
def test_a_workbook_with_any_bytes_changed_is_refused_or_reads_the_same(at, new, cut):
    with suppress(CallError):
        assert read(BOOK[:at] + new + BOOK[at + cut :]) == ROWS
