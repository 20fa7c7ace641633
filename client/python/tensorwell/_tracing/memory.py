"""Which node each tensor holds.

Views are never traced. A tensor is a layout over a storage, and the storage remembers what was
written to it, so that every view of PyTorch's and every write in place works by one rule.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import nodes
from .nodes import Node, UntraceableError, dense_strides


class Layout(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Layout:
        shape = tuple(tensor.shape)
        strides = tuple(s if n > 1 else 0 for n, s in zip(shape, tensor.stride(), strict=True))
        return cls(tensor.storage_offset(), shape, strides, tensor.dtype)

    @property
    def end(self) -> int:
        axes = zip(self.shape, self.strides, strict=True)
        return self.offset + 1 + sum((extent - 1) * stride for extent, stride in axes)

    def axes(self) -> list[int]:
        """Those that move through memory, the slowest first."""
        moving = (axis for axis, stride in enumerate(self.strides) if stride)
        return sorted(moving, key=lambda axis: -self.strides[axis])

    def is_dense(self) -> bool:
        axes = self.axes()
        dense = dense_strides([self.shape[axis] for axis in axes])
        return [self.strides[axis] for axis in axes] == dense

    def is_tile(self) -> bool:
        """Whether it lies on a grid, so that two tiles of one shape are equal or share nothing."""
        axes = [(self.shape[axis], self.strides[axis]) for axis in self.axes()]
        nests = all(outer % (n * inner) == 0 for (_, outer), (n, inner) in itertools.pairwise(axes))
        return nests and all(self.offset // stride % n == 0 for n, stride in axes)


class _Write(NamedTuple):
    layout: Layout
    node: Node

    def in_memory_order(self) -> Node:
        axes, shape = self.layout.axes(), self.layout.shape
        if axes == sorted(axes):
            return self.node
        dense = dense_strides(shape)
        return nodes.view(self.node, [shape[axis] for axis in axes], [dense[axis] for axis in axes])

    def part(self, layout: Layout) -> Node:
        """`layout` lies inside this write, which is dense."""
        offset = layout.offset - self.layout.offset
        return nodes.view(self.in_memory_order(), layout.shape, layout.strides, offset)


class _Storage:
    def __init__(self, storage: torch.UntypedStorage, *, is_callers: bool) -> None:
        # This keeps its address from being used again, but not its memory.
        self.reference = StorageWeakRef(storage)
        self.is_callers = is_callers
        # The first covers it all. With none, its memory holds exact data.
        self.writes: list[_Write] = []
        # The later writes by offset, while they are all tiles of one shape. A loop that updates
        # y[:, t] then reads it without a merged copy of all y at each step.
        self._tiles: dict[int, Node] | None = {}
        # The inputs that share its memory.
        self.inputs: weakref.WeakValueDictionary[Layout, Node] = weakref.WeakValueDictionary()

    def reset(self, whole: _Write | None) -> None:
        self.writes, self._tiles = [whole] if whole else [], {}

    def add(self, write: _Write) -> None:
        self.writes.append(write)
        if self._tiles is not None and self._is_on_grid(write.layout):
            self._tiles[write.layout.offset] = write.node
        else:
            self._tiles = None

    def tile(self, layout: Layout) -> Node | None:
        """What `layout` holds, if only tiles like it have been written."""
        if not self._tiles or not self._is_on_grid(layout):
            return None
        return self._tiles.get(layout.offset) or self.writes[0].part(layout)

    def _is_on_grid(self, layout: Layout) -> bool:
        whole, first = self.writes[0].layout, self.writes[1].layout
        is_alike = layout._replace(offset=first.offset) == first and layout.dtype == whole.dtype
        return is_alike and layout.is_tile()


class Memory:
    def __init__(self) -> None:
        self._storages: dict[int, _Storage] = {}
        self._originals: list[tuple[torch.Tensor, torch.Tensor]] = []

    def note_new(self, tensor: torch.Tensor) -> None:
        """Its storage is the reference's own, and need not be restored."""
        self._storage_of(tensor, is_callers=False)

    def is_exact(self, tensor: torch.Tensor) -> bool:
        return all(write.node.is_exact for write in self._storage_of(tensor).writes)

    def read(self, tensor: torch.Tensor) -> Node:
        if tensor.is_neg():
            return nodes.standing_for(nodes.apply("neg", self.read(tensor._neg_view())), tensor)
        storage, layout = self._storage_of(tensor), Layout.of(tensor)
        if not storage.writes or not tensor.numel():
            return _input(storage, tensor, layout)
        if tile := storage.tile(layout):
            return tile
        if any(write.layout.dtype != layout.dtype for write in storage.writes):
            if self.is_exact(tensor):
                return _input(storage, tensor, layout)
            whole = _merged_as(storage.writes, layout.dtype)
            return nodes.view(whole, layout.shape, layout.strides, layout.offset)
        end = layout.end
        latest = next(
            write
            for write in reversed(storage.writes)
            if write.layout.offset < end and layout.offset < write.layout.end
        )
        if latest.layout == layout:
            return latest.node
        inside = latest.layout.offset <= layout.offset and end <= latest.layout.end
        if not (inside and latest.layout.is_dense()):
            latest = _merged(storage.writes)
            storage.reset(latest)
        return latest.part(layout)

    def before_write(self, tensor: torch.Tensor) -> None:
        """Saves what a write to `tensor` would change for inputs, and for the caller."""
        storage = self._storage_of(tensor)
        for node in storage.inputs.values():
            assert node.tensor is not None
            node.tensor = node.tensor.clone()
        storage.inputs.clear()
        if storage.is_callers:
            storage.is_callers = False
            whole = _whole(tensor, torch.uint8)
            self._originals.append((whole, whole.clone()))

    def write(self, tensor: torch.Tensor, node: Node | None) -> None:
        """Notes what `tensor` has come to hold. With no node, that is exact data."""
        storage, layout = self._storage_of(tensor), Layout.of(tensor)
        is_data = node is None or node.is_data
        if not tensor.numel() or (is_data and not storage.writes):
            return
        if layout.is_dense() and tensor.nbytes == tensor.untyped_storage().nbytes():
            storage.reset(None if node is None or is_data else _Write(layout, node))
            return
        if not storage.writes:
            storage.reset(_background(tensor))
        if node is None or is_data:
            node = nodes.given(tensor.clone())
        storage.add(_Write(layout, node))

    def restore(self) -> None:
        """Undoes all writes to the caller's tensors."""
        for whole, original in self._originals:
            self.before_write(whole)
            whole.copy_(original)

    def _storage_of(self, tensor: torch.Tensor, *, is_callers: bool = True) -> _Storage:
        if tensor.layout != torch.strided or tensor.is_meta or tensor.is_quantized:
            raise UntraceableError("a tensor that is sparse, quantised or on the meta device")
        storage = tensor.untyped_storage()
        if storage._cdata not in self._storages:
            self._storages[storage._cdata] = _Storage(storage, is_callers=is_callers)
        return self._storages[storage._cdata]


def _whole(tensor: torch.Tensor, dtype: Any) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device=tensor.device).set_(tensor.untyped_storage())


def _input(storage: _Storage, tensor: torch.Tensor, layout: Layout) -> Node:
    """It keeps the order of memory and repeats nothing, so that it is seldom copied."""
    axes = layout.axes()
    shape = [layout.shape[axis] for axis in axes]
    is_plain = tensor.is_contiguous()
    data = tensor.data
    if not is_plain:
        data = data.as_strided(shape, [layout.strides[axis] for axis in axes])
    node = storage.inputs.setdefault(Layout.of(data), nodes.given(data))
    if is_plain:
        return node
    dense = dict(zip(axes, dense_strides(shape), strict=True))
    return nodes.view(node, layout.shape, [dense.get(axis, 0) for axis in range(tensor.dim())])


def _background(tensor: torch.Tensor) -> _Write:
    """What the storage holds around `tensor`, which is most often zeros."""
    around = _whole(tensor, tensor.dtype).clone()
    around.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).zero_()
    if around.view(torch.uint8).any():
        return _Write(Layout.of(around), nodes.given(around))
    zeros = nodes.view(nodes.constant(0, tensor.dtype), around.shape, [0])
    return _Write(Layout.of(around), zeros)


def _merged(writes: Sequence[_Write]) -> _Write:
    """One write with the effect of them all."""
    size, dtype = math.prod(writes[0].layout.shape), writes[0].layout.dtype
    whole = writes[0].in_memory_order()
    frame: _Frame | None = None
    pieces: list[tuple[Node, list[int]]] = []

    def with_pieces() -> Node:
        if frame is None or not pieces:
            return whole
        starts = [start for _, of_piece in pieces for start in of_piece]
        base = nodes.reshape(whole, frame.shape)
        node = nodes.apply("overwrite", base, *(piece for piece, _ in pieces), starts=starts)
        node.dtype = dtype
        return node

    for write in writes[1:]:
        if frame is None or (piece := frame.place(write)) is None:
            whole, pieces = with_pieces(), []
            frame = _Frame.around(write.layout, size)
            piece = None if frame is None else frame.place(write)
        if piece is not None:
            pieces.append(piece)
            continue
        layout = write.layout
        places = torch.arange(size, device="cpu")
        places = places.as_strided(layout.shape, layout.strides, layout.offset).flatten()
        flat = (nodes.reshape(whole, [size]), nodes.given(places), nodes.reshape(write.node, [-1]))
        whole = nodes.apply("scatter", *flat, axes=[0])
        whole.dtype = dtype
    return _Write(Layout(0, (size,), (1,), dtype), nodes.reshape(with_pieces(), [size]))


def _merged_as(writes: Sequence[_Write], dtype: Any) -> Node:
    """The bytes that the writes leave, as a line of `dtype`."""
    whole = writes[0]
    for _, run in itertools.groupby(writes[1:], lambda write: write.layout.dtype):
        later = list(run)
        whole = _merged([_reinterpreted(whole, later[0].layout.dtype), *later])
    return _reinterpreted(whole, dtype).node


def _reinterpreted(whole: _Write, dtype: Any) -> _Write:
    size = math.prod(whole.layout.shape)
    node = nodes.bitcast(nodes.reshape(whole.in_memory_order(), [size]), dtype)
    return _Write(Layout(0, node.shape, (1,), dtype), node)


class _Frame(NamedTuple):
    """A shape for a whole storage, in which a write is a rectangular box."""

    shape: list[int]
    strides: list[int]

    @classmethod
    def around(cls, layout: Layout, size: int) -> _Frame | None:
        strides = sorted({*layout.strides, 1} - {0}, reverse=True)
        pairs = list(itertools.pairwise([size, *strides]))
        if any(outer % inner for outer, inner in pairs):
            return None
        return cls([outer // inner for outer, inner in pairs], strides)

    def place(self, write: _Write) -> tuple[Node, list[int]] | None:
        """The written value with this frame's axes, and where it starts."""
        layout = write.layout
        axes = {layout.strides[axis]: axis for axis in layout.axes()}
        if len(axes) < len(layout.axes()) or not axes.keys() <= set(self.strides):
            return None
        dense = dense_strides(layout.shape)
        extents = [layout.shape[axes[s]] if s in axes else 1 for s in self.strides]
        starts = [layout.offset // s % n for n, s in zip(self.shape, self.strides, strict=True)]
        if any(a + n > room for a, n, room in zip(starts, extents, self.shape, strict=True)):
            return None
        steps = [dense[axes[s]] if s in axes else 0 for s in self.strides]
        return nodes.view(write.node, extents, steps), starts
