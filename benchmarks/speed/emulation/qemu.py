"""An Arm root's Python under qemu, as one of a Raspberry Pi's cores, with count.c counting."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.speed.emulation import guest
from benchmarks.speed.emulation.symbols import AddressMap, Place

CHECKOUT = Path(__file__).parents[3]
HWCAP_ASIMDDP = 1 << 20


@dataclass(frozen=True)
class Core:
    """`name` is qemu's, and `part` is the number by which XNNPACK knows it in /proc/cpuinfo."""

    name: str
    part: int
    dot_product: bool

    def check(self, cpuinfo: str, hwcap: int) -> None:
        """An older qemu shows the host's /proc/cpuinfo, and XNNPACK then picks other kernels."""
        parts = {int(part, 16) for part in re.findall(r"CPU part\s*: (\w+)", cpuinfo)}
        if parts != {self.part} or bool(hwcap & HWCAP_ASIMDDP) != self.dot_product:
            raise click.ClickException(f"The emulated program did not see a {self.name}.")


# Of the Raspberry Pi 4 and 5.
CORES = (Core("cortex-a72", 0xD08, False), Core("cortex-a76", 0xD0B, True))


def _call(command: Sequence[object], environment: Mapping[str, str] | None = None) -> str:
    words = [*map(str, command)]
    try:
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
    except OSError as error:
        raise click.ClickException(f"{words[0]} cannot be run: {error.strerror}.") from error
    if done.returncode:
        raise click.ClickException(f"{Path(words[0]).name} failed: {done.stderr[-2000:]}")
    return done.stdout


def count_blocks(
    qemu: Path, arguments: Sequence[object], environment: Mapping[str, str] | None = None
) -> list[Counter[int]]:
    """Instructions by address, from the start to the first mark, and so on to the exit."""
    if "-plugin" not in _call([qemu, "-h"]):
        raise click.ClickException(
            f"{qemu} takes no plugins, as no static build does. conda-forge's"
            " qemu-execve-aarch64 takes them."
        )
    with TemporaryDirectory() as folder:
        plugin, out = Path(folder, "count.so"), Path(folder, "counts")
        _call(["cc", "-O2", "-shared", "-fPIC", "-o", plugin, Path(__file__).with_name("count.c")])
        _call([qemu, "-plugin", f"{plugin},out={out}", *arguments], environment)
        counts: list[Counter[int]] = [Counter()]
        for line in out.read_text().splitlines():
            if line:
                address, count = map(int, line.split())
                counts[-1][address] += count
            else:
                counts.append(Counter())
    return counts[:-1]


@dataclass(frozen=True)
class Emulator:
    """The libraries are those installed in `root`, and edge-screen itself is this checkout."""

    qemu: Path
    root: Path
    core: Core

    def _packages(self) -> Path:
        """`current` is a link that holds only inside the root."""
        current = self.root / "opt/edge-screen/current"
        release = (
            self.root / str(current.readlink()).lstrip("/") if current.is_symlink() else current
        )
        for packages in release.glob("venv/lib/python3*/site-packages"):
            return packages
        raise click.ClickException(
            f"edge-screen is not installed in {self.root}: make a root with"
            " firmware_scripts/check_arm64.sh."
        )

    def _run(self, *words: object) -> list[Counter[Place]]:
        with TemporaryDirectory() as folder:
            report, root = Path(folder, "report"), self.root.resolve()
            environment = {
                "PYTHONPATH": f"{CHECKOUT}:{self._packages().resolve()}",
                "PYTHONHASHSEED": "0",
                # Compiling a module would be counted in one run and not in the next.
                "PYTHONDONTWRITEBYTECODE": "1",
                "LANG": "C.UTF-8",
                "HOME": folder,
                "EDGE_SCREEN_DATA": f"{folder}/data",
            }
            python = [root / "usr/bin/python3", "-P", guest.__file__, report, *words]
            machine = ["-cpu", self.core.name, "-L", root]
            counts = count_blocks(self.qemu, [*machine, *python], environment)
            seen = json.loads(report.read_text())
        self.core.check(seen["cpuinfo"], seen["hwcap"])
        return [*map(AddressMap(seen["self/maps"]).by_place, counts)]

    def invocations(self, models: Sequence[tuple[Path, int]]) -> list[dict[Place, float]]:
        """For each file and batch size, the instructions that one sample takes."""
        counts = self._run("models", *(f"{file.resolve()}:{batch}" for file, batch in models))
        return [
            _each(twice, once, guest.INVOCATIONS * batch)
            for (_, batch), once, twice in zip(models, counts[1::3], counts[2::3], strict=True)
        ]

    def fields(self, images: Sequence[Path], options: Sequence[object]) -> dict[Place, float]:
        """What `edge-screen run` takes for each image after the first, on one thread."""
        first, everything = (
            sum(self._run("edge", "run", *chosen, *options, "--threads", 1), Counter[Place]())
            for chosen in (images[:1], images)
        )
        return _each(everything, first, len(images) - 1)


def _each(more: Counter[Place], fewer: Counter[Place], extra: int) -> dict[Place, float]:
    return {place: (more[place] - fewer[place]) / extra for place in more | fewer}
