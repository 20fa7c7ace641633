"""docs/sparse.md and docs/matrices.md, followed in Python, give what the programs give.

Integers must be equal. Reals agree up to the difference between Python's elementary functions
and the stream's own. Needs numpy, openssl, and tensorwell in ${TENSORWELL_BIN:-build/bin}.
"""

import functools
import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from itertools import count, pairwise
from math import exp, expm1, floor, log, log1p, sqrt
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PROGRAM = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
WORDS_PER_KEYSTREAM = 1 << 13
phi_inverse = NormalDist().inv_cdf


def fill(shape: list[int], dtype: str, **strategy: dict[str, Any]) -> Array:
    spec = json.dumps({"shape": shape, "dtype": dtype.upper(), **strategy})
    raw = subprocess.check_output([PROGRAM, "fill", "--spec", spec, "--format", "raw"])
    return np.frombuffer(raw, dtype).reshape(shape)


@functools.cache
def keystream(family: str, draw: int, plane: int) -> list[int]:
    key = hashlib.sha256(b"tensorwell.v1" + bytes(8) + family.encode() + b"\0").hexdigest()[:32]
    counter = f"{draw:08x}{plane:08x}{0:016x}"
    command = ["openssl", "enc", "-aes-128-ctr", "-K", key, "-iv", counter]
    raw = subprocess.check_output(command, input=bytes(4 * WORDS_PER_KEYSTREAM))
    return [int(word) for word in np.frombuffer(raw, "<u4")]


def fraction(family: str, draw: int, index: int) -> float:
    high, low = (keystream(family, draw, plane)[index] for plane in (0, 1))
    return (high + low / 2**32) / 2**32


def real(n: int) -> float:
    return float(n >> 64) * 2.0**64 + float(n % 2**64)


class Node:
    """The draws of one node of a fixed sum whose values lie in [0, cap]."""

    def __init__(self, number: int, cap: int) -> None:
        self.words = iter(keystream("fixed_sum", *divmod(number, 2**32)))
        self.cap = cap

    def bits(self, width: int) -> int:
        return next(self.words) if width == 32 else self.bits(32) << 32 | self.bits(32)

    def unit(self) -> float:
        return ((self.bits(64) >> 12) + 0.5) * 2**-52

    def upto(self, k: int) -> int:
        while k >= 2**64:
            if (v := self.upto(k >> 64) << 64 | self.bits(64)) <= k:
                return v
        width = 32 if k < 2**26 else 64
        while (v := self.bits(width) * (k + 1)) % (1 << width) < (1 << width) % (k + 1):
            pass
        return v >> width

    def leaf(self, m: int, total: int) -> list[int]:
        if m * self.cap - total < total:
            return [self.cap - x for x in self.leaf(m, m * self.cap - total)]
        cuts: list[int] = []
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

    def split(self, a: int, b: int, total: int) -> int:
        if (gap := (a + b) * self.cap - total) < total:
            return a * self.cap - self.split(a, b, gap)
        g = 1 if total <= self.cap else self.dispersion(real(total) / real(a + b))
        if g > 2**-10:
            left = self.binomial(total, self.beta(a / g, b / g))
        elif g < -(2**-10):
            slots = floor(0.5 - 1 / g)
            left = self.hypergeometric(a * slots, b * slots, total)
        else:
            left = self.binomial(total, real(a) / (real(a) + real(b)))
        return min(max(left, total - b * self.cap), a * self.cap)

    def dispersion(self, mean: float) -> float:
        r = real(self.cap)
        m0, g0 = r / 2, (r - 4) / (3 * r)
        for j in range(1, 65):
            p, q = 1 / expm1(j / (r + 1)), (r + 1) / expm1(j)
            m1, g1 = p - q, (p * p - q * (r + q)) / ((p - q) * (p - q))
            if m1 <= mean:
                return g0 + (m0 - mean) / (m0 - m1) * (g1 - g0)
            m0, g0 = m1, g1
        return g0

    def beta(self, a: float, b: float) -> float:
        x, y = self.gamma(a), self.gamma(b)
        return x / (x + y)

    def gamma(self, shape: float) -> float:
        d = shape - 1 / 3
        while True:
            z, v = phi_inverse(self.unit()), self.unit()
            t = 1 + z / sqrt(9 * d)
            c, s = t * t * t, z * z
            if t > 0 and (
                s * s < 108 * d * min(t, 1) * (1 - v) or log(v) < s / 2 + d * (1 - c + log(c))
            ):
                return d * c

    def binomial(self, n: int, p: float) -> int:
        if p > 0.5:
            return n - self.binomial(n, 1 - p)
        if real(n) * p < 32:
            mass, v = exp(real(n) * log1p(-p)), self.unit()
            for k in count():
                v, mass = v - mass, mass * (p / (1 - p) * (real(n) - k) / (k + 1))
                if v < 0 or mass == 0:
                    return k
        k = floor(real(n) * p)
        if (x := self.beta(real(k), real(n - k + 1))) <= p:
            return k + self.binomial(n - k, (p - x) / (1 - x))
        return k - 1 - self.binomial(k - 1, (x - p) / x)

    def hypergeometric(self, a: int, b: int, n: int) -> int:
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


def fixed_sum(begin: int, end: int, total: int, cap: int) -> list[int]:
    if end - begin <= 64:
        return Node(2 * begin, cap).leaf(end - begin, total)
    middle = (begin + end) // 2
    left = Node(2 * middle + 1, cap).split(middle - begin, end - middle, total)
    return fixed_sum(begin, middle, left, cap) + fixed_sum(middle, end, total - left, cap)


def synthetic(i: int, ids: int) -> int:
    while i > 0 and fraction("synthetic", 1, i) < 0.45:
        i -= 1 + floor(min(5, i) * fraction("synthetic", 2, i))
    return floor(ids * fraction("synthetic", 0, i))


def frame_times(draw: int, first: int, m: int, b: Array) -> Array:
    normals = (phi_inverse(fraction("matrix", draw, i)) for i in count(first))
    vectors = [np.array([next(normals) for _ in range(m - j)]) for j in range(len(b))]
    x = np.vstack([b, np.zeros((m - len(b), b.shape[1]))])
    for j, v in reversed(list(enumerate(vectors))):
        sign, norm = np.sign(v[0]), np.linalg.norm(v)
        x[j] *= sign if len(v) == 1 else -sign
        if len(v) > 1:
            v[0] += sign * norm
            x[j:] -= np.outer(v, v @ x[j:]) / (norm * abs(v[0]))
    return x


def spectrum(k: int, condition: float) -> Array:
    return np.diag(condition ** np.linspace(0.5, -0.5, k))


def lower(first: int, m: int) -> Array:
    c = np.array([2 * fraction("matrix", 0, first + i) - 1 for i in range(m * m)]).reshape(m, m)
    diagonal = [1 / (1 - x) if x < 0 else 1 + x for x in np.diag(c)]
    return np.array(np.tril(c, -1) / sqrt(m) + np.diag(diagonal))


def signed_order(draw: int, first: int, m: int) -> Array:
    words, order = keystream("matrix", draw, 0)[first : first + m], np.eye(m, dtype=int)
    for j, word in enumerate(words):
        k = word * (j + 1) >> 32
        order[[j, k]] = order[[k, j]]
    return np.array(np.diag([1 - word % 2 * 2 for word in words]) @ order)


def integer(first: int, m: int, det: int) -> Array:
    left, factors, diagonal = abs(det), [], [1] * m
    for divisor in range(2, 1024):
        while left > divisor and left % divisor == 0:
            left //= divisor
            factors.append(divisor)
    for factor in reversed([*factors, left]):
        diagonal = sorted([diagonal[0] * factor, *diagonal[1:]])
    diagonal.sort(key=lambda value: value == 0)
    words = np.array(keystream("matrix", 0, 0)[first : first + m * m]).reshape(m, m)
    small, h = np.array([-2, -1, 1, 2])[words >> 30], m // 2
    shear, upper = np.eye(m, dtype=int), np.diag(diagonal)
    shear[h:, :h], upper[:h, h:] = small[h:, :h], small[:h, h:]
    a = shear @ upper
    a[:h] += a[h : 2 * h]
    rows, columns = signed_order(1, first, m), signed_order(2, first, m)
    if (np.linalg.det(rows @ columns) < 0) != (det < 0):
        rows[0] *= -1
    return np.array(rows @ a @ columns.T)


def cases() -> Iterator[tuple[Array, Any]]:
    """What the program gives, and what the pages do. A matrix is the second of its batch."""
    for n, total, cap in [
        (1000, 9000, 9000),
        (777, 3000, 10),
        (999, 700, 1),
        (900, 1200, 3),
        (513, 1026, 4),
        (300, 10**9, 10**7),
        (60, 2**64 - 2, 2**64 - 1),
        (9, 2**64 - 1, 2**62),
    ]:
        params = {"sum_uint": total, "max_uint": cap}
        expected = np.array(fixed_sum(0, n, total, cap), "u8")
        yield fill([n], "uint64", fixed_sum=params), expected
    steps = np.array(fixed_sum(0, 200, round(0.7 * 2**23), 2**23))
    yield fill([200], "float32", fixed_sum={"sum": 0.7, "max": 1}), steps / 2**23
    steps = np.array(fixed_sum(0, 5, 1001 * 2, 1001 * 2))
    yield fill([5], "float16", fixed_sum={"sum": 1001}), steps / 2
    yield fill([999], "int64", synthetic={"max": 99}), [synthetic(i, 100) for i in range(999)]

    def matrix(m: int, n: int, kind: str, dtype: str = "float64", **params: int) -> Array:
        return np.array(fill([2, m, n], dtype, matrix={"kind": kind, **params})[1])

    yield matrix(9, 9, "LOWER"), lower(81, 9)
    yield matrix(5, 20, "ORTHOGONAL"), frame_times(0, 100, 20, np.eye(5)).T
    yield (
        matrix(20, 20, "SPD"),
        frame_times(0, 400, 20, frame_times(0, 400, 20, spectrum(20, 10)).T),
    )
    yield (
        matrix(7, 9, "CONDITIONED"),
        frame_times(0, 63, 7, frame_times(1, 63, 9, spectrum(7, 10)).T),
    )
    right = frame_times(1, 63, 7, spectrum(3, 4))
    yield matrix(9, 7, "LOW_RANK", rank=3), frame_times(0, 63, 9, right.T)
    for m, det in [(1, -7), (2, 0), (3, 10**15), (24, -360), (11, 1)]:
        yield matrix(m, m, "INTEGER", "int64", det=det), integer(m * m, m, det)


def main() -> None:
    for number, (got, expected) in enumerate(cases(), 1):
        if got.dtype == np.float64:
            np.testing.assert_allclose(got, expected, rtol=0, atol=1e-11)
        else:
            np.testing.assert_array_equal(got, expected)
        print(f"case {number}: {got.dtype}{list(got.shape)} agrees")


if __name__ == "__main__":
    main()
