"""Which laboratory each folder of images is from, and so which like-named groups are one slide.

Two laboratories both have a `slide1`, and these must be two groups. One laboratory's `slide1` may
be in two folders, and must be one group, or its cells could be both learnt and tested on.
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from convert.data.datasets import Dataset, LabelledImage
from edge.base.errors import CallError

log = logging.getLogger(__name__)

SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}
# CRIC names a field by a hash, and `edge-screen export` ends a slide's name with part of its uid.
_SAME_EVERYWHERE = re.compile(r"[0-9a-f]{32}|.+-[0-9a-f]{8}")


def group_in_lab(image: LabelledImage) -> str:
    """What its group is called where another laboratory has one of the same name."""
    return f"{image.lab}:{image.group}"


def shared_names(images: Iterable[LabelledImage]) -> set[str]:
    """The names that more than one laboratory gives to a group."""
    labs = defaultdict(set)
    for image in images:
        labs[image.group].add(image.lab)
    return {n for n, among in labs.items() if len(among) > 1 and not _SAME_EVERYWHERE.fullmatch(n)}


def with_labs_apart(data: Dataset) -> Dataset:
    """Only shared names change, so that naming a laboratory does not alter a split by itself."""
    shared = shared_names(data.images)
    return data.regrouped(lambda i: group_in_lab(i) if i.group in shared else i.group)


def default_labs(contents: Mapping[Path, Dataset]) -> dict[Path, str]:
    """Each folder is a laboratory of its own, unless it is plainly part of another's data."""
    homes = {folder: _home(_cut_from(folder, contents)) for folder in contents}
    names = _short_names(list(set(homes.values())))
    return {folder: names[home] for folder, home in homes.items()}


def _home(folder: Path) -> Path:
    """The folder of a label table, and the one above `train` and `test`."""
    folder = Path(os.path.abspath(folder.parent if folder.is_file() else folder))
    return folder.parent if folder.name.casefold() in SPLIT_FOLDERS else folder


def _cut_from(folder: Path, contents: Mapping[Path, Dataset]) -> Path:
    """The folder whose fields have the names and scale of this one's single cells, or itself."""
    wanted = {(cell.group, cell.um_per_px) for cell in contents[folder].cell_images}
    sources = {
        _home(other): other
        for other, data in contents.items()
        if wanted & {(field.group, field.um_per_px) for field in data.fields}
    }
    if len(sources) > 1:
        raise CallError(
            f"The cells in {folder} could be from the fields of"
            f" {' or of '.join(map(str, sources.values()))}: give --lab once for each folder."
        )
    return next(iter(sources.values()), folder)


def _short_names(folders: Sequence[Path]) -> dict[Path, str]:
    """The end of each path, with as many parts as it takes to tell `a/cells` from `b/cells`."""
    depth = 1
    while len({folder.parts[-depth:] for folder in folders}) < len(folders):
        depth += 1
    return {folder: "/".join(folder.parts[-depth:]) for folder in folders}


def warn_of_shared_names(data: Dataset) -> None:
    if shared := shared_names(data.images):
        labs = dict.fromkeys(image.lab for image in data.images if image.group in shared)
        log.warning(
            "%s use the same names for slides or fields, such as %s, and are taken for different"
            " laboratories. If they hold the same slides, stop and give them the same --lab, or"
            " test figures will be too high.",
            " and ".join(labs),
            min(shared),
        )
