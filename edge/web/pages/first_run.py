"""Leading a new rig from its laboratory's name to its first slide."""

from dataclasses import dataclass

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import EdgeError
from edge.web.context import station
from edge.web.laboratory_name import name_laboratory
from edge.web.pages.upkeep import key_in_use

pages = Blueprint("first_run", __name__)


@dataclass(frozen=True)
class FirstSteps:
    """What has been done. It is worked out anew each time, so no step can be lost halfway."""

    name: str
    administrator: bool
    key: str | None
    calibrated: bool
    slide: bool

    @property
    def unfinished(self) -> bool:
        """A laptop, or a rig that takes files, is never calibrated."""
        return not (self.name and self.administrator and self.key and self.slide)


@pages.app_template_global()
def first_steps() -> FirstSteps:
    try:
        name = station().laboratory.name
    except EdgeError:  # The worklist must show all the same.
        name = ""
    return FirstSteps(
        name=name,
        administrator=bool(station().people.everyone()),
        key=key_in_use(),
        calibrated=station().upkeep.is_calibrated(),
        slide=station().upkeep.has_slides(),
    )


@pages.get("/first-run")
def show() -> ResponseReturnValue:
    return render_template("first_run.html", steps=first_steps())


@pages.route("/first-run/name", methods=["GET", "POST"])
def name() -> ResponseReturnValue:
    return name_laboratory(url_for(".show" if first_steps().unfinished else "upkeep.show"))
