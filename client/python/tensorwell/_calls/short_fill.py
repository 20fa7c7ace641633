"""Fills of plain arguments, which go through the compiled module and need no `Spec`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import api, dtypes
from .._specs.build import Options
from .._specs.spec import Spec
from .._transports.compiled import Layout, layout_of
from .draws import Draw
from .session import Session

PARAMETERS = 0
"""The key of the strategy's message in a spec's values. No keyword argument can be that."""

# The name and the NumPy type for a `dtype` argument, or without one for a strategy.
_given: dict[Any, tuple[str, np.dtype[Any]]] = {}
_default: dict[str | None, tuple[str, np.dtype[Any]]] = {}


@functools.cache
def _parameters_of(strategy: str) -> Layout:
    """It leaves out the operands."""
    return layout_of(type(getattr(api.TensorSpec(), strategy)))


@functools.cache
def layout_for(strategy: str | None) -> Layout:
    """Of a FillRequest whose spec has a shape, a dtype, a stream and that strategy."""
    if strategy is None:
        spec = layout_of(api.TensorSpec)
        spec[PARAMETERS] = spec["name"]  # There are none, so it is never written.
    else:
        spec = layout_of(api.TensorSpec, inner={strategy: _parameters_of(strategy)})
        spec[PARAMETERS] = spec.pop(strategy)
    return layout_of(api.FillRequest, inner={"spec": spec})


def try_array(
    session: Session,
    strategy: str | None,
    parameters: dict[str, Any],
    shape: Any,
    options: Options,
    seed: int | None,
) -> NDArray[Any] | None:
    """The array of a strategy's call, or None if it must go the usual way."""
    if (try_call := session.try_call) is None:
        return None
    extents = (shape,) if type(shape) is int else () if shape is None else shape
    try:
        given = options.get("dtype")
        name, dtype = _default[strategy] if given is None else _given[given]
        array = np.empty(extents, dtype)
    except (KeyError, TypeError, ValueError, MemoryError):
        return None
    spec: dict[Any, Any] = {
        **options,
        "shape": extents,
        "dtype": name,
        "seed": seed,
        PARAMETERS: parameters if strategy else None,
    }
    if (request := try_call(array, layout_for(strategy), {"spec": spec})) is None:
        return None
    if session.draws is not None:
        session.draws.note(draw_of, request)
    return array


def learn_dtype(
    strategy: str | None, parameters: dict[str, Any], options: Options, array: NDArray[Any]
) -> None:
    """Remembers the dtype that the usual way gave, so that later calls can allocate first."""
    found = dtypes.name_of(array.dtype), array.dtype
    if options.get("out") is not None:
        return
    if (given := options.get("dtype")) is not None:
        if isinstance(given, str | type | np.dtype):
            _given[given] = found
    elif strategy is None or parameters.keys() <= _parameters_of(strategy).keys():
        _default[strategy] = found  # With no operand, it depends on the strategy alone.


def draw_of(request: bytes) -> Draw:
    return Draw(Spec(api.FillRequest.FromString(request).spec, seeded=True))
