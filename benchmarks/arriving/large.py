"""A whole process of `edge-screen run` on scanners' files that are covered with real fields."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks.arriving.writing import write_svs
from benchmarks.whole_smear.mosaic import SIZE, UM_PER_PX, Mosaic

HEADINGS = ("Pixels a side", "mm²", "Fields", "Gaps", "Cells", "Time", "Processor time", "Peak MB")


def slide_file(paths: Sequence[Path], folder: Path, side: int) -> Path:
    if not (path := folder / f"{side}.svs").exists():
        folder.mkdir(parents=True, exist_ok=True)
        columns, down = (math.ceil(side / each) for each in SIZE)
        mosaic = Mosaic(paths, columns, down, held=3 * columns)
        write_svs(folder / "unfinished", mosaic, (side, side), UM_PER_PX, (1, 4)).rename(path)
    return path


def rows(paths: Sequence[Path], folder: Path, side: int, threads: int) -> Iterator[list[str]]:
    # Written elsewhere, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        sides = round(side / 10**0.5), side
        files = {each: pool.submit(slide_file, paths, folder, each).result() for each in sides}
    first = None
    for each, path in files.items():
        run = (
            sys.executable,
            "-m",
            "edge",
            "run",
            path,
            "--slide=A",
            f"--threads={threads}",
            "--json",
        )
        with TemporaryDirectory(dir=folder) as data, TemporaryFile() as said:
            start = time.perf_counter()
            process = subprocess.Popen(
                run, stdout=said, env=os.environ | {"EDGE_SCREEN_DATA": data}
            )
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            times = time.perf_counter() - start, used.ru_utime + used.ru_stime
            said.seek(0)
            fields = sum((last := json.loads(line)).get("status") == "screened" for line in said)
        first = first or times
        yield [
            f"{each:,}",
            *map(str, (round(last["area_mm2"], 1), fields, last["gap_count"], last["cell_count"])),
            *(f"{now / then:.1f}" for now, then in zip(times, first, strict=True)),
            f"{used.ru_maxrss * 1.024 / 1000:.0f}",
        ]
