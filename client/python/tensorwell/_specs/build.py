"""From a method's arguments to a spec. Their meaning is the server's to check."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, SupportsIndex, TypeAlias, TypedDict

from .._base import api, dtypes
from .._base.arrays import Array, Packed, check_writable, shape_in_elements
from .._base.fields import in_order, naming, number_field, set_fields
from . import operands
from .spec import Spec, set_operand

ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

_NOT_RANDOM = ("constant", "range")


class Options(TypedDict, total=False):
    """The keywords that every strategy takes."""

    dtype: object
    seed: int | None
    name: str | None
    specials: float | None
    special_values: Iterable[float] | None
    out: Array | None
    device: Any
    """Only for `tw.torch`."""


def build_spec(
    strategy: str | None,
    parameters: Mapping[str, Any],
    shape: ShapeLike,
    options: Options,
    implicit_seed: int | None,
) -> Spec:
    """The spec of one call. A parameter or option that is None keeps its default."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if "device" in options:
        raise TypeError("only the methods of tw.torch take a device")
    dtype = options.get("dtype")
    if (out := options.get("out")) is not None:
        check_writable(out, "out")
        shape = shape_in_elements(out) if shape is None else shape
        dtype = out.dtype if dtype is None else dtype

    message = api.TensorSpec()
    if shape is not None:
        with naming("shape"):
            message.shape.extend(map(operator.index, in_order(as_extents(shape))))
    if dtype is not None:
        message.dtype = dtypes.code_of(dtype)
    seed = options.get("seed")
    if strategy in _NOT_RANDOM and options.get("specials") is None:
        implicit_seed = None  # So that equal tensors have equal specs.
    set_fields(
        message, {"seed": implicit_seed if seed is None else seed, "name": options.get("name")}
    )
    if "specials" in options or "special_values" in options:
        _set_specials(message.specials, options.get("specials"), options.get("special_values"))

    windowed = None
    detached: list[Packed] = []
    if strategy is not None:
        fields = getattr(message, strategy)
        fields.SetInParent()
        given = {}
        for name, value in parameters.items():
            if value is None or not operands.is_operand(fields.DESCRIPTOR.fields_by_name[name]):
                set_fields(fields, {name: value})
            else:
                given[fields.DESCRIPTOR.fields_by_name[name].number] = name, value
        for name, value in map(given.__getitem__, sorted(given)):
            if not operands.is_list(fields, name):
                windowed = set_operand(operands.Operand(fields, name), value, detached) or windowed
            elif isinstance(value, list | tuple):
                for item in value:
                    set_operand(operands.append(fields, name), item, detached)
            else:
                raise TypeError(f"{name}: give a list of operands, not a {type(value).__name__}")
    if strategy == "product":
        operands.promote_product(message)
    return Spec(message, windowed, seeded=seed is not None, detached=detached)


def as_extents(given: Any) -> Any:
    """A list of one extent for an integer or a 0-d tensor. Anything else stays as it is."""
    return [given] if isinstance(given, Integral) or getattr(given, "ndim", None) == 0 else given


def _set_specials(
    specials: api.Message, rate: float | None, values: Iterable[float] | None
) -> None:
    set_fields(specials, {"rate": rate})
    with naming("special_values"):
        for value in () if values is None else in_order(values):
            name, number = number_field(specials, "values", value)
            getattr(specials, name).append(number)
