"""From the images and folders on a command line to the files to read."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli.terminal import printable
from edge.imaging.folders import images_in, visible_in

NAMES_SHOWN = 5


def expand_sources(sources: Iterable[str]) -> list[str]:
    """Each image as it was given, and each folder's images joined to the folder as it was given."""
    expanded: list[str] = []
    for source in sources:
        if os.path.isdir(source):
            expanded += [os.path.join(source, name) for name in _image_names(source)]
        elif os.path.isfile(source):
            expanded.append(source)
        else:
            raise CallError(f"There is no image or folder at {source}.")
    return expanded


def _image_names(folder: str) -> list[str]:
    found = images_in(Path(folder))
    if not found:
        raise CallError(f"The folder {folder} holds no images (subfolders are not read).")
    left = sorted(set(visible_in(Path(folder))) - set(found), key=lambda p: (not p.is_dir(), p))
    if left:
        names = ", ".join(path.name + "/" * path.is_dir() for path in left[:NAMES_SHOWN])
        more = f" and {len(left) - NAMES_SHOWN} more" if len(left) > NAMES_SHOWN else ""
        click.echo(printable(f"Passed over in {folder}: {names}{more}."), err=True)
    return [path.name for path in found]
