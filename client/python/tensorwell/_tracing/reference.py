"""A reference and a kernel's results, as the parts of a Formula message."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map

from .._base import api, arrays, dtypes
from . import nodes
from .tracer import Exits, Tracer, as_real


class Traced(NamedTuple):
    formula: api.Message
    """Its inputs have their names, but no operands yet."""
    operands: list[Any]
    hints: list[str]
    """What in the reference may make a correct kernel fail."""


def _as_tensor(value: Any) -> Any:
    """A tensor over the same memory, so that autograd and changes of shape stay with this call."""
    if isinstance(value, torch.Tensor):
        return value.data.requires_grad_(value.requires_grad)
    if not isinstance(value, np.ndarray):
        return value
    packed = arrays.Packed.of(value)
    tensor = arrays.allocate_torch(packed.shape, dtypes.name_of(value.dtype))
    with arrays.writing(tensor, dtypes.name_of(value.dtype)) as raw:
        raw[:] = packed.data
    return tensor


def _results(tree: Any) -> list[tuple[str, Any]]:
    found = tree_flatten_with_path(tree)[0]
    return [(f"result{keystr(path)}", leaf) for path, leaf in found if leaf is not None]


def _pairs(actual: Any, expected: Any) -> list[tuple[str, Any, torch.Tensor]]:
    """Results pair up by their keys, or else in order. None in `actual` leaves one out."""
    theirs = dict(_results(expected))
    mine = _results(actual)
    if not mine:
        raise ValueError("actual holds no tensor")
    if not all(name in theirs for name, _ in mine):
        if len(mine) != len(theirs):
            raise ValueError(
                f"actual has {len(mine)} results and the reference {len(theirs)}; give a tuple with"
                " None for each that is not to be judged"
            )
        theirs = dict(zip((name for name, _ in mine), theirs.values(), strict=True))
    for name, _ in mine:
        if not isinstance(theirs[name], torch.Tensor):
            kind = type(theirs[name]).__name__
            raise TypeError(f"the reference must return PyTorch tensors, but its {name} is {kind}")
    return [(name, value, theirs[name]) for name, value in mine]


def trace(actual: Any, reference: Callable[..., Any], inputs: Sequence[Any]) -> Traced:
    tracer = Tracer()
    exits = Exits(tracer)
    # A tensor that is given twice is one tensor, with one gradient.
    tensors: dict[int, Any] = {}
    arguments = tree_map(lambda x: tensors.setdefault(id(x), _as_tensor(x)), list(inputs))
    try:
        # The other back ends of attention are single operators, which hide their steps.
        with sdpa_kernel(SDPBackend.MATH), exits, tracer:
            expected = tree_map(_resolved, reference(*arguments))
        results = [
            (name, value, tracer.memory.read(as_real(tensor.detach())))
            for name, value, tensor in _pairs(actual, expected)
        ]
    finally:
        tracer.memory.restore()
        exits.restore_gradients()

    formula = api.Formula()
    operands: list[Any] = []
    names: dict[nodes.Node, str] = {}
    views: dict[str, str] = {}
    for node in nodes.in_order(node for _, _, node in results):
        name = names[node] = f"v{len(names)}"
        if node.op == "view":  # A tensor that is read twice is one value.
            names[node] = views.setdefault(f"{names[node.args[0]]} {node.fields}", name)
            if names[node] != name:
                continue
        if node.tensor is not None:
            formula.inputs.add(name=name)
            operands.append(node.tensor)
            continue
        dtype = None if node.dtype is None else dtypes.code_of(node.dtype)
        args = [names[arg] for arg in node.args]
        formula.nodes.add(name=name, op=node.op, args=args, dtype=dtype, **node.fields)
    for name, value, node in results:
        formula.inputs.add(name=name)
        formula.results.add(actual=name, expected=names[node])
        is_complex = arrays.is_array(value) and "complex" in dtypes.name_of(value.dtype)
        operands.append(as_real(_resolved(_as_tensor(value))) if is_complex else value)
    return Traced(formula, operands, list(tracer.hints.values()))


def _resolved(value: Any) -> Any:
    return value.resolve_conj() if isinstance(value, torch.Tensor) else value
