"""Cuts a fill into requests that each carry a bounded window of a large operand."""

from collections.abc import Iterator

from .._base import api
from .._base.arrays import Packed, Shape
from .._base.index import Box, to_messages
from .._specs import operands
from .._specs.spec import Spec

WINDOW_BYTES = 1 << 20


def parts(spec: Spec, box: Box | None) -> Iterator[tuple[api.Message, list[api.Message]]]:
    """The spec and slice of requests whose elements, in order, are those of `box` (None: all)."""
    elements = spec._windowed
    if elements is None or elements.data.size <= WINDOW_BYTES:
        yield spec._whole_message(), to_messages(box or ())
        return
    strides = _broadcast_strides(elements.shape, spec.shape)
    whole = tuple(range(extent) for extent in spec.shape)
    for part, window in _split(whole if box is None else box, strides, elements):
        message = spec._message()
        operand = operands.windowed_in(message)
        assert operand is not None
        operand.set_window(window.start, elements.elements(window.start, window.stop))
        yield message, to_messages(part)


def _broadcast_strides(operand: Shape, shape: Shape) -> list[int]:
    """How far in the operand one step along each axis of `shape` goes."""
    aligned = (1,) * (len(shape) - len(operand)) + operand
    if len(aligned) > len(shape) or any(
        own not in (1, extent) for own, extent in zip(aligned, shape, strict=True)
    ):
        raise ValueError(f"an operand of shape {operand} does not broadcast to {shape}")
    strides = []
    stride = 1
    for extent in reversed(aligned):
        strides.append(0 if extent == 1 else stride)
        stride *= extent
    return strides[::-1]


def _split(box: Box, strides: list[int], elements: Packed) -> Iterator[tuple[Box, range]]:
    """Halves the outermost axis, which keeps row-major order, until a window is small enough."""
    if not all(box):
        yield box, range(1)
        return
    ends = [
        (axis[0] * stride, axis[-1] * stride) for axis, stride in zip(box, strides, strict=True)
    ]
    window = range(sum(map(min, ends)), sum(map(max, ends)) + 1)
    if len(window) * elements.item_size <= WINDOW_BYTES:
        yield box, window
        return
    axis = next(axis for axis, positions in enumerate(box) if len(positions) > 1)
    middle = len(box[axis]) // 2
    for half in (box[axis][:middle], box[axis][middle:]):
        yield from _split((*box[:axis], half, *box[axis + 1 :]), strides, elements)
