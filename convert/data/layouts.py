"""Reading labelled data as it lies on disk, the public data sets just as they are downloaded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from convert.data.classes import canonical, class_key, known_abnormal, plain
from convert.data.datasets import CellImage, Dataset, Field, LabelledFolder
from convert.data.label_table import Nucleus, read_label_table
from convert.data.laboratories import (
    SPLIT_FOLDERS,
    default_labs,
    warn_of_shared_names,
    with_labs_apart,
)
from edge.base.errors import CallError, DataError
from edge.imaging.folders import images_in, visible_in
from edge.imaging.scaling import known_scale

# Also ends a loop of links.
MAX_FOLDER_DEPTH = 6
_COLORECTAL_SLIDE = re.compile(r"CRC-Prim-HE-\d+", re.IGNORECASE)

T = TypeVar("T")


def group_of(stem: str) -> str:
    """A file's name up to its first word with a digit: `slide7` of `slide7_12`."""
    match = _COLORECTAL_SLIDE.search(stem) or re.match(r".*?\d[^_ -]*", stem)
    return (match.group() if match else stem).casefold()


def read_datasets(
    roots: Sequence[Path], scales: Sequence[float | None] = (), labs: Sequence[str] = ()
) -> Dataset:
    """Read folders of either layout into one data set.

    `scales`, in µm per pixel, and `labs` each have no entry, one for all, or one for each folder.
    """
    scale_of, lab_of = for_each(roots, scales, "--um-per-px"), for_each(roots, labs, "--lab")
    contents = {root: _read_folder(root, scale_of.get(root)) for root in dict.fromkeys(roots)}
    lab_of = lab_of or default_labs(contents)
    parts = [(part, lab_of[root]) for root, part in contents.items()]
    folder_names = sorted({name for part, _ in parts for name in part.folder_order})
    data = Dataset(
        tuple(replace(cell, lab=lab) for part, lab in parts for cell in part.cell_images),
        tuple(replace(field, lab=lab) for part, lab in parts for field in part.fields),
        tuple(map(canonical, folder_names)),
        tuple(LabelledFolder(root, scale_of.get(root), lab_of[root]) for root in contents),
    )
    if not labs:
        warn_of_shared_names(data)
    spelling = {class_key(name): name for name in reversed(data.classes)}
    return with_labs_apart(data).relabelled(lambda label: spelling[class_key(label)])


def for_each(roots: Sequence[Path], values: Sequence[T], option: str) -> dict[Path, T]:
    """The value of an option for each folder, or for none if it was not given."""
    if len(values) not in (0, 1, len(roots)):
        raise CallError(
            f"{option} is given {len(values)} times for {len(roots)}"
            f" folder{'s' * (len(roots) > 1)} of images: give it once for all, or once for each in"
            " their order."
        )
    paired: dict[Path, T] = {}
    for root, value in zip(roots, cycle(values)):
        if paired.setdefault(root, value) != value:
            raise CallError(f"{root} is given twice, with different values of {option}.")
    return paired


def _read_folder(root: Path, um_per_px: float | None) -> Dataset:
    if not root.exists():
        raise CallError(f"There is no folder of labelled data at {root}.")
    root = _unwrapped(root)
    if table := _label_table(root):
        return Dataset(fields=tuple(_read_fields(table, known_scale(um_per_px))))
    if um_per_px is not None:
        known_scale(um_per_px)
    folders = _class_folders(root)
    cells = (cell for folder in folders for cell in _read_class(folder, um_per_px))
    return Dataset(tuple(cells), folder_order=tuple(folder.name for folder in folders))


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible_in(folder) if path.is_dir()]


def _tree(folder: Path, depth: int = 0) -> Iterator[Path]:
    if depth > MAX_FOLDER_DEPTH:
        raise DataError(f"{folder} is nested more than {MAX_FOLDER_DEPTH} folders deep.")
    yield folder
    for subfolder in _subfolders(folder):
        yield from _tree(subfolder, depth + 1)


def _with_images(root: Path) -> list[Path]:
    return [folder for folder in _subfolders(root) if any(map(images_in, _tree(folder)))]


def _unwrapped(root: Path) -> Path:
    """Past the lone folders that unpacking an archive leaves around the data."""
    while not _label_table(root) and len(inner := _with_images(root)) == 1:
        is_class = known_abnormal(canonical(inner[0].name)) is not None
        if is_class or not (_with_images(inner[0]) or _label_table(inner[0])):
            break
        root = inner[0]
    return root


def _field_images(folder: Path) -> list[Path]:
    places = [folder, *(sub for sub in _subfolders(folder) if sub.name.casefold() == "images")]
    return [path for place in places for path in images_in(place)]


def _label_table(root: Path) -> Path | None:
    if root.is_file():
        return root
    tables = [path for path in visible_in(root) if path.suffix.lower() == ".csv"]
    if not tables or not _field_images(root):
        return None
    named = [path for path in tables if path.stem.casefold() == "classifications"] or tables
    if len(named) > 1:
        raise CallError(f"{root} holds several CSV files: give the one with the nuclei as DATA.")
    return named[0]


def _read_fields(table: Path, um_per_px: float) -> list[Field]:
    by_name, by_stem = defaultdict(list), defaultdict(list)
    for path in _field_images(table.parent):
        by_name[plain(path.name)].append(path)
        by_stem[plain(path.stem)].append(path)
    nuclei_in: dict[Path, list[Nucleus]] = {}
    for name, nuclei in read_label_table(table).items():
        named = PureWindowsPath(plain(name))
        # By stem too, because images are often saved again in another format after labelling.
        found = by_name[named.name] or by_stem[named.name] or by_stem[named.stem]
        if len(found) > 1:
            raise DataError(f"{table} names {name}, which is {found[0]} or {found[1]}: keep one.")
        if not found:
            raise DataError(f"{table} names {name}, which is neither beside it nor in images/.")
        nuclei_in.setdefault(found[0], []).extend(nuclei)
    return [
        Field(path, group_of(path.stem), tuple(dict.fromkeys(nuclei)), um_per_px)
        for path, nuclei in sorted(nuclei_in.items())
    ]


def _class_folders(root: Path) -> list[Path]:
    folders = _with_images(root)
    if not folders:
        raise DataError(
            f"{root} holds neither a folder of images for each class, nor fields with a CSV of"
            " nucleus positions."
        )
    if {folder.name.casefold() for folder in folders} <= SPLIT_FOLDERS:
        raise DataError(f"{root} is already split: give its subfolders as the data, one by one.")
    return folders


def _read_class(folder: Path, um_per_px: float | None) -> Iterator[CellImage]:
    label, places = canonical(folder.name), list(_tree(folder))
    # SIPaKMeD keeps its cells in CROPPED, beside their fields, and numbers fields per class.
    cropped = [place for place in places if place.name.casefold() == "cropped"]
    for place in cropped or places:
        slides = [part for part in place.relative_to(folder).parts if part != folder.name]
        for path in _without_masks(images_in(place)):
            if cropped:
                group = f"{class_key(label)}/{group_of(path.stem)}"
            else:
                group = slides[0].casefold() if slides else group_of(path.stem)
            yield CellImage(path, group, label, um_per_px)


def _without_masks(paths: list[Path]) -> list[Path]:
    """Herlev keeps the mask of `NAME` as `NAME-d`."""
    masks = {f"{path.stem}-d".casefold() for path in paths}
    return [path for path in paths if path.stem.casefold() not in masks]
