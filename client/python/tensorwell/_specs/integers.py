"""The step between the whole numbers that a float dtype can hold."""

from __future__ import annotations

from .._base import api, dtypes
from .._base.fields import set_fields
from .spec import Source

_MOST_ANSWERS = 256
# Every engine gives the same answers, so all sources share them.
_answers: dict[tuple[str, int, int, bool], tuple[float, str]] = {}


def whole_step(
    source: Source, dtype: str, low: int, high: int, inclusive: bool
) -> tuple[float, str]:
    """The step of a `uniform` of whole numbers, and the engine's warning or nothing."""
    key = dtype, low, high, inclusive
    if (answer := _answers.get(key)) is None:
        request = api.PlanRequest()
        request.integers.dtype = dtypes.code_of(dtype)
        set_fields(request.integers.uniform, {"low": low, "high": high, "inclusive": inclusive})
        [planned] = source.plan(request).values()
        if len(_answers) >= _MOST_ANSWERS:
            _answers.clear()
        answer = _answers[key] = planned.spec.uniform.step, planned.warning
    return answer
