"""PyTorch's distributions as Tensorwell's strategies. Their bytes are promised."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch

from .._base import dtypes
from .._specs.integers import whole_step
from .._specs.spec import Source, Spec


class Distribution(NamedTuple):
    strategy: str
    parameters: dict[str, Any]


PERMUTATION = Distribution("permutation", {})
ORTHOGONAL = Distribution("matrix", {"kind": "orthogonal"})


def _of(strategy: str, **parameters: Any) -> Distribution:
    return Distribution(strategy, {name: _plain(value) for name, value in parameters.items()})


def _plain(value: Any) -> Any:
    """A 0-d tensor becomes its number, and -0.0 becomes +0.0."""
    return value if value is None or isinstance(value, int | str) else float(value) + 0.0


def is_integral(dtype: torch.dtype) -> bool:
    """Whether it is an integer dtype or bool."""
    return not (dtype.is_floating_point or dtype.is_complex)


def _check_not_integral(dtype: torch.dtype, what: str) -> None:
    if is_integral(dtype):
        raise NotImplementedError(f"{what} is not implemented for {dtype}")


def normal(dtype: torch.dtype, mean: float = 0.0, std: float = 1.0) -> Distribution:
    """The two parts of a complex number share its variance."""
    _check_not_integral(dtype, "a normal distribution")
    return _of("normal", mean=mean, std=std * math.sqrt(0.5) if dtype.is_complex else std)


def truncated_normal(mean: float, std: float, low: float, high: float) -> Distribution:
    return _of("truncated_normal", mean=mean, std=std, low=low, high=high, inclusive=True)


def uniform(dtype: torch.dtype, low: float = 0.0, high: float = 1.0) -> Distribution:
    _check_not_integral(dtype, "a uniform distribution")
    if low == high:
        return _of("constant", value=low)
    return _of("uniform", low=low, high=high)


def integers(dtype: torch.dtype, low: int, high: int, source: Source | None = None) -> Distribution:
    """Where a float dtype lacks some of [low, high), every second one, or fourth, and so on."""
    if low >= high:
        raise RuntimeError(f"low ({low}) must be below high ({high})")
    if dtype.is_complex:
        raise NotImplementedError(f"random integers are not implemented for {dtype}")
    least, most = bounds_of(dtype)
    if low < least or high - 1 > most:
        raise RuntimeError(f"[{low}, {high}) is out of bounds for {dtype}")
    step = None
    if dtype.is_floating_point:
        step, _ = whole_step(source or Spec._source, dtypes.table_name(dtype), low, high - 1, True)
    return _of("uniform", low=low, high=high - 1, inclusive=True, step=step)


def permutation(dtype: torch.dtype, count: int) -> Distribution:
    """It is drawn in int64, and then converted."""
    if dtype.is_complex:
        raise NotImplementedError(f"a permutation is not implemented for {dtype}")
    if count - 1 > greatest_whole(dtype):
        raise RuntimeError(f"{dtype} cannot hold every integer below {count}")
    return PERMUTATION


def greatest_whole(dtype: torch.dtype) -> int:
    """The dtype holds every integer from 0 up to this one."""
    if dtype.is_floating_point:
        return 2 << int(dtypes.finfo(dtypes.table_name(dtype)).nmant)
    return int(bounds_of(dtype)[1])


def bounds_of(dtype: torch.dtype) -> tuple[Any, Any]:
    """The least and the greatest finite value."""
    if dtype is torch.bool:
        return 0, 1
    info = torch.finfo(dtype) if dtype.is_floating_point or dtype.is_complex else torch.iinfo(dtype)
    return info.min, info.max
