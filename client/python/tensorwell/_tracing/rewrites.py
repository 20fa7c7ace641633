"""ATen operators in terms of simpler ones, where PyTorch has no decomposition or an unfit one.

A rewrite is called as the operator is, and what it does is traced in the operator's place.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from . import windows
from .windows import wide

aten = torch.ops.aten


def _flat_index(x: Tensor, indices: Sequence[Tensor | None]) -> tuple[list[int], int, Tensor]:
    """The axes that are indexed, where the result has theirs, and one index into them all."""
    each: list[Tensor | None] = []
    for index in indices:
        is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
        each.extend(index.nonzero().unbind(1) if index is not None and is_mask else [index])
    by_axis = {axis: index for axis, index in enumerate(each) if index is not None}
    flat = None
    for axis, index in by_axis.items():
        position = index.to(x.device, torch.int64)
        if (position < 0).any():
            position = position % x.shape[axis]
        flat = position if flat is None else flat * x.shape[axis] + position
    axes = list(by_axis)
    return axes, axes[0] if axes[-1] - axes[0] < len(axes) else 0, flat


def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    axes, at, flat = _flat_index(x, indices)
    moved = x.movedim(axes, list(range(at, at + len(axes)))).flatten(at, at + len(axes) - 1)
    picked = moved.index_select(at, flat.flatten())
    return picked.view(moved.shape[:at] + flat.shape + moved.shape[at + 1 :])


def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    return _index(x.flatten(), [mask.flatten()])


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    ranks = mask.flatten().cumsum(0).view(mask.shape)
    return torch.where(mask, torch.cat([source.new_zeros(1), source.flatten()])[ranks], x)


def _repeat(x: Tensor, times: Sequence[int]) -> Tensor:
    shape = (1,) * (len(times) - x.dim()) + tuple(x.shape)
    pairs = list(zip(times, shape, strict=True))
    spaced = x.reshape([n for extent in shape for n in (1, extent)])
    return spaced.expand([n for pair in pairs for n in pair]).reshape([a * b for a, b in pairs])


def _index_put(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False, *_: Any
) -> Tensor:
    values, mask = values.to(x.device), indices[0]
    if mask is not None and mask.dtype == torch.bool and len(indices) == 1 and not values.dim():
        mask = mask.reshape(mask.shape + (1,) * (x.dim() - mask.dim()))
        return torch.where(mask, x + values if accumulate else values, x)
    axes, at, flat = _flat_index(x, indices)
    places = list(range(at, at + len(axes)))
    moved = x.movedim(axes, places)
    base = moved.flatten(at, places[-1])
    before, after = base.shape[:at], base.shape[at + 1 :]
    values = torch.empty(before + flat.shape + after, dtype=x.dtype, device=x.device).copy_(values)
    values = values.view(*before, flat.numel(), *after)
    index = flat.reshape(-1, *[1] * len(after)).expand(values.shape)
    written = (torch.scatter_add if accumulate else torch.scatter)(base, at, index, values)
    return written.reshape(moved.shape).movedim(places, axes)


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, updates: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    if reduce == "amin":
        return -(-x).scatter_reduce(dim, index, -updates, "amax", include_self=include_self)
    if reduce == "prod":
        return NotImplemented
    if not include_self:
        least = -math.inf if x.is_floating_point() else -(2**52)
        x = x.scatter(dim, index, least if reduce == "amax" else 0)
    if reduce != "mean":
        return x.scatter_reduce(dim, index, updates, reduce)
    ones = torch.ones_like(index)
    counts = torch.full_like(x, include_self, dtype=index.dtype).scatter_add(dim, index, ones)
    rounding = None if x.is_floating_point() else "floor"
    return x.scatter_add(dim, index, updates).div(counts.clamp(min=1), rounding_mode=rounding)


def _index_reduce(
    x: Tensor, dim: int, index: Tensor, updates: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    x, updates = (torch.atleast_1d(t).movedim(dim, -1) for t in (x, updates))
    reduced = x.scatter_reduce(
        -1, index.long().expand(updates.shape), updates, reduce, include_self=include_self
    )
    return reduced.movedim(-1, dim)


def _embedding_bag(
    table: Tensor,
    ids: Tensor,
    offsets: Tensor,
    _scales_gradient: bool = False,
    mode: int = 0,
    _is_sparse: bool = False,
    weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_id: int = -1,
) -> tuple[Tensor | None, ...]:
    bags = torch.searchsorted(offsets, torch.arange(len(ids), device=ids.device), right=True) - 1
    count = len(offsets) - include_last_offset
    rows = wide(table[ids]) if weights is None else wide(table[ids]) * weights[:, None]
    kept = (ids != padding_id) & (bags < count)
    zeros, reduce = rows.new_zeros(count, table.shape[1]), ("sum", "mean", "amax")[mode]
    return _index_reduce(zeros, 0, bags[kept], rows[kept], reduce, False), None, None, None


def _search_sorted(
    edges: Tensor, x: Any, right: bool = False, side: Any = None, **_: Any
) -> Tensor:
    x = torch.as_tensor(x, device=edges.device)[..., None]
    edges = edges[..., None, :] if edges.dim() > 1 else edges
    return (edges <= x if right or side == "right" else edges < x).sum(-1)


def _histogram(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    if low == high:
        return NotImplemented
    x = x.flatten()
    places = ((wide(x) - low) * bins / (high - low)).nan_to_num().clamp(0, bins - 1).long()
    return places.new_zeros(bins).scatter_add(0, places, ((x >= low) & (x <= high)).long())


def _into_view(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def scatter(x: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = x.clone()
        view(result, *args, **kwargs).copy_(values)
        return result

    return scatter


def _kth(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    picked = (part.narrow(dim, k - 1, 1) for part in torch.atleast_1d(x).sort(dim))
    return tuple(part if keepdim else part.squeeze(dim) for part in picked)


def _median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return _median(x.flatten(), 0)[0]
    middle = _kth(x, (torch.atleast_1d(x).shape[dim] + 1) // 2, dim, keepdim)
    if not x.isnan().any():
        return middle
    largest = x.max(dim, keepdim)  # A NaN spreads, as it does there.
    return tuple(map(functools.partial(torch.where, largest[0].isnan()), largest, middle))


def _log_cumsum_exp(x: Tensor, dim: int) -> Tensor:
    """A scan that doubles its reach, so that no term underflows beside a later, larger one."""
    x, reach = wide(torch.atleast_1d(x)), 1
    while reach < (length := x.shape[dim]):
        later = torch.logaddexp(*(x.narrow(dim, start, length - reach) for start in (0, reach)))
        x, reach = torch.cat([x.narrow(dim, 0, reach), later], dim), 2 * reach
    return x


def _log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(a, b)).logsumexp(0)


def _scaled_product(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Any = None, *_: Any, **__: Any
) -> Tensor:
    if any(s.numel() not in (1, n) for s, n in [(scale_a, a.shape[0]), (scale_b, b.shape[1])]):
        return NotImplemented
    product = (a.float() @ b.float()) * scale_a * scale_b
    return product if bias is None else product + bias


def _grouped_product(a: Tensor, b: Tensor, ends: Tensor | None = None, *_: Any) -> Tensor:
    if ends is None:
        return a @ b
    parts = [slice(*pair) for pair in itertools.pairwise([0, *ends.tolist()])]
    if a.dim() == b.dim():
        return torch.stack([a[:, part] @ b[part] for part in parts])
    if a.dim() == 3:
        return _grouped_product(b.mT, a.mT, ends).mT
    unused = a.new_zeros(len(a) - parts[-1].stop, b.shape[-1])
    return torch.cat([*(a[part] @ each for part, each in zip(parts, b, strict=True)), unused])


def _solve_triangular(
    a: Tensor, b: Tensor, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Substitution by halves, which keeps the formula short."""
    if not left:
        return _solve_triangular(a.mT, b.mT, not upper, True, unitriangular).mT
    if a.shape[-1] == 1:
        return torch.broadcast_tensors(b, a)[0] if unitriangular else b / a
    half = a.shape[-1] // 2
    first, second = (slice(half), slice(half, None))[:: -1 if upper else 1]
    x = _solve_triangular(a[..., first, first], b[..., first, :], upper, True, unitriangular)
    rest = b[..., second, :] - a[..., second, first] @ x
    y = _solve_triangular(a[..., second, second], rest, upper, True, unitriangular)
    return torch.cat([y, x] if upper else [x, y], -2)


def _distances(a: Tensor, b: Tensor, p: float, _mode: Any = None) -> Tensor:
    return torch.linalg.vector_norm(a[..., :, None, :] - b[..., None, :, :], p, -1)


def _fraction_and_exponent(x: Tensor) -> tuple[Tensor, Tensor]:
    is_plain = x.isfinite() & (x != 0)
    exponent = torch.where(is_plain, wide(x).abs(), 0.75).log2().floor().int() + 1
    return x / exponent.to(wide(x).dtype).exp2(), exponent


def _gradient_of(forward: Callable[..., Tensor], grad: Tensor, shape: Sequence[int]) -> Tensor:
    """For a linear function of a tensor of `shape`, by autograd through its steps."""
    grad = wide(grad.detach())
    with torch.overrides.enable_reentrant_dispatch(), torch.enable_grad():
        x = grad.new_zeros(shape).requires_grad_()
        return torch.autograd.grad(forward(x), x, grad)[0]


def _resampling_gradient(name: str) -> Callable[..., Tensor]:
    def backward(grad: Tensor, size: Any, shape: Any, *args: Any, **kwargs: Any) -> Tensor:
        forward = decomposition_table[getattr(aten, name).default]
        return _gradient_of(lambda x: forward(x, size, *args, **kwargs), grad, shape)

    return backward


def _average_pool_gradient(rank: int) -> Callable[..., Tensor]:
    def backward(grad: Tensor, x: Tensor, *args: Any) -> Tensor:
        return _gradient_of(lambda t: windows.average_pool(rank, t, *args), grad, x.shape)

    return backward


def _adaptive_pool_gradient(grad: Tensor, x: Tensor) -> Tensor:
    return _gradient_of(lambda t: windows.adaptive_average(t, grad.shape[-2:]), grad, x.shape)


def _parts(z: Any) -> tuple[Any, Any]:
    if not isinstance(z, Tensor):
        return z.real, z.imag
    if not z.is_complex():
        return z, 0
    real, imaginary = torch.view_as_real(z.conj() if z.is_conj() else z).unbind(-1)
    return real, -imaginary if z.is_conj() else imaginary


def _complex(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


def _complex_product(x: Any, y: Any) -> Tensor:
    (a, b), (c, d) = _parts(x), _parts(y)
    return _complex(a * c - b * d, a * d + b * c)


def _complex_sum(x: Any, y: Any, alpha: float = 1) -> Tensor:
    (a, b), (c, d) = _parts(x), _parts(y)
    return _complex(a + alpha * c, b + alpha * d)


def _complex_copy(z: Tensor, **_: Any) -> Tensor:
    return _complex(*_parts(z)) if z.is_complex() else _complex(wide(z), wide(torch.zeros_like(z)))


# Enough for rotary embeddings, which is where references have complex numbers.
COMPLEX_REWRITES: dict[str, Callable[..., Any]] = {
    "complex": _complex,
    "polar": lambda size, angle: _complex(size * angle.cos(), size * angle.sin()),
    "mul": _complex_product,
    "add": _complex_sum,
    "sub": lambda x, y, alpha=1: _complex_sum(x, y, -alpha),
    "clone": _complex_copy,
    "_to_copy": _complex_copy,
    "index": lambda z, indices: _complex(*(_index(part, indices) for part in _parts(z))),
}

_RESAMPLINGS = [f"upsample_nearest{rank}d" for rank in (1, 2, 3)]
_RESAMPLINGS += [f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)]
_RESAMPLINGS += [f"upsample_{k}d" for k in ("linear1", "bilinear2", "trilinear3", "bicubic2")]

REWRITES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["index", "_unsafe_index"], _index),
    **dict.fromkeys(["index_put", "_unsafe_index_put", "_index_put_impl"], _index_put),
    "masked_select": _masked_select,
    "masked_scatter": _masked_scatter,
    "masked_scatter_backward": lambda grad, mask, shape: aten.constant_pad_nd(
        picked := _masked_select(grad, mask), [0, math.prod(shape) - len(picked)]
    ).view(shape),
    "repeat": _repeat,
    "copy": _into_view(lambda x, *_: x),
    "index_reduce": _index_reduce,
    **dict.fromkeys(["_embedding_bag", "_embedding_bag_forward_only"], _embedding_bag),
    "searchsorted": _search_sorted,
    "histc": _histogram,
    "scatter_reduce": _scatter_reduce,
    "slice_scatter": _into_view(aten.slice),
    "select_scatter": _into_view(aten.select),
    "diagonal_scatter": _into_view(aten.diagonal),
    "__lshift__": torch.bitwise_left_shift,
    "__rshift__": torch.bitwise_right_shift,
    "kthvalue": _kth,
    "median": _median,
    "var_mean": lambda x, dim=None, correction=None, keepdim=False: (
        aten.var.correction(x, dim, correction=correction, keepdim=keepdim),
        x.mean(dim, keepdim),
    ),
    "hypot": lambda a, b: torch.stack(torch.broadcast_tensors(a, b)).norm(dim=0),
    "logaddexp": _log_add_exp,
    "logcumsumexp": _log_cumsum_exp,
    "fmax": lambda a, b: torch.where(a.isnan(), b, torch.where(b.isnan(), a, a.maximum(b))),
    "fmin": lambda a, b: -torch.fmax(-a, -b),
    "signbit": lambda x: torch.ones_like(x).copysign(x) < 0,
    "frexp": _fraction_and_exponent,
    "addbmm": lambda x, a, b, **factors: torch.addmm(
        x, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors
    ),
    "_scaled_mm": _scaled_product,
    "_grouped_mm": _grouped_product,
    "linalg_solve_triangular": _solve_triangular,
    "_cdist_forward": _distances,
    "_pdist_forward": lambda x, p=2: _distances(x, x, p)[
        tuple(torch.triu_indices(len(x), len(x), 1))
    ],
    "convolution_backward": windows.convolution_gradients,
    "_adaptive_avg_pool2d": windows.adaptive_average,
    "_adaptive_avg_pool3d": windows.adaptive_average,
    "_adaptive_avg_pool2d_backward": _adaptive_pool_gradient,
    **{f"{name}_backward": _resampling_gradient(name) for name in _RESAMPLINGS},
}
for _rank in (2, 3):
    REWRITES |= {
        f"adaptive_max_pool{_rank}d": windows.adaptive_max,
        f"adaptive_max_pool{_rank}d_backward": functools.partial(windows.max_pool_gradient, _rank),
        f"avg_pool{_rank}d": functools.partial(windows.average_pool, _rank),
        f"avg_pool{_rank}d_backward": _average_pool_gradient(_rank),
        f"max_pool{_rank}d_with_indices": functools.partial(windows.max_pool, _rank),
        f"max_pool{_rank}d_with_indices_backward": functools.partial(
            windows.max_pool_gradient, _rank
        ),
    }
