"""A small JPEG is kept as it came, less all that is not its picture."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from edge.capture.files import FileSource
from edge.capture.setup import Setup
from edge.imaging.decoding import read_image
from edge.imaging.formats.bare_jpeg import bare_jpeg
from edge.imaging.jpeg import picture_in
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning.finite import scan_fields
from tests.support.stores import open_store, scan_of, sql

PIXELS = draw_smear(800, 640, seed=2).pixels
NAME = "a patient's name"


def saved(pixels=PIXELS, orientation=1, **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({ExifTags.Base.Artist: NAME, ExifTags.Base.Orientation: orientation})
    Image.fromarray(pixels).save(file, "JPEG", exif=exif, comment=NAME, **options)
    return file.getvalue() + NAME.encode()


@pytest.fixture
def kept(data_folder, screener, tmp_path):
    def kept(content, change=lambda field: field):
        (path := tmp_path / "field.jpg").write_bytes(content)
        with open_store(data_folder) as db, scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
            scan_fields(scan, map(change, FileSource(path)), [screener])
            assert scan.slide.cell_count
            ((jpeg,),) = sql(db, "SELECT jpeg FROM fields")
        assert NAME.encode() not in jpeg
        return np.asarray(picture_in(jpeg)), read_image(path)

    return kept


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"optimize": True}])
def test_the_reviewer_sees_the_very_pixels_that_were_screened(kept, options):
    np.testing.assert_array_equal(*kept(saved(**options)))


@pytest.mark.parametrize("options", [{"quality": 100}, {"progressive": True}])
def test_a_large_or_slow_one_is_compressed_anew(kept, options):
    assert not np.array_equal(*kept(saved(**options)))


def test_one_on_its_side_is_kept_upright(kept):
    stored, _ = kept(saved(orientation=6))
    assert stored.shape[0] > stored.shape[1]


def test_a_caller_s_own_reading_is_what_is_kept(kept):
    def turned(field):
        return replace(field, read=lambda: field.read().swapaxes(0, 1))

    stored, _ = kept(saved(), turned)
    assert stored.shape[0] > stored.shape[1]


SMALL = saved(PIXELS[:16, :24])


@given(st.integers(0, len(SMALL) - len(NAME) - 1), st.binary(max_size=3))
def test_a_damaged_file_gives_a_jpeg_with_both_its_ends_or_none(at, stray):
    assert bare_jpeg(SMALL[:at]) is None
    bare = bare_jpeg(SMALL[:at] + stray + SMALL[at + 1 :])
    assert bare is None or (bare[:2], bare[-2:]) == (b"\xff\xd8", b"\xff\xd9")
