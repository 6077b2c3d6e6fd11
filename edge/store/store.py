"""The store, part by part. No other package holds SQL or sees a row.

Every result is read through `reading.py`, which checks it against the hash chain, and written
through `writing.py`, which enters it there.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.store import lost_work
from edge.store.archived import Archived
from edge.store.audit import Audit, audit
from edge.store.calibrations import Calibrations
from edge.store.changes import Changes
from edge.store.chosen_files import ChosenFiles
from edge.store.corrections import Corrections
from edge.store.database import Database
from edge.store.diagnoses import Diagnoses
from edge.store.focal_planes import FocalPlanes
from edge.store.frames import Frames
from edge.store.galleries import Galleries
from edge.store.keys import Keys
from edge.store.laboratory import Laboratory
from edge.store.layouts import Layouts
from edge.store.learned import Learned
from edge.store.location import FILE_NAME
from edge.store.months import Months
from edge.store.people import People
from edge.store.pictures import Pictures
from edge.store.rescreens import Rescreens
from edge.store.reviews import Reviews
from edge.store.rigs import Rigs
from edge.store.second_reads import SecondReads
from edge.store.settings import Settings
from edge.store.slides import Slides
from edge.store.space import Space
from edge.store.waiting import Waiting
from edge.store.worklist import Worklist


class Store:
    """Any thread may use it. It is made, or migrated, when it is first used.

    A `read_only` store is another machine's or a backup, and is left exactly as it is.
    """

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder = folder
        self._database = database = Database(folder, read_only, self._after_migration)
        self.settings = Settings(database)
        self.space = Space(database, self.settings)
        self.slides = Slides(database, self.space)
        self.frames = Frames(database)
        self.pictures = Pictures(database)
        self.focal_planes = FocalPlanes(database, self.slides)
        self.reviews = Reviews(database, self.slides, self.frames)
        self.corrections = Corrections(database, self.slides, self.frames, self.reviews)
        self.diagnoses = Diagnoses(database, self.slides, self.reviews)
        self.second_reads = SecondReads(database, self.slides, self.reviews)
        self.rescreens = Rescreens(database)
        self.layouts = Layouts(database, self.slides)
        self.galleries = Galleries(database, self.frames, self.layouts)
        self.chosen_files = ChosenFiles(database, self.slides)
        self.waiting = Waiting(database)
        self.worklist = Worklist(database)
        self.calibrations = Calibrations(database)
        self.learned = Learned(database)
        self.people = People(database)
        self.laboratory = Laboratory(database)
        self.rigs = Rigs(database, self.laboratory)
        self.months = Months(database)
        self.archived = Archived(database)
        self.changes = Changes(database)
        self.keys = Keys(folder)

    def _after_migration(self) -> None:
        self.reviews.list_marked_anew()

    @property
    def exists(self) -> bool:
        return (self.folder / FILE_NAME).exists()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Keep this thread's connection open, which otherwise each call makes anew."""
        with self._database.connected():
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The block's reads agree with each other, while a scan goes on."""
        with self._database.reading():
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes are on the disk when it ends, or none is."""
        with self._database.writing():
            yield

    def audit(self, progress: Callable[[float], None] | None = None) -> Audit:
        with self._database.reading() as db:
            return audit(db, progress)

    def loss_warning(self) -> str | None:
        """Outside a snapshot, whose view may be older than the note that it is compared with."""
        with self._database.connected() as db:
            return lost_work.loss_warning(db, self.folder)

    def accept_loss(self) -> None:
        with self._database.connected():
            lost_work.accept_loss(self.folder)


@contextmanager
def scratch_store() -> Iterator[Store]:
    """An empty store that ends with the block, for slides that are no patient's."""
    with TemporaryDirectory() as folder, (store := Store(Path(folder))).connected():
        yield store
