"""The light that a stand-in's sensor gathers from a scene."""

import cv2
import numpy as np

LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)


class Lamp:
    """At a `brightness` of 1, a scene's 255 fills a green pixel in 1 ms at a gain of 1.

    `colour` is as the sensor sees it. With `flicker_hz`, it swings by `flicker_depth` either way.
    """

    def __init__(self):
        self.brightness, self.colour = 1.0, (0.55, 1.0, 0.45)
        self.flicker_hz, self.flicker_depth = 0, 0.3

    def gathered(self, scene, time_us, gain, at_s=0.0, readout_s=0.025):
        scale = np.float32(self.brightness * time_us / 1000 * gain) * np.float32(self.colour)
        light = cv2.LUT(np.ascontiguousarray(scene), LINEAR.reshape(1, 256, 1) * scale)
        if self.flicker_hz:
            rows_s = at_s + np.linspace(0, readout_s, len(scene))
            swing = self.flicker_depth * np.sinc(self.flicker_hz * time_us / 1e6)
            light *= (1 + swing * np.sin(2 * np.pi * self.flicker_hz * rows_s))[:, None, None]
        return light
