"""What a page reaches for: the server's settings, its scanning station and a store connection."""

import re
import sqlite3
from contextlib import ExitStack
from typing import cast

from flask import abort, current_app, g, request

from edge.base.i18n import _
from edge.station.station import Station
from edge.store.database import open_store
from edge.web.settings import Settings

# A longer number cannot be a row or a page, and would overflow SQLite's arithmetic.
ROW_NUMBER = "[0-9]{1,15}"


def settings() -> Settings:
    return cast(Settings, current_app.extensions["settings"])


def station() -> Station:
    return cast(Station, current_app.extensions["station"])


def end_request(error: BaseException | None) -> None:
    g.pop("resources", ExitStack()).close()


def db() -> sqlite3.Connection:
    if "db" not in g:
        g.resources = ExitStack()
        g.db = g.resources.enter_context(open_store(settings().data_folder))
    return cast(sqlite3.Connection, g.db)


def whole_number(text: str) -> int:
    if not re.fullmatch(ROW_NUMBER, text):
        abort(400, _("The address holds something that should be a number."))
    return int(text)


def page_number() -> int:
    return whole_number(request.args.get("page", "0"))
