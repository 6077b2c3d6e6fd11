"""How long the worklist and a gallery take with 100 slides in the store, and with 10,000.

    python -m benchmarks.worklist [--slides 100 10000] [--cells 100] [--repeats 40]

Each time is the median for a whole request, from the guard to the rendered page, without a
network. The exit status is 1 if the larger store takes more than twice as long for any page.
"""

import argparse
import random
import sqlite3
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from flask.testing import FlaskClient

from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.signoff import Adequacy, Evidence, Result, Signoff, Statement
from edge.scanning.scan import Scan
from edge.screening.screener import Screener
from edge.station.rigs import CameraRig
from edge.station.station import Station
from edge.store import chain, checksums, gallery, reviews
from edge.store.database import open_store, transaction
from edge.web.app import create_app
from edge.web.settings import Settings

ALLOWED_RATIO = 2.0
# The slide whose gallery is timed has an adequate smear's cells. The rest only fill the store.
TIMED_SLIDE_CELLS = 8000
CELLS_IN_A_FIELD = 25


def _copy_slide(db: sqlite3.Connection, name: str, cells: int, rng: random.Random) -> int:
    """Slide 1 again under another name, with so many copies of its first cell."""
    score = rng.random()
    ((slide_id,),) = db.execute(
        "INSERT INTO slides (slide, bundle, um_per_px, outcome, score, cell_count, flagged_count,"
        " area_mm2, complete, adequate, unfamiliar) SELECT ?, bundle, um_per_px, ?, ?, ?, 0,"
        " area_mm2, 1, 1, 0 FROM slides WHERE id = 1 RETURNING id",
        (name, "priority-review" if score > 0.9 else "routine-review", score, cells),
    )
    for _ in range(cells // CELLS_IN_A_FIELD):
        frame_id = db.execute(
            "INSERT INTO frames (slide_id, source, status) VALUES (?, 'copy', 'screened')",
            (slide_id,),
        ).lastrowid
        db.executemany(
            "INSERT INTO cells (frame_id, x, y, label, abnormality, flagged, members, fmmn_label,"
            " fmmn_membership) SELECT ?, x, y, label, ?, flagged, members, fmmn_label,"
            " fmmn_membership FROM cells WHERE id = 1",
            [(frame_id, rng.random()) for _ in range(CELLS_IN_A_FIELD)],
        )
    return int(slide_id)


def _sign(db: sqlite3.Connection, slide_id: int) -> None:
    slide = gallery.stored_slide(db, slide_id)
    statement = Statement(Adequacy.SATISFACTORY, Result.NILM)
    evidence = Evidence(slide.field_count, False, "")
    when = "2030-01-01T00:00:00Z"
    signoff = Signoff(slide.uid, (), "benchmark", when, True, statement, evidence, ())
    reviews.add_signoff(db, slide, signoff, received=False)


def fill(
    db: sqlite3.Connection, screener: Screener, slides: int, cells: int
) -> dict[str, list[str]]:
    """Half of the slides are signed. Returns the requests that make up each thing timed."""
    with Scan(db, screener, "first", Setup(UM_PER_PX)) as scan:
        scan.add("drawn", draw_smear(800, 640, 0).pixels)
    rng = random.Random(0)
    with transaction(db):
        for number in range(2, slides):
            slide_id = _copy_slide(db, f"CY-{number:06}", cells, rng)
            chain.enter_all(db, slide_id)
            if number % 2:
                _sign(db, slide_id)
        timed = _copy_slide(db, "timed", TIMED_SLIDE_CELLS, rng)
        db.execute(
            "INSERT INTO fields SELECT id, source_width, source_height, width, height, um_per_px,"
            " x'' FROM frames, fields WHERE slide_id = ? AND frame_id = 1",
            (timed,),
        )
        chain.enter_all(db, timed)
        shown = gallery.ranking(db, timed, gallery.GALLERY_LENGTH)
        db.executemany(
            "INSERT INTO crops SELECT ?, um_per_px, jpeg FROM crops WHERE cell_id = 1", zip(shown)
        )
        checksums.record_all(db)
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return {
        "worklist": ["/"],
        "signed list": ["/?shelf=signed"],
        "search": ["/?q=CY-000042"],
        "gallery": [f"/slides/{timed}"],
        "gallery and its pictures": [f"/slides/{timed}", *(f"/cells/{c}.jpg" for c in shown)],
    }


def time_ms(client: FlaskClient, paths: list[str]) -> float:
    start = time.perf_counter()
    for path in paths:
        if (status := client.get(path).status_code) != 200:
            sys.exit(f"{path} answered {status}.")
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slides", type=int, nargs=2, default=(100, 10_000))
    parser.add_argument("--cells", type=int, default=100, help="of each slide that fills the store")
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    screener, benches = Screener(load_bundle(DEFAULT_BUNDLE)), []
    with ExitStack() as stores:
        for slides in options.slides:
            folder = Path(stores.enter_context(TemporaryDirectory()))
            work = fill(stores.enter_context(open_store(folder)), screener, slides, options.cells)
            app = create_app(Settings(folder), Station(folder, CameraRig(), DEFAULT_BUNDLE))
            benches.append((app.test_client(), work))
        print(f"{'slides':26}{options.slides[0]:>10}{options.slides[1]:>10}   ratio")
        ratios = []
        for name in work:
            # In turns, so that a change in the machine's load falls on both stores alike.
            turns = [[time_ms(c, w[name]) for c, w in benches] for _ in range(options.repeats)]
            few, many = map(statistics.median, zip(*turns, strict=True))
            ratios.append(many / few)
            print(f"{name:26}{few:7.1f} ms{many:7.1f} ms{ratios[-1]:8.2f}")
    sys.exit(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
