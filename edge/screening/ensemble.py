"""Judging cell crops: each member in turn, fuzzy-rank fusion, and the FMMN's opinion."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from edge.base.records import FmmnOpinion, Verdict
from edge.bundle.files import Bundle
from edge.bundle.interpreter import TfliteModel
from edge.bundle.selftest import require_fit, tested_model
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize
from edge.imaging.stain import Stain, normalized
from edge.rules.fusion import abnormality, needs_no_last_member, sigmoid, softmax, winners
from edge.screening.site import AnySite, least_score, shifted

# Labels and flags are decided on the rounded figures, so anyone can redo them from the record.
DECIMALS = 6
MAX_COPIES_MB = 40


def has_room_for_copies(bundle: Bundle, copies: int) -> bool:
    return copies * sum(map(len, bundle.files.values())) <= MAX_COPIES_MB * 1e6


def run_member(model: TfliteModel, crops: Sequence[Pixels]) -> dict[str, np.ndarray]:
    """Each of the graph's outputs, with a row for each crop."""
    height, width = model.input_shape[:2]
    answers = [model(resize(crop, width, height)) for crop in crops]
    return {name: np.array([answer[name] for answer in answers]) for name in answers[0]}


def _shared_out(
    copies: Sequence[TfliteModel], places: np.ndarray, crop: Callable[..., Pixels]
) -> dict[str, np.ndarray]:
    """As `run_member`, with a thread for each copy. `crop` gives a place's, in a given shape."""

    def run(model: TfliteModel, share: np.ndarray) -> dict[str, np.ndarray]:
        return run_member(model, [crop(at, model.input_shape) for at in share.tolist()])

    if (count := min(len(copies), len(places))) == 1:
        return run(copies[0], places)
    with ThreadPoolExecutor(count, "member") as threads:
        parts = list(threads.map(run, copies, np.array_split(places, count)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def debris_chance(
    outputs: dict[str, np.ndarray], is_abnormal: Sequence[bool], flag_threshold: float
) -> np.ndarray:
    """A member's belief that each crop is no cell at all. It is 0 for any that it half suspects."""
    suspected = abnormality(softmax(outputs["logits"])[None], is_abnormal) >= flag_threshold / 2
    return np.where(suspected, 0, sigmoid(outputs["debris"][:, 0]))


@dataclass(frozen=True, eq=False)
class Examined:
    """A crop's `features` by the FMMN's member, and the verdict on it.

    No site may lower its abnormality past `least_score`. One `like_debris` is kept for safety.
    """

    features: np.ndarray
    verdict: Verdict
    least_score: float
    like_debris: bool


class Ensemble:
    """With `shortcut`, a cell does not meet the last member where that could change nothing."""

    def __init__(self, bundle: Bundle, threads: int = 1, shortcut: bool = False) -> None:
        manifest = self._manifest = bundle.manifest
        # A small model is over too soon to be shared among threads, so each gets a copy instead.
        copies = threads if has_room_for_copies(bundle, threads) else 1
        self._members = {
            spec.name: [tested_model(bundle, spec.file, threads // copies) for _ in range(copies)]
            for spec in manifest.members
        }
        self._fmmn = tested_model(bundle, manifest.fmmn.file, 1)
        features = self._members[manifest.fmmn.member][0].output_shapes.get("features")
        require_fit(self._fmmn.input_shape == features, manifest.fmmn.file)
        self._shortcut, self.feature_count = shortcut, self._fmmn.input_shape[-1]

    def judge(
        self, crops: Sequence[Pixels], stain: Stain | None = None, site: AnySite | None = None
    ) -> list[Verdict]:
        """`stain` is that of the frame from which they were cut, if it is known."""
        return [cell.verdict for cell in self.examine(crops, stain, site)]

    def examine(
        self, crops: Sequence[Pixels], stain: Stain | None = None, site: AnySite | None = None
    ) -> list[Examined]:
        return [*self.sift(crops, stain, site, [False] * len(crops)).values()]

    def sift(
        self,
        crops: Sequence[Pixels],
        stain: Stain | None,
        site: AnySite | None,
        may_be_debris: Sequence[bool],
    ) -> dict[int, Examined]:
        """By their places, without each crop that `may_be_debris` and is."""
        if not crops:
            return {}
        source, shifts = self._manifest.fmmn.member, np.zeros(len(crops))
        fitted = cache(lambda at, shape: self._fitted(crops[at], shape, stain))
        votes: dict[str, np.ndarray] = {}
        pending, like_debris = np.arange(len(crops)), np.zeros(len(crops), bool)
        opinions, fused = dict[int, FmmnOpinion](), dict[int, tuple[Verdict, float]]()
        # The FMMN's member first, since every cell needs its features. Each runs over all the
        # cells before the next, while its weights are in the cache.
        for ran, name in enumerate(sorted(self._members, key=lambda name: name != source)):
            if self._shortcut and ran == len(self._members) - 1 > 1:
                so_far = np.array([*votes.values()])[:, pending]
                is_settled = self._is_settled(so_far, shifts[pending])
                fused |= self._fused(votes, opinions, pending[is_settled])
                pending = pending[~is_settled]
            if not len(pending):
                break
            outputs = _shared_out(self._members[name], pending, fitted)
            votes[name] = np.zeros((len(crops), len(self._manifest.classes)))
            votes[name][pending] = softmax(outputs["logits"]).round(DECIMALS)
            if name == source:
                features = outputs["features"]
                if "debris" in outputs:
                    like_debris = outputs["debris"][:, 0] > 0
                pending = pending[~(self._is_debris(outputs) & may_be_debris)]
                opinions = {at: self._opinion(features[at]) for at in pending.tolist()}
                if site and opinions:
                    memberships = np.array([opinion.membership for opinion in opinions.values()])
                    shifts[pending] = site.shifts(features[pending], memberships)
        fused |= self._fused(votes, opinions, pending)
        cells = {}
        for at, (verdict, least) in sorted(fused.items()):
            moved = self._moved(verdict, least, shifts[at])
            cells[at] = Examined(features[at], moved, least, bool(like_debris[at]))
        return cells

    def _is_settled(self, probabilities: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A shift moves the score at which a cell is flagged, so it must be clear of that too."""
        is_abnormal, threshold = self._manifest.is_abnormal, self._manifest.flag_threshold
        plain, moved = (
            needs_no_last_member(probabilities, is_abnormal, at)
            for at in (threshold, shifted(threshold, -shifts))
        )
        return np.asarray(plain & moved)

    def _fitted(self, crop: Pixels, shape: tuple[int, ...], stain: Stain | None) -> Pixels:
        resized = resize(crop, shape[1], shape[0])
        return normalized(resized, stain) if stain and self._manifest.normalized else resized

    def _is_debris(self, outputs: dict[str, np.ndarray]) -> np.ndarray:
        manifest = self._manifest
        if "debris" not in outputs:
            return np.zeros(len(outputs["logits"]), bool)
        harmless = debris_chance(outputs, manifest.is_abnormal, manifest.flag_threshold)
        is_sure = sigmoid(outputs["debris"][:, 0]) > (manifest.sure_debris_above or 1)
        return np.asarray(is_sure | (harmless > (manifest.debris_above or 1)))

    def _opinion(self, features: np.ndarray) -> FmmnOpinion:
        memberships = self._fmmn(features)["memberships"]
        best = round(float(memberships.max()), DECIMALS)
        return FmmnOpinion(self._manifest.classes[memberships.argmax()], best)

    def _fused(
        self, votes: dict[str, np.ndarray], opinions: dict[int, FmmnOpinion], places: np.ndarray
    ) -> dict[int, tuple[Verdict, float]]:
        """For each of those crops, the members' own verdict and its least score."""
        manifest, names = self._manifest, [name for name in self._members if name in votes]
        probabilities, classes = np.array([votes[name][places] for name in names]), manifest.classes
        columns = (
            places,
            winners(probabilities),
            abnormality(probabilities, manifest.is_abnormal),
            least_score(probabilities, manifest),
            probabilities.swapaxes(0, 1),
        )
        fused = {}
        for at, winner, exact, least, rows in zip(*(c.tolist() for c in columns), strict=True):
            score, voted = round(exact, DECIMALS), zip(names, rows, strict=True)
            members = {name: dict(zip(classes, row, strict=True)) for name, row in voted}
            flagged = score >= manifest.flag_threshold
            fused[at] = Verdict(classes[winner], score, flagged, members, opinions[at]), least
        return fused

    def _moved(self, verdict: Verdict, least: float, shift: np.ndarray) -> Verdict:
        if not shift:
            return verdict
        score = max(round(float(shifted(verdict.abnormality, shift)), DECIMALS), least)
        return replace(verdict, abnormality=score, flagged=score >= self._manifest.flag_threshold)
