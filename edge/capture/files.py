"""Image files as a source of frames."""

from collections.abc import Iterable

from edge.base.errors import ImageError
from edge.base.records import Origin
from edge.capture.source import Shot, UnreadableShotError
from edge.imaging.decoding import read_image


class FileSource:
    origin = Origin.FILES
    exposure = None

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = iter(paths)

    def open(self) -> None:
        """Each file is opened as it is read."""

    def grab(self) -> Shot | None:
        path = next(self._paths, None)
        try:
            return None if path is None else Shot(path, read_image(path))
        except ImageError as error:
            raise UnreadableShotError(str(path), str(error)) from error

    def close(self) -> None:
        """Nothing stays open."""
