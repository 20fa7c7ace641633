"""The section "Words"."""

import copy
import hashlib
import math
from fractions import Fraction
from itertools import count

import numpy as np

from . import aes

PLANES = 34
ONE = 1 << 32 * PLANES
KEYSTREAM_BLOCKS = 64  # Encrypted at a time.


class Draw:
    """The fractions u(draw, i) of one key, for the indices i."""

    def __init__(self, seed, family, name, indices, draw=0):
        text = b"tensorwell.v1" + seed.to_bytes(8, "little") + f"{family}\0{name}".encode()
        self.key = hashlib.sha256(text).digest()[:16]
        self.indices = np.asarray(indices, np.int64)
        self.draw = draw

    def at(self, indices, draw):
        """Other fractions of the same key."""
        other = copy.copy(self)
        other.indices, other.draw = np.asarray(indices, np.int64), draw
        return other

    def keystream(self, number):
        """The words of keystream(number // 2^32, number mod 2^32), without end."""
        for first in count(0, KEYSTREAM_BLOCKS):
            counters = np.empty((KEYSTREAM_BLOCKS, 2), ">u8")
            counters[:, 0], counters[:, 1] = number, first + np.arange(KEYSTREAM_BLOCKS)
            yield from aes.encrypt(self.key, counters.view(np.uint8)).view("<u4").ravel().tolist()

    def words(self, planes):
        """A row per element, a column per plane."""
        blocks, place = np.unique(self.indices // 4, return_inverse=True)
        counters = np.empty((len(blocks), planes, 2), ">u8")
        counters[..., 0] = (self.draw << 32) + np.arange(planes)
        counters[..., 1] = blocks[:, None]
        stream = aes.encrypt(self.key, counters.view(np.uint8).reshape(-1, 16))
        return stream.view("<u4").reshape(-1, planes, 4)[place, :, self.indices % 4]

    def numerators(self):
        """u * ONE, as Python integers."""
        rows = self.words(PLANES).astype(">u4")
        return np.array([int.from_bytes(row.tobytes(), "big") for row in rows], object)

    def times(self, n):
        """floor(n*u)."""
        return self.numerators() * n // ONE

    def below(self, p):
        """u < p."""
        p = np.clip(np.nan_to_num(p), 0, 1)
        return self.numerators() < np.frompyfunc(numerator, 1, 1)(p)

    def centred(self):
        w = self.words(2).astype(np.uint64)
        return (w[:, 0] << 32 ^ w[:, 1] ^ np.uint64(2**63)).view(np.int64) / 2.0**63

    def folded(self, planes):
        """Each element's sign, and its words f."""
        w = self.words(planes)
        lower = w[:, 0] < 2**31
        return np.where(lower, -1.0, 1.0), np.where(lower[:, None], w, ~w)

    def signed_tail(self):
        sign, f = self.folded(PLANES)
        return sign * [tail_size(row) for row in f.tolist()]


def numerator(p):
    """p * ONE, which is whole for every double."""
    return int(Fraction(p) * ONE)


def tail_size(f):
    if f[0] >= 2**12:
        return float(f[0] * 2**32 + f[1]) / 2.0**64
    k = next((k for k in range(30) if f[k]), 30)
    digits = f[k] + (f[k + 1] * 2.0**-32 + f[k + 2] * 2.0**-64)
    return max(math.ldexp(digits, -32 * (k + 1)), 2.0**-1022)
