"""Frame checks and registration on real fields.

python -m benchmarks.sweep count CRIC_IMAGES --um-per-px 0.228
python -m benchmarks.sweep checks FOLDER --um-per-px F
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np

from edge.base.records import Frame, Slide, Status
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.capture.simulator import Fault, Pose, SimulatedRig, by_hand
from edge.capture.source import opened
from edge.cli import options
from edge.imaging.decoding import read_image
from edge.imaging.folders import SUFFIXES, images_in
from edge.imaging.frame_checks import check_frame
from edge.imaging.pixels import Pixels
from edge.imaging.registration.footprint import SIGHTING, Footprint, FrameLandmarks
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.views import Views
from edge.scanning.scan import begin_scan
from edge.scanning.slide_map import SlideMap
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.store import scratch_store

SIDE = 3
OVERLAP = 0.3
REVISITS = 4
BAD_FRAMES = [fault for fault in Fault if fault is not Fault.HANG]
folder = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
scale = click.option("--um-per-px", type=float, required=True)


def mosaic(fields: Sequence[Pixels]) -> Pixels:
    """Rolled by half a field, so that the pass without overlap cuts cells as any other does."""
    rows = [np.hstack(fields[at : at + SIDE]) for at in range(0, SIDE * SIDE, SIDE)]
    return np.roll(np.vstack(rows), [side // 2 for side in fields[0].shape[:2]], (0, 1))


def stops(size: np.ndarray, overlap: float) -> list[Pose]:
    """Row by row over the whole mosaic. The last stop of each is held inside it."""
    steps = [*np.arange(0, SIDE - 1, 1 - overlap), SIDE - 1]
    return [Pose(*(size * (x, y))) for y, x in product(steps, steps)]


def swept(
    screener: Screener, slide: Pixels, um_per_px: float, route: Sequence[Pose]
) -> tuple[Slide, list[tuple[Pose, Frame]]]:
    """The slide's record, and each frame with the pose at which it was taken."""
    shown: list[Pose] = []
    frames: list[tuple[Pose, Frame]] = []

    def note(pose: Pose) -> Pose:
        shown.append(pose)
        return pose

    size = (slide.shape[1] // SIDE, slide.shape[0] // SIDE)
    rig = SimulatedRig(slide, um_per_px, map(note, by_hand(route, 3, 1)), size)
    setup = Setup.calibrated(rig.calibration(), origin=rig.origin)
    with (
        scratch_store() as store,
        begin_scan(store, "benchmark", setup, screener.bundle) as scan,
        opened(rig),
    ):
        return Sweep(scan, rig, screener).run(
            lambda frame: frames.append((shown[-1], frame))
        ), frames


@click.group()
def main() -> None:
    """Frame checks and registration on real fields."""


@main.command()
@folder
@scale
@options.bundle
@click.option("--mosaics", default=3, show_default=True)
def count(folder: Path, um_per_px: float, bundle_path: Path, mosaics: int) -> None:
    """Sweep mosaics of fields of one size: without overlap, then with overlap and faults."""
    screener, rng, paths = (
        Screener(load_bundle(bundle_path)),
        np.random.default_rng(0),
        images_in(folder),
    )
    for chosen in rng.choice(len(paths), (mosaics, SIDE * SIDE), replace=False):
        fields = [read_image(paths[at]) for at in chosen]
        slide, size = mosaic(fields), np.array(fields[0].shape[1::-1])
        once, _ = swept(screener, slide, um_per_px, stops(size, 0))
        route = stops(size, OVERLAP)
        for fault in Fault:
            at = int(rng.integers(len(route)))
            route.insert(at, replace(route[at], fault=fault))
        route += [Pose(*place) for place in rng.uniform(0, SIDE - 1, (REVISITS, 2)) * size]
        again, frames = swept(screener, slide, um_per_px, route)
        rejected = {pose.fault for pose, frame in frames if frame.status is Status.REJECTED}
        accepted = [f for pose, f in frames if pose.fault and f.status is not Status.REJECTED]
        click.echo(
            f"cells {once.cell_count} -> {again.cell_count}"
            f" ({again.cell_count / once.cell_count - 1:+.1%}),"
            f" mm² {once.area_mm2:.3f} -> {again.area_mm2:.3f},"
            f" planted frames rejected {len(rejected & {*BAD_FRAMES})} of {len(BAD_FRAMES)},"
            f" faulty frames accepted {len(accepted)},"
            f" {dict(Counter(str(frame.status) for _, frame in frames))}"
        )


@main.command()
@folder
@scale
def checks(folder: Path, um_per_px: float) -> None:
    """Count rejected and overlapping fields in a folder and below, bar SIPaKMeD's single cells."""
    paths = [p for p in folder.rglob("*") if p.suffix in SUFFIXES and "CROPPED" not in p.parts]
    faults: Counter[str | None] = Counter()
    footprints: list[Footprint] = []
    slide_map = SlideMap(um_per_px, footprints.__getitem__)
    paths.sort()
    for path in paths:
        views = Views(read_image(path), um_per_px)
        faults[check_frame(views)] += 1
        placement = slide_map.place(landmarks := FrameLandmarks(views.texture))
        footprints.append(landmarks.footprint(np.empty(0, SIGHTING)))
        slide_map.add(footprints[-1], FieldPosition(placement.overlaps_found))
        for other in (paths[overlap.field] for overlap in placement.overlaps_found):
            click.echo(f"{path.relative_to(folder)} overlaps {other.relative_to(folder)}")
    rejected = len(paths) - faults.pop(None, 0)
    click.echo(f"{rejected} of {len(paths)} rejected ({rejected / len(paths):.1%}) {dict(faults)}")


if __name__ == "__main__":
    main()
