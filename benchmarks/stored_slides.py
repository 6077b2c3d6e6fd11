"""Slides of any size, written to a store as records, with no scan and no model."""

import math
import random
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from edge.base.faults import FrameFault
from edge.base.records import Cell, Frame, Origin, Specimen, Status
from edge.bundle.files import Bundle
from edge.bundle.manifest import slide_rule_in
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import jpeg_of
from edge.imaging.registration.positions import FieldPosition, Overlap, Tracked
from edge.imaging.review_crops import review_crop
from edge.imaging.scaling import reduced
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.ledger import cell_effect
from edge.rules.outcome import judged, unscanned
from edge.rules.tally import Effect, Tally
from edge.store.slide_record import FieldRecord, FrameRecord, ScanRecord
from edge.store.store import Store

# Small fields, of which a 314 mm² deposit takes 13,000, and the stage's step between them.
FIELD_PX, STEP_PX = (960, 720), (720, 536)
# The drawn smear repeats after so many fields each way.
PERIOD = 4
FLAGGED_SHARE, GAP_SHARE = 1 / 7, 0.01


def add_slide(store: Store, bundle: Bundle, barcode: str, frames: Iterable[FrameRecord]) -> int:
    """It is left unfinished, and synthetic."""
    slide = unscanned(barcode, bundle.identity, Specimen.LIQUID_BASED, Origin.SIMULATOR, None)
    manifest, begun = bundle.manifest_text.decode(), "2030-01-01T00:00:00Z"
    scan = ScanRecord(slide, Tally(), begun, True, UM_PER_PX, None, manifest, True, False)
    slide_id = store.slides.add(uuid.uuid4().hex, scan)
    add_frames(store, slide_id, frames)
    return slide_id


def add_frames(store: Store, slide_id: int, frames: Iterable[FrameRecord]) -> None:
    with store.transaction():
        scan = store.slides.scan_record(slide_id)
        rule, ledger = slide_rule_in(scan.manifest), store.corrections.ledger(slide_id)
        for record in frames:
            cells = (cell_effect(cell, rule.tally_bits(cell), rule) for cell in record.frame.cells)
            effect = replace(record.effect or Effect(), cells=tuple(cells))
            store.frames.add(slide_id, replace(record, effect=effect))
            ledger.enter(record.frame, effect)
        frame_ids = store.frames.ids(slide_id)
        store.frames.set_states(slide_id, {frame_ids[at]: s for at, s in ledger.states.items()})
        store.slides.update(slide_id, judged(scan.slide, ledger.tally, rule), ledger.tally)


def cell_of(bundle: Bundle, x: int, y: int, label: str, abnormality: float) -> Cell:
    manifest = bundle.manifest
    vote = {name: 0.9 if name == label else 0.0123456 for name in manifest.classes}
    flagged = label in manifest.abnormal
    return Cell(label, abnormality, flagged, dict.fromkeys("abc", vote), None, x, y)


def _rows_within(area_mm2: float) -> Iterator[tuple[int, int]]:
    """The columns and rows of a round deposit, back and forth as a stage goes."""
    across, down = (step * UM_PER_PX for step in STEP_PX)
    radius = 1000 * math.sqrt(area_mm2 / math.pi)
    for row in range(-int(radius / down), int(radius / down) + 1):
        most = round(math.sqrt(radius**2 - (row * down) ** 2) / across)
        yield from ((column, row) for column in range(-most, most)[:: 1 if row % 2 else -1])


def _drawn_fields(bundle: Bundle) -> dict[tuple[int, int], tuple[FieldRecord, list[Cell]]]:
    (width, height), (across, down) = FIELD_PX, STEP_PX
    smear = draw_smear(PERIOD * across, PERIOD * down, seed=0)
    # A camera's noise, which takes up much of a real picture's bytes and decoding time.
    noise = np.random.default_rng(0).integers(-12, 13, smear.pixels.shape, np.int16)
    glass, fields = np.tile((smear.pixels + noise).clip(0, 255).astype(np.uint8), (2, 2, 1)), {}
    for column, row in product(range(PERIOD), repeat=2):
        left, top = column * across, row * down
        pixels = np.ascontiguousarray(glass[top : top + height, left : left + width])
        jpeg = jpeg_of(reduced(pixels, 2), 92)
        picture = FieldPicture(width, height, width // 2, height // 2, 2 * UM_PER_PX, jpeg)
        cells = [
            cell_of(bundle, cell.x - left, cell.y - top, bundle.manifest.classes[0], 0)
            for cell in smear.cells
            if 0 <= cell.x - left < across and 0 <= cell.y - top < down
        ]
        crops = tuple(review_crop(pixels, cell, UM_PER_PX) for cell in cells)
        fields[column, row] = FieldRecord(picture, crops, FieldPosition(), None), cells
    return fields


def deposit(bundle: Bundle, area_mm2: float) -> Iterator[FrameRecord]:
    """Each field overlaps its neighbours, with a registration's usual error. A few are gaps."""
    drawn, rng, numbers = _drawn_fields(bundle), random.Random(0), dict[tuple[int, int], int]()
    across, down = (step * UM_PER_PX for step in STEP_PX)
    normal = next(name for name in bundle.manifest.classes if name not in bundle.manifest.abnormal)
    for column, row in _rows_within(area_mm2):
        field, found = drawn[column % PERIOD, row % PERIOD]
        source, digest = f"{column},{row}", rng.randbytes(32)
        tracked = Tracked(0, column * across, row * down, by_steps=True)
        if rng.random() < GAP_SHARE:
            field = replace(field, crops=(), position=FieldPosition(tracked=tracked))
            yield FrameRecord(
                Frame.set_aside(source, FrameFault.BLURRED), digest, field, Effect(gap=True)
            )
            continue
        overlaps = tuple(
            Overlap(numbers[other], rng.gauss(x * across, 0.3), rng.gauss(y * down, 0.3), 0)
            for x, y in ((1, 0), (-1, 0), (-1, 1), (0, 1), (1, 1))
            if (other := (column - x, row - y)) in numbers
        )
        numbers[column, row] = len(numbers)
        cells = tuple(
            cell_of(
                bundle, cell.x, cell.y, rng.choice(bundle.manifest.abnormal), rng.uniform(0.5, 1)
            )
            if rng.random() < FLAGGED_SHARE
            else cell_of(bundle, cell.x, cell.y, normal, rng.uniform(0, 0.1))
            for cell in found
        )
        field = replace(field, position=FieldPosition(overlaps, tracked=tracked))
        effect = Effect(area_mm2=across * down / 1e6)
        yield FrameRecord(Frame(source, Status.SCREENED, cells), digest, field, effect)
