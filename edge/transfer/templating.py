"""What the templates of pages and reports can use."""

from pathlib import Path
from typing import Any, cast

from jinja2 import Environment

from edge.base import i18n
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.rules import bethesda_wording, wording
from edge.rules.outcome import ADEQUATE_CELLS, outline_percent, smear_percent

TEMPLATES = Path(__file__).with_name("templates")


def _minute(time: str) -> str:
    """`2031-05-04 13:20 UTC`, which reads the same in every country."""
    return f"{time[:10]} {time[11:16]} UTC"


def equip(environment: Environment) -> Environment:
    environment.add_extension("jinja2.ext.i18n")
    cast(Any, environment).install_gettext_callables(i18n._, i18n.ngettext, newstyle=True)
    environment.trim_blocks = environment.lstrip_blocks = True
    # `t` translates a constant or a fault's sentence. Unlike `_`, it does not take it for markup.
    environment.filters |= {"t": i18n._, "label": wording.label_text, "minute": _minute}
    environment.filters["correction"] = wording.correction_text
    environment.globals.update(
        words=wording,
        bethesda=bethesda_wording,
        language=i18n.language,
        spoken=i18n.spoken,
        outline_percent=outline_percent,
        smear_percent=smear_percent,
        ADEQUATE_CELLS=ADEQUATE_CELLS,
        CROP_UM=WHOLE_CELL_UM,
    )
    return environment
