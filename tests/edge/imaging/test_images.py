"""A picture gives the same pixels however it was saved, or a message that names the cause."""

import os
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from edge.base.errors import ImageError
from edge.imaging.decoding import header_of, read_colour_image, read_image
from edge.imaging.folders import images_in
from edge.imaging.formats.photos import MAX_IMAGE_MB
from edge.imaging.pixels import require_colour
from tests.support.image_variants import (
    LOSSLESS,
    LOSSY,
    REFUSED,
    STORED_AS,
    TOO_LARGE,
    imagej,
    ome,
    png_16,
    saved,
    tiff,
    times,
    turned,
)

READABLE = LOSSLESS | LOSSY


@pytest.fixture(scope="module")
def picture(smears):
    cell = min(smears[0].cells, key=lambda cell: abs(cell.x - 400) + abs(cell.y - 320))
    return smears[0].pixels[cell.y - 50 : cell.y + 50, cell.x - 70 : cell.x + 70]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "Zoë's field.JPG").write_bytes(content)
        return read_colour_image(tmp_path / "Zoë's field.JPG")

    return read


def difference(first, second):
    assert (first.shape, first.dtype) == (second.shape, second.dtype)
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("variant", READABLE)
def test_the_pixels_are_those_that_were_saved(read, picture, variant):
    allowed = 4 if variant in LOSSY else 0
    assert difference(read(READABLE[variant](picture)), picture) <= allowed


@pytest.mark.parametrize("variant", REFUSED | TOO_LARGE)
def test_what_cannot_be_read_faithfully_is_refused_by_name(read, picture, variant):
    write, cause = (REFUSED | TOO_LARGE)[variant]
    with pytest.raises(ImageError, match=f"Zoë's field.JPG .*{cause}"):
        read(write(picture))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {"quality": 100, "subsampling": 0}),
        ("PNG", {}),
        ("WEBP", {}),
        ("TIFF", {}),
        ("TIFF", {"mode": "RGBA"}),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_every_exif_turn_comes_out_upright(read, picture, kind, options):
    for orientation in STORED_AS:
        upright = read(turned(picture, orientation, kind, **options))
        assert difference(upright, picture) <= (1 if kind == "JPEG" else 0), orientation


@pytest.mark.parametrize("variant", READABLE)
def test_a_file_cut_off_anywhere_is_refused_or_lacks_no_pixel(read, picture, variant):
    content = READABLE[variant](picture)
    whole, refused = read(content), 0
    ends = [*range(1, 200, 13), *range(-200, 0, 7), *range(0, len(content), len(content) // 20)]
    for end in ends:
        try:
            assert np.array_equal(read(content[:end]), whole), end
        except ImageError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("variant", ["jpeg", "jpeg progressive", "png", "tiff lzw"])
def test_a_copy_whose_end_was_never_written_is_refused(read, picture, variant):
    content = READABLE[variant](picture)
    with pytest.raises(ImageError):
        read(content[: len(content) // 2].ljust(len(content), b"\0"))


@pytest.mark.parametrize("variant", READABLE)
def test_a_damaged_header_is_at_worst_an_unreadable_file(read, picture, variant):
    content, rng, survived = READABLE[variant](picture), np.random.default_rng(0), 0
    for _ in range(40):
        damaged = bytearray(content)
        damaged[rng.integers(-150, 150)] = rng.choice([0, 1, 2, 5, 16, 255])
        with suppress(ImageError):
            survived += read(damaged).shape == picture.shape
    assert survived


def test_the_header_gives_the_size_of_the_picture_and_not_of_its_preview(tmp_path, picture):
    (tmp_path / "field").write_bytes(LOSSLESS["tiff preview first"](picture))
    assert header_of(tmp_path / "field").megapixels == picture.size / 3e6


def test_a_dim_picture_of_16_bits_is_not_taken_for_one_of_14(read, picture):
    assert np.array_equal(read(tiff(times(picture // 3, 257))), picture // 3)


def test_a_file_that_states_its_bits_is_not_brightened(read, picture):
    assert np.array_equal(read(ome(times(picture // 5, 16), SignificantBits=12)), picture // 5)


@pytest.mark.parametrize(
    ("write", "stated"),
    [
        (lambda p: ome(p, PhysicalSizeX=0.25), 0.25),
        (lambda p: ome(p, PhysicalSizeX=250, PhysicalSizeXUnit="nm"), 0.25),
        (lambda p: imagej(p, "YXS", (4, 4), unit="micron"), 0.25),
        (lambda p: imagej(p, "YXS", (4, 4), unit="\\u00B5m"), 0.25),
        (
            lambda p: tiff(p, tile=(32, 32), resolution=(4e4, 4e4), resolutionunit="centimeter"),
            0.25,
        ),
        (lambda p: ome(p, PhysicalSizeX=352.778), None),
        (lambda p: imagej(p, "YXS", (72, 72), unit="inch"), None),
        (lambda p: tiff(p, tile=(32, 32), resolution=(2400, 2400), resolutionunit="inch"), None),
        (lambda p: saved(p, "TIFF", dpi=(50800, 50800)), None),
        (lambda p: saved(p, "JPEG", dpi=(50800, 50800)), None),
    ],
)
def test_a_stated_scale_counts_and_dots_per_inch_do_not(tmp_path, picture, write, stated):
    (path := tmp_path / "field").write_bytes(write(picture))
    assert header_of(path).um_per_px == stated
    assert read_image(path, 0.26 if stated else 0.27).shape == picture.shape
    if stated:
        with pytest.raises(ImageError, match=r"at 0.25 µm per pixel, and the scan is at 0.27"):
            read_image(path, 0.27)


def test_heic_is_read_upright_and_refused_if_cut_off(read, smears):
    content = (Path(__file__).parents[2] / "support/on_its_side.heic").read_bytes()
    assert difference(read(content), smears[0].pixels[:200, :300]) < 4
    with pytest.raises(ImageError, match="copy it again"):
        read(content[:-300])


def test_one_stained_cell_on_clean_glass_is_in_colour(picture):
    field = np.random.default_rng(0).normal(235, 2, (1200, 1600, 1)).astype(np.uint8).repeat(3, 2)
    field[500:600, 500:640] = picture
    assert require_colour(field, "sparse") is field


def test_decoding_holds_one_array_of_the_picture(tmp_path, smears):
    (tmp_path / "field").write_bytes(saved(np.tile(smears[0].pixels, (2, 2, 1)), "BMP"))
    tracemalloc.start()
    size = read_image(tmp_path / "field").nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * size


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_files_past_the_limits_are_refused_within_100_mb(tmp_path, picture):
    for name in ("81 megapixels", "400 megapixels", "a thread"):
        (tmp_path / name).write_bytes(TOO_LARGE[name][0](picture))
    # Pillow reads all of a WebP file to open it.
    for name in ("long.webp", "long"):
        (tmp_path / name).write_bytes(saved(picture, "WEBP"))
        os.truncate(tmp_path / name, MAX_IMAGE_MB * 1_000_000 + 1)
    (tmp_path / "large.png").write_bytes(png_16(picture, (8000, 8000)))
    script = """
import pathlib, resource, sys
sys.modules["pyvips"] = None
from edge.imaging.folders import images_in
from edge.imaging.decoding import ImageError, read_image
import openslide, pi_heif
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in images_in(pathlib.Path(sys.argv[1])):
    try:
        read_image(path)
    except ImageError as error:
        print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert (said.count("80 megapixels"), said.count("larger than 600 MB")) == (3, 1)
    assert "large.png needs more memory" in said


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_or_a_broken_link_is_unreadable_and_nothing_waits(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    os.mkfifo(tmp_path / "other pipe")
    (tmp_path / "link.png").symlink_to("gone.png")
    link, pipe = images_in(tmp_path)
    with pytest.raises(ImageError, match="not an ordinary file"):
        read_image(pipe)
    with pytest.raises(ImageError, match="No such file"):
        read_image(link)


def test_a_folder_gives_every_picture_whatever_its_name(tmp_path, picture):
    pictures = ["B.JPEG", "a.jfif", "field.001", "field.jpg.bak", "no suffix"]
    for name in (*pictures, "._a.jfif"):
        (tmp_path / name).write_bytes(saved(picture, "JPEG"))
    unreadable = ["x.HEIC", "y.gif", "z.png"]
    for name in (*unreadable, "B.dng", "Thumbs.db", ".DS_Store", "notes.txt", "README"):
        (tmp_path / name).write_text("BMI 23, and no other notes on this patient")
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in images_in(tmp_path)] == pictures + unreadable
