"""Each expected figure was worked by hand. Intervals are Wilson's, as his tables give them."""

import csv
import io
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.records import Origin, Outcome
from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from edge.rules.diagnoses import Basis
from edge.rules.rates import Rate
from edge.screening.site import Site
from edge.station.station import Station
from edge.store import reading
from edge.transfer.receiving import receive
from edge.upkeep.quality import drift, plots
from edge.upkeep.quality.drift import Point
from edge.upkeep.quality.month import Ratio, Turnaround, month_of
from edge.upkeep.quality.validation import validation_of
from tests.support.quality import add_draw, add_read, add_signature, add_slide
from tests.support.stores import open_store, packed, sql

SCANT = "unsatisfactory-scant"
PRIORITY, ROUTINE = Outcome.PRIORITY_REVIEW, Outcome.ROUTINE_REVIEW


@pytest.fixture
def db(data_folder):
    with open_store(data_folder) as store:
        yield store


def counts(*rates):
    return [(rate.count, rate.of) for rate in rates]


@pytest.fixture
def may(db):
    """Slide n is signed n hours after its scan. Ann signs the first six, and =Bo the next six."""
    results = ("NILM",) * 4 + ("ASC-US", SCANT, "NILM", "NILM", "ASC-H", "ASC-US", "LSIL", "SCC")
    with db.transaction():
        for n, result in enumerate(results, 1):
            add_slide(db, f"S{n}", trusted=n != 1)
            at = f"2031-05-10T{8 + n:02}:00:00Z"
            add_signature(db, n, result, "Ann" if n <= 6 else "=Bo", at, trusted=n != 2)
        for n, second in ((1, "NILM"), (2, "HSIL"), (3, "ASC-US"), (11, "LSIL"), (4, None)):
            add_draw(db, n)
            if second:
                add_read(db, n, second, "Cy")
        add_signature(db, 2, "HSIL", "Cy", "2031-06-20T08:00:00Z")
        add_signature(db, add_slide(db, "broken", scanned=False), "rejected")
        add_slide(db, "unread")
        add_signature(db, add_slide(db, "drawn", origin=Origin.SIMULATOR), "HSIL")
        add_signature(db, void := add_slide(db, "void"), "HSIL")
        db.corrections.record(void, Change.VOID, "Twice", before="void", after="void")
        db.diagnoses.record(add_slide(db, "archive"), Result.HSIL)
        add_signature(db, add_slide(db, "april", "2031-04-30T23:59:59Z"), "HSIL")
        add_signature(db, add_slide(db, "june", "2031-06-01T00:00:00Z"), "HSIL")
    return db


def test_wilsons_interval():
    assert Rate.counted(8, 10) == Rate(8, 10, 0.49, 0.943)
    assert Rate.counted(0, 20) == Rate(0, 20, 0.0, 0.161)
    assert Rate.counted(81, 263) == Rate(81, 263, 0.255, 0.366)


def test_a_months_figures(may):
    month = month_of(may, "2031-05")
    assert (month.slides, month.untrusted_dates) == (14, 1)
    assert month.left_out == {"void": 1, "synthetic": 1, "reference": 1}
    assert {kind: n for kind, n in month.results.items() if n} == {
        **{"NILM": 4, "ASC-US": 2, "LSIL": 1, "ASC-H": 1, "HSIL": 1, "SCC": 1},
        **{"unsatisfactory": 1, "rejected": 1, "no-result": 2},
    }
    assert counts(month.unsatisfactory, month.abnormal) == [(1, 11), (6, 10)]
    assert month.asc_sil == Ratio(3, 3, 1.0)
    assert month.turnaround == Turnaround(10, 2, 7.5, 11.0, 12.0)
    reads = month.second_reads
    assert [*reads.stages.values()] == [1, 0, 2, 1, 1, 0]
    rates = reads.agreement, reads.nilm_read_again, reads.nilm_called_abnormal
    assert counts(*rates) == [(2, 4), (3, 6), (2, 3)]
    bo, ann = month.readers
    assert counts(ann.abnormal, ann.high_grade, ann.unsatisfactory) == [(1, 5), (0, 5), (1, 6)]
    assert counts(bo.abnormal, bo.high_grade, bo.unsatisfactory) == [(4, 6), (2, 6), (0, 6)]
    assert (ann.asc_sil, bo.asc_sil) == (Ratio(1, 0, None), Ratio(2, 2, 1.0))


def test_a_signature_before_its_scan_gives_no_turnaround(db):
    add_signature(db, add_slide(db, "S1"), "NILM", at="2031-05-09T08:00:00Z")
    assert month_of(db, "2031-05").turnaround == Turnaround(0, 1, None, None, None)


def test_the_command_gives_them_as_text_json_and_files(may, edge_screen, tmp_path):
    ask = "quality", "--month=2031-05"
    assert "1 of 11, 9.1% (1.6% to 37.7%)" in edge_screen(*ask).out
    (line,) = edge_screen(*ask, "--json").lines
    assert (line["type"], line["asc_sil"]["ratio"], line["results"]["NILM"]) == ("month", 1, 4)
    for kind in ("csv", "html"):
        assert edge_screen(*ask, "--format", kind, "--out", tmp_path).status == 0
    with (tmp_path / "quality-2031-05.csv").open(encoding="utf-8-sig") as file:
        rows = {(r["section"], r["group"], r["measure"]): r for r in csv.DictReader(file)}
    assert rows["readers", "'=Bo", "abnormal"]["value"] == "0.6667"
    assert rows["about", "", "month"]["value"] == "'2031-05"
    page = (tmp_path / "quality-2031-05.html").read_text("utf-8")
    assert ("<polyline" in page, "href=" in page, "<script" in page) == (True, False, False)
    for wrong in (["--month=May"], ["--month=2031-13"], ["--basis=glass"], ["--format=csv"]):
        assert edge_screen("quality", *wrong).status == 2
    assert "stand now: 0." in edge_screen("quality", "--month=2030-01").out
    sql(may, "UPDATE slides SET score = 9 WHERE id = 12")
    damaged = edge_screen(*ask)
    assert (damaged.status, "count in no figure: S12." in damaged.out) == (1, True)


def test_drift_is_by_rig_on_a_laptop_that_has_two_rigs_slides(db, tmp_path):
    for name, depths in (("North", (1.0, 1.2, 0.6, 0.7, 0.2)), ("South", (2.0,) * 5)):
        with open_store(tmp_path / name) as rig:
            rig.laboratory.rename(name)
            days = ("04-01", "04-09", "05-02", "05-02", "05-03")
            for day, depth in zip(days, depths, strict=True):
                traits = {"measured": 4, "depth": 4 * depth, "focus": 2.0}
                at = f"2031-{day}T08:00:00Z"
                add_slide(rig, f"{name}{len(rig.slides.ids())}", at, True, traits, flagged_count=25)
            add_slide(rig, f"{name} unmeasured", flagged_count=0)
            assert all(r.slide_id for r in receive(db, packed(rig, "slides", *rig.slides.ids())))
    north, south = month_of(db, "2031-05").drift
    assert (north.laboratory, south.laboratory, north.rig != south.rig) == ("North", "South", True)
    depth = north.trends["stain_depth"]
    assert depth.months == (Point("2031-04", 2, 1.1), Point("2031-05", 3, 0.6))
    assert depth.days == (Point("2031-05-02", 2, 0.65), Point("2031-05-03", 1, 0.2))
    latest = [astuple(south.trends[each].months[-1])[1:] for each in ("focus", "flag_rate")]
    assert latest == [(3, 0.5), (4, 0.025)]


def test_a_month_reads_no_more_as_earlier_months_grow(db, monkeypatch):
    monkeypatch.setattr(drift, "SLIDES_SAMPLED", 3)
    add_slide(db, "May")
    steps = []
    for batch in (range(10), range(10, 60)):
        with db.transaction():
            for n in batch:
                add_slide(db, f"S{n}", f"{2031 - n % 2 * 2}-04-01T08:00:00Z", scanned=False)
        with db._database.connected() as connection, reading.snapshot(connection):
            ran = []
            connection.set_progress_handler(lambda ran=ran: ran.append(1), 1)
            month_of(db, "2031-05"), db.months.with_slides(), db.second_reads.due()
            connection.set_progress_handler(None, 1)
        steps.append(len(ran))
    # What is left is the walk along the index of each month that is sampled.
    assert steps[1] - steps[0] < 25 * 8


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=4), st.sampled_from([0.02, 0.3]))
def test_every_point_lies_within_its_plot(values, least_span):
    points = [Point(str(at), 1, round(value, 4)) for at, value in enumerate(values)]
    plot = plots.plot_of("", [points], dict.fromkeys("0123", ""), least_span, ".2f")
    assert all(plots.TOP <= dot.y <= plots.BOTTOM for dot in plot.lines[0])
    assert len({label for _y, label in plot.y_ticks}) == len(plot.y_ticks) <= 6


@pytest.fixture
def known(db):
    cases = (  # What is known, the machine's outcome, Ann's signature, and Bo's blind read.
        ("HSIL", PRIORITY, "HSIL", "ASC-H"),
        ("HSIL", ROUTINE, "NILM", "LSIL"),
        ("SCC", PRIORITY, "HSIL", None),
        ("LSIL", PRIORITY, "LSIL", "HSIL"),
        ("LSIL", Outcome.INSUFFICIENT, SCANT, None),
        ("NILM", ROUTINE, "NILM", None),
        ("NILM", PRIORITY, None, "NILM"),
        ("NILM", ROUTINE, "ASC-US", None),
        ("NILM", ROUTINE, None, None),
    )
    with db.transaction():
        for n, (truth, outcome, signed, read) in enumerate(cases, 1):
            add_slide(db, f"K{n}", outcome=outcome)
            if signed:
                add_signature(db, n, signed)
            if read:
                add_read(db, n, read)
            db.diagnoses.record(n, Result(truth), basis=Basis.HISTOLOGY if n < 4 else Basis.GLASS)
        add_signature(db, 2, "HSIL")  # Amended once the histology had come.
        add_signature(db, 9, "NILM")  # Signed with its diagnosis in sight.
    return db


def figures(accuracies):
    """Concordance, sensitivity and specificity, at any abnormality and then at high grade."""
    return [counts(*vars(each).values()) for each in accuracies.values()]


def test_readers_and_the_machine_against_known_diagnoses(known):
    found = validation_of(known)
    assert (found.slides, found.unread, found.unsatisfactory_readings) == (9, 1, 1)
    assert figures(found.readers["Ann"]) == [[(4, 6), (3, 4), (1, 2)], [(5, 6), (2, 3), (3, 3)]]
    assert figures(found.readers["Bo"]) == [[(4, 4), (3, 3), (1, 1)], [(2, 4), (1, 2), (1, 2)]]
    together = found.readers_together
    assert figures(together) == [[(8, 10), (6, 7), (2, 3)], [(7, 10), (3, 5), (4, 5)]]
    assert together["any_abnormality"].sensitivity == Rate(6, 7, 0.381, 0.983), "as of four slides"
    assert figures(found.machine) == [[(6, 9), (3, 5), (3, 4)], [(6, 9), (2, 3), (4, 6)]]
    listed = [(case.slide, case.missed) for case in found.discordant]
    assert listed == [("K2", True), ("K5", True), ("K4", False), ("K7", False), ("K8", False)]
    assert figures(validation_of(known, Basis.HISTOLOGY).machine)[0] == [(2, 3), (2, 3), (0, 0)]


def test_slides_that_taught_are_left_out_here_and_on_a_laptop(known, tmp_path, edge_screen):
    uids = [known.slides.stored(n).uid for n in (1, 7)]
    known.learned.adopt("0" * 64, Site(np.zeros(1), 0.0, 1.0, lines={}), {"slides": uids})
    known.learned.undo("0" * 64)
    found = validation_of(known)
    assert (found.slides, found.left_out["learnt"]) == (7, 2)
    with open_store(tmp_path / "laptop") as laptop:
        receive(laptop, packed(known, "slides", *known.slides.ids()))
        assert validation_of(laptop) == found
    shown = edge_screen("quality", "--validation").out
    assert all(words in shown for words in ("learnt from them: 2.", "not a clinical validation"))
    Station(known.folder).quality.write(replace(found, laboratory="@x"), "csv", out := io.BytesIO())
    assert all(row in out.getvalue() for row in (b"laboratory,'@x", b"discordant,K2,,known,HSIL"))


def test_what_the_released_version_may_have_learnt_from_is_left_out(kept):
    with open_store(kept) as store:
        assert (store.second_reads.due(), len(store.learned.versions())) == ([], 1)
        for slide_id in (1, 2):
            store.diagnoses.record(slide_id, Result.HSIL)
        found = validation_of(store)
        assert (found.slides, found.left_out["perhaps_learnt"]) == (1, 1)
        (rig,) = month_of(store, store.months.with_slides()[0]).drift
        assert [each for each, trend in rig.trends.items() if trend.days] == ["flag_rate"]
