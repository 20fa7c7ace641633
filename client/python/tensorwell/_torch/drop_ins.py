"""PyTorch's own calls for random tensors, with its signatures."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .._base import arrays
from .._models import memory
from . import batching, distributions, guards
from .generators import next_seed
from .sampler import Sampler

_standard_normal = functools.cache(distributions.normal)
_unit_uniform = functools.cache(distributions.uniform)


class DropIns:
    """Each call takes its seed from its `generator`, or else from PyTorch's CPU generator.

    Keywords such as `dtype`, `device`, `requires_grad`, `pin_memory`, `memory_format` and `out` go
    to `torch.empty` or `torch.empty_like`, and so mean what they do in PyTorch.
    """

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._integers = functools.partial(distributions.integers, source=sampler.session)

    @staticmethod
    def manual_seed(seed: int) -> torch.Generator:
        """It is `torch.manual_seed`."""
        return torch.manual_seed(seed)

    def randn(self, *size: Any, generator: Any = None, **keywords: Any) -> torch.Tensor:
        """As `torch.randn`."""
        if (
            generator is None
            and (drawn := self._sampler.try_new(size, keywords, _standard_normal)) is not None
        ):
            return drawn
        return self._sample(_empty(*size, **keywords), generator, _standard_normal)

    def rand(self, *size: Any, generator: Any = None, **keywords: Any) -> torch.Tensor:
        """As `torch.rand`."""
        if (
            generator is None
            and (drawn := self._sampler.try_new(size, keywords, _unit_uniform)) is not None
        ):
            return drawn
        return self._sample(_empty(*size, **keywords), generator, _unit_uniform)

    def randint(self, *arguments: Any, generator: Any = None, **keywords: Any) -> torch.Tensor:
        """As `torch.randint(low=0, high, size)`."""
        if "size" not in keywords and arguments:
            *bounds, keywords["size"] = arguments
            arguments = tuple(bounds)
        low, high = _take_bounds(arguments, keywords)
        return self._sample(
            _empty(**_int64_by_default(keywords)), generator, self._integers, low, high
        )

    def randperm(self, n: int, *, generator: Any = None, **keywords: Any) -> torch.Tensor:
        """As `torch.randperm`."""
        tensor = _empty(n, **_int64_by_default(keywords))
        return self._sample(tensor, generator, distributions.permutation, n)

    def randn_like(
        self, input: torch.Tensor, *, generator: Any = None, **keywords: Any
    ) -> torch.Tensor:
        """As `torch.randn_like`."""
        return self._sample(_empty_like(input, **keywords), generator, _standard_normal)

    def rand_like(
        self, input: torch.Tensor, *, generator: Any = None, **keywords: Any
    ) -> torch.Tensor:
        """As `torch.rand_like`."""
        return self._sample(_empty_like(input, **keywords), generator, _unit_uniform)

    def randint_like(
        self, input: torch.Tensor, *bounds: Any, generator: Any = None, **keywords: Any
    ) -> torch.Tensor:
        """As `torch.randint_like(input, low=0, high)`."""
        low, high = _take_bounds(bounds, keywords)
        return self._sample(_empty_like(input, **keywords), generator, self._integers, low, high)

    def make_tensor(
        self,
        *shape: Any,
        dtype: torch.dtype | None = None,
        device: Any = None,
        low: float | None = None,
        high: float | None = None,
        requires_grad: bool = False,
        noncontiguous: bool = False,
        exclude_zero: bool = False,
        memory_format: torch.memory_format | None = None,
    ) -> torch.Tensor:
        """As `torch.testing.make_tensor`. The gaps of a noncontiguous one suit `check_guards`."""
        if noncontiguous and memory_format is not None:
            raise ValueError("give noncontiguous or memory_format, not both")
        tensor = torch.empty(
            *shape or [()], dtype=dtype, device=device, memory_format=memory_format
        )
        is_integral = distributions.is_integral(tensor.dtype)
        if requires_grad and is_integral:
            raise ValueError(f"requires_grad needs a float or complex dtype, not {tensor.dtype}")
        if noncontiguous and tensor.numel() > 1:
            tensor = guards.poisoned(tensor, tuple(2 * stride for stride in tensor.stride()))
        tensor = self._sample(tensor, None, _distribution_of_make_tensor, low, high)
        if exclude_zero:
            tiny = 1 if is_integral else torch.finfo(tensor.dtype).tiny
            nonzero = tensor.new_full((), complex(tiny, tiny) if tensor.is_complex() else tiny)
            tensor.copy_(torch.where(tensor == 0, nonzero, tensor))
        return tensor.requires_grad_() if requires_grad else tensor

    @staticmethod
    def guarded(tensor: torch.Tensor, band: int = 256) -> torch.Tensor:
        """A copy with the same strides, between guard bands of at least `band` elements.

        The bands, and any gaps between its elements, hold NaN or a sentinel. It is a leaf.
        """
        return guards.guarded(tensor, band)

    @staticmethod
    def check_guards(*tensors: torch.Tensor) -> None:
        """Raises AssertionError if a guard band or a gap of any of `tensors` was written to."""
        __tracebackhide__ = True
        for number, tensor in enumerate(tensors, 1):
            guards.check(tensor, f"tensor {number}" if len(tensors) > 1 else "the tensor")

    def _sample(
        self,
        tensor: torch.Tensor,
        generator: torch.Generator | None,
        distribution_for: Callable[..., distributions.Distribution],
        *parameters: Any,
    ) -> torch.Tensor:
        """Fills a new tensor by `distribution_for(its dtype, *parameters)`."""
        if is_dynamo_compiling():
            return torch.compiler.disable(self._sample)(
                tensor, generator, distribution_for, *parameters
            )
        distribution = distribution_for(tensor.dtype, *parameters)
        if tensor.is_meta:  # As in PyTorch, that leaves the generator alone.
            return tensor
        return self._fill(tensor, distribution, generator, batching.members())

    def _fill(
        self,
        tensor: torch.Tensor,
        distribution: distributions.Distribution,
        generator: torch.Generator | None,
        batches: list[tuple[int, torch.Tensor]],
    ) -> torch.Tensor:
        """Each member of `batches` gets a draw of its own, as it would in a loop."""
        if not batches:
            self._sampler.fill(tensor, distribution, next_seed(generator))
            return tensor
        (size, number), *inner = batches
        blanks = torch.empty(size, *tensor.shape, dtype=tensor.dtype, device=tensor.device)
        draws = [self._fill(blank.clone(), distribution, generator, inner) for blank in blanks]
        return torch.stack(draws).index_select(0, number.to(tensor.device)[None])[0]


def _empty(*size: Any, **keywords: Any) -> torch.Tensor:
    """`torch.empty`, which also tells autograd that an `out` tensor is about to change."""
    tensor = torch.empty(*size, **keywords)
    if keywords.get("out") is not None:
        if arrays.overlaps_itself(tensor):
            raise RuntimeError("out has elements that share memory; fill a copy of it")
        if not tensor.is_inference():
            torch.autograd.graph.increment_version(tensor)
    return tensor


def _empty_like(input: torch.Tensor, **keywords: Any) -> torch.Tensor:
    """`torch.empty_like`, but with the pattern of any sparse layout, and never a partial sum."""
    if input.layout is torch.sparse_coo and keywords.get("layout") in (None, torch.sparse_coo):
        pattern = input.detach().coalesce()
        values = torch.empty_like(pattern.values(), **keywords | {"layout": torch.strided})
        tensor = torch.sparse_coo_tensor(
            pattern.indices(), values.detach(), input.shape, device=values.device, is_coalesced=True
        )
        return tensor.requires_grad_(values.requires_grad)
    if memory.is_distributed(input):
        return torch.zeros_like(input, **keywords)  # This one replicates what was partial.
    return torch.empty_like(input, **keywords)


def _take_bounds(given: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[int, int]:
    """`high`, or `low` and `high`. Those given by name are taken out of `keywords`."""
    names = [name for name in ("low", "high") if name in keywords]
    bounds = [*given, *map(keywords.pop, names)]
    if len(bounds) not in (1, 2) or names == ["low"]:
        raise TypeError("give high, or low and high; randint takes the size after them, as a tuple")
    whole = [int(bound) if torch.is_tensor(bound) else operator.index(bound) for bound in bounds]
    return whole[0] if len(whole) == 2 else 0, whole[-1]


def _int64_by_default(keywords: dict[str, Any]) -> dict[str, Any]:
    if keywords.get("dtype") is None and keywords.get("out") is None:
        keywords["dtype"] = torch.int64
    return keywords


def _distribution_of_make_tensor(
    dtype: torch.dtype, low: float | None, high: float | None
) -> distributions.Distribution:
    """Bounds past the dtype's range are moved to it."""
    is_integral = distributions.is_integral(dtype)
    low = -9 if low is None else low
    high = (10 if is_integral else 9) if high is None else high
    least, most = distributions.bounds_of(dtype)
    if not (low < high or (low == high and not is_integral)) or high < least or low > most:
        raise ValueError(f"{dtype} has no value from low ({low}) up to high ({high})")
    if is_integral:
        return distributions.integers(
            dtype, math.ceil(max(low, least)), math.ceil(min(high, most + 1))
        )
    return distributions.uniform(dtype, max(low, least), min(high, most))
