"""The option that chooses the language of pages and reports."""

import click

from edge.base.i18n import SOURCE_LANGUAGE, load_language, use_language
from edge.station.station import Station

option = click.option(
    "--language",
    default=SOURCE_LANGUAGE,
    envvar="EDGE_SCREEN_LANGUAGE",
    metavar="CODE",
    expose_value=False,
    callback=lambda context, parameter, code: use_language(
        load_language(code, Station().data_folder)
    ),
    help="A language that has a translation.  [default: EDGE_SCREEN_LANGUAGE, or en]",
)
