"""The strategy `product` against the reference, which adds up fractions."""

import random

import pytest

from .test_derived import REAL, check_with_a_slice, drawn, operand
from .test_reference import check

OUTPUTS = [name for name in REAL if name != "BOOL"]


@pytest.mark.parametrize("dtype", OUTPUTS)
def test_every_output_dtype(tw, dtype):
    rng = random.Random(dtype)
    for _ in range(6):
        depth = rng.randrange(1, 6)
        a, b = (operand(rng, rng.choice(REAL), shape) for shape in ([3, depth], [depth, 4]))
        check(tw, {"dtype": dtype, "product": {"a": a, "b": b, "absolute": rng.random() < 0.3}})


@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize(
    "a_batch, b_batch", [([], []), ([3], []), ([], [3]), ([2, 1], [3]), ([1, 3], [2, 3])]
)
def test_batches_broadcast(tw, a_batch, b_batch, transpose_b):
    rng = random.Random(f"{a_batch}{b_batch}{transpose_b}")
    for rows, columns in [(3, 4), (1, 1)]:
        a = drawn(rng, "INT8", [*a_batch, rows, 5])
        b = drawn(rng, "INT16", [*b_batch, *([columns, 5] if transpose_b else [5, columns])])
        product = {"a": a, "b": b, "transpose_b": transpose_b}
        check_with_a_slice(tw, rng, {"dtype": "INT32", "product": product})


def test_products_nest_with_other_specs(tw):
    def normal(seed, *shape, dtype="FLOAT32"):
        return {"spec": {"shape": shape, "dtype": dtype, "seed": seed, "normal": {}}}

    def spec(dtype, strategy, **parameters):
        return {"dtype": dtype, strategy: parameters}

    values, scales = normal(1, 4, 8, dtype="FLOAT4_E2M1FN"), normal(2, 4, 2)
    weights = spec("FLOAT32", "dequantize", values=values, scales=scales, block=[4])
    first = spec("BFLOAT16", "product", a=normal(3, 3, 8), b={"spec": weights}, transpose_b=True)
    second = spec("FLOAT64", "product", a=normal(4, 2, 3), b={"spec": first})
    rng = random.Random(0)
    for whole in (
        second,
        spec("FLOAT16", "convert", of={"spec": second}),
        {**first, "specials": {"rate": 0.5}},
    ):
        check_with_a_slice(tw, rng, whole)
