"""Determinants of well-known hard matrices, as given and with rows and columns in random units."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

ORDERS = [6, 12, 30, 60]


def wright(intervals):
    """Multiple shooting for y' = M y (Wright, SIAM J. Sci. Comput. 14, 1993)."""
    step = scipy.linalg.expm(0.3 * np.array([[-1 / 6, 1], [1, -1 / 6]]))
    matrix = np.eye(2 * intervals + 2) - np.kron(np.eye(intervals + 1, k=-1), step)
    matrix[:2, -2:] = np.eye(2)
    return matrix


def foster(order):
    """A boundary-value problem as a Volterra equation (Foster, SIAM J. Matrix Anal. 15, 1994)."""
    step, c = 40 / (order - 1), 6
    weights = step * (np.tri(order) - np.eye(order) / 2)
    weights[:, 0] /= 2
    weights[0] = 0
    matrix = np.eye(order) - weights
    matrix[:, -1] -= 1 / c
    return matrix


def matrices(order):
    random = np.random.default_rng(order)
    values = random.standard_normal(order)
    yield "Wright", wright(order)
    yield "Foster", foster(order)
    # With a second dense column, the growth cancels.
    yield "Wright, bordered", np.c_[wright(order)[:, :-3], random.random((2 * order + 2, 3))]
    yield "Foster, bordered", np.c_[foster(order)[:, :-2], random.random((order, 2))]
    yield "circulant", scipy.linalg.circulant(values)
    yield "companion", scipy.linalg.companion(values)
    yield "fiedler", scipy.linalg.fiedler(values)
    yield "fiedler_companion", scipy.linalg.fiedler_companion(values)
    yield "hadamard", scipy.linalg.hadamard(1 << order.bit_length() - 1)
    yield "hankel", scipy.linalg.hankel(values)
    yield "helmert", scipy.linalg.helmert(order, full=True)
    yield "leslie", scipy.linalg.leslie(values**2, random.random(order - 1))
    yield "toeplitz", scipy.linalg.toeplitz(0.999 ** np.arange(order))
    yield "orthogonal", scipy.stats.ortho_group.rvs(order, random_state=random)
    if order <= 32:
        yield "hilbert", scipy.linalg.hilbert(order)
        yield "invhilbert", scipy.linalg.invhilbert(order)
        yield "pascal", scipy.linalg.pascal(order)
        yield "invpascal", scipy.linalg.invpascal(order)
        yield "vander", np.vander(np.arange(1.0, order + 1))


def relative_error(sign, log, truth):
    return abs(sign * truth.sign * math.exp(min(log - truth.log_abs_det, 9)) - 1)


@pytest.mark.parametrize("order", ORDERS)
def test_an_answer_is_right_or_with_exact_off_warned_of(local, order):
    random = np.random.default_rng(0)
    for name, given in matrices(order):
        units = 2.0 ** random.integers(-30, 30, (2, len(given)))
        for matrix in (given.astype(float), given.astype(float) * np.outer(*units)):
            truth = local.determinants(matrix, exact=True)
            assert relative_error(*local.slogdet(matrix), truth) <= 1e-6, name
            floating = local.determinants(matrix, exact=False)
            if all(warning.kind != "ill_conditioned" for warning in floating.warnings):
                assert relative_error(floating.sign, floating.log_abs_det, truth) <= 1e-6, name


def kernels(matrix):
    """PyTorch's and SciPy's determinants, in the matrix's own precision."""
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(matrix)
    sign, log = torch.linalg.slogdet(tensor)
    # Their products of pivots can overflow on the way, so the logarithms stand in for large ones.
    dets = [(sign * log.exp()).numpy()]
    if len(matrix) <= 12:
        dets += [torch.linalg.det(tensor).numpy(), np.array(scipy.linalg.det(matrix), matrix.dtype)]
    return dets


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", ORDERS)
def test_no_determinant_of_a_real_kernel_is_called_wrong(local, order, dtype):
    for name, given in matrices(order):
        if np.abs(given).max() <= np.finfo(dtype).max:
            matrix = given.astype(dtype)
            for det in kernels(matrix):
                assert not local.compare_det(det, matrix, accumulate=dtype).wrong, name


@pytest.mark.parametrize("order", [2, 4, 16])
def test_a_kernel_that_reads_its_input_as_float16_is_caught(local, order):
    batch = np.random.default_rng(order).standard_normal((40, order, order), "f4")
    assert local.check_det(kernels(batch)[0], batch, accumulate="float32")
    narrowed = kernels(batch.astype("f2").astype("f4"))[0]
    assert local.compare_det(narrowed, batch, accumulate="float32").wrong > len(batch) / 2
