import numpy as np
import pytest

from edge.base.errors import CallError, ImageError
from edge.capture.files import FileSource


def test_it_gives_the_same_fields_each_time_and_each_can_be_read_again(frames, smears):
    source = FileSource(frames / "c.png", frames)
    names = [str(frames / f"{name}.png") for name in "cabc"]
    assert [field.name for field in source] == [field.name for field in source] == names
    first = next(iter(source))
    assert (len(source), first.megapixels) == (4, pytest.approx(0.8 * 0.64))
    assert all(np.array_equal(first.read(), smears[2].pixels) for _ in range(2))


def test_an_unreadable_file_does_not_end_its_source(frames, smears):
    source = FileSource(frames)
    (frames / "a.png").unlink()
    gone, second, _ = source
    with pytest.raises(ImageError):
        gone.read()
    assert np.array_equal(second.read(), smears[1].pixels)


def test_nothing_in_a_folder_is_passed_over_in_silence(frames, caplog):
    (frames / "more").mkdir()
    assert len(FileSource(frames)) == 3
    assert "more/" in caplog.text
    with pytest.raises(CallError, match="no image or folder"):
        FileSource(frames / "absent")
