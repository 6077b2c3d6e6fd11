"""Which files of a folder are pictures. Unreadable ones count too, so that they are reported."""

from pathlib import Path

from edge.imaging.decoding import header_of
from edge.imaging.formats.photos import HEIC_SUFFIXES
from edge.imaging.formats.scanners import SCANNER_SUFFIXES
from edge.imaging.formats.videos import VIDEO_SUFFIXES

_USUAL = frozenset({".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
PICTURE_SUFFIXES = _USUAL | HEIC_SUFFIXES
SUFFIXES = PICTURE_SUFFIXES | SCANNER_SUFFIXES | VIDEO_SUFFIXES
# Pictures that no reader takes, from phones and editors, cameras, and microscopes.
FOREIGN_SUFFIXES = frozenset(
    {".avif", ".gif", ".j2k", ".jp2", ".jxl", ".pgm", ".ppm", ".psd"}
    | {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".raw", ".rw2", ".tga"}
    | {".czi", ".isyntax", ".lif", ".nd2", ".vsi", ".zvi"}
)
_SYSTEM_FILES = frozenset({"thumbs.db", "desktop.ini", "__macosx", "system volume information"})


def is_hidden(name: str) -> bool:
    """Whether it is one of the things that Windows and macOS leave in a folder."""
    return name.startswith(".") or name.casefold() in _SYSTEM_FILES


def visible_in(folder: Path) -> list[Path]:
    """A folder's entries by name, without the hidden ones."""
    entries = sorted(folder.iterdir(), key=lambda path: path.name)
    return [path for path in entries if not is_hidden(path.name)]


def images_in(folder: Path) -> list[Path]:
    """The folder's own pictures by name. `a.dng` or `a.heic` beside `a.jpg` is the same picture."""
    files = [path for path in visible_in(folder) if not path.is_dir()]
    usual = {path.stem for path in files if path.suffix.lower() in _USUAL}

    def is_picture(path: Path) -> bool:
        if (suffix := path.suffix.lower()) in FOREIGN_SUFFIXES | HEIC_SUFFIXES:
            return path.stem not in usual
        if suffix in SUFFIXES:
            return suffix not in VIDEO_SUFFIXES
        return header_of(path).is_picture

    return list(filter(is_picture, files))
