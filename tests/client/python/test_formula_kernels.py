"""Right kernels pass against a formula, however they and their hardware compute it."""

from pathlib import Path

import numpy as np
import pytest

from .test_check_kernels import TENSOR_CORES, cut, on_tensor_cores, operands

torch = pytest.importorskip("torch")
F = torch.nn.functional


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("data", ["normal", "outliers"])
def test_a_part_of_the_proof(local, monkeypatch, data):
    pytest.importorskip("onnxruntime")
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts/proofs")
    import formula_verdicts as proof

    score = proof.Score(local)
    for name in proof.CASES:
        for dtype in proof.DTYPES:
            score.add(name, dtype, data, ["onnxruntime"])
    assert score.holds() and not score.weak, str(score)


@pytest.mark.parametrize("unit", TENSOR_CORES)
@pytest.mark.parametrize("data", ["normal", "positive", "constant", "skewed", "up and down"])
def test_tensor_cores_with_scales_and_an_epilogue(local, unit, data):
    a, b = operands(data, 1024, TENSOR_CORES[unit][0])
    scales = normal(6, 1).exp() / 32, normal(7, seed=1).exp()

    def kernel(a, b):
        return F.softplus(torch.from_numpy(on_tensor_cores(unit, a, b)) * scales[0] * scales[1])

    def scales_first(a, b):
        return F.softplus((a.float() * scales[0]) @ (b.float() * scales[1]))

    def scales_last(a, b):
        return F.softplus(a.float() @ b.float() * scales[0] * scales[1])

    for reference in (scales_first, scales_last):
        local.check(kernel(a, b), reference, a, b, allow_weak=data == "up and down")
        assert local.compare(kernel(a[:, 128:], b[128:]), reference, a, b).wrong


@pytest.mark.parametrize("unit", ["V100", "A100", "H100", "TF32"])
def test_attention_on_tensor_cores(local, unit):
    is_tf32 = unit == "TF32"
    dtype = np.float32 if is_tf32 else TENSOR_CORES[unit][0]
    q, k, v = (normal(n, 64, seed=n).numpy().astype(dtype) for n in (8, 512, 513))
    v = abs(v[1:])

    def product(a, b):
        if is_tf32:
            return on_tensor_cores("A100", cut(a, 13, False), cut(b, 13, False))
        return on_tensor_cores(unit, a.astype(dtype), b)

    def kernel(scale):
        weights = np.exp(product(q, k.T) * np.float32(scale))
        return (product(weights, v) / weights.sum(1, keepdims=True)).astype(dtype)

    def reference(q, k, v):
        return (q.float() @ k.float().T / 8).softmax(-1) @ v.float()

    options = {"input_precision": "tf32" if is_tf32 else None}
    local.check(kernel(1 / 8), reference, q, k, v, **options)
    assert local.compare(kernel(1 / 7), reference, q, k, v, **options).wrong
    if is_tf32:
        assert "within_tf32" in local.compare(kernel(1 / 8), reference, q, k, v).notes


def test_the_gradient_of_attention_may_use_its_stored_result(local):
    dy, q, k, v = (normal(64, 48, 64, seed=seed).bfloat16() for seed in range(4))
    future = torch.ones(48, 48, dtype=torch.bool).triu(1)

    def weights(q, k):
        return (q.float() @ k.float().mT / 8).masked_fill(future, -torch.inf).softmax(-1)

    def kernel(stored):
        p = weights(q, k)
        result = (p.bfloat16().float() @ v.float()).to(stored).float()
        ds = p * (dy.float() @ v.float().mT - (dy * result).sum(-1, keepdim=True))
        return (ds.bfloat16().float() @ k.float() / 8).bfloat16()

    def reference(q):
        result = weights(q.requires_grad_(), k).masked_fill(future, 0) @ v.float()
        return torch.autograd.grad(result, q, dy.float())[0]

    local.check(kernel(torch.bfloat16), reference, q)
    assert local.compare(kernel(torch.float8_e5m2), reference, q).wrong


@pytest.mark.parametrize(
    "step",
    [
        lambda state, x, gate: state * 0.9993 + x,
        lambda state, x, gate: x + gate.sigmoid() * state,
        lambda state, x, gate: x + torch.diag(gate.sigmoid()) @ state,
    ],
    ids=["a number", "a tensor", "a matrix"],
)
def test_the_rounding_of_a_decay_adds_up_over_a_long_loop(local, step):
    x, gate = 1 + normal(1000, 16).abs(), 7 + normal(16, seed=1) / 4

    def loop(x, gate):
        state = torch.zeros(16)
        for row in x:
            state = step(state, row, gate)
        return state

    local.check(loop(x, gate), loop, x, gate)
    assert local.compare(loop(x[1:], gate), loop, x, gate).wrong == 16
