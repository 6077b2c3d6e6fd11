"""The figures that evaluating a bundle yields. They are stored and printed as JSON."""

from dataclasses import dataclass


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
    fields: int
    nuclei: int
    abnormal_nuclei: int
    f1: float
    precision: float | None
    recall: float | None
    abnormal_found: float | None
    abnormal_found_and_flagged: float | None
    normal_flagged: float | None


@dataclass(frozen=True)
class Evaluation:
    """Groups that shaped the bundle are left out, unless there are no others: `on_seen_data`."""

    groups_left_out: int
    on_seen_data: bool
    training_data_known: bool
    cells: CellFigures
    fields: FieldFigures | None

    @property
    def caveats(self) -> list[str]:
        applies = {
            "These were also training or validation images, so the figures flatter.": (
                self.on_seen_data
            ),
            f"Left out: {self.groups_left_out} groups that the bundle was made from.": (
                self.groups_left_out
            ),
            "The members were trained elsewhere. If these were also their training images, the"
            " figures flatter.": not self.training_data_known,
        }
        return [caveat for caveat, holds in applies.items() if holds]
