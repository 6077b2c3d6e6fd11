"""Scanners' files and stitched pictures: each cell once, in its place, or a sentence."""

import io
import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.arriving.writing import label_picture, write_ome_pyramid, write_svs
from edge import CallError, FrameFault, Station, Status
from edge.capture import tiles
from edge.imaging import pixels as pixel_limits
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from tests.support.arriving import SIZE, counted, times_found
from tests.support.image_variants import imagej, planes, png_16, saved, stack, tiff, times
from tests.support.scanner_files import write_dicom, write_mrxs, write_ndpi

pytestmark = pytest.mark.usefixtures("small_tiles")


def written(content):
    return lambda path, pixels: (path.write_bytes(content(pixels)), path)[1]


SCANNERS = {
    "a.svs": lambda path, p: write_svs(path, p, p.shape[1::-1], UM_PER_PX),
    "a.ome.tif": lambda path, p: write_ome_pyramid(path, p, p.shape[1::-1], UM_PER_PX),
    "a.ndpi": lambda path, p: write_ndpi(path, p, UM_PER_PX),
    "a.mrxs": lambda path, p: write_mrxs(path, p, UM_PER_PX),
    "dicom": lambda path, p: write_dicom(path, p, UM_PER_PX),
}
STITCHED = {
    "plain.tif": written(tiff),
    "strips.tif": written(lambda p: tiff(p, compression="lzw", rowsperstrip=20)),
    "deep stack.tif": written(lambda p: imagej(planes(times(stack(p)[:2], 16)), "ZCYX")),
    "a.png": written(lambda p: saved(p, "PNG")),
    "deep.png": written(lambda p: png_16(times(np.dstack([p, p[..., 0]]), 257))),
    "a.jpg": written(lambda p: saved(p, "JPEG", quality=95)),
}
FORMS = SCANNERS | STITCHED


@pytest.fixture
def station(data_folder):
    return Station(data_folder)


@pytest.fixture
def write(tmp_path, wide_smear, monkeypatch):
    monkeypatch.setattr(pixel_limits, "MAX_MEGAPIXELS", 1)
    return lambda name, pixels=wide_smear.pixels: FORMS[name](tmp_path / name, pixels)


def stop_after(count):
    seen = []

    def on_frame(frame):
        seen.append(frame)
        if len(seen) == count:
            raise KeyboardInterrupt

    return on_frame


@given(st.integers(1, 9000), st.integers(1, 9000), st.floats(0.1, 2), st.floats(5, 40))
def test_every_pixel_is_in_one_core_with_a_whole_cell_around_it(width, height, scale, edge_um):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "SIDE_UM", 420.0)
        places = tiles.grid(width, height, scale, edge_um)
    assert sum(core.width * core.height for _, core in places) == width * height
    assert len({(core.left, core.top) for _, core in places}) == len(places)
    for tile, core in places:
        for start, size, whole in (("left", "width", width), ("top", "height", height)):
            a, b = (getattr(each, start) for each in (tile, core))
            ends = a + getattr(tile, size), b + getattr(core, size)
            assert a == 0 or (b - a) * scale >= edge_um + tiles.SHARED_UM
            assert ends[0] == whole or (ends[0] - ends[1]) * scale >= edge_um + tiles.SHARED_UM
            assert 0 <= a < ends[0] <= whole


@pytest.mark.parametrize("name", FORMS)
def test_each_cell_is_found_once_in_its_place(station, write, wide_smear, name):
    scale, frames = None if name in SCANNERS else UM_PER_PX, []
    slide = station.scanning.scan("S", write(name), frames.append, um_per_px=scale)
    assert (slide.complete, slide.gaps) == (True, {})
    assert [frame.fault for frame in frames] == [None] * 6 + [FrameFault.NOTHING_MORE]
    assert slide.area_mm2 == pytest.approx(np.prod(SIZE) * UM_PER_PX**2 / 1e6, rel=0.02)
    assert {*times_found(wide_smear, counted(station, "S"))} == {1}
    stored = [complex(c.slide_x_um, c.slide_y_um) / UM_PER_PX for f in frames for c in f.cells]
    assert times_found(wide_smear, np.array(stored)).all()


def test_a_nucleus_on_a_border_counts_once_wherever_it_lies(station, tmp_path, wide_smear):
    cell = next(c for c in wide_smear.cells if c.abnormal and 99 < c.x < 1400 and 99 < c.y < 900)
    glass, centres = np.full((1024, 1024, 3), 247, np.uint8), []
    for n, off in enumerate((-19, -18, -1, 0, 17, 18)):
        x, y = 512 + off, 90 + 168 * n
        glass[y - 80 : y + 80, x - 80 : x + 80] = wide_smear.pixels[
            cell.y - 80 : cell.y + 80, cell.x - 80 : cell.x + 80
        ]
        centres.append(complex(x, y))
    station.scanning.scan("S", write_svs(tmp_path / "a.svs", glass, (1024, 1024), UM_PER_PX))
    assert {*(abs(np.array(centres)[:, None] - counted(station, "S")) < 20).sum(axis=1)} == {1}


@pytest.mark.parametrize("name", ["a.svs", "plain.tif", "strips.tif"])
def test_bare_glass_and_what_was_not_scanned_are_skipped(station, write, wide_smear, name):
    pixels = np.full((1024, 3072, 3), 247, np.uint8)
    pixels[:, :700], pixels[:1000, 1900:], pixels[:90, :600] = wide_smear.pixels[:, :700], 0, 0
    slide = station.scanning.scan("S", write(name, pixels), um_per_px=UM_PER_PX)
    assert (slide.complete, slide.gaps, slide.unfamiliar) == (True, {}, False)
    assert len(station.review.field_ids("S")) == 4


def test_ink_and_blur_are_gaps(station, write, wide_smear):
    pixels = wide_smear.pixels.copy()
    pixels[:, :610], pixels[:, 930:] = 25, stack(stack(pixels)[3])[3][:, 930:]
    slide = station.scanning.scan("S", write("a.svs", pixels))
    assert (slide.complete, slide.gaps[FrameFault.BLURRED], slide.gap_count) == (False, 2, 4)


def test_tiles_that_look_alike_are_still_two_places(station, write):
    pixels = np.tile(draw_smear(512, 512, 1).pixels, (1, 5, 1))
    slide = station.scanning.scan("S", write("plain.tif", pixels), um_per_px=UM_PER_PX)
    assert len(station.review.field_ids("S")) == 5
    assert slide.area_mm2 == pytest.approx(5 * 0.128**2, rel=0.02)


def test_the_same_slide_in_a_second_file_adds_nothing_and_another_is_apart(
    station, write, wide_smear
):
    other = write("a.png", draw_smear(*SIZE, seed=6).pixels)
    slide = station.scanning.scan(
        "S", [write("a.svs"), write("plain.tif"), other], um_per_px=UM_PER_PX
    )
    assert slide.area_mm2 == pytest.approx(2 * np.prod(SIZE) * UM_PER_PX**2 / 1e6, rel=0.03)
    assert [place.part for place in station.review.field_places("S").values()] == [0] * 6 + [1] * 6


def test_a_killed_scan_cannot_be_finished_as_complete_and_goes_on(station, write, monkeypatch):
    whole, again, path = [], [], write("a.svs")
    station.scanning.scan("whole", path, whole.append)
    with pytest.raises(KeyboardInterrupt):
        station.scanning.scan("S", path, stop_after(3))
    assert not station.scanning.finish("S").complete
    monkeypatch.chdir(path.parent)
    assert (
        Station(station.data_folder, threads=2).scanning.scan("S", "a.svs", again.append).complete
    )
    assert again == whole
    assert len(station.review.field_ids("S")) == 6


def test_another_slide_under_the_same_name_is_never_mixed_in(station, write):
    with pytest.raises(KeyboardInterrupt):
        station.scanning.scan("S", write("a.svs"), stop_after(3))
    other, frames = write("a.svs", draw_smear(*SIZE, seed=6).pixels), []
    with pytest.raises(CallError, match="never mixed"):
        station.scanning.scan("S", other)
    assert not station.scanning.scan("S", other, frames.append, resume=True).complete
    assert "differs from the file" in frames[0].reason
    assert len(station.review.field_ids("S")) == 3


def data_of(path):
    """The file that holds the slide's full-sized pixels."""
    inner = {"a.mrxs": path.with_suffix("") / "Data0000.dat", "dicom": path / "c.dcm"}
    return inner.get(path.name, path)


@pytest.mark.parametrize("harm", ["cut", "zeroed"])
@pytest.mark.parametrize("name", FORMS)
def test_a_damaged_file_gets_a_sentence_and_no_complete_slide(edge_screen, write, name, harm):
    content = (data := data_of(path := write(name))).read_bytes()
    half = content[: len(content) * 6 // 10]
    data.write_bytes(half if harm == "cut" else half.ljust(len(content), b"\0"))
    done = edge_screen("run", path, "--slide=S", f"--um-per-px={UM_PER_PX}", "--json")
    *frames, slide = done.lines
    assert (done.status, slide["complete"], frames[-1]["status"]) == (1, False, "unreadable")
    assert "again" in frames[-1]["reason"]
    assert "\n" not in frames[-1]["reason"]


def test_a_good_copy_completes_a_slide_whose_file_was_damaged(station, write, wide_smear):
    content = (path := write("a.jpg")).read_bytes()
    path.write_bytes(content[: len(content) * 9 // 10])
    assert station.scanning.scan("S", path, um_per_px=UM_PER_PX).unread_count == 1
    assert len(station.review.field_ids("S")) == 3
    path.write_bytes(content)
    assert station.scanning.scan("S", path).complete
    assert {*times_found(wide_smear, counted(station, "S"))} == {1}


@pytest.mark.parametrize("suffix", ["svs", "ndpi", "mrxs", "dcm", "mp4", "heic", "tif"])
def test_a_file_that_is_not_what_its_name_says(edge_screen, tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_text("#EXTM3U\nnot a slide\n" * 50)
    done = edge_screen("run", path, "--slide=S")
    assert (done.status, done.err.count("\n"), done.out) == (1, 1, "")
    assert f"{path} is not a" in done.err


def test_an_mrxs_file_without_its_folder_is_not_read_as_the_picture_of_its_label(station, write):
    (path := write("a.mrxs")).with_suffix("").rename(path.with_name("elsewhere"))
    frames = []
    station.scanning.scan("S", path, frames.append, um_per_px=UM_PER_PX)
    assert [frame.status for frame in frames] == [Status.UNREADABLE]


def test_pictures_that_a_scanner_saves_beside_a_slide_are_passed_over(edge_screen, write, tmp_path):
    write("a.svs")
    for name in ("a.jpg", "a_label.png", "Macro.bmp"):
        Image.fromarray(label_picture()).save(tmp_path / name)
    done = edge_screen("run", tmp_path, "--slide=S", "--json")
    assert (done.status, len(done.lines), done.lines[-1]["gap_count"]) == (0, 8, 0)
    assert "Macro.bmp, a.jpg, a_label.png" in done.err


def test_two_slides_in_a_folder_are_not_made_one(edge_screen, write, tmp_path):
    both = write("a.svs"), write("a.ndpi")
    for sources in (both, [tmp_path]):
        done = edge_screen("run", *sources, "--slide=S")
        assert (done.status, "never mixed" in done.err) == (2, True)


def test_damage_to_the_reduced_copy_alone_hides_no_cell(station, tmp_path, wide_smear):
    pixels, options = wide_smear.pixels, {"tile": (64, 64), "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(pixels, subifds=1, **options)
        file.write(pixels[::4, ::4] * 0, subfiletype=1, **options)
    assert station.scanning.scan("S", path, um_per_px=UM_PER_PX).complete
    assert {*times_found(wide_smear, counted(station, "S"))} == {1}


def test_a_second_region_is_not_taken_for_a_label(edge_screen, tmp_path, smears):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for pixels in (smears[0].pixels, smears[1].pixels[:320, :400]):
            file.write(pixels, tile=(64, 64))
    assert "several pictures" in edge_screen("run", path, "--slide=S", "--um-per-px=0.25").err


def test_a_scale_is_never_taken_from_another_file(edge_screen, write, frames):
    done = edge_screen("run", write("a.svs"), frames / "a.png", "--slide=S")
    assert (done.status, "a.png states no scale" in done.err) == (2, True)
    done = edge_screen("run", write("a.svs"), "--slide=S", "--um-per-px=0.5")
    assert (done.status, "at 0.25 µm per pixel, and the scan is at 0.5" in done.err) == (1, True)


@pytest.mark.parametrize(("side", "said"), [(2_000_001, "2,000,000"), (900_000, "20,000 mm²")])
def test_a_slide_past_the_limits_is_refused_from_its_header(edge_screen, tmp_path, side, said):
    (path := tmp_path / "a.tif").write_bytes(tiff(np.zeros((16, 16, 3), "u1"), tile=(16, 16)))
    with tifffile.TiffFile(path, mode="r+b") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(side)
    done = edge_screen("run", path, "--slide=S", "--um-per-px=0.25")
    assert (done.status, said in done.err) == (1, True)


@pytest.mark.parametrize(
    ("module", "name", "said"),
    [("pyvips", "a.png", "[stitched]"), ("openslide", "a.svs", "64-bit")],
)
def test_a_missing_reader_is_named(edge_screen, write, monkeypatch, module, name, said):
    monkeypatch.setitem(sys.modules, module, None)
    assert said in edge_screen("run", write(name), "--slide=S", "--um-per-px=0.25").err


def test_a_slide_of_tiles_travels_in_a_parcel_and_is_screened_again_alike(station, write, tmp_path):
    slide = station.scanning.scan("S", write("a.svs"))
    laptop = Station(tmp_path / "laptop")
    laptop.transfer.take_in(
        io.BytesIO(station.transfer.export("slides", tmp_path, ["S"]).read_bytes())
    )
    assert np.array_equal(counted(laptop, "S"), counted(station, "S"))
    screeners = laptop.rescreening.screeners(laptop.models.folder)
    assert laptop.rescreening.rescreen(1, screeners).second.cell_count == pytest.approx(
        slide.cell_count, rel=0.2
    )
