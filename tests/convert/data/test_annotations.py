import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from convert.data.annotations.shapes import outline
from convert.data.classes import canonical
from convert.data.layouts import read_datasets
from convert.data.renaming import renamed
from convert.data.survey import with_fields_apart
from edge.base.errors import CallError, DataError
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from tests.support.annotations import FORMATS, write_annotated


@pytest.fixture(scope="module")
def fields(labelled):
    return read_datasets([labelled / "fields"], [UM_PER_PX]).fields[:4]


def content(fields):
    return {field.group: field.nuclei for field in fields}


def read(root, um_per_px=UM_PER_PX):
    return read_datasets([Path(root)], [um_per_px])


@pytest.mark.parametrize("shape", ["box", "point", "outline"])
@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_the_nuclei_of_the_table(fields, tmp_path, kind, shape):
    spelt = {"NILM": "Negative", "HSIL": "2_high-grade SIL"}.get
    root = write_annotated(tmp_path / "wrapper/export", fields, kind, shape, spelt)
    assert content(read(root.parent).fields) == content(fields)
    assert content(read(root / "valid").fields) == content(fields[1:2])


@pytest.mark.parametrize("kind", FORMATS)
def test_real_labels_are_the_same_in_each_format(real_data, tmp_path, kind):
    fields = read(real_data / "cric", 0.228).fields[::5]
    assert content(read(write_annotated(tmp_path, fields, kind), 0.228).fields) == content(fields)


def test_evaluate_gives_the_same_figures_as_for_the_table(edge_convert, labelled, tmp_path):
    fields = read(labelled / "fields").fields
    figures = [
        edge_convert("evaluate", "shipped", root, "--um-per-px", UM_PER_PX, "--json").lines[0]
        for root in (labelled / "fields", write_annotated(tmp_path / "yolo", fields, "yolo"))
    ]
    assert figures[0] == figures[1]
    assert figures[0]["fields"]["nuclei"] == sum(len(field.nuclei) for field in fields)


def picture(path, size=(100, 80)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (200, 150, 190)).save(path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text))


def coco(name="a1.png", x=10, size=(100, 80)):
    return {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "LSIL"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [x, 10, 20, 20]}],
    }


def test_images_of_one_name_go_with_their_own_labels():
    for part, x in (("train2017", 10), ("val2017", 50)):
        picture(f"coco/{part}/a1.png")
        write(f"coco/annotations/instances_{part}.json", coco(x=x))
        picture(f"yolo/images/{part}/a1.png")
        write(f"yolo/labels/{part}/a1.txt", f"0 {(x + 10) / 100} 0,25 0.2 0.25")
    write("yolo/classes.txt", "lsil\n\n")
    for root in ("coco", "yolo"):
        found = {f.path.parent.name: (f.nuclei[0].x, f.nuclei[0].label) for f in read(root).fields}
        assert found == {"train2017": (20, "LSIL"), "val2017": (60, "LSIL")}
    assert [f.nuclei[0].x for f in read("coco/annotations/instances_val2017.json").fields] == [60]


def test_a_box_around_a_whole_cell_gives_its_nucleus():
    pixels, cells = np.full((400, 600, 3), (210, 170, 200), np.uint8), [(90, 150), (380, 190)]
    for x, _ in cells:
        pixels[138:162, x + 30 : x + 54] = 60, 30, 90
    Path("set").mkdir()
    Image.fromarray(pixels).save("set/a1.png")
    lines = (f"0 {(x + side / 2) / 600} 0.4 {side / 600} {side / 400}" for x, side in cells)
    write("set/a1.txt", "\n".join(lines))
    found = [(nucleus.x, nucleus.y) for nucleus in read("set").fields[0].nuclei]
    assert np.abs(np.subtract(found, [(132, 150), (422, 150)])).max() <= 5


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("l.json", '{"images": [', "cannot be read as JSON"),
        ("l.json", "[" * 100_000, "cannot be read as JSON"),
        ("l.json", {"images": [], "annotations": []}, "lacks 'categories'"),
        ("l.json", coco("other.png"), "other.png, which is not in the data"),
        ("l.json", coco(size=(200, 160)), "resized or turned"),
        ("l.json", coco(x=500), "lies outside"),
        ("l.json", coco(x=float("nan")), "not a number"),
        ("a1.txt", "0 50 40 10 10", "shares of the image's size"),
        ("a1.txt", "cell 0.5 0.5 0.1 0.1", "YOLO"),
        ("a1.xml", "<annotation><object><name>a</name></object></annotation>", "bndbox/xmin"),
        ("a1.xml", "<annotation>", "Pascal VOC"),
        ("a1.geojson", [{"type": "Feature", "geometry": {}}], "no cell with a class"),
        ("a1.dat", "1, 2", "looked for.*CSV.*COCO.*QuPath.*VOC.*YOLO"),
        ("l.json", {"shapes": []}, "looked for"),
    ],
    ids=range(14),
)
def test_what_is_amiss_is_named(name, text, cause):
    picture("set/a1.png")
    write(f"set/{name}", text)
    with pytest.raises(DataError, match=cause):
        read("set")


def test_class_folders_stay_so_whatever_lies_among_them():
    for name in ("healthy", "sick"):
        picture(f"set/{name}/a1.png")
    write("set/sick/a1.txt", "2 people saw it.")
    assert read("set").labels == ["healthy", "sick"]


def test_labels_beside_their_images_count_in_any_folders_and_a_slides_folder_is_its_group():
    for path in ("slides/A/1", "slides/A/2", "slides/B/1", "classes/NILM/p1", "classes/HSIL/p2"):
        picture(f"{path}.png")
        write(f"{path}.txt", "0 0.5 0.5")
    write("data.yaml", "names: [HSIL]")  # Another data set's.
    assert [(f.group, f.nuclei[0].label) for f in read("slides").fields] == [
        ("a", "0"),
        ("b", "0"),
        ("a", "0"),
    ]
    assert [field.group for field in read("classes").fields] == ["p1", "p2"]
    write("slides/A/patients.csv", "name,age\na,1")
    assert len(read("slides/A").fields) == 2


def test_merged_classes_keep_their_slides_apart_and_their_grades():
    for path in ("LSIL/s1/a", "HSIL/s1/a", "NILM/s1/a"):
        picture(f"set/{path}.png")
        Image.fromarray(draw_smear(720, 560, len(path), 0).pixels).save(f"set/{path}.png")
    data = renamed(read("set"), ["HSIL=abnormal", "LSIL=abnormal"])
    assert data.high_grade.tolist() == [True, False, False]
    assert len({field.slide for field in with_fields_apart(data, False).diagnosed}) == 3


def test_other_names_can_be_mapped_or_left_out():
    picture("set/a1.png")
    write("set/a1.txt", "\n".join(f"{n} 0.{n + 1} 0.5" for n in range(3)))
    write("set/data.yaml", "names: {0: Koilocyte, 1: healthy, 2: WBC}")
    data = read("set")
    assert renamed(data, ["koilocyte=lsil", "Healthy = NILM", "wbc=Ignore"]).labels == [
        "LSIL",
        "NILM",
    ]
    for wrong in (["koilocyte"], ["other=LSIL"], ["WBC=a", "wbc=b"]):
        with pytest.raises(CallError, match="--map"):
            renamed(data, wrong)


@pytest.mark.parametrize(
    ("spelt", "meant"),
    [
        ("ASC.US", "ASC-US"),
        ("03 - hsil", "HSIL"),
        ("LGSIL", "LSIL"),
        ("HSIL cells", "HSIL"),
        ("Low-grade squamous intraepithelial lesions (LSIL)", "LSIL"),
        ("HSIL (LSIL)", "HSIL (LSIL)"),
        ("not HSIL", "not HSIL"),
        ("7", "7"),
    ],
)
def test_bethesdas_classes_are_known_however_they_are_spelt(spelt, meant):
    assert canonical(spelt) == meant


@given(st.floats(0, 9999), st.floats(0, 9999), st.floats(0.001, 500), st.integers(0, 4))
def test_an_outlines_centre_is_that_of_its_area_from_any_corner(x, y, reach, start):
    corners = np.roll([(-1, 0), (-0.5, -0.5), (0, -1), (1, 0), (0, 1)], start, axis=0)
    shape = outline("a", (corners * reach + (x, y)).tolist())
    assert (shape.x, shape.y) == pytest.approx((x, y), abs=reach / 1000)
