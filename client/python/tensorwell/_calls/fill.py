"""Receives a tensor into one buffer."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, closing

from .._base import api, arrays, dtypes
from .._base.arrays import Allocator, Array, Bytes, Shape
from .._base.index import Box
from .._specs.spec import Spec
from .._transports import direct
from .._transports.interface import Call, Transport
from . import windows
from .chunk import read_chunk

_RAW = api.enum_number(api.FillRequest, "encoding", "raw")


def fill(transport: Transport, spec: Spec, box: Box | None, allocate: Allocator) -> Array:
    """The elements of `box` (None: all), in an array allocated once the spec proves valid."""
    shape = spec._stated_shape() if box is None else tuple(map(len, box))
    call = transport.start_call()
    with ExitStack() as stack:
        receiver = _Receiver(shape, allocate, stack)
        for message, slices in windows.parts(spec, box):
            receiver.receive(call, api.FillRequest(spec=message, slice=slices, encoding=_RAW))
        return receiver.finish()


def allocator(out: Array | None, allocate: Allocator) -> Allocator:
    """For a method with the argument `out`."""
    return allocate if out is None else into(out, "out")


def into(out: Array, what: str) -> Allocator:
    """An allocator that hands out `out`, if it fits."""
    arrays.check_writable(out, what)

    def allocate(shape: Shape, dtype: str) -> Array:
        held = arrays.shape_in_elements(out), dtypes.name_of(out.dtype)
        holder = dtypes.torch_name(dtype) if arrays.is_torch(out) else dtype
        if held != (shape, holder):
            advice = "" if holder == dtype else f", which takes torch.{holder}"
            raise ValueError(
                f"{what} is {held[1]} {held[0]}, but the tensor is {dtype} {shape}{advice}"
            )
        return out

    return allocate


class _Receiver:
    """Joins the streams of consecutive requests, and checks that they leave no gap."""

    def __init__(self, shape: Shape | None, allocate: Allocator, writes: ExitStack) -> None:
        """The first response gives a missing `shape`. The array is whole once `writes` closes."""
        self._shape = shape
        self._allocate = allocate
        self._writes = writes
        self._array: Array = None
        self._item_size = 0
        self._unfilled: Bytes | None = None

    def receive(self, call: Call, request: api.Message) -> None:
        if isinstance(call, direct.Call):
            encoded = request.SerializeToString()
            header = api.FillResponse.FromString(call.fill_header(encoded))
            self._open(header.tensor.dtype, header.tensor.shape)
            call.fill_into(encoded, self._take(header.total * self._item_size))
            return
        responses = call.stream("Fill", request.SerializeToString, lambda: request.offset)
        with closing(responses):
            for response in responses:
                chunk = read_chunk(response)
                if chunk.offset != request.offset:
                    raise RuntimeError(
                        f"the server sent element {chunk.offset} in place of {request.offset}"
                    )
                self._open(chunk.dtype_code, chunk.shape)
                self._take(len(chunk.data))[:] = chunk.data
                # A stream that breaks is asked for again from here.
                request.offset += len(chunk.data) // self._item_size

    def finish(self) -> Array:
        if self._unfilled is None or self._unfilled.size:
            raise RuntimeError("the server ended the stream before the tensor was complete")
        return self._array

    def _open(self, dtype_code: int, sent_shape: Iterable[int]) -> None:
        if self._unfilled is None:
            dtype = dtypes.NAMES[dtype_code]
            shape = tuple(sent_shape) if self._shape is None else self._shape
            self._array = self._allocate(shape, dtype)
            self._item_size = arrays.item_size(self._array)
            self._unfilled = self._writes.enter_context(arrays.writing(self._array, dtype))

    def _take(self, size: int) -> Bytes:
        """The next `size` bytes of the array."""
        assert self._unfilled is not None
        if size % self._item_size or size > self._unfilled.size:
            raise RuntimeError("the server sent bytes that do not fit the tensor")
        taken, self._unfilled = self._unfilled[:size], self._unfilled[size:]
        return taken
