"""Fills PyTorch tensors by a law. Most are small, so a microsecond counts here."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._base import api, dtypes
from .._base.arrays import Shape
from .._calls import fill
from .._calls.draws import Draw, Draws
from .._specs.build import build_spec
from .._specs.spec import Spec
from .._transports import direct
from . import request_parts
from .laws import Law

if TYPE_CHECKING:
    from .._calls.session import Session

# A larger fill is worth a call that Ctrl-C and a timeout can stop.
_MOST_BLOCKING_BYTES = 16 << 20
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


@functools.lru_cache(maxsize=256)
def _law_part(law: Law, dtype: torch.dtype) -> bytes:
    if dtypes.name_of(dtype) in (dtypes.TORCH_PAIRS, "int4", "uint4"):
        raise NotImplementedError(
            f"PyTorch's random calls do not take {dtype}; use a strategy such as normal"
        )
    spec = build_spec(law.strategy, dict(law.parameters), None, {"dtype": dtype}, None)
    encoded: bytes = api.FillRequest(spec=spec._message()).SerializeToString()
    return encoded


@functools.lru_cache(maxsize=1024)
def _unkeyed_request(law: Law, dtype: torch.dtype, shape: torch.Size) -> bytes:
    return _law_part(law, dtype) + request_parts.shape(shape)


def stream_from(generator: torch.Generator | None) -> bytes:
    """Takes a seed from a generator of PyTorch's, whose integers are the same on every CPU."""
    device = "cpu" if generator is None else generator.device
    seed = torch.empty((), dtype=torch.int64, device=device).random_(generator=generator)
    return request_parts.seed(int(seed))


def _spec_of(request: bytes) -> Spec:
    return Spec(api.FillRequest.FromString(request).spec, seeded=True)


def _draw_of(request: bytes) -> Draw:
    return Draw(_spec_of(request))


def is_observed() -> bool:
    """Whether a tracer or a `torch.func` transform is at work, and would miss a raw write."""
    return bool(
        torch._C._get_tracing_state()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
    )


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether its memory holds its values in order, and may be written to directly."""
    return (
        type(tensor) in _PLAIN_TYPES
        and tensor.is_contiguous()
        and not (tensor.is_conj() or tensor.is_neg() or is_observed())
    )


class Filler:
    """Values follow the logical index, whatever a tensor's layout or device."""

    def __init__(self, session: Session) -> None:
        self.draws: Draws | None = session.draws
        self.session = session
        self._transport = session.transport
        self._engine = self._transport if isinstance(self._transport, direct.Engine) else None

    def fill(self, tensor: torch.Tensor, law: Law, stream: bytes) -> None:
        """Autograd does not see the write."""
        dtype = tensor.dtype
        if tensor.is_nested:
            self.fill(tensor.detach().values(), law, stream)
            return
        # The engine has no complex32, and its complex constants have no imaginary part.
        if dtype.is_complex and (dtype is torch.complex32 or law.strategy == "constant"):
            self.fill(torch.view_as_real(tensor.detach()), law, stream)
            return
        drawn = torch.int64 if law.strategy == "permutation" else dtype
        request = _unkeyed_request(law, drawn, tensor.shape) + stream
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

    def _fill_by_call(self, tensor: torch.Tensor, spec: Spec, drawn: torch.dtype) -> None:
        if tensor.is_meta:
            return

        def allocate(shape: Shape, dtype: str) -> NDArray[Any]:
            return np.empty(shape, f"V{drawn.itemsize}")

        if tensor.is_cpu and drawn is tensor.dtype and _is_plain(tensor):
            fill.fill(self._transport, spec, None, fill.into(tensor.detach(), "the tensor"))
        elif (staged := fill.fill(self._transport, spec, None, allocate)).size:
            values = torch.frombuffer(staged.reshape(-1).view(np.uint8), dtype=drawn)
            # As in `torch.tensor`, this makes the values a constant to any tracer.
            values = torch.ops.aten.lift_fresh(values)
            tensor.detach().copy_(values.view(tensor.shape))
