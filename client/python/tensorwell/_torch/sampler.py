"""Fills PyTorch tensors from a distribution. Most are small, so a microsecond counts here."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.compiler import is_dynamo_compiling

from .._base import dtypes
from .._base.arrays import Shape
from .._base.index import Box
from .._calls import fill
from .._calls.draws import Draw, Draws
from .._calls.session import Session
from .._calls.short_fill import PARAMETERS, draw_of, layout_for
from .._models import memory
from .._specs.build import Options, build_spec
from .._transports.compiled import Layout
from .distributions import Distribution
from .generators import is_observed, scratch

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
# The keywords of `torch.empty` under which its tensor is contiguous and holds its own values.
_KEEP_IT_PLAIN = {"dtype", "device", "requires_grad", "size"}


@functools.cache
def _name_of(dtype: torch.dtype) -> str:
    if (name := dtypes.name_of(dtype)) in (dtypes.TORCH_PAIRS, "int4", "uint4"):
        raise NotImplementedError(
            f"PyTorch's random calls do not take {dtype}; use a strategy such as normal"
        )
    return name


@functools.cache
def _prepared(
    distribution_for: Callable[[torch.dtype], Distribution], dtype: torch.dtype
) -> tuple[Distribution, str, Layout]:
    distribution = distribution_for(dtype)
    return distribution, _name_of(dtype), layout_for(distribution.strategy)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether its memory holds its values in order, and may be written to directly."""
    return (
        type(tensor) in _PLAIN_TYPES
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_conj() or tensor.is_neg() or is_observed())
        and tensor.is_contiguous()
    )


class Sampler:
    """Values follow the logical index, whatever a tensor's layout or device."""

    def __init__(self, session: Session) -> None:
        self.draws: Draws | None = session.draws
        self.session = session

    def fill(self, tensor: torch.Tensor, distribution: Distribution, seed: int) -> None:
        """Autograd does not see the write."""
        if _is_plain(tensor) and self._try_fill(tensor, distribution, seed):
            return
        dtype = tensor.dtype
        if memory.is_distributed(tensor):
            # This rank's slice of the tensor that one device would get.
            box, shard = memory.local_part(tensor, "the tensor")
            self._fill_by_spec(shard, distribution, seed, tensor.shape, box)
        elif tensor.layout is torch.sparse_coo:
            self.fill(tensor.detach()._values(), distribution, seed)
        elif tensor.is_nested or tensor.layout is not torch.strided:
            self.fill(tensor.detach().values(), distribution, seed)
        elif dtype.is_complex and (dtype is torch.complex32 or distribution.strategy == "constant"):
            # The engine has no complex32, and its complex constants have no imaginary part.
            self.fill(torch.view_as_real(tensor.detach()), distribution, seed)
        else:
            self._fill_by_spec(tensor, distribution, seed, tensor.shape, None)

    def try_new(
        self,
        size: tuple[Any, ...],
        keywords: dict[str, Any],
        distribution_for: Callable[[torch.dtype], Distribution],
    ) -> torch.Tensor | None:
        """A new tensor with the next seed, if it is of the most common kind. Else it takes no seed.

        This is `fill` without the questions whose answers `torch.empty` has given.
        """
        if (
            is_dynamo_compiling()
            or (try_call := self.session.try_call) is None
            or (keywords and not keywords.keys() <= _KEEP_IT_PLAIN)
            or is_observed()
        ):
            return None
        tensor = torch.empty(*size, **keywords) if keywords else torch.empty(*size)
        if type(tensor) is not torch.Tensor or not tensor.is_cpu:
            return None
        distribution, dtype, layout = _prepared(distribution_for, tensor.dtype)
        seed = scratch.tensor.random_().item()
        spec = {"shape": tensor.shape, "dtype": dtype, "seed": seed, PARAMETERS: distribution[1]}
        if (
            request := try_call((tensor.data_ptr(), tensor.nbytes), layout, {"spec": spec})
        ) is None:
            self.fill(tensor, distribution, seed)
        elif self.draws is not None:
            self.draws.note(draw_of, request)
        return tensor

    def _try_fill(self, tensor: torch.Tensor, distribution: Distribution, seed: int) -> bool:
        """Fills a tensor that `_is_plain` through the compiled module, unless that declines."""
        strategy, parameters = distribution
        dtype = tensor.dtype
        if (try_call := self.session.try_call) is None or (
            strategy in ("constant", "permutation") and dtype is not torch.int64
        ):
            return False
        spec = {
            "shape": tensor.shape,
            "dtype": _name_of(dtype),
            "seed": seed,
            PARAMETERS: parameters,
        }
        place = tensor.data_ptr(), tensor.nbytes
        if (request := try_call(place, layout_for(strategy), {"spec": spec})) is None:
            return False
        if self.draws is not None:
            self.draws.note(draw_of, request)
        return True

    def _fill_by_spec(
        self,
        tensor: torch.Tensor,
        distribution: Distribution,
        seed: int,
        shape: torch.Size,
        box: Box | None,
    ) -> None:
        """`tensor` gets `box` (None: all) of a draw of `shape`."""
        drawn = torch.int64 if distribution.strategy == "permutation" else tensor.dtype
        options = Options(dtype=_name_of(drawn), seed=seed)
        spec = build_spec(distribution.strategy, distribution.parameters, shape, options, None)
        transport = self.session.transport

        def allocate(shape: Shape, dtype: str) -> NDArray[Any]:
            return np.empty(shape, f"V{drawn.itemsize}")

        if tensor.is_meta:
            return
        if drawn is tensor.dtype and _is_plain(tensor):
            fill.fill(transport, spec, box, fill.into(tensor.detach(), "the tensor"))
        elif (staged := fill.fill(transport, spec, box, allocate)).size:
            values = torch.frombuffer(staged.reshape(-1).view(np.uint8), dtype=drawn)
            # As in `torch.tensor`, this makes the values a constant to any tracer.
            values = torch.ops.aten.lift_fresh(values)
            tensor.detach().copy_(values.view(tensor.shape))
        if self.draws is not None:
            self.draws.note(Draw, spec, box)
