"""What a bundle says about itself. The rig hard-codes none of it."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from edge.base.errors import BundleError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.imaging.cuts import CellShape, Cut, FieldSize
from edge.rules.familiarity import Range
from edge.rules.outcome import SlideRule
from edge.rules.triage import Triage

FORMAT_VERSION = 3
OLDEST_VERSION = 2
_PLAIN_FILE_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


@dataclass(frozen=True)
class MemberSpec:
    """The graph takes RGB from 0 to 255 and scales it itself, as `pixels` records."""

    name: str
    file: str
    scheme: str
    pixels: str


@dataclass(frozen=True)
class FinderSpec:
    """A peak of nucleus heat + `abnormal_weight` × abnormal heat above `threshold` is a cell.

    A `normalized` finder takes frames whose background has been made white.
    """

    file: str
    scheme: str
    um_per_px: float
    threshold: float
    abnormal_weight: float
    normalized: bool = False

    def __post_init__(self) -> None:
        _require(0.1 <= self.um_per_px <= 4, "the finder's scale is out of range")
        _require(self.threshold > 0 <= self.abnormal_weight, "the finder's threshold is negative")


@dataclass(frozen=True)
class FmmnSpec:
    file: str
    member: str
    theta: float
    hyperboxes: int


@dataclass(frozen=True)
class SelfTest:
    """What a model answered to the bundle's test picture on the workstation."""

    output: str
    expected: tuple[float, ...]
    tolerance: float


@dataclass(frozen=True)
class Manifest:
    """Without a finder there is no `slide_rule`, and the bundle only classifies.

    With one, the members see a square of `crop_um`, or else a `cell_shape` or a `field_size`.
    The members of a `normalized` bundle take crops of frames whose background has been made white.
    What the FMMN's member takes for debris with a chance over `debris_above` is no cell, unless
    it suspects it too. Over `sure_debris_above` it is none even then.
    """

    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    crop_um: float | None
    flag_threshold: float
    members: tuple[MemberSpec, ...]
    fmmn: FmmnSpec
    finder: FinderSpec | None
    slide_rule: SlideRule | None
    checksums: dict[str, str]
    self_tests: dict[str, SelfTest]
    provenance: dict[str, Any]
    measured: dict[str, Any]
    normalized: bool = False
    debris_above: float | None = None
    sure_debris_above: float | None = None
    triage: Triage | None = None
    familiar: dict[str, Range] = field(default_factory=dict)
    cell_shape: CellShape | None = None
    field_size: FieldSize | None = None

    def __post_init__(self) -> None:
        names = [member.name for member in self.members]
        _require(len(set(self.classes)) == len(self.classes), "a class is named twice")
        _require(set() < set(self.abnormal) < set(self.classes), "its abnormal classes are wrong")
        _require(0 <= self.flag_threshold <= 1, "the flag threshold is out of range")
        _require(0.5 <= (self.sure_debris_above or 1) <= 1, "it is too sure of debris")
        _require(self.crop_um is None or 1 <= self.crop_um <= 200, "the crop size is out of range")
        _require(len(set(names)) == len(names), "a member is named twice")
        _require(self.fmmn.member in names, "the FMMN names no member")
        _require(not self.finder or self.cut is not None, "its finder has no crop size")
        cuts = (self.crop_um, self.cell_shape, self.field_size)
        _require(sum(map(bool, cuts)) <= 1, "it has two kinds of crop")
        signs = self.slide_rule.signs if self.slide_rule else ()
        # A cell's `tally_bits` are kept in 32 bits, of which its flag takes one.
        _require(len(signs) < 32, "the slide rule has too many signs")
        for sign in signs:
            _require(set(sign.classes) <= set(self.classes), "the slide rule names no class")
        if self.triage:
            normal = set(self.classes) - set(self.abnormal)
            _require(self.triage.normal_class in normal, "triage clears to no normal class")
            _require(self.triage.clear_below <= self.flag_threshold, "triage clears flagged cells")
        for name in (*self.checksums, *self.model_files):
            _require(bool(_PLAIN_FILE_NAME.fullmatch(name)), "it names a file outside the bundle")

    @property
    def is_abnormal(self) -> tuple[bool, ...]:
        return tuple(name in self.abnormal for name in self.classes)

    @property
    def cut(self) -> Cut | None:
        return self.crop_um or self.cell_shape or self.field_size

    @property
    def model_files(self) -> tuple[str, ...]:
        return tuple(spec.file for spec in (*self.members, self.fmmn, self.finder) if spec)

    def to_json(self) -> str:
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(content, indent=1, allow_nan=False) + "\n"


def parse_manifest(text: bytes) -> Manifest:
    """Raises ValueError for a malformed manifest, and BundleError for one from a later release."""
    try:
        content = json.loads(text)
    except RecursionError as error:
        raise ValueError("its manifest is nested too deeply") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if type(version) is int and version > FORMAT_VERSION:
        raise BundleError(
            _(
                "The bundle has format %(version)s and this edge-screen reads up to %(newest)s:"
                " update edge-screen."
            )
            % {"version": version, "newest": FORMAT_VERSION}
        )
    _require(type(version) is int and version >= OLDEST_VERSION, "its format version is unknown")
    return from_json(Manifest, content)


def slide_rule_in(manifest: str) -> SlideRule:
    if rule := parse_manifest(manifest.encode()).slide_rule:
        return rule
    raise BundleError(_("This bundle has no rule for judging slides: convert it again."))
