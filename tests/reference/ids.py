"""The strategies that give ids."""

from bisect import bisect_right
from itertools import islice

import numpy as np

from . import functions as fn
from .constants import CONSTANTS
from .words import Draw, numerator

HEAD = 256
WORD = 2**32


def categorical(draw, weights):
    weights = np.array(weights, float)
    sums = np.cumsum(weights * 2.0**-64 if weights.max() > 2.0**900 else weights)
    shares = [numerator(share) for share in sums / sums[-1]]
    return np.array([bisect_right(shares, u) for u in draw.numerators()])


def zipf_ranks(draw, n, alpha):
    weights = fn.exp(-alpha * fn.log(np.arange(min(n, HEAD)) + 1.0))
    if n <= HEAD or alpha > 30:
        return categorical(draw, weights)
    a, b = (np.float64((m + 1 / 2) + alpha / (24 * (m + 1 / 2))) for m in (HEAD, n))
    s, span, head = 1 - alpha, fn.log1p((b - a) / a), np.cumsum(weights)[-1]
    weight = fn.exp(s * fn.log(a)) * (span if s == 0 else fn.expm1(s * span) / s)
    ids, t = categorical(draw, [*weights, weight]), draw.signed_tail()
    r = np.minimum(np.where(t < 0, t + 1, t) / (weight / (head + weight)), 1)
    growth = fn.expm1(abs(s) * span)
    if s == 0:
        x = b * fn.exp(-r * span)
    elif s > 0:
        x = a * fn.exp(fn.log1p((1 - r) * growth) / s)
    else:
        x = b * fn.exp(fn.log1p(r * growth) / s)
    far = np.floor(np.clip(x - alpha / (24 * x) - 1 / 2, HEAD, n - 1))
    return np.where(ids < HEAD, ids, far.astype(np.int64))


def zipf(draw, n, alpha=1.0, shuffle=False, shuffle_seed=0):
    ranks = zipf_ranks(draw, n, alpha)
    return permutation(shuffle_seed, "", ranks, n) if shuffle else ranks


def permutation(seed, name, indices, n, family="permutation"):
    if n <= HEAD:
        order = list(range(n))
        offsets = Draw(seed, family, name, range(n)).times(np.arange(n, 0, -1, dtype=object))
        for j, offset in enumerate(offsets):
            order[j], order[j + offset] = order[j + offset], order[j]
        return np.array(order)[indices]
    return bijection(Draw(seed, family, name, []).keystream(0), indices, n)


def row_permutations(draw, width, n):
    rows, columns = np.divmod(draw.indices, width)
    result = np.empty(len(rows), object)
    for row in np.unique(rows).tolist():
        here = rows == row
        if width > HEAD:
            result[here] = bijection(draw.keystream(row), columns[here], n)
            continue
        moved, steps = {}, np.arange(width, dtype=object)
        for j, offset in enumerate(draw.at(row * width + steps, 0).times(n - steps)):
            moved[j], moved[j + offset] = moved.get(j + offset, j + offset), moved.get(j, j)
        result[here] = [moved[column] for column in columns[here].tolist()]
    return result


def bijection(words, indices, n):
    keys = list(islice(words, 24))
    values, pending = indices.astype(object), np.ones(len(indices), bool)
    while pending.any():
        values[pending] = rounds(values[pending], keys, (n - 1).bit_length())
        pending = values >= n
    return values


def rounds(values, keys, bits):
    widths = [bits - bits // 2, bits // 2]
    halves = [values >> widths[1], values % 2 ** widths[1]]
    for r in range(12):
        changed, b = r % 2, widths[r % 2]
        x = (halves[1 - changed] ^ keys[2 * r]) * int(CONSTANTS["FirstMultiplier"]) % WORD
        x = ((x ^ x >> 15) + keys[2 * r + 1]) * int(CONSTANTS["SecondMultiplier"]) % WORD
        halves[changed] = (halves[changed] + (x >> 32 - b)) % 2**b
    return halves[0] << widths[1] | halves[1]
