"""What a frame is recognised by: its landmarks while in hand, and its footprint once stored."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from edge.imaging.registration.landmarks import find_landmarks
from edge.imaging.registration.texture import Texture

# A nucleus that a field showed, in texture pixels; whether no edge has cut it; and what it has
# added to the slide's counts, as `SlideRule.tally_bits` gives it.
SIGHTING = np.dtype([("at", "<c8"), ("whole", "?"), ("tally_bits", "<u4")])
TEXTURE_QUALITY = 80


@dataclass(frozen=True)
class Footprint:
    """Arrays of `LANDMARK` and `SIGHTING`, and the texture as a JPEG."""

    landmarks: bytes
    sightings: bytes
    texture: bytes

    @property
    def shape(self) -> tuple[int, ...]:
        return Image.open(io.BytesIO(self.texture)).size[::-1]

    def decoded_texture(self) -> Texture:
        levels = np.asarray(Image.open(io.BytesIO(self.texture)))
        return np.asarray(levels ^ np.uint8(128)).view(np.int8)


class FrameLandmarks:
    """All that placing a frame needs of it, which is worked out with no other frame in mind.

    A `masked` one has a surround or a stamp, where its texture is 0.
    """

    def __init__(self, texture: Texture, masked: bool = False) -> None:
        self.texture, self.masked = texture, masked
        self.landmarks, self.probes = find_landmarks(texture)
        self._jpeg, levels = io.BytesIO(), texture.view(np.uint8) ^ np.uint8(128)
        Image.fromarray(levels).save(self._jpeg, "JPEG", quality=TEXTURE_QUALITY)

    def footprint(self, sightings: np.ndarray) -> Footprint:
        return Footprint(self.landmarks.tobytes(), sightings.tobytes(), self._jpeg.getvalue())
