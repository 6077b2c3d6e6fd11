"""The interpreter, the bundle in use, and whether XNNPACK runs it."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.bundle.interpreter import LITERT, RUNTIME, TfliteModel, interpreter_class
from edge.store.installed_bundles import NAME_DIGITS, bundle_in_use, proven_bundle
from edge.upkeep.doctor.finding import Finding, Level

# XNNPACK takes nine tenths or more of these graphs' operations, or next to none.
MIN_XNNPACK_SHARE = 0.5


def check_interpreter() -> Finding:
    interpreter_class()
    try:
        release = version(RUNTIME)
    except PackageNotFoundError:
        release = _("of unknown version")
    return Finding(
        Level.OK,
        f"{RUNTIME} {release}, NumPy {np.__version__}, Python {platform.python_version()}.",
    )


def check_bundle(data: Path) -> Finding:
    folder = bundle_in_use(data)
    try:
        name = proven_bundle(folder).identity[:NAME_DIGITS]
    except EdgeError as error:
        remedy = _(
            "Run `edge-screen bundle install` with a good copy, or `edge-screen bundle reset`."
        )
        if folder == DEFAULT_BUNDLE:
            remedy = _("Install edge-screen again.")
        return Finding(Level.FAILED, str(error), remedy)
    return Finding(
        Level.OK, _("%(name)s matches its checksums and passes its self-tests.") % {"name": name}
    )


def check_xnnpack(data: Path) -> Finding:
    try:
        bundle = load_bundle(bundle_in_use(data))
        networks = [spec for spec in (bundle.manifest.finder, *bundle.manifest.members) if spec]
        shares = {s.file: TfliteModel(bundle.files[s.file]).xnnpack_share() for s in networks}
    except EdgeError:
        return Finding(Level.SKIPPED, _("It needs a working interpreter and bundle."))
    slow = [file for file, share in shares.items() if share < MIN_XNNPACK_SHARE]
    if not slow:
        detail = _("It runs %(share)s or more of each network.")
        return Finding(Level.OK, detail % {"share": f"{min(shares.values()):.0%}"})
    return Finding(
        Level.WARNING,
        _("It does not run %(files)s, so screening is several times slower.")
        % {"files": ", ".join(slow)},
        _("Convert the bundle again, from layers that XNNPACK supports.")
        if RUNTIME == LITERT
        else _("Use 64-bit Raspberry Pi OS, where %(litert)s can be installed.")
        % {"litert": LITERT},
    )
