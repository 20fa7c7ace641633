"""The arguments of `fixed_sum`: the dtype that they ask for, and whether it can keep the sum."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

from .._base import dtypes
from .._base.fields import naming
from .build import Options, ShapeLike, build_spec

# Without a `max`, values reach at most so many times as far above `min` as the mean does.
_DEFAULT_SPREAD = 64


def parameters_of(
    shape: ShapeLike, total: Any, low: Any, high: Any, per_row: bool, options: Options
) -> dict[str, Any]:
    """The fields of FixedSum. It may set the dtype in `options`."""
    if high == math.inf:  # The engine would take the dtype's largest value, and its coarse ulp.
        high = None
    if (dtype := options.get("dtype")) is None:
        dtype = getattr(options.get("out"), "dtype", None)
    if dtype is None and any(map(_is_float, (total, low, high))):
        dtype = options["dtype"] = "float32"
    is_bounded = low is not None or high is not None
    if is_bounded and dtype is not None and not dtypes.is_integral(dtypes.table_name(dtype)):
        extents = build_spec(None, {}, shape, {"out": options.get("out")}, None).shape
        count = math.prod(extents[-1:] if per_row else extents)
        with naming("fixed_sum"):
            least = 0.0 if low is None else float(low)
            most = -least * (min(count, _DEFAULT_SPREAD) - 1) if high is None else float(high)
            _check_sum_survives(float(total), max(-least, most), dtypes.table_name(dtype))
    return {"sum": total, "min": low, "max": high, "per_row": per_row}


def _is_float(number: object) -> bool:
    """Of Python's, NumPy's or PyTorch's. Its type counts, and not whether it is whole."""
    if hasattr(number, "dtype"):
        return not dtypes.is_integral(dtypes.name_of(number.dtype))
    return not isinstance(number, Integral | None)


def _check_sum_survives(total: float, reach: float, dtype: str) -> None:
    """Refuses values so large that their ulp would cost the sum half its digits, or more.

    The engine cannot refuse them, since stored specs keep their bytes.
    """
    info = dtypes.finfo(dtype)
    reach, eps = min(reach, float(info.max)), float(info.eps)
    if not abs(total) < reach:
        return
    ulp = max(math.ldexp(eps, math.frexp(reach)[1] - 1), float(info.smallest_subnormal))
    if abs(miss := math.remainder(total, ulp)) > abs(total) * math.sqrt(eps):
        raise ValueError(
            f"{dtype} values that may reach {reach:g} are multiples of {ulp:g}, and would sum to"
            f" {total - miss:g} and not {total:g}; bring min and max nearer 0, or widen the dtype"
        )
