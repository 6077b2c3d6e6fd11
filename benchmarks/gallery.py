"""How many of a gallery's first 30 tiles repeat an earlier one, judged by their pictures alone.

python -m benchmarks.gallery DATA [--sheets FOLDER]
"""

import argparse
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.imaging.shown_crops import OUTSIDE_THE_FIELD
from edge.rules.gallery import ROW_LENGTH, SCREEN_LENGTH
from edge.station.station import Station

SIDE_PX = 96
# A tile repeats another if so much of its middle is found in the other, at any of these turns.
MIDDLE_UM = 28
TURNS = range(0, 360, 10)
ALIKE = 0.9
# Finer than a cell's outline, or any two round cells would be alike.
DETAIL_UM = 2.5


def slides(data: Path) -> Iterator[tuple[str, list[Path], float]]:
    yield "cric", sorted((data / "cric/images").iterdir()), 0.228
    yield "sipakmed", sorted((data / "sipakmed").glob("*/*/*.jpg")), 0.177
    for folder in sorted((data / "lbc").glob("*/*")):
        yield f"{folder.parent.name}-{folder.name}", [folder], 0.47


def _detail(picture: Image.Image) -> np.ndarray:
    pixels = np.asarray(picture.resize((SIDE_PX, SIDE_PX), Image.Resampling.BOX), np.float32)
    grey = pixels.mean(axis=2)
    detail = grey - cv2.GaussianBlur(grey, (0, 0), DETAIL_UM * SIDE_PX / WHOLE_CELL_UM)
    outside = (abs(pixels - OUTSIDE_THE_FIELD) < 2).all(axis=2).astype(np.uint8)
    outside = cv2.dilate(cv2.erode(outside, np.ones((5, 5))), np.ones((17, 17)))
    return np.where(outside, 0, detail).astype(np.float32)


def repeats(pictures: Sequence[Image.Image]) -> list[tuple[int, int]]:
    """Each tile that repeats an earlier one, with that one. They are counted from 1."""
    details, found = [*map(_detail, pictures)], []
    rim = round(SIDE_PX * (1 - MIDDLE_UM / WHOLE_CELL_UM) / 2)
    for at, detail in enumerate(details):
        turns = (cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), turn, 1) for turn in TURNS)
        middles = [cv2.warpAffine(detail, turn, detail.shape)[rim:-rim, rim:-rim] for turn in turns]
        for earlier, other in enumerate(details[:at]):
            if any(cv2.matchTemplate(other, m, cv2.TM_CCOEFF_NORMED).max() > ALIKE for m in middles):
                found.append((at + 1, earlier + 1))
                break
    return found


def _sheet(pictures: Sequence[Image.Image], side: int = 160) -> Image.Image:
    sheet = Image.new("RGB", (ROW_LENGTH * side, SCREEN_LENGTH // ROW_LENGTH * side), "white")
    for at, picture in enumerate(pictures):
        corner = at % ROW_LENGTH * side, at // ROW_LENGTH * side
        sheet.paste(picture.resize((side - 2, side - 2)), corner)
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sheets", type=Path, help="save each first screen here, to look at")
    options, totals = parser.parse_args(), np.zeros(3, int)
    print("| Slide | Repeats among the 30 most abnormal cells | Among the first screen's tiles |")
    for name, images, um_per_px in slides(options.data):
        with TemporaryDirectory() as folder, (station := Station(folder)).connected():
            station.scanning.scan(name, images, um_per_px=um_per_px)
            review = station.review
            leads = [tile.cells[0] for tile in review.gallery(name).first_screen]
            ranked, tiles = (
                [Image.open(io.BytesIO(review.cell_picture(cell))) for cell in cells]
                for cells in (review.ranking(name)[:SCREEN_LENGTH], leads)
            )
        if options.sheets:
            options.sheets.mkdir(parents=True, exist_ok=True)
            _sheet(tiles).save(options.sheets / f"{name}.jpg", quality=90)
        before, now = repeats(ranked), repeats(tiles)
        totals += 1, len(before), len(now)
        print(f"| {name} | {len(before)} | {len(now)} {now or ''} |", flush=True)
    print("| All {} | {} | {} |".format(*totals))


if __name__ == "__main__":
    main()
