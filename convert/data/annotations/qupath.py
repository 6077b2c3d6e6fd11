"""QuPath's GeoJSON: a file of objects for each image, named after it."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from convert.data.annotations.shapes import LabelledPicture, Shape, outline

log = logging.getLogger(__name__)

# What QuPath and export scripts put after the image's name.
_AFTER_THE_NAME = re.compile(r"( - .+|[ _-](annotations|detections|objects))$", re.IGNORECASE)


def is_geojson(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def _class_of(properties: dict[str, Any]) -> str | None:
    given = properties.get("classification")
    if isinstance(given, dict):
        given = given.get("name") or ": ".join(given.get("names", ()))
    return str(given) if given else None


def _shapes(label: str, geometry: dict[str, Any]) -> Iterator[Shape]:
    kind, parts = geometry["type"], geometry["coordinates"]
    for part in parts if kind.startswith("Multi") else [parts]:
        if kind.endswith("Point"):
            yield Shape(label, float(part[0]), float(part[1]))
        elif kind.endswith("Polygon"):
            yield outline(label, [corner[:2] for corner in part[0]])
        else:
            raise ValueError(f"a {kind} marks no cell")


def read_qupath(path: Path, content: Any) -> list[LabelledPicture]:
    features = content if isinstance(content, list) else content.get("features", [content])
    shapes, unclassed = list[Shape](), 0
    for feature in features:
        label = _class_of(feature.get("properties") or {})
        # A class with a star, such as `Region*`, is one that QuPath itself leaves out.
        if label and not label.endswith("*"):
            shapes += _shapes(label, feature.get("nucleusGeometry") or feature["geometry"])
        unclassed += not label
    if unclassed:
        log.warning("%s: %d objects have no class, and are left out.", path, unclassed)
    names = path.stem, _AFTER_THE_NAME.sub("", path.stem)
    return [LabelledPicture(path, names, tuple(shapes))]
