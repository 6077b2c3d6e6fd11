"""The public data of three laboratories, and its division into a choosing and a reported half."""

from dataclasses import dataclass
from pathlib import Path

from convert.data import seen
from convert.data.classes import known_abnormal
from convert.data.datasets import Dataset
from convert.data.layouts import read_datasets
from edge.base.records import Slide
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.imaging.decoding import read_image
from edge.imaging.folders import images_in
from edge.imaging.pixels import Pixels
from edge.scanning.scan import begin_scan
from edge.screening.screener import Screener
from edge.store.store import Store

CRIC_UM_PER_PX = 0.228
# These are estimates, from the size of cells.
SIPAKMED_UM_PER_PX = 0.177
LBC_UM_PER_PX = 0.47
UNALTERED_UM_PER_PX = 0.16
BTTFA_UM_PER_PX = 0.7
# Of 512. The mirror turned the abnormal images only, which left streaks along their borders.
LBC_KEPT_PX = 400
HALVES = ("choosing", "reported")


@dataclass(frozen=True)
class Sample:
    """A slide, or one field where slides are not known."""

    name: str
    label: str
    paths: tuple[Path, ...]
    um_per_px: float
    kept_px: int | None = None

    @property
    def abnormal(self) -> bool:
        return bool(known_abnormal(self.label))

    def read(self, path: Path) -> Pixels:
        pixels = read_image(path)
        if self.kept_px is None:
            return pixels
        top, left = ((side - self.kept_px) // 2 for side in pixels.shape[:2])
        return pixels[top : top + self.kept_px, left : left + self.kept_px].copy()


def scanned(store: Store, screener: Screener, sample: Sample, mark: str = "") -> Slide:
    """Stored under the sample's name, followed by `mark`."""
    with begin_scan(store, sample.name + mark, Setup(sample.um_per_px), screener.bundle) as scan:
        for path in sample.paths:
            scan.add(path.name, sample.read(path), screener)
        return scan.finish()


def unseen_cric(folder: Path, bundle: Bundle) -> Dataset:
    data = read_datasets([folder / "cric", folder / "cric-cells"], [CRIC_UM_PER_PX])
    return data.only(set(data.groups) - seen.groups_seen_by(bundle, data))


def _folders(root: Path) -> list[Path]:
    return sorted(path for path in root.iterdir() if path.is_dir())


def lbc_slides(root: Path, half: str) -> list[Sample]:
    """From CLASS/SLIDE/ folders. Each class's slides go to the halves in turn, by name."""
    return [
        Sample(f"{of.name}-{slide.name}", of.name, (*images_in(slide),), LBC_UM_PER_PX, LBC_KEPT_PX)
        for of in _folders(root)
        for slide in _folders(of)[HALVES.index(half) :: 2]
    ]


def sipakmed_fields(root: Path, half: str) -> list[Sample]:
    """From im_CLASS/im_CLASS/ folders, divided likewise."""
    return [
        Sample(f"{of.name}-{path.stem}", of.name, (path,), SIPAKMED_UM_PER_PX)
        for of in _folders(root)
        for path in images_in(of / of.name)[HALVES.index(half) :: 2]
    ]
