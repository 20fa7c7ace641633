"""`check` against a reference function: what it follows, what it leaves alone, and what it says."""

import itertools
import math
import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional


def normal(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def attention(q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    return scores.masked_fill(future, -math.inf).softmax(-1) @ v


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_a_fused_kernel_passes_and_one_with_the_wrong_scale_fails(tw, dtype):
    inputs = [normal(2, 3, 200, 32, dtype=dtype, seed=seed) for seed in range(3)]
    tw.check(F.scaled_dot_product_attention(*inputs, is_causal=True), attention, *inputs)
    wrong = F.scaled_dot_product_attention(*inputs, is_causal=True, scale=36**-0.5)
    with pytest.raises(AssertionError, match="worst"):
        tw.check(wrong, attention, *inputs)


def test_inputs_may_be_arrays_specs_and_captured_tensors(tw):
    x, w = tw.spec.normal((9, 300), seed=1), np.linspace(-1, 1, 300, dtype="f4")
    bias = normal(9)
    y = tw.fill(x) @ w + bias.numpy()
    tw.check(y, lambda x, w: x @ w + bias, x, w)
    assert tw.compare(y, lambda x, w: x @ w - bias, x, w).wrong == 9


def test_a_module_is_a_reference_and_keeps_its_state(local):
    torch.manual_seed(0)
    net = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU(inplace=True)
    )
    x = normal(4, 3, 20, 20)
    y = net(x)
    before = {name: value.clone() for name, value in net.state_dict().items()}
    local.check(y, net, x)
    assert all(torch.equal(value, net.state_dict()[name]) for name, value in before.items())
    assert local.compare(y, net.eval(), x).wrong


def test_the_reference_runs_once_and_its_writes_are_undone(local):
    calls, cache, x = [], normal(4, 6), normal(6, seed=1)

    def append(x):
        calls.append(1)
        old = cache[2] * 2
        cache[2] = x.mul_(3)
        return old + cache.sum(0), cache

    after = torch.cat([cache[:2], 3 * x[None], cache[3:]])
    local.check((2 * cache[2] + after.sum(0), after), append, x)
    assert len(calls) == 1
    assert torch.equal(cache, normal(4, 6)) and torch.equal(x, normal(6, seed=1))


@pytest.mark.parametrize("seed", range(20))
def test_updates_of_slices_that_may_overlap(local, seed):
    draw = random.Random(seed)
    height, width = draw.choice([1, 2, 3]), draw.choice([2, 3, 4])
    # Even seeds keep to a grid.
    rows, columns = (range(0, 12 - n + 1, 1 if seed % 2 else n) for n in (height, width))
    corners = [(draw.choice(rows), draw.choice(columns)) for _ in range(40)]

    def update(x):
        y = x * 3
        slices = [y[i : i + height, j : j + width] for i, j in corners]
        for source, target in itertools.pairwise(slices):
            target += source.sin()
        return y

    x = normal(12, 12 + seed % 3).double()
    local.check(update(x), update, x)
    assert local.compare(update(x) + 1e-6, update, x).wrong == x.numel()


@pytest.mark.parametrize("axis", [0, 1])
def test_a_tensor_of_very_many_pieces(local, axis):
    x = normal(1100, 6).movedim(0, axis).contiguous()

    def joined(x):
        return torch.cat([2 * piece for piece in x.split(1, axis)], axis)

    def written(x):  # With a gap, and with a piece that is written again.
        y = 3 * x
        for k in [*range(700), *range(701, 1100), 5]:
            y.select(axis, k).copy_(2 * x.select(axis, k - (k == 5)))
        return y

    local.check(2 * x, joined, x)
    local.check(written(x), written, x)
    assert local.compare(2 * x, written, x).wrong == 12


def test_a_recurrence_in_place_does_not_copy_its_tensor_at_each_step(local):
    def recurrence(x):
        y = x.clone()
        for t in range(1, x.shape[1]):
            y[:, t] += y[:, t - 1] / 2
        return y

    from tensorwell._tracing.reference import trace

    x = normal(2, 50, 4)
    assert [node.op for node in trace(x, recurrence, [x]).formula.nodes].count("overwrite") == 1
    local.check(recurrence(x), recurrence, x)


def test_backward_leaves_no_gradient_on_the_callers_tensors(local):
    x, w = normal(5).requires_grad_(), normal(5, seed=1).requires_grad_()
    kept = x * x  # Autograd would refuse it if it saw a write to x.

    def gradient(x):
        (x.tanh() * w).sum().backward()
        return x.grad, w.grad

    local.check((w * (1 - x.tanh() ** 2), x.tanh()), gradient, x)
    assert x.grad is None and w.grad is None
    kept.sum().backward()


def test_inference_mode_changes_nothing(local):
    x, w = normal(3, 4, 50), normal(6, 50, seed=1)
    with torch.inference_mode():
        local.check(F.linear(x, w).softmax(1), lambda x: F.linear(x, w).softmax(1), x)
        assert local.compare(F.linear(x, w), lambda x: F.linear(x, w).softmax(1), x).wrong


def test_an_additive_mask_of_the_least_float_is_exact(local):
    scores, keep = normal(4, 8, dtype=torch.bfloat16), torch.arange(8) < 5

    def masked(scores):
        return (scores + (1 - keep.to(scores.dtype)) * torch.finfo(scores.dtype).min).softmax(-1)

    local.check(F.pad(scores[:, :5].softmax(-1), (0, 3)), masked, scores)


def test_each_result_has_its_name_and_its_verdict(local):
    x = normal(6, 40)

    def stats(x):
        return {"mean": x.mean(1), "var": x.var(1)}

    verdict = local.compare({"var": x.var(1, correction=0), "mean": x.mean(1)}, stats, x)
    assert not verdict and verdict.wrong == 6 and verdict.total == 12
    assert [(r.result, r.passed) for r in verdict.results] == [
        ("result['var']", False),
        ("result['mean']", True),
    ]
    assert "result['var']" in verdict.text.splitlines()[0]
    local.check((None, x.var(1)), lambda x: (x.mean(1), x.var(1)), x)
    with pytest.raises(ValueError, match="1 results and the reference 2"):
        local.check(x.mean(1), stats, x)
    with pytest.raises(ValueError, match=r"has shape \[40\], but should have \[6\]"):
        local.check(x.mean(0), lambda x: x.mean(1), x)


class TestAFailureSaysWhatWouldPass:
    def test_tf32(self, local):
        a, b = normal(16, 4096), normal(4096, 16, seed=1)
        cut = ((x.view(torch.int32) & ~0x1FFF).view(torch.float32) for x in (a, b))
        y = torch.matmul(*cut).relu()
        assert "within_tf32" in local.compare(y, lambda a, b: (a @ b).relu(), a, b).notes
        local.check(y, lambda a, b: (a @ b).relu(), a, b, input_precision="tf32")

    def test_rounding_where_the_reference_does_not(self, local):
        x = normal(8, 64, dtype=torch.bfloat16)

        def reference(x):
            return F.layer_norm(x, [64])

        centred = x - x.mean(-1, keepdim=True)
        y = centred * (centred.square().mean(-1, keepdim=True) + 1e-5).rsqrt()
        assert "within_rounding_everywhere" in local.compare(y, reference, x).notes
        local.check(y, reference, x, rounding="everywhere")

    def test_partial_sums_in_16_bits_are_not_taken_for_tf32(self, local):
        a, b = normal(16, 64).half().abs(), normal(64, 16, seed=1).half().abs()
        y = a[:, :32] @ b[:32] + a[:, 32:] @ b[32:]
        assert list(local.compare(y, torch.matmul, a, b).notes) == ["within_rounding_everywhere"]

    def test_flushing(self, local):
        x = (normal(64) * 1e-4).half()
        y = torch.where((x / 2).abs() < torch.finfo(x.dtype).tiny, 0, x / 2)
        assert "flushed_to_zero" in local.compare(y, lambda x: x / 2, x).notes
        local.check(y, lambda x: x / 2, x, flush_to_zero=True)

    def test_nothing_for_a_real_fault(self, local):
        x = normal(8, 64, dtype=torch.bfloat16)
        assert not local.compare(x.softmax(0), lambda x: x.softmax(1), x).notes

    def test_a_number_that_left_the_formula(self, local):
        x = normal(1000)
        verdict = local.compare(x, lambda x: x / x.sum().item(), x)
        assert f'{__file__}", line' in verdict.text

    def test_a_top_k_in_any_order(self, local):
        x = normal(50)
        verdict = local.compare(x.topk(4)[0].flip(0), lambda x: x.topk(4, sorted=False)[0], x)
        assert "any order" in verdict.text and f'{__file__}", line' in verdict.text


class TestNoEmptyPass:
    def test_a_result_that_is_nan_throughout(self, local):
        x = torch.zeros(4, 4)
        assert not local.compare(x / x, lambda x: x / x, x)
        local.check(x / x, lambda x: x / x, x, allow_weak=True)

    def test_a_kernel_cannot_pick_its_own_tolerance(self, local):
        x = normal(50)
        assert not local.compare(x.exp().bfloat16(), torch.exp, x)
        local.check(x.exp().bfloat16(), lambda x: x.exp().bfloat16(), x)
        x = x.bfloat16()
        local.check(x.exp(), lambda x: x.float().exp(), x)
        local.check(x.float().exp(), lambda x: x.double().exp(), x)

    @pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.float8_e4m3fn], ids=str)
    def test_only_a_narrow_float_input_excuses_a_narrow_result(self, local, dtype):
        x, mask = normal(50), (normal(50, seed=1) > 0).to(dtype)
        verdict = local.compare((x * mask.float()).bfloat16(), lambda: x * mask.float())
        assert verdict.passed == dtype.is_floating_point

    @pytest.mark.parametrize("ties", [89, 90])
    def test_integers_and_bools_that_are_nearly_all_ties(self, local, ties):
        x = torch.ones(100, 2)
        x[ties:, 1] = 2
        for reference in (lambda x: x.argmax(1), lambda x: x[:, 0] * 0.7 < x[:, 1] * 0.7):
            verdict = local.compare(reference(x), reference, x)
            assert verdict.notes == {"no_bound": ties} and verdict.passed == (ties < 90)


class TestAFinalCast:
    @staticmethod
    def cut(x, carry=0):
        return ((x.view(torch.int32) + carry) & ~0xFFFF).view(torch.float32)

    @pytest.mark.parametrize("options", [{}, {"rounding": "fused"}, {"flush_to_zero": True}])
    def test_of_an_input_must_round_to_nearest_even(self, local, options):
        x = normal(20, 50)
        x[0, 0] = 1 + 2**-8

        def wrong(y):
            return local.compare(y.T, lambda x: x.T.bfloat16().float(), x, **options).wrong

        assert wrong(x.bfloat16().float()) == 0
        assert wrong(self.cut(x, carry=0x8000)) == 1
        assert wrong(self.cut(x)) > 400 and wrong(x) > 990
        assert local.compare(x.double(), lambda x: x.bfloat16().double(), x, **options).wrong

    def test_of_a_computed_value_may_be_skipped_but_not_truncate(self, local):
        x = normal(1000)
        for reference in (lambda x: x.exp().bfloat16().float(), lambda x: x.exp().bfloat16()):
            local.check(x.exp().bfloat16().float(), reference, x)
            local.check(x.exp(), reference, x)
            assert local.compare(self.cut(x.exp()), reference, x).wrong > 400

    def test_of_float64_may_round_twice(self, local):
        x = torch.tensor([1 + 2**-8 + 2**-40], dtype=torch.float64)
        for y in (1, 1 + 2**-7):
            local.check(torch.tensor([y]).bfloat16(), lambda x: x.bfloat16(), x)
        assert local.compare(torch.ones(1).bfloat16(), lambda x: x.bfloat16(), x + 2**-16).wrong

    def test_that_only_widens_allows_nothing(self, local):
        x = normal(100, dtype=torch.bfloat16).abs()
        assert local.compare(x.float() * 1.001, lambda x: x.abs().float(), x).wrong == 100


def test_a_token_that_may_go_to_either_expert_is_unjudged(local):
    x, logits = normal(20, 8), normal(20, 4, seed=1)
    logits[7] = torch.tensor([0.0, 3, 3, 1])

    def route(x, logits):
        out, chosen = torch.zeros_like(x), logits.softmax(-1).argmax(-1)
        for expert in range(4):
            out[chosen == expert] += x[chosen == expert] * (expert + 1)
        return out

    chosen = logits.argmax(-1)
    chosen[7] = 2
    assert local.check(x * (chosen[:, None] + 1), route, x, logits).notes == {"no_bound": 8}
    chosen[8] = (chosen[8] + 1) % 4
    assert local.compare(x * (chosen[:, None] + 1), route, x, logits).wrong == 8


def test_a_quantiser_to_float8(local):
    x = normal(16, 256, dtype=torch.bfloat16)

    def quantise(x):
        scale = x.float().abs().amax(-1, keepdim=True) / 448
        return (x / scale).to(torch.float8_e4m3fn), scale

    top = x.float().abs().amax(-1, keepdim=True)
    local.check(((x * (448 / top)).to(torch.float8_e4m3fn), top / 448), quantise, x)
    assert local.compare(((x * (440 / top)).to(torch.float8_e4m3fn), None), quantise, x).wrong


def test_a_row_of_zeros_may_have_any_codes(local):
    x = normal(4, 64)
    x[2] = 0

    def quantise(x, rounded=torch.round):
        return rounded(x / (x.abs().amax(-1, keepdim=True) / 127)).to(torch.int8)

    assert local.check(quantise(x), quantise, x).notes == {"no_bound": 64}
    assert local.compare(quantise(x, torch.floor), quantise, x).wrong


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_split_into_high_and_low_parts_is_really_rounded(local, dtype):
    a, b = normal(8, 64), normal(8, 64, seed=1).T

    def split(x):
        high = x.to(dtype)
        return high.float(), (x - high.float()).to(dtype).float()

    def product(a, b, last=1):
        (a_high, a_low), (b_high, b_low) = split(a), split(b)
        return a_high @ b_high + a_high @ b_low + last * a_low @ b_high

    local.check(split(b), split, b)
    assert local.compare((None, 0 * b), split, b).wrong > 0.9 * b.numel()
    local.check(product(a, b), product, a, b)
    assert local.compare(product(a, b, last=0), product, a, b).wrong > 32


STEPS = torch.arange(500.0)


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        (lambda: torch.arange(1, 5.995, 0.01), lambda n: 1 + STEPS * (4.99 / n)),
        (lambda: torch.linspace(-1, 1, 500), lambda n: STEPS * (2 / n) - 1),
        (lambda: torch.logspace(0, -4, 500), lambda n: (STEPS * (-4 * math.log(10) / n)).exp()),
        (lambda: torch.hann_window(500, False), lambda n: (STEPS * (math.pi / n)).sin() ** 2),
    ],
)
def test_a_kernel_may_compute_a_range_in_its_own_way(local, reference, kernel):
    local.check(kernel(499), reference)
    assert local.compare(kernel(500), reference).wrong > 450


def test_a_quotient_may_round_up_to_a_whole_number_but_not_leave_one(local):
    a, b = torch.tensor([1.0, 6.0]), torch.tensor([0.1, 3.0])

    def quotient(a, b):
        return a.div(b, rounding_mode="trunc")

    local.check(torch.tensor([10.0, 2.0]), quotient, a, b)
    local.check(torch.tensor([9.0, 2.0]), quotient, a, b)
    assert local.compare(torch.tensor([10.0, 1.0]), quotient, a, b).wrong == 1


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_float64_beyond_the_range_of_float32_is_no_false_alarm(local, scale):
    x = normal(8, 300).double() * scale
    for reference in (lambda x: x.sum(-1), lambda x: x[:, 0] * 0.1 / 0.7):
        assert not local.compare(reference(x), reference, x).wrong


def test_garbage_in_an_index_is_wrong(local):
    x = normal(4, 9)
    garbage = x.argmax(-1).index_fill(0, torch.tensor(2), -(2**62))
    assert local.compare(garbage, lambda x: x.argmax(-1), x).worst.index == (2,)


def test_a_quantiser_that_works_on_the_bits_of_its_scales(local):
    x = normal(16, 4, 32) * 100

    def quantise(x):
        scales = x.abs().amax(-1, keepdim=True) / 448
        scales.view(torch.int32).add_(0x7FFFFF).bitwise_and_(0x7F800000)
        exponents = (scales.view(torch.int32) >> 23).to(torch.uint8)
        return (x / scales).to(torch.float8_e4m3fn).view(torch.uint8), exponents.view(-1).view(
            torch.int32
        )

    def kernel(rounded):
        powers = rounded((x.abs().amax(-1, keepdim=True) / 448).log2())
        codes = (x / powers.exp2()).to(torch.float8_e4m3fn)
        return codes.view(torch.uint8), (powers + 127).byte().view(-1).view(torch.int32)

    assert not local.check(kernel(torch.ceil), quantise, x).notes
    assert all(result.wrong for result in local.compare(kernel(torch.round), quantise, x).results)


def test_the_bytes_of_a_rounded_value(local):
    x = normal(200)
    local.check((x * 3).view(torch.int8)[3::4], lambda x: (x * 3).view(torch.int8)[3::4], x)
    assert local.compare(
        x.view(torch.int8)[3::4], lambda x: (x * 3).view(torch.int8)[3::4], x
    ).wrong


def test_a_grouped_product_and_an_lstm_in_float32(local):
    x, w, ends = normal(10, 16), normal(3, 16, 8, seed=1), torch.tensor([4, 4, 10]).int()
    y = torch.cat([x[:4] @ w[0], x[4:] @ w[2]])
    local.check(y, lambda x: torch._grouped_mm(x, w, ends), x)
    assert local.compare(x @ w[2], lambda x: torch._grouped_mm(x, w, ends), x).wrong == 32
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(16, 8)
    local.check(lstm(x[:, None]), lstm, x[:, None])


@pytest.mark.parametrize(
    ("reference", "named"),
    [
        (lambda x: torch.linalg.eigvalsh(x) * 2, "eigh"),
        (lambda x: torch.from_numpy(np.exp(x.numpy())), "NumPy"),
        (lambda x: torch.from_dlpack(np.exp(np.from_dlpack(x))), "NumPy"),
        (lambda x: (x * 3).view(torch.int64) + 1, "bits"),
        (lambda x: (x * 3).cummax(0).indices, "cummax"),
    ],
)
def test_what_it_cannot_follow_is_named_with_the_line(local, reference, named):
    x = normal(4, 4)
    with pytest.raises(NotImplementedError, match=named) as refusal:
        local.check(x, reference, x)
    assert f'{__file__}", line {reference.__code__.co_firstlineno}' in str(refusal.value)


def test_a_weight_larger_than_a_request(tw):
    x, w = normal(2, 4096), normal(4200, 4096, seed=1)
    verdict = tw.check(F.silu(F.linear(x, w)), lambda x: F.silu(x @ w.T), x, sample=64)
    assert verdict.checked == 64
