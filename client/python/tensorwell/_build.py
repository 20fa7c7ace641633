"""From a method's arguments to a spec. Their meaning is the server's to check."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from numbers import Integral
from typing import Any, SupportsIndex, TypeAlias, TypedDict

from . import _api, _dtypes, _operands
from ._arrays import Array, Packed, check_writable, shape_in_elements
from ._spec import Spec

ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


class Options(TypedDict, total=False):
    """The keywords that every strategy takes."""

    dtype: object
    seed: int | None
    name: str | None
    specials: float | None
    special_values: Iterable[float] | None
    out: Array | None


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
    dtype = options.get("dtype")
    if (out := options.get("out")) is not None:
        check_writable(out, "out")
        shape = shape_in_elements(out) if shape is None else shape
        dtype = out.dtype if dtype is None else dtype

    message = _api.TensorSpec()
    if shape is not None:
        with _naming("shape"):
            message.shape.extend(map(operator.index, _in_order(as_extents(shape))))
    if dtype is not None:
        message.dtype = _dtypes.code_of(dtype)
    seed = options.get("seed")
    set_fields(
        message, {"seed": implicit_seed if seed is None else seed, "name": options.get("name")}
    )
    _set_specials(message.specials, options.get("specials"), options.get("special_values"))

    windowed = None
    if strategy is not None:
        fields = getattr(message, strategy)
        fields.SetInParent()
        for name, value in parameters.items():
            if value is None or not _operands.is_operand(fields.DESCRIPTOR.fields_by_name[name]):
                set_fields(fields, {name: value})
            elif _operands.is_list(fields, name):
                if not isinstance(value, list | tuple):
                    raise TypeError(
                        f"{name}: give a list of operands, not a {type(value).__name__}"
                    )
                for item in value:
                    _set_operand(_operands.append(fields, name), item)
            else:
                windowed = _set_operand(_operands.Operand(fields, name), value) or windowed
    return Spec(message, windowed, seeded=seed is not None)


def as_extents(given: Any) -> Any:
    """A list of one extent for an integer or a 0-d tensor. Anything else stays as it is."""
    return [given] if isinstance(given, Integral) or getattr(given, "ndim", None) == 0 else given


def set_fields(message: _api.Message, values: Mapping[str, Any]) -> None:
    """Sets each field whose value is not None."""
    for name, value in values.items():
        if value is None:
            continue
        field = message.DESCRIPTOR.fields_by_name[name]
        if field.enum_type is not None:
            setattr(message, name, _api.enum_number(message, name, value))
            continue
        with _naming(name):
            if hasattr(repeated := getattr(message, name), "extend"):
                convert = float if field.type == field.TYPE_DOUBLE else operator.index
                repeated.extend(map(convert, _in_order(value)))
            elif field.type == field.TYPE_DOUBLE:
                setattr(message, *_number_field(message, name, value))
            elif field.type == field.TYPE_BOOL:
                setattr(message, name, bool(value))
            elif field.type == field.TYPE_STRING:
                setattr(message, name, value)
            else:
                setattr(message, name, operator.index(value))


def _in_order(numbers: Any) -> Any:
    """Refuses what can be iterated, but yields keys or characters, or has no order."""
    if isinstance(numbers, str | bytes | Mapping | Set):
        raise TypeError(f"give a sequence of numbers, not a {type(numbers).__name__}")
    return numbers


def _number_field(message: _api.Message, name: str, value: Any) -> tuple[str, float]:
    """The field `name` and its value, or its exact twin where a double could round it."""
    if isinstance(value, Integral) and abs(exact := int(value)) >= 2**53:
        twin = f"{name}_int" if exact < 2**63 else f"{name}_uint"
        if -(2**63) <= exact < 2**64 and twin in message.DESCRIPTOR.fields_by_name:
            return twin, exact
    return name, float(value)


def _set_specials(
    specials: _api.Message, rate: float | None, values: Iterable[float] | None
) -> None:
    set_fields(specials, {"rate": rate})
    with _naming("special_values"):
        for value in () if values is None else _in_order(values):
            name, number = _number_field(specials, "values", value)
            getattr(specials, name).append(number)


def _set_operand(operand: _operands.Operand, value: Any) -> Packed | None:
    """Sets a spec or an array. If an array goes in windows, returns its elements instead."""
    if isinstance(getattr(value, "spec", None), Spec):  # A lazy tensor stays unfetched.
        value = value.spec
    if isinstance(value, Spec):
        operand.spec.CopyFrom(value._whole_message())
        return None
    packed = Packed.of(value)
    operand.tensor.shape.extend(packed.shape)
    operand.tensor.dtype = packed.dtype_code
    if not operand.takes_windows:
        operand.tensor.data = packed.data.tobytes()
        return None
    # A spec must not change when the caller's array does.
    return dataclasses.replace(packed, data=packed.data.copy())


@contextmanager
def _naming(argument: str) -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{argument}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{argument}: {error}") from None
