"""The strategies that take bounds or give real values."""

import math
from fractions import Fraction

import numpy as np

from . import functions as fn
from .constants import CONSTANTS
from .dtypes import Bounds

GAUSS_NODE = CONSTANTS["GaussNode"]


def multiples(dtype, draw, low, high, inclusive, step):
    first = math.ceil(Fraction(max(low, dtype.lowest)) / step)
    last = math.floor(Fraction(min(high, dtype.highest)) / step)
    last -= last * step == high and not inclusive
    number = float if dtype.is_float else int
    return [number((first + int(k)) * step) for k in draw.times(last - first + 1)]


def uniform(dtype, draw, low=0.0, high=None, inclusive=False, step=None):
    if high is None:
        high, inclusive = 1.0, inclusive or not dtype.is_float
    bounds = Bounds(dtype, low, high, inclusive)
    if step is not None:
        return multiples(dtype, draw, low, high, inclusive, Fraction(step))
    if not dtype.is_float:
        return bounds.least + draw.times(bounds.most - bounds.least + 1)
    unit = 2.0**-128 if max(abs(bounds.low), abs(bounds.high)) < 2.0**-900 else 1
    a, b = bounds.low / unit / 2, bounds.high / unit / 2
    middle, half = a + b, b - a
    if dtype.size == 8:
        return bounds.store(draw.centred(), middle, half, unit)
    v = draw.words(1)[:, 0].astype(float) - 2**31
    return bounds.store(v, middle + half * 2.0**-32, half * 2.0**-31, unit)


def default(dtype, draw):
    if dtype.is_float:
        return uniform(dtype, draw)
    return uniform(dtype, draw, dtype.lowest, dtype.highest, inclusive=True)


def store_normal(bounds, z, mean, std):
    if mean == 0 and std == 1:
        return bounds.store(z)
    unit = 2.0**8 if std > 2.0**1000 else 1
    return bounds.store(z, mean / unit + 0, std / unit, unit)


def normal(dtype, draw, mean=0.0, std=1.0):
    narrow = dtype.is_float and dtype.size <= 4
    z = fn.standard_normal32(draw) if narrow else fn.standard_normal64(draw)
    return store_normal(Bounds(dtype), z, mean, std)


def deviations(start, end, std):
    far = not np.isfinite(end - start)
    return np.clip(
        (end / 2 - start / 2) / std * 2 if far else (end - start) / std, -(2.0**400), 2.0**400
    )


def truncated_normal(dtype, draw, mean=0.0, std=1.0, low=-2.0, high=2.0, inclusive=False):
    bounds = Bounds(dtype, low, high, inclusive)
    low, high, t = bounds.low, bounds.high, draw.signed_tail()
    a, b = deviations(mean, low, std), deviations(mean, high, std)
    start, bound = max(a, -b), low if a >= -b else high
    if start == 2.0**400:
        std = max(std * (std / abs(bound / 2 - mean / 2) * 2.0**399), 2.0**-1074)
    if low < high:
        std = min(std, (high - low) * 2.0**500)
    width = deviations(low, high, std)
    if start < 30 and width > 2.0**-10:
        below, above = fn.tail(-a), fn.tail(b)
        mass = fn.tail(a) - above if a > 0 else fn.tail(-b) - below
        lower = below + np.where(t < 0, -t, 1 - t) * mass
        upper = above + np.where(t < 0, 1 + t, t) * mass
        size = np.clip(np.minimum(lower, upper), 2.0**-1074, 1 / 2)
        return store_normal(bounds, fn.z64(np.copysign(size, lower - upper)), mean, std)
    if a >= -b:
        return bounds.store(distance_from_bound(start, width, t), low, std)
    return bounds.store(distance_from_bound(start, width, -t), high, -std)


def distance_from_bound(start, width, t):
    def integral(y):
        nodes = fn.hazard(start + y * GAUSS_NODE) + fn.hazard(start + y * (1 - GAUSS_NODE))
        return nodes * (y / 2)

    beyond, mass = fn.exp(-integral(width)), -fn.expm1(-integral(width))
    passed = np.where(t < 0, -t, 1 - t) * mass
    goal = np.where((t < 0) | (passed < 1 / 2), -fn.log1p(-passed), -fn.log(beyond + t * mass))
    y = goal / fn.hazard(start)
    for _ in range(5):
        y = y - (integral(y) - goal) / fn.hazard(start + y)
    return y


def log_uniform(dtype, draw, low, high, inclusive=False):
    bounds = Bounds(dtype, low, high, inclusive)
    low, high = bounds.low, bounds.high
    ratio = (high - low) / low
    span = fn.log1p(ratio) if np.isfinite(ratio) else fn.log(high) - fn.log(low)
    e = fn.exp(draw.centred() * (span / 4))
    return bounds.store(np.sqrt(low) * np.sqrt(high) * e * e)


def evenly_spaced(dtype, indices, n, low=0.0, high=None, inclusive=False):
    steps = max(n - inclusive, 1)
    if not dtype.is_float:
        span = steps if high is None else int(high) - int(low)
        return [int(low) + int(Fraction(i * span, steps)) for i in indices.tolist()]
    is_last = indices == steps
    i, first = indices.astype(float), float(low)
    if high is None:
        x, high, inclusive = first + i, dtype.highest, True
    else:
        last = float(high)
        unit = 2.0**66 if max(abs(first), abs(last)) > 2.0**900 else 1
        x = (first / unit + i * (last / unit - first / unit) / float(steps)) * unit
        x[is_last] = last
    x[indices == 0] = first
    if high >= low:
        bounds = Bounds(dtype, low, high, inclusive or high == low)
    else:
        bounds = Bounds(dtype)
        least, most = dtype.allowed(-low, -high, inclusive)
        bounds.least, bounds.most = 0.0 - most, 0.0 - least
    return bounds.store(x) if dtype.size >= 4 else dtype.round(bounds.clamp(x))


def variance_scaling(shape, parts, gain=1.0, fan="IN", uniform=False):
    """The strategy that this stands for, and its parameters."""
    fan_out, fan_in = (float(extent * math.prod(shape[2:])) for extent in shape[:2])
    count = {"IN": fan_in, "OUT": fan_out, "AVG": (fan_in + fan_out) / 2}[fan] * parts
    if uniform and (bound := gain * math.sqrt(3 / count)) > 0:
        return "uniform", {"low": -bound, "high": bound}
    return "normal", {"std": gain * math.sqrt(1 / count)}
