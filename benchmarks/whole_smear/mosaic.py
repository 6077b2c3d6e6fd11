"""A slide of any size, made of CRIC's fields as each part of it is looked at."""

import csv
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edge.imaging.decoding import read_image

UM_PER_PX, SIZE, GLASS = 0.228, (1376, 1020), 247
TILE_UM = complex(*SIZE) * UM_PER_PX
NORMAL = "Negative for intraepithelial lesion"
# A field fades into the glass over so many pixels, so that its edge is nothing to focus on.
FADE_PX = 24
# A field that is used again is turned and bent, so that no two places on the slide look alike.
GOLDEN_DEGREES, BEND_PX, BEND_WAVE_PX = 137.5, 14, (420, 700)


class Mosaic:
    """It has the fields at these `paths` in turn, in each tile that it `has`.

    It may be `turned` end for end. So many tiles are `held` in memory.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        columns: int,
        rows: int,
        has: Callable[[complex], bool] = lambda _: True,
        held: int = 6,
    ) -> None:
        self._paths, self.turned = paths, False
        self.size_um = complex(columns * TILE_UM.real, rows * TILE_UM.imag)
        tiles = [(column, row) for row, column in product(range(rows), range(columns))]
        chosen = (tile for tile in tiles if has(corner_um(tile) + (TILE_UM - self.size_um) / 2))
        self.tiles = {tile: number for number, tile in enumerate(chosen)}
        self._tile = lru_cache(held)(self._made)
        across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) / FADE_PX for n in SIZE)
        self._fade = np.minimum(across, down[:, None]).clip(0, 1).astype(np.float32)

    @property
    def area_mm2(self) -> float:
        return len(self.tiles) * TILE_UM.real * TILE_UM.imag / 1e6

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        (rows, columns), (width, height) = rows_and_columns, SIZE
        left, top, wide, high = (
            columns.start,
            rows.start,
            *(s.stop - s.start for s in (columns, rows)),
        )
        if self.turned:
            far = self.size_um / UM_PER_PX
            left, top = round(far.real) - left - wide, round(far.imag) - top - high
        part = np.full((high, wide, 3), GLASS, np.uint8)
        for tile in product(
            range(left // width, (left + wide - 1) // width + 1),
            range(top // height, (top + high - 1) // height + 1),
        ):
            if tile in self.tiles:
                x, y = tile[0] * width - left, tile[1] * height - top
                seen = self._tile(self.tiles[tile])[max(0, -y) : high - y, max(0, -x) : wide - x]
                part[max(0, y) :, max(0, x) :][: seen.shape[0], : seen.shape[1]] = seen
        return part[::-1, ::-1] if self.turned else part

    def abnormal_nuclei(self, table: Path) -> np.ndarray:
        """As CRIC's cytopathologists placed them, as x + iy in µm. Of each field's first use."""
        first = {
            self._paths[n].name: tile for tile, n in self.tiles.items() if n < len(self._paths)
        }
        with table.open(newline="") as file:
            return np.array(
                [
                    corner_um(first[row["image_filename"]])
                    + complex(int(row["nucleus_x"]), int(row["nucleus_y"])) * UM_PER_PX
                    for row in csv.DictReader(file)
                    if row["image_filename"] in first and row["bethesda_system"] != NORMAL
                ]
            )

    def _made(self, number: int) -> np.ndarray:
        use, at = divmod(number, len(self._paths))
        field = read_image(self._paths[at])
        white = np.quantile(field[::16, ::16], 0.98, axis=(0, 1))
        lit = cv2.transform(_bent(field, use, number) if use else field, np.diag(GLASS / white))
        return cv2.blendLinear(lit, np.full_like(lit, GLASS), self._fade, 1 - self._fade)


def corner_um(tile: tuple[int, int]) -> complex:
    return complex(tile[0] * TILE_UM.real, tile[1] * TILE_UM.imag)


def _bent(field: np.ndarray, use: int, seed: int) -> np.ndarray:
    rng, coarse = np.random.default_rng(seed), 8
    x, y = np.meshgrid(*(np.linspace(-n / 2, n / 2, n // coarse) for n in SIZE))
    waves = (2 * np.pi * at / rng.uniform(*BEND_WAVE_PX) + rng.uniform(0, 7) for at in (y, x))
    at = x + 1j * y + BEND_PX * (np.sin(next(waves)) + 1j * np.sin(next(waves)))
    at = at * np.exp(1j * np.radians(use * GOLDEN_DEGREES)) + complex(*SIZE) / 2
    places = cv2.resize(np.dstack([at.real, at.imag]).astype(np.float32), SIZE)
    return cv2.remap(
        field, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )


def fields_of(cric: Path, half: str) -> list[Path]:
    """Settings were chosen on every other field, and figures are reported on the rest."""
    paths = sorted((cric / "images").iterdir())
    return {"choosing": paths[::2], "reported": paths[1::2], "both": paths}[half]
