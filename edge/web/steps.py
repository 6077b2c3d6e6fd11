"""Where a cell or field stands in the list that a reviewer is stepping through."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def place_in(order: Sequence[T], one: T) -> int:
    """Counted from 1. What is not in the list has 0."""
    return order.index(one) + 1 if one in order else 0


def neighbours(order: Sequence[T], one: T) -> dict[str, T | None]:
    place = place_in(order, one)
    return {
        "before": order[place - 2] if place > 1 else None,
        "after": order[place] if 0 < place < len(order) else None,
    }


def page_holding(order: Sequence[T], one: T, page_length: int) -> int:
    """Counted from 0. What is not in the list has the first."""
    return max(0, place_in(order, one) - 1) // page_length
