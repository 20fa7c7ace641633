"""Each operator's value against PyTorch's in float64, on random shapes and strides.

PyTorch's own result is the kernel. It must pass, and must fail once it is off by a millionth. In 16
bits it must pass too, where PyTorch rounds more than the result.
"""

import math
import random

import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
ROUNDS = 4
pytestmark = pytest.mark.filterwarnings("ignore:index_reduce")


class Draw:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.generator = torch.Generator().manual_seed(self.random.getrandbits(32))

    def n(self, least=2, most=6):
        return self.random.randint(least, most)

    def of(self, *choices):
        return self.random.choice(choices)

    def shape(self, least=1):
        return [self.n() for _ in range(self.n(least, 4))]

    def x(self, *shape):
        """Normal values, whose axes lie in memory in any order and with gaps."""
        shape = shape or self.shape()
        order = self.random.sample(range(len(shape)), len(shape))
        steps = [self.of(1, 1, 2) for _ in shape]
        whole = [shape[axis] * steps[axis] + 1 for axis in order]
        values = torch.randn(whole, dtype=torch.float64, generator=self.generator)
        values = values.permute([order.index(axis) for axis in range(len(shape))])
        return values[tuple(slice(1, None, step) for step in steps)]

    def pair(self):
        shape = self.shape()
        return self.x(*shape), self.x(
            *[self.of(1, n, n) for n in shape[self.n(0, len(shape) - 1) :]]
        )

    def ids(self, end, *shape):
        return torch.randint(end, shape, generator=self.generator)

    def dim(self, x):
        return self.n(-x.dim(), x.dim() - 1)


def unary(f, domain=lambda x: x):
    return lambda d: (f, domain(d.x()))


def binary(f):
    return lambda d: (f, *d.pair())


def along(f):
    def case(d):
        x = d.x()
        dim = d.dim(x)
        return lambda x: f(x, dim), x

    return case


def reducing(f):
    def case(d):
        x, keep = d.x(), d.of(False, True)
        dims = d.random.sample(range(x.dim()), d.n(1, x.dim()))
        return lambda x: f(x, dims, keepdim=keep), x

    return case


def convolution(transposed):
    def case(d):
        rank, groups, stride = d.n(1, 3), d.n(1, 3), d.n(1, 3)
        options = {"stride": stride, "padding": d.n(0, 2), "dilation": d.n(1, 2), "groups": groups}
        channels = (2 * groups, 3) if transposed else (3 * groups, 2)
        if transposed:
            options["output_padding"] = d.n(0, stride - 1)
        f = getattr(F, f"conv{'_transpose' * transposed}{rank}d")
        x = d.x(2, 2 * groups, *[d.n(5, 7) for _ in range(rank)])
        w = d.x(*channels, *[d.n(1, 3) for _ in range(rank)])
        return lambda x, w, b: f(x, w, b, **options), x, w, d.x(3 * groups)

    return case


def pooling(kind, *more):
    def case(d):
        rank = d.n(1, 3)
        options = {"stride": d.n(1, 3), "padding": d.n(0, 1), "ceil_mode": d.of(False, True)}
        options |= {name: d.of(*choices) for name, *choices in more if rank > 1}
        f, window = getattr(F, f"{kind}_pool{rank}d"), d.n(2, 3)
        return lambda x: f(x, window, **options), d.x(2, 2, *[d.n(5, 8) for _ in range(rank)])

    return case


def resampling(mode, rank, **options):
    def case(d):
        size = [d.n(2, 11) for _ in range(rank)]
        x = d.x(1, 2, *[d.n(3, 7) for _ in range(rank)])
        return lambda x: F.interpolate(x, size, mode=mode, **options), x

    return case


def indexed(f):
    """`f` gets x [5, 4, 3], indices below 3 in the shape [4, 2, 3], and values of that shape."""
    return lambda d: (f, d.x(5, 4, 3), d.ids(3, 4, 2, 3), d.x(4, 2, 3))


def on(f, *shapes):
    return lambda d: (f, *(d.x(*shape) for shape in shapes))


def writes_in_place(x, y):
    out = x.clone()
    out[1:, ::2] = y[1:, ::2].exp()
    out[0].mul_(3)
    out.t()[1:3] += out[:, 0]
    out[2, 1:4].zero_()
    out.diagonal().sub_(1)
    out[out > 1] = 0.25
    torch.add(out[3], out[1], out=out[4])
    return out


def recurrence(x, decay):
    states = torch.empty_like(x)
    for t in range(x.shape[1]):
        states[:, t] = x[:, t] + (decay.sigmoid() * states[:, t - 1] if t else 0)
    return states


def rotation(x, angles):
    turns = torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(torch.view_as_complex(x.contiguous()) * turns.conj()[None])


def experts(x, router, w):
    shares, chosen = (x @ router).softmax(-1).topk(2)
    out = torch.zeros_like(x)
    for expert in range(w.shape[0]):
        tokens, slots = torch.where(chosen == expert)
        out.index_add_(0, tokens, x[tokens] @ w[expert] * shares[tokens, slots, None])
    return out


def triangular_system(d):
    options = {name: d.of(False, True) for name in ("upper", "left", "unitriangular")}
    return (
        lambda a, b: torch.linalg.solve_triangular(a / 4 + torch.eye(5), b, **options),
        d.x(5, 5),
        d.x(2, 5, 5),
    )


def lstm(x, *weights):
    state = [x.new_zeros(1, 2, 2)] * 2
    return torch.lstm(x, state, [w.contiguous() for w in weights], False, 1, 0, True, False, False)[
        0
    ]


def dropout(x):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return torch.native_dropout(x * 3, 0.3, True)[0]


def optimizer_step(weight, gradient):
    weight = weight.clone().requires_grad_()
    weight.grad = gradient.clone()
    torch.optim.AdamW([weight], lr=0.1, foreach=True).step()
    return weight.detach()


SMOOTH = "abs neg exp exp2 expm1 sin cos tan atan sinh cosh tanh asinh erf erfc sigmoid square"
ACTIVATIONS = "relu gelu silu softplus elu leaky_relu hardswish mish logsigmoid softsign selu"
BINARY = "add sub mul div maximum minimum atan2 logaddexp hypot"
REDUCTIONS = "sum mean amax amin var std"
DIFFERENTIABLE = {
    **{name: unary(getattr(torch, name)) for name in SMOOTH.split()},
    **{name: unary(getattr(F, name)) for name in ACTIVATIONS.split()},
    **{
        name: unary(getattr(torch, name), lambda x: x.abs() + 1.1)
        for name in ["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acosh", "reciprocal"]
    },
    **{name: unary(getattr(torch, name), torch.tanh) for name in ["asin", "acos", "atanh"]},
    **{name: binary(getattr(torch, name)) for name in BINARY.split()},
    "add with alpha": binary(lambda a, b: torch.add(a, b, alpha=-0.3)),
    "pow": binary(lambda a, b: (a.abs() + 0.1) ** b + 2**a + a**3),
    "gelu by tanh": unary(lambda x: F.gelu(x, approximate="tanh")),
    "clamp": unary(lambda x: (x * 3).clamp(-2.7, 2.4)),
    "where": binary(lambda a, b: torch.where(a * 2 > b, a, b * 3)),
    "masked_fill": binary(lambda a, b: (a * 2).masked_fill(b * 2 < -1, 0.1)),
    **{name: reducing(getattr(torch, name)) for name in REDUCTIONS.split()},
    "logsumexp": reducing(torch.logsumexp),
    "norm": reducing(lambda x, dims, keepdim: torch.linalg.vector_norm(x, 2, dims, keepdim)),
    "var_mean": reducing(lambda x, dims, keepdim: sum(torch.var_mean(x, dims, keepdim=keepdim))),
    **{name: along(getattr(torch, name)) for name in ["softmax", "log_softmax", "cumsum"]},
    "max": along(lambda x, dim: (x * 3).max(dim).values),
    "sort": along(lambda x, dim: (x * 3).sort(dim, descending=True).values),
    "topk": along(lambda x, dim: (x * 3).topk(2, dim, largest=False).values),
    "median": along(lambda x, dim: (x * 3).median(dim).values),
    "flip": along(lambda x, dim: (x * 3).flip(dim)),
    "roll": along(lambda x, dim: (x * 3).roll(1, dim)),
    "cat": along(lambda x, dim: torch.cat([x * 3, x, x.exp()], dim)),
    "stack": along(lambda x, dim: torch.stack([x * 3, x], dim)),
    "repeat_interleave": along(lambda x, dim: (x * 3).repeat_interleave(2, dim)),
    "unfold": along(lambda x, dim: (x * 3).unfold(dim, 2, 1)),
    "normalize": along(lambda x, dim: F.normalize(x, dim=dim)),
    "repeat": on(lambda x: (x * 3).repeat(2, 1, 3), (4, 5)),
    "tril": on(lambda x: (x * 3).tril(1), (2, 4, 5)),
    "pad": on(lambda x: F.pad(x * 3, (1, -2, 0, 3), value=0.5), (2, 4, 5)),
    "reflect": on(lambda x: F.pad(x * 3, (1, 2, 0, 3), "reflect"), (1, 2, 4, 5)),
    "matmul": on(torch.matmul, (2, 1, 3, 70), (4, 70, 5)),
    "matrix times vector": on(lambda a, v: a @ v + v @ v, (3, 600), (600,)),
    "linear": on(F.linear, (2, 3, 7), (5, 7), (5,)),
    "baddbmm": on(lambda *x: torch.baddbmm(*x, beta=0.5, alpha=2), (1, 5), (2, 3, 4), (2, 4, 5)),
    "einsum": on(lambda a, b: torch.einsum("bhqd,bkhd->qbk", a, b), (2, 3, 4, 5), (2, 6, 3, 5)),
    "attention": on(
        lambda *x: F.scaled_dot_product_attention(*x, is_causal=True), *[(2, 3, 7, 4)] * 3
    ),
    "layer_norm": on(lambda x, w, b: F.layer_norm(x, (4, 5), w, b), (3, 4, 5), (4, 5), (4, 5)),
    "rms_norm": on(lambda x, w: F.rms_norm(x, (5,), w, 1e-6), (3, 4, 5), (5,)),
    "group_norm": on(lambda x, w, b: F.group_norm(x, 2, w, b), (3, 4, 5, 2), (4,), (4,)),
    "instance_norm": on(F.instance_norm, (3, 4, 5)),
    "batch_norm": on(lambda x, w: F.batch_norm(x, None, None, w, training=True), (3, 4, 5), (4,)),
    "conv": convolution(False),
    "conv_transpose": convolution(True),
    "max_pool": pooling("max", ("dilation", 1, 2)),
    "avg_pool": pooling("avg", ("count_include_pad", False, True), ("divisor_override", None, 5)),
    "adaptive_avg_pool": on(lambda x: F.adaptive_avg_pool2d(x, (3, 4)), (1, 2, 7, 6)),
    "nearest": resampling("nearest", 2),
    "linear resampling": resampling("linear", 1, align_corners=True),
    "bilinear": resampling("bilinear", 2),
    "bicubic": resampling("bicubic", 2),
    "trilinear": resampling("trilinear", 3),
    "gather": indexed(lambda x, i, _: (x * 3).gather(1, i)),
    "index": indexed(lambda x, i, _: (x * 3)[i[:, 0] - 2, :, i[0, 0]]),
    "index in the middle": indexed(lambda x, i, _: (x * 3)[:, i[0], i[1]]),
    "mask": indexed(lambda x, i, _: (x * 3)[x * 2 > -1]),
    "embedding": indexed(lambda x, i, _: F.embedding(i, x[0] * 3)),
    "scatter_add": indexed(lambda x, i, v: x.scatter_add(1, i, v)),
    "index_add": indexed(lambda x, i, v: x[:, :2].index_add(0, i[:, 0, 0], v, alpha=2)),
    "index_put": indexed(lambda x, i, v: x.index_put((i[:, 0, 0], i[:, 1, 0]), v[:, 0], True)),
    "cross_entropy": indexed(lambda x, i, _: F.cross_entropy(x[0], i[:, 0, 0], ignore_index=7)),
    "experts": on(experts, (9, 4), (4, 5), (5, 4, 4)),
    "masked_scatter": indexed(lambda x, i, v: v.masked_scatter(i > 0, x * 3)),
    "adaptive_max_pool": on(lambda x: F.adaptive_max_pool2d(x * 3, (3, 4)), (1, 2, 7, 6)),
    "addbmm": on(lambda *x: torch.addbmm(*x, beta=0.5, alpha=2), (5,), (2, 3, 4), (2, 4, 5)),
    "solve_triangular": triangular_system,
    "lstm": on(lstm, (4, 2, 3), (8, 3), (8, 2)),
}
CASES = DIFFERENTIABLE | {
    **{
        f.__name__: unary(lambda x, f=f: f(x * 9) + x)
        for f in (torch.floor, torch.ceil, torch.trunc, torch.round)
    },
    "sign": unary(lambda x: (x * 3).sign()),
    "remainders": binary(lambda a, b: a * 3 % b + torch.fmod(a * 3, b) + a * 3 // b),
    "copysign": binary(lambda a, b: torch.copysign(a * 3, b)),
    "logic": binary(lambda a, b: 1.0 + ((a * 3 >= b) ^ ((a * 3 != b) & ~(a * 3 <= 0) | (b > 1)))),
    "bits": unary(lambda x: ((x * 40).int() >> 1 & 13 | 2 ^ (x * 9).int() << 2).double()),
    "any": along(lambda x, dim: 1.0 + (x * 3 > 1).any(dim) + (x * 3 > -1).all(dim)),
    "finite": unary(lambda x: (x * 3).log().nan_to_num(2) + (x.relu().log() == -math.inf)),
    "prod": along(torch.prod),
    "cumprod": along(torch.cumprod),
    "cummax": along(lambda x, dim: (x * 3).cummax(dim).values),
    "logcumsumexp": along(torch.logcumsumexp),
    "argsort": along(lambda x, dim: 1.0 + (x * 3).argsort(dim)),
    "argmax": along(lambda x, dim: 1.0 + (x * 3).argmax(dim) + (x * 3).argmin()),
    "scatter": indexed(lambda x, i, v: x.scatter(1, i[:, :1], v * 3)),
    **{
        f"scatter_reduce {how}": indexed(
            lambda x, i, v, how=how: x.scatter_reduce(1, i, v * 3, how, include_self=how == "amax")
        )
        for how in ("amax", "amin", "mean")
    },
    "cummin": along(lambda x, dim: (x * 3).cummin(dim).values),
    "extremes of NaN": binary(
        lambda a, b: (
            (a.log().fmax(b) + a.fmin(b.log()) + a.log().argmin(-1, True))
            .nan_to_num()
            .masked_fill((a < 0).sum(-1, True) > 1, 0)
        )
    ),
    "frexp": unary(lambda x: torch.add(*(x * 30).frexp()) + (x * 3).signbit()),
    "searchsorted": on(
        lambda a, b: 1.0 + torch.searchsorted(a.contiguous().sort()[0] * 3, b.contiguous() * 3),
        (3, 7),
        (3, 5),
    ),
    "computed index": on(lambda x, t: t[((x.sigmoid() * 4).floor() + 1).long()], (20,), (6,)),
    "histc": on(lambda x: (x * 3).histc(7, -4, 5), (50,)),
    "index_reduce": indexed(lambda x, i, v: x[:, :2].index_reduce(0, i[:, 0, 0], v * 3, "amax")),
    **{
        f"embedding_bag {mode}": indexed(
            lambda x, i, _, mode=mode: F.embedding_bag(i[0], x[0] * 3, mode=mode, padding_idx=1)
        )
        for mode in ("sum", "mean", "max")
    },
    "distances": on(lambda a, b: torch.cdist(a, b, 1) + F.pdist(b), (5, 4), (3, 4)),
    "scalars": unary(lambda x: x.sum().softmax(0) + x.max() * x.mean().cumsum(-1)),
    "empty": on(lambda x: x[:0].sum(0) + x[:, :0] @ x[:0] + torch.cat([x[:0], x * 3]), (3, 3)),
    "writes in place": on(writes_in_place, (5, 6), (5, 6)),
    "recurrence": on(recurrence, (2, 9, 3), (3,)),
    "rotation": on(rotation, (3, 4, 2), (4,)),
    "det": on(lambda x: torch.linalg.det(x / 4 + torch.eye(4)), (3, 4, 4)),
    "NaN in sign and median": on(
        lambda x: x.log().sign() + (x + 1).log().median(-1, True).values.nan_to_num(5), (9, 6)
    ),
    "dropout": on(dropout, (5, 6)),
    "optimizer": on(optimizer_step, (5, 6), (5, 6)),
}
# PyTorch rounds an operand, a quotient or a running sum of these to the result's dtype.
ROUNDED_INSIDE = {
    "fmod by a number": lambda a, _: a.fmod(0.3),
    "remainder by a number": lambda a, _: a % 0.3,
    "remainders of rounded values": lambda a, b: torch.cat(
        [(a * 0.7).fmod(b / 9), a * 3 % (b / 9)]
    ),
    "whole quotients": lambda a, b: torch.cat([a // b, a.div(b, rounding_mode="trunc")]),
    "power of a number": lambda a, _: a.abs() ** 3.3,
    "power of a negative base": lambda a, b: torch.where(b > -1, a.abs(), -2) ** (b * 5),
    "alpha": lambda a, b: torch.add(a, b, alpha=0.3),
    "a float32 scalar": lambda a, _: a + torch.tensor(0.3),
    "integers": lambda a, _: a * torch.arange(3000, 3000 + len(a)),
    "linspace": lambda a, _: torch.linspace(a[0].float(), -3, 200, dtype=a.dtype),
    "index_put": lambda a, _: a.new_zeros(99).index_put((torch.arange(len(a)) % 99,), a, True),
}


def assert_same_value(tw, reference, inputs):
    results = reference(*inputs)
    tw.check(results, reference, *inputs)
    for k, result in enumerate(results if isinstance(results, tuple) else [results]):
        off = result + (1e-6 if result.dtype == torch.float64 else 1e-3) * (1 + result.abs())
        actual = (*[None] * k, off) if isinstance(results, tuple) else off
        verdict = tw.compare(actual, reference, *inputs)
        assert verdict.wrong > 0.9 * verdict.total, verdict.text


@pytest.mark.parametrize("name", CASES)
def test_the_value_is_pytorchs(local, name):
    for round_ in range(ROUNDS):
        reference, *inputs = CASES[name](Draw(f"{name} {round_}"))
        assert_same_value(local, reference, inputs)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_the_gradient_is_pytorchs(local, name):
    for round_ in range(ROUNDS // 2):
        draw = Draw(f"{name} {round_}")
        forward, *inputs = CASES[name](draw)

        def gradients(dy, *inputs, forward=forward):
            leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
            wanted = [x for x in leaves if x.requires_grad]
            return torch.autograd.grad(forward(*leaves), wanted, dy, materialize_grads=True)

        shape = forward(*inputs).shape
        assert_same_value(local, gradients, [draw.x(1, *shape)[0], *inputs])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", ROUNDED_INSIDE)
def test_pytorchs_own_rounding_passes(local, name, dtype):
    reference, draw = ROUNDED_INSIDE[name], Draw(name)
    a, b = (draw.x(4000).to(dtype) for _ in range(2))
    local.check(reference(a, b), reference, a, b)
    verdict = local.compare(reference(a, b) * 1.5 + 1, reference, a, b)
    assert verdict.wrong > verdict.total / 2, verdict.text
