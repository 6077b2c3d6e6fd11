"""Sweep slide after slide on a faulty simulated camera, watching memory and counting frames.

    python -m benchmarks.soak [--frames 20000] [--bundle PATH] [--seed 0]

Every stop of the stage must give exactly one stored frame, which is not screened if the stop had a
fault. Frames that are kept before the stage rests are counted apart. The exit status is 1 if a
stop does not, if `verify` finds anything, or if resident memory or open files grow after the first
quarter. Frames and the default bundle are tiny. It needs Linux.
"""

import argparse
import ctypes
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.released import RELEASED
from edge.base.records import Frame, Status
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.capture.simulator import Fault, Pose, SimulatedRig, by_hand, raster
from edge.capture.source import Shot, opened
from edge.imaging.pixels import Pixels
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning.scan import begin_scan
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.store import Store

BUNDLE = RELEASED / "bundle"
SIZE, REDUCTION = (256, 192), 2
STOPS = raster(8, 6, SIZE)
RESTING, MOVING = 3, 2
FAULTY_SHARE = 0.25
# A leak of one kilobyte a stored frame would exceed this in a full soak.
ALLOWED_GROWTH_MB = 3.0


def draw_slide() -> Pixels:
    width = SIZE[0] + round(max(stop.x for stop in STOPS))
    height = SIZE[1] + round(max(stop.y for stop in STOPS))
    smear = draw_smear(width * REDUCTION, height * REDUCTION, seed=0)
    return np.asarray(Image.fromarray(smear.pixels).reduce(REDUCTION))


def route(rng: random.Random) -> Iterator[Pose]:
    """Some stops meet a fault before they come right, and the last returns to the first."""
    for stop in (*STOPS, STOPS[0]):
        if rng.random() < FAULTY_SHARE:
            yield replace(stop, fault=rng.choice(list(Fault)))
        yield stop


class NamingRig(SimulatedRig):
    """A shot is named for whether the stage has come to rest, and for any fault."""

    _last: Pose | None = None
    _times = 0

    def _shot(self, pose: Pose) -> Shot:
        self._last, self._times = pose, self._times + 1 if pose == self._last else 1
        name = ("stop" if self._times == RESTING else "moving") + " faulty" * bool(pose.fault)
        return replace(super()._shot(pose), source=name)


class Bench:
    def __init__(self, folder: Path, screener: Screener) -> None:
        self._folder, self._screener, self._glass = folder, screener, draw_slide()
        self.taken = 0
        self.fates: Counter[str] = Counter()
        self.complaints: list[str] = []

    def scan(self, slide: str, stops: list[Pose]) -> None:
        poses = list(by_hand(stops, RESTING, MOVING))
        frames = self._sweep(slide, poses)
        with (store := Store(self._folder)).connected():
            stored, finished = (
                [*store.frames.of_slide(store.slides.id_of(slide))],
                store.slides.get(store.slides.id_of(slide)).finished,
            )
        seen = [stop for stop in stops if stop.fault is not Fault.HANG]
        at_stops = [frame for frame in stored if frame.source.startswith("stop")]
        if stored != frames or len(at_stops) != len(seen) or not finished:
            counts = f"{len(seen)} stops, {len(frames)} frames reported and {len(stored)} stored"
            self.complaints.append(f"{slide} has {counts}.")
        self.complaints += [
            f"{slide} had a faulty frame screened: {frame.source}."
            for frame in stored
            if "faulty" in frame.source and frame.status is Status.SCREENED
        ]
        hangs = len(stops) - len(seen)
        self.fates.update(f"stored as {frame.status}" for frame in at_stops)
        self.fates["stored before resting"] += (between := len(stored) - len(at_stops))
        self.fates["stage coming to rest"] += len(seen) * (RESTING - 1) - between
        self.fates["stage moving"] += len(poses) - hangs - len(seen) * RESTING
        self.fates["camera hung"] += hangs

    def _sweep(self, slide: str, poses: list[Pose]) -> list[Frame]:
        def counted(pose: Pose) -> Pose:
            self.taken += 1
            return pose

        frames: list[Frame] = []
        rig = NamingRig(self._glass, UM_PER_PX * REDUCTION, map(counted, poses), SIZE)
        setup = Setup(rig.um_per_px, origin=rig.origin)
        with (
            opened(rig),
            begin_scan(Store(self._folder), slide, setup, self._screener.bundle) as scan,
        ):
            Sweep(scan, rig, self._screener, reopening_wait_s=0).run(frames.append)
        return frames


def resident_mb() -> float:
    """Without mapped files, or what is free and only kept by the allocator."""
    ctypes.CDLL(None).malloc_trim(0)
    resident, of_files = map(int, Path("/proc/self/statm").read_text().split()[1:3])
    return (resident - of_files) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    parser.add_argument("--bundle", type=Path, default=BUNDLE)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, memory, files = random.Random(options.seed), list[float](), list[int]()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), Screener(load_bundle(options.bundle)))
        while bench.taken < options.frames:
            bench.scan(f"S{len(memory) + 1}", list(route(rng)))
            memory.append(resident_mb())
            files.append(len(os.listdir("/proc/self/fd")))
        with (store := Store(Path(folder))).connected():
            complaints = [*bench.complaints, *map(str, store.audit().problems)]
    warm = len(memory) // 4
    print(f"{bench.taken} frames of {len(memory)} slides")
    for fate, count in bench.fates.most_common():
        print(f"  {fate:22}{count:6}")
    print(
        f"Resident memory: {memory[warm]:.1f} MB after a quarter, at most {max(memory[warm:]):.1f}"
        f" MB since, {memory[-1]:.1f} MB at the end. Open files: {files[warm]}, then {files[-1]}."
    )
    print("MB along the way:", *(f"{mb:.1f}" for mb in memory[:: max(1, len(memory) // 12)]))
    if bench.fates.total() != bench.taken:
        complaints.append(f"{bench.fates.total()} frames are accounted for.")
    if max(memory[warm:]) - memory[warm] > ALLOWED_GROWTH_MB or files[-1] > files[warm]:
        complaints.append("Memory or open files grow.")
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
