"""Element types. Inside the package a dtype is its name, which NumPy and PyTorch share."""

import functools
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from . import api


class _Row(NamedTuple):
    module: str
    """The module that has its NumPy type, under the dtype's name."""
    torch: str
    """The PyTorch dtype that holds it."""
    safetensors: str | None = None
    """Its name in the header of such a file."""


TORCH_PAIRS = "float4_e2m1fn_x2"
"""PyTorch's only form of float4_e2m1fn: two elements to a byte, along the last axis."""

_TABLE = {
    "bool": _Row("numpy", "bool", "BOOL"),
    "int8": _Row("numpy", "int8", "I8"),
    "int16": _Row("numpy", "int16", "I16"),
    "int32": _Row("numpy", "int32", "I32"),
    "int64": _Row("numpy", "int64", "I64"),
    "uint8": _Row("numpy", "uint8", "U8"),
    "uint16": _Row("numpy", "uint16", "U16"),
    "uint32": _Row("numpy", "uint32", "U32"),
    "uint64": _Row("numpy", "uint64", "U64"),
    "float16": _Row("numpy", "float16", "F16"),
    "float32": _Row("numpy", "float32", "F32"),
    "float64": _Row("numpy", "float64", "F64"),
    "bfloat16": _Row("ml_dtypes", "bfloat16", "BF16"),
    "float8_e4m3fn": _Row("ml_dtypes", "float8_e4m3fn", "F8_E4M3"),
    "float8_e5m2": _Row("ml_dtypes", "float8_e5m2", "F8_E5M2"),
    "float8_e4m3fnuz": _Row("ml_dtypes", "float8_e4m3fnuz", "F8_E4M3FNUZ"),
    "float8_e5m2fnuz": _Row("ml_dtypes", "float8_e5m2fnuz", "F8_E5M2FNUZ"),
    "float8_e8m0fnu": _Row("ml_dtypes", "float8_e8m0fnu", "F8_E8M0"),
    "float4_e2m1fn": _Row("ml_dtypes", TORCH_PAIRS, "F4"),
    "int4": _Row("ml_dtypes", "int8"),
    "uint4": _Row("ml_dtypes", "uint8"),
    "complex64": _Row("numpy", "complex64", "C64"),
    "complex128": _Row("numpy", "complex128"),
}

CODES = {name: api.enum_number(api.Tensor, "dtype", name) for name in _TABLE}
NAMES = {code: name for name, code in CODES.items()}
SAFETENSORS_NAMES = {row.safetensors: name for name, row in _TABLE.items() if row.safetensors}

SHORT_NAMES = {
    "bf16": "bfloat16",
    **dict.fromkeys(["fp16", "f16", "half"], "float16"),
    **dict.fromkeys(["fp32", "f32"], "float32"),
    **dict.fromkeys(["fp64", "f64", "double"], "float64"),
    **dict.fromkeys(["fp8_e4m3", "e4m3"], "float8_e4m3fn"),
    **dict.fromkeys(["fp8_e5m2", "e5m2"], "float8_e5m2"),
    "e8m0": "float8_e8m0fnu",
    **dict.fromkeys(["fp4", "e2m1"], "float4_e2m1fn"),
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (16, 32, 64)},
}
_SPELLINGS = SHORT_NAMES | {name: name for name in _TABLE}


def name_of(dtype: object) -> str:
    """The name of a NumPy or PyTorch dtype, or of what NumPy reads as one."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype.lower() in _SPELLINGS:
        return _SPELLINGS[dtype.lower()]
    try:
        return _numpy_name(np.dtype(dtype))  # type: ignore[call-overload]
    except TypeError:
        return str(dtype)


@functools.lru_cache(maxsize=256)
def _numpy_name(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to work it out."""
    return str(dtype.name)


def code_of(dtype: object) -> int:
    """The API's number for a dtype."""
    name = "float4_e2m1fn" if (name := name_of(dtype)) == TORCH_PAIRS else name
    return CODES.get(name) or api.enum_number(api.Tensor, "dtype", name)


def table_name(dtype: object) -> str:
    """Like `name_of`, but always one of our dtypes: any other is refused."""
    return NAMES[code_of(dtype)]


def is_integral(name: str) -> bool:
    """Whether it is an integer dtype or bool."""
    return name.startswith(("int", "uint", "bool"))


def finfo(name: str) -> Any:
    """`numpy.finfo`, also for the floats that NumPy lacks."""
    return _find(_TABLE[name].module, "finfo")(to_numpy(name))


def fits_npy(name: str) -> bool:
    """Whether a .npy file can name the dtype, as it can NumPy's own."""
    return _TABLE[name].module == "numpy"


def extension_for(name: str) -> str:
    """The extension of a file that can hold any tensor of the dtype."""
    if fits_npy(name):
        return "npy"
    return "safetensors" if _TABLE[name].torch == name else "pb"


def torch_name(name: str) -> str:
    """The PyTorch dtype that holds it, which has another name only if elements have 4 bits."""
    return _TABLE[name].torch


def to_numpy(name: str) -> np.dtype[Any]:
    """The NumPy dtype of that name. Only those that NumPy lacks import another module."""
    found: np.dtype[Any] = np.dtype(name if fits_npy(name) else _find(_TABLE[name].module, name))
    return found


def to_torch(name: str) -> Any:
    return _find("torch", _TABLE[name].torch)


def _find(module_name: str, dtype: str) -> Any:
    module = import_module(module_name)
    if not hasattr(module, dtype):
        raise ImportError(f"{module_name} {module.__version__} has no {dtype}; upgrade it")
    return getattr(module, dtype)
