"""The motorised stage, where one is set up. Its board is greeted, and nothing is moved."""

from dataclasses import astuple
from pathlib import Path

from edge.base.i18n import _
from edge.base.locks import is_stage_held, stage_lock
from edge.capture.stages.boards import greet
from edge.store.stage_files import StageFiles
from edge.upkeep.doctor.finding import Finding, Level

# About twice the depth of field of a 40x objective.
COARSEST_FOCUS_UM = 2.0


def check_stage(data: Path) -> Finding:
    files = StageFiles(data)
    if not (settings := files.settings()):
        return Finding(Level.SKIPPED, _("No motorised stage is set up."))
    if is_stage_held(data):
        return Finding(Level.SKIPPED, _("It is in use, and was left alone."))
    with stage_lock(data):
        board, count = greet(settings), files.count()
    steps = " × ".join(f"{um:.3g}" for um in board.um_per_step)
    remedies = [board.advice] if board.advice else []
    if not (count and count.reach(settings.limits)):
        remedies.append(_("It has no middle: set one on the page, or with `edge-screen stage`."))
    elif any(astuple(count.doubt)):
        remedies.append(_("A fault has narrowed its limits: set the middle for the next slide."))
    if board.um_per_step[2] > COARSEST_FOCUS_UM:
        remedies.append(
            _(
                "Its focus steps are too coarse for a 40x objective: gear the motor down, or give"
                " their true size with `--um-per-step`."
            )
        )
    detail = _("%(firmware)s answers at %(port)s, with steps of %(steps)s µm.") % {
        "firmware": board.firmware,
        "port": settings.port,
        "steps": steps,
    }
    return Finding(Level.WARNING if remedies else Level.OK, detail, " ".join(remedies) or None)
