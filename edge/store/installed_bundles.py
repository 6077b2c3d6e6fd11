"""Which bundle this rig screens with. A bundle is tested here before it is switched to.

Installed bundles lie in the data folder under their identity, and are never removed, so that a
slide can always be resumed or screened again with the bundle that it names. One small file says
which is in use, and replacing that file is the whole switch.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from edge.base.durable import make_folder, write_atomically
from edge.base.errors import BundleError, CallError, EdgeError
from edge.base.i18n import _
from edge.base.locks import bundles_lock
from edge.base.typed_json import from_json
from edge.bundle.files import DEFAULT_BUNDLE, Bundle, load_bundle, save_bundle
from edge.screening.screener import Screener

FOLDER = "bundles"
CHOICE_FILE = "choice.json"
SHIPPED = "shipped"
# As many digits of a bundle's identity as people are shown beside a slide.
NAME_DIGITS = 12


@dataclass(frozen=True)
class Choice:
    """Each is `SHIPPED` or the name of an installed bundle."""

    current: str = SHIPPED
    previous: str | None = None

    def __post_init__(self) -> None:
        for name in (self.current, self.previous or SHIPPED):
            if not re.fullmatch(f"{SHIPPED}|[0-9a-f]{{{NAME_DIGITS}}}", name):
                raise ValueError("it names no bundle")


def read_choice(data: Path) -> Choice:
    """A damaged choice is an error: falling back would screen with other models unannounced."""
    path = data / FOLDER / CHOICE_FILE
    try:
        return from_json(Choice, json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return Choice()
    except ValueError as error:
        raise BundleError(
            _(
                "%(path)s is damaged, so the bundle to use is unknown: choose it again with"
                " `edge-screen bundle install` or `edge-screen bundle reset`."
            )
            % {"path": path}
        ) from error


def folder_of(data: Path, name: str) -> Path:
    return DEFAULT_BUNDLE if name == SHIPPED else data / FOLDER / name


def bundle_in_use(data: Path) -> Path:
    return folder_of(data, read_choice(data).current)


def proven_bundle(folder: Path, identity: str | None = None) -> Bundle:
    """A bundle that matches its checksums, passes its self-tests here, and can screen slides.

    Nothing of it is run unless it has the `identity`, if one is given.
    """
    bundle = load_bundle(folder)
    if identity not in (None, bundle.identity):
        raise CallError(_("These are no longer the models that were shown. Nothing was installed."))
    if bundle.manifest.finder is None or bundle.manifest.slide_rule is None:
        raise BundleError(
            _(
                "%(folder)s was made from single cells and cannot screen slides: use it with"
                " `edge-screen classify --bundle`."
            )
            % {"folder": folder}
        )
    Screener(bundle)
    return bundle


def installed(data: Path) -> list[Path]:
    return sorted((data / FOLDER).glob("[0-9a-f]" * NAME_DIGITS))


def has_chosen(data: Path) -> bool:
    return (data / FOLDER / CHOICE_FILE).exists()


def install(data: Path, source: Path, identity: str | None = None) -> Choice:
    """Installing the bundle in use again repairs its copy, and changes nothing else."""
    bundle = proven_bundle(source, identity)
    with _changing(data):
        _keep(data, bundle)
        return _switch(data, bundle.identity[:NAME_DIGITS])


def keep(data: Path, source: Path) -> bool:
    """Copy a bundle in without switching to it. Says whether a sound copy was lacking."""
    bundle = load_bundle(source)
    with _changing(data):
        return _keep(data, bundle)


def copy_all(data: Path, other: Path) -> None:
    """For a backup. The choice goes first, so that any bundle it names is installed by then."""
    if has_chosen(data):
        make_folder(other / FOLDER)
        shutil.copyfile(data / FOLDER / CHOICE_FILE, other / FOLDER / CHOICE_FILE)
    for folder in installed(data):
        make_folder(copy := other / FOLDER / folder.name)
        for path in folder.iterdir():
            shutil.copyfile(path, copy / path.name)


def roll_back(data: Path, to: str | None = None) -> Choice:
    """Rolling back twice returns to where one began, unless it is said where `to`."""
    choice = read_choice(data)
    if to == choice.current:
        return choice
    previous = choice.previous
    if to not in (None, previous):
        raise CallError(_("The models have been changed meanwhile. Nothing more was changed."))
    if previous is None:
        raise CallError(_("There is no earlier bundle to go back to."))
    proven_bundle(folder_of(data, previous))
    with _changing(data):
        return _switch(data, previous)


def reset(data: Path) -> Choice:
    proven_bundle(DEFAULT_BUNDLE)
    with _changing(data):
        return _switch(data, SHIPPED)


@contextmanager
def _changing(data: Path) -> Iterator[None]:
    """Alone, so that any partial copy is one that was cut off."""
    with bundles_lock(data):
        make_folder(data / FOLDER)
        for partial in (data / FOLDER).glob(".*.partial"):
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink()
        yield


def _keep(data: Path, bundle: Bundle) -> bool:
    copy = folder_of(data, bundle.identity[:NAME_DIGITS])
    if lacking := not _holds(copy, bundle):
        shutil.rmtree(copy, ignore_errors=True)
        save_bundle(bundle, copy)
    return lacking


def _holds(folder: Path, bundle: Bundle) -> bool:
    try:
        return load_bundle(folder).files == bundle.files
    except EdgeError:
        return False


def _switch(data: Path, name: str) -> Choice:
    try:
        old = read_choice(data)
    except BundleError:
        old = Choice(name)
    new = old if old.current == name else Choice(name, old.current)
    write_atomically(data / FOLDER / CHOICE_FILE, json.dumps(asdict(new)).encode() + b"\n")
    return new
