import numpy as np
import pytest
from PIL import Image

from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.bethesda import Result
from edge.rules.corrections import Change
from edge.rules.marks import Spot
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.screening.site import Site
from edge.station.station import Station
from edge.transfer.summary import summary_of
from edge.upkeep.learning.gathering import known_slide
from edge.upkeep.learning.lines import has_priority
from tests.support.archive import drawn, scan
from tests.support.pages import PIN, REVIEWER, rewrite
from tests.support.stores import open_store, scan_of, sql, tamper


@pytest.fixture(scope="module")
def bundle(tiny_bundle):
    return tiny_bundle


@pytest.fixture(scope="module")
def screener(bundle):
    return Screener(bundle)


@pytest.fixture
def run(edge_screen, tmp_path):
    Image.fromarray(drawn(24)).save(tmp_path / "new.bmp")
    call = "run", tmp_path / "new.bmp", "--um-per-px", UM_PER_PX, "--json", "--slide"
    return lambda slide, *more: edge_screen(*call, slide, *more).lines


def adopt(store, bundle, shift, line=1.0):
    lines = {sign.name: line for sign in bundle.manifest.slide_rule.signs}
    store.learned.adopt(bundle.identity, site := Site(np.zeros(1), shift, 1.0, lines=lines), {})
    return site


def test_learning_changes_new_slides_only_and_can_be_undone(archive, edge_screen, run, tmp_path):
    before = run("before")
    tried = edge_screen("learn", "--dry-run").out
    assert all(words in tried for words in ("Normal slides with priority", "Nothing was kept"))
    (report,) = edge_screen("learn", "--json").lines
    after = run("after")
    assert (report["accepted"], before[-1]["learned"]) == (True, None)
    assert after[-1]["learned"] == report["in_use"] is not None
    assert after[-1]["flagged_count"] < before[-1]["flagged_count"]
    assert before[-1]["outcome"] == "priority-review" != after[-1]["outcome"]
    assert edge_screen("show", "before", "--json").lines == before

    edge_screen("export", "--format", "csv", "--out", tmp_path / "a.csv", "after")
    cell = edge_screen("classify", tmp_path / "new.bmp", "--um-per-px", UM_PER_PX, "--json")
    texts = [edge_screen("show", "after").out, edge_screen("learn", "--list").out, cell.out]
    assert all(report["in_use"] in text for text in (*texts, (tmp_path / "a.csv").read_text()))

    assert "bundle alone" in edge_screen("learn", "--undo").out
    assert run("undone")[0] == before[0]
    assert edge_screen("learn", "--undo").status == 2
    assert edge_screen("verify").status == 0


def test_a_damaged_version_that_is_learnt_anew_can_be_undone(archive, edge_screen):
    assert edge_screen("learn").status == 0
    sql(archive, "UPDATE learned_versions SET hyperboxes = x'00'")
    assert edge_screen("learn").status == edge_screen("verify").status == 0
    assert "bundle alone" in edge_screen("learn", "--undo").out


def test_a_resumed_slide_keeps_the_version_that_it_began_with(archive, bundle, screener, run):
    site = adopt(archive, bundle, -1, line=100)
    with scan_of(archive, screener, "open", Setup(UM_PER_PX)) as scanning:
        scanning.add("first", drawn(1, True), screener)
    archive.learned.undo(bundle.identity)
    *_, frame, slide = run("open", "--resume")
    assert (slide["learned"], slide["score"] < 0.5) == (site.version, True)
    assert frame["cells"] != run("plain")[0]["cells"]


def test_a_slide_keeps_its_line_through_corrections_in_a_store_that_lacks_the_version(
    data_folder, bundle, screener, at, tmp_path
):
    fields = drawn(1, True), drawn(2, True)
    with open_store(data_folder) as store:
        plain = store.slides.get(scan(store, screener, "plain", fields[0]))
        adopt(store, bundle, 0, line=100)
        alone = store.slides.get(scan(store, screener, "alone", fields[0]))
        scan(store, screener, "both", *fields)
    at(data_folder, "export", "--format=slides", "--out", tmp_path / "a.parcel", "both")
    assert at(tmp_path / "laptop", "import", tmp_path / "a.parcel").status == 0
    with open_store(tmp_path / "laptop") as laptop:
        laptop.corrections.record(1, Change.WITHDRAW, "Another slide's", frames=(1,))
        assert laptop.slides.get(1).score == alone.score < 0.5 < plain.score


def test_the_trial_gives_a_slide_the_priority_that_a_scan_gives(archive, bundle, screener):
    rule, ensemble = bundle.manifest.slide_rule, Ensemble(bundle)
    known = known_slide(archive, bundle, rule, ensemble, summary_of(archive, 1))
    site = adopt(archive, bundle, -0.5, line=1.5)
    again = archive.slides.get(scan(archive, screener, "again", drawn(0), drawn(10)))
    ratio = known.ratios(known.scores_under(site), rule).max() / 1.5
    assert (known.cell_count, ratio / (1 + ratio)) == (
        again.cell_count,
        pytest.approx(again.score, abs=0.05),
    )
    assert has_priority(known, known.scores_under(site), rule, site.lines) == (again.score > 0.5)


def test_signed_marks_and_missed_cells_are_learnt_from(installed, bundle, screener, sign):
    store = installed
    store.people.add(REVIEWER, "a long password", PIN)
    number = scan(store, screener, "marked", drawn(1))
    top, *_, last = store.frames.cells(store.frames.ranking(number))
    store.reviews.mark(top.id, "not-a-cell", None)
    store.reviews.mark(Spot(last.field_id, 300, 300), "HSIL", None)
    sign(store, number, Result.HSIL)
    summary = summary_of(store, number)
    known = known_slide(store, bundle, bundle.manifest.slide_rule, Ensemble(bundle), summary)
    assert [known.stands_for[known.marks == mark].tolist() for mark in (0, 1)] == [[1], [0]]
    assert (known.cell_count, known.triage_missed) == (summary.slide.cell_count, False)


def test_void_synthetic_and_undiagnosed_slides_teach_nothing(archive, edge_screen):
    rewrite(archive, "UPDATE slides SET origin = 'simulator' WHERE slide = 'R0'")
    archive.corrections.record(2, Change.VOID, "Scanned twice", before="R1", after="R1")
    archive.diagnoses.record(7, None)
    result = edge_screen("learn")
    assert result.status == 1
    assert "2 more normal slides are needed.\n1 more abnormal slide is needed." in result.out
    assert "Nothing has been learnt" in edge_screen("learn", "--list").out


def test_a_slide_with_damaged_pictures_is_named_and_left_out(archive, edge_screen):
    tamper(archive.folder, "UPDATE fields SET jpeg = x'00' WHERE frame_id = 1")
    (report,) = edge_screen("learn", "--json").lines
    assert (report["unread"], report["needs"]["more_normal"]) == (["R0"], 1)


def test_a_version_that_loses_slides_diagnosed_since_is_withdrawn(archive, bundle, edge_screen):
    site = adopt(archive, bundle, -4, line=100)
    archive.diagnoses.record(1, None)
    assert edge_screen("learn", "--dry-run", "--json").lines[0]["in_use"] == site.version
    result = edge_screen("learn")
    assert (result.status, "not safe to keep" in result.out) == (1, True)
    assert Station().upkeep.learned_in_use() is None
