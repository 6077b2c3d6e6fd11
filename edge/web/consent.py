"""An administrator's agreement. It is asked for each time, since the rig's screen is shared."""

from flask import request

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.people import Person
from edge.web.context import station


def consent(or_from: Person | None = None) -> Person:
    """From the fields of the macro `consent` in person_parts.html."""
    name, password = request.form["by"], request.form["by_password"]
    person = station().people.check_password(name, password, request.remote_addr)
    if not (person.administrator or person == or_from):
        raise CallError(_("Only an administrator can do that."))
    return person
