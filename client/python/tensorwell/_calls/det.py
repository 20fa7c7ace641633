"""Determinants, through StreamDet whatever their number."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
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
from .._transports.compiled import layout_of
from .._transports.interface import Transport
from . import describe
from .lazy import LazyTensor
from .session import Session

# Small matrices take less time than their copies, whose memory the allocator hands back and must
# fault in again if a message is larger than this.
_SMALL_MATRIX = 16 * 16
_SMALL_UPLOAD_BYTES = 1 << 18

# Making a Python float of each double would take longer than the determinants did.
_RawLists = api.with_doubles_as_bytes(api.DetResponse)

_LAYOUT = layout_of(api.DetRequest, inner={"matrices": layout_of(api.Tensor)})
_PLAIN_DTYPES = {
    np.dtype(name): name for name in dtypes.CODES if dtypes.fits_npy(name) and "complex" not in name
}
# Past this, the cost of the call no longer matters.
_MOST_PLAIN_ELEMENTS = 4096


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
        """The determinants of matrices [..., M, M], like `numpy.linalg.det` in double precision.

        Unless `exact` is False, each has six right digits or more, or a RuntimeWarning says so.
        """
        if round_to is None and (plain := _try_plain(self._session, matrices, exact)):
            return _shaped(plain.det, matrices)
        answers = self.determinants(matrices, exact=exact, round_to=round_to)
        _warn_of_lost_digits(answers, exact)
        _warn_of_lost_range(answers, exact)
        return answers.det

    def slogdet(self, matrices: ArrayLike | Spec, *, exact: bool | None = None) -> SlogdetResult:
        """Signs and logarithms of magnitudes of determinants, like `numpy.linalg.slogdet`."""
        if plain := _try_plain(self._session, matrices, exact):
            return SlogdetResult(
                _shaped(plain.sign, matrices), _shaped(plain.log_abs_det, matrices)
            )
        answers = self.determinants(matrices, exact=exact)
        _warn_of_lost_digits(answers, exact)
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
                and bool matrices, and for each matrix of floats that needs it to have six right
                digits.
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


def _try_plain(session: Session, matrices: Any, exact: bool | None) -> api.Message | None:
    """The DetResponse for a small real array, if the compiled module gets one with no warning."""
    if (
        (try_call := session.try_call) is None
        or type(matrices) is not np.ndarray
        or (dtype := _PLAIN_DTYPES.get(matrices.dtype)) is None
        or matrices.size > _MOST_PLAIN_ELEMENTS
    ):
        return None
    tensor = {"shape": matrices.shape, "dtype": dtype, "data": matrices}
    if (reply := try_call("Det", _LAYOUT, {"matrices": tensor, "exact": exact})) is None:
        return None
    response = api.DetResponse.FromString(reply)
    return None if response.warnings else response


def _shaped(numbers: Any, matrices: Any) -> Any:
    if matrices.ndim == 2:
        return np.float64(numbers[0])
    return np.array(numbers[:], np.float64).reshape(matrices.shape[:-2])


def _which(answers: Determinants, warning: DetWarning) -> str:
    if not (shape := np.shape(answers.det)):
        return "the matrix is"
    first = [int(k) for k in np.unravel_index(warning.first, shape)]
    return f"{warning.count} of the matrices, first {first}, are"


def _warn_of_lost_range(answers: Determinants, exact: bool | None) -> None:
    for warning in answers.warnings:
        if warning.kind == "out_of_range" and exact is not False:
            warnings.warn(
                f"det: {_which(answers, warning)} of such a size that the determinant overflows or"
                " underflows; slogdet holds at any size.",
                RuntimeWarning,
                stacklevel=3,
            )


def _warn_of_lost_digits(answers: Determinants, exact: bool | None) -> None:
    for warning in answers.warnings:
        if warning.kind != "ill_conditioned" or exact is not None:
            continue
        cause = (
            "complex matrices have no exact determinant"
            if np.iscomplexobj(answers.det)
            else "the exact determinant is past --max-exact-seconds or --max-memory-bytes"
        )
        warnings.warn(
            f"det: {_which(answers, warning)} ill-conditioned (condition {warning.condition:.1e}),"
            f" so perhaps only {warning.digits} digits are right; {cause}. Pass exact=False to"
            " accept that.",
            RuntimeWarning,
            stacklevel=3,
        )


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
            answers.add(encoded, first_sent)
            most_answered = max(most_answered, answers.count)

    shape = (
        describe.shape_of(transport, matrices) if isinstance(matrices, Spec) else matrices.shape
    )[:-2]
    if answers.count != math.prod(shape):
        raise RuntimeError(
            f"the server answered for {answers.count} of {math.prod(shape)} matrices"
        )

    def column(name: str) -> Any:
        return np.concatenate(answers.columns[name] or [np.empty(0)]).reshape(shape)[()]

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
    start = skip * math.prod(matrix)
    small = math.prod(matrix) <= _SMALL_MATRIX
    for data in matrices.uploads(start, _SMALL_UPLOAD_BYTES) if small else matrices.uploads(start):
        request.matrices.data = data
        yield request.SerializeToString()
        request = api.DetRequest()


class _Answers:
    """The lists of consecutive responses."""

    def __init__(self) -> None:
        self.count = 0
        self.columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.warnings: dict[int, DetWarning] = {}

    def has(self, name: str) -> bool:
        return bool(self.columns[name])

    def add(self, encoded: bytes, first_sent: int) -> None:
        """The DetResponse counts matrices from number `first_sent` of the batch."""
        response = api.DetResponse.FromString(encoded)
        if (offset := first_sent + response.offset) != self.count:
            raise RuntimeError(f"the server answered for matrix {offset} in place of {self.count}")
        for warning in response.warnings:
            self._add_warning(warning, first_sent)
        if response.exact:
            # int() refuses text of more than 4300 digits.
            digits = [int(Decimal(text)) for text in response.exact]
            self.columns["exact"].append(np.array(digits, object))
        for field, data in _RawLists.FromString(encoded).ListFields():
            self.columns[field.name].append(np.frombuffer(data, "<f8"))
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
