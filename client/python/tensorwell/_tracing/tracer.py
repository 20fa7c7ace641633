"""Runs a reference once, on its real tensors, and notes the formula of each float it computes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from . import nodes
from .memory import Memory
from .nodes import Node, UntraceableError, users_line
from .operators import ROWS
from .rewrites import COMPLEX_REWRITES, REWRITES

aten = torch.ops.aten
_IMPLICIT = torch._C.DispatchKey.CompositeImplicitAutograd
_EXPLICIT = torch._C.DispatchKey.CompositeExplicitAutograd

# Their results are integers, but which of two equal elements they pick is the kernel's choice.
_CHOOSERS = {"argmax", "argmin"}
# They update their running statistics, though their schemas do not say so.
_SILENT_WRITERS = {"native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm"}
# These are arithmetic on a range, which a kernel may round in another way.
_WINDOWS = {"hann_window", "hamming_window", "blackman_window", "bartlett_window"}

_ESCAPED = (
    "a rounded number leaves PyTorch at {}, and counts as exact from there; if it goes into the"
    " result, keep it a tensor"
)
_UNSORTED = (
    "the top-k at {} may come in any order, but is taken as sorted; if that order reaches the"
    " result, sort the kernel's too"
)


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


@functools.cache
def _composite_key(func: Any) -> Any:
    """The key of PyTorch's own kernel that only calls other operators, if that is to be traced."""
    if func._opname.startswith("_foreach_") or func._opname in _WINDOWS:
        return _EXPLICIT
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _IMPLICIT)
    return _IMPLICIT if has_kernel else None


def _makes_data(func: Any, name: str) -> bool:
    """Whether it takes no more than a shape from its arguments, or draws random numbers."""
    is_random = torch.Tag.nondeterministic_seeded in func.tags and "attention" not in name
    is_factory = name.endswith("_like") or name.startswith("new_") or name in ("zero", "zero_")
    return is_factory or (is_random and "dropout" not in name and "rnn" not in name)


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.hints: dict[str, str] = {}
        """What in the reference may make a correct kernel fail: the first line of each kind."""
        self._rewriting: list[Any] = []

    def note_escape(self, tensor: torch.Tensor) -> None:
        if not self._rewriting and not self.memory.is_exact(tensor):
            self._hint(_ESCAPED)

    def _hint(self, words: str) -> None:
        if words not in self.hints:
            self.hints[words] = words.format(users_line())

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func._opname
        if (key := _composite_key(func)) is not None:
            with self:
                return func._op_dk(key, *args, **kwargs)
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        try:
            if func._schema.is_mutable:
                return self._in_place(func, name, args, kwargs)
            if name in _SILENT_WRITERS:
                return self._rewritten(aten.native_batch_norm.default, args, kwargs, name)
            result = func(*args, **kwargs)
            self._record(func, name, args, kwargs, result)
        except UntraceableError as error:
            if self._rewriting:
                raise
            raise UntraceableError(
                f"Tensorwell has no formula for {func.overloadpacket}, which the reference calls at"
                f" {users_line()} (it lacks {error})"
            ) from None
        return result

    def _record(self, func: Any, name: str, args: Any, kwargs: Any, result: Any) -> None:
        inputs = _tensors((args, kwargs))
        storages = {x.untyped_storage()._cdata for x in inputs}
        outputs = [y for y in _tensors(result) if y.untyped_storage()._cdata not in storages]
        for output in outputs:
            self.memory.note_new(output)
            if "empty" in name:  # What the memory held before must not reach a server.
                output.untyped_storage().fill_(0)
        if name == "_local_scalar_dense":
            self.note_escape(args[0])
        elif name == "topk" and args[4:] == (False,):
            self._hint(_UNSORTED)
        elif name == "native_dropout":
            args = (*args, result[1])
        computes = (inputs or name in ROWS) and not _makes_data(func, name)
        if not computes or not any(y.numel() for y in outputs):
            return
        gives_floats = any(y.is_floating_point() or y.is_complex() for y in outputs)
        if self._is_settled(name, inputs, gives_floats):
            return
        if name == "nonzero":
            self.memory.write(result, self._places_picked(args[0], result))
            return
        try:
            values = self._translate(func, name, args, kwargs, result)
        except UntraceableError:
            if gives_floats or any(x.is_floating_point() for x in inputs):
                raise
            for counted in inputs:  # Such as bincount, on choices that rounding has reached.
                self.memory.read(counted)  # This refuses the bits of a float64.
                self.note_escape(counted)
            return
        for output, node in zip(tree_leaves(result), values, strict=True):
            if output is not None and node is not None:
                self.memory.write(as_real(output), nodes.standing_for(node, as_real(output)))

    def _is_settled(self, name: str, inputs: Sequence[torch.Tensor], gives_floats: bool) -> bool:
        """Whether any correct kernel gets from these the whole numbers that PyTorch got."""
        # Interpolation finds its neighbours in floating point, but from shapes alone.
        if any("upsample" in func._opname for func in self._rewriting):
            return name == "floor" or not gives_floats
        is_choice = name in _CHOOSERS
        return not gives_floats and not is_choice and all(map(self.memory.is_exact, inputs))

    def _places_picked(self, mask: torch.Tensor, places: torch.Tensor) -> Node:
        """A formula has fixed shapes, so it follows the reference, and doubts what that doubts."""
        steps = places.new_tensor(torch.empty(mask.shape, device="meta").stride())
        flat = nodes.reshape(nodes.cast(self.memory.read(mask), torch.bool), [mask.numel()])
        picked = nodes.apply("take", flat, nodes.given((places * steps).sum(1, True)), axes=[0])
        node = nodes.apply("depending_on", nodes.given(places.clone()), picked)
        return nodes.standing_for(node, places)

    def _translate(
        self, func: Any, name: str, args: Any, kwargs: Any, result: Any
    ) -> Sequence[Node | None]:
        """A node for each leaf of `result`."""
        is_complex = any(x.is_complex() for x in _tensors((args, kwargs, result)))
        if func.namespace == "aten" and name in ROWS and not is_complex:
            node_args, node_kwargs = tree_map_only(torch.Tensor, self.memory.read, (args, kwargs))
            if (found := ROWS[name](*node_args, **node_kwargs)) is not None:
                return found if isinstance(found, tuple) else [found]
        made = self._rewritten(func, args, kwargs, name, is_complex=is_complex)
        pairs = zip(tree_leaves(result), tree_leaves(made), strict=True)
        return [
            None if real is None or y is None else self._read_as(as_real(y), as_real(real))
            for real, y in pairs
        ]

    def _read_as(self, made: torch.Tensor, real: torch.Tensor) -> Node | None:
        if made.numel() != real.numel():
            return None  # A buffer that only PyTorch's own backward pass reads.
        node = self.memory.read(made)
        return node if made.shape == real.shape else nodes.reshape(node, real.shape)

    def _rewritten(
        self, func: Any, args: Any, kwargs: Any, name: str, *, is_complex: bool = False
    ) -> Any:
        """The operator's results once more, by way of simpler ones that are traced."""
        rewrite: Callable[..., Any] | None = None
        if func.namespace == "prims":
            rewrite = functools.partial(func._op_dk, _EXPLICIT)
        elif func.namespace == "aten":
            own = COMPLEX_REWRITES if is_complex else REWRITES
            rewrite = own.get(name) or (None if is_complex else decomposition_table.get(func))
        # PyTorch's decompositions end in `prims`, which may lead back to where they began.
        if rewrite is not None and self._rewriting.count(func) < 3:
            with self._inside(func):
                made = rewrite(*args, **kwargs)
            if made is not NotImplemented:
                return made
        raise UntraceableError(f"{name} of complex numbers" if is_complex else name)

    @contextmanager
    def _inside(self, func: Any) -> Iterator[None]:
        self._rewriting.append(func)
        try:
            with self:
                yield
        finally:
            self._rewriting.pop()

    def _in_place(self, func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """Every write is the operator's result, computed apart, and then a copy."""
        if name == "copy_":
            return self._copy(args[0], args[1])
        outs = [a.name for a in func._schema.arguments if a.is_out]
        targets = [kwargs[out] for out in outs] or [args[0]]
        if _makes_data(func, name):
            for target in targets:
                self.memory.before_write(target)
            result = func(*args, **kwargs)
            for target in targets:
                self.memory.write(as_real(target), None)
            return result
        plain = name if outs else name.replace("__i", "__") if name[:3] == "__i" else name[:-1]
        if func.namespace != "aten" or not (outs or name[-1] == "_") or not hasattr(aten, plain):
            return self._rewritten(func, args, kwargs, name)
        with self._inside(func):
            others = {key: value for key, value in kwargs.items() if key not in outs}
            values = _tensors(getattr(aten, plain)(*args, **others))
        for target, value in zip(_tensors(targets), values, strict=True):
            self._copy(target.resize_(value.shape) if outs else target, value)
        if not func._schema.returns:
            return None
        return tuple(targets) if len(targets) > 1 else targets[0]

    def _copy(self, target: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        with self:
            converted = source.resolve_conj().to(target.dtype)
        converted = as_real(converted.expand(torch.broadcast_shapes(source.shape, target.shape)))
        node = self._read_as(converted, as_real(target))
        self.memory.before_write(target)
        target.copy_(source)
        self.memory.write(as_real(target), node)
        return target


class Exits(TorchFunctionMode):  # type: ignore[misc]
    """Watches what passes no operator: the ways out of PyTorch, and `grad`."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self._gradients: dict[int, tuple[torch.Tensor, torch.Tensor | None]] = {}

    def restore_gradients(self) -> None:
        """Undoes what `backward` has done to the tensors that the reference captured."""
        for tensor, gradient in self._gradients.values():
            tensor.grad = gradient

    def __torch_function__(
        self, func: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        for x in _tensors((args, kwargs)):
            if x.requires_grad and x.is_leaf:
                self._gradients.setdefault(id(x), (x, x.grad))
        if func is torch.lstm:  # oneDNN's is a single operator, which hides its steps.
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
                return func(*args, **(kwargs or {}))
        if func is torch.Tensor.tolist:
            self._tracer.note_escape(args[0])
        elif func in (torch.Tensor.numpy, torch.Tensor.__array__, torch.Tensor.__dlpack__):
            if args[0].is_floating_point() or args[0].is_complex():
                raise UntraceableError(
                    f"the reference hands floats to NumPy or its like at {users_line()}, where"
                    " their rounding cannot be followed; write that step in PyTorch"
                )
            self._tracer.note_escape(args[0])
        return func(*args, **(kwargs or {}))
