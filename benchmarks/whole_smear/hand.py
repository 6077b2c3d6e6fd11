"""A hand that never stops, against one that stops on each field of the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.whole_smear.mosaic import TILE_UM, UM_PER_PX, Mosaic, corner_um
from benchmarks.whole_smear.truth import (
    VIEW_UM,
    MapErrors,
    WatchedRig,
    map_errors,
    screened,
    squares,
)
from edge.capture.motions import SmearHeight, never_stopping
from edge.capture.setup import Setup
from edge.capture.simulator import FRAME_S, Pose, by_hand
from edge.capture.source import opened
from edge.scanning import advice
from edge.scanning.scan import begin_scan
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.store import scratch_store

OVERLAP = 0.2
SAME_NUCLEUS_UM = 7
# A hand on the fine focus keeps within about this of the smear.
LEFT_OF_FOCUS = SmearHeight(tilt=0, uneven_um=1.0, wave_um=1500, height_um=0)
HEADINGS = (
    "Sweep", "mm² a minute", "Covered", "Cells", "Abnormal flagged", "Fields", "Warned",
    "Worst error on the map",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Swept:
    covered: float
    cells: int
    fields: int
    flags: np.ndarray
    seconds: float
    warned: float
    errors: MapErrors


def _rows(mosaic: Mosaic, offset: float) -> list[tuple[complex, complex]]:
    """Each runs from beside the smear to beside it, as a hand's does."""
    pitch, size = VIEW_UM.imag * (1 - OVERLAP), mosaic.size_um
    left, right = -VIEW_UM.real * (0.3 + offset / 2), size.real - VIEW_UM.real * 0.7
    tops = np.arange(-pitch * (0.15 + offset / 2), size.imag - OVERLAP * VIEW_UM.imag, pitch)
    return [
        (complex(right, y), complex(left, y)) if n % 2 else (complex(left, y), complex(right, y))
        for n, y in enumerate(tops)
    ]


def _stopping(rows: Sequence[tuple[complex, complex]]) -> Iterator[Pose]:
    count = int(abs(rows[0][1] - rows[0][0]) / (VIEW_UM.real * (1 - OVERLAP))) + 2
    stops = (at / UM_PER_PX for row in rows for at in np.linspace(*row, count))
    return by_hand((Pose(at.real, at.imag) for at in stops), 3, 2)


def _swept(screener: Screener, mosaic: Mosaic, poses: Iterable[Pose], exposure_s: float) -> Swept:
    said: list[bool] = []

    def watched() -> Iterator[Pose]:
        for pose in poses:
            yield pose
            said.append(sweep.view.advice in (advice.SLOW_DOWN, advice.REFOCUS))

    rig = WatchedRig(mosaic, watched())
    rig.exposure_s, setup = exposure_s, Setup.calibrated(rig.calibration(), origin=rig.origin)
    with scratch_store() as store, opened(rig):
        with begin_scan(store, "benchmark", setup, screener.bundle) as scan:
            slide = (sweep := Sweep(scan, rig, screener)).run()
        frames = list(screened(store, scan.slide_id))
        kept = [rig.rectangle(frame.source) for frame in frames]
        errors = map_errors(store, scan.slide_id, (corner for corner, _ in kept))
    smear = squares(mosaic, ((corner_um(tile), TILE_UM) for tile in mosaic.tiles))
    passed = smear & squares(mosaic, ((complex(p.x, p.y) * UM_PER_PX, VIEW_UM) for p in rig.shown))
    covered = (squares(mosaic, kept) & passed).sum() / passed.sum()
    seconds, warned = len(rig.shown) * FRAME_S, float(np.mean(said))
    return Swept(
        covered, slide.cell_count, len(frames), rig.flagged(frames), seconds, warned, errors
    )


def hand_rows(
    screener: Screener, mosaic: Mosaic, table: Path, speeds: Sequence[int], exposure_s: float
) -> Iterator[list[str]]:
    abnormal = mosaic.abnormal_nuclei(table)

    def flagged(swept: Swept) -> np.ndarray:
        return np.asarray((abs(abnormal[:, None] - swept.flags) < SAME_NUCLEUS_UM).any(axis=1))

    def row(name: str, swept: Swept, pace: str = "") -> list[str]:
        kept, known = (flagged(swept) & flagged(still)).sum(), flagged(still).sum()
        return [
            name,
            pace,
            f"{swept.covered:.1%}",
            f"{swept.cells} ({swept.cells / still.cells - 1:+.1%})",
            f"{kept} of {known} ({kept / known:.1%})",
            str(swept.fields),
            f"{swept.warned:.0%}" if pace else "",
            str(swept.errors),
        ]

    still = _swept(screener, mosaic, _stopping(_rows(mosaic, 0)), exposure_s)
    yield row("Stopping on each field", still)
    again = _swept(screener, mosaic, _stopping(_rows(mosaic, 0.6)), exposure_s)
    yield row("Stopping elsewhere", again)
    way = [end for ends in _rows(mosaic, 0.3) for end in ends]
    for speed in speeds:
        swept = _swept(
            screener, mosaic, never_stopping(way, speed, UM_PER_PX, LEFT_OF_FOCUS), exposure_s
        )
        yield row(f"{speed} µm a second", swept, f"{60 * mosaic.area_mm2 / swept.seconds:.1f}")
