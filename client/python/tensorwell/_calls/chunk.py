"""Reads the messages of a fill without copying their elements."""

from collections.abc import Iterator
from typing import NamedTuple

from .._base import api


class Chunk(NamedTuple):
    offset: int
    shape: Iterator[int]
    dtype_code: int
    data: memoryview


_OFFSET, _TENSOR = (
    api.FillResponse.DESCRIPTOR.fields_by_name[name].number for name in ("offset", "tensor")
)
_SHAPE, _DTYPE, _DATA = (
    api.Tensor.DESCRIPTOR.fields_by_name[name].number for name in ("shape", "dtype", "data")
)


def read_chunk(response: bytes) -> Chunk:
    """Reads a FillResponse in place: parsing it with protobuf would copy its data twice."""
    numbers, spans = _wire_fields(memoryview(response))
    tensor_numbers, tensor_spans = _wire_fields(spans[_TENSOR])
    shape, data = (tensor_spans.get(field, memoryview(b"")) for field in (_SHAPE, _DATA))
    return Chunk(numbers.get(_OFFSET, 0), _packed_varints(shape), tensor_numbers[_DTYPE], data)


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


def _packed_varints(field: memoryview) -> Iterator[int]:
    position = 0
    while position < len(field):
        value, position = _varint(field, position)
        yield value


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := message[position]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
        position += 1
    return value | byte << shift, position + 1
