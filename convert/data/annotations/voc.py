"""Pascal VOC: an XML file of objects for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from convert.data.annotations.shapes import LabelledPicture, Shape, box, outline


def is_voc(root: Element) -> bool:
    return root.tag == "annotation"


def _number(parent: Element, tag: str) -> float:
    if (text := parent.findtext(tag)) is None:
        raise KeyError(tag)
    return float(text.replace(",", "."))


def _shape(item: Element) -> Shape:
    label = (item.findtext("name") or "").strip()
    if (point := item.find("point")) is not None:
        return Shape(label, _number(point, "x"), _number(point, "y"))
    # As <x1>, <y1>, <x2> and so on, or as <pt><x/><y/></pt>.
    corners = [float(n.text or "") for n in item.iterfind("polygon//*") if n.tag[0] in "xy"]
    if corners:
        return outline(label, corners)
    return box(label, *(_number(item, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")))


def read_voc(path: Path, root: Element) -> list[LabelledPicture]:
    width, height = (int(float(root.findtext(f"size/{n}") or 0)) for n in ("width", "height"))
    # Its own name first: the name inside goes stale when a pair of files is renamed.
    names = path.stem, (root.findtext("filename") or path.stem).strip()
    shapes = tuple(map(_shape, root.iterfind("object")))
    return [LabelledPicture(path, names, shapes, (width, height) if width else None)]
