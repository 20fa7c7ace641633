"""Has PyTorch's own random tensors come from Tensorwell.

It stands in front of a few kernels in PyTorch's dispatcher, from which `randn`, `rand`, `randint`,
their `_like` forms and `nn.init` are all made. So arguments, autograd, tracing and compiling stay
PyTorch's, and its own kernel still decides what is refused.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

import torch

from .._calls.draws import Draws
from .._calls.session import Session
from . import distributions
from .distributions import Distribution
from .generators import is_observed, next_seed_of_kernel
from .sampler import Sampler

_Key = torch._C.DispatchKey
_BACKENDS = (_Key.CPU, _Key.CUDA, _Key.MPS, _Key.XPU)
# The engine's default for --max-generated-order.
_MOST_ORTHOGONAL_ROWS = 2048
# No normal value lies so many deviations from the mean.
_FARTHEST_NORMAL = 16
# The bounds with which Inductor draws the seeds of its own kernels, also within a CUDA graph.
_INDUCTORS_BOUNDS = (-(2**63), 2**63 - 1)

# For trial runs of PyTorch's kernels, which must move no generator that a test uses.
_spare_generator = functools.cache(torch.Generator)


class Patch:
    """In force for the whole process, from `with` on."""

    def __init__(self, session: Session) -> None:
        self.is_on = True
        """While it is off, every call is PyTorch's own."""
        self._sampler = Sampler(session)
        self._undo = ExitStack()

    def report_to(self, draws: Draws) -> None:
        self._sampler.draws = draws

    def __enter__(self) -> Patch:
        aten = torch.ops.aten
        library = torch.library.Library("aten", "IMPL")
        self._undo.callback(library._destroy)
        kernels = {
            aten.normal_.default: self._in_place(self._normal),
            aten.uniform_.default: self._in_place(self._uniform),
            getattr(aten.random_, "from"): self._in_place(self._integers),
            aten.random_.to: self._in_place(self._integers_below),
            aten.randperm.generator_out: self._permutation,
        }
        for operator, kernel in kernels.items():
            # Every call passes this key last before its backend.
            guarded = functools.partial(self._dispatch, operator, kernel)
            library.impl(operator, guarded, "BackendSelect", with_keyset=True)
        # These two go on from their draws with arithmetic that differs between CPUs.
        self._replace_initializer("_no_grad_trunc_normal_", self._truncated_normal)
        self._replace_initializer("orthogonal_", self._orthogonal)
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def _dispatch(
        self, operator: Any, ours: Callable[..., Any], keys: Any, *arguments: Any, **keywords: Any
    ) -> torch.Tensor:
        """`ours` is handed PyTorch's kernel first. It returns None to leave the call to that."""
        keys = keys.remove(_Key.BackendSelect)
        theirs = functools.partial(operator.redispatch, keys)
        result = None
        if self.is_on and keys.highestPriorityTypeId() in _BACKENDS:
            result = ours(theirs, *arguments, **keywords)
        return theirs(*arguments, **keywords) if result is None else result

    @staticmethod
    def _in_place(fill: Callable[..., bool]) -> Callable[..., torch.Tensor | None]:
        """The kernel for `fill`, which returns whether it could fill the tensor."""

        def kernel(
            theirs: Any, tensor: torch.Tensor, *parameters: Any, generator: Any = None
        ) -> torch.Tensor | None:
            if not tensor.numel() or parameters == _INDUCTORS_BOUNDS:
                return None
            # On one element, PyTorch's kernel raises and warns as it would have.
            spare = _spare_generator((tensor if generator is None else generator).device)
            theirs(tensor.new_empty(1), *parameters, generator=spare)
            return tensor if fill(tensor, generator, *parameters) else None

        return kernel

    def _replace_initializer(self, name: str, ours: Callable[..., bool]) -> None:
        """`ours` returns whether it could fill the tensor."""
        theirs = getattr(torch.nn.init, name)

        @functools.wraps(theirs)
        def initializer(tensor: torch.Tensor, *arguments: Any, **keywords: Any) -> torch.Tensor:
            if (
                not torch.compiler.is_compiling()
                and self.is_on
                and type(tensor) in (torch.Tensor, torch.nn.Parameter)
                and not (tensor.is_meta or is_observed())
                and ours(tensor, *arguments, **keywords)
            ):
                return tensor
            return theirs(tensor, *arguments, **keywords)

        self._undo.enter_context(mock.patch.object(torch.nn.init, name, initializer))

    def _fill(self, tensor: torch.Tensor, distribution: Distribution, generator: Any) -> bool:
        """False if only PyTorch takes the parameters, such as an interval with no value in it."""
        try:
            self._sampler.fill(tensor, distribution, next_seed_of_kernel(tensor.device, generator))
        except ValueError:
            return False
        if self._sampler.draws is not None:
            self._sampler.draws.is_patched = True
        return True

    def _normal(
        self, tensor: torch.Tensor, generator: Any, mean: float = 0, std: float = 1
    ) -> bool:
        if abs(mean) + _FARTHEST_NORMAL * std <= torch.finfo(tensor.dtype).max:
            return self._fill(tensor, distributions.normal(tensor.dtype, mean, std), generator)
        # The engine would saturate. Scaled in float64, the values overflow as PyTorch's do.
        wide = torch.complex128 if tensor.is_complex() else torch.float64
        values = torch.empty(tensor.shape, dtype=wide, device="cpu")
        if not self._fill(values, distributions.normal(wide), generator):
            return False
        (torch.view_as_real(values) if tensor.is_complex() else values).mul_(std).add_(mean)
        tensor.detach().copy_(values)
        return True

    def _uniform(
        self, tensor: torch.Tensor, generator: Any, low: float = 0, high: float = 1
    ) -> bool:
        return self._fill(tensor, distributions.uniform(tensor.dtype, low, high), generator)

    def _integers(self, tensor: torch.Tensor, generator: Any, low: int, high: int | None) -> bool:
        if high is None:
            high = distributions.greatest_whole(tensor.dtype) + 1
        distribution = distributions.integers(tensor.dtype, low, high, self._sampler.session)
        return self._fill(tensor, distribution, generator)

    def _integers_below(self, tensor: torch.Tensor, generator: Any, high: int) -> bool:
        return self._integers(tensor, generator, 0, high)

    def _permutation(
        self, theirs: Any, n: int, *, generator: Any, out: torch.Tensor
    ) -> torch.Tensor | None:
        # What PyTorch refuses depends on `n`, so its trial run is the whole call.
        spare = _spare_generator((out if generator is None else generator).device)
        theirs(n, generator=spare, out=out)
        return out if self._fill(out, distributions.PERMUTATION, generator) else None

    def _truncated_normal(
        self,
        tensor: torch.Tensor,
        mean: float,
        std: float,
        a: float,
        b: float,
        generator: Any = None,
    ) -> bool:
        if not (tensor.is_floating_point() and tensor.element_size() > 1 and std > 0):
            return False
        values = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
        if not self._fill(values, distributions.truncated_normal(mean, std, a, b), generator):
            return False
        tensor.detach().copy_(values)
        return True

    def _orthogonal(self, tensor: torch.Tensor, gain: float = 1, generator: Any = None) -> bool:
        if tensor.ndim < 2 or not tensor.numel() or tensor.dtype not in (torch.float, torch.double):
            return False
        shape = len(tensor), tensor.numel() // len(tensor)
        if max(shape) > _MOST_ORTHOGONAL_ROWS:
            return False
        values = torch.empty(shape, dtype=torch.float64, device="cpu")
        if not self._fill(values, distributions.ORTHOGONAL, generator):
            return False
        tensor.detach().copy_((values * gain).view(tensor.shape))
        return True
