"""The motorised stage, shared by every browser, thread and program. It does one job at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from edge.base.errors import CallError, DamageError
from edge.base.i18n import N_, _
from edge.base.locks import PATIENCE_S, STAGE_IN_USE, is_stage_held, stage_lock
from edge.capture.rigs import Rig
from edge.capture.stages.settings import Kind, StageSettings, require_nudge
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits, Position, Stage
from edge.store.stage_files import StageFiles

if TYPE_CHECKING:
    from edge.capture.stages.boards import Port
    from edge.capture.stages.serial_stage import SerialStage

NO_MIDDLE = N_("The stage has no middle: bring the smear's centre into focus, and set it there.")


@dataclass(frozen=True)
class Whereabouts:
    """`limits` have been narrowed by `doubt`, which is what faults have left of uncertainty."""

    position: Position
    limits: Limits
    doubt: Position


class MotorisedStage:
    """A rig's `own_stage` takes the real one's place, and then nothing is read or stored."""

    def __init__(self, data_folder: Path, rig: Rig) -> None:
        self._folder, self._rig, self._files = data_folder, rig, StageFiles(data_folder)
        self._turn, self._stop_pressed = threading.Lock(), threading.Event()
        self._held: Stage | None = None

    @property
    def simulated(self) -> bool:
        return self._rig.own_stage is not None

    @property
    def configured(self) -> bool:
        return self.simulated or self._files.exist

    @property
    def settings(self) -> StageSettings | None:
        return None if self.simulated else self._files.settings()

    @property
    def has_middle(self) -> bool:
        with suppress(DamageError):
            return self.whereabouts() is not None
        return False

    @property
    def in_use(self) -> bool:
        return self._turn.locked() or (not self.simulated and is_stage_held(self._folder))

    def whereabouts(self) -> Whereabouts | None:
        """None with no middle. No port is opened, and while a job moves it this is rough."""
        if own := self._rig.own_stage:
            return Whereabouts(own.position, own.limits, Position())
        settings, count = self.settings, self._files.count()
        if settings and count and (reach := count.reach(settings.limits)):
            return Whereabouts(count.position, reach, count.doubt)
        return None

    def ports(self) -> list["Port"]:
        from edge.capture.stages.boards import serial_ports

        return serial_ports()

    @contextmanager
    def opened(self) -> Iterator[Stage]:
        """For one job, which may close and open it again. It needs a middle."""
        with self._my_turn():
            stage = self._rig.own_stage or self._real()
            if not self.has_middle:
                raise CallError(_(NO_MIDDLE))
            with self._using(stage):
                yield stage

    def stop(self) -> None:
        """Whatever job holds the stage, in this program or another."""
        self._stop_pressed.set()
        if stage := self._held:
            stage.stop()
        elif not self.simulated and self._files.exist and is_stage_held(self._folder):
            self._files.ask_to_stop()

    def nudge(self, dx: float = 0.0, dy: float = 0.0, dz: float = 0.0) -> None:
        """In µm, and only a little. It keeps to the limits once there is a middle."""
        require_nudge(way := Position(dx, dy, dz))
        with self._my_turn():
            if own := self._rig.own_stage:
                with self._using(own):
                    x, y, z = astuple(own.position)
                    own.move_to(Position(x + dx, y + dy, z + dz))
            else:
                with self._using(real := self._real()):
                    real.nudge(way)

    def go_to_middle(self) -> None:
        with self.opened() as stage:
            stage.move_to(Position())

    def set_middle(self) -> None:
        with self._my_turn():
            if isinstance(own := self._rig.own_stage, SimulatedStage):
                own.set_middle()
            elif not own:
                with self._using(real := self._real()):
                    real.set_middle()

    def clear_middle(self) -> None:
        """So that the stage can be nudged to a new one that lies past the limits."""
        with self._changing():
            self._files.forget_count()

    def configure(
        self,
        kind: Kind,
        port: str,
        limits: Limits | None = None,
        um_per_step: Position | None = None,
        baud: int | None = None,
    ) -> StageSettings:
        """Any change but of limits clears the middle, and is kept only if the board answers."""
        from edge.capture.stages.boards import greet

        settings = StageSettings(kind, port, limits or kind.default_limits, um_per_step, baud)
        with self._changing():
            before = None
            with suppress(DamageError):
                before = self._files.settings()
            if not before or replace(before, limits=settings.limits) != settings:
                greet(settings)
                self._files.forget_count()
            self._files.keep_settings(settings)
        return settings

    def forget(self) -> None:
        with self._changing():
            self._files.forget()

    def _real(self) -> "SerialStage":
        # Imported only now, so that a rig with no stage never loads pyserial.
        from edge.capture.stages.serial_stage import SerialStage

        if not (settings := self._files.settings()):
            raise CallError(_("No motorised stage is set up: set one up first."))
        return SerialStage(settings, self._files, self._files.take_stop)

    @contextmanager
    def _using(self, stage: Stage) -> Iterator[None]:
        self._held = stage
        try:
            stage.open()
            if self._stop_pressed.is_set():  # Opening wipes out a stop that came just before.
                stage.stop()
            yield
        finally:
            self._held = None
            stage.close()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self.simulated:
            raise CallError(_("The practice rig's stage is simulated, and has nothing to set up."))
        with self._my_turn():
            yield

    @contextmanager
    def _my_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=PATIENCE_S):
            raise CallError(_(STAGE_IN_USE))
        try:
            self._stop_pressed.clear()
            with nullcontext() if self.simulated else stage_lock(self._folder):
                if not self.simulated:
                    self._files.take_stop()  # One that came too late for the last job.
                yield
        finally:
            self._turn.release()
