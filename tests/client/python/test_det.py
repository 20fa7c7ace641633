import math

import numpy as np
import pytest

from tensorwell import DetWarning, spec


def test_one_matrix_gives_scalars(tw):
    assert tw.det([[14, 2], [10, 0]]) == -20
    assert isinstance(tw.det(np.eye(2)), np.float64)
    sign, logabsdet = tw.slogdet([[1.0, 2.0], [3.0, 4.0]])
    assert (sign, logabsdet) == (-1, pytest.approx(math.log(2)))


def log_det_error_bound(matrices):
    """For LU in any order of operations: see tests/core/det/error_bounds.h."""
    order = matrices.shape[-1]
    # Elimination at most doubles the entries at each step, and these normal matrices stay far
    # below that. An entry of |L| |U| is a sum of `order` such entries at most.
    growth = min(2.0 ** (order - 1), 16)
    factors = order * growth * np.abs(matrices).max((-2, -1), initial=0)
    return order * 2.0**-52 * factors * np.abs(np.linalg.inv(matrices)).sum((-2, -1))


@pytest.mark.parametrize("shape", [(2, 3, 4, 4), (0, 3, 3), (2, 0, 0), (150_000, 2, 2), (400, 400)])
def test_slogdet_agrees_with_numpy(tw, shape):
    matrices = np.random.default_rng(0).normal(size=shape)
    got, (sign, logabsdet) = tw.slogdet(matrices), np.linalg.slogdet(matrices)
    assert np.array_equal(got.sign, sign)
    # Both sides eliminate, and both round their logarithms.
    bound = 2 * log_det_error_bound(matrices) + shape[-1] * 2.0**-50 * (1 + np.abs(logabsdet))
    assert np.all(bound < 1e-3)
    assert np.shape(got.logabsdet) == np.shape(logabsdet)
    assert np.all(np.abs(got.logabsdet - logabsdet) <= bound)


def test_layout_does_not_matter(tw):
    matrices = np.arange(18, dtype=np.int32).reshape(2, 3, 3) ** 2
    for view in (np.asfortranarray(matrices), matrices.astype(">i4"), matrices.swapaxes(1, 2)):
        assert tw.det(view).tolist() == [-216, -216]


def test_exact_answers_are_python_integers_of_any_length(tw):
    answers = tw.determinants(np.eye(240, dtype=np.int64) * 2**62)
    assert answers.exact == 2 ** (62 * 240)
    assert answers.det == np.inf
    assert tw.determinants(np.ones((2, 1, 1), bool)).exact.tolist() == [1, 1]


def test_options(tw):
    plain = tw.determinants(np.eye(2, dtype=int), exact=False)
    assert (plain.exact, plain.rcond) == (None, None)
    assert tw.determinants(np.diag([1.0, 0.25]), rcond=True).rcond == pytest.approx(0.25)
    nearly_singular = [[1 + 2.0**-30, 1], [1, 1 - 2.0**-30]]
    assert tw.det(nearly_singular, exact=True) == -(2.0**-60)


def test_warnings_count_matrices_across_responses(tw):
    matrices = np.tile(np.eye(2), (200_000, 1, 1))
    assert tw.determinants(matrices[:3], rcond=True).warnings == ()
    matrices[[7, 199_999], 0, 0] = np.nan
    matrices[100_000] *= 1e200
    # The relative error is about 2.2e-16 times the condition number.
    matrices[9], matrices[150_000] = [[1, 1], [1, 1 + 2.0**-35]], [[1, 1], [1, 1 + 2.0**-41]]
    matrices[11, 0, 0] = 1e-13  # A row in other units is no trouble.
    with pytest.warns(RuntimeWarning, match=r"1 of the matrices, first \[100000\]"):
        assert tw.det(matrices)[[9, 150_000]].tolist() == [2.0**-35, 2.0**-41]
    assert sorted(tw.determinants(matrices, exact=False).warnings, key=lambda w: w.first) == [
        DetWarning("not_finite", first=7, count=2, digits=0),
        DetWarning("ill_conditioned", first=9, count=2, digits=2, condition=pytest.approx(2.0**43)),
        DetWarning("out_of_range", first=100_000, count=1, digits=0),
    ]


def test_an_answer_that_may_lack_six_digits_is_exact_or_warned_of(tw, recwarn):
    singular = np.arange(1.0, 10).reshape(3, 3)
    assert tw.det(singular) == 0 and tw.slogdet(singular) == (0, -np.inf)
    assert tw.det(singular, exact=False) != 0
    assert not recwarn
    for call in (tw.det, tw.slogdet):
        with pytest.warns(RuntimeWarning, match=r"1 of .*\[0, 1\].*complex") as caught:
            call([[np.eye(3), 1j * singular]])
        assert caught[0].filename == __file__
    large = np.random.default_rng(0).standard_normal((900, 900))
    large[-1] = large[0] + 1e-12 * large[-1]
    with pytest.warns(RuntimeWarning, match="the matrix is .*--max-exact-seconds"):
        tw.slogdet(large)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_a_determinant_past_the_range_is_warned_of(tw, size, recwarn):
    matrix = size * np.eye(3)
    assert tw.slogdet(matrix).logabsdet == pytest.approx(3 * math.log(size))
    assert tw.det(matrix, exact=False) in (0, np.inf) and not recwarn
    with pytest.warns(RuntimeWarning, match="overflows or underflows; slogdet"):
        tw.det(matrix)


def test_condition_and_rounding(tw):
    assert tw.determinants([[1e-9, 2e-9], [3, 4]], condition=True).condition == pytest.approx(10)
    assert tw.determinants(np.eye(2)).condition is None
    assert tw.det([[2**53 + 2**29 + 1]], round_to=np.float32) == 2**53 + 2**30
    with pytest.raises(ValueError, match="round_to"):
        tw.det(np.eye(2), round_to="int32")


def test_complex_matrices(tw):
    assert tw.det([[1j, 0], [0, 2]]) == 2j
    assert isinstance(tw.det([[1j]]), np.complex128)
    sign, logabsdet = tw.slogdet(np.array([1e300j * np.eye(3), np.zeros((3, 3))]))
    assert sign.tolist() == [-1j, 0]
    assert logabsdet.tolist() == [pytest.approx(900 * math.log(10)), -math.inf]
    assert tw.determinants(1e300j * np.eye(3)).det == complex(0, -math.inf)
    unitary = spec.matrix((3, 9, 9), "orthogonal", dtype="complex128")
    assert np.abs(tw.det(unitary)) == pytest.approx([1, 1, 1], rel=1e-12)
    with pytest.raises(ValueError, match="complex128"):
        tw.det([[1j]], exact=True)


def test_a_spec_is_generated_on_the_server(tw):
    made = spec.matrix((2, 5, 5), "integer", det=-7, dtype="int64")
    assert tw.det(made).tolist() == tw.det(tw.lazy(made)).tolist() == [-7, -7]


@pytest.mark.parametrize(
    ("matrices", "message"),
    [(np.ones((2, 3)), "square"), (np.ones(3), "shape"), (1.0, "shape")],
)
def test_bad_matrices(tw, matrices, message):
    with pytest.raises(ValueError, match=message):
        tw.det(matrices)


def test_lists_of_integers_are_never_rounded(tw):
    assert tw.determinants([[2**63 + 1, 1], [2**63, 1]]).exact == 1
    rows = [np.array([2**62 + 1, 2**62], np.uint64), np.array([-1, -1])]
    assert tw.determinants(rows).exact == -1
    assert tw.det([[2**63, 0], [0, 0.5]]) == 2.0**62
    for matrix in ([[2**63, -1], [0, 1]], [[2**64]]):
        with pytest.raises(ValueError, match="neither int64 nor uint64"):
            tw.determinants(matrix)


def test_an_integer_among_floats_is_not_rounded(tw):
    with pytest.raises(ValueError, match="9007199254740993 stands among floats"):
        tw.det([[2**53 + 1, 2**53], [1.0, 1]], exact=True)
    with pytest.raises(ValueError, match="stands among floats"):
        tw.det([np.array([2**53 + 1, 1]), [1.0, 2]])
