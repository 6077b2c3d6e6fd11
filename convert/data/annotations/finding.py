"""Finding the annotation files among a data set's, and the image that each is about."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from convert.data.annotations.coco import is_coco, read_coco
from convert.data.annotations.qupath import is_geojson, read_qupath
from convert.data.annotations.shapes import LabelledPicture, content_of, reading
from convert.data.annotations.voc import is_voc, read_voc
from convert.data.annotations.yolo import is_names_file, read_yolo
from convert.data.classes import plain
from edge.base.errors import DataError

LOOKED_FOR = (
    "COCO's .json with `images` and `annotations`; QuPath's .geojson, Pascal VOC's .xml or YOLO's"
    " .txt, each named after its image"
)
SUFFIXES = (".json", ".geojson", ".xml", ".yaml", ".yml")
_YOLO_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0+)?([ \t]+[\d.,eE+-]+){2,}\s")


class Images:
    """A data set's image files, to be looked up by what an annotation calls them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._by_name, self._by_stem = defaultdict(list), defaultdict(list)
        for path in paths:
            self._by_name[plain(path.name)].append(path)
            self._by_stem[plain(path.stem)].append(path)

    def named(self, name: str) -> list[Path]:
        """By stem too, because images are often saved again in another format after labelling."""
        named = PureWindowsPath(plain(name))
        return self._by_name[named.name] or self._by_stem[named.name] or self._by_stem[named.stem]

    def of(self, picture: LabelledPicture) -> Path:
        """Where `train` and `valid` each have one of that name, that which lies with the label."""
        name = next(filter(self.named, picture.names), None)
        if name is None:
            raise DataError(
                f"{picture.source} labels {picture.names[-1]}, which is not in the data."
            )
        hints = {*re.split(r"[\\/_.-]", plain(f"{picture.source}/{name}"))}

        def closeness(path: Path) -> tuple[int, int]:
            strangers = {*re.split(r"[\\/_.-]", plain(str(path.parent)))} - hints - {"images"}
            shared = os.path.commonpath([path.absolute(), picture.source.absolute()])
            return -len(strangers), len(shared)

        best, *others = sorted(self.named(name), key=closeness, reverse=True)
        if others and closeness(others[0]) == closeness(best):
            raise DataError(f"{picture.source} labels {name}, which is {best} or {others[0]}.")
        return best


def _from_json(files: Sequence[Path]) -> Iterator[LabelledPicture]:
    for path in (path for path in files if path.suffix.lower() in (".json", ".geojson")):
        with reading(path, "JSON"):
            content = json.loads(content_of(path))
        if is_coco(content):
            with reading(path, "COCO"):
                yield from read_coco(path, content)
        elif is_geojson(content):
            with reading(path, "QuPath's GeoJSON"):
                yield from read_qupath(path, content)


def _from_xml(files: Sequence[Path]) -> Iterator[LabelledPicture]:
    for path in (path for path in files if path.suffix.lower() == ".xml"):
        with reading(path, "Pascal VOC"):
            if is_voc(root := ElementTree.fromstring(content_of(path))):
                yield from read_voc(path, root)


def _is_yolo(path: Path, images: Images) -> bool:
    """Beside an image, a text file may also be a note on it."""
    if path.suffix.lower() != ".txt" or is_names_file(path) or "readme" in plain(path.name):
        return False
    if "labels" in map(plain, path.parts[-3:-1]):
        return True
    return bool(images.named(path.stem) and _YOLO_LINE.match(content_of(path) + b" "))


def labelled_pictures(files: Sequence[Path], images: Images) -> list[LabelledPicture]:
    """In the first format that is there, since a tool may have saved the same labels in two."""
    texts = [path for path in files if _is_yolo(path, images)]
    return [*_from_json(files)] or [*_from_xml(files)] or read_yolo(texts)
