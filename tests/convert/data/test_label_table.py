import csv
import io
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.data.label_table import COLUMNS, Nucleus, parse_label_table, read_label_table
from edge.base.errors import DataError

CLEAN = (
    "image_filename,bethesda_system,nucleus_x,nucleus_y\n"
    "a.png,Negative for intraepithelial lesion,10,1020\n"
    "a.png,ASC-US,30,40\n"
)
NUCLEI = {"a.png": [Nucleus(10, 1020, "NILM"), Nucleus(30, 40, "ASC-US")]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(";30;", ";30,0;"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("nucleus_x", "Nucleus X").replace("ASC-US", "asc us"),
        CLEAN.replace("ASC-US", "ASC\u2013US").replace(" lesion", "\xa0lesion"),
        CLEAN.replace("ASC-US", "Atypical squamous cells of undetermined significance"),
        CLEAN.replace("1020", "1.020000e+03").replace(",30,", ",30.125,"),
        CLEAN.replace("nucleus_y", "nucleus_y,note").replace("1020", '1020,"pale,\nfolded"'),
        "Cervix labels, 2021\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert read_label_table(tmp_path / "table.csv") == NUCLEI


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("nucleus_y", "y"), "no header row"),
        (CLEAN.replace("1020", "1.020"), "line 2 has the position '1.020'"),
        (CLEAN.replace("1020", "1,020"), "line 2 has more cells"),
        (CLEAN.replace("ASC-US", ""), "line 3 has no bethesda_system"),
        (CLEAN.replace("30", "-30"), "line 3"),
        (CLEAN.replace("1020", "1.02E+03"), "line 2 has the position"),
        (CLEAN.replace("ASC-US", "ASC-US\u200b"), "line 3 has a hidden character"),
        (
            CLEAN.replace("nucleus_y", "nucleus_y,note").replace("1020", '1020,"pale'),
            "line 2 opens a quotation",
        ),
        (CLEAN.splitlines()[0], "no rows"),
    ],
)
def test_an_ambiguous_table_names_the_cause(text, cause):
    with pytest.raises(DataError, match=cause):
        parse_label_table(text)


@given(
    st.lists(st.tuples(st.integers(0, 99999), st.integers(0, 99999)), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.permutations(COLUMNS),
)
def test_whatever_a_spreadsheet_writes_is_read_back(points, delimiter, columns):
    text, name = io.StringIO(), 'Zoë; "a", b.png'
    writer = csv.DictWriter(text, columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows(dict(zip(COLUMNS, (name, "HSIL", x, y), strict=True)) for x, y in points)
    assert parse_label_table(text.getvalue()) == {name: [Nucleus(*at, "HSIL") for at in points]}


@given(st.text('a1,;."\n- ', max_size=40))
def test_any_further_text_is_refused_or_keeps_the_rows_before_it(text):
    with suppress(DataError):
        assert parse_label_table(CLEAN + text)["a.png"][:2] == NUCLEI["a.png"]


@given(st.integers(0, len(CLEAN)), st.binary(max_size=3), st.integers(0, 3))
def test_a_table_with_any_bytes_changed_is_refused_or_loses_no_row(tmp_path_factory, at, new, cut):
    path = tmp_path_factory.getbasetemp() / "changed.csv"
    path.write_bytes(CLEAN.encode()[:at] + new + CLEAN.encode()[at + cut :])
    with suppress(DataError):
        assert sum(map(len, read_label_table(path).values())) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_what_is_no_table_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "utf-16").write_text(CLEAN, encoding="utf-16")
    (tmp_path / "long").touch()
    os.truncate(tmp_path / "long", 100_000_001)
    for name, cause in {"pipe": "ordinary file", "utf-16": "CSV UTF-8", "long": "100 MB"}.items():
        with pytest.raises(DataError, match=cause):
            read_label_table(tmp_path / name)
