"""The rig's models, software, clock and power: their cards on the Upkeep page, and their pages."""

from contextlib import suppress

from flask import Blueprint, current_app

from edge.base.errors import EdgeError
from edge.base.identities import to_read_out
from edge.store.installed_bundles import Choice
from edge.web.context import station
from edge.web.pages import system_clock, system_models, system_power, system_software

pages = Blueprint("system", __name__)
for part in (system_models, system_software, system_power):
    pages.register_blueprint(part.pages)
pages.add_url_rule("/upkeep/clock", "clock", system_clock.clock, methods=["GET", "POST"])
pages.add_app_template_filter(to_read_out)


@pages.app_template_global()
def system_state() -> dict[str, object]:
    """For system_parts.html. It reads a few small files, and no stick and no model."""
    system, models = station().system, station().models
    choice: Choice | None = None
    with suppress(EdgeError, OSError):
        choice = models.choice()
    return {
        "choice": choice,
        "pinned": models.pinned,
        "is_rig": system.root_side.is_present,
        "software": system.software,
        "change": system.software.last_change(),
        "clock": system.clock,
        "served": current_app.extensions.get("served"),
    }
