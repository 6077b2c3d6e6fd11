"""Slides, fields and cells as they are read from a store, under that store's numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from edge.base.records import Cell, Frame, Origin, Slide, Status
from edge.imaging.cuts import FieldSize, field_of
from edge.rules.bethesda import Result
from edge.rules.corrections import History
from edge.rules.diagnoses import KnownDiagnosis
from edge.rules.ledger import FrameState
from edge.rules.marks import NOT_A_CELL, OTHER_ABNORMAL, CellKey, Spot, grade_of
from edge.rules.signoff import Standing, State
from edge.store.slide_record import Whereabouts


@dataclass(frozen=True)
class StoredSlide:
    """`id` numbers the slide in this store, and `uid` names it in every store.

    A `received` slide is a copy of one that was scanned into another store. `frames` counts all
    that were ever stored, and `fields_counted` leaves out those that no longer count.
    It has a `field_size` if its bundle judged whole fields. Of an `archived` one, only the
    pictures of its report are here.
    """

    id: int
    uid: str
    slide: Slide
    started_at: str
    clock_trusted: bool | None
    um_per_px: float
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    frames: dict[Status, int]
    resumable: bool
    received: bool
    history: History
    fields_counted: int
    known: KnownDiagnosis
    field_size: FieldSize | None = None
    archived: Whereabouts | None = None

    @property
    def barcode(self) -> str:
        return self.slide.barcode

    @property
    def frame_count(self) -> int:
        return sum(self.frames.values())

    @property
    def field_count(self) -> int:
        return self.frames.get(Status.SCREENED, 0)

    @property
    def synthetic(self) -> bool:
        return self.slide.origin is Origin.SIMULATOR

    @property
    def needs_glass(self) -> bool:
        return not self.slide.complete or self.slide.unfamiliar or not self.slide.adequate

    @property
    def labels(self) -> tuple[str, ...]:
        """What a reviewer may call one of its cells, from normal to worst."""
        return (*sorted(self.classes, key=self.grade_of), OTHER_ABNORMAL, NOT_A_CELL)

    def reference_diagnosis(self, standing: Standing) -> Result | None:
        """What makes it a reference slide. Any signature, even one in doubt, sets that aside."""
        return self.known.result(self.history) if standing.state is State.UNSIGNED else None

    def grade_of(self, label: str | None) -> int:
        return grade_of(label, self.abnormal)

    def gravest(self, marks: Mapping[CellKey, str], cells: Iterable[CellKey]) -> str | None:
        """Of the marks on these cells."""
        given = (marks[cell] for cell in cells if cell in marks)
        return max(given, key=self.grade_of, default=None)

    def is_abnormal(self, label: str | None) -> bool:
        return self.grade_of(label) > 0


@dataclass(frozen=True)
class StoredCell:
    """A `dropped` one no longer counts: its field was withdrawn, or was taken again.

    Of one that the finder `missed`, `cell` has only the place.
    """

    id: CellKey
    slide_id: int
    field_id: int
    cell: Cell
    dropped: bool = False

    @property
    def missed(self) -> bool:
        return isinstance(self.id, Spot)


@dataclass(frozen=True)
class StoredField:
    """A screened frame or a gap. `width`, `height` and `um_per_px` are the source image's."""

    id: int
    slide_id: int
    source: str
    width: int
    height: int
    um_per_px: float
    cells: tuple[StoredCell, ...]

    def box_around(self, cell: Cell, size: FieldSize) -> list[int]:
        """Left, top, width and height of the part that members of whole fields judged it by."""
        boxes = size.boxes(self.width, self.height, self.um_per_px)
        return [*map(int, boxes[field_of(boxes, np.array([(cell.x, cell.y)]))[0]])]


@dataclass(frozen=True)
class StoredFrame:
    """`place` counts its slide's frames from 0. With a picture, its `id` is also a field's."""

    id: int
    place: int
    frame: Frame
    state: FrameState

    @property
    def has_picture(self) -> bool:
        return self.frame.status is Status.SCREENED or self.frame.gap
