"""A sweep by hand: following the stage, and capturing both where it rests and as it moves."""

import time
from collections import deque
from dataclasses import dataclass, replace
from functools import partial

from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.capture.source import Shot
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.registration.positions import Tracked
from edge.imaging.registration.texture import texture_of
from edge.imaging.registration.tracking import Tracker
from edge.imaging.skew import Skew
from edge.imaging.views import WORKING_UM_PER_PX
from edge.scanning import advice
from edge.scanning.live.capturing import Capturing, TrackedShot
from edge.scanning.live.controls import Controls, Hold
from edge.scanning.live.feed import Feed
from edge.scanning.live.pace import MAX_BLUR_UM, Pace
from edge.scanning.live.resting import Resting
from edge.scanning.live.stretches import Passing, Rectangle, Stretches
from edge.scanning.live.viewfinder import LiveView, Viewfinder

PAUSED_WAIT_S = 0.1
# Over ground that seems covered, the pictures are asked for the place so often, in frames' heights.
CHECK_EVERY = 0.4
# A stage that moves so far between two frames is not at rest, however alike they look.
MAX_RESTING_UM = 2.0
# Tracking wavers by a fraction of a µm, so that a slow stage's speed is taken over a few frames.
SPEED_FRAMES, SPEED_OVER_UM = 4, 10.0
# Of a recording that is too fast to be followed, a frame is kept so often.
UNFOLLOWED_EVERY_S = 0.1


@dataclass(frozen=True, eq=False)
class _Moving:
    """`velocity` is since the frame before, in µm a second."""

    taken: TrackedShot
    seen: LiveView
    velocity: complex


def _between(before: complex, after: complex) -> complex:
    """The velocity at a frame. Unlike a mean, it is 0 where the stage stops or sets off."""
    speeds = abs(before) + abs(after)
    return (before * abs(after) + after * abs(before)) / speeds if speeds else 0j


class HandSweep:
    """Nobody can be told to go back over a `recorded` sweep, so what it misses is kept as gaps."""

    def __init__(self, capturing: Capturing, controls: Controls, recorded: bool = False) -> None:
        self._capturing, self._controls, self._recorded = capturing, controls, recorded
        self._um_per_px, self._unfollowed_until_s = capturing.preparer.setup.um_per_px, 0.0
        self._viewfinder, self._tracker, self._pace = Viewfinder(self._um_per_px), Tracker(), Pace()
        self._resting = Resting(self._viewfinder, capturing, controls)
        self._on_smear = False
        self._begin_run()

    def step(self, feed: Feed) -> None:
        """Deal with the next frame. Raises EOFError if the camera has no more."""
        camera, was_paused = feed.camera, self._controls.view.paused
        if (shot := feed.take(camera.peek if was_paused else camera.follow)) is None:
            self.end_run()
            return
        shot = replace(shot, at_s=time.monotonic()) if shot.at_s is None else shot
        seen = self._look(shot)
        if was_paused or self._controls.view.paused:
            self._stand_by(shot, seen, camera.free_running)
        elif not self._controls.ended.is_set():
            self._follow(shot, seen)

    def replay(self, shot: Shot) -> None:
        """Deal with the next frame of a recording."""
        self._follow(shot, self._look(shot))

    def note_screened(self, frame: Frame, is_latest: bool) -> None:
        """Only the networks notice another objective, or swapped colours. From any thread."""
        if frame.fault and frame.status is Status.SCREENED:
            self._pace.warn(frame.fault.advice)
        if is_latest:
            self._resting.note_screened(frame)

    def end_run(self) -> None:
        """The next frame does not follow the last. What is held of new ground is kept first."""
        if self._controls.view.hold is not Hold.OTHER_SLIDE:
            # A hand may have stopped with the sweep, and then its last frame's skew is unknown.
            if self._recorded or not (self._controls.view.paused or self._controls.ended.is_set()):
                self._pass_last(self._velocity())
            for chosen in self._stretches.rest():
                self._capturing.wait()
                self._keep(chosen)
        self._begin_run()

    def _begin_run(self) -> None:
        self._at = Tracked(self._capturing.map.new_run(), 0, 0)
        self._last: _Moving | None = None
        self._checked_at: complex | None = None
        self._way: deque[tuple[float, complex]] = deque(maxlen=SPEED_FRAMES + 1)
        outlines = partial(self._capturing.outlines, self._at)
        self._stretches: Stretches[TrackedShot] = Stretches(outlines)

    def _look(self, shot: Shot) -> LiveView:
        seen = self._viewfinder.look(self._capturing.preparer.at_slide_scale(shot.pixels))
        self._controls.show(preview=seen.preview, focus=seen.focus, in_focus=seen.in_focus)
        return seen

    def _stand_by(self, shot: Shot, seen: LiveView, free_running: bool) -> None:
        self._tracker.forget()
        self._on_smear = False
        self.end_run()
        self._capturing.picture.look_from(None, seen.views.size_um)
        self._controls.advise(advice.MOVING)
        asking = self._controls.view.hold is Hold.UNIDENTIFIED and seen.at_rest
        taken = TrackedShot(shot, self._at, seen.views.size_um)
        if asking and self._capturing.recognises(self._capturing.prepare(taken)):
            self._controls.change_hold((Hold.UNIDENTIFIED,), None)
        elif not free_running:
            self._controls.ended.wait(PAUSED_WAIT_S)

    def _follow(self, shot: Shot, seen: LiveView) -> None:
        size, now_s = seen.views.size_um, shot.at_s or 0.0
        if seen.lamp_off:
            self._tracker.forget()
        step = self._tracker.follow(seen.views.grey, max(self._um_per_px, WORKING_UM_PER_PX))
        if step.moved is None:
            self.end_run()
        velocity = self._advance(step.moved or 0, now_s, shot.readout_s / size.imag)
        self._pass_last(velocity)
        taken = TrackedShot(shot, self._at, size)
        self._capturing.picture.look_from(None if step.bare else self._at, size)
        follows_smear, self._on_smear = self._on_smear, not (step.bare or seen.lamp_off)
        if seen.at_rest and abs(step.moved or 0) < MAX_RESTING_UM:
            kept = self._resting.look(taken, seen)
            self._stretches.note_rest(self._passing(taken, seen, True), kept)
        elif not self._on_smear or (step.moved is None and not follows_smear):
            self._controls.advise(advice.BARE_GLASS if step.bare else advice.MOVING)
        elif step.moved is None:  # Too fast to be followed.
            self._controls.advise(self._pace.advice(seen, None, 1, now_s), urgent=True)
            if self._recorded and now_s >= self._unfollowed_until_s:
                self._unfollowed_until_s = now_s + UNFOLLOWED_EVERY_S
                self._keep(self._passing(taken, seen, seen.in_focus))
        else:
            blur_um = abs(velocity) * shot.exposure_s if shot.exposure_s else None
            share = max(abs(step.moved.real) / size.real, abs(step.moved.imag) / size.imag)
            self._last = _Moving(taken, seen, velocity)
            words = self._pace.advice(seen, blur_um, share, now_s)
            self._controls.advise(words, urgent=words != advice.MOVING)

    def _advance(self, moved: complex, now_s: float, s_per_um_down: float) -> complex:
        """Returns the view's velocity, in µm a second."""
        # A frame that is stretched by its shutter shows a move up or down as shorter than it is.
        moved += self._velocity() * s_per_um_down * moved.imag
        self._at = self._at.moved_to(self._at.at + moved)
        self._way.append((now_s, self._at.at))
        return self._velocity()

    def _velocity(self) -> complex:
        *earlier, (now_s, here) = self._way or [(0, 0)]
        then_s, there = earlier.pop() if earlier else (now_s, here)
        # Never back over a long step, or a stage that has just stopped would seem to move on.
        while earlier and max(abs(here - there), abs(there - earlier[-1][1])) < SPEED_OVER_UM:
            then_s, there = earlier.pop()
        return (here - there) / (now_s - then_s) if now_s > then_s else 0j

    def _passing(self, taken: TrackedShot, seen: LiveView, sharp: bool) -> Passing[TrackedShot]:
        edge = self._capturing.edge_um * (1 + 1j)
        corner, size = taken.upright.at + edge, taken.skew.size(taken.size) - 2 * edge
        return Passing(taken, Rectangle(corner, size), seen.sharpness, sharp)

    def _pass_last(self, velocity_since: complex) -> None:
        """A moving frame is dealt with after the next, since its speed lies between theirs."""
        if (last := self._last) is None:
            return
        self._last, seen, shot, size = None, last.seen, last.taken.shot, last.taken.size
        velocity = _between(last.velocity, velocity_since)
        taken = replace(last.taken, skew=Skew.of(velocity, shot.readout_s, size.imag))
        sharp = seen.in_focus and abs(velocity) * shot.exposure_s <= MAX_BLUR_UM
        here, checked = taken.tracked.at, self._checked_at
        if sharp and (checked is None or abs(here - checked) > CHECK_EVERY * size.imag):
            grey = taken.skew.undone(seen.views.grey)
            texture = texture_of(grey, max(self._um_per_px, WORKING_UM_PER_PX))
            self._capturing.map.locate(FrameLandmarks(texture), taken.upright)
            self._checked_at = here
        if chosen := self._stretches.offer(self._passing(taken, seen, sharp)):
            self._keep(chosen)

    def _keep(self, chosen: Passing[TrackedShot]) -> None:
        capturing = self._capturing
        if (full := capturing.backlog.is_full) or capturing.is_busy():
            self._pace.warn(advice.DISK_BEHIND if full else advice.SLOW_DOWN)
            self._miss(chosen)
        else:
            capturing.start(partial(self._check_and_keep, chosen))

    def _check_and_keep(self, chosen: Passing[TrackedShot]) -> None:
        """What passes blurred is only missed, as if the stage had never been there. What is
        obscured is on record, since that bears on adequacy."""
        prepared = self._capturing.prepare(chosen.frame)
        is_sound = chosen.in_focus and not prepared.fault
        if is_sound or prepared.fault is FrameFault.OBSCURED or (self._recorded and prepared.views):
            self._capturing.keep(prepared)
        elif prepared.fault not in (FrameFault.BLANK, FrameFault.ALREADY_SEEN):
            self._miss(chosen)
            if prepared.fault not in (None, FrameFault.BLURRED):
                self._pace.warn(prepared.fault.advice)

    def _miss(self, chosen: Passing[TrackedShot]) -> None:
        chosen.part.missed = True
        self._capturing.map.note_missed(chosen.frame.tracked, chosen.frame.size)
