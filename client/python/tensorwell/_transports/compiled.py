"""The compiled module, which makes small calls at a tenth of the cost of ctypes and protobuf.

It is optional. It takes a request as dicts of plain values, and declines any other, as it does a
call that fails. The caller then goes its usual way, which converts arguments and explains errors.
Its source is in client/python/compiled.
"""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from .._base import api
from . import c_api

Layout: TypeAlias = dict[Any, tuple[int, int, bool, Any]]
"""For each key, its field's number and type, whether it is repeated, and a layout or an enum."""

TryCall: TypeAlias = Callable[[Any, Layout, dict[Any, Any]], bytes | None]
"""Makes a whole call from a target, a request's layout and its values. None if it declines.

The target names a method with one reply, which is returned. For a fill it is an array, or an
address and a size, and the serialised request is returned.
"""

_NAME = "_tensorwell_compiled"


@functools.cache
def load(library: str) -> Callable[..., Any] | None:
    """The module's `call`, if it lies beside that libtensorwell."""
    path = Path(library).with_name(f"{_NAME}.abi3.so")
    if not path.exists() or "t" in sys.abiflags:  # A free-threaded Python has no stable ABI.
        return None
    spec: Any = importlib.util.spec_from_file_location(_NAME, path)
    module = importlib.util.module_from_spec(spec)
    module.bind(c_api.load()._handle)
    call: Callable[..., Any] = module.call
    return call


def layout_of(message_class: Any, *, inner: dict[str, Layout] | None = None) -> Layout:
    """Of its scalar and repeated fields, and of those message fields that `inner` lays out."""
    message: api.Message = message_class()
    layout: Layout = {}
    for field in message.DESCRIPTOR.fields:
        detail: Any = (inner or {}).get(field.name)
        if field.enum_type is not None:
            detail = {it.name.lower(): it.number for it in field.enum_type.values if it.number}
        if field.message_type is None or detail is not None:
            is_repeated = hasattr(getattr(message, field.name), "extend")
            layout[sys.intern(field.name)] = field.number, field.type, is_repeated, detail
    return layout
