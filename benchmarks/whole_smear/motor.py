"""A motorised scan of a round deposit, with backlash, missed steps and a tilted slide."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.whole_smear.mosaic import TILE_UM, UM_PER_PX, Mosaic, corner_um
from benchmarks.whole_smear.truth import VIEW_UM, WatchedRig, map_errors, screened, squares
from edge.base.records import Frame, Specimen
from edge.capture.motions import BLUR_PER_UM, Mounting
from edge.capture.setup import Setup
from edge.capture.source import opened
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.rules.outcome import outline_percent
from edge.scanning.scan import begin_scan
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.store import Store

BACKLASH_UM, MISSED_SHARE, MISSED_UM = (45, 30, 6), 0.02, 60
SPARE_UM = 1400
# About the depth of focus of a dry 40× objective.
IN_FOCUS_UM = 1.0


def deposit(paths: list[Path], area_mm2: float) -> Mosaic:
    radius = 1000 * math.sqrt(area_mm2 / math.pi)
    columns, rows = (math.ceil(2 * radius / side) + 1 for side in (TILE_UM.real, TILE_UM.imag))
    return Mosaic(paths, columns, rows, lambda at: abs(at) < radius)


def mounted(mosaic: Mosaic, seed: int = 0) -> Mounting:
    """A little off the stage's middle."""
    reach = mosaic.size_um.real / 2 + SPARE_UM
    stage = SimulatedStage(
        Limits(reach, reach, 200), BACKLASH_UM, MISSED_SHARE, MISSED_UM, seed=seed
    )
    return Mounting(stage, mosaic.size_um / 2 + 150 - 300j)


def _peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def motor_rows(screener: Screener, mosaic: Mosaic, folder: Path) -> Iterator[tuple[str, str]]:
    mounting, times = mounted(mosaic), list[float]()
    rig, store = WatchedRig(mosaic, mounting.poses(UM_PER_PX)), Store(folder)
    setup = Setup.calibrated(rig.calibration(), Specimen.LIQUID_BASED, rig.origin)

    def note(_: Frame) -> None:
        times.append(time.process_time())

    with store.connected(), opened(rig):
        with begin_scan(store, "deposit", setup, screener.bundle) as scan:
            slide = Sweep(scan, rig, screener, stage=mounting.stage).run(note)
        peak_mb, sources = _peak_mb(), [frame.source for frame in screened(store, scan.slide_id)]
        kept = [rig.rectangle(source) for source in sources]
        errors = map_errors(store, scan.slide_id, (corner for corner, _ in kept))
        planes = len(store.focal_planes.cells(scan.slide_id))
    smear = squares(mosaic, ((corner_um(tile), TILE_UM) for tile in mosaic.tiles))
    off_um = np.array([rig.pose_of(source).blur_um for source in sources]) / BLUR_PER_UM
    quarters = [np.diff(part).mean() for part in np.array_split(times[1:], 4)]
    looked = squares(mosaic, ((complex(p.x, p.y) * UM_PER_PX, VIEW_UM) for p in rig.shown))
    yield "Smear", f"{mosaic.area_mm2:.1f} mm², {slide.cell_count} cells, {len(kept)} fields"
    yield "Outcome", f"{slide.outcome}, complete: {slide.complete}, {slide.gap_count} gaps"
    yield "Looked at", f"{(looked & smear).sum() / smear.sum():.2%}"
    yield "Screened", f"{(squares(mosaic, kept) & smear).sum() / smear.sum():.2%}"
    yield "Stated", f"{slide.area_mm2:.1f} of {slide.smear_mm2} mm², {outline_percent(slide)}%"
    yield f"Fields within {IN_FOCUS_UM:g} µm of focus", f"{np.mean(off_um <= IN_FOCUS_UM):.2%}"
    yield "Pictures taken for each field", f"{len(rig.shown) / len(kept):.1f}"
    yield "Worst error on the map", str(errors)
    yield "Cells with focal planes", str(planes)
    yield "Time for a field, by quarter", ", ".join(f"{t / quarters[0]:.2f}" for t in quarters)
    yield "Peak memory, with the simulator's", f"{peak_mb:.0f} MB"
