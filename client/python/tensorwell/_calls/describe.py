"""What a spec means, and measures of its tensor."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import api, dtypes
from .._base.arrays import Shape
from .._base.fields import set_fields
from .._specs.spec import Spec
from .._transports.interface import Transport
from . import windows


@dataclass(frozen=True)
class Statistics:
    """The first four are of the finite elements, and None if there are none."""

    min: float | None
    max: float | None
    mean: float | None
    std: float | None
    finite_count: int
    nan_count: int
    positive_infinity_count: int
    negative_infinity_count: int


class Histogram(NamedTuple):
    """As `numpy.histogram` returns it."""

    counts: NDArray[np.int64]
    edges: NDArray[np.float64]


@dataclass(frozen=True)
class Description:
    """What the server says of a spec. Measures that were not asked for are None."""

    spec: Spec
    """With defaults and clamps written out, but without parameter lists that `notes` names."""
    summary: str
    notes: tuple[str, ...]
    shape: Shape
    dtype: str
    determinant: int | None
    """Of every matrix, where the spec fixes it exactly."""
    sha256: str | None
    statistics: Statistics | None
    histogram: Histogram | None


def describe(transport: Transport, spec: Spec, measures: dict[str, Any]) -> Description:
    """`measures` are fields of DescribeRequest."""
    request = api.DescribeRequest(spec=spec._whole_message())
    set_fields(request, measures)
    response = _ask(transport, request)
    return Description(
        spec=Spec(response.spec, seeded=spec._seeded),
        summary=response.summary,
        notes=tuple(response.notes),
        shape=tuple(response.shape),
        dtype=dtypes.NAMES[response.spec.dtype],
        determinant=int(Decimal(response.determinant)) if response.determinant else None,
        sha256=response.sha256 or None,
        statistics=_statistics(response.statistics) if request.statistics else None,
        histogram=_histogram(response.histogram) if request.histogram_bins else None,
    )


def resolve(transport: Transport, spec: Spec) -> tuple[Shape, str]:
    """The shape and dtype. The engine checks the spec, with one window of its operand at most."""
    message, slices = next(windows.parts(spec, None))
    response = _ask(transport, api.DescribeRequest(spec=message, slice=slices))
    return tuple(response.spec.shape), dtypes.NAMES[response.spec.dtype]


def shape_of(transport: Transport, spec: Spec) -> Shape:
    """`spec.shape`, asking no engine but this one."""
    stated = spec._stated_shape()
    return resolve(transport, spec)[0] if stated is None else stated


def _ask(transport: Transport, request: api.Message) -> api.Message:
    [*_, answer] = transport.start_call().stream("Describe", request.SerializeToString, lambda: 0)
    return api.DescribeResponse.FromString(answer)


def _statistics(message: api.Message) -> Statistics:
    values = {field.name: getattr(message, field.name) for field in dataclasses.fields(Statistics)}
    if not message.finite_count:
        values.update(min=None, max=None, mean=None, std=None)
    return Statistics(**values)


def _histogram(message: api.Message) -> Histogram:
    return Histogram(np.array(message.counts, np.int64), np.array(message.edges, np.float64))
