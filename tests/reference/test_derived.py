"""The product against the reference, on specs that are made from specs."""

import base64
import json
import math
import random
import struct

import numpy as np
import pytest

from . import DTYPES, fill, indices_of
from .programs import cli
from .spec import shape_of
from .test_reference import check

COMPLEX = ["COMPLEX64", "COMPLEX128"]
REAL = [name for name in DTYPES if name not in COMPLEX]
FLOATS = [name for name in REAL if DTYPES[name].is_float]
BYTES = [name for name in REAL if DTYPES[name].size == 1]
PARTS = ["OFFSETS", "SEGMENTS", "POSITIONS", "MASK", "BLOCK_TABLE", "SLOTS", "LAST_PAGE"]


def given(dtype, shape, data):
    return {"tensor": {"dtype": dtype, "shape": shape, "data": base64.b64encode(data).decode()}}


def doubles(*values):
    return given("FLOAT64", [len(values)], struct.pack(f"<{len(values)}d", *values))


def any_codes(rng, dtype, shape):
    """Every bit pattern is as likely, so exponents cover the whole range."""
    row = DTYPES[dtype]
    limit = 2 if dtype == "BOOL" else min(256, 2 ** getattr(row, "bits", 8))
    return given(dtype, shape, bytes(rng.choices(range(limit), k=math.prod(shape) * row.size)))


def drawn(rng, dtype, shape):
    spec = {"dtype": dtype, "shape": shape, "seed": rng.randrange(99), "specials": {"rate": 0.2}}
    if dtype not in ("BOOL", "FLOAT8_E8M0FNU"):
        spec["normal"] = {"std": 5}
    return {"spec": spec}


def operand(rng, dtype, shape):
    return rng.choice([any_codes, drawn])(rng, dtype, shape)


def check_with_a_slice(tw, rng, spec):
    check(tw, spec)
    axes = [
        {"start": rng.randrange(-2, 2), "step": rng.choice([1, 2, -1, -3])} for _ in shape_of(spec)
    ]
    index = ",".join(f"{axis['start']}::{axis['step']}" for axis in axes) or "..."
    done = cli("fill", "--spec", json.dumps(spec), f"--slice={index}", "--format=raw")
    assert done.stdout == fill(spec, indices_of(spec, axes)), (spec, index, done.stderr)


@pytest.mark.parametrize("source", DTYPES)
def test_convert_between_all_dtypes(tw, source):
    rng = random.Random(source)
    for dtype in COMPLEX if source in COMPLEX else DTYPES:
        for make in (any_codes, drawn):
            check(tw, {"dtype": dtype, "convert": {"of": make(rng, source, [15])}})


@pytest.mark.parametrize("dtype", [name for name in FLOATS if name != "FLOAT64"])
def test_convert_rounds_once_beside_a_tie(tw, dtype):
    row, rng = DTYPES[dtype], random.Random(dtype)
    codes = [0, 1, 2, *(rng.randrange(2 ** (row.bits - 1) - 1) for _ in range(30))]
    ties = np.array([(row.decode(code) + row.decode(code + 1)) / 2 for code in codes])
    near = [*ties, *np.nextafter(ties, 0), *np.nextafter(ties, math.inf), *-ties]
    check(tw, {"dtype": dtype, "convert": {"of": doubles(*near)}})
    wide = [2**62 + 2 ** (61 - row.mantissa_bits) + step for step in (-1, 0, 1)]
    check(tw, {"dtype": dtype, "convert": {"of": given("INT64", [3], struct.pack("<3q", *wide))}})


@pytest.mark.parametrize("seed", range(8))
def test_dequantize_any_dtypes(tw, seed):
    rng = random.Random(seed)
    for _ in range(12):
        shape = [rng.randrange(1, 6) for _ in range(rng.randrange(4))]
        block = [rng.randrange(1, 5) for _ in range(rng.randrange(len(shape) + 1))]
        whole = [1] * (len(shape) - len(block)) + block
        grid = [-(-extent // size) for extent, size in zip(shape, whole, strict=True)]
        parameters = {"values": operand(rng, rng.choice(REAL), shape), "block": block}
        for name in ["scales", "zeros"][: rng.choice([1, 2, 2])]:
            parameters[name] = operand(rng, rng.choice(REAL), rng.choice([grid, grid, []]))
        check_with_a_slice(tw, rng, {"dtype": rng.choice(FLOATS), "dequantize": parameters})


@pytest.mark.parametrize("dtype", ["FLOAT64", "FLOAT32", "BFLOAT16"])
def test_dequantize_where_doubles_would_round_first(tw, dtype):
    tie, largest = 1 + 2.0 ** -(DTYPES[dtype].mantissa_bits + 1), DTYPES["FLOAT64"].highest
    terms = [
        *[(tie, zero, 1) for zero in (5e-324, -5e-324, 2.0**-130, 0)],
        *[(1 + 2**-52, zero, 1.5) for zero in (1e-300, -1e-300, 0)],
        (1, -(2.0**-53), 1),
        (1 + 2**-52, 1, 3),
        (largest, -largest, 0.25),
        (largest, -largest, 0),
        (largest, 0, -2),
        *[(5e-324, 0, scale) for scale in (0.25, 0.5, 0.5 + 2**-53, -1.5)],
        (2, 2, -1),
        (-0.0, 0, 1),
        (2, 2, math.inf),
        (5e-324, 0, -math.inf),
        (math.inf, math.inf, 1),
    ]
    values, zeros, scales = (doubles(*column) for column in zip(*terms, strict=True))
    check(tw, {"dtype": dtype, "dequantize": {"values": values, "zeros": zeros, "scales": scales}})
    rng = random.Random(dtype)
    for source in ("FLOAT64", "INT64"):
        wide = {name: any_codes(rng, source, [200]) for name in ("values", "zeros")}
        check(tw, {"dtype": dtype, "dequantize": {**wide, "scales": drawn(rng, "FLOAT64", [200])}})


@pytest.mark.parametrize("source", BYTES)
def test_pack(tw, source):
    rng = random.Random(source)
    for dtype in ["UINT8", "INT16", "INT32", "UINT64"] + ["INT4"] * (DTYPES[source].bits == 4):
        shape, axis = [rng.randrange(1, 4) for _ in range(3)], rng.randrange(-3, 3)
        shape[axis] *= 16
        parameters = {"of": operand(rng, source, shape), "axis": axis}
        check_with_a_slice(tw, rng, {"dtype": dtype, "pack": parameters})


@pytest.mark.parametrize("dtype", ["UINT4", "FLOAT8_E8M0FNU", "FLOAT16", "INT64", "COMPLEX128"])
def test_rearrange(tw, dtype):
    rng = random.Random(dtype)
    for _ in range(20):
        shape = [rng.choice([0, 1, 2, 3, 3, 4, 7]) for _ in range(rng.randrange(4))]
        padded = [extent + rng.choice([0, 0, 1, 3]) for extent in shape]
        view = [f for extent in padded for f in ([2, extent // 2] if extent % 2 == 0 else [extent])]
        rng.shuffle(view)
        axes = rng.sample(range(len(view)), len(view))
        parameters = {
            "of": operand(rng, dtype, shape),
            "padded": padded,
            "view": view,
            "axes": axes,
        }
        check_with_a_slice(tw, rng, {"dtype": dtype, "rearrange": parameters})


def test_record(tw):
    rng = random.Random(0)
    for _ in range(20):
        rows = [rng.randrange(1, 9) for _ in range(rng.randrange(3))]
        fields = [
            operand(rng, dtype, [*rows, width])
            for dtype, width in zip(
                rng.sample(list(DTYPES), 4), rng.sample(range(6), 4), strict=True
            )
        ]
        check_with_a_slice(tw, rng, {"dtype": "UINT8", "record": {"fields": fields}})


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(
    "options", [{"page": 4}, {"page": 1, "pages": 300, "width": 12, "pad": 7}], ids=str
)
def test_ragged(tw, part, options):
    rng = random.Random(part)
    for count in (0, 1, 9):
        lengths = {"spec": {"shape": [count], "dtype": "UINT8", "uniform": {"high": 11}}}
        parameters = {"lengths": lengths, "part": part, **options}
        check_with_a_slice(
            tw, rng, {"dtype": "INT32", "seed": 3, "name": "k", "ragged": parameters}
        )


def test_nested_specs_that_span_several_blocks(tw):
    rng = random.Random(1)
    codes = drawn(rng, "FLOAT4_E2M1FN", [12, 250])
    scales = drawn(rng, "FLOAT8_E8M0FNU", [3, 8])
    wide = {
        "dtype": "BFLOAT16",
        "dequantize": {"values": codes, "scales": scales, "block": [5, 32]},
    }
    turned = {
        "dtype": "BFLOAT16",
        "rearrange": {"of": {"spec": wide}, "padded": [13, 256], "axes": [1, 0]},
    }
    complex_ = {
        "dtype": "COMPLEX64",
        "convert": {"of": {"spec": turned}},
        "specials": {"rate": 0.1},
    }
    packed = {"dtype": "UINT8", "pack": {"of": codes}}
    both = {"dtype": "UINT8", "record": {"fields": [{"spec": packed}, {"spec": wide}]}}
    for spec in (complex_, both):
        check_with_a_slice(tw, rng, spec)
