"""What a finished `run` stores for each mm², and how sharp the cells that it shows are.

python -m benchmarks.storage DATA [--against COMMIT]...

Sharpness is the PSNR of a cell's picture against the source's pixels. Each commit's store is shown
by this checkout's code, so that only what was stored is compared.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from benchmarks.released import ROOT, checkout
from edge.imaging.jpeg import picture_in
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.rules.gallery import SCREEN_LENGTH, Suspicion
from edge.rules.marks import CellKey
from edge.station.review import Review
from edge.station.station import Station
from edge.store.location import FILE_NAME

FLAGGED_CELLS = 100
NUCLEUS_UM = 20.0
ZOOM = 0.97
SHIFTS_PX = (-0.5, -0.25, 0, 0.25, 0.5)
COLUMNS = (
    *("Slide", "Code", "MB per mm²", "Fields", "Crops", "Other rows", "Slack"),
    *("Flagged cells, dB", "Their nuclei, dB", "Top unflagged tiles, dB"),
)


def _as_from_a_camera(images: Sequence[Path], folder: Path) -> list[Path]:
    """Resampled, since a JPEG that is compressed again on its own blocks loses unusually little."""
    copies = [folder / f"{image.stem}.png" for image in images]
    for image, copy in zip(images, copies, strict=True):
        pixels = cv2.resize(_pixels(str(image)), None, None, ZOOM, ZOOM, cv2.INTER_LANCZOS4)
        Image.fromarray(pixels).save(copy, compress_level=0)
    return copies


def slides(data: Path, work: Path) -> Iterator[tuple[str, list[Path], float]]:
    cric = sorted((data / "cric/images").iterdir())
    yield "CRIC", cric, 0.228
    yield "CRIC", random.Random(0).sample(cric, 50), 0.228
    yield "CRIC", random.Random(1).sample(cric, 20), 0.228
    yield "CRIC as PNG", _as_from_a_camera(random.Random(2).sample(cric, 30), work), 0.228 / ZOOM
    yield "SIPaKMeD", sorted(data.glob("sipakmed/*/*/*.jpg"))[::2], 0.177
    yield "SIPaKMeD normal", sorted(data.glob("sipakmed/im_Superficial*/*/*.jpg")), 0.177
    yield "LBC normal", sorted(data.glob("lbc/NILM/slide0*/*.jpg")), 0.47
    yield "LBC high-grade", sorted(data.glob("lbc/HSIL/*/*.jpg")), 0.47
    yield "LBC at full size, normal", sorted(data.glob("lbc-unaltered/NILM/*.jpg")), 0.16
    yield "LBC at full size", sorted(data.glob("lbc-unaltered/*/*.jpg")), 0.16


def _run(code: Path, folder: Path, images: Sequence[Path], um_per_px: float) -> None:
    command = [sys.executable, "-m", "edge", "run", *map(str, images), "--slide", "S"]
    command += ["--um-per-px", str(um_per_px), "--threads", "1"]
    variables = os.environ | {"EDGE_SCREEN_DATA": str(folder)}
    subprocess.run(command, cwd=code, env=variables, check=True, capture_output=True)


def mb_per_mm2(folder: Path) -> list[float]:
    """The whole data folder, which was empty before, and then its parts."""
    total = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        payloads = dict(db.execute("SELECT name, sum(payload) FROM dbstat GROUP BY name"))
        (area_mm2,) = db.execute("SELECT area_mm2 FROM slides").fetchone()
    fields, crops, rows = payloads["fields"], payloads["crops"], sum(payloads.values())
    sizes = total, fields, crops, rows - fields - crops, total - rows
    return [size / 1e6 / area_mm2 for size in sizes]


@lru_cache(1)
def _pixels(source: str) -> np.ndarray:
    with Image.open(source) as picture:
        return np.asarray(picture.convert("RGB"))


def psnr(review: Review, cell: CellKey) -> tuple[float, float]:
    """Of its whole picture and of the middle, as far as they lie within the field."""
    (found,) = review.cells([cell])
    field, shown = review.field(found.field_id), np.asarray(picture_in(review.cell_picture(cell)))
    side = len(shown)
    step = WHOLE_CELL_UM / field.um_per_px / side
    step = 1 if side == round(WHOLE_CELL_UM / field.um_per_px) else step
    offsets = (np.arange(side, dtype=np.float32) - side // 2 + 0.5) * step - 0.5
    xs, ys = np.meshgrid(found.cell.x + offsets, found.cell.y + offsets)
    # The grey beyond the edge rings for a block or so.
    rim = 16 * step
    inside = (xs >= rim) & (xs < field.width - rim) & (ys >= rim) & (ys < field.height - rim)
    # A picture that lies a fraction of a pixel aside is no less sharp for it.
    tries = (
        cv2.remap(_pixels(field.source), xs + across, ys + down, cv2.INTER_CUBIC)
        for across, down in product(SHIFTS_PX, repeat=2)
    )
    source = min(tries, key=lambda each: cv2.norm(each, shown, cv2.NORM_L2, inside.view(np.uint8)))
    errors = (source - shown.astype(float)) ** 2
    near = abs(offsets) * field.um_per_px < NUCLEUS_UM / 2
    whole, nucleus = (errors[part].mean() for part in (inside, inside & np.outer(near, near)))
    return 10 * np.log10(255**2 / whole), 10 * np.log10(255**2 / nucleus)


def sharpness(folder: Path) -> list[float]:
    with (station := Station(folder)).connected():
        review = station.review
        flagged = sorted(c.id for c in review.cells(review.ranking("S")) if c.cell.flagged)
        some = flagged[:: 1 + len(flagged) // FLAGGED_CELLS]
        tiles = review.gallery("S").kinds.get(Suspicion.UNFLAGGED, [])[:SCREEN_LENGTH]
        first = [tile.cells[0] for tile in tiles]
        of_flagged = np.mean([psnr(review, cell) for cell in some] or [(np.nan, np.nan)], axis=0)
        of_first = np.mean([psnr(review, cell)[0] for cell in first] or [np.nan])
        return [*of_flagged, float(of_first)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", action="append", default=[], metavar="COMMIT")
    options = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n|" + " --- |" * len(COLUMNS))
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        codes = {c: checkout(c, work / str(n)) for n, c in enumerate(options.against)}
        for slide, images, um_per_px in slides(options.data.resolve(), work):
            for name, code in (codes | {"This": ROOT}).items():
                with TemporaryDirectory() as folder:
                    _run(code, Path(folder), images, um_per_px)
                    figures = [f"{mb:.2f}" for mb in mb_per_mm2(Path(folder))]
                    figures += [f"{db:.1f}".replace("nan", "") for db in sharpness(Path(folder))]
                row = f"{slide}, {len(images)} fields", name, *figures
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
