"""`edge-screen run` as a process of its own, watched from outside."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.released import ROOT


@dataclass(frozen=True)
class Moment:
    """The process when it printed a line."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Run:
    """`seconds` runs from before its start to after its exit. `moments` has one for each line."""

    seconds: float
    moments: Sequence[Moment]
    fields: int
    cells: int
    cleared: int
    notes: str

    @property
    def peak_mb(self) -> float:
        return max(moment.peak_mb for moment in self.moments)


@dataclass(frozen=True)
class Job:
    sources: Sequence[Path]
    um_per_px: float
    bundle: Path
    threads: int = 1
    all_models: bool = False
    python: str = sys.executable
    checkout: Path = ROOT

    def run(self, module: str = "edge") -> Run:
        command = [self.python, "-m", module, "run", *(str(p.resolve()) for p in self.sources)]
        command += ["--slide", "benchmark", "--um-per-px", str(self.um_per_px), "--json"]
        command += ["--bundle", str(self.bundle.resolve()), "--threads", str(self.threads)]
        return _watch(command + ["--all-models"] * self.all_models, self.checkout)


def catch_up(waiting: Path, threads: int) -> Run:
    """`edge-screen catch-up`, on a copy of that data folder."""
    command = [sys.executable, "-m", "edge", "catch-up", "--json", "--threads", str(threads)]
    return _watch(command, ROOT, waiting)


def scratch() -> TemporaryDirectory[str]:
    """Not in the system's temporary folder, which may be in memory."""
    return TemporaryDirectory(prefix=".benchmark-", dir=Path.cwd())


def _moment(pid: int, start: float) -> Moment:
    """Not by `getrusage`, since there a child's peak memory starts from its parent's."""
    seconds, folder = time.perf_counter() - start, Path("/proc", str(pid))
    ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text()) or [0]
    cpu_seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Moment(seconds, cpu_seconds, int(peak_kb[0]) * 1024 / 1e6)


def _watch(command: Sequence[str], checkout: Path, data: Path | None = None) -> Run:
    with scratch() as folder, open(Path(folder, "stderr"), "w+") as stderr:
        if data:
            shutil.copytree(data, folder, dirs_exist_ok=True)
        # An installed package has its bytecode, so a checkout may keep its own.
        environment = os.environ | {"EDGE_SCREEN_DATA": folder, "PYTHONDONTWRITEBYTECODE": ""}
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, cwd=checkout, env=environment
        ) as process:
            lines = [(line, _moment(process.pid, start)) for line in process.stdout or ()]
        seconds = time.perf_counter() - start
        stderr.seek(0)
        notes = stderr.read()
    if process.returncode:
        raise click.ClickException(f"The run failed: {notes}")
    frames = [json.loads(line) for line, _ in lines[:-1]]
    cells = [cell for frame in frames for cell in frame["cells"]]
    fields = sum(frame["status"] == "screened" for frame in frames)
    cleared = sum(not cell["members"] for cell in cells)
    return Run(seconds, [moment for _, moment in lines], fields, len(cells), cleared, notes)


def numpy_import_seconds(python: str, repeats: int = 5) -> float:
    """Of a process that does nothing else, since the first result's time is a process's too."""

    def once() -> float:
        start = time.perf_counter()
        subprocess.run([python, "-c", "import numpy"], check=True)
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))
