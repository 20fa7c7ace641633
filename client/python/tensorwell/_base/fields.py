"""Sets the fields of messages from Python's values, with errors that name the argument."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from . import api
from .arrays import is_array


def set_fields(message: api.Message, values: Mapping[str, Any]) -> None:
    """Sets each field whose value is not None."""
    for name, value in values.items():
        if value is None:
            continue
        field = message.DESCRIPTOR.fields_by_name[name]
        if field.enum_type is not None:
            setattr(message, name, api.enum_number(message, name, value))
            continue
        with naming(name):
            if hasattr(repeated := getattr(message, name), "extend"):
                convert = float if field.type == field.TYPE_DOUBLE else operator.index
                repeated.extend(map(convert, in_order(value)))
            elif field.type == field.TYPE_DOUBLE:
                setattr(message, *number_field(message, name, value))
            elif field.type == field.TYPE_BOOL:
                setattr(message, name, bool(value))
            elif field.type == field.TYPE_STRING:
                setattr(message, name, value)
            else:
                setattr(message, name, operator.index(value))


def in_order(numbers: Any) -> Any:
    """Refuses what can be iterated, but yields keys or characters, or has no order."""
    if isinstance(numbers, str | bytes | Mapping | Set):
        raise TypeError(f"give a sequence of numbers, not a {type(numbers).__name__}")
    return numbers


def number_field(message: api.Message, name: str, value: Any) -> tuple[str, float]:
    """The field `name` and its value, or its exact twin where a double could round it."""
    value = value.item() if is_array(value) and not value.ndim else value
    if isinstance(value, Integral) and abs(exact := int(value)) >= 2**53:
        twin = f"{name}_int" if exact < 2**63 else f"{name}_uint"
        if -(2**63) <= exact < 2**64 and twin in message.DESCRIPTOR.fields_by_name:
            return twin, exact
    return name, float(value)


@contextmanager
def naming(argument: str) -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{argument}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{argument}: {error}") from None
