import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from benchmarks.labs import lbc_slides
from convert.data.partly_labelled import (
    PartlyLabelledField,
    Use,
    read_partly_labelled,
    shaping_fingerprints,
)
from edge.base.errors import CallError, DataError
from tests.support.labelled_data import tree


@given(st.integers(1, 9), st.integers(1, 4))
def test_a_slide_has_one_use_and_those_reported_on_never_shape_a_bundle(
    tmp_path_factory, normal, high
):
    slides = [f"Negative/s{n}" for n in range(normal)] + [f"h-sil/s{n}" for n in range(high)]
    root = tree(tmp_path_factory.mktemp("lab"), *(f"{s}/{n}.jpg" for s in slides for n in (1, 2)))
    fields = read_partly_labelled([(root, 0.5)])
    assert len({(field.slide, field.use) for field in fields}) == len(slides)
    assert {field.is_normal for field in fields if field.use is Use.TRAIN} == {True, False}
    tested = [field.path for field in fields if field.use is Use.TEST]
    assert tested == [path for slide in lbc_slides(root, "reported") for path in slide.paths]
    assert len(shaping_fingerprints(fields)) == len(fields) - len(tested)


@pytest.mark.parametrize(
    ("option", "files", "complaint"),
    [
        ("slides", ["a.jpg"], "has no folders"),
        ("slides", ["NILM/a.jpg"], "not sorted into slides"),
        ("slides", ["NILM/s1/a.jpg", "NILM/stray.jpg"], "not sorted into slides"),
        ("slides", ["Tuesday/s1/a.jpg"], "is no diagnosis"),
        ("masks", ["images/a.jpg"], "images/ and masks/"),
        ("masks", ["Images/a.jpg", "Images/b.jpg", "Masks/A.png"], "b.jpg has no mask"),
    ],
)
def test_another_layout_is_told_what_was_looked_for(tmp_path, option, files, complaint):
    folders = {"slides": [], option: [(tree(tmp_path / "lab", *files), 0.5)]}
    with pytest.raises(DataError, match=complaint):
        read_partly_labelled(**folders)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(CallError, match="nowhere"):
        read_partly_labelled([(tmp_path / "nowhere", 0.5)])


def test_only_a_large_round_nucleus_in_a_mask_is_surely_epithelial(tmp_path):
    draw = ImageDraw.Draw(mask := Image.new("L", (200, 100)))
    for centre, radius in (((30, 50), 10), ((80, 50), 4), ((130, 50), 10), ((149, 50), 10)):
        draw.circle(centre, radius, 1)
    mask.save(path := tmp_path / "mask.png")
    field = PartlyLabelledField(path, path, 0.5, Use.TRAIN, mask=path)
    known = field.nuclei((100, 200, 3))
    np.testing.assert_allclose(known.sure, [(30.5, 50.5)], atol=0.1)
    assert known.possible[50, [30, 55, 80, 140]].tolist() == [True, False, True, True]
    with pytest.raises(DataError, match="not the size"):
        field.nuclei((200, 100, 3))


def test_model_labels_are_only_of_normal_slides_that_are_not_reported_on(real_data):
    for field in read_partly_labelled([(real_data / "lbc", 0.47)]):
        assert bool(field.nuclei((512, 512))) == (field.is_normal and field.use is not Use.TEST)
