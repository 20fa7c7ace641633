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

# The dtype that the engine gave each strategy, in a call that stated none.
_default_dtypes: dict[str | None, np.dtype[Any]] = {}


@functools.lru_cache(maxsize=256, typed=True)
def _name_and_type(dtype: object) -> tuple[str, np.dtype[Any]]:
    name = dtypes.table_name(dtype)
    return name, dtypes.to_numpy(name)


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
        name, dtype = _name_and_type(_default_dtypes[strategy] if given is None else given)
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
    is_open = options.get("dtype") is None and options.get("out") is None
    # With no operand, it depends on the strategy alone.
    if is_open and (strategy is None or parameters.keys() <= _parameters_of(strategy).keys()):
        _default_dtypes[strategy] = array.dtype


def draw_of(request: bytes) -> Draw:
    return Draw(Spec(api.FillRequest.FromString(request).spec, seeded=True))
