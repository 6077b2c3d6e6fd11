"""The instructions that a bundle's models, and a whole run, take on a Raspberry Pi's cores.

Counts are not times: they know nothing of caches, of memory, or of how long an instruction takes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.speed import schemes
from benchmarks.speed.crops import sample_crops
from benchmarks.speed.emulation.qemu import CORES, Emulator
from benchmarks.speed.emulation.symbols import Place
from benchmarks.speed.tables import print_table
from convert.data.layouts import read_datasets
from edge.bundle.files import Bundle, load_bundle
from edge.cli import options

Counts = Mapping[Place, float]
SCHEMES = ("int8", "dynamic-range", "float16")
# The values that int8 is calibrated on do not change which kernels run.
CALIBRATION_CELLS = 8
# A kernel or library with less of the count than this is not named.
LEAST_SHARE = 0.05


class Model(NamedTuple):
    name: str
    scheme: str
    file: Path
    batch: int = 1


def kernel(place: Place) -> str:
    """Its number types, its operation and its instruction set, without the tile's size."""
    if found := re.match(r"xnn_(\w+?)(?:_minmax\w*?)?_ukernel\w*?__(\w+)", place.function):
        return f"{found[1]} {re.sub(r'^asm_aarch64_|_(ld|u|acc)[0-9].*|_prfm', '', found[2])}"
    if found := re.match(r"kai_run_(matmul|[lr]hs_[a-z_]*pack)\w*?(_neon\w*)?$", place.function):
        return f"KleidiAI {found[1]}{(found[2] or '').replace('_', ' ', 1)}"
    if place.function.startswith("xnn_"):
        return "XNNPACK's own loops"
    return "LiteRT, outside XNNPACK" if "tflite" in place.function else library(place)


def library(place: Place) -> str:
    return re.split(r"[-.]", place.library)[0] or "unknown"


def shares(counts: Counts, group: Callable[[Place], str]) -> str:
    total, groups = sum(counts.values()), Counter[str]()
    for place, count in counts.items():
        groups[group(place)] += round(count)
    return ", ".join(
        f"{name} {count / total:.0%}"
        for name, count in groups.most_common()
        if count >= LEAST_SHARE * total
    )


def _millions(counts: Counts) -> str:
    return f"{sum(counts.values()) / 1e6:.2f}"


def _models(folder: Path, bundle: Bundle, cache: Path, batch: int) -> Iterator[Model]:
    manifest = bundle.manifest
    for spec in manifest.members:
        for size in sorted({1, batch}):
            yield Model(spec.name, f"{spec.scheme}, as bundled", folder / spec.file, size)
        for scheme in SCHEMES:
            yield Model(spec.name, scheme, schemes.file(cache, bundle, spec.file, scheme))
    if finder := manifest.finder:
        yield Model("finder", f"{finder.scheme}, as bundled", folder / finder.file)
    if manifest.fmmn:
        yield Model("FMMN", "as bundled", folder / manifest.fmmn.file)


def _print_models(emulator: Emulator, models: Sequence[Model]) -> None:
    counted = emulator.invocations([(model.file, model.batch) for model in models])
    print_table(
        f"{emulator.core.name}: millions of instructions for a cell, or for a tile of the finder",
        ["Model", "Scheme", "Batch", "Millions", "Kernels"],
        (
            [model.name, model.scheme, str(model.batch), _millions(counts), shares(counts, kernel)]
            for model, counts in zip(models, counted, strict=True)
        ),
    )


def _print_runs(emulators: Sequence[Emulator], images: list[Path], given: list[object]) -> None:
    counted = ((each.core.name, each.fields(images, given)) for each in emulators)
    print_table(
        f"A run of {len(images) - 1} fields on one thread: millions of instructions a field",
        ["Core", "Millions", "Libraries"],
        ([core, _millions(counts), shares(counts, library)] for core, counts in counted),
    )


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--um-per-px", type=float, required=True)
@options.bundle
@schemes.cache_option
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="FOLDER/run-bookworm-arm64/root, as firmware_scripts/check_arm64.sh leaves it.",
)
@click.option(
    "--qemu",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="A qemu-aarch64, 9.0 to 10.2, that takes plugins: conda-forge's qemu-execve-aarch64.",
)
@click.option("--batch", type=click.IntRange(1), default=8, help="Also count batches of so many.")
@click.option(
    "--fields", type=click.IntRange(0), default=0, help="Also count a whole run on so many."
)
def instructions(
    folder: Path,
    um_per_px: float,
    bundle_path: Path,
    cache: Path,
    root: Path,
    qemu: Path,
    batch: int,
    fields: int,
) -> None:
    """Count instructions as a Pi 4's and a Pi 5's core, with a folder of labelled fields.

    This needs a C compiler and readelf.
    """
    bundle = load_bundle(bundle_path)
    images = sorted(field.path.resolve() for field in read_datasets([folder], [um_per_px]).fields)
    if fields >= len(images):
        raise click.UsageError(f"{folder} has {len(images)} fields, and one is not counted.")
    crops = sample_crops(folder, um_per_px, bundle.manifest.crop_um, CALIBRATION_CELLS)
    schemes.prepare(cache, bundle, SCHEMES, crops)
    click.echo("Counts are not times. They leave out caches, memory and what an instruction costs.")
    emulators = [Emulator(qemu, root, core) for core in CORES]
    for emulator in emulators:
        _print_models(emulator, [*_models(bundle_path, bundle, cache, batch)])
    if fields:
        chosen = [images[n * len(images) // (fields + 1)] for n in range(fields + 1)]
        given = ["--slide", "count", "--um-per-px", um_per_px, "--bundle", bundle_path.resolve()]
        _print_runs(emulators, chosen, [*given, "--json"])
