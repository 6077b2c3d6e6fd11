"""The bundle that a station screens with: choosing it, and judging single cells with it."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import BundleError, EdgeError, ImageError
from edge.base.records import Verdict
from edge.bundle.files import Bundle, load_bundle
from edge.capture.files import FileSource
from edge.imaging.crops import crop_single_cell
from edge.imaging.decoding import read_colour_image
from edge.imaging.scaling import known_scale
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.store import installed_bundles
from edge.store.installed_bundles import Choice
from edge.store.store import Store

# The one in use, and the one of a slide that was begun before a switch.
SCREENERS_KEPT = 2


@dataclass(frozen=True)
class Classified:
    """It has a `verdict`, reached with the site's `learned` version if any, or else a `failure`."""

    source: str
    verdict: Verdict | None
    learned: str | None = None
    failure: str | None = None


class Models:
    """The bundle is loaded when first needed, so that results can be signed with a bad one.

    Unless one is `pinned`, it is the one that the data folder names at that moment, whichever
    program made the choice.
    """

    def __init__(self, store: Store, pinned: Path | None, threads: int) -> None:
        self._store, self._data = store, store.folder
        self.pinned, self.threads = pinned, threads
        self._lock = threading.RLock()
        self._loaded: tuple[Path, Bundle] | None = None
        self._screeners: list[Screener] = []

    @property
    def folder(self) -> Path:
        return self.pinned or installed_bundles.bundle_in_use(self._data)

    @property
    def bundle(self) -> Bundle:
        with self._lock:
            folder = self.folder
            if self._loaded is None or self._loaded[0] != folder:
                self._loaded = folder, load_bundle(folder)
            return self._loaded[1]

    @property
    def screener(self) -> Screener:
        """For one thread at a time."""
        return self.screener_of(self.bundle)

    def screener_of(self, bundle: Bundle) -> Screener:
        """For one thread at a time."""
        with self._lock:
            if not (screener := self._screener_named(bundle.identity)):
                screener = Screener(bundle, self.threads)
                self._screeners = [*self._screeners, screener][-SCREENERS_KEPT:]
            return screener

    def bundle_for(self, slide_id: int | None) -> Bundle:
        """To go on with a slide, or with None to begin one. A bundle named outright overrules."""
        with suppress(BundleError):
            if self.pinned not in (None, installed_bundles.bundle_in_use(self._data)):
                return self.bundle
        if slide_id is None:
            return self.bundle
        return self.bundle_named(self._store.slides.get(slide_id).bundle)

    def bundle_named(self, identity: str) -> Bundle:
        """The one that a slide was begun with if it is still here, and else the one in use."""
        if screener := self._screener_named(identity):
            return screener.bundle
        with suppress(EdgeError):
            if (bundle := self.bundle).identity == identity:
                return bundle
        for name in (identity[: installed_bundles.NAME_DIGITS], installed_bundles.SHIPPED):
            with suppress(EdgeError):
                bundle = load_bundle(installed_bundles.folder_of(self._data, name))
                if bundle.identity == identity:
                    return bundle
        return self.bundle

    def look_at(self, folder: Path) -> Bundle:
        """Checked against its checksums. None of its models is run."""
        return load_bundle(folder)

    def kept(self, name: str) -> Bundle:
        """One that a `Choice` names."""
        return load_bundle(installed_bundles.folder_of(self._data, Choice(name).current))

    def choice(self) -> Choice:
        return installed_bundles.read_choice(self._data)

    def check(self, folder: Path | None = None) -> Bundle:
        """That one, or the one in use, once it has passed its checksums and self-tests here."""
        return installed_bundles.proven_bundle(folder or self.folder)

    def install(self, folder: Path, identity: str | None = None) -> Choice:
        """With the `identity` that a person was shown, any other bundle is refused."""
        return installed_bundles.install(self._data, folder, identity)

    def roll_back(self, to: str | None = None) -> Choice:
        return installed_bundles.roll_back(self._data, to)

    def reset(self) -> Choice:
        return installed_bundles.reset(self._data)

    def classify(self, paths: Iterable[str], um_per_px: float | None) -> Iterator[Classified]:
        """Single-cell images, each centred on its nucleus, by all members. Nothing is stored."""
        bundle = self.bundle
        crop_um, learned = bundle.manifest.crop_um, self._store.learned
        if crop_um is not None:
            paths = list(paths)
            stated = FileSource(*paths).stated_scale() if paths and um_per_px is None else None
            um_per_px = known_scale(stated or um_per_px)
        ensemble = Ensemble(bundle, self.threads)
        version = learned.in_use(bundle.identity) if self._store.exists else None
        site = learned.site(version)
        for path in paths:
            try:
                crop = crop_single_cell(read_colour_image(path, um_per_px), crop_um, um_per_px)
            except ImageError as error:
                yield Classified(path, None, failure=str(error))
            else:
                yield Classified(path, ensemble.judge([crop], site=site)[0], version)

    def _screener_named(self, identity: str) -> Screener | None:
        return next((each for each in self._screeners if each.bundle.identity == identity), None)
