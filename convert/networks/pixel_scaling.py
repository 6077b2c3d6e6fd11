"""The ways in which networks expect RGB values of 0 to 255 to be scaled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PixelScaling:
    """(value - mean) / std, after reversing the channels if `bgr`."""

    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    bgr: bool = False

    @property
    def scale(self) -> list[float]:
        return [1 / std for std in self.std]

    @property
    def offset(self) -> list[float]:
        return [-mean / std for mean, std in zip(self.mean, self.std, strict=True)]


SCALINGS = {
    "0..1": PixelScaling((0, 0, 0), (255, 255, 255)),
    "-1..1": PixelScaling((127.5, 127.5, 127.5), (127.5, 127.5, 127.5)),
    "0..255": PixelScaling((0, 0, 0), (1, 1, 1)),
    "imagenet": PixelScaling((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    # What `preprocess_input` does for Keras's VGG and ResNet.
    "caffe": PixelScaling((103.939, 116.779, 123.68), (1, 1, 1), bgr=True),
}
