import numpy as np
import pytest

from convert.data.classes import abnormal_classes
from convert.data.layouts import read_datasets
from edge.base.errors import CallError, DataError, ImageError
from tests.support.image_variants import saved, turned
from tests.support.labelled_data import HASH, tree


def cells(data):
    return [(cell.path.name, cell.label, cell.group) for cell in data.cell_images]


def test_sipakmed_gives_its_cropped_cells_grouped_by_class_and_field(tmp_path):
    names = ("001.bmp", "001_cyt01.dat", "CROPPED/001_01.bmp", "CROPPED/001_01_nuc.dat")
    classes = ("im_Koilocytotic", "im_Metaplastic")
    data = read_datasets([tree(tmp_path, *(f"{c}/{c}/{name}" for c in classes for name in names))])
    assert cells(data) == [
        ("001_01.bmp", "im_Koilocytotic", "imkoilocytotic/001"),
        ("001_01.bmp", "im_Metaplastic", "immetaplastic/001"),
    ]
    assert data.two_class(abnormal_classes(data.classes)).labels == ["abnormal", "normal"]


def test_herlev_is_found_inside_its_archive_and_its_masks_are_left_out(tmp_path):
    inside = "smear2005/New database pictures"
    tree(tmp_path, "smear2005/new_database_results.xls", f"{inside}/light_dysplastic/Thumbs.db")
    for name in ("light_dysplastic/15-16-001", "normal_columnar/15-17-002"):
        tree(tmp_path, f"{inside}/{name}.BMP", f"{inside}/{name}-d.bmp")
    assert cells(read_datasets([tmp_path])) == [
        ("15-16-001.BMP", "light_dysplastic", "15"),
        ("15-17-002.BMP", "normal_columnar", "15"),
    ]


def test_mendeley_lbc_is_grouped_by_slide(tmp_path):
    high, negative = (
        "High squamous intra-epithelial lesion",
        "Negative for Intraepithelial malignancy",
    )
    tree(tmp_path, f"{high}/HSIL_1 (1).jpg", f"{high}/HSIL_1 (2).jpg", f"{high}/Results.csv")
    data = read_datasets([tree(tmp_path, f"{negative}/NL_12_ (3).jpg")])
    assert (data.labels, data.groups) == (["HSIL", "HSIL", "NILM"], ["hsil_1", "hsil_1", "nl_12"])


def test_the_colorectal_set_is_grouped_by_slide(tmp_path):
    name = "CRC-Prim-HE-03_009.tif_Row_1_Col_1.tif"
    data = read_datasets([tree(tmp_path, f"k/01_TUMOR/1A_{name}", f"k/02_STROMA/2B_{name}")])
    assert set(data.groups) == {"crc-prim-he-03"}
    assert abnormal_classes(data.classes) == ("01_TUMOR",)


def test_a_cric_field_and_its_crops_share_a_group(tmp_path):
    tree(tmp_path, f"fields/images/{HASH}.jpg", f"cells/hsil/{HASH}_5_6.jpg")
    (tmp_path / "fields/classifications.csv").write_text(
        f"image_filename,bethesda_system,nucleus_x,nucleus_y\n{HASH}.png,HSIL,5,6"
    )
    data = read_datasets([tmp_path / "fields", tmp_path / "cells"], [0.228])
    assert (data.labels, data.groups) == (["HSIL"] * 2, [HASH] * 2)


def fields_named(root, name):
    header = "image_filename,bethesda_system,nucleus_x,nucleus_y"
    (root / "labels.csv").write_text(f"{header}\n{name},HSIL,5,6", encoding="utf-8")
    return [field.path.name for field in read_datasets([root], [0.228]).fields]


def test_a_row_finds_its_own_image_or_none(tmp_path):
    tree(tmp_path, "a.jpg", "a.png", "b.png", "b.1.png", "Zoe\u0308 7.png")
    assert fields_named(tmp_path, "C:\\labelled\\A.JPG") == ["a.jpg"]
    assert fields_named(tmp_path, "b.1") == ["b.1.png"]
    assert fields_named(tmp_path, "Zoë\xa07.tif") == ["Zoe\u0308 7.png"]
    with pytest.raises(DataError, match="keep one"):
        fields_named(tmp_path, "a.tif")


def test_a_class_of_unreadable_pictures_is_not_left_out(tmp_path):
    high = "High-grade squamous intraepithelial lesion"
    data = read_datasets([tree(tmp_path, "NILM/a.jfif", f"{high}/b.HEIC")])
    assert data.labels == ["HSIL", "NILM"]
    with pytest.raises(ImageError, match="HEIC"):
        list(data.crops(None))


def test_class_order_is_that_of_the_folders_as_keras_sorts_them(tmp_path):
    data = read_datasets([tree(tmp_path, "hsil/s1/a.png", "Normal/s2/a.png")])
    assert (data.folder_order, data.groups) == (("Normal", "HSIL"), ["s2", "s1"])


def test_class_folders_that_are_already_split_are_read_together(tmp_path):
    names = "train/HSIL/a1_jpg.rf.0a.jpg", "train/NILM/b2.png", "test/HSIL/a1_jpg.rf.1b.jpg"
    data = read_datasets([tree(tmp_path, *names)])
    assert sorted(zip(data.groups, data.labels, strict=True)) == [
        *[("a1", "HSIL")] * 2,
        ("b2", "NILM"),
    ]
    assert data.folder_order == ("HSIL", "NILM")


def test_unclear_folders_are_refused(tmp_path):
    with pytest.raises(DataError, match="looked for"):
        read_datasets([tree(tmp_path / "flat", "a.png")])
    with pytest.raises(CallError, match="--abnormal"):
        abnormal_classes(("NILM", "odd"))


@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [("herlev", 917, 7), ("sipakmed", 1511, 5), ("lbc", 451, 4), ("cric", 4782, 6)],
)
def test_the_real_sets_are_read_whole(real_data, name, count, classes):
    # Two of the 4,784 rows of CRIC repeat others.
    data = read_datasets([real_data / name], [0.228])
    assert (len(data.labels), len(data.classes)) == (count, classes)
    assert abnormal_classes(data.classes)


def test_training_reads_a_picture_as_the_rig_does(tmp_path, smears):
    picture = smears[0].pixels[:200, :300]
    tree(tmp_path, "HSIL/a.jpg", "NILM/b.jpg")
    (tmp_path / "HSIL/a.jpg").write_bytes(turned(picture, 6, "TIFF"))
    (tmp_path / "NILM/b.jpg").write_bytes(saved(picture, "JPEG", "L"))
    crops = read_datasets([tmp_path]).crops(None)
    assert np.array_equal(next(crops), picture)
    with pytest.raises(ImageError, match=r"b\.jpg is greyscale"):
        next(crops)
