"""Warning the hand that it is too fast, or drifting out of focus, before ground is lost."""

from edge.scanning import advice
from edge.scanning.live.viewfinder import LiveView

# The stage may move so far during an exposure. `python -m benchmarks.whole_smear` shows why.
MAX_BLUR_UM = 1.5
# And so much of a frame between two frames, or it is no longer followed.
MAX_STEP_SHARE = 0.5
# The warning comes at this share of either.
WARNING_SHARE = 0.75
# The latest frames' sharpness has fallen to this share of the usual, and under this. Real fields
# differ among themselves, so that only both together mean a drift.
DRIFT_SHARE, SOFT = 0.78, 0.40
# The weight of each new frame in the latest sharpness, and in the usual.
LATEST_WEIGHT, USUAL_WEIGHT = 0.25, 0.02
# A warning stays for long enough to be read.
SHOWN_FOR_S = 0.8


class Pace:
    def __init__(self) -> None:
        self._latest = self._usual = 0.0
        self._warning, self._until_s, self._now_s = advice.MOVING, 0.0, 0.0

    def warn(self, words: str) -> None:
        self._warning, self._until_s = words, self._now_s + SHOWN_FOR_S

    def advice(self, seen: LiveView, blur_um: float | None, step_share: float, now_s: float) -> str:
        """For a moving frame. `blur_um` is None if the camera does not say its exposure."""
        self._now_s = now_s
        if max((blur_um or 0) / MAX_BLUR_UM, step_share / MAX_STEP_SHARE) > WARNING_SHARE:
            self.warn(advice.SLOW_DOWN)
        elif not seen.in_focus:
            self.warn(advice.SLOW_OR_REFOCUS if blur_um is None else advice.REFOCUS)
        elif self._is_drifting(seen.sharpness):
            self.warn(advice.REFOCUS)
        return self._warning if now_s < self._until_s else advice.MOVING

    def _is_drifting(self, sharpness: float) -> bool:
        if not self._usual:
            self._latest = self._usual = sharpness
        self._latest += LATEST_WEIGHT * (sharpness - self._latest)
        self._usual += USUAL_WEIGHT * (sharpness - self._usual)
        return self._latest < min(SOFT, DRIFT_SHARE * self._usual)
