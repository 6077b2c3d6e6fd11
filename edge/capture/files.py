"""Files, and folders of them, as a finite source."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge.base.errors import CallError, ImageError
from edge.base.i18n import _
from edge.base.records import Origin
from edge.capture.source import SourceField
from edge.imaging.decoding import Header, header_of, read_with_jpeg
from edge.imaging.folders import PICTURE_SUFFIXES, images_in, visible_in
from edge.imaging.formats.picture import Kind
from edge.imaging.formats.scanners import SCANNER_SUFFIXES
from edge.imaging.formats.videos import VIDEO_SUFFIXES
from edge.imaging.pixels import Pixels, too_large_for_a_frame
from edge.imaging.scaling import SCALE_TOLERANCE

PathName = str | os.PathLike[str]
Warn = Callable[[str], None]
NAMES_SHOWN = 5
_COMPANION = re.compile("label|macro|overview|thumb|preview|barcode", re.IGNORECASE)
_TIFF_SUFFIXES = (".tif", ".tiff")
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SourceFile:
    """It is stored and spoken of by its `name`."""

    path: str
    name: str

    @cached_property
    def header(self) -> Header:
        return header_of(self.path, self.name)

    @property
    def is_slide(self) -> bool:
        """Whether it is a scanner's file, even one that is damaged."""
        if self.suffix in SCANNER_SUFFIXES | VIDEO_SUFFIXES:
            return self.suffix in SCANNER_SUFFIXES
        return self.header.kind is Kind.SLIDE or (self.header.is_tiled and self.is_stitched)

    @property
    def is_stitched(self) -> bool:
        """Whether it is too large for one field, at any scale that it states."""
        header = self.header
        return bool(too_large_for_a_frame(header.width, header.height, header.um_per_px))

    @property
    def suffix(self) -> str:
        return Path(self.path).suffix.lower()

    def as_field(self, um_per_px: float | None) -> SourceField:
        """Given the scale, a file that does not fit it is refused from its header."""
        return SourceField(self.name, FileReader(self, um_per_px), self.header.megapixels)


@dataclass(frozen=True)
class FileReader:
    """A field's `read`, which can also give the file's own JPEG."""

    file: SourceFile
    um_per_px: float | None

    def __call__(self) -> Pixels:
        return self.with_jpeg(0)[0]

    def with_jpeg(self, most_bytes_per_px: float) -> tuple[Pixels, bytes | None]:
        return read_with_jpeg(self.file.path, self.um_per_px, self.file.name, most_bytes_per_px)


class FileSource:
    """Each file is named as it was given, or from a `root` folder. A folder's are joined to it.

    `warn` is told of whatever else a folder holds, so that nothing is passed over in silence.
    """

    origin = Origin.FILES
    um_per_px = None

    def __init__(
        self, *given: PathName, warn: Warn = log.warning, root: Path | None = None
    ) -> None:
        self.files = [file for each in given for file in _expanded(os.fspath(each), warn, root)]
        _check_one_slide(self.files)

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[SourceField]:
        """Each file as one field."""
        return (file.as_field(None) for file in self.files)

    def stated_scale(self) -> float | None:
        """That of all its files, or None if none states one. It is never taken for another's."""
        sound = [file for file in self.files if not file.header.fault]
        if not sound:
            raise ImageError(self.files[0].header.fault or "")
        if (first := next((file for file in sound if file.header.um_per_px), None)) is None:
            return None
        scale = first.header.usable_scale(first.name) or 0
        for file in sound:
            said = {"first": first.name, "scale": scale, "other": file.name}
            if (its := file.header.um_per_px) is None:
                message = _(
                    "%(first)s says that it is at %(scale)g µm per pixel, and %(other)s states no"
                    " scale: give the scale, if it is the same for both."
                )
                raise CallError(message % said)
            if abs(scale / its - 1) > SCALE_TOLERANCE:
                message = _(
                    "%(first)s says that it is at %(scale)g µm per pixel, and %(other)s at %(its)g:"
                    " a slide's pictures must have one scale."
                )
                raise CallError(message % (said | {"its": its}))
        return scale


def named(path: str, root: Path | None) -> SourceFile:
    return SourceFile(path, Path(path).relative_to(root).as_posix() if root else path)


def is_named_as_a_label(name: str) -> bool:
    return bool(_COMPANION.search(name))


def files_in(folder: str, root: Path | None = None) -> tuple[list[SourceFile], list[Path]]:
    """Those to be screened, by name, and the entries that are passed over."""
    entries, pictures = visible_in(Path(folder)), images_in(Path(folder))
    # A phone saves a moment of video beside a photo.
    stills = {path.stem for path in pictures if path.suffix.lower() in PICTURE_SUFFIXES}
    videos = [p for p in entries if p.suffix.lower() in VIDEO_SUFFIXES and p.stem not in stills]
    paths = sorted(
        {*pictures, *(path for path in videos if not path.is_dir())}, key=lambda p: p.name
    )
    files = [named(os.path.join(folder, path.name), root) for path in paths]
    slides = [file for file in files if file.is_slide]
    is_scanned = bool(slides) or any(
        file.suffix in _TIFF_SUFFIXES and file.header.is_tiled for file in files
    )
    stems = tuple(Path(file.path).stem.removesuffix(".ome") for file in slides)
    first_of = {file.header.series: file for file in reversed(slides) if file.header.series}

    def belongs_to_a_slide(file: SourceFile) -> bool:
        if file in slides:
            return first_of.get(file.header.series or "", file) is not file
        # Scanners also save the label, and the whole glass, as pictures of their own.
        name = Path(file.path).name
        if file.suffix in VIDEO_SUFFIXES or not is_scanned or file.header.is_tiled:
            return False
        return Path(name).stem in stems or is_named_as_a_label(name)

    parts = {Path(file.path) for file in slides} | {Path(folder, stem) for stem in stems}
    files = [file for file in files if not belongs_to_a_slide(file)]
    used = {Path(file.path) for file in files} | {
        path for path in parts if not path.is_dir() or (path / "Slidedat.ini").exists()
    }
    return files, [path for path in entries if path not in used]


def tell_passed_over(warn: Warn, folder: str, left: Iterable[Path]) -> None:
    if left := sorted(left, key=lambda path: (not path.is_dir(), path)):
        names = ", ".join(path.name + "/" * path.is_dir() for path in left[:NAMES_SHOWN])
        more = f" and {len(left) - NAMES_SHOWN} more" if len(left) > NAMES_SHOWN else ""
        warn(f"Passed over in {folder}: {names}{more}.")


def _expanded(given: str, warn: Warn, root: Path | None) -> list[SourceFile]:
    shown = given if Path(given) == root else named(given, root).name
    if os.path.isfile(given):
        return [named(given, root)]
    if not os.path.isdir(given):
        raise CallError(_("There is no image or folder at %(path)s.") % {"path": shown})
    files, left = files_in(given, root)
    if not files:
        raise CallError(
            _("The folder %(path)s holds no images (subfolders are not read).") % {"path": shown}
        )
    tell_passed_over(warn, shown, left)
    return files


def _check_one_slide(files: list[SourceFile]) -> None:
    # A damaged part of a DICOM slide cannot say which slide it belongs to.
    sound = (f for f in files if f.is_slide and not (f.suffix == ".dcm" and f.header.fault))
    if len(slides := [*{f.header.series or f.name: f.name for f in sound}.values()]) > 1:
        message = _(
            "%(first)s and %(second)s are each a whole slide, and two slides are never mixed:"
            " screen each as a slide of its own."
        )
        raise CallError(message % {"first": slides[0], "second": slides[1]})
