"""The ATen operators that the engine has, under other names.

A row is called as the operator is, with nodes for tensors. It gives None for arguments that it does
not cover, and a rewrite or one of PyTorch's decompositions is then tried. In a tuple of results,
None stands for one that is exact data.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from .nodes import (
    Node,
    Operand,
    apply,
    cast,
    constant,
    dense_strides,
    given,
    lacking,
    reshape,
    view,
)
from .windows import per_axis

Dims: TypeAlias = int | Sequence[int] | None
Row: TypeAlias = Callable[..., Node | tuple[Node | None, ...] | None]

_NARROW = (torch.float16, torch.bfloat16)


def _wide(x: Node) -> Node:
    """PyTorch computes an operator's inner values in float32 at least."""
    return cast(x, torch.float32) if x.dtype in _NARROW else x


def _stored(x: Operand, dtype: Any) -> Operand:
    """`x`, which PyTorch rounds to `dtype` before it uses it."""
    if dtype not in _NARROW:
        return x
    if isinstance(x, Node):
        return cast(x, dtype)
    return x if x == 2 else constant(x, dtype)  # The engine knows a square by its bare exponent.


def _common_dtype(*operands: Operand) -> Any:
    """The float dtype to which PyTorch converts them all. A tensor with axes goes first."""
    floats = [x for x in operands if isinstance(x, Node) and x.dtype.is_floating_point]
    dtypes = {x.dtype for x in [x for x in floats if x.shape] or floats}
    return dtypes.pop() if len(dtypes) == 1 else None


def _binary(op: str) -> Callable[..., Node]:
    def row(a: Operand, b: Operand, alpha: float = 1) -> Node:
        dtype = _common_dtype(a, b)
        # To scale by one number, PyTorch keeps it in float32.
        scales = op in ("mul", "div", "floor_divide", "trunc_divide")
        if not scales or (isinstance(b, Node) and b.shape):
            b = _stored(b, dtype)
        if alpha != 1:
            b = _stored(apply("mul", b, _stored(alpha, dtype)), dtype)
        return apply(op, _stored(a, dtype), b)

    return row


def _divide(a: Operand, b: Operand, rounding_mode: str | None = None) -> Node:
    return _binary(f"{rounding_mode}_divide" if rounding_mode else "div")(a, b)


def _bitwise(op: str) -> Row:
    def row(a: Operand, b: Operand) -> Node:
        is_bool = [
            x.dtype == torch.bool if isinstance(x, Node) else type(x) is bool for x in (a, b)
        ]
        return apply(op if all(is_bool) else f"bitwise_{op}", a, b)

    return row


def _clamp(x: Node, min: Operand | None = None, max: Operand | None = None) -> Node:
    dtype = _common_dtype(*(operand for operand in (x, min, max) if operand is not None))
    above = x if min is None else apply("maximum", x, _stored(min, dtype))
    return above if max is None else apply("minimum", above, _stored(max, dtype))


def _positions(count: int) -> Node:
    return given(torch.arange(count, device="cpu"))


def _range(start: float, end: float | None = None, step: float = 1, **_: Any) -> Node | tuple[None]:
    if end is None or start % 1 == step % 1 == 0:
        return (None,)
    return apply("add", start, apply("mul", _positions(math.ceil((end - start) / step)), step))


def _evenly_spaced(start: Operand, end: Operand, count: int, dtype: Any = None, **_: Any) -> Node:
    dtype = dtype or torch.get_default_dtype()
    start, end = _stored(start, dtype), _stored(end, dtype)
    step = cast(apply("div", apply("sub", end, start), max(count - 1, 1)), dtype)
    return apply("add", start, cast(apply("mul", step, _positions(count)), dtype))


def _dropout(x: Node, p: float, train: bool | None, mask: Node) -> tuple[Node, None]:
    """The tracer adds `mask`, which is the operator's own second result."""
    scale = 1 if train is False or p == 1 else 1 / (1 - p)
    return apply("mul", apply("mul", _wide(x), mask), scale), None


def _line(x: Node) -> Node:
    return x if x.shape else reshape(x, [1])


def _listed(dim: Dims) -> list[int]:
    return [dim] if isinstance(dim, int) else list(dim or ())


def _reduction(op: str, **fields: Any) -> Callable[..., Node]:
    def row(x: Node, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Node:
        x = _line(x if dtype is None else cast(x, dtype))
        return apply(op, x, axes=_listed(dim), keep_dims=keepdim, **fields)

    return row


def _variance(x: Node, dim: Dims = None, correction: Any = None, keepdim: bool = False) -> Node:
    return _reduction("var", correction=1 if correction is None else correction)(x, dim, keepdim)


def _is_stable(x: Node, stable: bool | None = None) -> bool:
    """Integers that are sorted are labels, such as experts, and their ties are the rule."""
    return bool(stable) or not x.dtype.is_floating_point


def _index_of(op: str) -> Callable[..., Node]:
    def row(x: Node, dim: int | None = None, keepdim: bool = False) -> Node:
        reduce = _reduction(op, stable=_is_stable(x))
        if dim is not None:
            return reduce(x, dim, keepdim)
        index = reduce(reshape(x, [math.prod(x.shape)]), 0)
        return apply("reshape", index, shape=[1] * len(x.shape) * keepdim)

    return row


def _extreme(op: str) -> Row:
    def row(x: Node, dim: Node | int | None = None, keepdim: bool = False) -> Any:
        if isinstance(dim, Node):
            return apply(f"{op}imum", x, dim)
        values = _reduction(op)(x, dim, keepdim)
        return values if dim is None else (values, _index_of(f"arg{op}")(x, dim, keepdim))

    return row


def _truth(op: str) -> Row:
    def row(x: Node, dim: Dims = None, keepdim: bool = False) -> Node:
        truth = cast(x, torch.bool)
        return truth if dim == [] else _reduction(op)(truth, dim, keepdim)

    return row


def _along(op: str) -> Callable[..., Node]:
    def row(x: Node, dim: int, half_to_float: bool = False, dtype: Any = None) -> Node:
        return apply(op, _line(x if dtype is None else cast(x, dtype)), axes=[dim])

    return row


def _sort(
    x: Node, dim: int = -1, descending: bool = False, stable: bool | None = None, **count: int
) -> tuple[Node, ...]:
    fields = {"axes": [dim], "descending": descending, "stable": _is_stable(x, stable), **count}
    return apply("sort", _line(x), **fields), apply("argsort", _line(x), **fields)


def _top_k(x: Node, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    # Without `sorted` any order is right. Sums over the results, which is what references take,
    # are the same in this one. The tracer has a hint for a reference that returns them.
    return _sort(x, dim, largest, count=k)


def _safe_softmax(x: Node, dim: int, dtype: Any = None) -> Node:
    """Zeros, not NaN, where all is masked."""
    masked = apply("equal", _reduction("max")(x, dim, True), -math.inf)
    return apply("where", masked, 0, _along("softmax")(x, dim, dtype=dtype))


def _softmax_gradient(grad: Node, y: Node, dim: int, _dtype: Any) -> Node:
    weighted = apply("mul", _wide(grad), y)
    total = apply("sum", weighted, axes=[dim], keep_dims=True) if y.shape else weighted
    product = _product_behind(grad)
    if product is not None and dim in (-1, len(y.shape) - 1) and product.shape[-1] == y.shape[-1]:
        # Attention kernels get this sum from their stored result, as (y @ v) . d_result.
        d_result, v = product.args[0], _transposed(product.args[1])
        result = apply("matmul", reshape(y, product.shape), v)
        rows, depth = y.shape[:-1], d_result.shape[-1]
        dots = apply(
            "matmul", reshape(result, [*rows, 1, depth]), reshape(d_result, [*rows, depth, 1])
        )
        total = apply("with_errors_of", total, reshape(dots, [*rows, 1]))
    return apply("sub", weighted, apply("mul", y, total))


def _product_behind(x: Node) -> Node | None:
    """The matrix product that `x` is, but for its shape, its dtype, masks and dropout."""
    size = math.prod(x.shape)
    while x.op != "matmul":
        is_reshape = x.op == "view" and _is_row_major(x.shape, x.fields["strides"])
        rounded = [arg for arg in x.args if not arg.is_exact and math.prod(arg.shape) == size]
        if len(rounded) != 1 or not (is_reshape or x.op in ("reshape", "cast", "where", "mul")):
            return None
        x = rounded[0]
    return x if all(len(node.shape) > 1 for node in (x, *x.args)) else None


def _is_row_major(shape: Sequence[int], strides: Sequence[int]) -> bool:
    axes = zip(shape, strides, dense_strides(shape), strict=True)
    return all(extent == 1 or stride == dense for extent, stride, dense in axes)


def _transposed(x: Node) -> Node:
    rank = len(x.shape)
    return apply("transpose", x, axes=[*range(rank - 2), rank - 1, rank - 2])


def _layer_norm(
    x: Node, shape: Sequence[int], weight: Node | None, bias: Node | None, eps: float
) -> tuple[Node, ...]:
    axes = list(range(-len(shape), 0))
    affine = [weight or 1, bias] if bias else [weight] if weight else []
    variance = _variance(_wide(x), axes, 0, True)
    return (
        apply("layer_norm", x, *affine, axes=axes, epsilon=eps),
        _reduction("mean")(x, axes, True),
        apply("rsqrt", apply("add", variance, eps)),
    )


def _product(a: Node, b: Node, out_dtype: Any = None) -> Node:
    return apply("matmul", a, b)


def _plus_product(x: Node, a: Node, b: Node, beta: float = 1, alpha: float = 1) -> Node:
    def times(factor: float, term: Node) -> Node:
        return term if factor == 1 else apply("mul", _wide(term), factor)

    scaled = times(alpha, _product(_wide(a), b))
    return apply("add", scaled, times(beta, x)) if beta else scaled


def _convolution(
    x: Node,
    weight: Node,
    bias: Node | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Node:
    rank = len(x.shape) - 2
    before = per_axis(padding, rank)
    more = per_axis(output_padding, rank) if transposed else [0] * rank
    return apply(
        "conv_transpose" if transposed else "conv",
        *filter(None, (x, weight, bias)),
        strides=per_axis(stride, rank),
        pads=before + [pad - extra for pad, extra in zip(before, more, strict=True)],
        dilations=per_axis(dilation, rank),
        groups=groups,
    )


def _concatenate(parts: Sequence[Node], dim: int = 0) -> Node:
    return apply("concat", *([x for x in parts if x.shape != (0,)] or parts), axes=[dim])


def _pad(x: Node, pads: Sequence[int], value: float = 0) -> Node:
    """PyTorch lists pairs, from the last axis back."""
    pairs = [*pads, *[0] * (2 * len(x.shape) - len(pads))]
    return apply("pad", x, pads=[*pairs[-2::-2], *pairs[::-2]], value=float(value))


def _flip(x: Node, dims: Sequence[int]) -> Node:
    count = len(dims)
    backwards = {"starts": [-1] * count, "stops": [-(2**63)] * count, "strides": [-1] * count}
    return apply("slice", _line(x), axes=dims, **backwards)


def _corner(x: Node, shape: Sequence[int]) -> Node:
    return view(x, shape, dense_strides(x.shape))


def _reach(x: Node, dim: int, index: Node) -> Node:
    """The part of `x` that `index` reaches: on other axes it may be the shorter."""
    shape = list(index.shape)
    shape[dim] = x.shape[dim]
    return x if tuple(shape) == x.shape else _corner(x, shape)


def _gather(x: Node, dim: int, index: Node, sparse_grad: bool = False) -> Node:
    return apply("gather", _reach(_line(x), dim, _line(index)), _line(index), axes=[dim])


def _scatter(op: str) -> Callable[..., Node | None]:
    def row(x: Node, dim: int, index: Node, updates: Operand, reduce: Any = None) -> Node | None:
        if reduce not in (None, "add"):
            return None
        x, index = _line(x), _line(index)
        if isinstance(updates, Node):
            updates = _corner(_line(updates), index.shape)
        reached = _reach(x, dim, index)
        part = apply("scatter_add" if reduce else op, reached, index, updates, axes=[dim])
        return part if reached is x else apply("overwrite", x, part, starts=[0] * len(x.shape))

    return row


def _scatter_reduce(
    x: Node, dim: int, index: Node, updates: Node, reduce: str, include_self: bool = True
) -> Node | None:
    op = {"sum": "scatter_add", "amax": "scatter_max"}.get(reduce)
    return _scatter(op)(x, dim, index, updates) if op and include_self else None


def _converted(x: Node, *_: Any, dtype: Any = None, **__: Any) -> Node:
    return x if dtype is None else cast(x, dtype)


# Under the engine's own names.
_UNARY = "abs neg floor ceil trunc sqrt rsqrt exp expm1 log log1p sin cos tan asin acos atan sinh"
_UNARY += " cosh tanh asinh acosh atanh erf erfc sigmoid silu relu"
_BINARY = "add sub mul pow fmod floor_divide atan2 maximum minimum copysign"
_RENAMED = {
    "isnan": "is_nan",
    "isinf": "is_inf",
    "logical_and": "and",
    "logical_or": "or",
    "logical_xor": "xor",
    "logical_not": "not",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

ROWS: dict[str, Row] = {
    **{name: functools.partial(apply, name) for name in _UNARY.split()},
    **{name: _binary(name) for name in _BINARY.split()},
    **{name: functools.partial(apply, op) for name, op in _RENAMED.items()},
    **{name: _binary(op) for name, op in _COMPARISONS.items()},
    "remainder": _binary("mod"),
    "div": _divide,
    **dict.fromkeys(
        ["sign", "sgn"], lambda x: apply("where", apply("is_nan", x), 0, apply("sign", x))
    ),
    "reciprocal": lambda x: apply("div", 1, x),
    "round": lambda x, decimals=0: None if decimals else apply("round", x),
    "exp2": lambda x: apply("pow", 2.0, x),
    "log2": lambda x: apply("div", apply("log", _wide(x)), math.log(2)),
    "log10": lambda x: apply("div", apply("log", _wide(x)), math.log(10)),
    "gelu": lambda x, approximate="none": apply("gelu" + "_tanh" * (approximate == "tanh"), x),
    "clamp": _clamp,
    "where": lambda condition, a, b: apply(
        "where", condition, *(_stored(x, _common_dtype(a, b)) for x in (a, b))
    ),
    "masked_fill": lambda x, mask, value: apply("where", mask, _stored(value, x.dtype), x),
    **{f"bitwise_{op}": _bitwise(op) for op in ("and", "or", "xor")},
    "bitwise_not": lambda x: apply("not", x) if x.dtype == torch.bool else apply("sub", -1, x),
    "bitwise_left_shift": lambda x, n: apply("mul", x, apply("pow", 2, n)),
    "bitwise_right_shift": lambda x, n: apply("floor_divide", x, apply("pow", 2, n)),
    **{name: _reduction(name) for name in ("sum", "mean", "prod", "logsumexp")},
    "amax": _reduction("max"),
    "amin": _reduction("min"),
    "max": _extreme("max"),
    "min": _extreme("min"),
    "argmax": _index_of("argmax"),
    "argmin": _index_of("argmin"),
    "any": _truth("max"),
    "all": _truth("min"),
    "var": _variance,
    "cumsum": _along("cumsum"),
    "cumprod": _along("cumprod"),
    "cummax": lambda x, dim: (_along("cummax")(x, dim), lacking("the indices of cummax")),
    "cummin": lambda x, dim: (
        apply("neg", apply("cummax", apply("neg", _line(x)), axes=[dim])),
        lacking("the indices of cummin"),
    ),
    "sort": _sort,
    "topk": _top_k,
    "_softmax": _along("softmax"),
    "_log_softmax": _along("log_softmax"),
    "_softmax_backward_data": _softmax_gradient,
    "_safe_softmax": _safe_softmax,
    "native_layer_norm": _layer_norm,
    **dict.fromkeys(["mm", "bmm", "mv", "dot", "vdot", "_int_mm"], _product),
    **dict.fromkeys(["addmm", "baddbmm", "addmv"], _plus_product),
    "_linalg_det": lambda x: (apply("det", x), *[lacking("the factors of a determinant")] * 2),
    "convolution": _convolution,
    "native_dropout": _dropout,
    "arange": _range,
    "linspace": _evenly_spaced,
    "logspace": lambda start, end, count, base=10.0, **options: apply(
        "pow", base, _evenly_spaced(start, end, count, **options)
    ),
    "clone": _converted,
    "_to_copy": _converted,
    "cat": _concatenate,
    "constant_pad_nd": _pad,
    "flip": _flip,
    "index_select": lambda x, dim, i: apply("take", _line(x), _line(i), axes=[dim]),
    "gather": _gather,
    "scatter": _scatter("scatter"),
    "scatter_add": _scatter("scatter_add"),
    "scatter_reduce": _scatter_reduce,
}
