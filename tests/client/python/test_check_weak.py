"""A check that could not have failed does not pass."""

import numpy as np
import pytest

from tensorwell import spec

ml_dtypes = pytest.importorskip("ml_dtypes")

F32 = {"accumulate": "float32"}
A, B = spec.normal((10, 64), seed=1), spec.normal((64, 10), seed=2)


def outcome(client, expected, **options):
    """The verdict on the true tensor, which must pass if it may be weak."""
    verdict = client.compare(client.fill(expected), expected, **options)
    assert verdict.wrong == 0
    assert client.compare(client.fill(expected), expected, **options, allow_weak=True).passed
    return verdict


def scaled(factor):
    return spec.normal((10, 64), std=factor, seed=1)


@pytest.mark.parametrize("options", [{}, F32, {"ulps": 2}])
@pytest.mark.parametrize(
    "expected, note",
    [
        (spec.constant((10, 64), value=np.nan) @ B, "not_finite"),
        (spec.product(scaled(1e30), B, dtype="float16"), "not_finite"),
        (spec.product(scaled(1e-30), B, dtype="float16"), "wide_bound"),
        (spec.constant((10, 64)) @ B, "zero_operand"),
        (A @ spec.constant((64, 10)), "zero_operand"),
    ],
)
def test_results_that_say_nothing_of_the_kernel(local, expected, note, options):
    verdict = outcome(local, expected, **options)
    assert verdict.weak and not verdict.passed
    assert verdict.notes[note] == 100 and "allow_weak" in verdict.text


@pytest.mark.parametrize("nans, is_weak", [(89, False), (90, True)])
def test_nine_in_ten(local, nans, is_weak):
    values = np.where(np.arange(100) < nans, np.nan, 1)
    assert outcome(local, spec.rearrange(values)).weak == is_weak


def test_a_tolerance_of_half_the_value(local):
    ones = spec.constant(4, value=1, dtype="float16")
    assert [outcome(local, ones, ulps=ulps).weak for ulps in (1023, 1024)] == [False, True]


@pytest.mark.parametrize(
    "expected, options",
    [
        (spec.constant(4), {}),
        (spec.constant(4, value=np.nan), {"bit_exact": True}),
        (spec.constant(0, value=np.nan), {}),
        (spec.constant(4, value=1, dtype="int8"), {"ulps": 100}),
        (spec.product([[0, 0]], [[1], [2]]), {"accumulate": "int64"}),
        (spec.product([[1.0, -1.0]], [[2.0], [2.0]]), F32),
        (spec.product([[1.0, 0.0]], [[0.0], [2.0]]), {}),
        (spec.normal((2, 0)) @ spec.normal((0, 2)), F32),
    ],
)
def test_what_is_never_weak(local, expected, options):
    verdict = outcome(local, expected, **options)
    assert verdict.passed and not verdict.weak


def test_a_wrong_tensor_is_not_called_weak(local):
    verdict = local.compare(np.full((10, 10), np.nan, "f4"), A @ B, **F32, allow_weak=True)
    assert (verdict.passed, verdict.weak, verdict.wrong) == (False, False, 100)


@pytest.mark.parametrize(
    "stated, dtype, passes",
    [
        (None, ml_dtypes.float8_e5m2, True),
        ("float32", ml_dtypes.float8_e5m2, False),
        ("float32", "i4", False),
        ("float16", ml_dtypes.bfloat16, False),
        ("bfloat16", "f2", False),
        ("float16", "f4", True),
        ("int32", "i2", False),
        ("int32", "f8", True),
    ],
)
def test_a_result_cannot_be_narrower_than_its_spec_states(local, stated, dtype, passes):
    c = (local.fill(A) @ local.fill(B)).round() if dtype in ("i2", "i4") else local.fill(A @ B)
    product = spec.product(A, B, dtype=stated)
    verdict = local.compare(c.astype(dtype), product, **F32, allow_weak=True)
    assert verdict.passed == passes == ("narrow_dtype" not in verdict.notes)
