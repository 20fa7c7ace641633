"""Element types. Inside the package a dtype is its name, which NumPy and PyTorch share."""

from typing import Any

import numpy as np

from . import _api

NAMES: dict[int, str] = {
    value.number: value.name.lower()
    for value in _api.Tensor.DESCRIPTOR.fields_by_name["dtype"].enum_type.values
    if value.number
}
CODES = {name: code for code, name in NAMES.items()}

NOT_IN_NUMPY = frozenset({"bfloat16", "float8_e4m3fn", "float8_e5m2"})


def name_of(dtype: object) -> str:
    """The name of a NumPy or PyTorch dtype, or of what NumPy reads as one."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype.lower() in CODES:
        return dtype.lower()
    try:
        return str(np.dtype(dtype).name)  # type: ignore[call-overload]
    except TypeError:
        return str(dtype)


def code_of(dtype: object) -> int:
    """The API's number for a dtype."""
    return _api.enum_number(_api.Tensor, "dtype", name_of(dtype))


def to_numpy(name: str) -> np.dtype[Any]:
    """The NumPy dtype of that name. Only those that NumPy lacks need ml_dtypes."""
    if name in NOT_IN_NUMPY:
        import ml_dtypes

        scalar_type: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar_type)
    return np.dtype(name)
