"""Image files, and folders of them, as a finite source."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from edge.base.errors import CallError
from edge.base.records import Origin
from edge.capture.source import SourceField
from edge.imaging.decoding import claimed_megapixels, read_image
from edge.imaging.folders import images_in, visible_in

PathName = str | os.PathLike[str]
NAMES_SHOWN = 5
log = logging.getLogger(__name__)


class FileSource:
    """`paths` has each image as it was given, and each folder's joined to the folder as given.

    `warn` is told of whatever else a folder holds, so that nothing is passed over in silence.
    """

    origin = Origin.FILES
    um_per_px = None

    def __init__(self, *given: PathName, warn: Callable[[str], None] = log.warning) -> None:
        self.paths = [path for each in given for path in _expanded(os.fspath(each), warn)]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[SourceField]:
        return self.fields_at(None)

    def fields_at(self, um_per_px: float | None) -> Iterator[SourceField]:
        """Given the scale, a file that shows too much of a slide is refused from its header."""
        for path in self.paths:
            yield SourceField(path, partial(read_image, path, um_per_px), claimed_megapixels(path))


def _expanded(given: str, warn: Callable[[str], None]) -> Iterable[str]:
    if os.path.isfile(given):
        return [given]
    if not os.path.isdir(given):
        raise CallError(f"There is no image or folder at {given}.")
    found = images_in(Path(given))
    if not found:
        raise CallError(f"The folder {given} holds no images (subfolders are not read).")
    left = sorted(set(visible_in(Path(given))) - set(found), key=lambda p: (not p.is_dir(), p))
    if left:
        names = ", ".join(path.name + "/" * path.is_dir() for path in left[:NAMES_SHOWN])
        more = f" and {len(left) - NAMES_SHOWN} more" if len(left) > NAMES_SHOWN else ""
        warn(f"Passed over in {given}: {names}{more}.")
    return (os.path.join(given, path.name) for path in found)
