"""Serialised FillRequests of one field each. Protocol Buffers merges those that are joined.

With cold caches, as between two tests, its own encoder takes longer than a small fill.
"""

from __future__ import annotations

from collections.abc import Iterable

# A field's number times 8, plus 0 for an integer or 2 for bytes with a length.
_SPEC, _SHAPE, _SEED = 1 * 8 + 2, 1 * 8 + 2, 3 * 8


def _varint(number: int) -> bytes:
    groups = []
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes((*groups, number))


def _with_length(tag: int, payload: bytes) -> bytes:
    return b"%c%b%b" % (tag, _varint(len(payload)), payload)


def shape(extents: Iterable[int]) -> bytes:
    return _with_length(_SPEC, _with_length(_SHAPE, b"".join(map(_varint, extents))))


def seed(number: int) -> bytes:
    return _with_length(_SPEC, b"%c%b" % (_SEED, _varint(number)))
