"""A day's folder: which of its entries are slides, and what each is called."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import barcode_key
from edge.capture.files import FileSource, SourceFile, Warn, files_in, log, tell_passed_over
from edge.imaging.folders import visible_in
from edge.imaging.formats.picture import Kind
from edge.imaging.formats.videos import VIDEO_SUFFIXES

MAX_SLIDES = 1000


class NoSlidesError(CallError):
    """A folder that was to hold slides has only loose pictures, or nothing."""


@dataclass(frozen=True)
class NamedSlide:
    """The folder or file at `path`. With a `refusal` it cannot be screened under that ID.

    Its files are named from the `root`, if there is one.
    """

    barcode: str
    path: str
    refusal: str | None = None
    warn: Warn = log.warning
    root: Path | None = None

    def source(self) -> FileSource:
        if self.refusal:
            raise CallError(self.refusal)
        return FileSource(self.path, warn=self.warn, root=self.root)


def slide_name(entry: str) -> str:
    """Of a file. A folder's name is its slide's as it stands."""
    stem = Path(entry).stem
    return stem[: -len(".ome")] if stem.lower().endswith(".ome") else stem


def slides_in(folder: str, warn: Warn = log.warning, root: Path | None = None) -> list[NamedSlide]:
    """By name. A loose picture of one field is no slide, and `warn` is told of it."""
    if not os.path.isdir(folder):
        raise CallError(_("There is no folder at %(folder)s.") % {"folder": folder})
    if len(visible_in(Path(folder))) > 4 * MAX_SLIDES:
        raise _too_many()
    files, left = files_in(folder, root)
    names = {file.path: slide_name(file.path) for file in files if _is_a_slide(file)}
    names |= {os.path.join(folder, path.name): path.name for path in left if path.is_dir()}
    if not names:
        raise NoSlidesError(
            _(
                "%(folder)s holds no folder, scanner's slide or video. If it is one slide, give"
                " its ID with --slide."
            )
            % {"folder": folder}
        )
    if len(names) > MAX_SLIDES:
        raise _too_many()
    loose = [Path(file.path) for file in files if file.path not in names]
    tell_passed_over(warn, folder, loose + [path for path in left if not path.is_dir()])
    uses = Counter(barcode_key(name.strip()) for name in names.values())
    twice = _("Two slides would be called %(name)s, and slides are never mixed: rename one.")
    refusals = {n: twice % {"name": n} for n in names.values() if uses[barcode_key(n.strip())] > 1}
    return [NamedSlide(n, path, refusals.get(n), warn, root) for path, n in sorted(names.items())]


def _too_many() -> CallError:
    return CallError(
        _("A folder may hold %(most)s slides: divide it.") % {"most": f"{MAX_SLIDES:,}"}
    )


def _is_a_slide(file: SourceFile) -> bool:
    """One that cannot be opened may be, and must not be overlooked."""
    if file.suffix in VIDEO_SUFFIXES:
        return True
    header = file.header
    return bool(
        header.kind is not Kind.PICTURE or header.is_tiled or file.is_stitched or header.fault
    )
