"""Time and memory in a very long sweep, and with very large frames."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

from benchmarks.speed.runs import Job, Moment, scratch
from benchmarks.speed.tables import print_table
from edge.cli import options
from edge.imaging.folders import images_in

# Stretched by these, across and down, a field is new ground and still looks like a smear. Its
# landmarks resemble those of its other versions, which is harder on registration than real life.
STRETCHES = (1.0, 1.04, 1.08, 1.12)
VERSIONS = list(product(STRETCHES, STRETCHES, (False, True)))
SHRINK = 2
# The Raspberry Pi HQ camera's full size.
LARGE_SIZE, LARGE_FRAMES = (4056, 3040), 4

folder = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
scale = click.option("--um-per-px", type=float, required=True)


def _write_sweep(paths: Sequence[Path], count: int, out: Path) -> None:
    """At half size, to spare the disk: the area, landmarks and cells are those of a whole field."""
    if count > len(paths) * len(VERSIONS):
        raise click.ClickException(f"That needs {-(-count // len(VERSIONS))} fields or more.")
    rng = np.random.default_rng(0)
    for first, path in enumerate(paths[:count]):
        with Image.open(path) as field:
            size = (field.width // SHRINK, field.height // SHRINK)
            numbers = range(first, count, len(paths))
            for number, version in zip(numbers, rng.permutation(len(VERSIONS)), strict=False):
                across, down, mirrored = VERSIONS[version]
                box = (0, 0, field.width / across, field.height / down)
                picture = field.resize(size, Image.Resampling.HAMMING, box)
                picture = ImageOps.mirror(picture) if mirrored else picture
                picture.save(out / f"{number:06}.jpg", quality=90)


def _stretch(first: Moment, last: Moment, fields: int, peak_mb: float) -> np.ndarray:
    seconds = np.array([last.seconds - first.seconds, last.cpu_seconds - first.cpu_seconds])
    return np.append(seconds / fields * 1e3, peak_mb)


@click.command()
@folder
@scale
@options.bundle
@options.threads
@click.option("--fields", type=click.IntRange(20), default=3500, show_default=True)
def long(folder: Path, um_per_px: float, bundle_path: Path, threads: int, fields: int) -> None:
    """Compare the last tenth of a long sweep with its first."""
    with scratch() as sweep:
        _write_sweep(images_in(folder), fields, Path(sweep))
        run = Job([Path(sweep)], um_per_px * SHRINK, bundle_path, threads).run()
    at, tenth = run.moments, fields // 10
    early = _stretch(at[0], at[tenth - 1], tenth - 1, at[tenth - 1].peak_mb)
    late = _stretch(at[fields - tenth], at[fields - 1], tenth - 1, run.peak_mb)
    print_table(
        f"{run.fields} of {fields} fields screened, with {run.cells} cells",
        ["Fields", "ms a field", "CPU ms a field", "Peak MB"],
        [
            [f"1 to {tenth}", *(f"{figure:.1f}" for figure in early)],
            [f"{fields - tenth + 1} to {fields}", *(f"{figure:.1f}" for figure in late)],
            ["Change", *(f"{change:+.0%}" for change in late / early - 1)],
        ],
    )


def _write_large(paths: Sequence[Path], side: int, out: Path) -> None:
    """Mosaics of `side` × `side` fields."""
    width, height = (-(-length // side) for length in LARGE_SIZE)
    for number in range(LARGE_FRAMES):
        frame = Image.new("RGB", LARGE_SIZE)
        for at, (x, y) in enumerate(product(range(side), repeat=2), number * side**2):
            with Image.open(paths[at % len(paths)]) as field:
                frame.paste(field.resize((width, height)), (x * width, y * height))
        frame.save(out / f"{number}.jpg", quality=90)


@click.command()
@folder
@scale
@options.bundle
@options.threads
def large(folder: Path, um_per_px: float, bundle_path: Path, threads: int) -> None:
    """Screen frames of 12 megapixels, as from objectives of 60× down to 4×."""
    paths = images_in(folder)
    with Image.open(paths[0]) as field:
        field_um = field.width * um_per_px

    def rows() -> Iterator[list[str]]:
        for side in (1, 2, 3, 4, 5, 6, 8, 12):
            with scratch() as frames:
                _write_large(paths, side, Path(frames))
                fine = side * field_um / LARGE_SIZE[0]
                run = Job([Path(frames)], fine, bundle_path, threads).run()
            each = (f"{run.cells / LARGE_FRAMES:.0f}", f"{run.seconds / LARGE_FRAMES:.2f}")
            yield [f"{fine:.3f}", *each, f"{run.peak_mb:.0f}"]

    title = f"{LARGE_FRAMES} frames of {LARGE_SIZE[0]} × {LARGE_SIZE[1]}, --threads {threads}"
    print_table(title, ["µm per pixel", "Cells a frame", "s a frame", "Peak MB"], rows())
