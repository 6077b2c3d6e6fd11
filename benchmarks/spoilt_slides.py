"""What becomes of a healthy slide when high-grade fields are added to it, carelessly captured.

python -m benchmarks.spoilt_slides DATA/cric
"""

import csv
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.spoiling import defocused, stamped, through_eyepiece
from edge import Origin, Slide, SourceField, Station
from edge.imaging.decoding import read_image
from edge.imaging.pixels import Pixels
from edge.rules.wording import causes

UM_PER_PX = 0.228
HIGH_GRADE, NORMAL = ("ASC-H", "HSIL", "SCC"), "Negative for intraepithelial lesion"
Shot = Callable[[Pixels], np.ndarray]


def _blurred(um: float) -> Shot:
    return partial(defocused, sigma_px=um / UM_PER_PX)


TAKES: dict[str, tuple[Shot, ...]] = {
    "sharp": (np.copy,),
    "blurred": (_blurred(1.3),),
    "blurred, then sharp": (_blurred(1.3), np.copy),
    "soft": (_blurred(0.8),),
    "soft, then sharp": (_blurred(0.8), np.copy),
    "half size": (lambda pixels: cv2.resize(pixels, None, None, 0.5, 0.5, cv2.INTER_AREA),),
    "eyepiece": (lambda pixels: through_eyepiece(pixels, np.random.default_rng(0))[0],),
    "stamped": (lambda pixels: stamped(pixels, np.random.default_rng(0))[0],),
    "red and blue swapped": (lambda pixels: pixels[..., ::-1],),
    "swapped, then right": (lambda pixels: pixels[..., ::-1], np.copy),
    "soft, then swapped": (_blurred(0.8), lambda pixels: pixels[..., ::-1]),
}
# None of these is taken for a field seen before, so a few fields make an adequate slide.
MIRRORS: tuple[Shot, ...] = (
    np.copy,
    np.fliplr,
    lambda pixels: cv2.resize(pixels, None, None, 1.08, 0.92),
    lambda pixels: cv2.resize(np.fliplr(pixels), None, None, 1.08, 0.92),
)


@dataclass
class Shots:
    shots: Sequence[tuple[Path, Shot]]
    origin, um_per_px = Origin.FILES, UM_PER_PX

    def __len__(self) -> int:
        return len(self.shots)

    def __iter__(self) -> Iterator[SourceField]:
        for at, (path, shot) in enumerate(self.shots):
            yield SourceField(f"{at} {path.name}", partial(_taken, path, shot), 1.4)


def _taken(path: Path, shot: Shot) -> Pixels:
    return shot(read_image(path))


def fields_of(cric: Path) -> tuple[list[Path], list[Path]]:
    """Those with no abnormal label, and the others from the most high-grade nuclei down."""
    with (cric / "classifications.csv").open(newline="", encoding="utf-8") as table:
        rows = [(row["image_filename"], row["bethesda_system"]) for row in csv.DictReader(table)]
    healthy = {name for name, _ in rows} - {name for name, label in rows if label != NORMAL}
    worst = Counter(name for name, label in rows if label in HIGH_GRADE).most_common()
    images = cric / "images"
    return [images / name for name in sorted(healthy)], [images / name for name, _ in worst]


def scan(
    station: Station, case: str, healthy: Sequence[tuple[Path, Shot]], lesions: Sequence[Path]
) -> Slide:
    shots = [*healthy, *product(lesions, TAKES.get(case, ()))]
    return station.scanning.scan(case, Shots(shots), specimen="liquid-based")


@click.command()
@click.argument("cric", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(cric: Path) -> None:
    normal, lesions = fields_of(cric)
    healthy = [*product(normal, MIRRORS)]
    click.echo("| Ten fields added | Cells | Outcome | Score | Cause shown |")
    for case in ("none", *TAKES):
        with tempfile.TemporaryDirectory() as folder:
            slide = scan(Station(folder, threads=2), case, healthy, lesions[:10])
        cause = " ".join(causes(slide))
        click.echo(
            f"| {case} | {slide.cell_count} | {slide.outcome} | {slide.score:.3f} | {cause} |"
        )


if __name__ == "__main__":
    main()
