"""The cells of one mosaic, in each form in which it can arrive."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.arriving.writing import (
    sweep_frames,
    through_eyepiece,
    write_ome_pyramid,
    write_svs,
    write_video,
)
from benchmarks.whole_smear.mosaic import GLASS, SIZE, UM_PER_PX, Mosaic
from edge import Station
from edge.scanning.slide_map import SAME_NUCLEUS_UM

HEADINGS = ("Form", "Fields", "Gaps", "Cells", "Found again", "Flagged", "Flagged again", "Twice")
COLUMNS, ROWS = 5, 6
FULL_HD = (1920, 1080)
# 500 µm a second. So much glass around the mosaic lets an eyepiece's circle reach its corners.
STEP_PX, AROUND_PX = 72, (700, 300)
# Nuclei are never so close, so two cells that are have been counted twice.
TWICE_UM = 2.0


def places(station: Station, barcode: str) -> tuple[np.ndarray, np.ndarray]:
    """Of the cells that count, on the fitted map as x + iy in µm, and which are flagged."""
    review, found, flagged = station.review, [], list[bool]()
    for field_id, place in review.field_places(barcode).items():
        for each in (cell for cell in review.field(field_id).cells if not cell.dropped):
            at = place.move.apply(complex(each.cell.x, each.cell.y) * UM_PER_PX)
            if not each.cell.second_look:
                found.append(at)
                flagged.append(each.cell.flagged)
            elif each.cell.flagged and found:
                flagged[abs(np.array(found) - at).argmin()] = True
    return np.array(found), np.array(flagged)


def aligned(found: np.ndarray, known: np.ndarray) -> np.ndarray:
    """By the one shift that most of them share. A video's map begins at its first field."""
    apart = (known[:, None] - found).ravel()
    squares, counts = np.unique(np.round(apart / 4), return_counts=True)
    near = apart[abs(apart - 4 * squares[counts.argmax()]) < 4]
    return np.asarray(found + complex(np.median(near.real), np.median(near.imag)))


def among(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.asarray((abs(these[:, None] - those) <= SAME_NUCLEUS_UM).any(axis=1))


def forms(pixels: np.ndarray, folder: Path) -> Iterator[tuple[str, Path]]:
    size = pixels.shape[1], pixels.shape[0]
    Image.fromarray(pixels).save(folder / "whole.png", compress_level=1)
    yield "One image", folder / "whole.png"
    yield "SVS", write_svs(folder / "a.svs", pixels, size, UM_PER_PX)
    yield "Pyramidal OME-TIFF", write_ome_pyramid(folder / "a.ome.tif", pixels, size, UM_PER_PX)
    yield "Video", write_video(folder / "a.mp4", sweep_frames(pixels, FULL_HD, STEP_PX))
    across, down = AROUND_PX
    glass = np.pad(pixels, [(down, down), (across, across), (0, 0)], constant_values=GLASS)
    frames = map(through_eyepiece, sweep_frames(glass, FULL_HD, STEP_PX, row_share=0.55))
    yield "Video through an eyepiece, on its side", write_video(folder / "b.mov", frames, 1)


def rows(paths: Sequence[Path], folder: Path) -> Iterator[list[str]]:
    pixels = Mosaic(paths, COLUMNS, ROWS)[0 : ROWS * SIZE[1], 0 : COLUMNS * SIZE[0]]
    station, first = Station(folder / "data"), None
    for name, path in forms(pixels, folder):
        slide = station.scanning.scan(name, path, um_per_px=UM_PER_PX)
        found, flagged = places(station, name)
        known, known_flagged = first = first or (found, flagged)
        found = aligned(found, known) if name.startswith("Video") else found
        twice = (np.count_nonzero(abs(found[:, None] - found) < TWICE_UM) - len(found)) // 2
        yield [
            name,
            str(len(station.review.field_ids(name))),
            str(slide.gap_count),
            f"{slide.cell_count} ({slide.cell_count / len(known) - 1:+.1%})",
            f"{among(known, found).mean():.1%}",
            str(slide.flagged_count),
            f"{among(known[known_flagged], found[flagged]).mean():.1%}",
            str(twice),
        ]
