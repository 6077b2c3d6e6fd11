"""Pictures of what ranked highest, to be looked at."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


class Album:
    """Each sample's highest-ranked cells, as a row of pictures."""

    SIDE, CELLS = 96, 12

    def __init__(self) -> None:
        self.rows: list[np.ndarray] = []

    def add(self, name: str, jpegs: Sequence[bytes], scores: Sequence[float]) -> None:
        row = Image.new("RGB", (self.SIDE * self.CELLS, self.SIDE + 14))
        draw = ImageDraw.Draw(row)
        for at, (jpeg, score) in enumerate(zip(jpegs, scores, strict=True)):
            row.paste(Image.open(io.BytesIO(jpeg)).resize((self.SIDE,) * 2), (at * self.SIDE, 14))
            draw.text((at * self.SIDE + 2, 16), f"{score:.2f}", "yellow", stroke_width=1)
        draw.text((2, 1), name)
        self.rows.append(np.asarray(row))

    def save(self, path: Path) -> None:
        Image.fromarray(np.vstack(self.rows)).save(path)
