"""The tree of docs/spec/sparse.md that shares a sum among elements, each in [0, cap]."""

from bisect import bisect_left
from itertools import count, pairwise
from math import floor, sqrt

import numpy as np

from . import functions as fn

LEAF = 64


def real(n):
    return float(n >> 64) * 2.0**64 + float(n % 2**64)


def share(keystream, size, total, cap, wanted, first=0):
    """Maps each index of the sorted list `wanted` to its element and the sum of those before it.

    `keystream(k)` iterates over the words of keystream number k. The tree starts at `first`.
    """
    found = {}

    def descend(begin, end, total, before, wanted):
        if not wanted:
            return
        if end - begin <= LEAF:
            x = Node(keystream(2 * begin), cap).leaf(end - begin, total)
            found.update({i: (x[i - begin], before + sum(x[: i - begin])) for i in wanted})
            return
        middle = (begin + end) // 2
        left = Node(keystream(2 * middle + 1), cap).split(middle - begin, end - middle, total)
        cut = bisect_left(wanted, middle)
        descend(begin, middle, left, before, wanted[:cut])
        descend(middle, end, total - left, before + left, wanted[cut:])

    descend(first, first + size, total, 0, wanted)
    return found


class Node:
    """The draws of one node. Methods and variables have the names that the page gives them."""

    def __init__(self, words, cap):
        self.words = words
        self.cap = cap

    def bits(self, width):
        return next(self.words) if width == 32 else self.bits(32) << 32 | self.bits(32)

    def unit(self):
        return ((self.bits(64) >> 12) + 0.5) * 2**-52

    def upto(self, k):
        while k >= 2**64:
            if (v := self.upto(k >> 64) << 64 | self.bits(64)) <= k:
                return v
        width = 32 if k < 2**26 else 64
        while (v := self.bits(width) * (k + 1)) % (1 << width) < (1 << width) % (k + 1):
            pass
        return v >> width

    def leaf(self, m, total):
        if m * self.cap - total < total:
            return [self.cap - x for x in self.leaf(m, m * self.cap - total)]
        if total == 0:
            return [0] * m
        cuts = []
        for j in range(m - 1):
            v = self.upto(total + j)
            cuts.append(v if v <= total else cuts[v - total - 1])
        x = [b - a for a, b in pairwise([0, *sorted(cuts), total])]
        if max(x) <= self.cap:
            return x
        x = [total // m + (j < total % m) for j in range(m)]
        for _ in range(16):
            y = [x[-1]] * (m % 2)
            for j in range(m // 2):
                t = x[j] + x[j + m // 2]
                least = max(0, t - self.cap)
                v = least + self.upto(min(t, self.cap) - least)
                y += [v, t - v]
            x = y
        for j in range(1, m):
            k = self.upto(j)
            x[j], x[k] = x[k], x[j]
        return x

    def split(self, a, b, total):
        if (gap := (a + b) * self.cap - total) < total:
            return a * self.cap - self.split(a, b, gap)
        if total == 0:
            return 0
        g = 1 if total <= self.cap else self.dispersion(real(total) / real(a + b))
        if g > 2**-10:
            left = self.binomial(total, self.beta(a / g, b / g))
        elif g < -(2**-10):
            slots = floor(0.5 - 1 / g)
            left = self.hypergeometric(a * slots, b * slots, total)
        else:
            left = self.binomial(total, real(a) / (real(a) + real(b)))
        return min(max(left, total - b * self.cap), a * self.cap)

    def dispersion(self, mean):
        r, j = real(self.cap), np.arange(1.0, 65)
        p, q = 1 / fn.expm1(j / (r + 1)), (r + 1) / fn.expm1(j)
        m0, g0 = r / 2, (r - 4) / (3 * r)
        for m1, g1 in zip(p - q, (p * p - q * (r + q)) / ((p - q) * (p - q)), strict=True):
            if m1 <= mean:
                return g0 + (m0 - mean) / (m0 - m1) * (g1 - g0)
            m0, g0 = m1, g1
        return g0

    def beta(self, a, b):
        x, y = self.gamma(a), self.gamma(b)
        return x / (x + y)

    def gamma(self, shape):
        d = shape - 1 / 3
        while True:
            z, v = fn.phi_inverse(self.unit()), self.unit()
            t = 1 + z / sqrt(9 * d)
            c, s = t * t * t, z * z
            if t > 0 and (
                s * s < 108 * d * min(t, 1) * (1 - v) or fn.log(v) < s / 2 + d * (1 - c + fn.log(c))
            ):
                return d * c

    def binomial(self, n, p):
        if p > 0.5:
            return n - self.binomial(n, 1 - p)
        if real(n) * p < 32:
            mass, v = fn.exp(real(n) * fn.log1p(-p)), self.unit()
            for k in count():
                v, mass = v - mass, mass * (p / (1 - p) * (real(n) - k) / (k + 1))
                if v < 0 or mass == 0:
                    return k
        k = floor(real(n) * p)
        if (x := self.beta(real(k), real(n - k + 1))) <= p:
            return k + self.binomial(n - k, (p - x) / (1 - x))
        return k - 1 - self.binomial(k - 1, (x - p) / x)

    def hypergeometric(self, a, b, n):
        if n < 32:
            k = 0
            for j in range(n):
                k += self.upto(a + b - j - 1) < a - k
            return k
        p = real(n) / real(a + b)
        x, y = self.binomial(a, p), self.binomial(b, p)
        if x + y >= n:
            return x - self.hypergeometric(x, y, x + y - n)
        return x + self.hypergeometric(a - x, b - y, n - x - y)
