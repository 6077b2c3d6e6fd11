"""COCO: one JSON file of images, categories and annotations."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from convert.data.annotations.shapes import LabelledPicture, Shape, box, outline


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations"} <= content.keys()


def _shape(label: str, annotation: dict[str, Any]) -> Shape:
    """A lone point says most of where the nucleus is, and a box least."""
    points, parts = annotation.get("keypoints") or [], annotation.get("segmentation")
    if len(points) == 3 and points[2]:
        return Shape(label, float(points[0]), float(points[1]))
    if isinstance(parts, list) and parts and parts[0]:
        shapes = [outline(label, part) for part in (parts if type(parts[0]) is list else [parts])]
        return max(shapes, key=lambda shape: shape.width * shape.height)
    left, top, width, height = map(float, annotation["bbox"])
    return box(label, left, top, left + width, top + height)


def read_coco(path: Path, content: dict[str, Any]) -> list[LabelledPicture]:
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    images, shapes = {str(image["id"]): image for image in content["images"]}, defaultdict(list)
    for annotation in content["annotations"]:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in images or category not in names:
            raise ValueError(f"image {image} or category {category} is used, but not listed")
        # A crowd is a region of many cells, with no nucleus of its own.
        if not annotation.get("iscrowd"):
            shapes[image].append(_shape(names[category], annotation))
    return [
        LabelledPicture(
            path,
            (str(image["file_name"]),),
            tuple(shapes[number]),
            (int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for number, image in images.items()
    ]
