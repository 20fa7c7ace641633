"""Seeds from PyTorch's generators, so that all that saves, restores or seeds those applies."""

from __future__ import annotations

import functools
import hashlib
import sys
import threading
from contextlib import ExitStack
from types import FrameType

import torch
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack

_DTENSOR = "torch.distributed.tensor"


class _Scratch(threading.local):
    """Making a tensor for each seed would take longer than a small fill."""

    @functools.cached_property
    def tensor(self) -> torch.Tensor:
        with torch.inference_mode(False):
            return torch.empty((), dtype=torch.int64, device="cpu")


scratch = _Scratch()


def is_observed() -> bool:
    """Whether a tracer or a `torch.func` transform is at work, and would miss a raw write."""
    observed: bool = (
        _is_tracing() or _len_torch_dispatch_stack() > 0 or _are_functorch_transforms_active()
    )
    return observed


def next_seed(generator: torch.Generator | None) -> int:
    """From `generator`, or else from the CPU's, whose integers are the same on every machine."""
    if generator is None and not is_observed():
        return int(scratch.tensor.random_().item())
    return _draw_aside("cpu" if generator is None else generator.device, generator)


def _draw_aside(device: torch.device | str, generator: torch.Generator | None) -> int:
    """A seed is a plain number, and no part of a trace or a transform."""
    with ExitStack() as stack:
        if (tracing := torch._C._get_tracing_state()) is not None:
            torch._C._set_tracing_state(None)
            stack.callback(torch._C._set_tracing_state, tracing)
        stack.enter_context(torch._C._DisableFuncTorch())
        stack.enter_context(torch._C._DisableTorchDispatch())
        return int(torch.empty((), dtype=torch.int64, device=device).random_(generator=generator))


def next_seed_of_kernel(device: torch.device, generator: torch.Generator | None) -> int:
    """Like `next_seed`, but if DTensor is filling a shard, from the generator of its device.

    Every rank has the same CPU generator. DTensor tells the shards apart, and keeps their replicas
    alike, by the offset that it gives the device's.
    """
    if generator is None and _DTENSOR in sys.modules and _is_called_by_dtensor():
        module = torch.get_device_module(device)
        if hasattr(module, "get_rng_state"):
            state = bytes(module.get_rng_state(device).tolist())
            _draw_aside(device, None)  # Moves it on, in case DTensor was told not to.
            return int.from_bytes(hashlib.sha256(state).digest()[:8], "little")
    return next_seed(generator)


def _is_called_by_dtensor() -> bool:
    """With none of the user's code in between."""
    frame: FrameType | None = sys._getframe()
    while frame and (name := frame.f_globals.get("__name__", "")).startswith(
        ("tensorwell.", "torch.")
    ):
        if name in (f"{_DTENSOR}._api", f"{_DTENSOR}._dispatch"):
            return True
        frame = frame.f_back
    return False
