"""Where the elements of a model's tensors lie. PyTorch is never imported unasked."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from .._base import arrays
from .._base.arrays import Array
from .._base.index import Box


class _Span(NamedTuple):
    """The addresses of a tensor that has no gaps."""

    device: str
    start: int
    stop: int


def check_has_shape(array: Array, what: str) -> None:
    """Refuses a tensor that cannot even be planned."""
    if not arrays.is_torch(array):
        return
    if sys.modules["torch"].nn.parameter.is_lazy(array):
        raise ValueError(f"{what} is lazy and has no shape yet; run the module once first")
    if array.is_nested:
        raise TypeError(f"{what} is a nested tensor, which has no one shape")


def _is_instance(array: Array, module: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def is_distributed(array: Array) -> bool:
    return _is_instance(array, "torch.distributed.tensor", "DTensor")


def _lack_of_memory(array: Array) -> str | None:
    """Why a tensor's elements are not at strides from an address, if they are not."""
    if not arrays.is_torch(array):
        return None
    if _is_instance(array, "torch._subclasses.fake_tensor", "FakeTensor"):
        return "is a fake tensor and has no memory; build the module outside FakeTensorMode"
    if array.layout != sys.modules["torch"].strided:
        return f"has the layout {array.layout}; make it dense, or keep it by a rule"
    if hasattr(array, "__tensor_flatten__"):
        return f"is a {type(array).__name__}, which wraps other tensors; keep it by a rule"
    return None


def local_part(array: Array, what: str) -> tuple[Box | None, Array]:
    """The elements that this process holds (None: all), and the plain tensor that has them."""
    box = None
    if is_distributed(array):
        box, array = _shard_of(array, what), array.detach().to_local()
    if lack := _lack_of_memory(array):
        raise TypeError(f"{what} {lack}")
    return box, array


def whole(array: Array, what: str) -> Array:
    """A plain tensor with all the elements, which every rank of a DTensor must ask for."""
    if is_distributed(array):
        return array.detach().full_tensor()
    if arrays.is_torch(array):
        arrays.check_writable(array, what)  # One on the meta device has no elements.
    return local_part(array, what)[1]


def _shard_of(tensor: Array, what: str) -> Box:
    from torch.distributed.tensor import Replicate, Shard

    coordinate = tensor.device_mesh.get_coordinate()
    if coordinate is None:
        raise ValueError(f"{what} is a DTensor on a mesh that this rank is not in")
    box = [range(extent) for extent in tensor.shape]
    for placement, place, ranks in zip(
        tensor.placements, coordinate, tensor.device_mesh.shape, strict=True
    ):
        if type(placement) is Shard:
            whole = box[placement.dim]
            size = -(-len(whole) // ranks)  # As torch.chunk cuts.
            box[placement.dim] = whole[place * size : (place + 1) * size]
        elif not isinstance(placement, Replicate):
            raise TypeError(
                f"{what} is a DTensor placed as {placement!r}; fill it as Shard or Replicate"
            )
    return tuple(box)


def _address_and_strides(array: Array) -> tuple[str, int, tuple[int, ...]] | None:
    """Its device, first address and strides in bytes, if it has elements in memory."""
    if not math.prod(array.shape) or _lack_of_memory(array):
        return None
    if not arrays.is_torch(array):
        return "cpu", array.ctypes.data, array.strides
    strides = tuple(stride * array.element_size() for stride in array.stride())
    return (str(array.device), array.data_ptr(), strides) if array.data_ptr() else None


def _span_of(array: Array) -> _Span | None:
    if (place := _address_and_strides(array)) is None:
        return None
    device, start, strides = place
    size = arrays.item_size(array)
    for stride, extent in sorted(zip(strides, array.shape, strict=True)):
        if extent > 1 and stride != size:
            return None
        size *= extent
    return _Span(device, start, start + size)


def identity_of(array: Array) -> Hashable:
    """Equal for tensors that have the same elements, transposed or reshaped as they may be."""
    local = array.detach().to_local() if is_distributed(array) else array
    if (place := _address_and_strides(local)) is None:
        return id(array)
    device, start, strides = place
    axes = tuple(sorted(zip(strides, local.shape, strict=True)))
    return _span_of(local) or (device, start, axes), str(array.dtype)


def names_by_tensor(tensors: Mapping[str, Array]) -> list[list[str]]:
    """The names of each distinct tensor."""
    names: dict[Hashable, list[str]] = {}
    for name, tensor in tensors.items():
        names.setdefault(identity_of(tensor), []).append(name)
    return list(names.values())


def overlapping(tensors: Mapping[str, Array]) -> list[str]:
    """The names of the tensors without gaps that share memory with another such."""
    spans = sorted((span, name) for name, it in tensors.items() if (span := _span_of(it)))
    found: set[str] = set()
    farthest, owner = _Span("", 0, 0), ""
    for span, name in spans:
        if span.device == farthest.device and span.start < farthest.stop:
            found |= {owner, name}
        if span.device != farthest.device or span.stop > farthest.stop:
            farthest, owner = span, name
    return [name for name in tensors if name in found]
