"""The kinds of docs/spec/matrices.md. In each, `first` is the index of a matrix's first element."""

import math

import numpy as np

from . import functions as fn
from .dtypes import Bounds


def matrix(dtype, draw, rows, columns, kind, **parameters):
    number, place = np.divmod(draw.indices, rows * columns)
    row, column = np.divmod(place, columns)
    if kind == "IDENTITY":
        values = (row == column).astype(int)
    elif kind == "SYMMETRIC":
        values = fn.standard_normal64(draw.at(lower_twins(draw.indices, rows), 0))
    elif kind in ("LOWER", "UPPER"):
        values = triangle(dtype, draw, rows, row - column if kind == "LOWER" else column - row)
    else:
        values = np.empty(len(place), object)
        for n in np.unique(number).tolist():
            whole = WHOLE[kind](draw, n * rows * columns, rows, columns, **parameters)
            values[number == n] = whole.ravel()[place[number == n]]
    return Bounds(dtype).store(values.astype(float)) if dtype.is_float else values


def lower_twins(indices, order):
    """The index of each element, or of its mirror image if it is above the diagonal."""
    place = indices % order**2
    row, column = np.divmod(place, order)
    return indices - place + np.maximum(row, column) * order + np.minimum(row, column)


def triangle(dtype, draw, order, depth):
    """`depth` is 0 on the diagonal, and above 0 inside the triangle."""
    if dtype.is_float:
        c = draw.centred()
        diagonal, inside = np.where(c < 0, 1 / (1 - c), 1 + c), c * (1 / math.sqrt(order))
    else:
        d = min(9, dtype.highest)
        diagonal, inside = 1, draw.times(2 * d + 1) - d if dtype.lowest < 0 else draw.times(d + 1)
    return np.where(depth == 0, diagonal, np.where(depth > 0, inside, 0))


def sum_in_order(terms):
    """Along the first axis. NumPy's own sum adds in pairs, which rounds differently."""
    return 0.0 + np.cumsum(terms, axis=0)[-1]


def frame_times(draw, d, first, m, b):
    """Q(d, m, k) B, for a B of k rows."""
    ends = np.cumsum(m - np.arange(len(b)))
    normals = fn.standard_normal64(draw.at(first + np.arange(ends[-1]), d))
    x = np.vstack([b, np.zeros((m - len(b), b.shape[1]))])
    for j, v in reversed(list(enumerate(np.split(normals, ends[:-1])))):
        sign, norm = -1 if v[0] < 0 else 1, math.sqrt(sum_in_order(v * v))
        if len(v) == 1 or norm == 0:
            x[j] *= sign
            continue
        x[j] *= -sign
        v[0] += sign * norm
        w = 1 / (norm * abs(v[0])) * sum_in_order(v[:, None] * x[j:])
        x[j:] -= np.outer(v, w)
    return x


def spectrum(k, condition):
    if k == 1:
        return np.eye(1)
    return np.diag(fn.exp(fn.log(condition) * (0.5 - np.arange(k) / (k - 1))))


def orthogonal(draw, first, m, n):
    tall = frame_times(draw, 0, first, max(m, n), spectrum(min(m, n), 1))
    return tall.T if m < n else tall


def conditioned(draw, first, m, n, condition=10, rank=None):
    singular_values = spectrum(rank or min(m, n), condition)
    return frame_times(draw, 0, first, m, frame_times(draw, 1, first, n, singular_values).T)


def low_rank(draw, first, m, n, rank):
    return conditioned(draw, first, m, n, 4, rank) if rank else np.zeros((m, n))


def spd(draw, first, m, _, condition=10):
    a = frame_times(draw, 0, first, m, frame_times(draw, 0, first, m, spectrum(m, condition)).T)
    return np.where(np.tri(m, dtype=bool), a, a.T)


def diagonal_with_product(m, product):
    left, factors, diagonal = product, [], [1] * m
    for divisor in range(2, 1024):
        while left > divisor and left % divisor == 0:
            left //= divisor
            factors.append(divisor)
    for factor in reversed([*factors, left]):
        diagonal = sorted([diagonal[0] * factor, *diagonal[1:]])
    return np.diag(sorted(diagonal, key=lambda value: value == 0))


def signed_order(words):
    """A permutation matrix with signs."""
    order = np.eye(len(words), dtype=int)
    for j, word in enumerate(words):
        k = word * (j + 1) >> 32
        order[[j, k]] = order[[k, j]]
    return np.diag([1 - word % 2 * 2 for word in words]) @ order


def integer(draw, first, m, _, det=1):
    def words(d, n):
        return draw.at(first + np.arange(n), d).words(1)[:, 0]

    small, h = np.array([-2, -1, 1, 2])[words(0, m * m).reshape(m, m) >> 30], m // 2
    shear, upper = np.eye(m, dtype=int), diagonal_with_product(m, abs(det))
    shear[h:, :h], upper[:h, h:] = small[h:, :h], small[:h, h:]
    a = shear @ upper
    a[:h] += a[h : 2 * h]
    rows, columns = (signed_order(words(d, m).tolist()) for d in (1, 2))
    if (np.linalg.det(rows @ columns) < 0) != (det < 0):
        rows[0] *= -1
    return rows @ a @ columns.T


# The kinds whose matrices are made whole.
WHOLE = {
    "ORTHOGONAL": orthogonal,
    "SPD": spd,
    "CONDITIONED": conditioned,
    "LOW_RANK": low_rank,
    "INTEGER": integer,
}
