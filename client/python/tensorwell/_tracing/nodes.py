"""A formula while it is being traced."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import torch

# The engine's operators that only put elements in other places.
_MOVES = {"view", "reshape", "slice", "concat", "overwrite", "pad", "where", "gather", "scatter"}
_MOVES |= {"take", "constant", "depending_on"}
# Those that compute, and give a correct kernel no choice.
_EXACT = {"abs", "neg", "max", "min", "maximum", "minimum", "relu", "cummax"}
_UNSIGNED = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32}
_LIBRARIES = tuple(
    f"{Path(path).parent}{os.sep}" for path in (torch.__file__, Path(__file__).parent)
)


class UntraceableError(NotImplementedError):
    """The reference does something that a formula cannot say."""


def users_line() -> str:
    """Where the reference is now, as a traceback would show it."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f'"{frame.f_code.co_filename}", line {frame.f_lineno}'


@dataclass(eq=False)
class Node:
    """An operator of the engine with its arguments, or with `tensor` an input."""

    op: str
    args: tuple[Node, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    tensor: torch.Tensor | None = None
    # Those of the tensor that it stands for. A node inside an ATen operator has no dtype.
    shape: tuple[int, ...] = ()
    dtype: Any = None
    is_data: bool = True
    """It only moves what was given, so the tensor that PyTorch computed can stand for it."""
    is_exact: bool = True
    """Every correct kernel has the same elements."""


Operand: TypeAlias = Node | float


def apply(op: str, *args: Operand, **fields: Any) -> Node:
    nodes = tuple(arg if isinstance(arg, Node) else constant(arg) for arg in args)
    # A stable order leaves no choice between equal elements.
    is_exact = op in _MOVES or op in _EXACT or op == "sort" or fields.get("stable", False)
    return Node(
        op,
        nodes,
        fields,
        is_data=op in _MOVES and all(node.is_data for node in nodes),
        is_exact=is_exact and all(node.is_exact for node in nodes),
    )


def constant(value: float, dtype: Any = None) -> Node:
    return Node("constant", fields={"value": float(value)}, dtype=dtype)


def given(tensor: torch.Tensor) -> Node:
    return Node("", tensor=tensor, shape=tuple(tensor.shape), dtype=tensor.dtype)


def lacking(what: str) -> Node:
    """Stands for a value that is refused only if a result depends on it."""
    return Node("", fields={"lacking": f"{what}, at {users_line()}"}, is_data=False, is_exact=False)


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def view(x: Node, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Node:
    return _shaped(apply("view", x, shape=shape, strides=strides, offset=offset), shape, x.dtype)


def reshape(x: Node, shape: Sequence[int]) -> Node:
    return _shaped(apply("reshape", x, shape=shape), shape, x.dtype)


def cast(x: Node, dtype: Any) -> Node:
    if x.dtype == dtype:
        return x
    node = _shaped(apply("cast", x), x.shape, dtype)
    if x.dtype is not None and dtype in (torch.float32, torch.float64):
        node.is_exact = x.is_exact and x.dtype.itemsize < dtype.itemsize
    return node


def bitcast(line: Node, dtype: Any) -> Node:
    """The same bytes as another dtype, which may have another width."""
    if line.dtype == dtype:
        return line
    old, new = line.dtype.itemsize, dtype.itemsize
    if max(old, new) > 4 or line.shape[0] * old % new:
        raise UntraceableError(f"reading the bits of a rounded {line.dtype} as {dtype}")
    words = _same_bits(line, _UNSIGNED[old])
    ratio = max(old, new) // min(old, new)
    places = given(256 ** (min(old, new) * torch.arange(ratio, device="cpu")))
    if old > new:
        words = apply("floor_divide", reshape(words, [-1, 1]), places)
    elif old < new:
        words = apply("sum", apply("mul", reshape(words, [-1, ratio]), places), axes=[1])
    words = reshape(cast(words, _UNSIGNED[new]), [line.shape[0] * old // new])
    return _same_bits(words, dtype)


def _same_bits(x: Node, dtype: Any) -> Node:
    if x.dtype.is_floating_point or dtype.is_floating_point:
        return _shaped(apply("bitcast", x), x.shape, dtype)
    return cast(x, dtype)


def _shaped(node: Node, shape: Sequence[int], dtype: Any) -> Node:
    node.shape, node.dtype = tuple(shape), dtype
    return node


def standing_for(node: Node, tensor: torch.Tensor) -> Node:
    """`node`, with the shape and dtype of the tensor that PyTorch computed for it."""
    if node.dtype is None:
        _shaped(node, tensor.shape, tensor.dtype)
    # PyTorch lets a scalar be a line of one element, where the engine has to be given one.
    return cast(node if tensor.dim() else reshape(node, ()), tensor.dtype)


def in_order(results: Iterable[Node]) -> list[Node]:
    """All that `results` depend on, each after its arguments."""
    ordered: dict[Node, None] = {}
    stack = [(node, iter(node.args)) for node in results]
    while stack:
        node, args = stack[-1]
        if (arg := next((arg for arg in args if arg not in ordered), None)) is not None:
            stack.append((arg, iter(arg.args)))
            continue
        if "lacking" in node.fields:
            raise UntraceableError(f"Tensorwell has no formula for {node.fields['lacking']}")
        ordered[node] = None
        stack.pop()
    return list(ordered)
