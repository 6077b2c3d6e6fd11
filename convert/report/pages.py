"""Writing a report's two files."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from convert.evaluation.figures import faults_in_words
from convert.report import plots
from edge.base.durable import write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("convert", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["plots"] = plots
_TEMPLATES.filters["faults"] = faults_in_words
_TEMPLATES.filters["percent"] = lambda share: "n/a" if share is None else f"{share:.1%}"


def as_json(content: Mapping[str, object], indent: int | None = None) -> str:
    return json.dumps(content, default=asdict, indent=indent, allow_nan=False)


def write_report(
    page: Path, template: str, content: Mapping[str, object], **pictures: object
) -> None:
    """`content` goes into both files, and `pictures` only into the page."""
    html = _TEMPLATES.get_template(template).render(**content, **pictures)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(page.with_suffix(".json"), as_json(content, indent=1).encode())
    write_atomically(page, html.encode(errors="backslashreplace"))
