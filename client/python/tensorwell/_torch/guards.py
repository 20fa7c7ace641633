"""Poison around and between a tensor's elements, to catch a kernel that strays."""

from __future__ import annotations

import functools
import itertools

import torch

from .._base import dtypes

_ALIGNMENT = 256  # In bytes: what a GPU's allocator gives, and more than a CPU's.
# So many tensors in a row have poison that differs, so a copy from guard to guard shows.
_KINDS = 64
_next_kind = itertools.cycle(range(_KINDS))
# The attribute of a storage that says which poison it was given.
_KIND = "_tensorwell_poison"

# The first of a run of signalling NaNs. Arithmetic makes one quiet, so even `x += 1` shows.
_FIRST_NAN = {
    torch.float16: 0xFDA5,
    torch.bfloat16: 0xFF81,
    torch.float32: 0xFFA5A5A5,
    torch.float64: 0xFFF5A5A5A5A5A5A5,
}
_FIRST_SENTINEL = 0xA5


@functools.cache
def _poison_values(dtype: torch.dtype) -> list[bytes]:
    """Elements that no kernel should read or write: at least two, and at most one of each kind."""
    if dtype.is_complex:
        return [2 * part for part in _poison_values(dtype.to_real())]
    if dtype in _FIRST_NAN:
        codes = [_FIRST_NAN[dtype] + kind for kind in range(_KINDS)]
        if dtype is torch.bfloat16:  # It has only 63 of each sign.
            codes[-1] = codes[0] & 0x7FFF
        return [code.to_bytes(dtype.itemsize, "little") for code in codes]
    if not dtype.is_floating_point or dtypes.name_of(dtype) == dtypes.TORCH_PAIRS:
        return [bytes([_FIRST_SENTINEL + kind]) * dtype.itemsize for kind in range(_KINDS)]
    # An 8-bit float has few NaNs. If it has just one, its largest value stands beside that.
    values = torch.arange(256, dtype=torch.uint8, device="cpu").view(dtype).float()
    codes = values.isnan().nonzero().ravel().tolist()
    if len(codes) == 1:
        codes.append(int(values.nan_to_num().argmax()))
    return [bytes([code]) for code in codes]


def _poison(dtype: torch.dtype, kind: int, count: int, device: torch.device) -> torch.Tensor:
    """The bytes of `count` elements, as uint8 [count, bytes per element].

    They spell `kind` over and over, with the dtype's poison values as digits.
    """
    values = _poison_values(dtype)
    digits = [kind // place % len(values) for place in _places(len(values))]
    word = torch.tensor([list(values[digit]) for digit in digits], dtype=torch.uint8, device=device)
    return word.repeat(-(-count // len(word)), 1)[:count].clone()


def _places(base: int) -> list[int]:
    """The powers of `base` that a number below `_KINDS` needs."""
    return list(itertools.takewhile(lambda place: place < _KINDS, (base**n for n in range(_KINDS))))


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
    kind = next(_next_kind)
    storage = _poison(like.dtype, kind, count, like.device).untyped_storage()
    setattr(storage, _KIND, (like.dtype, kind, count))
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
    count = tensor.untyped_storage().nbytes() // size
    is_guard = torch.ones(count, dtype=torch.bool, device=tensor.device)
    is_guard.as_strided(tensor.shape, tensor.stride(), first).fill_(False)
    given = getattr(tensor.untyped_storage(), _KIND, None)
    if given is None or not is_guard.any():
        raise ValueError(f"{what} has no gap and no guard band; pass it through guarded() first")
    storage = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    dtype, kind, elements = given
    poison = _poison(dtype, kind, elements, tensor.device).ravel()
    differs = (storage[: count * size] != poison[: count * size]).view(count, size)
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
