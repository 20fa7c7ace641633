"""Determinants, through StreamDet whatever their number."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _api
from ._arrays import Packed
from ._connection import Connection
from ._spec import Spec

_UPLOAD_BYTES = 1 << 20


class SlogdetResult(NamedTuple):
    """As `numpy.linalg.slogdet` returns it."""

    sign: Any
    logabsdet: Any


@dataclass(frozen=True)
class Determinants:
    """The answers for matrices [..., M, M]: float64 arrays of shape [...], or scalars for one."""

    det: Any
    """Infinite or 0 past the range of a double, where `sign` and `log_abs_det` still hold."""
    sign: Any
    log_abs_det: Any
    exact: Any
    """Python integers, for integer and bool matrices computed exactly; otherwise None."""
    rcond: Any
    """If asked for, estimates of the reciprocal condition number in the 1-norm; otherwise None."""


def determinants(
    connection: Connection, matrices: Packed | Spec, exact: bool | None, rcond: bool
) -> Determinants:
    """Sends again only the matrices that a broken stream left unanswered."""
    answers = _Answers()
    first_sent = 0

    def requests() -> Iterator[bytes]:
        nonlocal first_sent
        header = _api.DetRequest(exact=exact, rcond=rcond)
        if isinstance(matrices, Spec):
            header.spec.CopyFrom(matrices._whole_message())
            return iter([header.SerializeToString()])
        first_sent = answers.count
        return _upload(header, matrices, first_sent)

    responses = connection.start_call().exchange("StreamDet", requests, lambda: answers.count)
    with closing(responses):
        for encoded in responses:
            response = _api.DetResponse.FromString(encoded)
            answers.add(response, first_sent + response.offset)

    shape = matrices.shape[:-2]
    if answers.count != math.prod(shape):
        raise RuntimeError(
            f"the server answered for {answers.count} of {math.prod(shape)} matrices"
        )

    def column(name: str) -> Any:
        return np.concatenate(answers.columns[name]).reshape(shape)[()]

    has_exact = any(part.size for part in answers.columns["exact"])
    return Determinants(
        det=column("det"),
        sign=column("sign"),
        log_abs_det=column("log_abs_det"),
        exact=column("exact") if has_exact else None,
        rcond=column("rcond") if rcond else None,
    )


def _upload(request: _api.Message, matrices: Packed, skip: int) -> Iterator[bytes]:
    """The messages for all matrices but the first `skip`. `request` holds the options."""
    batch, matrix = matrices.shape[:-2], matrices.shape[-2:]
    request.matrices.shape.extend((math.prod(batch) - skip, *matrix) if skip else matrices.shape)
    request.matrices.dtype = matrices.dtype_code
    step = _UPLOAD_BYTES // matrices.item_size
    start = skip * math.prod(matrix)
    for first in range(start, math.prod(matrices.shape), step) or [start]:
        request.matrices.data = matrices.elements(first, first + step)
        yield request.SerializeToString()
        request = _api.DetRequest()


class _Answers:
    """The lists of consecutive responses."""

    def __init__(self) -> None:
        self.count = 0
        self.columns: dict[str, list[NDArray[Any]]] = {
            name: [] for name in ("det", "sign", "log_abs_det", "exact", "rcond")
        }

    def add(self, response: _api.Message, offset: int) -> None:
        """Drops answers that came before, since a spec's matrices cannot be resumed part-way."""
        if offset > self.count:
            raise RuntimeError(f"the server answered for matrix {offset} in place of {self.count}")
        for name, parts in self.columns.items():
            values = getattr(response, name)[self.count - offset :]
            if name == "exact":
                # int() refuses text of more than 4300 digits.
                parts.append(np.array([int(Decimal(text)) for text in values], object))
            else:
                parts.append(np.array(values, np.float64))
        self.count += self.columns["det"][-1].size
