"""A station whose microscope is a simulated one that a test can reach into."""

from dataclasses import replace

import numpy as np

from edge.capture.practice import PracticeRig
from edge.capture.simulator import SimulatedRig
from edge.imaging.synthetic import UM_PER_PX

SIZE = (600, 480)
VIEW_UM = complex(*SIZE) * UM_PER_PX


class Camera(SimulatedRig):
    """Each shot is named for its number, by which its pose is in `shown`."""

    def __init__(self, slide, poses, shown, dust=None):
        super().__init__(slide, UM_PER_PX, poses, SIZE, len(shown))
        self.shown = shown
        if dust is not None:
            self._light = (self._light * dust[..., None]).astype(np.uint16)

    def _shot(self, pose):
        self.shown.append(pose)
        return replace(super()._shot(pose), source=str(len(self.shown) - 1))


class Bench(PracticeRig):
    """`poses` is called for each sweep's, and `slide` is what it then shows."""

    def __init__(self, slide, poses=None, stage=None):
        super().__init__(0)
        self.slide, self.poses, self.own_stage = slide, poses, stage
        self.shown, self.free_running, self.dust = [], False, None
        own = Camera(slide, [], []).calibration()
        self.own_calibrations = {own.objective: own}

    def on_smear(self, barcode, exposure):
        self.camera = Camera(self.slide, self.poses(), self.shown, self.dust)
        self.camera.free_running = self.free_running
        return self.camera

    def pose_of(self, frame):
        return self.shown[int(frame.source.split()[0])]

    def corner_of(self, frame):
        pose = self.pose_of(frame)
        return complex(pose.x, pose.y) * UM_PER_PX

    def covered(self, frames):
        """Which of the slide's pixels the screened frames show, a shutter's skew aside."""
        seen = np.zeros(self.slide.shape[:2], bool)
        for pose in (self.pose_of(frame) for frame in frames if frame.status == "screened"):
            x, y = round(pose.x), round(pose.y)
            seen[max(0, y) : max(0, y + SIZE[1]), max(0, x) : max(0, x + SIZE[0])] = True
        return seen
