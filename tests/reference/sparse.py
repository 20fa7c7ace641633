"""The strategies of docs/spec/sparse.md. `size` is the number of elements in the whole tensor."""

import math
from fractions import Fraction
from itertools import groupby

import numpy as np

from .sum_tree import share


def parts(draw, size, total, least, most):
    """For each index of `draw`, its element and the sum of those before it.

    The index `size`, one past the elements, has only the sum.
    """
    indices = draw.indices.tolist()
    wanted = sorted(set(indices) - {size})
    found = share(draw.keystream, size, total - size * least, most - least, wanted)
    return [
        (None, total) if i == size else (least + found[i][0], i * least + found[i][1])
        for i in indices
    ]


def row_parts(draw, size, total, least, most):
    """For each index of `draw`, its element, where every run of `size` has a tree of its own."""
    indices, found = draw.indices.tolist(), {}
    for row, wanted in groupby(sorted(set(indices)), lambda index: index // size):
        rest, cap = total - size * least, most - least
        found |= share(draw.keystream, size, rest, cap, list(wanted), row * size)
    return [least + found[index][0] for index in indices]


def step_of(dtype, low, high):
    return Fraction(2) ** int(dtype.ulp_exponent(float(max(abs(low), abs(high)))))


def absent_float_max(dtype, size, total, low):
    reach = total - (size - 1) * low if size < 64 else low + 64 * (total / size - low)
    reach = min(max(reach, low), dtype.highest)
    step = step_of(dtype, low, reach)
    steps = math.ceil(Fraction(reach) / step)
    return (steps + (size * steps < round(Fraction(total) / step))) * step


def fixed_sum(dtype, draw, size, **given):
    """With `per_row`, `size` is the last extent."""
    total, low, high = given["sum"], max(given.get("min", 0), dtype.lowest), given.get("max")
    if high is None:
        high = absent_float_max(dtype, size, total, low) if dtype.is_float else dtype.highest
    low, high = dtype.allowed(low, min(high, dtype.highest), inclusive=True)
    step = step_of(dtype, low, high) if dtype.is_float else 1
    least, most = math.ceil(Fraction(low) / step), math.floor(Fraction(high) / step)
    return [x * step for x in row_parts(draw, size, round(Fraction(total) / step), least, most)]


def shortest_bag(total, allow_empty):
    return 0 if allow_empty or total == 0 else 1


def lengths(dtype, draw, size, total, allow_empty=False):
    return fixed_sum(dtype, draw, size, sum=total, min=shortest_bag(total, allow_empty))


def offsets(dtype, draw, size, total, allow_empty=False):
    bags = parts(draw, size - 1, total, shortest_bag(total, allow_empty), dtype.highest)
    return [before for _, before in bags]


def synthetic(dtype, draw, size, reuse=0.45, window=5, **bounds):
    low, high = max(bounds.get("min", 0), dtype.lowest), min(bounds["max"], dtype.highest)
    least, most = dtype.allowed(low, high, inclusive=True)
    sources = draw.indices.copy()
    pending = np.arange(len(sources))
    while len(pending):
        pending = pending[(sources[pending] > 0) & draw.at(sources[pending], 1).below(reuse)]
        reach = np.minimum(window, sources[pending]).astype(object)
        sources[pending] -= 1 + draw.at(sources[pending], 2).times(reach).astype(np.int64)
    return least + draw.at(sources, 0).times(most - least + 1)


def segments(dtype, draw, size, max_segment):
    return synthetic(dtype, draw, size, max=max_segment)
