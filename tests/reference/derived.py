"""The strategies of docs/spec/derived.md, in exact fractions and an element at a time.

An operand has a `dtype`, a `shape`, and `raw(indices)`, which gives a row of bytes per element.
Each strategy gives its shape, and a function from indices to bytes.
"""

import math
from bisect import bisect_right
from fractions import Fraction
from itertools import accumulate

import numpy as np

from . import ids
from .dtypes import DTYPES, Complex


def numbers(operand, indices):
    """Ints and floats. A complex element gives two."""
    dtype = operand.dtype
    dtype = DTYPES[dtype.part] if isinstance(dtype, Complex) else dtype
    codes = np.frombuffer(operand.raw(np.array(indices, np.int64)).tobytes(), f"<u{dtype.size}")
    return [dtype.decode(code) for code in codes.tolist()]


def rounded(x, dtype):
    """An exact number, or a float that is a signed zero or is not finite, in a real dtype."""
    if x != x:
        if dtype.is_float and dtype.has_nan:
            return math.nan
        x = 0
    if abs(x) == math.inf and dtype.is_float and dtype.has_infinity:
        return x
    x = min(max(x, dtype.lowest), dtype.highest)
    if not dtype.is_float:
        return round(Fraction(x))
    return float(x) if x == 0 else dtype.nearest(Fraction(x))


def position_of(index, shape):
    return [index // math.prod(shape[axis + 1 :]) % extent for axis, extent in enumerate(shape)]


def index_of(position, shape):
    return sum(p * math.prod(shape[axis + 1 :]) for axis, p in enumerate(position))


def convert(dtype, of):
    def fill(indices):
        values, part = numbers(of, indices), dtype
        if isinstance(dtype, Complex):
            part = DTYPES[dtype.part]
            if not isinstance(of.dtype, Complex):
                values = [number for value in values for number in (value, 0)]
        return part.encode([rounded(value, part) for value in values])

    return of.shape, fill


def scaled_difference(value, zero, scale):
    if not (math.isfinite(value) and math.isfinite(zero)):
        return (float(value) - float(zero)) * float(scale)
    difference = Fraction(value) - Fraction(zero)
    if difference == 0:
        return (float(value) - float(zero)) * float(scale)
    if scale == 0 or not math.isfinite(scale):
        return float(scale) if difference > 0 else -float(scale)
    return difference * Fraction(scale)


def dequantize(dtype, values, scales, zeros=None, block=()):
    block = [1] * (len(values.shape) - len(block)) + [int(extent) for extent in block]

    def per_block(operand, indices):
        if operand is None:
            return [0] * len(indices)
        if math.prod(operand.shape) == 1:
            return numbers(operand, [0] * len(indices))
        blocks = [
            [p // extent for p, extent in zip(position_of(i, values.shape), block, strict=True)]
            for i in indices
        ]
        return numbers(operand, [index_of(position, operand.shape) for position in blocks])

    def fill(indices):
        terms = numbers(values, indices), per_block(zeros, indices), per_block(scales, indices)
        return dtype.encode([rounded(x, dtype) for x in map(scaled_difference, *terms)])

    return values.shape, fill


def pack(dtype, of, axis=-1):
    count, axis, shape = dtype.bits // of.dtype.bits, int(axis), list(of.shape)
    shape[axis] //= count

    def source(index, k):
        position = position_of(index, shape)
        position[axis] = position[axis] * count + k
        return index_of(position, of.shape)

    def fill(indices):
        codes = of.raw(np.array([source(i, k) for i in indices for k in range(count)], np.int64))
        return dtype.encode(
            sum(code << k * of.dtype.bits for k, code in enumerate(row))
            for row in codes.reshape(-1, count).tolist()
        )

    return shape, fill


def rearrange(dtype, of, padded=(), view=(), axes=()):
    padded = [int(extent) for extent in padded] or of.shape
    view = [int(extent) for extent in view] or padded
    axes = [int(axis) % len(view) for axis in axes] or list(range(len(view)))
    shape = [view[axis] for axis in axes]

    def source(index):
        position = dict(zip(axes, position_of(index, shape), strict=True))
        position = position_of(index_of([position[a] for a in sorted(axes)], view), padded)
        is_held = all(p < extent for p, extent in zip(position, of.shape, strict=True))
        return index_of(position, of.shape) if is_held else -1

    def fill(indices):
        sources = np.array([source(i) for i in indices], np.int64)
        raw = np.zeros((len(indices), dtype.size), np.uint8)
        raw[sources >= 0] = of.raw(sources[sources >= 0])
        return raw.tobytes()

    return shape, fill


def record(dtype, fields):
    starts = [0, *accumulate(field.shape[-1] * field.dtype.size for field in fields)]

    def fill(indices):
        rows, columns = np.divmod(np.array(indices, np.int64), starts[-1])
        result = np.empty(len(indices), np.uint8)
        for field, start, end in zip(fields, starts, starts[1:], strict=False):
            own = (start <= columns) & (columns < end)
            element, byte = np.divmod(columns[own] - start, field.dtype.size)
            raw = field.raw(rows[own] * field.shape[-1] + element)
            result[own] = raw[np.arange(len(byte)), byte]
        return result.tobytes()

    return [*fields[0].shape[:-1], starts[-1]], fill


def ragged(dtype, lengths, part, seed, name, width=None, page=1, pages=None, pad=-1):
    lengths, page = numbers(lengths, range(lengths.shape[0])), int(page)
    used = [-(-length // page) for length in lengths]
    starts, first_pages = [0, *accumulate(lengths)], [0, *accumulate(used)]
    pages = first_pages[-1] if pages is None else int(pages)
    width = max(lengths if part == "MASK" else used, default=0) if width is None else int(width)

    def token(i):
        sequence = bisect_right(starts, i) - 1
        return sequence, i - starts[sequence]

    def table(sequence, column):
        if column >= used[sequence]:
            return int(pad)
        place = np.array([first_pages[sequence] + column])
        return int(ids.permutation(seed, name, place, pages, "ragged")[0])

    def slot(sequence, position):
        return table(sequence, position // page) * page + position % page

    count = len(lengths)
    shape, element = {
        "OFFSETS": ([count + 1], lambda i: starts[i]),
        "SEGMENTS": ([starts[-1]], lambda i: token(i)[0]),
        "POSITIONS": ([starts[-1]], lambda i: token(i)[1]),
        "MASK": ([count, width], lambda i: int(i % width < lengths[i // width])),
        "BLOCK_TABLE": ([count, width], lambda i: table(*divmod(i, width))),
        "SLOTS": ([starts[-1]], lambda i: slot(*token(i))),
        "LAST_PAGE": ([count], lambda i: lengths[i] - page * max(used[i] - 1, 0)),
    }[part]
    return shape, lambda indices: dtype.encode([element(i) for i in indices])


def sum_of_products(row, column):
    """A Fraction, or a float that is not finite."""
    pairs = list(zip(row, column, strict=True))
    if unbounded := [
        float(x) * float(y) for x, y in pairs if not (math.isfinite(x) and math.isfinite(y))
    ]:
        return sum(unbounded)
    return sum(Fraction(x) * Fraction(y) for x, y in pairs)


def overflowed(x, dtype):
    """An infinity for a number that rounds past the range of a dtype that has one."""
    if not (dtype.is_float and dtype.has_infinity and isinstance(x, Fraction)):
        return x
    half_ulp = Fraction(2) ** (int(dtype.ulp_exponent(dtype.highest)) - 1)
    if abs(x) < Fraction(dtype.highest) + half_ulp:
        return x
    return math.inf if x > 0 else -math.inf


def product(dtype, a, b, transpose_b=False, absolute=False):
    *a_batch, rows, depth = a.shape
    b_batch, columns = b.shape[:-2], b.shape[-2 if transpose_b else -1]
    shape = [*np.broadcast_shapes(tuple(a_batch), tuple(b_batch)), rows, columns]

    def line(operand, batch, places):
        own = operand.shape[:-2]
        matrix = [p % extent for p, extent in zip(batch[len(batch) - len(own) :], own, strict=True)]
        values = numbers(operand, [index_of([*matrix, *place], operand.shape) for place in places])
        return [abs(value) for value in values] if absolute else values

    def element(index):
        *batch, i, j = position_of(index, shape)
        row = line(a, batch, [(i, k) for k in range(depth)])
        column = line(b, batch, [(j, k) if transpose_b else (k, j) for k in range(depth)])
        return rounded(overflowed(sum_of_products(row, column), dtype), dtype)

    return shape, lambda indices: dtype.encode([element(index) for index in indices])


DERIVED = {f.__name__: f for f in (convert, dequantize, pack, rearrange, record, ragged, product)}
