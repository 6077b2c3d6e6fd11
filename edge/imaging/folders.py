"""Which files of a folder are pictures. Unreadable ones count too, so that they are reported."""

from pathlib import Path

from edge.imaging.decoding import claimed_megapixels

SUFFIXES = frozenset({".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
# Pictures that `read_image` refuses, from phones and editors, cameras, and microscopes.
_FOREIGN_SUFFIXES = frozenset(
    {".avif", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jp2", ".jxl", ".pgm", ".ppm", ".psd"}
    | {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".raw", ".rw2", ".tga"}
    | {".czi", ".dcm", ".lif", ".mrxs", ".nd2", ".ndpi", ".svs", ".vsi", ".zvi"}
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
    readable = {path.stem for path in files if path.suffix.lower() in SUFFIXES}

    def is_picture(path: Path) -> bool:
        if path.suffix.lower() in _FOREIGN_SUFFIXES:
            return path.stem not in readable
        return path.suffix.lower() in SUFFIXES or claimed_megapixels(path) > 0

    return list(filter(is_picture, files))
