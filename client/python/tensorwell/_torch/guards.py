"""Poison around and between a tensor's elements, to catch a kernel that strays."""

from __future__ import annotations

import torch

from .._base import dtypes

# Signalling NaNs. Arithmetic makes one quiet, so even `x += 1` on a guard changes its bits.
_FLOAT_POISON = {
    torch.float16: 0xFDA5,
    torch.bfloat16: 0xFFA5,
    torch.float32: 0xFFA5A5A5,
    torch.float64: 0xFFF5A5A5A5A5A5A5,
}
_SENTINEL = 0xA5
_ALIGNMENT = 256  # In bytes: what a GPU's allocator gives, and more than a CPU's.


def _poison(dtype: torch.dtype, count: int, device: torch.device) -> torch.Tensor:
    """The bytes of `count` elements, as uint8 [count, bytes per element]."""
    if dtype.is_complex:
        return _poison(dtype.to_real(), 2 * count, device).view(count, dtype.itemsize)
    if dtype in _FLOAT_POISON:
        element = list(_FLOAT_POISON[dtype].to_bytes(dtype.itemsize, "little"))
    elif dtype.is_floating_point and dtypes.name_of(dtype) != dtypes.TORCH_PAIRS:  # Has a NaN.
        element = torch.tensor([torch.nan], device="cpu").to(dtype).view(torch.uint8).tolist()
    else:
        element = [_SENTINEL] * dtype.itemsize
    return torch.tensor(element, dtype=torch.uint8, device=device).repeat(count, 1)


def _last_offset(shape: torch.Size, strides: tuple[int, ...]) -> int:
    if not shape.numel():
        return -1
    return int(sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)))


def poisoned(like: torch.Tensor, strides: tuple[int, ...], band: int = 0) -> torch.Tensor:
    """A tensor of the shape, dtype and device of `like`, all of whose storage is poison.

    At least `band` elements lie before it and after it.
    """
    if band < 0:
        raise ValueError(f"a guard band must be 0 elements or more, not {band}")
    band += -band % max(_ALIGNMENT // like.element_size(), 1)
    count = 2 * band + _last_offset(like.shape, strides) + 1
    storage = _poison(like.dtype, count, like.device).untyped_storage()
    return like.new_empty(0).set_(storage, band, like.shape, strides)


def guarded(tensor: torch.Tensor, band: int) -> torch.Tensor:
    if any(
        extent > 1 and not step for extent, step in zip(tensor.shape, tensor.stride(), strict=True)
    ):
        raise ValueError("an expanded tensor cannot be copied; guard it first, and then expand it")
    copy = poisoned(tensor, tensor.stride(), band).copy_(tensor.detach())
    return copy.requires_grad_(tensor.requires_grad)


def check(tensor: torch.Tensor, what: str) -> None:
    """Raises AssertionError unless all of the tensor's storage that is not its own is poison."""
    __tracebackhide__ = True
    if tensor.is_meta:
        raise ValueError(f"{what} is on the meta device, and has no guards to check")
    size, first = tensor.element_size(), tensor.storage_offset()
    storage = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    count = storage.numel() // size
    is_guard = torch.ones(count, dtype=torch.bool, device=tensor.device)
    is_guard.as_strided(tensor.shape, tensor.stride(), first).fill_(False)
    if not is_guard.any():
        raise ValueError(f"{what} has no gap and no guard band; pass it through guarded() first")
    differs = storage[: count * size].view(count, size) != _poison(
        tensor.dtype, count, tensor.device
    )
    spoilt = (differs.any(1) & is_guard).nonzero().ravel().cpu() - first
    if not len(spoilt):
        return
    last = _last_offset(tensor.shape, tensor.stride())
    places = {
        "before it": spoilt < 0,
        "in its gaps": (spoilt >= 0) & (spoilt <= last),
        "after it": spoilt > last,
    }
    found = "; ".join(
        f"{int(among.sum())} {place}, from offset {int(spoilt[among][0])}"
        for place, among in places.items()
        if among.any()
    )
    raise AssertionError(
        f"elements around {what} were overwritten: {found}."
        f" Its own lie at offsets 0 to {last}, with strides {tensor.stride()}"
    )
