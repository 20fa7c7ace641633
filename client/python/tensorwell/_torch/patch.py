"""Has PyTorch's own random tensors come from Tensorwell.

It replaces a few kernels in PyTorch's dispatcher, from which `randn`, `rand`, `randint`, their
`_like` forms and `nn.init` are all made. So arguments, autograd, tracing and compiling stay
PyTorch's. Each draw takes its seed from PyTorch's generator, so that keeps its meaning too.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any
from unittest import mock

import torch

from . import laws
from .filler import Filler, is_observed, stream_from

if TYPE_CHECKING:
    from .._calls.draws import Draws
    from .._calls.session import Session

_BACKENDS = ("CPU", "CUDA", "MPS", "XPU")
# The engine's default for --max-generated-order.
_MOST_ORTHOGONAL_ROWS = 2048


class Patch:
    """In force for the whole process, from `with` on."""

    def __init__(self, session: Session) -> None:
        self._filler = Filler(session)
        self._undo = ExitStack()

    def report_to(self, draws: Draws) -> None:
        self._filler.draws = draws

    def __enter__(self) -> Patch:
        kernels: dict[str, Callable[..., torch.Tensor]] = {
            "normal_": self._normal,
            "uniform_": self._uniform,
            "random_.from": self._integers,
            "random_.to": lambda tensor, to, **options: self._integers(tensor, 0, to, **options),
            "randperm.generator_out": self._permutation,
        }
        library = torch.library.Library("aten", "IMPL")
        self._undo.callback(library._destroy)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # That a kernel is replaced.
            for name, kernel in kernels.items():
                for backend in _BACKENDS:
                    library.impl(name, kernel, backend)
        # These two go on from their draws with arithmetic that differs between CPUs.
        self._replace_initializer("_no_grad_trunc_normal_", self._truncated_normal)
        self._replace_initializer("orthogonal_", self._orthogonal)
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def _replace_initializer(self, name: str, ours: Callable[..., bool]) -> None:
        """`ours` returns whether it could fill the tensor."""
        theirs = getattr(torch.nn.init, name)

        @functools.wraps(theirs)
        def initializer(tensor: torch.Tensor, *arguments: Any, **keywords: Any) -> torch.Tensor:
            if (
                not torch.compiler.is_compiling()
                and type(tensor) in (torch.Tensor, torch.nn.Parameter)
                and tensor.is_floating_point()
                and not (tensor.is_meta or is_observed())
                and ours(tensor, *arguments, **keywords)
            ):
                return tensor
            return theirs(tensor, *arguments, **keywords)

        self._undo.enter_context(mock.patch.object(torch.nn.init, name, initializer))

    def _fill(self, tensor: torch.Tensor, law: laws.Law, generator: Any) -> torch.Tensor:
        try:
            self._filler.fill(tensor, law, stream_from(generator))
        except ValueError as error:
            raise RuntimeError(str(error)) from None  # As PyTorch's kernels refuse arguments.
        return tensor

    def _normal(
        self, tensor: torch.Tensor, mean: float = 0, std: float = 1, *, generator: Any = None
    ) -> torch.Tensor:
        return self._fill(tensor, laws.normal(tensor.dtype, mean, std), generator)

    def _uniform(
        self, tensor: torch.Tensor, low: float = 0, high: float = 1, *, generator: Any = None
    ) -> torch.Tensor:
        return self._fill(tensor, laws.uniform(tensor.dtype, low, high), generator)

    def _integers(
        self, tensor: torch.Tensor, low: int, high: int | None, *, generator: Any = None
    ) -> torch.Tensor:
        if high is None:
            high = laws.greatest_whole(tensor.dtype) + 1
        law = laws.integers(tensor.dtype, low, high, self._filler.session)
        return self._fill(tensor, law, generator)

    def _permutation(self, n: int, *, generator: Any, out: torch.Tensor) -> torch.Tensor:
        return self._fill(out.resize_(n), laws.permutation(out.dtype, n), generator)

    def _truncated_normal(
        self,
        tensor: torch.Tensor,
        mean: float,
        std: float,
        a: float,
        b: float,
        generator: Any = None,
    ) -> bool:
        values = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
        tensor.detach().copy_(self._fill(values, laws.truncated_normal(mean, std, a, b), generator))
        return True

    def _orthogonal(self, tensor: torch.Tensor, gain: float = 1, generator: Any = None) -> bool:
        if tensor.ndim < 2 or not tensor.numel():
            return False
        shape = len(tensor), tensor.numel() // len(tensor)
        if max(shape) > _MOST_ORTHOGONAL_ROWS:
            return False
        values = torch.empty(shape, dtype=torch.float64, device="cpu")
        self._fill(values, laws.orthogonal(), generator)
        tensor.detach().copy_((values * gain).view(tensor.shape))
        return True
