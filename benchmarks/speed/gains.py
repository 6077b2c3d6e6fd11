"""What a run gains over an earlier release, and from more threads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import released
from benchmarks.arriving.large import slide_file
from benchmarks.speed.runs import Job, Run, catch_up, scratch
from benchmarks.speed.tables import print_table
from benchmarks.whole_smear.mosaic import SIZE, UM_PER_PX, Mosaic, fields_of
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.capture.setup import Setup
from edge.capture.simulator import raster
from edge.imaging.registration.positions import Tracked
from edge.scanning.backlog import Backlog
from edge.scanning.scan import begin_scan
from edge.store.store import Store

LBC_UM_PER_PX, SLIDE_SIDE_PX = 0.47, 16_000
SWEEP_SIDE, SWEEP_OVERLAP = 14, 0.2


def write_waiting_sweep(paths: Sequence[Path], folder: Path, side: int = SWEEP_SIDE) -> Path:
    """A data folder in which a sweep of `side` rows and columns waits to be screened."""
    mosaic, store = Mosaic(paths, side, side, held=3 * side), Store(folder)
    bundle = load_bundle(DEFAULT_BUNDLE)
    with store.connected(), begin_scan(store, "sweep", Setup(UM_PER_PX), bundle) as scan:
        backlog = Backlog(scan)
        for stop in raster(side, side, SIZE, SWEEP_OVERLAP):
            x, y = round(stop.x), round(stop.y)
            view = np.ascontiguousarray(mosaic[y : y + SIZE[1], x : x + SIZE[0]])
            at = Tracked(1, x * UM_PER_PX, y * UM_PER_PX)
            backlog.add(replace(scan.prepare("field", view), tracked=at))
    return folder


def _row(name: str, rounds: int, *runners: Callable[[], Run]) -> list[str]:
    """They take turns, and each one's quickest run counts."""
    runs = zip(*([run() for run in runners] for _ in range(rounds)), strict=True)
    before, after = (min(each, key=lambda run: run.seconds) for each in runs)
    return [
        f"{name}, {after.fields} fields",
        *(f"{run.seconds / after.fields * 1e3:.1f}" for run in (before, after)),
        f"{before.seconds / after.seconds:.2f}",
        *(f"{run.cells} ({run.cleared})" for run in (before, after)),
        f"{after.peak_mb:.0f}",
    ]


def _headings(before: str, after: str) -> list[str]:
    times, cells = f"ms a field, {before}", f"Cells (cleared), {before}"
    return ["Source", times, after, "Times as fast", cells, after, "Peak MB"]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--against", default=released.COMMIT, metavar="COMMIT", help="[default: 0.2.0]")
@click.option("--threads", type=click.IntRange(2), default=2, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=2, show_default=True)
def gains(data: Path, against: str, threads: int, rounds: int) -> None:
    """Time whole processes on DATA's `cric` and `lbc`. Each release has its own bundle."""
    paths = fields_of(data / "cric", "both")
    mixed = Job(paths, UM_PER_PX, DEFAULT_BUNDLE)
    healthy = Job(sorted((data / "lbc" / "NILM").iterdir()), LBC_UM_PER_PX, DEFAULT_BUNDLE)
    with scratch() as name:
        folder = Path(name)
        old = released.checkout(against, folder / "old")

        def over_the_release() -> Iterator[list[str]]:
            for title, job in (("Mixed CRIC", mixed), ("Healthy LBC", healthy)):
                before = replace(job, checkout=old, bundle=old / "edge" / DEFAULT_BUNDLE.name)
                yield _row(title, rounds, before.run, job.run)

        def from_threads() -> Iterator[list[str]]:
            slide = replace(mixed, sources=[slide_file(paths, folder, SLIDE_SIDE_PX)])
            for title, job in (("Files", mixed), ("A scanner's slide", slide)):
                yield _row(title, rounds, job.run, replace(job, threads=threads).run)
            sweep = write_waiting_sweep(paths, folder / "sweep")
            runners = (partial(catch_up, sweep, count) for count in (1, threads))
            yield _row("A sweep's waiting fields", rounds, *runners)

        print_table("On one thread", _headings(against, "Now"), over_the_release())
        print_table("With more threads", _headings("one thread", str(threads)), from_threads())
