"""Labelled fields, written as each annotation tool writes them."""

import json
import shutil

import numpy as np
import yaml
from PIL import Image

FORMATS = ("coco", "yolo", "voc", "qupath")


def _corners(nucleus, shape, size):
    """A point, a box that the picture's edges may cut, or an outline."""
    x, y = nucleus.x, nucleus.y
    if shape == "point":
        return [(x, y)]
    if shape == "box":
        return [(max(0, x - 45), max(0, y - 45)), (min(size[0], x + 45), min(size[1], y + 45))]
    reach = 8 + x % 7
    # With a needless corner, so that the mean of the corners is not the centre.
    offsets = [(-1, 0), (-0.5, -0.5), (0, -1), (1, 0), (0, 1)]
    return [(x + reach * across, y + reach * down) for across, down in offsets]


def _coco(folder, images, names):
    annotations = []
    for number, (_, _, shapes) in enumerate(images):
        for label, corners in shapes:
            low, high = np.min(corners, axis=0), np.max(corners, axis=0)
            more = {1: {"keypoints": [*corners[0], 2]}, 2: {"segmentation": []}}.get(
                len(corners), {"segmentation": [np.ravel(corners).tolist()]}
            )
            ids = {"image_id": number, "category_id": names.index(label) + 1}
            annotations.append({**ids, "bbox": [*low.tolist(), *(high - low).tolist()], **more})
    content = {
        "categories": [{"id": at, "name": name} for at, name in enumerate(["cells", *names])],
        "images": [
            {"id": at, "file_name": path.name, "width": size[0], "height": size[1]}
            for at, (path, size, _) in enumerate(images)
        ],
        "annotations": annotations,
    }
    (folder / "_annotations.coco.json").write_text(json.dumps(content))


def _yolo(folder, images, names):
    (folder / "labels").mkdir()
    (folder.parent / "data.yaml").write_text(yaml.dump({"names": names, "nc": len(names)}))
    for path, size, shapes in images:
        lines = []
        for label, corners in shapes:
            values = np.divide(corners, size)
            values = [values.mean(axis=0), np.ptp(values, axis=0)] if len(corners) == 2 else values
            lines.append(f"{names.index(label)} " + " ".join(f"{v:.6f}" for v in np.ravel(values)))
        (folder / "labels" / f"{path.stem}.txt").write_text("\r\n".join([*lines, "", ""]))


def _voc(_folder, images, _names):
    def element(corners):
        if len(corners) == 1:
            return "<point><x>{}</x><y>{}</y></point>".format(*corners[0])
        if len(corners) == 2:
            tags = zip(("xmin", "ymin", "xmax", "ymax"), np.ravel(corners), strict=True)
            return f"<bndbox>{''.join(f'<{t}>{v}</{t}>' for t, v in tags)}</bndbox>"
        tags = (f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(corners, 1))
        return f"<polygon>{''.join(tags)}</polygon>"

    for path, (width, height), shapes in images:
        objects = "".join(f"<object><name>{n}</name>{element(c)}</object>" for n, c in shapes)
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        text = f"<annotation><filename>old.jpg</filename>{size}{objects}</annotation>"
        path.with_suffix(".xml").write_text(text)


def _qupath(_folder, images, _names):
    def geometry(corners):
        if len(corners) == 1:
            return {"type": "Point", "coordinates": corners[0]}
        if len(corners) == 2:
            (left, top), (right, bottom) = corners
            corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        return {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}

    for path, _, shapes in images:
        features = [
            {
                "type": "Feature",
                "geometry": geometry(c),
                "properties": {"classification": {"name": n}},
            }
            for n, c in [*shapes, ("Region*", [(0, 0), (9, 9)])]
        ]
        content = {"type": "FeatureCollection", "features": features}
        path.with_name(f"{path.name}.geojson").write_text(json.dumps(content))


def write_annotated(root, fields, kind, shape="box", spelt=str):
    """In Roboflow's folders, and under its file names."""
    names = sorted({spelt(nucleus.label) for field in fields for nucleus in field.nuclei})
    for at, part in enumerate(("train", "valid", "test")):
        (place := root / part / ("images" if kind == "yolo" else "")).mkdir(parents=True)
        images = []
        for field in fields[at::3]:
            path = shutil.copyfile(field.path, place / f"{field.path.stem}_jpg.rf.{at:032x}.jpg")
            with Image.open(path) as image:
                size = image.size
            images.append(
                (path, size, [(spelt(n.label), _corners(n, shape, size)) for n in field.nuclei])
            )
        {"coco": _coco, "yolo": _yolo, "voc": _voc, "qupath": _qupath}[kind](
            root / part, images, names
        )
    (root / "README.roboflow.txt").write_text("Exported.")
    return root
