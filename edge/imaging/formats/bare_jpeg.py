"""A JPEG file's picture alone, without the names, places and previews that it may also carry."""

import re

_START, _END, _SCAN = b"\xff\xd8", b"\xff\xd9", 0xDA
# Baseline's frame header, code tables, rounding tables and restart interval.
_PICTURE = {0xC0, 0xC4, 0xDB, 0xDD, _SCAN}
# Comments and application segments, but for Adobe's, which can change what the colours mean.
_NOTES = {0xFE, *range(0xE0, 0xF0)} - {0xEE}
# Within a scan, any other 0xFF is data or a restart.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7]")


def bare_jpeg(file: bytes) -> bytes | None:
    """It decodes to the very same pixels. None unless it is a whole baseline JPEG of one scan."""
    kept, at, kind = [_START], len(_START), 0
    while kind != _SCAN:
        if len(head := file[at : at + 4]) < 4 or head[0] != 0xFF:
            return None
        kind, end = head[1], at + 2 + int.from_bytes(head[2:])
        # Components with other numbers are told from RGB only by a segment that is left out.
        is_unusual = kind == 0xC0 and file[at + 10 : end : 3] != b"\1\2\3"
        if kind not in _PICTURE | _NOTES or is_unusual:
            return None
        if kind in _PICTURE:
            kept.append(file[at:end])
        at = end
    if not (file.startswith(_START) and (last := _MARKER.search(file, at)) and last[0] == _END):
        return None
    return b"".join([*kept, file[at : last.end()]])
