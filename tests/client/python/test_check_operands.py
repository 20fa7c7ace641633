"""Operands of a check may be larger than a request."""

import pickle

import numpy as np
import pytest

import tensorwell
from tensorwell import Spec, spec

F32 = {"accumulate": "float32"}
RANDOM = np.random.default_rng(0)
X, W = RANDOM.standard_normal((3, 1024), "f4"), RANDOM.standard_normal((1024, 700), "f4")


@pytest.fixture(params=["remote", "local"])
def limited(request, monkeypatch):
    """Makes a client whose engine takes requests of 2 MiB, with so much memory."""

    def make(memory="1GiB"):
        monkeypatch.setenv("TENSORWELL_MAX_REQUEST_BYTES", "2MiB")
        monkeypatch.setenv("TENSORWELL_MAX_MEMORY_BYTES", memory)
        if request.param == "local":
            return tensorwell.Client.in_process()
        server = tensorwell.LocalServer()
        request.addfinalizer(server.stop)
        return tensorwell.Client(server.address)

    make.is_local = request.param == "local"
    return make


def test_operands_at_any_depth(limited):
    tw = limited()
    codes = RANDOM.integers(-8, 8, W.shape, "i1")
    zeros = RANDOM.standard_normal(W.shape, "f4")
    weights = spec.dequantize(codes, W, zeros)
    y = X @ ((codes - zeros.astype("f8")) * W).astype("f4")
    tw.check(y, X @ weights, **F32)
    y[1, 699] += 0.1
    assert tw.compare(y, X @ weights, **F32).worst.index == (1, 699)


def test_a_reference_may_have_many_small_inputs(limited):
    torch = pytest.importorskip("torch")
    rows = [torch.tensor(row) for row in (*W.T, np.ones(0, "f4"))]
    y = torch.cat(rows)
    y[-1] += 1
    assert limited().compare(y, lambda *parts: torch.cat(parts), *rows).wrong == 1


def test_matrices_and_probabilities(limited):
    tw = limited()
    matrices = W.reshape(-1, 16, 16)
    tw.check_det(np.linalg.det(matrices), matrices, accumulate="float32")
    coins = spec.bernoulli(p=(W > 0).astype("f4"), dtype="bool", seed=0)
    tw.check(W > 0, coins)
    tw.check((W > 0).T, spec.rearrange(coins, axes=[1, 0]))


def test_only_a_server_counts_them_against_its_memory(limited):
    tw, large = limited("16MiB"), np.ones(5 << 20, "f4")
    if limited.is_local:
        tw.check(large, spec.rearrange(large))
    else:
        with pytest.raises(ValueError, match="--max-memory-bytes"):
            tw.check(large, spec.rearrange(large))


def test_a_spec_of_large_arrays_is_a_value_like_any_other(local):
    weights = W.copy()
    product = spec.product(X, spec.rearrange(weights))
    weights[:] = 0
    for copy in (product, Spec.from_json(product.to_json()), pickle.loads(pickle.dumps(product))):
        assert copy == product != spec.product(X, spec.rearrange(weights))
        local.check(X @ W, copy, **F32)
    np.testing.assert_allclose(local.fill(product), X @ W, atol=1e-3)
