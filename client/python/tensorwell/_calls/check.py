"""Verdicts on computed tensors, through Check."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from .._base import api, dtypes
from .._base.arrays import Packed, allocate_torch, is_array
from .._base.fields import set_fields
from .._specs.operands import Operand
from .._specs.spec import Spec, set_operand
from .._transports import direct
from .._transports.interface import Transport
from . import onnx_check
from .session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

Expected: TypeAlias = Spec | Callable[..., Any] | str | os.PathLike[str]

# So many small operands fit in a megabyte.
_MOST_INLINE_OPERANDS = 256


class Tolerance(TypedDict, total=False):
    """The keywords of `check`."""

    accumulate: object
    proven: bool
    input_precision: Literal["tf32", "float16", "bfloat16"] | None
    rounding: Literal["fused", "reference", "everywhere"] | None
    flush_to_zero: bool | None
    ulps: int
    bit_exact: bool
    sample: int | None
    allow_weak: bool


@dataclass(frozen=True)
class CheckedElement:
    """One element, beside its true value and the largest distance from that which passes."""

    index: tuple[int, ...]
    actual: float | complex
    exact: float | complex
    bound: float


@dataclass(frozen=True)
class Verdict:
    """How a tensor compares. It is true if the tensor passed, and `str` explains it."""

    passed: bool
    total: int
    checked: int
    wrong: int
    worst: CheckedElement | None
    """The element that is furthest off, as a multiple of its bound. None if none was judged."""
    pattern: str
    """Where the wrong elements lie, such as "rows 32 and up". The wording may change."""
    notes: dict[str, int]
    """A number of elements for each kind of note, such as "exact_sums"."""
    text: str
    weak: bool
    """Whether no element is wrong, but that shows nothing. It then passes only if allowed."""
    result: str = ""
    """For a reference, the result that `worst`, `pattern` and `notes` are about."""
    results: tuple[Verdict, ...] = ()
    """If a reference has several results, the verdict on each."""

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text


class CheckMethods:
    """The methods of a client that judge tensors."""

    _session: Session

    def check(
        self, actual: Any, expected: Expected, *inputs: Any, **tolerance: Unpack[Tolerance]
    ) -> Verdict:
        """Raises AssertionError, with an explanation, unless `actual` is close enough.

            tw.check(flash_attention(q, k, v), plain_attention, q, k, v)
            tw.check(kernel(tw.fill(a), tw.fill(b)), a @ b, accumulate="float32")

        It also does if the check could not have failed, as when all true elements are NaN.

        Args:
            actual: An array, or a PyTorch tensor on any device. For a reference, it may be a tuple
                or a dict of them.
            expected: A reference: a function or module in plain PyTorch, from whose result each
                element may be off by what rounding explains, or the path of an ONNX model. Or a
                spec, which every element must equal unless `accumulate` or `ulps` is given.
            inputs: The arguments of the reference. For a model, they may be one dict.
            accumulate: The dtype in which the kernel adds. For the spec of a product, it allows
                what rounding in that dtype, and to the result's own, explains.
            proven: For a product: allows for the worst case of rounding.
            input_precision: The kernel cuts the operands of matrix products to "tf32", "float16"
                or "bfloat16".
            rounding: Where a 16-bit kernel may round to its dtype: "fused", only its results and
                matrix operands; "reference", the default, also where the reference does; or
                "everywhere", partial sums too.
            flush_to_zero: The kernel may flush subnormals. By default a product may where bfloat16
                takes part.
            ulps: Without `accumulate`: how many values of its dtype an element may be away.
            bit_exact: Without `accumulate`: -0 differs from 0, and NaNs by their bits.
            sample: Judges only about this many elements.
            allow_weak: Lets a check pass that could not have failed.
        """
        __tracebackhide__ = True  # pytest then shows the caller's line.
        return _passing(self.compare(actual, expected, *inputs, **tolerance))

    def compare(
        self, actual: Any, expected: Expected, *inputs: Any, **tolerance: Unpack[Tolerance]
    ) -> Verdict:
        """The verdict of `check`, whether the tensor passes or not."""
        if callable(expected):
            return judge_by_reference(self._session, actual, expected, inputs, tolerance)
        if isinstance(expected, str | os.PathLike):
            _set_options(api.CheckRequest(), tolerance)  # It refuses what is no option.
            return _verdict_in(
                onnx_check.verify(self._session, actual, expected, inputs, tolerance)
            )
        if inputs:
            raise TypeError("only a reference takes inputs; give options by keyword")
        spec = getattr(expected, "spec", expected)  # A lazy tensor stays unfetched.
        if not isinstance(spec, Spec):
            hint = "; tensorwell.spec.convert(array, dtype=...) makes one" if is_array(spec) else ""
            raise TypeError(
                f"expected must be a function, a path or a Spec, not {type(spec).__name__}{hint}"
            )
        message, detached = spec._apart()
        request = api.CheckRequest(spec=message)
        return judge(self._session.transport, request, detached, Packed.of(actual), tolerance)

    def check_det(
        self,
        actual: Any,
        matrices: Any,
        *,
        accumulate: object,
        sample: int | None = None,
        allow_weak: bool = False,
    ) -> Verdict:
        """Like `check`, for the determinants that a kernel has computed.

        Args:
            actual: The determinants, in the shape [...].
            matrices: An array or a spec of shape [..., M, M].
            accumulate: The dtype in which the kernel eliminates. A determinant may be off by what
                rounding in that dtype explains, given its condition.
            sample: Judges only about this many determinants.
            allow_weak: Lets a check pass that could not have failed.
        """
        __tracebackhide__ = True
        return _passing(
            self.compare_det(
                actual, matrices, accumulate=accumulate, sample=sample, allow_weak=allow_weak
            )
        )

    def compare_det(
        self,
        actual: Any,
        matrices: Any,
        *,
        accumulate: object,
        sample: int | None = None,
        allow_weak: bool = False,
    ) -> Verdict:
        """The verdict of `check_det`, whether the determinants pass or not."""
        request = api.CheckRequest()
        detached: list[Packed] = []
        set_operand(Operand(request, "det_of"), matrices, detached, copy=False)
        tolerance = Tolerance(accumulate=accumulate, sample=sample, allow_weak=allow_weak)
        return judge(self._session.transport, request, detached, Packed.of(actual), tolerance)


def _passing(verdict: Verdict) -> Verdict:
    __tracebackhide__ = True
    if not verdict.passed:
        raise AssertionError(verdict.text)
    return verdict


def _set_options(request: api.Message, tolerance: Tolerance) -> None:
    if unknown := tolerance.keys() - Tolerance.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options: dict[str, Any] = dict(tolerance)
    if (accumulate := options.pop("accumulate", None)) is not None:
        request.options.accumulate = dtypes.code_of(accumulate)
    if (precision := options.get("input_precision")) is not None:
        options["input_precision"] = dtypes.name_of(precision)
    set_fields(request.options, options)


def judge_by_reference(
    session: Session,
    actual: Any,
    reference: Callable[..., Any],
    inputs: Sequence[Any],
    tolerance: Tolerance,
) -> Verdict:
    from .._tracing.reference import trace  # This imports PyTorch.

    request = api.CheckRequest()
    _set_options(request, tolerance)
    tensors = [session.fetch(x, None, allocate_torch) if isinstance(x, Spec) else x for x in inputs]
    formula, operands, hints = trace(actual, reference, tensors)
    request.formula.CopyFrom(formula)
    detached: list[Packed] = []
    are_many = len(operands) > _MOST_INLINE_OPERANDS
    for entry, value in zip(request.formula.inputs, operands, strict=True):
        set_operand(Operand(entry, "operand"), value, detached, copy=False, one_of_many=are_many)
    verdict = _verdict_of(exchange_check(session.transport, request, detached, lambda: iter(())))
    notes = "".join(f"\nnote:    {hint}" for hint in hints if verdict.wrong)
    return replace(verdict, text=verdict.text + notes)


def judge(
    transport: Transport,
    request: api.Message,
    detached: Sequence[Packed],
    actual: Packed,
    tolerance: Tolerance,
) -> Verdict:
    """`request` says what is expected, and `detached` has the elements that it leaves out."""
    _set_options(request, tolerance)
    request.actual.shape.extend(actual.shape)
    request.actual.dtype = actual.dtype_code

    def later() -> Iterator[api.Message]:
        return (api.CheckRequest(actual={"data": data}) for data in actual.uploads())

    return _verdict_of(exchange_check(transport, request, detached, later))


def exchange_check(
    transport: Transport,
    first: api.Message,
    detached: Sequence[Packed],
    later: Callable[[], Iterator[api.Message]],
) -> api.Message:
    """The response to `first`, the operands that it leaves out, and the `later` requests.

    After a broken stream, it starts over.
    """
    call = transport.start_call()

    def requests() -> Iterator[Any]:
        yield first.SerializeToString()
        for operand in detached:
            if isinstance(call, direct.Call):
                yield operand.data
            else:
                for data in operand.uploads():
                    yield api.CheckRequest(operand_piece={"data": data}).SerializeToString()
        for request in later():
            yield request.SerializeToString()

    with closing(call.exchange("Check", requests, lambda: 0)) as responses:
        *_, encoded = responses
    return api.CheckResponse.FromString(encoded)


def _verdict_of(response: api.Message) -> Verdict:
    def number(parts: Any) -> float | complex:
        return complex(*parts) if len(parts) == 2 else float(parts[0])

    worst = None
    if response.HasField("worst"):
        element = response.worst
        worst = CheckedElement(
            tuple(element.index), number(element.actual), number(element.exact), element.bound
        )
    return Verdict(
        passed=response.passed,
        total=response.total,
        checked=response.checked,
        wrong=response.wrong,
        worst=worst,
        pattern=response.pattern,
        notes={api.enum_name(note, "kind"): note.count for note in response.notes},
        text=response.text,
        weak=response.weak,
        result=response.result,
        results=tuple(map(_verdict_of, response.results)),
    )


def _verdict_in(fields: dict[str, Any]) -> Verdict:
    """From the JSON of `verify`, which has the same names."""
    if worst := fields["worst"]:
        index = tuple(worst.pop("index"))
        worst = CheckedElement(index, **{name: float(x) for name, x in worst.items()})
    known = {name: fields[name] for name in Verdict.__dataclass_fields__}
    return Verdict(
        **known | {"worst": worst, "results": tuple(map(_verdict_in, fields["results"]))}
    )
