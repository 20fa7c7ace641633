"""The tensors in which each `quantization_config` stores a matrix: their shapes, not values."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from .configs import Config
from .shards import Tensor

Parts: TypeAlias = dict[str, Tensor]

_FP8 = "float8_e4m3fn"
# Quantisers leave out what a config does not list: routers, and towers for images or sound.
_USUALLY_FLOAT = re.compile(
    r"(^|\.)(gate|router|shared_expert_gate)($|\.)|vision|visual|audio|projector"
)


@dataclass(frozen=True)
class Matrix:
    module: str
    stack: tuple[int, ...]
    """The number of experts, if they are stacked."""
    rows: int
    columns: int
    """The inputs."""
    is_head: bool

    def per(self, extent: int, size: int) -> int:
        """How many runs of `size` there are in `extent`."""
        if size < 1 or extent % size:
            raise ValueError(
                f"{self.module} has an extent of {extent}, which must be a multiple of {size}"
            )
        return extent // size

    def of(self, dtype: str, rows: int, columns: int) -> Tensor:
        return Tensor(dtype, (*self.stack, rows, columns))


@dataclass(frozen=True)
class Scheme:
    method: str
    settings: Config
    dtype: str
    """Of the model's floats."""


def _blocks(extent: int, size: int) -> int:
    if size < 1:
        raise ValueError(f"quantization_config has a block or group of {size}")
    return -(-extent // size)


def _packing(scheme: Scheme, matrix: Matrix) -> tuple[int, int]:
    """For GPTQ and AWQ: the codes in an int32, and the groups in a row."""
    bits = scheme.settings.get("bits", scheme.settings.get("w_bit", 4))
    if bits not in (2, 4, 8):
        raise ValueError(f"{scheme.method} can have 2, 4 or 8 bits here, not {bits!r}")
    size: Any = scheme.settings.get("group_size", scheme.settings.get("q_group_size", 128))
    return 32 // bits, 1 if size == -1 else _blocks(matrix.columns, size)


def _gptq_for(scheme: Scheme, module: str) -> Scheme | None:
    """The first pattern of `dynamic` that matches changes the settings; with "-:", it excludes."""
    for pattern, changes in (scheme.settings.get("dynamic") or {}).items():
        if not re.match(re.sub(r"^[+-]:", "", pattern), module):
            continue
        if pattern.startswith("-:"):
            return None
        for key, value in changes.items():
            # Only these two show in the shapes, from which the layer is filled.
            if key not in ("bits", "group_size") and value != scheme.settings.get(key):
                raise ValueError(f"gptq's dynamic can change bits and group_size here, not {key}")
        return replace(scheme, settings=scheme.settings | changes)
    return scheme


def _gptq(scheme: Scheme, m: Matrix) -> Parts | None:
    listed = scheme.settings.get("modules_in_block_to_quantize")
    if listed and not m.module.endswith(tuple(name for names in listed for name in names)):
        return None
    if (own := _gptq_for(scheme, m.module)) is None:
        return None
    per_word, groups = _packing(own, m)
    return {
        "qweight": m.of("int32", m.per(m.columns, per_word), m.rows),
        "qzeros": m.of("int32", groups, m.per(m.rows, per_word)),
        "scales": m.of("float16", groups, m.rows),
        "g_idx": Tensor("int32", (m.columns,)),
    }


def _awq(scheme: Scheme, m: Matrix) -> Parts:
    per_word, groups = _packing(scheme, m)
    return {
        "qweight": m.of("int32", m.columns, m.per(m.rows, per_word)),
        "qzeros": m.of("int32", groups, m.per(m.rows, per_word)),
        "scales": m.of("float16", groups, m.rows),
    }


def _fp8(scheme: Scheme, m: Matrix) -> Parts:
    # A config that has the key is of transformers' kind, and one that lacks it of vLLM's.
    has_key = "weight_block_size" in scheme.settings
    scale, input_scale = (
        ("weight_scale_inv", "activation_scale") if has_key else ("weight_scale", "input_scale")
    )
    parts = {"weight": m.of(_FP8, m.rows, m.columns), scale: Tensor("float32", m.stack)}
    if block := scheme.settings.get("weight_block_size"):
        parts[scale] = m.of("float32", _blocks(m.rows, block[0]), _blocks(m.columns, block[1]))
    if scheme.settings.get("activation_scheme") == "static":
        parts[input_scale] = Tensor("float32", m.stack)
    return parts


def _fbgemm_fp8(_: Scheme, m: Matrix) -> Parts:
    return {"weight": m.of(_FP8, m.rows, m.columns), "weight_scale": m.of("float32", m.rows, 1)}


def _mxfp8(_: Scheme, m: Matrix) -> Parts:
    return {
        "weight": m.of(_FP8, m.rows, m.columns),
        "weight_scale_inv": m.of("uint8", m.rows, m.per(m.columns, 32)),
    }


def _mxfp4(_: Scheme, m: Matrix) -> Parts | None:
    if not m.stack:
        return None  # It is for stacked experts alone.
    scales = m.of("uint8", m.rows, m.per(m.columns, 32))
    return {"blocks": Tensor("uint8", (*scales.shape, 16)), "scales": scales}


def _modelopt(scheme: Scheme, m: Matrix) -> Parts:
    algorithm, one = scheme.settings.get("quant_algo"), Tensor("float32", ())
    if algorithm == "FP8":
        return {"weight": m.of(_FP8, m.rows, m.columns), "weight_scale": one, "input_scale": one}
    if algorithm != "NVFP4":
        raise ValueError(f"modelopt can have the quant_algo FP8 or NVFP4 here, not {algorithm!r}")
    return {
        "weight": m.of("uint8", m.rows, m.per(m.columns, 2)),
        "weight_scale": m.of(_FP8, m.rows, m.per(m.columns, 16)),
        "weight_scale_2": one,
        "input_scale": one,
    }


def _is_target(module: str, targets: Iterable[str]) -> bool:
    """As compressed-tensors matches: a class, a whole name, or "re:" and an expression."""
    return any(
        re.match(target[3:], module) if target.startswith("re:") else target in ("Linear", module)
        for target in targets
    )


def _compressed_scales(weights: Config, m: Matrix) -> tuple[int, ...]:
    """The shape of the scales."""
    strategy = weights.get("strategy") or ("group" if weights.get("group_size") else "tensor")
    if strategy in ("group", "tensor_group"):
        return m.rows, _blocks(m.columns, weights["group_size"])
    if strategy == "block":
        rows, columns = weights["block_structure"]
        return _blocks(m.rows, rows), _blocks(m.columns, columns)
    if strategy not in ("channel", "tensor"):
        raise ValueError(f"compressed-tensors' strategy {strategy!r} is unknown")
    return (m.rows, 1) if strategy == "channel" else (1,)


def _compressed_floats(weights: Config, m: Matrix, scales: Tensor) -> Parts:
    is_mx = weights.get("group_size") == 32
    scales = scales._replace(dtype="uint8") if is_mx else scales
    if weights.get("num_bits", 8) == 8:
        return {"weight": m.of(_FP8, m.rows, m.columns), "weight_scale": scales}
    parts = {"weight_packed": m.of("uint8", m.rows, m.per(m.columns, 2)), "weight_scale": scales}
    if not is_mx:
        parts |= {
            "weight_scale": scales._replace(dtype=_FP8),
            "weight_global_scale": Tensor("float32", (1,)),
        }
    return parts


def _compressed_integers(weights: Config, m: Matrix, scales: Tensor, is_packed: bool) -> Parts:
    parts = {"weight": m.of("int8", m.rows, m.columns), "weight_scale": scales}
    zeros = scales._replace(dtype="int8")
    if is_packed:
        if (bits := weights.get("num_bits", 8)) not in (2, 4, 8):
            raise ValueError(f"compressed-tensors can have 2, 4 or 8 bits here, not {bits!r}")
        del parts["weight"]
        parts["weight_packed"] = m.of("int32", m.rows, m.per(m.columns, 32 // bits))
        parts["weight_shape"] = Tensor("int64", (2,))
        if len(scales.shape) == 2:
            zeros = m.of("int32", _blocks(scales.shape[0], 32 // bits), scales.shape[1])
    if not weights.get("symmetric", True):
        parts["weight_zero_point"] = zeros
    if weights.get("actorder") in (True, "group", "dynamic"):
        parts["weight_g_idx"] = Tensor("int32", (m.columns,))
    return parts


def _compressed_tensors(scheme: Scheme, m: Matrix) -> Parts | None:
    groups = [
        it
        for it in scheme.settings["config_groups"].values()
        if _is_target(m.module, it["targets"])
    ]
    # A group that names the module comes before one that names its class.
    group: Config = min(groups, key=lambda it: "Linear" in it["targets"], default={})
    if not group.get("weights") or _is_target(m.module, scheme.settings.get("ignore") or ()):
        return None
    weights, inputs = group["weights"], group.get("input_activations")
    scales = Tensor(scheme.dtype, _compressed_scales(weights, m))
    if weights.get("type") == "float":
        parts = _compressed_floats(weights, m, scales)
    else:
        is_packed = (group.get("format") or scheme.settings.get("format")) == "pack-quantized"
        parts = _compressed_integers(weights, m, scales, is_packed)
    if inputs and inputs.get("strategy") == "tensor_group":
        parts["input_global_scale"] = Tensor("float32", (1,))
    elif inputs and not inputs.get("dynamic"):
        parts["input_scale"] = Tensor(scheme.dtype, (1,))
        if not inputs.get("symmetric", True):
            parts["input_zero_point"] = Tensor("int8", (1,))
    return parts


# By `quant_method`. Each gives the tensors by their last names, or None to leave a matrix as it is.
_LAYOUTS: dict[str, Callable[[Scheme, Matrix], Parts | None]] = {
    "gptq": _gptq,
    "awq": _awq,
    "fp8": _fp8,
    "fbgemm_fp8": _fbgemm_fp8,
    "mxfp8": _mxfp8,
    "mxfp4": _mxfp4,
    "modelopt": _modelopt,
    "compressed-tensors": _compressed_tensors,
}


_LISTS_OF_FLOAT_MODULES = ("modules_to_not_convert", "ignored_layers", "exclude_modules", "ignore")

# What a setting must be if it is there. All but numbers may be null.
_KINDS: dict[type, tuple[str, tuple[str, ...]]] = {
    int: ("a whole number", ("bits", "w_bit", "group_size", "q_group_size")),
    list: (
        "a list",
        (*_LISTS_OF_FLOAT_MODULES, "weight_block_size", "modules_in_block_to_quantize"),
    ),
    dict: ("an object", ("config_groups", "dynamic")),
}


def _check_kinds(settings: Config, method: str) -> None:
    for kind, (wanted, keys) in _KINDS.items():
        if kind is int and method not in ("gptq", "awq"):
            continue  # No other method reads them.
        for key in keys:
            value = settings.get(key)
            is_absent = key not in settings if kind is int else value is None
            if not is_absent and not isinstance(value, kind):
                raise ValueError(f"quantization_config's {key} must be {wanted}, not {value!r}")


def scheme_of(settings: Config, dtype: str) -> Scheme | None:
    """Refuses a method that is unknown."""
    if not settings:
        return None
    if not {"quant_method", "quant_algo"} & settings.keys():
        raise ValueError(
            f"quantization_config has no quant_method; it may be {', '.join(_LAYOUTS)}"
        )
    method = str(settings.get("quant_method", "modelopt")).lower()
    if method not in _LAYOUTS:
        raise ValueError(f"quant_method {method!r} is unknown; it may be {', '.join(_LAYOUTS)}")
    _check_kinds(settings, method)
    return Scheme(method, settings, dtype)


def _stays_float(scheme: Scheme, matrix: Matrix) -> bool:
    if scheme.method == "compressed-tensors":
        return False  # Its config says all.
    settings: Mapping[str, Any] = scheme.settings
    listed = [pattern for key in _LISTS_OF_FLOAT_MODULES for pattern in settings.get(key) or ()]
    if any(fnmatch.fnmatchcase(f".{matrix.module}.", f"*.{pattern}.*") for pattern in listed):
        return True
    if matrix.is_head:
        return not settings.get("lm_head")
    return scheme.method in ("gptq", "awq") and bool(_USUALLY_FLOAT.search(matrix.module))


def _stored_as(scheme: Scheme, name: str, tensor: Tensor) -> Parts | None:
    *stack, rows, columns = tensor.shape
    is_transposed = tensor.layer == "transposed"
    if is_transposed:
        rows, columns = columns, rows
    module = name.removesuffix(".weight")
    matrix = Matrix(module, tuple(stack), rows, columns, tensor.layer == "head")
    parts = None if _stays_float(scheme, matrix) else _LAYOUTS[scheme.method](scheme, matrix)
    if parts is None:
        return None
    if not stack:
        # Only GPTQ replaces the transposed layers of GPT-2.
        is_replaced = not is_transposed or scheme.method == "gptq"
        return {f"{module}.{leaf}": part for leaf, part in parts.items()} if is_replaced else None
    if scheme.method != "mxfp4" and (is_transposed or scheme.method not in ("fp8", "mxfp8")):
        raise ValueError(
            f"{name} is a stack of experts, whose layout in {scheme.method} is unknown"
        )
    return {
        f"{module}_{leaf}".replace(f"{module}_weight", module): part for leaf, part in parts.items()
    }


def apply(scheme: Scheme | None, tensors: Parts) -> Parts:
    """`tensors`, with each matrix that the scheme covers replaced by its parts."""
    if scheme is None:
        return tensors
    stored: Parts = {}
    for name, tensor in tensors.items():
        try:
            parts = _stored_as(scheme, name, tensor) if tensor.layer else None
        except (AttributeError, LookupError, TypeError, re.error) as error:
            raise ValueError(
                f"quantization_config is not a valid one of {scheme.method}: {error!r}"
            ) from error
        stored |= parts or {name: tensor}
    if stored == tensors:
        raise ValueError(
            f"this quantization_config of {scheme.method} covers no layer of the model"
        )
    return stored
