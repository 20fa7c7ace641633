"""Rewrites of pooling, and of the gradients of convolution, over views of sliding windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

aten = torch.ops.aten


class _Axis(NamedTuple):
    window: int
    stride: int
    pad: int
    dilation: int = 1

    @property
    def span(self) -> int:
        return self.dilation * (self.window - 1) + 1

    def reach(self, positions: int) -> int:
        """How far into the input the last window ends."""
        return (positions - 1) * self.stride + self.span - self.pad


def wide(x: Tensor) -> Tensor:
    """PyTorch computes an operator's inner values in float32 at least."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def per_axis(numbers: Sequence[int], rank: int) -> list[int]:
    """ATen lets one number stand for all spatial axes."""
    return list(numbers) * (rank if len(numbers) == 1 else 1)


def _axes(rank: int, window: Sequence[int], stride: Sequence[int], *more: Any) -> list[_Axis]:
    columns = (window, stride or window, *more)
    each = [per_axis(numbers, rank) for numbers in columns]
    return [_Axis(*numbers) for numbers in zip(*each, strict=True)]


def _windows(x: Tensor, axes: Sequence[_Axis], positions: Sequence[int], pad: float) -> Tensor:
    """[..., the positions' axes, the elements of a window]."""
    rank = len(axes)
    pads: list[int] = []
    for axis, count, extent in zip(axes, positions, x.shape[-rank:], strict=True):
        pads = [axis.pad, axis.reach(count) - extent, *pads]
    x = aten.constant_pad_nd(x, pads, pad)
    for axis in axes:
        x = x.unfold(-rank, axis.span, axis.stride)[..., :: axis.dilation]
    return x.flatten(-rank)


def _plane(x: Tensor, rank: int) -> Tensor:
    return x.new_ones((1, 1, *x.shape[-rank:]), dtype=torch.float64, device="cpu")


def average_pool(
    rank: int,
    x: Tensor,
    window: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    pool = getattr(aten, f"avg_pool{rank}d")
    with torch.utils._python_dispatch._disable_current_modes():  # The divisors are exact.
        ones, moves = _plane(x, rank), (window, stride, padding, ceil_mode, count_include_pad)
        divisors = (pool(ones, *moves, 1) / pool(ones, *moves, divisor_override)).round()[0, 0]
    sums = _windows(wide(x), _axes(rank, window, stride, padding), divisors.shape, 0).sum(-1)
    return sums / divisors.to(x.device, torch.int32)


def adaptive_average(x: Tensor, size: Sequence[int]) -> Tensor:
    x = wide(x)
    for axis, count in enumerate(size, -len(size)):
        ranges = _ranges(x.shape[axis], count)
        x = torch.stack([x.narrow(axis, a, b - a).mean(axis) for a, b in ranges], axis)
    return x


def adaptive_max(x: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
    rank = len(size)
    plane = torch.arange(math.prod(x.shape[-rank:]), device=x.device).view(x.shape[-rank:])
    for axis, count in enumerate(size, -rank):
        # A shorter window repeats its last element. The windows' own axes gather at the front.
        starts, ends = torch.tensor(_ranges(plane.shape[axis], count), device=x.device).T
        places = starts + torch.arange(int((ends - starts).max()), device=x.device)[:, None]
        plane = plane.movedim(axis, 0)[places.minimum(ends - 1)].movedim(1, axis)
    plane = plane.permute(*range(rank, 2 * rank), *reversed(range(rank))).flatten(rank)
    return _largest(x.flatten(-rank)[..., plane], plane)


def _ranges(extent: int, count: int) -> list[tuple[int, int]]:
    return [(k * extent // count, -(-(k + 1) * extent // count)) for k in range(count)]


def _largest(elements: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Of each window, the largest element and the first place that has it."""
    first = elements.sort(dim=-1, descending=True, stable=True).indices[..., :1]
    return elements.amax(-1), places.expand(elements.shape).gather(-1, first)[..., 0]


def max_pool(
    rank: int,
    x: Tensor,
    window: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    pool = getattr(aten, f"max_pool{rank}d_with_indices")
    with torch.utils._python_dispatch._disable_current_modes():
        positions = pool(_plane(x, rank), window, stride, padding, dilation, ceil_mode)[0].shape[2:]
    axes = _axes(rank, window, stride, padding, dilation)
    least = -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
    elements = _windows(x, axes, positions, least)
    plane = torch.arange(math.prod(x.shape[-rank:]), device=x.device).view(x.shape[-rank:])
    return _largest(elements, _windows(plane, axes, positions, 0))


def max_pool_gradient(rank: int, grad: Tensor, x: Tensor, *options: Any) -> Tensor:
    indices = options[-1].flatten(-rank)
    zeros = grad.new_zeros(x.shape).flatten(-rank)
    return zeros.scatter_add(-1, indices, grad.flatten(-rank)).view(x.shape)


def convolution_gradients(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    _bias_shape: Any,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _output_padding: Any,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    rank = x.dim() - 2
    axes = _axes(rank, weight.shape[2:], stride, padding, dilation)
    # The windows slide over `large`, and `small` has an element for each position.
    large, small = (grad, x) if transposed else (x, grad)
    of_x = of_weight = of_bias = None
    if wanted[0]:
        sizes = zip(axes, small.shape[2:], large.shape[2:], strict=True)
        left_over = [0 if transposed else n - axis.reach(m) + axis.pad for axis, m, n in sizes]
        moves = (stride, padding, dilation, not transposed, left_over, groups)
        of_x = aten.convolution(grad, weight, None, *moves)[tuple(map(slice, x.shape))]
    if wanted[1]:
        patches = _windows(large, axes, small.shape[2:], 0).flatten(2, -2)
        factors = (t.unflatten(1, (groups, -1)) for t in (small.flatten(2), patches))
        of_weight = torch.einsum("ngop,ngipw->goiw", *factors).reshape(weight.shape)
    if wanted[2]:
        of_bias = grad.sum([0, *range(2, grad.dim())])
    return of_x, of_weight, of_bias
