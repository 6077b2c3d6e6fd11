"""Which library and function an address of a process lies in."""

import re
import subprocess
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """Either is empty where it is not known."""

    library: str
    function: str


@cache
def _functions(library: str) -> list[tuple[int, int, str]]:
    """Start, end and name, in order. Unlike `nm`, `readelf` reads any architecture's files."""
    table = subprocess.run(["readelf", "--syms", "--wide", library], capture_output=True, text=True)
    found = re.findall(r"^ *\d+: (\w+) +(\w+) FUNC .* \d+ (\S+)", table.stdout, re.MULTILINE)
    return sorted((int(at, 16), int(at, 16) + int(size, 0), name) for at, size, name in found)


class AddressMap:
    """From the text of /proc/self/maps."""

    def __init__(self, maps: str) -> None:
        rows = re.findall(r"^(\w+)-(\w+) \S+ \w+ \S+ \d+ +(/.*)$", maps, re.MULTILINE)
        self._ranges = sorted((int(start, 16), int(end, 16), file) for start, end, file in rows)
        self._bases = {file: start for start, _, file in reversed(self._ranges)}

    def place(self, address: int) -> Place:
        if not (library := _holding(self._ranges, address)):
            return Place("", "")
        function = _holding(_functions(library), address - self._bases[library])
        return Place(Path(library).name, function)

    def by_place(self, by_address: Mapping[int, int]) -> Counter[Place]:
        counts: Counter[Place] = Counter()
        for address, count in by_address.items():
            counts[self.place(address)] += count
        return counts


def _holding(ranges: list[tuple[int, int, str]], address: int) -> str:
    at = bisect_right(ranges, address, key=lambda each: each[0]) - 1
    return ranges[at][2] if at >= 0 and address < ranges[at][1] else ""
