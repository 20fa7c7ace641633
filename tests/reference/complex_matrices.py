"""The complex kinds of docs/spec/matrices.md. A complex matrix is a pair of real ones."""

import math

import numpy as np

from . import functions as fn
from .dtypes import Bounds
from .matrices import lower_twins, spectrum, sum_in_order


def parts(dtype, draw, rows, columns, kind, **parameters):
    """The numbers at `draw.indices`, where element i has its parts at 2i and 2i + 1."""
    element, part = np.divmod(draw.indices, 2)
    number, place = np.divmod(element, rows * columns)
    row, column = np.divmod(place, columns)
    if kind == "SYMMETRIC":
        z = fn.standard_normal64(draw.at(2 * lower_twins(element, rows) + part, 0))
        values = np.where((part == 0) | (column < row), z, np.where(column == row, 0, -z))
    else:
        values = np.empty(len(place))
        for n in np.unique(number).tolist():
            whole = WHOLE[kind](draw, n * rows * columns, rows, columns, **parameters)
            values[number == n] = np.array(whole)[part, row, column][number == n]
    return Bounds(dtype).store(values)


def frame_times(draw, first, m, k, start):
    """Q(0, m, k) B, where start(j, p, q) is row j of B times the phase p + qi."""
    ends = 2 * np.cumsum(m - np.arange(k))
    normals = fn.standard_normal64(draw.at(2 * first + np.arange(ends[-1]), 0))
    x = np.zeros((2 * m, k))
    for j, v in reversed(list(enumerate(np.split(normals, ends[:-1])))):
        size, norm = math.sqrt(sum_in_order(v[:2] * v[:2])), math.sqrt(sum_in_order(v * v))
        phase = v[:2] / size if size else np.array([1.0, 0.0])
        if len(v) == 2 or norm == 0:
            x[2 * j : 2 * j + 2] = start(j, *phase)
            continue
        x[2 * j : 2 * j + 2] = start(j, *-phase)
        v[:2] += phase * norm
        turned = np.column_stack([-v[1::2], v[::2]]).ravel()
        for along in (turned, v):
            w = 1 / (norm * (norm + size)) * sum_in_order(along[:, None] * x[2 * j :])
            x[2 * j :] -= np.outer(along, w)
    return x[::2], x[1::2]


def frame_scaled(draw, first, m, s):
    return frame_times(draw, first, m, len(s), lambda j, p, q: (p * s[j] + 0.0, q * s[j] + 0.0))


def unitary(draw, first, m, n):
    real, imaginary = frame_scaled(draw, first, max(m, n), spectrum(min(m, n), 1))
    return (real.T, imaginary.T) if m < n else (real, imaginary)


def positive_definite(draw, first, m, _, condition=10):
    a, b = (part.T for part in frame_scaled(draw, first, m, spectrum(m, condition)))
    real, imaginary = frame_times(
        draw, first, m, m, lambda j, p, q: (p * a[j] + q * b[j], q * a[j] - p * b[j])
    )
    lower = np.tri(m, dtype=bool)
    imaginary = np.where(lower, imaginary, -imaginary.T)
    np.fill_diagonal(imaginary, 0)
    return np.where(lower, real, real.T), imaginary


WHOLE = {"ORTHOGONAL": unitary, "SPD": positive_definite}
