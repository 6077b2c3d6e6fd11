import csv
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.errors import CallError
from edge.base.periods import Period, typed_day
from edge.rules.bethesda import Result
from edge.station.station import Station
from tests.support.stores import KEPT, SCAN, copy_kept, open_store, sign_kept

MARCH_24_NOON_S = 1932120000


@given(
    st.dates(date(2000, 1, 1), date(2099, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", " %d %b %Y", "%B %d, %Y", "%d.%m.%Y", "%m/%d/%Y"]
    ),
)
def test_a_day_is_read_as_it_was_meant_or_refused(day, spelling):
    if spelling in ("%d.%m.%Y", "%m/%d/%Y") and day.month != day.day <= 12:
        with pytest.raises(CallError, match="could be"):
            typed_day(day.strftime(spelling))
    else:
        assert typed_day(day.strftime(spelling).upper()) == day


def test_slides_are_chosen_by_the_day_on_which_they_were_worked_on(kept, at, tmp_path, monkeypatch):
    def on(*days):
        result = at(kept, "export", "--format=csv", "--out", table := tmp_path / "a.csv", *days)
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
        return result.status or [row["slide"] for row in rows]

    monkeypatch.setattr(time, "time", lambda: MARCH_24_NOON_S)
    at(kept, "run", KEPT / "frames/b.jpg", "--slide=new", *SCAN)
    monkeypatch.setattr(time, "time", lambda: MARCH_24_NOON_S + 3 * 24 * 3600)
    with open_store(kept) as db:
        sign_kept(db, 2, Result.HSIL)
    assert on("--since=2031-03-24", "--until=2031-03-24") == ["new"]
    assert on("--since=24/3/2031") == ["Zoë/2", "new"]
    assert on("--since=2031-03-26", "--only=signed") == ["Zoë/2"]
    assert "new" not in on("--until=2031-03-22")
    assert on("--since=2031-03-25", "--until=2031-03-24") == on("--since=soon") == 2


@pytest.mark.parametrize("name", ["", "week-slides.parcel"])
def test_an_export_splits_itself_and_each_part_stands_alone(store, at, shown, tmp_path, name):
    (stick := tmp_path / "stick").mkdir()
    result = at(store.folder, "export", "--format=slides", "--split-mb=1", "--out", stick / name)
    parts = sorted(stick.glob("*-slides.parcel"))
    assert (result.status, result.out.count("Wrote")) == (0, len(parts))
    for part in parts:
        with part.open("rb") as file:
            slides = Station(tmp_path / "laptop").transfer.take_in(file)
        assert part.stat().st_size < 1e6 or len(slides) == 1
    assert len(parts) > 1
    assert shown(tmp_path / "laptop") == shown(store.folder)


def test_a_result_counts_for_the_day_on_which_it_arrived(kept, at, tmp_path, monkeypatch):
    with open_store(laptop := copy_kept(tmp_path / "laptop")) as db:
        sign_kept(db, 2, Result.HSIL)
    at(laptop, "export", "--format=signatures", "--out", parcel := tmp_path / "a.parcel")
    monkeypatch.setattr(time, "time", lambda: MARCH_24_NOON_S)
    at(kept, "import", parcel)
    assert Station(kept).transfer.chosen("csv", period=Period(date(2031, 3, 24))) == [2]
