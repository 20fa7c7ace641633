"""`Client.torch`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import nullcontext
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import torch

from .._base import arrays
from .._base.arrays import Array
from .._calls import fill
from .._specs.build import Options, ShapeLike, build_spec
from .._specs.derived import PagedBatch, Quantized
from .._specs.spec import Spec
from .._specs.strategies import Strategies
from .drop_ins import DropIns
from .sampler import Sampler

if TYPE_CHECKING:
    from .._calls.session import Session


class TorchTensors(DropIns, Strategies[torch.Tensor]):
    """PyTorch's calls, such as `randn`, and the strategies, which also take `device` here."""

    def __init__(self, session: Session) -> None:
        super().__init__(Sampler(session))
        self._session = self._source = session
        if session.draws is not None:
            session.draws.has_drop_ins = True

    def fill(
        self, spec: Spec, *, out: torch.Tensor | None = None, device: Any = None
    ) -> torch.Tensor:
        """The tensor of `spec`, on `device` or in `out`, which must have its shape and dtype."""
        if out is not None:
            allocate = fill.into(out, "out")
            if device is not None and torch.empty(0, device=device).device != out.device:
                raise ValueError(f"out is on {out.device}, but device is {device}")
            return self._session.fetch(spec, None, allocate)
        device = torch.empty(0, device=device).device
        allocate = functools.partial(arrays.allocate_torch, device=device)
        if device.type == "meta":
            return allocate(*self._session.resolve(spec))
        return self._session.fetch(spec, None, allocate)

    def quantized(self, *arguments: Any, device: Any = None, **options: Any) -> Quantized[Any]:
        """As `Client.quantized`."""
        with _on(device):
            return super().quantized(*arguments, **options)

    def paged_batch(self, *arguments: Any, device: Any = None, **options: Any) -> PagedBatch[Any]:
        """As `Client.paged_batch`."""
        with _on(device):
            return super().paged_batch(*arguments, **options)

    def normal(self, shape: ShapeLike = None, *parameters: Any, **options: Any) -> torch.Tensor:
        """Normally distributed, with `mean` and `std` after the shape. Unlike `torch.normal`."""
        if "size" in options or _reads_as_torch_normal(shape, parameters):
            raise ValueError(
                "normal takes the shape first, and not PyTorch's order: write"
                " normal((4, 8), mean=0, std=1), or randn(4, 8)"
            )
        return super().normal(shape, *parameters, **options)

    def range(self, shape: ShapeLike = None, *bounds: Any, **options: Any) -> torch.Tensor:
        """Evenly spaced, with `low` and `high` after the shape. Unlike `torch.range`."""
        if bounds and isinstance(shape, Real) and float(shape) < (bounds[0] or 0):
            raise ValueError(
                "range takes the shape first, and not PyTorch's order: write"
                " range((4,), low=8) for four elements from 8 on"
            )
        return super().range(shape, *bounds, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchTensors, (self._session,)

    def _build_and_make(
        self,
        strategy: str | None,
        parameters: dict[str, Any],
        shape: ShapeLike,
        options: Options,
        seed: int | None,
    ) -> torch.Tensor:
        device = options.pop("device", None)
        spec = build_spec(strategy, parameters, shape, options, seed)
        return self.fill(spec, out=options.get("out"), device=device)

    def _make(self, spec: Spec, out: Array | None) -> torch.Tensor:
        return self.fill(spec, out=out)


def _on(device: Any) -> Any:
    """A context in which that is the default device."""
    return nullcontext() if device is None else torch.device(device)


def _reads_as_torch_normal(first: Any, rest: tuple[Any, ...]) -> bool:
    """Whether the arguments could be `randn`'s sizes, or `torch.normal`'s mean, std and size."""
    if torch.is_tensor(first) and first.is_floating_point():
        return True
    if not (rest and isinstance(first, Real)):
        return False
    are_sizes = all(isinstance(n, Integral) and int(n) > 0 for n in rest)
    return are_sizes or first == 0 or isinstance(first, float) or isinstance(rest[-1], Sequence)
