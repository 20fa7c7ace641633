"""Verdicts on a kernel's determinants."""

import numpy as np
import pytest

from tensorwell import spec


def eliminate(matrices):
    """Partial pivoting in the matrices' own precision, where numpy.linalg.det would widen them."""
    dets = np.ones(len(matrices), matrices.dtype)
    for m, a in enumerate(matrices.copy()):
        for k in range(len(a)):
            best = k + np.argmax(np.abs(a[k:, k]))
            a[[k, best]] = a[[best, k]]
            dets[m] *= a[k, k] if best == k else -a[k, k]
            a[k + 1 :] -= np.outer(a[k + 1 :, k] / a[k, k], a[k])
    return dets


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("order", [1, 2, 4, 16, 24])
def test_a_right_kernel_passes_and_a_lost_sign_fails(tw, dtype, order):
    made = spec.normal((50, order, order), dtype=dtype, seed=order)
    dets = eliminate(tw.fill(made))
    assert tw.check_det(dets, made, accumulate=dtype).checked == 50
    dets[17] *= -1
    with pytest.raises(AssertionError, match=r"1 of 50 elements is wrong(.|\n)*\[17\]"):
        tw.check_det(dets, tw.fill(made), accumulate=dtype)


def test_a_narrower_kernel_than_was_promised_fails(tw):
    matrices = tw.normal((50, 8, 8), dtype="float64")
    dets = eliminate(matrices.astype("f4")).astype("f8")
    assert tw.compare_det(dets, matrices, accumulate="float32")
    assert tw.compare_det(dets, matrices, accumulate="float64").wrong == 50
    assert tw.compare_det(dets, matrices, accumulate="float64", sample=10).checked < 50


def test_edges(tw):
    def passes(det, matrix):
        return tw.compare_det(np.float32(det), np.float32(matrix), accumulate="float32").wrong == 0

    singular = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert passes(0, singular) and passes(3e-6, singular) and not passes(0.1, singular)
    huge = 1e30 * np.diag([1, -1])
    assert passes(-np.inf, huge) and not passes(np.inf, huge) and not passes(-3e38, huge)
    assert passes(0, 1e-30 * np.eye(2)) and not passes(1e-40, 1e-30 * np.eye(2))
    assert passes(np.nan, [[np.nan]]) and not passes(1, [[np.nan]]) and not passes(np.nan, [[1]])
    assert passes(1, np.zeros((0, 0))) and not passes(0, np.zeros((0, 0)))
    assert tw.compare_det(
        np.float64(np.inf), 1e300 * np.eye(40), accumulate="float64", allow_weak=True
    )


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_a_determinant_past_float64_is_judged_at_every_order(tw, dtype, order):
    matrix = (1e200 * (np.eye(order) + 0.25)).astype(dtype)
    for det in (np.inf, -np.inf, 0, 1e308, np.nan):
        verdict = tw.compare_det(np.array(det, dtype), matrix, accumulate=dtype)
        assert "no_bound" not in verdict.notes
        assert verdict.wrong == (det != np.inf)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_only_an_infinite_entry_excuses_an_infinity(tw, dtype):
    def passes(det, entry):
        matrix = np.array([[2, 1], [1, entry]], dtype)
        return tw.compare_det(np.array(det, dtype), matrix, accumulate=dtype).wrong == 0

    assert passes(np.nan, np.nan) and not passes(np.inf, np.nan)
    assert passes(np.nan, np.inf) and passes(np.inf, np.inf) and not passes(1, np.inf)


def test_a_determinant_too_large_to_print_is_reported_as_infinite(tw):
    verdict = tw.compare_det(np.float64(0), -1e300 * np.eye(21), accumulate="float64")
    assert not verdict.passed and "is 0, exact -inf," in verdict.text


def test_a_check_that_can_tell_little_fails(tw):
    hilbert = (1 / (np.arange(9)[:, None] + np.arange(9) + 1)).astype("f4")[None]
    with pytest.raises(AssertionError, match="too weak"):
        tw.check_det(eliminate(hilbert), hilbert, accumulate="float32")
    assert tw.check_det(eliminate(hilbert), hilbert, accumulate="float32", allow_weak=True).weak


@pytest.mark.parametrize(("order", "is_weak"), [(3, False), (8, False), (40, True)])
def test_a_singular_matrix_counts_only_if_a_regular_one_would_fail(tw, order, is_weak):
    regular = tw.normal((20, order, order)) / np.float32(order**0.5)
    singular = regular.copy()
    singular[:, -1] = singular[:, 0]
    verdict = tw.compare_det(np.zeros(20, "f4"), singular, accumulate="float32")
    assert verdict.wrong == 0 and verdict.weak == is_weak
    assert not tw.compare_det(eliminate(regular), singular, accumulate="float32")
    assert tw.compare_det(np.full(20, np.nan, "f4"), singular, accumulate="float32").wrong == 20


@pytest.mark.parametrize(
    ("actual", "matrices", "accumulate", "message"),
    [
        (1.0, np.ones((2, 3)), "float32", "square"),
        ([1.0], np.eye(2), "float32", "shape"),
        (1, np.eye(2), "float32", "int64"),
        (1.0, 1j * np.eye(2), "float32", "complex64"),
        (1.0, np.eye(2), "int32", "accumulate"),
    ],
)
def test_refusals(tw, actual, matrices, accumulate, message):
    with pytest.raises(ValueError, match=message):
        tw.check_det(np.array(actual), matrices, accumulate=accumulate)
