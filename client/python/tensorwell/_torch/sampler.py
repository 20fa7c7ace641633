"""Fills PyTorch tensors by a distribution. Most are small, so a microsecond counts here."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._base import api, dtypes
from .._base.arrays import Shape
from .._base.index import Box
from .._calls import fill
from .._calls.draws import Draw, Draws
from .._models import memory
from .._specs.build import build_spec
from .._specs.spec import Spec
from .._transports import direct
from . import request_parts
from .distributions import Distribution
from .generators import is_observed

if TYPE_CHECKING:
    from .._calls.session import Session

# A larger fill is worth a call that Ctrl-C and a timeout can stop.
_MOST_BLOCKING_BYTES = 16 << 20
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


@functools.lru_cache(maxsize=256)
def _distribution_part(distribution: Distribution, dtype: torch.dtype) -> bytes:
    if dtypes.name_of(dtype) in (dtypes.TORCH_PAIRS, "int4", "uint4"):
        raise NotImplementedError(
            f"PyTorch's random calls do not take {dtype}; use a strategy such as normal"
        )
    spec = build_spec(
        distribution.strategy, dict(distribution.parameters), None, {"dtype": dtype}, None
    )
    encoded: bytes = api.FillRequest(spec=spec._message()).SerializeToString()
    return encoded


@functools.lru_cache(maxsize=1024)
def _unkeyed_request(distribution: Distribution, dtype: torch.dtype, shape: torch.Size) -> bytes:
    return _distribution_part(distribution, dtype) + request_parts.shape(shape)


def _spec_of(request: bytes) -> Spec:
    return Spec(api.FillRequest.FromString(request).spec, seeded=True)


def _draw_of(request: bytes) -> Draw:
    return Draw(_spec_of(request))


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether its memory holds its values in order, and may be written to directly."""
    return (
        type(tensor) in _PLAIN_TYPES
        and tensor.is_contiguous()
        and not (tensor.is_conj() or tensor.is_neg() or is_observed())
    )


class Sampler:
    """Values follow the logical index, whatever a tensor's layout or device."""

    def __init__(self, session: Session) -> None:
        self.draws: Draws | None = session.draws
        self.session = session
        self._transport = session.transport
        self._engine = self._transport if isinstance(self._transport, direct.Engine) else None

    def fill(self, tensor: torch.Tensor, distribution: Distribution, seed: int) -> None:
        """Autograd does not see the write."""
        dtype = tensor.dtype
        if memory.is_distributed(tensor):
            self._fill_shard(tensor, distribution, seed)
            return
        if tensor.layout is torch.sparse_coo:
            self.fill(tensor.detach()._values(), distribution, seed)
            return
        if tensor.is_nested or tensor.layout is not torch.strided:
            self.fill(tensor.detach().values(), distribution, seed)
            return
        # The engine has no complex32, and its complex constants have no imaginary part.
        if dtype.is_complex and (dtype is torch.complex32 or distribution.strategy == "constant"):
            self.fill(torch.view_as_real(tensor.detach()), distribution, seed)
            return
        drawn = torch.int64 if distribution.strategy == "permutation" else dtype
        request = _unkeyed_request(distribution, drawn, tensor.shape) + request_parts.seed(seed)
        engine = self._engine
        size = tensor.nbytes
        is_filled = False
        is_direct = drawn is dtype and tensor.is_cpu and size <= _MOST_BLOCKING_BYTES
        if engine is not None and is_direct and _is_plain(tensor):
            status = engine.library.tensorwell_fill(
                engine.handle, request, len(request), tensor.data_ptr(), size, None, 0
            )
            is_filled = status == 0
        if not is_filled:
            # After a failure, this way gives the error its type, or waits for a busy engine.
            self._fill_by_call(tensor, _spec_of(request), drawn)
        if self.draws is not None:
            self.draws.note(_draw_of, request)

    def _fill_shard(self, tensor: torch.Tensor, distribution: Distribution, seed: int) -> None:
        """This rank's slice of the tensor that one device would get."""
        box, shard = memory.local_part(tensor, "the tensor")
        spec = _spec_of(
            _unkeyed_request(distribution, tensor.dtype, tensor.shape) + request_parts.seed(seed)
        )
        self._fill_by_call(shard, spec, tensor.dtype, box)
        if self.draws is not None:
            self.draws.note(Draw, spec, box)

    def _fill_by_call(
        self, tensor: torch.Tensor, spec: Spec, drawn: torch.dtype, box: Box | None = None
    ) -> None:
        if tensor.is_meta:
            return

        def allocate(shape: Shape, dtype: str) -> NDArray[Any]:
            return np.empty(shape, f"V{drawn.itemsize}")

        if tensor.is_cpu and drawn is tensor.dtype and _is_plain(tensor):
            fill.fill(self._transport, spec, box, fill.into(tensor.detach(), "the tensor"))
        elif (staged := fill.fill(self._transport, spec, box, allocate)).size:
            values = torch.frombuffer(staged.reshape(-1).view(np.uint8), dtype=drawn)
            # As in `torch.tensor`, this makes the values a constant to any tracer.
            values = torch.ops.aten.lift_fresh(values)
            tensor.detach().copy_(values.view(tensor.shape))
