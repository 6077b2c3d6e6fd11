"""The bundle that a station screens with: choosing it, and judging single cells with it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True)
class Classified:
    """It has a `verdict`, reached with the site's `learned` version if any, or else a `failure`."""

    source: str
    verdict: Verdict | None
    learned: str | None = None
    failure: str | None = None


class Models:
    """The bundle is loaded when first needed, so that results can be signed with a bad one."""

    def __init__(self, store: Store, chosen: Path | None, threads: int) -> None:
        self._store, self._data, self._chosen = store, store.folder, chosen
        self.threads = threads

    @property
    def folder(self) -> Path:
        return self._chosen or installed_bundles.bundle_in_use(self._data)

    @cached_property
    def bundle(self) -> Bundle:
        return load_bundle(self.folder)

    @cached_property
    def screener(self) -> Screener:
        """For one thread at a time."""
        return Screener(self.bundle, self.threads)

    def bundle_named(self, identity: str) -> Bundle:
        """The one that a slide was begun with if it is still here, and else the one in use."""
        names = identity[: installed_bundles.NAME_DIGITS], installed_bundles.SHIPPED
        with suppress(BundleError):
            if self.bundle.identity == identity:
                return self.bundle
        for name in names:
            with suppress(EdgeError):
                bundle = load_bundle(installed_bundles.folder_of(self._data, name))
                if bundle.identity == identity:
                    return bundle
        return self.bundle

    def choice(self) -> Choice:
        return installed_bundles.read_choice(self._data)

    def check(self, folder: Path | None = None) -> Bundle:
        """That one, or the one in use, once it has passed its checksums and self-tests here."""
        return installed_bundles.proven_bundle(folder or self.folder)

    def install(self, folder: Path) -> Choice:
        return self._switched(installed_bundles.install(self._data, folder))

    def roll_back(self) -> Choice:
        return self._switched(installed_bundles.roll_back(self._data))

    def reset(self) -> Choice:
        return self._switched(installed_bundles.reset(self._data))

    def classify(self, paths: Iterable[str], um_per_px: float | None) -> Iterator[Classified]:
        """Single-cell images, each centred on its nucleus, by all members. Nothing is stored."""
        crop_um, learned = self.bundle.manifest.crop_um, self._store.learned
        if crop_um is not None:
            paths = list(paths)
            stated = FileSource(*paths).stated_scale() if paths and um_per_px is None else None
            um_per_px = known_scale(stated or um_per_px)
        ensemble = Ensemble(self.bundle, self.threads)
        version = learned.in_use(self.bundle.identity) if self._store.exists else None
        site = learned.site(version)
        for path in paths:
            try:
                crop = crop_single_cell(read_colour_image(path, um_per_px), crop_um, um_per_px)
            except ImageError as error:
                yield Classified(path, None, failure=str(error))
            else:
                yield Classified(path, ensemble.judge([crop], site=site)[0], version)

    def _switched(self, choice: Choice) -> Choice:
        for loaded in ("bundle", "screener"):
            vars(self).pop(loaded, None)
        return choice
