"""A phone's video of a sweep, and the phone's scale."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.arriving.same import aligned
from benchmarks.arriving.writing import sweep_frames, through_eyepiece, write_video
from edge import CallError, FrameFault, Station, Status
from edge.imaging.decoding import opened
from edge.imaging.synthetic import UM_PER_PX, draw_micrometer
from tests.support.arriving import counted, times_found
from tests.support.image_variants import stack

VIEW = (800, 640)
SCALE = {"um_per_px": UM_PER_PX}


@pytest.fixture
def station(data_folder):
    return Station(data_folder)


@pytest.fixture(scope="module")
def video(tmp_path_factory, wide_smear):
    frames = sweep_frames(wide_smear.pixels, VIEW, 50)
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", frames)


def assert_each_cell_once(station, smear):
    drawn = np.array([complex(cell.x, cell.y) for cell in smear.cells]) * UM_PER_PX
    found = times_found(smear, aligned(counted(station, "S") * UM_PER_PX, drawn) / UM_PER_PX)
    assert (found.max(), found.mean() > 0.9) == (1, True)


@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_as_the_phone_was_held(tmp_path, smears, turns):
    with opened(write_video(tmp_path / "a.MOV", [smears[0].pixels] * 2, turns)) as file:
        frames = list(file.frames())
    assert [frame.at_s for frame in frames] == pytest.approx([0, 1 / 30])
    assert abs(frames[0].pixels.astype(int) - smears[0].pixels).mean() < 4


def test_a_sweep_gives_each_cell_once_and_the_same_when_resumed(station, video, wide_smear):
    first, again = [], []

    def stop(frame):
        first.append(frame)
        if len(first) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        station.scanning.scan("S", video, stop, **SCALE)
    assert station.scanning.scan("S", video, again.append).complete
    assert again[:2] == first
    assert len(list(station.review.frames("S"))) == len(again) < 14
    assert_each_cell_once(station, wide_smear)


def test_a_sweep_through_an_eyepiece_loses_no_cell_in_the_dark(station, tmp_path, wide_smear):
    glass = np.pad(wide_smear.pixels, [(130, 130), (220, 220), (0, 0)], constant_values=247)
    frames = map(through_eyepiece, sweep_frames(glass, VIEW, 70, row_share=0.55))
    assert station.scanning.scan("S", write_video(tmp_path / "a.mov", frames, 1), **SCALE).complete
    assert_each_cell_once(station, wide_smear)


@pytest.mark.parametrize("step_px", [50, 600])
def test_what_passes_blurred_leaves_gaps(station, tmp_path, wide_smear, step_px):
    blurred = sweep_frames(stack(stack(wide_smear.pixels)[3])[3], VIEW, step_px)
    frames = [wide_smear.pixels[:640, :800]] * 4 + [*blurred]
    slide = station.scanning.scan("S", write_video(tmp_path / "a.mp4", frames), **SCALE)
    assert (slide.complete, list(slide.gaps)) == (False, [FrameFault.BLURRED])


@pytest.mark.parametrize("harm", ["cut", "scratched", "lost"])
def test_a_damaged_video_is_unreadable_and_ffmpeg_is_not_heard(
    station, video, tmp_path, capfd, harm
):
    content, frames = bytearray(video.read_bytes()), []
    middle = len(content) // 2
    if harm == "cut":
        del content[middle:]
    else:
        end = middle + 3000 if harm == "scratched" else content.rindex(b"moov") - 4
        content[middle:end] = bytes(end - middle)
    (path := tmp_path / "a.mp4").write_bytes(content)
    assert not station.scanning.scan("S", path, frames.append, **SCALE).complete
    assert (frames[-1].status, "copy it again" in frames[-1].reason) == (Status.UNREADABLE, True)
    assert capfd.readouterr() == ("", "")


def test_the_moment_of_video_beside_a_photo_is_passed_over(edge_screen, frames, video):
    (frames / "a.MOV").write_bytes(video.read_bytes())
    done = edge_screen("run", frames, "--slide=S", "--um-per-px=0.25", "--json")
    assert (len(done.lines), "a.MOV" in done.err) == (4, True)


def ruling(um_per_px=UM_PER_PX, degrees=8):
    return through_eyepiece(draw_micrometer(*VIEW, um_per_px, degrees))


def test_a_phone_is_calibrated_for_pictures_of_one_size(edge_screen, station, tmp_path, frames):
    Image.fromarray(np.rot90(ruling()).copy()).save(photo := tmp_path / "ruling.jpg")
    assert edge_screen("calibrate", "--phone=Phone", "--micrometer", photo).status == 0
    (phone,) = station.calibrating.phones()
    assert phone.um_per_px == pytest.approx(UM_PER_PX, rel=0.01)
    assert "a phone" in edge_screen("calibrate", "--list").out
    Image.open(frames / "a.png").crop((0, 0, 800, 450)).save(frames / "d.png")
    *lines, _ = edge_screen("run", frames, "--slide=S", "--objective=Phone", "--json").lines
    assert [line["status"] for line in lines] == ["screened"] * 3 + ["unreadable"]
    assert "a calibration of their own" in lines[-1]["reason"]
    with pytest.raises(CallError, match="No objective is calibrated"):
        station.calibrating.find("Phone")
    backup, copy = station.safekeeping.back_up(tmp_path / "backup"), Station(tmp_path / "copy")
    assert not any(step.failed for step in copy.safekeeping.restore(backup.folder, True))
    assert copy.calibrating.phones() == [phone] == [copy.scanning.setup(1).calibration]


def test_a_video_calibrates_unless_it_zooms_or_shows_no_lines(station, tmp_path, video):
    calibrate, path = station.calibrating.calibrate_phone, tmp_path / "ruling.mp4"
    frames = [stack(stack(ruling())[3])[3] // 4] * 3 + [ruling(degrees=n) for n in range(6)]
    assert calibrate("A", write_video(path, frames)).um_per_px == pytest.approx(0.25, rel=0.01)
    with pytest.raises(CallError, match="without zooming"):
        calibrate("B", write_video(path, [ruling(0.2 + n / 100) for n in range(6)]))
    with pytest.raises(CallError, match="Too few frames"):
        calibrate("B", video)
