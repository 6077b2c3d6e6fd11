"""What a page reaches for: the server's settings, its station, and the numbers in its address."""

import re
from contextlib import ExitStack
from typing import cast

from flask import abort, current_app, g, request

from edge.base.i18n import _
from edge.station.station import Station
from edge.web.settings import Settings

# A longer number cannot be a row or a page, and would overflow SQLite's arithmetic.
ROW_NUMBER = "[0-9]{1,15}"


def settings() -> Settings:
    return cast(Settings, current_app.extensions["settings"])


def station() -> Station:
    """Connected to its store until the request ends."""
    shared = cast(Station, current_app.extensions["station"])
    if "connection" not in g:
        connection = ExitStack()
        connection.enter_context(shared.connected())
        g.connection = connection
    return shared


def end_request(error: BaseException | None) -> None:
    g.pop("connection", ExitStack()).close()


def whole_number(text: str) -> int:
    if not re.fullmatch(ROW_NUMBER, text):
        abort(400, _("The address holds something that should be a number."))
    return int(text)


def page_number() -> int:
    return whole_number(request.args.get("page", "0"))
