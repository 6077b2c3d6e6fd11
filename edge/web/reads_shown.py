"""A slide's blind reads as its pages show them, each with the cells that it called abnormal."""

from dataclasses import dataclass

from edge.rules.second_reads import BlindRead
from edge.store.records import StoredCell
from edge.transfer.summary import SlideSummary
from edge.web.context import station


@dataclass(frozen=True)
class ReadShown:
    """Its `cells` come with their labels, the gravest first."""

    read: BlindRead
    cells: list[tuple[StoredCell, str]]


def reads_shown(summary: SlideSummary) -> list[ReadShown]:
    stored, shown = summary.stored, []
    for read in summary.rereading.reads:
        labels = station().second_reading.labels_of(stored.id, read)
        grades = {cell: stored.grade_of(label) for cell, label in labels.items()}
        abnormal = sorted(filter(grades.__getitem__, grades), key=grades.__getitem__, reverse=True)
        cells = [(found, labels[found.id]) for found in station().review.cells(abnormal)]
        shown.append(ReadShown(read, cells))
    return shown
