"""NumPy indices as boxes: the positions to fetch along each axis."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import api
from .arrays import Shape

Box: TypeAlias = tuple[range, ...]


@dataclass(frozen=True)
class Selection:
    """What an index reads, as boxes, and how NumPy turns them into its result."""

    boxes: list[Box]
    axis: int  # Along which the boxes are joined, if there are several.
    rest: tuple[Any, ...]  # To apply to the joined boxes.


def select(index: Any, shape: Shape) -> Selection:
    """Resolves integers, slices, `...`, None and at most one list of positions."""
    entries = index if isinstance(index, tuple) else (index,)
    named = sum(entry is not None and entry is not Ellipsis for entry in entries)
    if named > len(shape):
        raise IndexError(f"too many indices: {named} for a tensor of {len(shape)} axes")
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")

    box = [range(extent) for extent in shape]
    rest: list[Any] = []
    listed: dict[int, list[range]] = {}
    axis = 0
    for entry in entries:
        if entry is None or entry is Ellipsis:
            rest.append(entry)
            axis += 0 if entry is None else len(shape) - named
            continue
        if isinstance(entry, slice):
            box[axis] = box[axis][entry]
            rest.append(slice(None))
        elif np.ndim(entry) == 0:
            position = _position(entry, axis, shape[axis])
            box[axis] = range(position, position + 1)
            rest.append(0)
        else:
            positions = _positions(entry, axis, shape[axis])
            distinct, order = np.unique(positions, return_inverse=True)
            listed[axis] = list(_runs(distinct))
            rest.append(order.reshape(positions.shape))
        axis += 1

    if not listed:
        return Selection([tuple(box)], 0, tuple(rest))
    if len(listed) > 1:
        raise IndexError("a lazy tensor takes one list of positions; index the result again")
    [(axis, runs)] = listed.items()
    return Selection([(*box[:axis], run, *box[axis + 1 :]) for run in runs], axis, tuple(rest))


def _position(entry: Any, axis: int, extent: int) -> int:
    if isinstance(entry, bool | np.bool_) or not hasattr(entry, "__index__"):
        raise IndexError(f"{entry!r} is not an integer, a slice, ..., None or a list of positions")
    position = operator.index(entry)
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {extent}")
    return position % extent


def _positions(entry: Any, axis: int, extent: int) -> NDArray[np.int64]:
    array = np.asarray(entry)
    if array.dtype == np.bool_:
        if array.shape != (extent,):
            raise IndexError(f"a mask for axis {axis} needs shape ({extent},), not {array.shape}")
        return np.flatnonzero(array).astype(np.int64)
    positions = [_position(position, axis, extent) for position in array.ravel().tolist()]
    return np.array(positions, np.int64).reshape(array.shape)


def _runs(ascending: NDArray[np.int64]) -> Iterator[range]:
    """The positions as ranges of consecutive ones; at least one range."""
    for run in np.split(ascending, np.flatnonzero(np.diff(ascending) > 1) + 1):
        yield range(int(run[0]), int(run[-1]) + 1) if run.size else range(0)


def _as_slice(positions: range) -> tuple[int, int | None, int]:
    """Start, stop and step, within 64 bits and with no end that would count backwards."""
    if not positions:
        return 0, 0, 1
    first, last = positions[0], positions[-1]
    if last >= first:
        return first, last + 1, positions.step if last > first else 1
    return first, last - 1 if last else None, positions.step


def to_messages(box: Box) -> list[api.Message]:
    """The box as a request's `slice`."""
    return [
        api.AxisSlice(start=start, stop=stop, step=step)
        for start, stop, step in map(_as_slice, box)
    ]


def to_text(box: Box) -> str:
    """The box as the command line's `--slice`."""
    return ",".join(
        f"{start}:{'' if stop is None else stop}" + ("" if step == 1 else f":{step}")
        for start, stop, step in map(_as_slice, box)
    )
