"""`Client.torch`."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import torch

from .._base import arrays
from .._base.arrays import Array
from .._calls import fill
from .._specs.build import ShapeLike
from .._specs.spec import Spec
from .._specs.strategies import Strategies
from .drop_ins import DropIns
from .filler import Filler

if TYPE_CHECKING:
    from .._calls.session import Session


class TorchTensors(DropIns, Strategies[torch.Tensor]):
    """PyTorch's calls, such as `randn`, which advance a counter, and the stateless strategies."""

    def __init__(self, session: Session) -> None:
        super().__init__(Filler(session), session.first_torch_seed)
        self._session = self._source = session

    def fill(self, spec: Spec, *, out: torch.Tensor | None = None) -> torch.Tensor:
        """The tensor of `spec`, on the CPU or in `out`, which must have its shape and dtype."""
        return self._session.fetch(spec, None, fill.allocator(out, arrays.allocate_torch))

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
        return TorchTensors, (self._session,)

    def _make(self, spec: Spec, out: Array | None) -> torch.Tensor:
        return self.fill(spec, out=out)
