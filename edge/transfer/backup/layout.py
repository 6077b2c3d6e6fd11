"""What a backup holds. Each `.record` is a file of records (`record_files.py`).

    contents.record    a `Contents`, with the calibrations and what the site has learnt
    slides/N.record    one slide, with its frames, pictures, marks and sign-offs
    bundles/           as in the data folder

A slide to a file means that a bad byte costs one slide, and that a year's work fits on FAT32.
"""

from dataclasses import dataclass

from edge.imaging.calibration import Calibration
from edge.store.audit import Problem
from edge.store.slide_record import LearningRecord

CONTENTS_FILE = "contents.record"
SLIDES_FOLDER = "slides"
# The names of the records within those files.
VERSION, CONTENTS, SLIDE = "version", "contents", "slide"


@dataclass(frozen=True)
class Contents:
    """`slides` has the barcodes in order, and `head` the store's chain head at the time.

    `problems` are those that the store had. What was damaged there is missing here, or None.
    """

    slides: tuple[str, ...]
    head: str
    problems: tuple[Problem, ...]
    calibrations: tuple[Calibration, ...] | None
    learning: LearningRecord | None


def slide_file(number: int) -> str:
    """Slides are numbered from 1."""
    return f"{SLIDES_FOLDER}/{number}.record"
