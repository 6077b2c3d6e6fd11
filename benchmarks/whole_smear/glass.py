"""Finding cells on the glass again, on the simulated rig over a mosaic of CRIC's fields.

python -m benchmarks.whole_smear.glass CRIC
"""

import cmath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click

from edge.cli.process import tune

tune()  # As `edge-screen` does, before NumPy is loaded.

import numpy as np  # noqa: E402

from benchmarks.speed.tables import print_table  # noqa: E402
from benchmarks.whole_smear.mosaic import UM_PER_PX, Mosaic, fields_of  # noqa: E402
from benchmarks.whole_smear.motor import deposit, mounted  # noqa: E402
from benchmarks.whole_smear.reviewer import Reviewer  # noqa: E402
from benchmarks.whole_smear.truth import WatchedRig  # noqa: E402
from edge.base.records import Specimen  # noqa: E402
from edge.bundle.files import load_bundle  # noqa: E402
from edge.capture.put_back import PutBack  # noqa: E402
from edge.capture.setup import Setup  # noqa: E402
from edge.capture.source import opened  # noqa: E402
from edge.cli import options  # noqa: E402
from edge.imaging.field_pictures import SETTINGS, FieldPicture  # noqa: E402
from edge.imaging.jpeg import jpeg_of, picture_in  # noqa: E402
from edge.imaging.scaling import rescale  # noqa: E402
from edge.scanning.finding.stored_map import StoredMap, Target  # noqa: E402
from edge.scanning.scan import begin_scan  # noqa: E402
from edge.scanning.sweep import Sweep  # noqa: E402
from edge.screening.screener import Screener  # noqa: E402
from edge.store.records import StoredSlide  # noqa: E402
from edge.store.store import Store  # noqa: E402

HEADINGS = ("Put back", "By hand", "By motor", "Worst ring", "Farthest from the middle, by motor")


@dataclass(frozen=True)
class Case:
    """The objective has a `zoom`, which its calibration overstates by a factor of `scale_error`."""

    name: str
    degrees: float = 0.0
    zoom: float = 1.0
    scale_error: float = 1.0
    stored_um_per_px: float | None = None


CASES = (
    Case("Shifted"),
    Case("2° askew", 2),
    Case("End for end, 1° askew", 179),
    Case("1° askew, at half the power, calibrated 2% off", 1, 0.5, 1.02),
    Case("1° askew, pictures stored at 1.5 µm a pixel", 1, stored_um_per_px=1.5),
    Case("1° askew, pictures stored at 2.5 µm a pixel", 1, stored_um_per_px=2.5),
)


@dataclass(frozen=True)
class Scanned:
    """`cells` has each one's true place, in the mosaic's pixels."""

    store: Store
    slide: StoredSlide
    cells: dict[int, complex]

    def map(self, um_per_px: float) -> StoredMap:
        stored = StoredMap(self.store, self.slide, um_per_px)
        while stored.read_next():
            pass
        return stored

    def some(self, stored: StoredMap, count: int, seed: int) -> list[tuple[Target, complex]]:
        chosen = np.random.default_rng(seed).choice([*self.cells], count, replace=False).tolist()
        cells = self.store.frames.cells(chosen)
        return [(stored.target(cell), self.cells[n]) for n, cell in zip(chosen, cells, strict=True)]


def scanned(store: Store, screener: Screener, mosaic: Mosaic) -> Scanned:
    mounting = mounted(mosaic)
    rig = WatchedRig(mosaic, mounting.poses(UM_PER_PX))
    setup = Setup.calibrated(rig.calibration(), Specimen.LIQUID_BASED, rig.origin)
    with opened(rig), begin_scan(store, "deposit", setup, screener.bundle) as scan:
        Sweep(scan, rig, screener, stage=mounting.stage).run()
    cells = {
        cell.id: rig.rectangle(field.source)[0] / UM_PER_PX + complex(cell.cell.x, cell.cell.y)
        for field in map(store.frames.field, store.frames.field_ids(scan.slide_id))
        for cell in field.cells
        if isinstance(cell.id, int)
    }
    return Scanned(store, store.slides.stored(scan.slide_id), cells)


def _as_kept(picture: FieldPicture, um_per_px: float | None) -> FieldPicture:
    """As it would be far into a very large slide."""
    if um_per_px is None:
        return picture
    pixels = rescale(np.asarray(picture_in(picture.jpeg)), picture.um_per_px / um_per_px)
    jpeg, shrunk = jpeg_of(pixels, dict(SETTINGS)[um_per_px]), picture.width / pixels.shape[1]
    return replace(picture, um_per_px=picture.um_per_px * shrunk, jpeg=jpeg)


def _reviewer(stored: StoredMap, mosaic: Mosaic, case: Case, seed: int) -> Reviewer:
    glass = PutBack(mosaic, mosaic.size_um / UM_PER_PX / 2, case.degrees, case.zoom)
    radius_um = 1000 * (mosaic.area_mm2 / cmath.pi) ** 0.5
    return Reviewer(stored, glass, UM_PER_PX / case.zoom, radius_um, case.scale_error, seed=seed)


def _row(scan: Scanned, mosaic: Mosaic, case: Case, count: int, seed: int) -> Sequence[str]:
    stored = scan.map(UM_PER_PX / case.zoom)
    reviewer, chosen = _reviewer(stored, mosaic, case, seed), scan.some(stored, 2 * count, seed)
    by_hand = [reviewer.by_hand(*each) for each in chosen[:count]]
    by_motor = [reviewer.by_motor(*each) for each in chosen[count:]]
    hand, motor = ([*filter(None, arrivals)] for arrivals in (by_hand, by_motor))
    return (
        case.name,
        f"{len(hand)} of {count}",
        f"{len(motor)} of {count}",
        f"{max(reviewer.ring_errors_um, default=0):.1f} µm",
        f"{max((arrival.off_middle_um for arrival in motor), default=0):.0f} µm",
    )


def _rows(scan: Scanned, mosaic: Mosaic, count: int) -> Iterator[Sequence[str]]:
    read = scan.store.pictures.field
    for seed, case in enumerate(CASES):

        def as_kept(field: int, case: Case = case) -> FieldPicture:
            return _as_kept(read(field), case.stored_um_per_px)

        with patch.object(scan.store.pictures, "field", as_kept):
            yield _row(scan, mosaic, case, count, seed)


def _mistakes(scan: Scanned, own: Mosaic, other: Mosaic, count: int) -> Iterator[Sequence[str]]:
    stored = scan.map(UM_PER_PX)
    for name, mosaic in (("This slide", own), ("Another slide", other)):
        reviewer = _reviewer(stored, mosaic, CASES[1], 0)
        looks = [
            reviewer.glance(target, truly if mosaic is own else None)
            for target, truly in scan.some(stored, count, 0)
        ]
        recognised, wrong = np.sum(looks, axis=0)
        yield name, f"{recognised} of {count}", f"{wrong} of {count}"


@click.command(help=__doc__)
@click.argument("cric", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--half", type=click.Choice(["choosing", "reported"]), default="reported")
@options.bundle
@click.option("--mm2", default=2.0, show_default=True, help="The deposit's area.")
@click.option("--cells", default=8, show_default=True, help="For each way of putting it back.")
@click.option("--views", default=200, show_default=True, help="Of another slide.")
def main(cric: Path, half: str, bundle_path: Path, mm2: float, cells: int, views: int) -> None:
    paths = fields_of(cric, half)
    mosaic, screener = deposit(paths, mm2), Screener(load_bundle(bundle_path))
    if not (others := paths[len(mosaic.tiles) :]):
        raise click.UsageError("That deposit leaves no fields for another slide.")
    with TemporaryDirectory() as folder, (store := Store(Path(folder))).connected():
        scan = scanned(store, screener, mosaic)
        title = f"{mosaic.area_mm2:.1f} mm², {scan.slide.fields_counted} fields"
        print_table(title, HEADINGS, _rows(scan, mosaic, cells))
        other = deposit(others, len(others) * mosaic.area_mm2 / len(mosaic.tiles))
        headings = (
            "On the stage",
            "Recognised",
            "A wrong ring, if believed to be at a cell",
        )
        print_table("Single views at random", headings, _mistakes(scan, mosaic, other, views))


if __name__ == "__main__":
    main()
