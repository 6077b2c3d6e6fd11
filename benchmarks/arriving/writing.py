"""Writing a picture as scanners and phones do. The tests use these too."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from edge.capture.simulator import Glass

TILE_PX, REDUCTIONS = 256, (1, 4, 16)
JPEG: dict[str, Any] = {"compression": "jpeg", "compressionargs": {"level": 92}}


def label_picture() -> np.ndarray:
    """In a colour that no smear has, so that it can be looked for in a store."""
    label = np.full((300, 400, 3), (0, 255, 0), np.uint8)
    return cv2.putText(label, "NAME", (20, 180), cv2.FONT_HERSHEY_SIMPLEX, 4, (0, 0, 0), 8)


def _tiles(glass: Glass, size: tuple[int, int], by: int) -> Iterator[np.ndarray]:
    step = TILE_PX * by
    for top, left in product(
        range(0, size[1] // by * by, step), range(0, size[0] // by * by, step)
    ):
        part = glass[top : min(top + step, size[1]), left : min(left + step, size[0])]
        smaller = [max(1, side // by) for side in part.shape[1::-1]]
        yield cv2.resize(part, smaller, interpolation=cv2.INTER_AREA)


def _level(glass: Glass, size: tuple[int, int], by: int) -> dict[str, Any]:
    shape = size[1] // by, size[0] // by, 3
    tiles = {"data": _tiles(glass, size, by), "tile": (TILE_PX, TILE_PX), "maxworkers": 1}
    return tiles | {"shape": shape, "dtype": np.uint8, "photometric": "rgb"} | JPEG


def write_svs(
    path: Path,
    glass: Glass,
    size: tuple[int, int],
    um_per_px: float,
    reductions: Sequence[int] = REDUCTIONS,
) -> Path:
    head = f"Aperio Image Library v12\n{size[0]}x{size[1]} JPEG/RGB Q=92|AppMag = 40"
    with tifffile.TiffWriter(path, bigtiff=size[0] * size[1] > 1e9) as file:
        for by in reductions:
            said = f"{head}|MPP = {um_per_px}"
            file.write(**_level(glass, size, by), description=said, metadata=None)
            if by == 1:
                file.write(label_picture(), compression="zlib", description=head, metadata=None)
        said = "Aperio Image Library v12\nlabel 400x300"
        file.write(
            label_picture(), compression="zlib", description=said, metadata=None, subfiletype=1
        )
    return path


def write_ome_pyramid(path: Path, glass: Glass, size: tuple[int, int], um_per_px: float) -> Path:
    scale = {"PhysicalSizeX": um_per_px, "PhysicalSizeY": um_per_px}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        file.write(**_level(glass, size, 1), subifds=len(REDUCTIONS) - 1, metadata=scale)
        for by in REDUCTIONS[1:]:
            file.write(**_level(glass, size, by), subfiletype=1)
        file.write(label_picture(), compression="zlib", metadata={"Name": "label image"})
    return path


def write_video(path: Path, frames: Iterable[np.ndarray], quarter_turns: int = 0) -> Path:
    """At 30 frames a second. It is stored on its side, to be turned clockwise when it is shown."""
    writer = None
    for frame in frames:
        stored = np.ascontiguousarray(np.rot90(frame, quarter_turns)[..., ::-1])
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = writer or cv2.VideoWriter(str(path), codec, 30, stored.shape[1::-1])
        writer.write(stored)
    assert writer is not None
    writer.release()
    content, turn = bytearray(path.read_bytes()), 1j**quarter_turns * 2**16
    matrix = turn.real, turn.imag, 0, -turn.imag, turn.real
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, *map(round, matrix))
    path.write_bytes(content)
    return path


def through_eyepiece(frame: np.ndarray) -> np.ndarray:
    """As a phone sees it: a circle of light, in a dark surround."""
    y, x = np.ogrid[: frame.shape[0], : frame.shape[1]]
    radius = np.hypot(x - frame.shape[1] / 2, y - frame.shape[0] / 2)
    light = ((0.48 * min(frame.shape[:2]) - radius) / 4).clip(0, 1)[..., None]
    return np.asarray(frame * light + 6 * (1 - light), np.uint8)


def sweep_frames(
    glass: np.ndarray, view: tuple[int, int], step_px: int, row_share: float = 0.7
) -> Iterator[np.ndarray]:
    """Of a view that goes over all of it in rows, from the top left, and never stops."""
    right, bottom = (glass.shape[1] - view[0], glass.shape[0] - view[1])
    rows = np.linspace(0, bottom, 1 + int(np.ceil(bottom / (row_share * view[1]))))
    ends = [complex(x, y) for n, y in enumerate(rows) for x in (0, right)[:: -1 if n % 2 else 1]]
    for start, end in zip(ends, [*ends[1:], ends[-1]], strict=True):
        for at in np.linspace(start, end, max(1, round(abs(end - start) / step_px)), False):
            x, y = round(at.real), round(at.imag)
            yield glass[y : y + view[1], x : x + view[0]]
