"""Receives a tensor into one buffer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import NamedTuple

from . import _api, _arrays, _dtypes, _windows
from ._arrays import Allocator, Array, Bytes, Shape
from ._connection import Call, Connection
from ._index import Box
from ._spec import Spec

_RAW = _api.enum_number(_api.FillRequest, "encoding", "raw")


def fill(connection: Connection, spec: Spec, box: Box | None, allocate: Allocator) -> Array:
    """The elements of `box` (None: all), in an array allocated once the spec proves valid."""
    shape = spec.shape if box is None else tuple(map(len, box))
    call = connection.start_call()
    with ExitStack() as stack:
        receiver = _Receiver(shape, allocate, lambda new: stack.enter_context(_arrays.writing(new)))
        for message, slices in _windows.parts(spec, box):
            receiver.receive(call, _api.FillRequest(spec=message, slice=slices, encoding=_RAW))
        return receiver.finish()


def into(out: Array, what: str) -> Allocator:
    """An allocator that hands out `out`, if it fits."""
    _arrays.check_writable(out, what)

    def allocate(shape: Shape, dtype: str) -> Array:
        held = tuple(out.shape), _dtypes.name_of(out.dtype)
        if held != (shape, dtype):
            raise ValueError(f"{what} is {held[1]} {held[0]}, but the tensor is {dtype} {shape}")
        return out

    return allocate


class _Receiver:
    """Joins the streams of consecutive requests, and checks that they leave no gap."""

    def __init__(
        self, shape: Shape, allocate: Allocator, open_bytes: Callable[[Array], Bytes]
    ) -> None:
        self._shape = shape
        self._allocate = allocate
        self._open_bytes = open_bytes
        self._array: Array = None
        self._item_size = 0
        self._unfilled: Bytes | None = None

    def receive(self, call: Call, request: _api.Message) -> None:
        responses = call.stream("Fill", request.SerializeToString, lambda: request.offset)
        with closing(responses):
            for response in responses:
                chunk = _read_chunk(response)
                if chunk.offset != request.offset:
                    raise RuntimeError(
                        f"the server sent element {chunk.offset} in place of {request.offset}"
                    )
                # A stream that breaks is asked for again from here.
                request.offset += self._append(chunk)

    def finish(self) -> Array:
        if self._unfilled is None or self._unfilled.size:
            raise RuntimeError("the server ended the stream before the tensor was complete")
        return self._array

    def _append(self, chunk: _Chunk) -> int:
        """Returns the number of elements."""
        if self._unfilled is None:
            self._array = self._allocate(self._shape, _dtypes.NAMES[chunk.dtype_code])
            self._item_size = _arrays.item_size(self._array)
            self._unfilled = self._open_bytes(self._array)
        count, remainder = divmod(len(chunk.data), self._item_size)
        if remainder or len(chunk.data) > self._unfilled.size:
            raise RuntimeError("the server sent bytes that do not fit the tensor")
        self._unfilled[: len(chunk.data)] = chunk.data
        self._unfilled = self._unfilled[len(chunk.data) :]
        return count


class _Chunk(NamedTuple):
    offset: int
    dtype_code: int
    data: memoryview


_OFFSET, _TENSOR = (
    _api.FillResponse.DESCRIPTOR.fields_by_name[name].number for name in ("offset", "tensor")
)
_DTYPE, _DATA = (_api.Tensor.DESCRIPTOR.fields_by_name[name].number for name in ("dtype", "data"))


def _read_chunk(response: bytes) -> _Chunk:
    """Reads a FillResponse in place: parsing it with protobuf would copy its data twice."""
    numbers, spans = _wire_fields(memoryview(response))
    tensor_numbers, tensor_spans = _wire_fields(spans[_TENSOR])
    data = tensor_spans.get(_DATA, memoryview(b""))
    return _Chunk(numbers.get(_OFFSET, 0), tensor_numbers[_DTYPE], data)


def _wire_fields(message: memoryview) -> tuple[dict[int, int], dict[int, memoryview]]:
    """The varint fields and the other fields of an encoded message, by field number."""
    numbers = {}
    spans = {}
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        field, wire_type = divmod(tag, 8)
        if wire_type == 0:
            numbers[field], position = _varint(message, position)
            continue
        if wire_type == 2:
            size, position = _varint(message, position)
        else:
            size = 8 if wire_type == 1 else 4
        spans[field] = message[position : position + size]
        position += size
    return numbers, spans


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := message[position]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
        position += 1
    return value | byte << shift, position + 1
