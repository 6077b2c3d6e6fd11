"""What release 0.2.0 worked out from pixels, and stored, still matches what is worked out today."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge.bundle import selftest
from edge.bundle.files import load_bundle
from edge.bundle.interpreter import TfliteModel
from edge.imaging.decoding import read_image
from edge.imaging.registration.index import LandmarkIndex
from edge.imaging.registration.landmarks import LANDMARK, find_landmarks
from edge.imaging.registration.texture import agreeing_blocks
from edge.imaging.synthetic import UM_PER_PX
from edge.imaging.views import Views

RELEASED = Path(__file__).parents[2] / "support/released/0.2.0"


@pytest.fixture(scope="module")
def footprint():
    """The landmarks and texture of frames/b.jpg, the last frame of an unfinished slide."""
    uri = f"{(RELEASED / 'store/results.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as db:
        landmarks, jpeg = db.execute(
            "SELECT landmarks, texture FROM footprints JOIN frames ON frames.id = frame_id"
            " WHERE source = 'frames/b.jpg'"
        ).fetchone()
    texture = np.asarray(Image.open(io.BytesIO(jpeg)), np.int16) - 128
    return np.frombuffer(landmarks, LANDMARK), texture.astype(np.int8)


def texture_of_frame(name):
    return Views(read_image(RELEASED / "frames" / name), UM_PER_PX).texture


def test_a_frame_has_the_landmarks_that_were_stored_for_it(footprint):
    stored, (found, _) = footprint[0], find_landmarks(texture_of_frame("b.jpg"))
    assert np.isin(stored["key"], found["key"]).mean() > 0.9


def test_the_next_frame_is_placed_half_over_a_stored_footprint(footprint):
    index, texture = LandmarkIndex(), texture_of_frame("c.jpg")
    index.add(1, footprint[0])
    move = next(index.candidates(*find_landmarks(texture))).move
    assert move.shift == pytest.approx(texture.shape[1] / 2, abs=0.5)
    assert agreeing_blocks(texture, footprint[1], move) >= 8


def test_a_released_bundle_gives_the_answers_that_it_recorded():
    bundle = load_bundle(RELEASED / "bundle")
    for file, test in bundle.manifest.self_tests.items():
        model = TfliteModel(bundle.files[file])
        answer = selftest.response(model, test.output, bundle.files[selftest.PICTURE])
        assert answer == pytest.approx(test.expected, abs=1e-3)
