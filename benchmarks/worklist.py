"""How long the worklist and a gallery take with 100 slides in the store, and with 10,000.

    python -m benchmarks.worklist [--slides 100 10000] [--cells 100] [--repeats 40]

Each time is the median for a whole request, from the guard to the rendered page, without a
network. The exit status is 1 if the larger store takes more than twice as long for any page.
"""

import argparse
import random
import statistics
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from flask.testing import FlaskClient

from edge.base.records import Outcome
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.capture.setup import Setup
from edge.imaging.review_crops import ReviewCrop
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.gallery import first_screen
from edge.rules.signoff import Evidence, Signoff
from edge.scanning.scan import begin_scan
from edge.screening.screener import Screener
from edge.station.station import Station
from edge.store.slide_record import FrameRecord, ScanRecord, SignoffRecord
from edge.store.store import Store
from edge.web.app import create_app
from edge.web.settings import Settings

ALLOWED_RATIO = 2.0
# The slide whose gallery is timed has an adequate smear's cells. The rest only fill the store.
TIMED_SLIDE_CELLS = 8000
CELLS_IN_A_FIELD = 25


def _copies(frame: FrameRecord, pictures: bool, rng: random.Random) -> FrameRecord:
    """A field of copies of the frame's cells. Without `pictures` it takes little room."""
    assert frame.field
    cells = (
        replace(cell, abnormality=rng.random())
        for cell in islice(cycle(frame.frame.cells), CELLS_IN_A_FIELD)
    )
    field = replace(
        frame.field,
        picture=frame.field.picture if pictures else replace(frame.field.picture, jpeg=b""),
        crops=(frame.field.crops[0] if pictures else ReviewCrop(b"", 0),) * CELLS_IN_A_FIELD,
        footprint=None,
    )
    screened = replace(frame.frame, cells=tuple(cells))
    return replace(frame, frame=screened, field=field, digest=rng.randbytes(32))


def _add_slide(store: Store, scan: ScanRecord, barcode: str, rng: random.Random) -> int:
    score = rng.random()
    outcome = Outcome.PRIORITY_REVIEW if score > 0.9 else Outcome.ROUTINE_REVIEW
    slide = replace(scan.slide, barcode=barcode, outcome=outcome, score=score, complete=True)
    return store.slides.add(uuid.uuid4().hex, replace(scan, slide=slide, resumable=False))


def _sign(store: Store, slide_id: int) -> None:
    slide = store.slides.stored(slide_id)
    statement = Statement(Adequacy.SATISFACTORY, Result.NILM)
    evidence = Evidence(slide.field_count, False, "")
    when = "2030-01-01T00:00:00Z"
    signoff = Signoff(slide.uid, (), "benchmark", when, True, statement, evidence, ())
    store.reviews.add_signoff(slide, SignoffRecord(signoff, False, False))


def fill(store: Store, screener: Screener, slides: int, cells: int) -> dict[str, list[str]]:
    """Half of the slides are signed. Returns the requests that make up each thing timed."""
    with begin_scan(store, "first", Setup(UM_PER_PX), screener.bundle) as scan:
        scan.add("drawn", draw_smear(800, 640, 0).pixels, screener)
    rng, first, frame = random.Random(0), store.slides.scan_record(1), store.frames.record(1, 1)
    with store.transaction():
        for number in range(2, slides):
            slide_id = _add_slide(store, first, f"CY-{number:06}", rng)
            for _ in range(cells // CELLS_IN_A_FIELD):
                store.frames.add(slide_id, _copies(frame, False, rng))
            if number % 2:
                _sign(store, slide_id)
    timed = _add_slide(store, first, "timed", rng)
    for _ in range(TIMED_SLIDE_CELLS // CELLS_IN_A_FIELD):
        store.frames.add(timed, _copies(frame, True, rng))
    tiles = first_screen(store.galleries.tiles(store.slides.stored(timed)))
    shown = [tile.cells[0] for tile in tiles]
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
            stores.enter_context((store := Store(folder)).connected())
            work = fill(store, screener, slides, options.cells)
            app = create_app(Settings(folder), Station(folder, DEFAULT_BUNDLE))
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
