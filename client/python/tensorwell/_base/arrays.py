"""NumPy arrays and PyTorch tensors as row-major bytes. PyTorch is never imported unasked."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import dtypes

if TYPE_CHECKING:
    import torch

Shape: TypeAlias = tuple[int, ...]
Bytes: TypeAlias = NDArray[np.uint8]
Array: TypeAlias = Any  # A NumPy array or a PyTorch tensor.
Allocator: TypeAlias = Callable[[Shape, str], Array]

_UPLOAD_BYTES = 1 << 20


def is_torch(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_torch(value)


def item_size(array: Array) -> int:
    return int(array.element_size() if is_torch(array) else array.itemsize)


def _holds_pairs(array: Array) -> bool:
    return is_torch(array) and dtypes.name_of(array.dtype) == dtypes.TORCH_PAIRS


def shape_in_elements(array: Array) -> Shape:
    """Its shape, but with the last axis doubled if each item is a pair of 4-bit elements."""
    if _holds_pairs(array):
        *outer, last = array.shape or (1,)
        return (*outer, 2 * last)
    return tuple(array.shape)


def allocate_numpy(shape: Shape, dtype: str) -> NDArray[Any]:
    return np.empty(shape, dtypes.to_numpy(dtype))


def allocate_torch(shape: Shape, dtype: str, device: Any = "cpu") -> torch.Tensor:
    import torch

    if dtypes.torch_name(dtype) == dtypes.TORCH_PAIRS:
        if not shape or shape[-1] % 2:
            raise ValueError(
                f"PyTorch holds {dtype} in pairs, so the last extent of {shape} must be even"
            )
        shape = (*shape[:-1], shape[-1] // 2)
    return torch.empty(shape, dtype=dtypes.to_torch(dtype), device=device)


def _is_packed(array: Array) -> bool:
    if is_torch(array):
        is_lazy = array.is_conj() or array.is_neg()  # Its memory does not hold its values.
        return bool(array.device.type == "cpu" and array.is_contiguous() and not is_lazy)
    return bool(array.flags.c_contiguous and array.dtype.isnative)


def _bytes_of_packed(array: Array) -> Bytes:
    if not is_torch(array):
        return np.asarray(array).reshape(-1).view(np.uint8)
    import torch

    # Reshaping alone would keep the arbitrary stride of a tensor of one element or none.
    flat = array.detach().as_strided((array.numel(),), (1,))
    return np.asarray(flat.view(torch.uint8).numpy())


def check_writable(array: object, what: str) -> None:
    """Refuses what cannot be filled in place."""
    if isinstance(array, np.ndarray):
        if not array.flags.writeable:
            raise ValueError(f"{what} is read-only; fill a copy of it")
    elif not is_torch(array):
        raise TypeError(f"{what} must be a NumPy array or a tensor, not {type(array).__name__}")
    elif getattr(array, "is_meta", False):
        raise ValueError(f"{what} is on the meta device and has no memory; call to_empty() first")
    if overlaps_itself(array):
        raise ValueError(
            f"{what} has elements that share memory, as an expanded view or sliding windows do;"
            " fill a copy of it, or the array that it is a view of"
        )


def overlaps_itself(array: Array) -> bool:
    """Whether any two elements have a byte in common."""
    size = item_size(array)
    if not is_torch(array):
        strides = array.strides
    elif array.layout == sys.modules["torch"].strided and not array.is_nested:
        strides = [stride * size for stride in array.stride()]
    else:
        return False
    if 0 in array.shape:
        return False
    axes = sorted((abs(step), n) for step, n in zip(strides, array.shape, strict=True) if n > 1)
    span, is_nested = size, True
    for step, extent in axes:
        is_nested &= step >= span
        span += step * (extent - 1)
    if is_nested:
        return False
    if math.prod(array.shape) * size > span:
        return True
    # The axes interleave, and only the offsets themselves can tell.
    offsets = functools.reduce(np.add.outer, (step * np.arange(n) for step, n in axes))
    return bool((np.diff(np.sort(offsets, axis=None)) < size).any())


@contextmanager
def writing(array: Array, dtype: str) -> Iterator[Bytes]:
    """Room for the raw bytes of elements of `dtype`, which end up in `array`."""
    if _holds_pairs(array):
        codes = np.empty(2 * array.numel(), np.uint8)
        yield codes
        with _writing_bytes(array.view(sys.modules["torch"].uint8)) as pairs:
            np.bitwise_or(codes[::2], codes[1::2] << 4, out=pairs)
        return
    with _writing_bytes(array) as raw:
        yield raw
        if dtype == "int4" and is_torch(array):  # Extends the sign to the int8 that holds it.
            raw ^= 8
            raw -= 8


@contextmanager
def _writing_bytes(array: Array) -> Iterator[Bytes]:
    """Bytes that end up in `array`: its own memory, unless that is strided or on a device."""
    if _is_packed(array):
        if is_torch(array):
            # An empty write tells autograd that the tensor changes, in any version of PyTorch.
            array.detach().as_strided((0,), (1,)).view(sys.modules["torch"].uint8).zero_()
        yield _bytes_of_packed(array)
        return
    allocate = allocate_torch if is_torch(array) else allocate_numpy
    staged: Array = allocate(tuple(array.shape), dtypes.name_of(array.dtype))
    yield _bytes_of_packed(staged)
    (array.detach() if is_torch(array) else array)[...] = staged


def _holds_only_integers(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return all(map(_holds_only_integers, values))
    return isinstance(values, int) or np.asarray(values).dtype.kind in "biu"


def _check_no_integer_is_rounded(values: Any) -> None:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        _check_no_integer_is_rounded(values.tolist())
    elif isinstance(values, list | tuple):
        for value in values:
            _check_no_integer_is_rounded(value)
    elif isinstance(values, int | np.integer) and _rounds(int(values)):
        raise ValueError(
            f"{values} stands among floats, and float64 would round it; make all of them integers,"
            " or pass np.array(values, float)"
        )


def _rounds(integer: int) -> bool:
    return abs(integer) > sys.float_info.max or float(integer) != integer


def _as_numpy(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, which rounds a mix of small and very large integers to float64."""
    array = np.asarray(values)
    if (
        array.dtype.kind not in "fO"
        or not array.size
        or (array is values and array.dtype != object)
    ):
        return array
    if not _holds_only_integers(values):
        if isinstance(values, list | tuple) and (
            array.dtype.kind == "O" or (np.abs(array, dtype=float) >= 2.0**53).any()
        ):
            _check_no_integer_is_rounded(values)
        return array
    exact = [int(value) for value in np.array(values, dtype=object).flat]
    low, high = min(exact), max(exact)
    for limits in (np.iinfo(np.int64), np.iinfo(np.uint64)):
        if limits.min <= low and high <= limits.max:
            return np.array(exact, limits.dtype).reshape(array.shape)
    raise ValueError(
        "the integers fit neither int64 nor uint64; to round them, pass np.array(values, float)"
    )


@dataclass(frozen=True, eq=False)
class Packed:
    """A tensor to upload."""

    shape: Shape
    dtype_code: int
    item_size: int
    data: Bytes

    @classmethod
    def of(cls, values: Any) -> Packed:
        """Shares the memory of `values` if it is packed already."""
        if is_torch(values):
            with suppress(TypeError, RuntimeError):  # The quickest way, where PyTorch has it.
                values = values.numpy()
        if is_torch(values):
            array = values.detach().resolve_conj().resolve_neg().cpu().contiguous()
            if _holds_pairs(array):
                pairs = _bytes_of_packed(array)
                codes = np.column_stack([pairs & 0xF, pairs >> 4]).reshape(-1)
                return cls(shape_in_elements(array), dtypes.code_of(array.dtype), 1, codes)
        else:
            array = _as_numpy(values)
            native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
            array = array.astype(native, order="C", copy=False)
            if dtypes.name_of(array.dtype) in ("int4", "uint4"):
                # Arithmetic in ml_dtypes leaves anything in the upper bits of a byte.
                array = np.asarray(array.view(np.uint8) & np.uint8(0xF)).view(array.dtype)
        code = dtypes.code_of(array.dtype)
        return cls(tuple(array.shape), code, item_size(array), _bytes_of_packed(array))

    def elements(self, start: int, stop: int) -> bytes:
        """The bytes of a run of elements."""
        return self.data[start * self.item_size : stop * self.item_size].tobytes()

    def uploads(self, start: int = 0, most_bytes: int = _UPLOAD_BYTES) -> Iterator[bytes]:
        """The elements from `start` on, cut into the data of one message or more."""
        step = most_bytes // self.item_size
        for first in range(start, self.data.size // self.item_size, step) or [start]:
            yield self.elements(first, first + step)
