"""`Client.torch`."""

from __future__ import annotations

import warnings
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import torch

from .. import _arrays, _fill
from .._arrays import Array
from .._build import ShapeLike
from .._spec import Spec
from .._strategies import Strategies
from .._transport import Transport
from .drop_ins import DropIns
from .filler import Filler

if TYPE_CHECKING:
    from .._client import Client


class TorchTensors(DropIns, Strategies[torch.Tensor]):
    """PyTorch's calls, such as `randn`, which advance a counter, and the stateless strategies."""

    def __init__(self, client: Client) -> None:
        super().__init__(Filler(client), client._first_torch_seed())
        self._client = client

    def fill(self, spec: Spec, *, out: torch.Tensor | None = None) -> torch.Tensor:
        """The tensor of `spec`, on the CPU or in `out`, which must have its shape and dtype."""
        return self._client._fetch(spec, None, _fill.allocator(out, _arrays.allocate_torch))

    def normal(self, shape: ShapeLike = None, *parameters: Any, **options: Any) -> torch.Tensor:
        """Normally distributed, with `mean` and `std` after the shape. Unlike `torch.normal`."""
        if parameters and all(type(n) is int and n > 0 for n in (shape, *parameters)):
            warnings.warn(
                f"normal({shape}, {parameters[0]}) is {shape} elements with mean {parameters[0]};"
                " give the shape as a tuple, write mean=, or call randn",
                stacklevel=2,
            )
        return super().normal(shape, *parameters, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchTensors, (self._client,)

    def _implicit_seed(self) -> int | None:
        return self._client._implicit_seed()

    def _make(self, spec: Spec, out: Array | None) -> torch.Tensor:
        return self.fill(spec, out=out)

    def _planner(self) -> AbstractContextManager[Transport]:
        return self._client._planner()
