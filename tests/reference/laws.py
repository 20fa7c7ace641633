"""The strategies of docs/spec/distributions.md."""

import math
from fractions import Fraction

import numpy as np

from . import functions as fn
from .dtypes import Bounds
from .ids import categorical
from .reals import store_normal

SECOND = 256  # The first draw of an element's second value.
EXPANSION = [
    "0 1/3 -8/405 -16/25515",
    "1 -1/36 671/38880 274867/146966400",
    "1/6 7/810 -5189/408240 -39281/13778100",
    "-1/72 -137/38880 2647909/293932800 0",
    "1/270 5/3024 -9683/1530900 0",
    "-23/17280 -165779/195955200 0 0",
    "19/34020 301/656100 0 0",
    "-11237/43545600 0 0 0",
    "13/102060 0 0 0",
]


def is_narrow(dtype):
    return dtype.is_float and dtype.size <= 4


def exponential_at(t, log=fn.log):
    """In the precision of t."""
    start = (t < 0).astype(t.dtype)
    y = start + t
    return (t - (y - start)) * (y - 2) - log(y)


def gumbel_at(t, log=fn.log):
    return 0 - log(exponential_at(-t, log))


def standard(dtype, draw, quantile):
    wide = quantile(draw.signed_tail())
    if not is_narrow(dtype):
        return wide
    sign, f = draw.folded(1)
    size = (f[:, 0].astype(np.float32) + np.float32(0.5)) * np.float32(2.0**-32)
    near = quantile(sign.astype(np.float32) * size, fn.log32)
    return np.where(f[:, 0] >= 2**20, near, wide.astype(np.float32)).astype(float)


def exponential(dtype, draw, scale=1.0):
    return Bounds(dtype).store(standard(dtype, draw, exponential_at), scale=scale)


def gumbel(dtype, draw, loc=0.0, scale=1.0):
    return store_normal(Bounds(dtype), standard(dtype, draw, gumbel_at), loc, scale)


def log_normal(dtype, draw, mean=0.0, std=1.0):
    if not is_narrow(dtype):
        return Bounds(dtype).store(fn.exp(mean + std * fn.standard_normal64(draw)))
    x = np.clip(mean + std * fn.standard_normal32(draw).astype(float), -200, 200)
    k = np.rint(x * float.fromhex("0x1.71547652b82fep0"))
    r = x - k * float.fromhex("0x1.62e42fefa39efp-1")
    series = fn.poly(r, [1 / math.factorial(j) for j in range(8)])
    return Bounds(dtype).store(np.ldexp(series, k.astype(np.int32)))


def attempt(normal, test, b):
    """The candidates of one attempt, and which of them are kept."""
    z = fn.standard_normal64(normal)
    s = z * (1 / (3 * math.sqrt(b)))
    q, r = z * s, s + 1
    clear = q * q < (test.words(1)[:, 0] // 2) * (12 * 2.0**-31) * np.minimum(r, 1)
    near = q * q * fn.poly(s, [(-1) ** k / (12 + 3 * k) for k in range(8)])
    far = (((s * (1 / 3) - 1 / 2) * s + 1) * s - fn.log1p(s)) * (3 * b)
    passes = (s > -1) & (exponential_at(test.signed_tail()) > np.where(abs(s) < 2**-7, near, far))
    return np.where(s > -1 / 8, b + ((s + 3) * s + 3) * s * b, r * r * r * b), clear, passes


def factors(draw, first, shape):
    """G, E and the decay of the page's `gamma(shape, first)`."""
    b = (shape + 1 if shape < 1 else shape) - 1 / 3
    parts, pending = np.full(len(draw.indices), b), np.arange(len(draw.indices))
    for j in range(64):
        if not len(pending):
            break
        normal, test = (draw.at(draw.indices[pending], first + 2 * j + k) for k in (1, 2))
        candidates, clear, passes = attempt(normal, test, b)
        kept = passes | clear if j == 0 else passes
        parts[pending[kept]] = candidates[kept]
        pending = pending[~kept]
    return parts, exponential_at(draw.at(draw.indices, first).signed_tail()), (shape < 1) / shape


def gamma(dtype, draw, alpha, scale=1.0):
    if alpha == 1:
        return exponential(dtype, draw, scale)
    g, e, decay = factors(draw, 0, alpha)
    return Bounds(dtype).store(g * (fn.exp(fn.log(scale) - e * decay) if decay else scale))


def beta(dtype, draw, alpha, beta):
    (x, ex, x_decay), (y, ey, y_decay) = factors(draw, 0, alpha), factors(draw, SECOND, beta)
    lead = ey * y_decay - ex * x_decay
    ratio = fn.exp(-abs(lead))
    x, y = np.where(lead < 0, x * ratio, x), np.where(lead < 0, y, y * ratio)
    return Bounds(dtype).store(np.where(x < y, x / (x + y), 1 - y / (x + y)))


def student_t(dtype, draw, df):
    g, e, decay = factors(draw, SECOND, df / 2)
    h = fn.exp(np.minimum(e * (decay / 4), 700))
    return Bounds(dtype).store(fn.standard_normal64(draw) * np.sqrt(df / 2 / g) * h * h)


def tabled_counts(draw, rate):
    low = high = math.floor(rate)
    weights = {low: 1.0}
    while low > 0 and weights[low] >= 2**-64:
        weights[low - 1], low = weights[low] * low / rate, low - 1
    while weights[high] >= 2**-64:
        weights[high + 1], high = weights[high] * rate / (high + 1), high + 1
    return low + categorical(draw, [weights[k] for k in range(low, high + 1)])


def expanded_counts(draw, rate):
    series, power = [], rate
    for row in EXPANSION:
        a, b, c, d = [float(Fraction(entry)) for entry in row.split()]
        series.append((((d / rate + c) / rate + b) / rate + a) * power)
        power /= math.sqrt(rate)
    series[0] += rate - math.floor(rate)
    return math.floor(rate) + np.floor(fn.poly(fn.standard_normal64(draw), series)).astype(np.int64)


def poisson(dtype, draw, rate):
    counts = tabled_counts(draw, rate) if rate < 4096 else expanded_counts(draw, rate)
    if dtype.is_float:
        return Bounds(dtype).store(counts.astype(float))
    return [min(count, dtype.highest) for count in counts.tolist()]


LAWS = {
    law.__name__: law for law in (exponential, log_normal, gumbel, student_t, gamma, beta, poisson)
}
