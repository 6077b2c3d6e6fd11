"""The figures that evaluating a bundle yields. They are stored and printed as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field


def faults_in_words(counts: Mapping[str, int]) -> str:
    """Such as `2 blurred, 1 not a smear`, from the number of fields with each fault's code."""
    return ", ".join(f"{count} {code.replace('-', ' ')}" for code, count in sorted(counts.items()))


@dataclass(frozen=True)
class Rate:
    """A share of `count` cells, with a 95% interval from resampling their groups."""

    share: float
    low: float
    high: float
    count: int
    groups: int


@dataclass(frozen=True)
class CellFigures:
    """`confusion` has a row for each true class and a column for each of the bundle's."""

    cells: int
    groups: int
    auc: float | None
    sensitivity: float | None
    specificity: float | None
    accuracy: float | None
    confusion: dict[str, dict[str, int]]
    auc_interval: tuple[float, ...] | None
    flagged_by_class: dict[str, Rate]
    right_label_by_class: dict[str, Rate]


@dataclass(frozen=True)
class FieldFigures:
    """`rejected` counts fields by the code of their fault. Their nuclei count as missed."""

    fields: int
    nuclei: int
    abnormal_nuclei: int
    f1: float
    precision: float | None
    recall: float | None
    abnormal_found: float | None
    abnormal_found_and_flagged: float | None
    normal_flagged: float | None
    rejected: dict[str, int] = field(default_factory=dict)

    @property
    def rejected_count(self) -> int:
        return sum(self.rejected.values())


@dataclass(frozen=True)
class SampleFigures:
    """Of fields or slides with a known class. An alert is a field's flag, or a slide's priority."""

    count: int
    with_no_cell: int
    auc: float | None
    auc_interval: tuple[float, ...] | None
    abnormal_alerted: Rate | None
    normal_alerted: Rate | None
    cells_flagged_by_class: dict[str, Rate]


@dataclass(frozen=True)
class Difference:
    """The bundle's `value` less the `other`'s, on `count` items, with a 95% interval.

    With one group there is no interval.
    """

    level: str
    measure: str
    count: int
    value: float
    other: float
    difference: float
    interval: tuple[float, ...] | None
    higher_is_better: bool

    @property
    def verdict(self) -> str:
        if not self.interval or self.interval[0] <= 0 <= self.interval[1]:
            return "not shown to differ"
        return "better" if (self.difference > 0) == self.higher_is_better else "worse"


@dataclass(frozen=True)
class Evaluation:
    """Groups that shaped the bundle are left out, unless there are no others: `on_seen_data`.

    There are no `cells` where all were in fields that the rig would reject. Cells that are
    `recentred` came as boxes around whole cells.
    """

    groups_left_out: int
    on_seen_data: bool
    training_data_known: bool
    cells: CellFigures | None
    fields: FieldFigures | None
    diagnosed_fields: SampleFigures | None = None
    slides: SampleFigures | None = None
    screens_frames: bool = False
    recentred: bool = False

    @property
    def tried_on_fields(self) -> bool:
        return bool(self.fields or self.diagnosed_fields)

    @property
    def caveats(self) -> list[str]:
        caveats = []
        if self.on_seen_data:
            caveats.append(
                "These were also training or validation images, so the figures are too high."
            )
        if self.groups_left_out:
            caveats.append(
                f"Left out: {self.groups_left_out} groups that the bundle was made from."
            )
        if not self.training_data_known:
            caveats.append(
                "The members were trained elsewhere. If these were also their training images, the"
                " figures are too high."
            )
        if self.screens_frames and not self.tried_on_fields:
            caveats.append(
                "It was not tried on fields here. A frame also holds debris and crowded cells, so"
                " these figures do not say how it will screen one: add fields, with their scale."
            )
        if self.recentred:
            caveats.append(
                "The images are boxes around whole cells, so each was cut around its darkest spot."
            )
        if (fields := self.fields) and fields.rejected:
            caveats.append(
                f"The rig would reject {fields.rejected_count} of the {fields.fields} fields"
                f" ({faults_in_words(fields.rejected)}). Their nuclei count as missed in the"
                " figures for fields, and are not in those for cells."
            )
        return caveats
