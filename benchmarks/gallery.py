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
from edge.rules.gallery import ROW_LENGTH, SCREEN_LENGTH
from edge.rules.marks import CellKey
from edge.station.review import Review
from edge.station.station import Station

SIDE_PX = 96
# A tile repeats another if so much of its middle is found in the other, at any of these turns.
MIDDLE_UM = 28
TURNS = range(0, 360, 10)
ALIKE = 0.8
# Finer than a cell's outline, or any two round cells would be alike.
DETAIL_UM = 2.5


def slides(data: Path) -> Iterator[tuple[str, list[Path], float]]:
    yield "cric", sorted((data / "cric/images").iterdir()), 0.228
    yield "sipakmed", sorted((data / "sipakmed").glob("*/*/*.jpg")), 0.177
    for folder in sorted((data / "lbc").glob("*/*")):
        yield f"{folder.parent.name}-{folder.name}", [folder], 0.47


def _detail(review: Review, cell: CellKey) -> np.ndarray:
    """Nothing is left of the field's edge, which any two tiles may share."""
    (found,) = review.cells([cell])
    field, small = review.field(found.field_id), _picture(review, cell).convert("L")
    grey = np.asarray(small.resize((SIDE_PX, SIDE_PX), Image.Resampling.BOX), np.float32)
    offsets = (np.arange(SIDE_PX) / SIDE_PX - 0.5) * WHOLE_CELL_UM / field.um_per_px
    across, down = (
        abs(at + offsets - side / 2) < side / 2 - 2 / field.um_per_px
        for at, side in ((found.cell.x, field.width), (found.cell.y, field.height))
    )
    inside = np.outer(down, across).astype(np.float32)
    sigma = DETAIL_UM * SIDE_PX / WHOLE_CELL_UM
    blurred, weight = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (grey * inside, inside))
    # The correlation of a flat patch is undefined, and a little noise makes it 0.
    noise = np.random.default_rng(found.cell.x).normal(0, 0.3, grey.shape)
    return np.asarray((grey - blurred / np.maximum(weight, 1e-6)) * inside + noise, np.float32)


def _picture(review: Review, cell: CellKey) -> Image.Image:
    return Image.open(io.BytesIO(review.cell_picture(cell)))


def repeats(review: Review, cells: Sequence[CellKey]) -> list[tuple[int, int]]:
    """Each tile that repeats an earlier one, with that one. They are counted from 1."""
    details, found = [_detail(review, cell) for cell in cells], []
    rim = round(SIDE_PX * (1 - MIDDLE_UM / WHOLE_CELL_UM) / 2)
    for at, detail in enumerate(details):
        turns = (cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), turn, 1) for turn in TURNS)
        middles = [cv2.warpAffine(detail, turn, detail.shape)[rim:-rim, rim:-rim] for turn in turns]
        for earlier, other in enumerate(details[:at]):
            if any(
                cv2.matchTemplate(other, m, cv2.TM_CCOEFF_NORMED).max() > ALIKE for m in middles
            ):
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
            tiles = [_picture(review, cell) for cell in leads]
            ranked = review.ranking(name)[:SCREEN_LENGTH]
            before, now = repeats(review, ranked), repeats(review, leads)
        if options.sheets:
            options.sheets.mkdir(parents=True, exist_ok=True)
            _sheet(tiles).save(options.sheets / f"{name}.jpg", quality=90)
        totals += 1, len(before), len(now)
        print(f"| {name} | {len(before)} | {len(now)} {now or ''} |", flush=True)
    print("| All {} | {} | {} |".format(*totals))


if __name__ == "__main__":
    main()
