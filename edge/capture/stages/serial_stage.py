"""A `Stage` over any board. Here alone are limits enforced and steps counted from the middle."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple

import numpy as np

from edge.base.errors import EdgeError, OutOfReachError, StageError, StageStoppedError
from edge.base.i18n import _
from edge.capture.stages.board import Board, PerAxis, Steps
from edge.capture.stages.boards import connect
from edge.capture.stages.legs import legs
from edge.capture.stages.line import CountLostError, Line
from edge.capture.stages.reckoning import SLACK_UM, Reckoning
from edge.capture.stages.settings import CountKeeper, StageSettings, require_nudge
from edge.capture.stages.stage import Limits, Position


class SerialStage:
    """One thread uses it, and any may stop it. Another program does so through `stop_asked`.

    `position` is the one last asked for, which the motors are within half a step of. A fault
    closes it.
    """

    def __init__(
        self,
        settings: StageSettings,
        keeper: CountKeeper,
        stop_asked: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings, self._stop_asked = settings, stop_asked
        self._stopped = threading.Event()
        self._reckoning = Reckoning(keeper, settings.limits)
        self._connection: tuple[Line, Board] | None = None

    @property
    def limits(self) -> Limits:
        """Less any doubt of where it is. Nought until there is a middle."""
        return self._reckoning.reach or Limits(0, 0, 0)

    @property
    def position(self) -> Position:
        return Position(*self._reckoning.position.tolist())

    @property
    def board(self) -> Board:
        if not self._connection:
            raise StageError(_("The stage is not connected: check its cable, and try again."))
        return self._connection[1]

    def open(self) -> None:
        self.close()
        self._stopped.clear()
        self._connection = connect(self._settings, self._check)
        try:
            count, known = self.board.count(), self._reckoning
            # Its own count only says where its steps are numbered from: it may have restarted.
            if (abs(count - known.origin - self._steps(known.position)) > self._blur).any():
                known.origin = count - self._steps(known.position)
        except BaseException:
            self._hang_up()
            raise

    def move_to(self, position: Position) -> None:
        self._check()
        if not (reach := self._reckoning.reach):
            raise OutOfReachError(_("The stage has no middle: set it first."))
        target, now = np.array(astuple(position), float), self._reckoning.position
        # Doubt may have narrowed the limits until the stage lies outside. It can still come back.
        if not (abs(target) <= np.maximum(astuple(reach), abs(now))).all():
            raise OutOfReachError(_("That is past the stage's limits, so it has not moved."))
        self._travel(target)

    def nudge(self, way: Position) -> None:
        """The one move that needs no middle. An axis that is to move makes at least a step."""
        require_nudge(way)
        wanted = np.array(astuple(way), float)
        wanted = np.sign(wanted) * np.maximum(abs(wanted), self.board.um_per_step)
        target = self._reckoning.position + wanted
        if self._reckoning.reach:
            self.move_to(Position(*target.tolist()))
        else:
            self._travel(target)

    def set_middle(self) -> None:
        self._reckoning.start_at(self._reckoning.origin + self._steps(self._reckoning.position))

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        if self._connection:
            with suppress(EdgeError):
                self.board.leave()
            self._hang_up()

    @property
    def _blur(self) -> Steps:
        return self.board.blur_steps

    def _steps(self, position: PerAxis) -> Steps:
        """From the middle, and never from the last move, so that rounding does not add up."""
        steps: Steps = np.rint(position / self.board.um_per_step).astype(np.int64)
        return steps

    def _check(self) -> None:
        if self._stop_asked():
            self._stopped.set()
        if self._stopped.is_set():
            raise StageStoppedError(_("The stage was stopped."))

    def _travel(self, target: PerAxis) -> None:
        board, known = self.board, self._reckoning
        longest = 2 * SLACK_UM / board.um_per_step
        if board.leg_s:
            longest = np.minimum(longest, board.steps_per_s * board.leg_s)
        reach = np.divide(astuple(known.reach), board.um_per_step) if known.reach else None
        start = self._steps(known.position)
        for end in legs(start, self._steps(target), longest, board.least_steps, reach):
            known.announce(start * board.um_per_step, end * board.um_per_step)
            self._check()
            self._make_leg(start, end)
            known.position, start = end * board.um_per_step, end
        if (start != self._steps(target)).any():
            raise OutOfReachError(_("The limits leave this board no room for so small a move."))
        known.position = target

    def _make_leg(self, start: Steps, end: Steps) -> None:
        board, origin = self.board, self._reckoning.origin
        try:
            board.go(origin + start, origin + end, self._check)
            # Asked again, since noise may have spoilt only the answer.
            if all((abs(board.count() - origin - end) > self._blur).any() for _again in range(2)):
                raise StageError(
                    _("The stage did not go where it was sent: check its end switches and cable.")
                )
        except BaseException as error:  # Ctrl-C stops the motors too.
            self._give_up_leg(start, end, error)
            raise

    def _give_up_leg(self, start: Steps, end: Steps, error: BaseException) -> None:
        board, known, at = self.board, self._reckoning, None
        by_a_person = isinstance(error, StageStoppedError | KeyboardInterrupt)
        possible = [start, end]
        try:
            with suppress(StageError):
                board.abort()
                if not isinstance(error, CountLostError):
                    board.settle()
                    at = board.count() - known.origin
            if at is not None:
                on_leg = at.clip(np.minimum(start, end), np.maximum(start, end))
                if (abs(at - start) <= self._blur).all():
                    possible = [start]
                elif by_a_person and (abs(at - on_leg) <= self._blur).all():
                    possible = [on_leg]
                else:
                    possible.append(at)
        finally:
            known.somewhere_among(np.array(possible) * board.um_per_step)
            if at is None or len(possible) > 1 or not by_a_person:
                self._hang_up()

    def _hang_up(self) -> None:
        if self._connection:
            line, self._connection = self._connection[0], None
            line.close()
            # What is on the disk already is true, only less exact.
            with suppress(EdgeError):
                self._reckoning.rest()
