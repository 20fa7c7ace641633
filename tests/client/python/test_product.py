"""Products as Python makes them. Their values are tested against rationals elsewhere."""

import numpy as np
import pytest

import tensorwell
from tensorwell import spec


def small(shape, seed):
    return spec.uniform(shape, dtype="int8", low=-9, high=9, seed=seed)


def test_the_operator_takes_specs_and_arrays_on_either_side(tw):
    a, b = small((2, 3, 5), 1), small((5, 4), 2)
    wanted = tw.fill(a).astype(int) @ tw.fill(b)
    for product in (a @ b, a @ tw.fill(b), tw.fill(a) @ b, a @ tw.lazy(b)):
        assert isinstance(product, tensorwell.Spec) and product.shape == (2, 3, 4)
        result = tw.fill(product)
        assert result.dtype == np.int64 and np.array_equal(result, wanted)
    assert a @ b == spec.product(a, b)


def test_options(tw):
    a, b = tw.fill(small((3, 5), 1)), tw.fill(small((4, 5), 2))
    result = tw.product(a, b, transpose_b=True, absolute=True, dtype="float64")
    assert result.dtype == np.float64 and np.array_equal(result, abs(a) @ abs(b.T).astype(int))
    assert tw.product(a, b.T.astype("f2")).dtype == np.float32


@pytest.mark.parametrize("a, b", [((2, 0), (0, 3)), ((0, 2), (2, 3)), ((0, 2, 2), (1, 2, 3))])
def test_empty_operands(tw, a, b):
    result = tw.fill(spec.normal(a) @ spec.normal(b))
    assert result.shape == (np.ones(a) @ np.ones(b)).shape
    assert result.tobytes() == bytes(result.nbytes)


def test_a_corner_of_a_huge_product(tw):
    a, b = small((2**30, 64), 1), small((64, 2**30), 2)
    wanted = tw.lazy(a)[-2:].astype(int) @ tw.lazy(b)[:, :: 2**28]
    assert np.array_equal(tw.lazy(a @ b)[-2:, :: 2**28], wanted)


def test_in_process_factors_may_be_larger_than_a_servers_requests(local):
    a = local.integers((4200, 4096), -9, 9, dtype="float32")
    assert a.nbytes > 64 << 20
    assert np.array_equal(local.product(a, np.ones((4096, 1), "f4"))[:, 0], a.sum(1))


def test_determinants_of_products(tw):
    a, b = small((6, 3, 3), 1), small((6, 3, 3), 2)
    assert np.array_equal(tw.det(a @ b), tw.det(a) * tw.det(b))


@pytest.mark.parametrize(
    "product, words",
    [
        (spec.normal((2, 31)) @ spec.normal((47, 2)), "31 columns of a must match the 47 rows"),
        (spec.normal((2, 31)) @ spec.normal((47, 31)), "transpose_b"),
        (spec.normal(3) @ spec.normal((3, 2)), "two axes"),
        (spec.normal((2, 1, 1)) @ spec.normal((3, 1, 1)), "broadcast"),
        (spec.normal((1, 1)) @ spec.normal((1, 1), dtype="complex64"), "b must be real"),
        (spec.product([[1]], [[1]], dtype="bool"), "bool cannot hold"),
        (spec.normal((2**40, 1)) @ spec.normal((1, 2**40)), "2\\^63"),
        (spec.normal((1, 2**50)) @ spec.normal((2**50, 1)), "--max-terms"),
        (
            spec.ragged(spec.rearrange(small((2, 2), 1) @ small((2, 2), 2), view=[4]), "offsets"),
            "from a product",
        ),
    ],
)
def test_refusals(local, product, words):
    with pytest.raises(ValueError, match=words):
        local.fill(product)
