"""What libcamera does to a picture, by the tuning that it has read. Modelled on `src/ipa/rpi/`."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

SEARCH_PATH = "LIBCAMERA_IPA_CONFIG_PATH"
# How much the stock tuning multiplies the corners by, to make up for the stock lens.
CORNER_GAINS = {"imx477": 1.5, "imx219": 2.7, "imx708": 2.7, "imx296": 1.5}
TARGETS = {"vc4": "bcm2835", "pisp": "pisp"}
# It is steep in the shadows and flat in the highlights.
STOCK_CURVE = [
    0,
    0,
    4096,
    15300,
    8192,
    25700,
    16384,
    40600,
    32768,
    54900,
    49152,
    61200,
    65535,
    65535,
]
MATRIX = [1.7, -0.5, -0.2, -0.3, 1.6, -0.3, 0.0, -0.6, 1.6]
LUMA = np.float32([0.299, 0.587, 0.114])
STEPS = 4095


def stock_tuning(platform, sensor):
    pi5 = {"rpi.denoise": {"normal": {"sdn": {}, "cdn": {}, "tdn": {}}}}
    algorithms = {
        "rpi.black_level": {"black_level": 4096},
        "rpi.lux": {},
        **(pi5 if platform == "pisp" else {"rpi.sdn": {}}),
        "rpi.awb": {"bayes": 1},
        "rpi.agc": {},
        "rpi.alsc": {"n_iter": 100, "corner_gain": CORNER_GAINS[sensor]},
        "rpi.contrast": {"ce_enable": 1, "gamma_curve": STOCK_CURVE},
        "rpi.ccm": {"ccms": [{"ct": 4000, "ccm": MATRIX}]},
        "rpi.sharpen": {},
    }
    listed = [{name: settings} for name, settings in algorithms.items()]
    return {"version": 2.0, "target": TARGETS[platform], "algorithms": listed}


@cache
def _stock_folder():
    folder = tempfile.TemporaryDirectory()
    for platform in TARGETS:
        (files := Path(folder.name, "rpi", platform)).mkdir(parents=True)
        for sensor in CORNER_GAINS:
            (files / f"{sensor}.json").write_text(json.dumps(stock_tuning(platform, sensor)))
    return folder


def install():
    """As on a system whose libcamera lies outside /usr."""
    os.environ[SEARCH_PATH] = _stock_folder().name


def read_tuning(platform, sensor):
    """By name of algorithm, or None if libcamera would not register the camera."""
    folders = os.environ[SEARCH_PATH].split(os.pathsep)
    files = [Path(folder, "rpi", platform, f"{sensor}.json") for folder in folders]
    if chosen := os.environ.get("LIBCAMERA_RPI_TUNING_FILE"):
        files = [Path(chosen)]
    tuning = next((json.loads(file.read_text()) for file in files if file.exists()), None)
    if tuning is None or tuning["target"] != TARGETS[platform]:
        return None
    return {name: each[name] for each in tuning["algorithms"] for name in each}


@cache
def _outwards(height, width):
    """0 in the middle, and 1 in the corners."""
    down, across = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return ((down**2 + across**2) / 2).astype(np.float32)[..., None]


class Processor:
    def __init__(self, platform, tuning):
        self.platform, self.tuning, self._before = platform, tuning, None
        curve = np.reshape(tuning["rpi.contrast"]["gamma_curve"], (-1, 2)) / 65535
        self._curve = np.rint(255 * np.interp(np.arange(STEPS + 1) / STEPS, *curve.T)).astype("u1")

    def automatic(self, light_in_1ms, ev):
        """The time in µs and the colour gains on which AGC and AWB settle."""
        light = light_in_1ms[::8, ::8] + 1e-9
        gains = light[..., 1].mean() / light.mean(axis=(0, 1))
        # A Pi 5 meters before it corrects the shading.
        luma = (light if self.platform == "pisp" else self._shaded(light)) * gains @ LUMA
        grey, bright = (min(0.9, target * 2**ev) for target in (0.165, 0.5))
        brightest = luma[luma >= np.quantile(luma, 0.98)].mean()
        time_us = 1000 * max(grey / luma.mean(), bright / brightest)
        return min(round(time_us), 66_666), (float(gains[0]), float(gains[2]))

    def render(self, light, colour_gains, controls):
        tuning, light = self.tuning, np.minimum(light, 1, out=light)
        temporal = "tdn" in tuning.get("rpi.denoise", {}).get("normal", {})
        if temporal and controls["NoiseReductionMode"] and self._before is not None:
            light = 0.7 * light + 0.3 * self._before
        self._before = light
        matrix = np.reshape(tuning["rpi.ccm"]["ccms"][0]["ccm"], (3, 3))
        gains = (colour_gains[0], 1, colour_gains[1])
        light = cv2.transform(self._shaded(light), matrix * gains * STEPS)
        if tuning["rpi.contrast"].get("ce_enable", 1):
            darkest = min(np.quantile(light[::8, ::8], 0.01), 0.03 * STEPS)
            light = (light - darkest) * (STEPS / (STEPS - darkest))
        pixels = self._curve.take(light.astype(np.int32), mode="clip")
        strength = tuning.get("rpi.sharpen", {}).get("strength", 1) * controls.get("Sharpness", 1)
        if strength:
            pixels = cv2.addWeighted(pixels, 1 + strength, cv2.blur(pixels, (3, 3)), -strength, 0)
        return pixels

    def _shaded(self, light):
        if not (shading := self.tuning.get("rpi.alsc")):
            return light
        outwards = _outwards(*light.shape[:2])
        light = light * (1 + (shading["corner_gain"] - 1) * outwards)
        if shading.get("n_iter"):  # It takes part of the stain's colour for the lens's.
            around = cv2.blur(light, (light.shape[1] // 8, light.shape[0] // 8)) + 1e-6
            tint = around / around[..., 1:2]
            light /= (tint / tint.mean(axis=(0, 1))) ** 0.25
        return light
