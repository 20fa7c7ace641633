"""The references of formula_verdicts.py, each with kernels that compute it in other ways."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

EPSILON = 1e-5
Function = Callable[..., Any]


@dataclass
class Run:
    """One run of a kernel of our own, which computes in float32 as a fused GPU kernel does."""

    dtype: torch.dtype
    planted: str = ""
    bugs_met: dict[str, None] = field(default_factory=dict)

    def bug(self, name: str) -> bool:
        self.bugs_met[name] = None
        return name == self.planted

    def narrow(self, x: Tensor) -> Tensor:
        return x.to(self.dtype).float()

    def sum(self, x: Tensor) -> Tensor:
        """Over the last axis, in blocks of 32."""
        blocks = list(x.split(32, -1))
        if self.bug("drops the last, partial block") and x.shape[-1] % 32:
            blocks.pop()
        total = torch.zeros_like(x[..., :1])
        for block in blocks:
            total = total + block.sum(-1, keepdim=True)
            if self.bug("adds in bfloat16"):
                total = total.bfloat16().float()
        return total

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        if self.bug("cuts operands to TF32"):
            a, b = ((x.view(torch.int32) & -0x2000).view(torch.float32) for x in (a, b))
        depth = a.shape[-1] - self.bug("drops a product's last term")
        starts = range(0, depth, 64)
        return sum(a[..., :depth][..., k : k + 64] @ b[:depth][k : k + 64] for k in starts)


class Case(NamedTuple):
    inputs: Function
    """From `x`, which makes the data under test, and `w`, which makes normal weights."""
    reference: Function
    kernel: Function
    """From a Run and the inputs."""
    jax: Function | None = None
    """From the module `jax` and the inputs."""
    onnx: Function | None = None
    """From a maker of ONNX nodes and the inputs."""
    library: Function | None = None
    """PyTorch's own fused kernel, where the reference is not that already."""
    rounds_inside: bool = False
    """Whether PyTorch's CPU kernel holds its sums in the 16-bit dtype."""


def wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def gradients(forward: Function) -> Function:
    def backward(dy: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
        return torch.autograd.grad(forward(*leaves), [x for x in leaves if x.requires_grad], dy)

    return backward


def jax_gradients(forward: Function) -> Function:
    return lambda jax, dy, *inputs: jax.vjp(lambda *x: forward(jax, *x), *inputs)[1](dy)


# Attention, on [1, heads, positions, 32].


class Attention(NamedTuple):
    window: int = 10**6
    cap: float = 0
    slopes: tuple[float, ...] = (0.0,)

    def bias(self, length: int, ahead: int = 0) -> Tensor:
        behind = torch.arange(length)[:, None] - torch.arange(length)
        bias = -torch.tensor(self.slopes)[:, None, None] * behind
        return bias.masked_fill((behind < -ahead) | (behind >= self.window), -math.inf)

    def reference(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
        scores = wide(q) @ wide(k).mT / math.sqrt(q.shape[-1])
        if self.cap:
            scores = self.cap * torch.tanh(scores / self.cap)
        return (scores + self.bias(q.shape[2])).softmax(-1).to(v.dtype) @ v

    def kernel(self, run: Run, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Online softmax in base 2, over blocks of keys."""
        heads, groups = torch.arange(q.shape[1]), k.shape[1]
        is_misled = groups < len(heads) and run.bug("pairs heads by remainder")
        shared = heads % groups if is_misled else heads // (len(heads) // groups)
        scores = q @ k[:, shared].mT * (q.shape[-1] + run.bug("scales by one more")) ** -0.5
        if self.cap and not run.bug("leaves out the cap"):
            scores = self.cap * (2 * torch.sigmoid(2 / self.cap * scores) - 1)
        masking = self
        if self.window < q.shape[2] and run.bug("has a window one too long"):
            masking = self._replace(window=self.window + 1)
        scores = (scores + masking.bias(q.shape[2], run.bug("sees one key ahead"))) / math.log(2)
        top, total, out = torch.full_like(q[..., :1], -1e30), 0, 0
        for block, values in zip(scores.split(16, -1), v[:, shared].split(16, 2), strict=True):
            top, old = torch.maximum(top, block.amax(-1, keepdim=True)), top
            weights, decay = torch.exp2(block - top), torch.exp2(old - top)
            total = total * decay + weights.sum(-1, keepdim=True)
            is_coarse = run.bug("rounds weights to float8")
            weights = weights.to(torch.float8_e4m3fn).float() if is_coarse else run.narrow(weights)
            out = out * (1 if run.bug("does not rescale") else decay) + weights @ values
        return out / total

    def library(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        mask = self.bias(q.shape[2])[None].to(q.dtype)
        return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)

    def jax(self, jax: Any, *qkv: Any) -> Any:
        bias = self.bias(qkv[0].shape[2])[None].numpy()
        wider = (x.swapaxes(1, 2).astype("f4" if x.dtype == "f2" else x.dtype) for x in qkv)
        return jax.nn.dot_product_attention(*wider, bias).swapaxes(1, 2).astype(qkv[0].dtype)

    def onnx(self, op: Any, q: str, k: str, v: str) -> str:
        return op.Attention(q, k, v, self.bias(40)[None])

    def case(self, key_heads: int = 4) -> Case:
        def inputs(x: Function, w: Function) -> tuple[Tensor, ...]:
            return x(1, 4, 40, 32), w(1, key_heads, 40, 32), x(1, key_heads, 40, 32)

        others = () if self.cap else (self.jax, self.onnx, self.library)
        return Case(inputs, self.reference, self.kernel, *others)


def attention_backward(run: Run, dy: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Any:
    """It computes the weights anew from their log-sum-exp, and uses the stored result."""
    scale = q.shape[-1] ** -0.5
    scores = q @ k.mT * scale + Attention().bias(q.shape[2], run.bug("sees one key ahead"))
    log_sum = scores.logsumexp(-1, keepdim=True)
    p = (scores - (log_sum.half() if run.bug("stores log-sum-exp in float16") else log_sum)).exp()
    delta = (dy * run.narrow(run.narrow(p) @ v)).sum(-1, keepdim=True)
    ds = run.narrow(p * (dy @ v.mT - (0 if run.bug("leaves out delta") else delta)))
    dk = ds.mT @ q * (1 if run.bug("does not scale dk") else scale)
    return ds @ k * scale, dk, run.narrow(p).mT @ dy


def decode(q: Tensor, k: Tensor, v: Tensor, lengths: Tensor) -> Tensor:
    out = torch.empty_like(q)
    for row, length in enumerate(lengths.tolist()):
        scores = wide(q[row]) @ wide(k[row, :length]).T / math.sqrt(q.shape[-1])
        out[row] = scores.softmax(-1) @ wide(v[row, :length])
    return out


def split_decode(run: Run, q: Tensor, k: Tensor, v: Tensor, lengths: Tensor) -> Tensor:
    unused = torch.arange(k.shape[1]) + run.bug("drops the last key") >= lengths[:, None, None]
    scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(unused, -1e30).unflatten(-1, (4, -1))
    parts = torch.einsum("bhsk,bskd->bhsd", run.narrow(scores.softmax(-1)), v.unflatten(1, (4, -1)))
    sizes = scores.amax(-1) if run.bug("weighs parts by their maxima") else scores.logsumexp(-1)
    return (parts * sizes.softmax(-1)[..., None]).sum(2)


# Norms.


def inverse_root(run: Run, squares: Tensor) -> Tensor:
    mean = run.sum(squares) / (squares.shape[-1] - run.bug("divides by one less"))
    if run.bug("adds epsilon after the root"):
        return 1 / (mean.sqrt() + EPSILON)
    return (mean + EPSILON).rsqrt()


def moments(run: Run, x: Tensor) -> tuple[Tensor, Tensor]:
    mean = run.sum(x) / x.shape[-1]
    return mean, inverse_root(run, (x - mean) ** 2)


def layer_norm(run: Run, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    mean, scale = moments(run, x)
    return (x * scale - mean * scale) * weight + bias


def jax_layer_norm(jax: Any, x: Any, weight: Any, bias: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(
        x.var(-1, keepdims=True) + EPSILON
    ) * weight + bias


def layer_norm_reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weight, bias, EPSILON)


def layer_norm_backward(run: Run, dy: Tensor, x: Tensor, weight: Tensor, _: Tensor) -> Any:
    mean, scale = moments(run, x)
    normal, g = (x - mean) * scale, dy * weight
    drift = 0 if run.bug("leaves out the mean's term") else g.mean(-1, keepdim=True)
    dx = (g - drift - normal * (g * normal).mean(-1, keepdim=True)) * scale
    return dx, (dy * normal)[int(run.bug("loses a row of dw")) :].sum(0), dy.sum(0)


def rms_norm_reference(x: Tensor, weight: Tensor) -> Tensor:
    normal = wide(x) * (wide(x).pow(2).mean(-1, keepdim=True) + EPSILON).rsqrt()
    return weight * normal.to(x.dtype)


def rms_norm(run: Run, x: Tensor, weight: Tensor) -> Tensor:
    return x * weight * inverse_root(run, x * x)


def jax_rms_norm(jax: Any, x: Any, weight: Any) -> Any:
    scale = jax.lax.rsqrt((x.astype("f4") ** 2).mean(-1, keepdims=True) + EPSILON)
    return (x * scale).astype(x.dtype) * weight


def add_rms_norm(run: Run, x: Tensor, residual: Tensor, weight: Tensor) -> Any:
    total = x + residual
    return rms_norm(run, total, weight), x if run.bug("stores the old residual") else total


def rms_norm_backward(run: Run, dy: Tensor, x: Tensor, weight: Tensor) -> Any:
    scale = inverse_root(run, x * x)
    g = dy if run.bug("leaves out the weight") else dy * weight
    return scale * (g - x * scale**2 * (g * x).mean(-1, keepdim=True)), (dy * x * scale).sum(0)


def group_norm(run: Run, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    groups = x.reshape(len(x), 6 if run.bug("takes each channel for a group") else 3, -1)
    mean, scale = moments(run, groups)
    return ((groups - mean) * scale).view(x.shape) * weight[:, None, None] + bias[:, None, None]


# Softmax and losses.


def log_sum_exp(run: Run, x: Tensor) -> Tensor:
    padded = F.pad(x, (0, -x.shape[-1] % 32)) if run.bug("pads with zeros") else x
    top = x.amax(-1, keepdim=True)
    return top + run.sum((padded - top).exp()).log()


def softmax_backward(run: Run, dy: Tensor, x: Tensor) -> Any:
    y = run.narrow(x.softmax(-1))
    return (y * dy - y * run.sum(dy if run.bug("does not weigh the sum") else y * dy),)


def cross_entropy_reference(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(wide(logits), labels, ignore_index=0, label_smoothing=0.1)


def targets(run: Run, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The smoothed distribution of each row, and the row's share of the loss."""
    classes = logits.shape[-1]
    spread = 0.1 / (classes - run.bug("smooths over one class less"))
    count = len(labels) if run.bug("counts ignored rows") else (labels != 0).sum()
    return 0.9 * F.one_hot(labels, classes) + spread, (labels != 0)[:, None] / count


def cross_entropy(run: Run, logits: Tensor, labels: Tensor) -> Tensor:
    wanted, shares = targets(run, logits, labels)
    return ((log_sum_exp(run, logits) - (wanted * logits).sum(-1, keepdim=True)) * shares).sum()


def cross_entropy_backward(run: Run, dy: Tensor, logits: Tensor, labels: Tensor) -> Any:
    wanted, shares = targets(run, logits, labels)
    return (((logits - log_sum_exp(run, logits)).exp() - wanted) * (shares * dy),)


def jax_cross_entropy(jax: Any, logits: Any, labels: Any) -> Any:
    wanted = 0.9 * jax.nn.one_hot(labels, logits.shape[-1]) + 0.1 / logits.shape[-1]
    return -(wanted * jax.nn.log_softmax(logits.astype("f4"))).sum(-1).mean(where=labels != 0)


def divergence_reference(student: Tensor, teacher: Tensor) -> Tensor:
    logs = (wide(x).log_softmax(-1) for x in (student, teacher))
    return F.kl_div(*logs, reduction="none", log_target=True).sum(-1)


def divergence(run: Run, student: Tensor, teacher: Tensor) -> Tensor:
    q, p = (x - log_sum_exp(run, x) for x in (student, teacher))
    if run.bug("swaps the two"):
        p, q = q, p
    return (p.exp() * (p - q)).sum(-1)


def binary_loss(run: Run, x: Tensor, y: Tensor) -> Tensor:
    if run.bug("clamps the probability"):
        x = x.sigmoid().logit(1e-6)
    tail = (-x.abs()).exp()
    return x.relu() - x * y + (tail if run.bug("takes log1p(t) for t") else tail.log1p())


# Rotary embeddings and epilogues.


def rope_reference(x: Tensor, positions: Tensor) -> Tensor:
    angles = positions[:, None] / 10000 ** (torch.arange(0, 64, 2, dtype=wide(x).dtype) / 64)
    cos, sin = (f(angles).repeat(1, 2).to(x.dtype) for f in (torch.cos, torch.sin))
    return x * cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * sin


def rope(run: Run, x: Tensor, positions: Tensor) -> Tensor:
    rates = torch.exp(torch.arange(32) * (-math.log(10000) / 32))
    angles = (positions[:, None] + run.bug("starts at position 1")) * rates
    if run.bug("holds angles in float16"):
        angles = angles.half().float()
    a, b = (x[..., ::2], x[..., 1::2]) if run.bug("pairs neighbours") else x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def jax_rope(jax: Any, x: Any, positions: Any) -> Any:
    jnp = jax.numpy
    turns = jnp.exp(1j * jnp.outer(positions, 1e-4 ** (jnp.arange(32) / 32)))
    turned = jax.lax.complex(*jnp.split(x.astype("f4"), 2, -1)) * turns
    return jnp.concatenate([turned.real, turned.imag], -1).astype(x.dtype)


def linear_gelu(run: Run, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    y = run.matmul(x, weight) + (bias.roll(1) if run.bug("shifts the bias") else bias)
    return y * torch.sigmoid(1.702 * y) if run.bug("uses quick GELU") else y * torch.special.ndtr(y)


def gated_mlp(run: Run, x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    if run.bug("swaps gate and up"):
        gate, up = up, gate
    g = run.matmul(x, gate)
    return run.matmul(run.narrow(g * run.matmul(x, up) / (1 + (-g).exp())), down)


def geglu(run: Run, a: Tensor, b: Tensor) -> Tensor:
    cubic = 0.04715 if run.bug("mistypes a constant") else 0.044715
    root = 0.8 if run.bug("shortens a constant") else math.sqrt(2 / math.pi)
    y = a * b * torch.sigmoid(2 * root * a * (1 + cubic * a * a))
    if run.bug("leaves the last element unwritten"):
        y[-1, -1] = 0
    return y


def swiglu_backward(run: Run, dy: Tensor, a: Tensor, b: Tensor) -> Any:
    s = a.sigmoid()
    if run.bug("keeps the sigmoid in bfloat16"):
        s = s.bfloat16().float()
    slope = s if run.bug("leaves out a term") else s + a * s * (1 - s)
    return dy * b * slope, dy * a * s


def dequantised_linear(run: Run, x: Tensor, codes: Tensor, scales: Tensor) -> Tensor:
    scales = scales.roll(1, 0) if run.bug("takes the next group's scales") else scales
    weight = (codes - (7 if run.bug("has a zero point of 7") else 8)) * scales
    return run.matmul(x, run.narrow(weight.flatten(0, 1)))


# Quantisers.


def quantiser(dtype: torch.dtype, most: int, block: int) -> Case:
    def codes(x: Tensor) -> Tensor:
        return (x if dtype.is_floating_point else x.round()).clamp(-most, most).to(dtype)

    def reference(x: Tensor) -> Any:
        blocks = wide(x).unflatten(-1, (-1, block))
        scales = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-8) / most
        return codes(blocks / scales), scales

    def kernel(run: Run, x: Tensor) -> Any:
        blocks = x.unflatten(-1, (-1, block))
        sizes = blocks if run.bug("takes the signed maximum") else blocks.abs()
        top = sizes.amax(-1, keepdim=True).clamp(min=1e-8)
        limit = most + run.bug("scales to one past the range")
        scaled = blocks * (limit / top)
        if run.bug("rounds twice"):
            scaled = scaled.bfloat16().float()
        return codes(scaled.trunc() if run.bug("truncates") else scaled), top * (1 / limit)

    def in_jax(jax: Any, x: Any) -> Any:
        blocks = x.astype("f4").reshape(len(x), -1, block)
        scales = abs(blocks).max(-1, keepdims=True).clip(1e-8) / most
        scaled = blocks / scales if dtype.is_floating_point else jax.numpy.rint(blocks / scales)
        return scaled.clip(-most, most).astype(str(dtype).removeprefix("torch.")), scales

    return Case(lambda x, _: (x(8, 256),), reference, kernel, in_jax)


# Scans, windows, experts and an optimiser.


def block_scan(run: Run, x: Tensor) -> Tensor:
    carry, parts = torch.zeros_like(x[:, :1]), []
    for block in x.split(64, -1):
        parts.append(block.cumsum(-1) + carry - (block if run.bug("is exclusive") else 0))
        carry = block.sum(-1, keepdim=True) + (0 if run.bug("carries one block only") else carry)
        if run.bug("carries in bfloat16"):
            carry = carry.bfloat16().float()
    return torch.cat(parts, -1)


def recurrence_reference(x: Tensor, gates: Tensor) -> Tensor:
    state, states = 0, []
    for value, gate in zip(wide(x), wide(gates).sigmoid(), strict=True):
        state = gate * state + value
        states.append(state)
    return torch.stack(states).to(x.dtype)


def doubling_recurrence(run: Run, x: Tensor, gates: Tensor) -> Tensor:
    decay = (gates.roll(1, 0) if run.bug("gates one step late") else gates).sigmoid()
    if run.bug("holds gates in bfloat16"):
        decay = decay.bfloat16().float()
    for reach in (1, 2) if run.bug("forgets after four steps") else (1, 2, 4, 8, 16):
        x = torch.cat([x[:reach], x[reach:] + decay[reach:] * x[:-reach]])
        decay = torch.cat([decay[:reach], decay[reach:] * decay[:-reach]])
    return x


def jax_recurrence(jax: Any, x: Any, gates: Any) -> Any:
    pair = (jax.nn.sigmoid(gates.astype("f4")), x.astype("f4"))
    states = jax.lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), pair)[1]
    return states.astype(x.dtype)


def convolution(run: Run, x: Tensor, weight: Tensor) -> Tensor:
    x = F.pad(x, [1] * 4, "replicate" if run.bug("repeats the border") else "constant")
    weight = weight.mT if run.bug("transposes the window") else weight
    y = run.matmul(F.unfold(x, 3, stride=2).mT.contiguous(), weight.flatten(1).T.contiguous())
    return y.mT.unflatten(-1, (6, 6))


def causal_convolution(run: Run, x: Tensor, weight: Tensor) -> Tensor:
    taps = weight[:, 0].flip(-1) if run.bug("flips the taps") else weight[:, 0]
    x = F.pad(x, (3, 0), "circular" if run.bug("starts from a stale state") else "constant")
    return F.silu(sum(taps[:, k, None] * x[..., k : k + 50] for k in range(4)))


def pooling_windows(run: Run, x: Tensor, pad: float) -> Tensor:
    pads = [0, 2, 0, 2] if run.bug("pads on one side") else [1] * 4
    return F.pad(x, pads, value=pad).unfold(2, 3, 2).unfold(3, 3, 2).flatten(-2)


def average_pool(run: Run, x: Tensor) -> Tensor:
    counts = pooling_windows(run, torch.ones_like(x), run.bug("counts the padding")).sum(-1)
    return pooling_windows(run, x, 0).sum(-1) * (1 / counts)


def max_pool(run: Run, x: Tensor) -> Tensor:
    return pooling_windows(run, x, 0 if run.bug("pads with zeros") else -math.inf).amax(-1)


def experts_reference(x: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    shares, chosen = wide(logits).softmax(-1).topk(2)
    shares, out = shares / shares.sum(-1, keepdim=True), torch.zeros_like(wide(x))
    for expert, weight in enumerate(weights):
        tokens, slots = torch.where(chosen == expert)
        out.index_add_(0, tokens, (x[tokens] @ weight) * shares[tokens, slots, None])
    return out.to(x.dtype)


def experts(run: Run, x: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    top, chosen = logits.topk(2)
    shares = (
        logits.softmax(-1).gather(1, chosen) if run.bug("does not renormalise") else top.softmax(-1)
    )
    dense = torch.zeros_like(logits).scatter(1, chosen, shares)
    if run.bug("drops tokens past a capacity"):
        dense = dense * ((dense > 0).cumsum(0) <= 12)
    return sum(dense[:, [k]] * run.matmul(x, weight) for k, weight in enumerate(weights))


def jax_experts(jax: Any, x: Any, logits: Any, weights: Any) -> Any:
    top, chosen = jax.lax.top_k(logits, 2)
    each = jax.numpy.einsum("td,tkde->tke", x, weights[chosen])
    return (each * jax.nn.softmax(top)[..., None]).sum(1)


def adam_reference(gradient: Tensor, weight: Tensor, mean: Tensor, square: Tensor) -> Any:
    mean, square = mean.lerp(wide(gradient), 0.1), 0.99 * square + 0.01 * wide(gradient) ** 2
    step = mean / (1 - 0.9**5) / ((square / (1 - 0.99**5)).sqrt() + 1e-8)
    return weight * (1 - 1e-4) - 1e-3 * step, mean, square


def adam(run: Run, gradient: Tensor, weight: Tensor, mean: Tensor, square: Tensor) -> Any:
    mean, square = 0.9 * mean + 0.1 * gradient, square + 0.01 * (gradient * gradient - square)
    t = 5 - run.bug("counts steps from 0")
    root = math.sqrt(1 - 0.99**t)
    size = (square + 1e-8).sqrt() if run.bug("adds epsilon under the root") else square.sqrt()
    decay = 0 if run.bug("leaves out the decay") else 1e-4 * weight
    return weight - decay - 1e-3 * root / (1 - 0.9**t) * mean / (size + 1e-8 * root), mean, square


def _norm_inputs(x: Function, w: Function) -> tuple[Tensor, ...]:
    return x(8, 300), w(300), w(300)


def _labelled(x: Function, _: Function) -> tuple[Tensor, ...]:
    return x(12, 300), torch.arange(12) % 6 * 47


CAUSAL = Attention()
CASES = {
    "causal attention": CAUSAL.case(),
    "grouped-query attention": CAUSAL.case(key_heads=2),
    "sliding-window attention": Attention(window=12).case(),
    "soft-capped attention": Attention(cap=20).case(),
    "ALiBi attention": Attention(slopes=(1 / 4, 1 / 16, 1 / 64, 1 / 256)).case(),
    "attention backward": Case(
        lambda x, w: (w(1, 2, 40, 32), x(1, 2, 40, 32), w(1, 2, 40, 32), x(1, 2, 40, 32)),
        gradients(CAUSAL.reference),
        attention_backward,
        jax_gradients(CAUSAL.jax),
        library=gradients(CAUSAL.library),
        rounds_inside=True,
    ),
    "split decoding": Case(
        lambda x, w: (x(3, 4, 32), w(3, 128, 32), x(3, 128, 32), torch.tensor([7, 128, 70])),
        decode,
        split_decode,
    ),
    "layer norm": Case(
        _norm_inputs,
        layer_norm_reference,
        layer_norm,
        jax_layer_norm,
        lambda op, *x: op.LayerNormalization(*x, epsilon=EPSILON),
    ),
    "layer norm backward": Case(
        lambda x, w: (w(8, 300), *_norm_inputs(x, w)),
        gradients(layer_norm_reference),
        layer_norm_backward,
        jax_gradients(jax_layer_norm),
        rounds_inside=True,
    ),
    "RMS norm": Case(
        lambda x, w: (x(8, 300), w(300)),
        rms_norm_reference,
        rms_norm,
        jax_rms_norm,
        lambda op, *x: op.RMSNormalization(*x, epsilon=EPSILON),
        lambda x, weight: F.rms_norm(x, [300], weight, EPSILON),
    ),
    "residual and RMS norm": Case(
        lambda x, w: (x(8, 300), x(8, 300), w(300)),
        lambda x, residual, weight: (rms_norm_reference(x + residual, weight), x + residual),
        add_rms_norm,
        lambda jax, x, residual, weight: (jax_rms_norm(jax, x + residual, weight), x + residual),
    ),
    "RMS norm backward": Case(
        lambda x, w: (w(8, 300), x(8, 300), w(300)),
        gradients(rms_norm_reference),
        rms_norm_backward,
        jax_gradients(jax_rms_norm),
    ),
    "group norm": Case(
        lambda x, w: (x(2, 6, 9, 9), w(6), w(6)),
        lambda x, weight, bias: F.group_norm(x, 3, weight, bias, EPSILON),
        group_norm,
        onnx=lambda op, *x: op.GroupNormalization(*x, num_groups=3, epsilon=EPSILON),
    ),
    "softmax": Case(
        lambda x, _: (x(8, 300),),
        lambda x: x.softmax(-1),
        lambda run, x: (x - log_sum_exp(run, x)).exp(),
        lambda jax, x: jax.nn.softmax(x),
        lambda op, x: op.Softmax(x),
    ),
    "log softmax": Case(
        lambda x, _: (x(8, 300),),
        lambda x: x.log_softmax(-1),
        lambda run, x: x - log_sum_exp(run, x),
        lambda jax, x: jax.nn.log_softmax(x),
        lambda op, x: op.LogSoftmax(x),
        rounds_inside=True,
    ),
    "softmax backward": Case(
        lambda x, w: (w(8, 300), x(8, 300)),
        gradients(lambda x: x.softmax(-1)),
        softmax_backward,
        jax_gradients(lambda jax, x: jax.nn.softmax(x)),
    ),
    "cross entropy": Case(_labelled, cross_entropy_reference, cross_entropy, jax_cross_entropy),
    "cross entropy backward": Case(
        lambda x, w: (torch.tensor(64.0), *_labelled(x, w)),
        gradients(cross_entropy_reference),
        cross_entropy_backward,
        lambda jax, dy, x, labels: jax.vjp(lambda x: jax_cross_entropy(jax, x, labels), x)[1](dy),
    ),
    "KL divergence": Case(lambda x, w: (x(8, 300), w(8, 300)), divergence_reference, divergence),
    "binary cross entropy": Case(
        lambda x, w: (x(8, 300), w(8, 300).sigmoid()),
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, reduction="none"),
        binary_loss,
        lambda jax, x, y: -y * jax.nn.log_sigmoid(x) - (1 - y) * jax.nn.log_sigmoid(-x),
        lambda op, x, y: op.Sub(op.Softplus(x), op.Mul(x, y)),
    ),
    "RoPE": Case(
        lambda x, _: (x(2, 20, 64), torch.arange(20) * 211), rope_reference, rope, jax_rope
    ),
    "linear and GELU": Case(
        lambda x, w: (x(12, 200), w(200, 24) / 16, w(24)),
        lambda x, weight, bias: F.gelu(x @ weight + bias),
        linear_gelu,
        lambda jax, x, weight, bias: jax.nn.gelu(x @ weight + bias, approximate=False),
        lambda op, *x: op.Gelu(op.Gemm(*x)),
    ),
    "gated MLP": Case(
        lambda x, w: (x(8, 64), w(64, 96) / 8, w(64, 96) / 8, w(96, 24) / 8),
        lambda x, gate, up, down: (F.silu(x @ gate) * (x @ up)) @ down,
        gated_mlp,
        lambda jax, x, gate, up, down: (jax.nn.silu(x @ gate) * (x @ up)) @ down,
    ),
    "GeGLU": Case(
        lambda x, w: (x(8, 300), w(8, 300)),
        lambda a, b: F.gelu(a, approximate="tanh") * b,
        geglu,
        lambda jax, a, b: jax.nn.gelu(a) * b,
        lambda op, a, b: op.Mul(op.Gelu(a, approximate="tanh"), b),
    ),
    "SwiGLU backward": Case(
        lambda x, w: (w(8, 300), x(8, 300), w(8, 300)),
        gradients(lambda a, b: F.silu(a) * b),
        swiglu_backward,
        jax_gradients(lambda jax, a, b: jax.nn.silu(a) * b),
    ),
    "4-bit linear": Case(
        lambda x, w: (x(8, 128), (w(4, 32, 24) * 3 + 8).clamp(0, 15).char(), w(4, 1, 24) / 32),
        lambda x, codes, scales: x @ ((codes - 8) * scales).flatten(0, 1),
        dequantised_linear,
        lambda _, x, codes, scales: x @ ((codes - 8) * scales).reshape(128, 24),
    ),
    "int8 quantiser": quantiser(torch.int8, 127, 256),
    "float8 quantiser": quantiser(torch.float8_e4m3fn, 448, 64),
    "running sum": Case(
        lambda x, _: (x(4, 500),),
        lambda x: x.cumsum(-1),
        block_scan,
        lambda _, x: x.cumsum(-1),
        lambda op, x: op.CumSum(x, torch.tensor(-1)),
    ),
    "gated recurrence": Case(
        lambda x, w: (x(20, 64), w(20, 64) + 1),
        recurrence_reference,
        doubling_recurrence,
        jax_recurrence,
    ),
    "convolution": Case(
        lambda x, w: (x(2, 8, 11, 11), w(6, 8, 3, 3) / 8),
        lambda x, weight: F.conv2d(x, weight, stride=2, padding=1),
        convolution,
        lambda jax, x, weight: jax.lax.conv(x, weight, (2, 2), [(1, 1), (1, 1)]),
        lambda op, *x: op.Conv(*x, strides=[2, 2], pads=[1] * 4),
    ),
    "causal convolution": Case(
        lambda x, w: (x(2, 16, 50), w(16, 1, 4) / 2),
        lambda x, weight: F.silu(F.conv1d(x, weight, padding=3, groups=16)[..., :50]),
        causal_convolution,
        onnx=lambda op, *x: op.Mul(y := op.Conv(*x, pads=[3, 0], group=16), op.Sigmoid(y)),
    ),
    "average pooling": Case(
        lambda x, _: (x(2, 4, 13, 13),),
        lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        average_pool,
        onnx=lambda op, x: op.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    ),
    "max pooling": Case(
        lambda x, _: (x(2, 4, 13, 13),),
        lambda x: F.max_pool2d(x, 3, 2, 1),
        max_pool,
        onnx=lambda op, x: op.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    ),
    "mixture of experts": Case(
        lambda x, w: (x(24, 64), w(24, 4), w(4, 64, 64) / 8),
        experts_reference,
        experts,
        jax_experts,
    ),
    "Adam step": Case(
        lambda x, w: (x(2000), w(2000).float(), x(2000).float(), x(2000).float() ** 2),
        adam_reference,
        adam,
    ),
}
