"""YOLO: a text file for each image with a line for each object, and a list of class names."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import yaml

from convert.data.annotations.shapes import LabelledPicture, Shape, content_of, outline, reading
from edge.imaging.folders import visible_in

NAME_FILES = ("classes.txt", "labels.txt")
_YAML, _LISTS = (".yaml", ".yml"), (".names", ".labels")
# From `train/labels/` or `labels/train/` to the data set's own folder.
FOLDERS_UP = 3
_PART_OF_A_SET = re.compile(r"(obj_)?(train|val|test).*|labels|images", re.IGNORECASE)
# A tool may let a box stand out a little past the image.
MOST_SHARE = 1.5


@dataclass(frozen=True)
class Names:
    """The classes by number. With `keypoints`, what follows a box is a point and no outline."""

    classes: dict[int, str]
    keypoints: bool = False


def is_names_file(path: Path) -> bool:
    return path.name.casefold() in NAME_FILES or path.suffix.lower() in (*_YAML, *_LISTS)


def _names_in(path: Path) -> Names | None:
    with reading(path, "YOLO's class names"):
        if path.suffix.lower() not in _YAML:
            lines = content_of(path).decode("utf-8-sig").splitlines()
            return Names(dict(enumerate(filter(None, map(str.strip, lines)))))
        content = yaml.safe_load(content_of(path))
        if not (isinstance(content, dict) and (names := content.get("names"))):
            return None
        pairs = [*names.items()] if isinstance(names, dict) else [*enumerate(names)]
        if not all(isinstance(name, str | int) for _, name in pairs):
            raise ValueError("a class name is not a word")
        return Names({int(at): str(name) for at, name in pairs}, "kpt_shape" in content)


def names_for(folder: Path) -> Names:
    """From the nearest file that has them. Without one, the classes are their numbers."""
    folder = folder.absolute()
    for place in [folder, *folder.parents][:FOLDERS_UP]:
        for path in filter(is_names_file, visible_in(place)):
            if names := _names_in(path):
                return names
        if not _PART_OF_A_SET.fullmatch(place.name):
            break
    return Names({})


def _shape(words: list[str], names: Names) -> Shape:
    number, *values = (float(word.replace(",", ".")) for word in words)
    if number != int(number) or (names.classes and int(number) not in names.classes):
        raise ValueError(f"class {words[0]} has no name")
    label = names.classes.get(int(number), str(int(number)))
    if names.keypoints and len(values) in (6, 7):
        values = values[4:6] if values[6:] != [0] else values[:4]
    if len(values) < 2 or max(values) > MOST_SHARE:
        raise ValueError("its positions are not shares of the image's size, from 0 to 1")
    # An odd number at the end is a model's confidence.
    values = values[: len(values) // 2 * 2]
    if len(values) > 4:
        return outline(label, values)
    return Shape(label, *values)


def read_yolo(paths: list[Path]) -> list[LabelledPicture]:
    pictures, names_of = [], lru_cache(names_for)
    for path in paths:
        names = names_of(path.parent)
        with reading(path, "YOLO labels"):
            lines = [line.split() for line in content_of(path).decode("utf-8-sig").splitlines()]
            shapes = tuple(_shape(words, names) for words in lines if words)
        pictures.append(LabelledPicture(path, (path.stem,), shapes, relative=True))
    return pictures
