"""The plans of docs/spec/quantized.md, as the specs of their tensors."""

import math

import numpy as np

from .derived import numbers
from .matrices import sum_in_order
from .spec import Operand

# The values' dtype and deviation, the scales' dtype, and the block; None is a row.
SCHEMES = {
    "mxfp4": ("FLOAT4_E2M1FN", 2.5, "FLOAT8_E8M0FNU", [32]),
    "mxfp8": ("FLOAT8_E4M3FN", 160, "FLOAT8_E8M0FNU", [32]),
    "nvfp4": ("FLOAT4_E2M1FN", 2.5, "FLOAT8_E4M3FN", [16]),
    "fp8-block": ("FLOAT8_E4M3FN", 160, "FLOAT32", [128, 128]),
    "fp8-group": ("FLOAT8_E4M3FN", 160, "FLOAT32", [128]),
    "int8-row": ("INT8", 74, "FLOAT32", None),
    "int4-group": ("UINT8", 5.15, "FLOAT16", [128]),
}
# The values that are packed, and their dtype for that.
FOUR_BITS = {"FLOAT4_E2M1FN": "FLOAT4_E2M1FN", "UINT8": "UINT4"}


def power_below(x):
    return 2.0 ** (math.frexp(x)[1] - 1)


def plan(scheme, shape, std, seed, name):
    value_dtype, v, scale_dtype, block = SCHEMES[scheme]
    block = [1] * (len(shape) - len(block or [0])) + (block or shape[-1:])
    grid = [-(-extent // size) for extent, size in zip(shape, block, strict=True)]

    def drawn(part, dtype, shape, **strategy):
        stream = {"seed": seed, "name": f"{name}.{part}" if name else part}
        return {"shape": shape, "dtype": dtype, **stream, **strategy}

    def scales(x, dtype=scale_dtype):
        return drawn(
            "scales", dtype, grid, log_uniform={"low": x, "high": 16 * x, "inclusive": True}
        )

    first = np.array(numbers(Operand({"spec": scales(1)}), range(min(4096, math.prod(grid)))))
    low = std / (v * math.sqrt(sum_in_order(first * first) / len(first)))
    if scale_dtype == "FLOAT8_E8M0FNU":
        p = power_below(low * math.sqrt(2))
        specs, v = {"scales": scales(p)}, v * (low / p)
    elif scale_dtype == "FLOAT8_E4M3FN":
        bit = power_below(low / 28) / 2**15
        specs = {
            "scales": scales(28),
            "global_scale": {"constant": {"value": low / 28 // bit * bit}},
        }
    elif scale_dtype == "FLOAT32":
        bit = power_below(16 * low) / 2**15
        factors = {"values": scales(low // bit, "UINT16"), "scales": {"constant": {"value": bit}}}
        specs = {"scales": {"dequantize": {key: {"spec": spec} for key, spec in factors.items()}}}
    else:
        zeros = drawn("zeros", "UINT8", grid, uniform={"low": 4, "high": 12})
        specs = {"scales": scales(low), "zeros": zeros}
    law = {"INT8": {}, "UINT8": {"uniform": {"high": 16}}}.get(value_dtype, {"normal": {"std": v}})
    specs["values"] = drawn("values", value_dtype, shape, **law)
    return {**specs, **derived_from(specs, block)}


def derived_from(specs, block):
    operands = {name: {"spec": spec} for name, spec in specs.items()}
    if factor := operands.pop("global_scale", None):
        product = {"dequantize": {"values": operands["scales"], "scales": factor}}
        operands["scales"] = {"spec": product}
    derived = {"dequantized": {"dequantize": {**operands, "block": block}}}
    if nibble := FOUR_BITS.get(specs["values"]["dtype"]):
        derived["packed"] = {"pack": {"of": {"spec": {**specs["values"], "dtype": nibble}}}}
    return derived
