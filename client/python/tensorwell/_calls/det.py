"""Determinants, through StreamDet whatever their number."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import api, dtypes
from .._base.arrays import Packed
from .._specs.spec import Spec
from .._transports.interface import Transport
from . import describe
from .lazy import LazyTensor
from .session import Session

_LISTS = ("det", "sign", "log_abs_det", "exact", "rcond", "condition", "det_imag", "sign_imag")


class SlogdetResult(NamedTuple):
    """As `numpy.linalg.slogdet` returns it."""

    sign: Any
    logabsdet: Any


@dataclass(frozen=True)
class DetWarning:
    """Matrices whose answers have the same kind of trouble."""

    kind: str
    """One of "not_finite", "out_of_range" and "ill_conditioned". Later releases may add more."""
    first: int
    """The row-major index in the batch of the first such matrix."""
    count: int
    digits: int
    """For "ill_conditioned": about how many digits of the worst answer are correct."""
    condition: float = 0.0
    """For "ill_conditioned": the largest `Determinants.condition` among these matrices."""


@dataclass(frozen=True)
class Determinants:
    """The answers for matrices [..., M, M]: float64 arrays of shape [...], or scalars for one.

    For complex matrices, `det` and `sign` are complex128.
    """

    det: Any
    """Infinite or 0 past the range of its dtype, where `sign` and `log_abs_det` still hold."""
    sign: Any
    log_abs_det: Any
    exact: Any
    """Python integers, for integer and bool matrices computed exactly; otherwise None."""
    rcond: Any
    """If asked for, estimates of the reciprocal condition number in the 1-norm; otherwise None."""
    warnings: tuple[DetWarning, ...] = ()
    """Which answers not to take at face value, each kind once."""
    condition: Any = None
    """If asked for, how many times a relative error of the entries can be magnified in `det`."""


class DetMethods:
    """The methods of a client that compute determinants."""

    _session: Session

    def det(
        self, matrices: ArrayLike | Spec, *, exact: bool | None = None, round_to: object = None
    ) -> Any:
        """The determinants of matrices [..., M, M], like `numpy.linalg.det` in double precision."""
        return self.determinants(matrices, exact=exact, round_to=round_to).det

    def slogdet(self, matrices: ArrayLike | Spec, *, exact: bool | None = None) -> SlogdetResult:
        """Signs and logarithms of magnitudes of determinants, like `numpy.linalg.slogdet`."""
        answers = self.determinants(matrices, exact=exact)
        return SlogdetResult(answers.sign, answers.log_abs_det)

    def determinants(
        self,
        matrices: ArrayLike | Spec,
        *,
        exact: bool | None = None,
        rcond: bool = False,
        condition: bool = False,
        round_to: object = None,
    ) -> Determinants:
        """All answers for matrices [..., M, M], or for a spec that the server generates them from.

        Args:
            matrices: Of any dtype and any size.
            exact: Computes the true determinant and rounds it once. By default on for integer
                and bool matrices, and off for floats.
            rcond: Also estimates each matrix's reciprocal condition number.
            condition: Also gives each determinant's condition number, which scaling rows or
                columns does not change.
            round_to: A float dtype that `det` is rounded to, an exact one only once. The array
                is still float64, and converts to that dtype without loss.
        """
        if isinstance(matrices, LazyTensor):
            matrices = matrices.spec
        if isinstance(matrices, Spec):
            self._session.note(matrices)
        source = matrices if isinstance(matrices, Spec) else Packed.of(matrices)
        options = api.DetRequest(exact=exact, rcond=rcond, condition=condition)
        if round_to is not None:
            options.round_to = dtypes.code_of(round_to)
        return _determinants(self._session.transport, source, options)


def _determinants(
    transport: Transport, matrices: Packed | Spec, options: api.Message
) -> Determinants:
    """After a broken stream, it sends only the unanswered matrices. A spec starts over.

    `options` is a DetRequest with no input.
    """
    answers = _Answers()
    first_sent = most_answered = 0

    def requests() -> Iterator[bytes]:
        nonlocal answers, first_sent
        header = api.DetRequest()
        header.CopyFrom(options)
        if isinstance(matrices, Spec):
            answers = _Answers()
            header.spec.CopyFrom(matrices._whole_message())
            return iter([header.SerializeToString()])
        first_sent = answers.count
        return _upload(header, matrices, first_sent)

    responses = transport.start_call().exchange("StreamDet", requests, lambda: most_answered)
    with closing(responses):
        for encoded in responses:
            answers.add(api.DetResponse.FromString(encoded), first_sent)
            most_answered = max(most_answered, answers.count)

    shape = (
        describe.shape_of(transport, matrices) if isinstance(matrices, Spec) else matrices.shape
    )[:-2]
    if answers.count != math.prod(shape):
        raise RuntimeError(
            f"the server answered for {answers.count} of {math.prod(shape)} matrices"
        )

    def column(name: str) -> Any:
        return np.concatenate(answers.columns[name]).reshape(shape)[()]

    def number(name: str) -> Any:
        if not answers.has(name + "_imag"):
            return column(name)
        # Adding 1j times an infinite part would make NaN of the other.
        parts = np.stack([column(name), column(name + "_imag")], axis=-1)
        return parts.view(np.complex128)[..., 0][()]

    return Determinants(
        det=number("det"),
        sign=number("sign"),
        log_abs_det=column("log_abs_det"),
        exact=column("exact") if answers.has("exact") else None,
        rcond=column("rcond") if options.rcond else None,
        condition=column("condition") if options.condition else None,
        warnings=tuple(answers.warnings.values()),
    )


def _upload(request: api.Message, matrices: Packed, skip: int) -> Iterator[bytes]:
    """The messages for all matrices but the first `skip`. `request` holds the options."""
    batch, matrix = matrices.shape[:-2], matrices.shape[-2:]
    request.matrices.shape.extend((math.prod(batch) - skip, *matrix) if skip else matrices.shape)
    request.matrices.dtype = matrices.dtype_code
    for data in matrices.uploads(skip * math.prod(matrix)):
        request.matrices.data = data
        yield request.SerializeToString()
        request = api.DetRequest()


class _Answers:
    """The lists of consecutive responses."""

    def __init__(self) -> None:
        self.count = 0
        self.columns: dict[str, list[NDArray[Any]]] = {name: [] for name in _LISTS}
        self.warnings: dict[int, DetWarning] = {}

    def has(self, name: str) -> bool:
        return any(part.size for part in self.columns[name])

    def add(self, response: api.Message, first_sent: int) -> None:
        """The response counts matrices from number `first_sent` of the batch."""
        if (offset := first_sent + response.offset) != self.count:
            raise RuntimeError(f"the server answered for matrix {offset} in place of {self.count}")
        for warning in response.warnings:
            self._add_warning(warning, first_sent)
        for name, parts in self.columns.items():
            values = getattr(response, name)
            if name == "exact":
                # int() refuses text of more than 4300 digits.
                parts.append(np.array([int(Decimal(text)) for text in values], object))
            else:
                parts.append(np.array(values, np.float64))
        self.count += len(response.det)

    def _add_warning(self, warning: api.Message, first_sent: int) -> None:
        kind = api.enum_name(warning, "kind")
        so_far = self.warnings.get(warning.kind) or DetWarning(
            kind, first_sent + warning.first, 0, warning.digits
        )
        self.warnings[warning.kind] = replace(
            so_far,
            count=so_far.count + warning.count,
            digits=min(so_far.digits, warning.digits),
            condition=max(so_far.condition, warning.condition),
        )
