"""A slide apart from any store: what a scan commits, and what parcels and backups carry.

No store's numbers are in it. Cells and fields are counted from 0 in the order found. These classes
and those that they hold are a stored format: a change to any of them needs a new `RECORD_VERSION`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from edge.base.records import Frame, Slide, Status
from edge.imaging.calibration import Calibration
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.registration.footprint import Footprint
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.review_crops import ReviewCrop
from edge.rules.chosen_files import ListedFile
from edge.rules.corrections import Correction
from edge.rules.diagnoses import DiagnosisEntry
from edge.rules.marks import CellKey, Mark
from edge.rules.second_reads import Rereading
from edge.rules.signoff import Signoff
from edge.rules.tally import Effect, Tally

# It is that of the store schema which first held all that a record says.
RECORD_VERSION = 3
# Far more than a reviewer would focus through, and few enough for a page to load at once.
MAX_FOCAL_PLANES = 64


@dataclass(frozen=True)
class FocalPlane:
    """A picture centred on a cell, with the focus `offset_um` from where its field was taken."""

    offset_um: float
    um_per_px: float
    jpeg: bytes

    def __post_init__(self) -> None:
        if not (math.isfinite(self.offset_um) and 0 < self.um_per_px < math.inf and self.jpeg):
            raise ValueError("a focal plane lacks its height, scale or picture")


@dataclass(frozen=True)
class FocalStack:
    """The planes of a frame's `cell`, by rising offset. None are left of a damaged stack."""

    cell: int
    planes: tuple[FocalPlane, ...]

    def __post_init__(self) -> None:
        offsets = [plane.offset_um for plane in self.planes]
        if len(offsets) > MAX_FOCAL_PLANES or offsets != sorted(set(offsets)):
            raise ValueError("a cell's focal planes are too many, or two are at one height")


@dataclass(frozen=True)
class FieldRecord:
    """What is kept of a screened frame or a gap: its picture, and a crop for each of its cells.

    A picture that damage has destroyed has an empty `jpeg`. There is a `footprint` only while the
    scan can go on. `stacks` are taken later than the frame, and only of a few cells.
    """

    picture: FieldPicture
    crops: tuple[ReviewCrop, ...]
    position: FieldPosition
    footprint: Footprint | None
    stacks: tuple[FocalStack, ...] = ()

    @property
    def lost_pictures(self) -> int:
        kept = self.picture.jpeg, *(c.jpeg for c in self.crops), *(s.planes for s in self.stacks)
        return sum(not each for each in kept)


@dataclass(frozen=True)
class FrameKey:
    """What tells a frame from any other. `digest` is the SHA-256 of its pixels, if it was read."""

    source: str
    status: Status
    digest: bytes | None


@dataclass(frozen=True)
class FrameRecord:
    """It has no `effect` only if release 0.2.0 stored it."""

    frame: Frame
    digest: bytes | None
    field: FieldRecord | None = None
    effect: Effect | None = None

    @property
    def key(self) -> FrameKey:
        return FrameKey(self.frame.source, self.frame.status, self.digest)


@dataclass(frozen=True)
class ScanRecord:
    """What the machine found on a slide as a whole. `manifest` is the text of its bundle's."""

    slide: Slide
    tally: Tally
    started_at: str
    clock_trusted: bool | None
    um_per_px: float
    calibration: Calibration | None
    manifest: str
    resumable: bool
    received: bool


@dataclass(frozen=True)
class SignoffRecord:
    """It was `received` from another store, or `contested` by release 0.2.0 over a mark there."""

    signoff: Signoff
    received: bool
    contested: bool


@dataclass(frozen=True, order=True)
class Extent:
    """How far a slide has been scanned."""

    frames: int
    fields: int
    gaps: int


@dataclass(frozen=True)
class Whereabouts:
    """An archived slide's pictures are in the folder `copy`, on what people call that `disk`."""

    disk: str
    copy: str
    at: str


@dataclass(frozen=True)
class KeptPicture:
    """A cell of an archived slide, as its report shows it."""

    cell: CellKey
    um_per_px: float
    jpeg: bytes


@dataclass(frozen=True)
class RigName:
    """`id` tells two rigs of one laboratory apart."""

    id: str
    laboratory: str


@dataclass(frozen=True)
class SlideRecord:
    """A parcel has no `chosen` files, and one of signatures has only its scan's `extent`.

    Only a backup has slides that are `archived`, with the pictures that were `kept` of them.
    `taught` names the learnt versions that were made from it, and `rig` is what scanned it.
    """

    uid: str
    barcode: str
    signoffs: tuple[SignoffRecord, ...]
    corrections: tuple[Correction, ...] = ()
    marks: tuple[Mark, ...] = ()
    scan: ScanRecord | None = None
    frames: tuple[FrameKey, ...] = ()
    chosen: tuple[ListedFile, ...] = ()
    extent: Extent | None = None
    diagnoses: tuple[DiagnosisEntry, ...] = ()
    archived: Whereabouts | None = None
    kept: tuple[KeptPicture, ...] = ()
    rereading: Rereading = field(default_factory=Rereading)
    taught: tuple[str, ...] = ()
    rig: RigName | None = None


@dataclass(frozen=True)
class SlideCopy:
    """A record, with a way to read its frames one by one: together they may not fit in memory."""

    record: SlideRecord
    frame: Callable[[int], FrameRecord]


@dataclass(frozen=True)
class LearnedRecord:
    """A version that a site has learnt. Undoing it returns to its `parent`.

    `hyperboxes` is its `Site.content`, under the name that release 0.2.0 stored it by.
    """

    version: str
    bundle: str
    parent: str | None
    hyperboxes: bytes
    trial: dict[str, Any]
    learned_at: str


@dataclass(frozen=True)
class LearningRecord:
    """`in_use` names the version in use with each bundle, where None is the bundle alone."""

    versions: tuple[LearnedRecord, ...]
    in_use: dict[str, str | None]
