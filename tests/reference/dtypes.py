"""The section "Bounds and rounding". Floats of every dtype are held as binary64."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


@dataclass(frozen=True)
class Integer:
    size: int
    lowest: int
    highest: int
    is_float = False

    @property
    def bits(self):
        return 8 * self.size if self.highest == 1 else (self.highest - self.lowest).bit_length()

    def allowed(self, low, high, inclusive):
        return math.ceil(low), math.floor(high) if inclusive else math.ceil(high) - 1

    def exactly(self, value):
        return int(value)

    def hard_values(self):
        values = [self.lowest, self.highest, 0, 1, -1]
        return [value for value in dict.fromkeys(values) if value >= self.lowest]

    def encode(self, values):
        return b"".join((int(v) % 2**self.bits).to_bytes(self.size, "little") for v in values)

    def decode(self, code):
        return code - 2**self.bits if code > self.highest else code


@dataclass(frozen=True)
class Float:
    size: int
    mantissa_bits: int
    has_infinity: bool = True
    is_float = True
    has_nan = True

    @property
    def bits(self):
        return 8 * self.size

    @property
    def bias(self):
        return 2 ** (self.bits - self.mantissa_bits - 2) - 1

    @property
    def highest(self):
        if self.has_infinity:
            return math.ldexp(2 - 2.0**-self.mantissa_bits, self.bias)
        return math.ldexp(2 - 2.0 ** (1 - self.mantissa_bits), self.bias + 1)

    @property
    def lowest(self):
        return -self.highest

    def ulp_exponent(self, x):
        exponent = np.frexp(np.maximum(np.abs(x), 2.0 ** (1 - self.bias)))[1] - 1
        return exponent - self.mantissa_bits

    def round(self, x):
        """To the nearest value, ties to even."""
        exponent = self.ulp_exponent(x)
        return np.ldexp(np.rint(np.ldexp(x, -exponent)), exponent)

    def ceil(self, x):
        """The least value that is not below the exact number x."""
        toward_zero = float(x) if abs(float(x)) <= abs(x) else math.nextafter(float(x), 0)
        ulp = Fraction(2) ** int(self.ulp_exponent(toward_zero))
        return float(math.ceil(Fraction(x) / ulp) * ulp)

    def before(self, value):
        return 0.0 - self.ceil(Fraction(1, 2**1080) - Fraction(value))

    def allowed(self, low, high, inclusive):
        least = self.ceil(low)
        if inclusive:
            return least, 0.0 - self.ceil(-high)
        most = self.before(self.ceil(high))
        if most == self.round(float(high)) and most > least:
            most = self.before(most)
        return least, most

    def exactly(self, value):
        return float(self.round(float(value)))

    def hard_values(self):
        infinities = [math.inf, -math.inf] if self.has_infinity else []
        normal = 2.0 ** (1 - self.bias)
        subnormal = normal / 2**self.mantissa_bits
        return [math.nan, *infinities, 0.0, -0.0, subnormal, normal, self.lowest, self.highest]

    def encode(self, values):
        x = np.asarray(values, float)
        size = np.where(np.isfinite(x), np.abs(x), 0)
        exponent = self.ulp_exponent(size).astype(np.int64)
        octave = exponent + self.mantissa_bits + self.bias - 1
        bits = (octave << self.mantissa_bits) + np.ldexp(size, -exponent).astype(np.int64)
        sign_bit = 1 << self.bits - 1
        infinity = sign_bit - (1 << self.mantissa_bits)
        bits[np.isinf(x)] = infinity
        bits = bits.astype(np.uint64)
        bits[np.signbit(x)] |= np.uint64(sign_bit)
        quiet = infinity + (1 << self.mantissa_bits - 1)
        bits[np.isnan(x)] = quiet if self.has_infinity else sign_bit - 1
        return bits.astype(f"<u{self.size}").tobytes()

    def decode(self, code):
        negative, size = divmod(code, 2 ** (self.bits - 1))
        octave, mantissa = divmod(size, 2**self.mantissa_bits)
        significand = mantissa + (2**self.mantissa_bits if octave else 0)
        exponent = max(octave, 1) - self.bias - self.mantissa_bits
        if significand * Fraction(2) ** exponent <= self.highest:
            return math.ldexp(significand, exponent) * (-1) ** negative
        return math.inf * (-1) ** negative if self.has_infinity and not mantissa else math.nan

    def nearest(self, x):
        """To an exact number inside the range, ties to even."""
        below, above = -self.ceil(-x), self.ceil(x)
        excess = 2 * x - Fraction(below) - Fraction(above)
        is_even = self.encode([below])[0] % 2 == 0
        return math.copysign(
            below if excess < 0 or (excess == 0 and is_even) else above, 1 if x > 0 else -1
        )


@dataclass(frozen=True)
class Fnuz(Float):
    """NaN has the code of -0, and the bias is 1 more."""

    has_infinity: bool = False

    @property
    def bias(self):
        return super().bias + 1

    @property
    def highest(self):
        return math.ldexp(2 - 2.0**-self.mantissa_bits, self.bias - 1)

    def hard_values(self):
        return [v for v in super().hard_values() if repr(v) != "-0.0"]

    def encode(self, values):
        x = np.asarray(values, float) + 0.0
        return np.where(np.isnan(x), 0x80, list(super().encode(x))).astype("u1").tobytes()

    def decode(self, code):
        return math.nan if code == 0x80 else super().decode(code)


@dataclass(frozen=True)
class E2m1(Float):
    has_infinity: bool = False
    has_nan = False
    bits = 4
    highest = 6.0

    def hard_values(self):
        return super().hard_values()[1:]


@dataclass(frozen=True)
class PowersOfTwo(Float):
    has_infinity: bool = False
    lowest = 2.0**-127
    highest = 2.0**127

    def round(self, x):
        fraction, exponent = np.frexp(x)
        nearest = np.maximum(np.ldexp(np.where(fraction < 0.75, 0.5, 1), exponent), 2 * self.lowest)
        return np.where(np.isnan(x), x, np.where(x <= self.lowest, self.lowest, nearest))

    def ceil(self, x):
        """As if the dtype had negative values too, which a descending range asks for."""
        powers = [sign * 2.0**k for sign in (-1, 1) for k in range(-128, 129)]
        return min(power for power in powers if power >= x)

    def allowed(self, low, high, inclusive):
        least = self.ceil(low)
        if inclusive:
            return least, -self.ceil(-high)
        most = self.before(self.ceil(high))
        if abs(most) == self.round(abs(float(high))) and most > least:
            most = self.before(most)
        return least, most

    def hard_values(self):
        return [math.nan, self.lowest, self.highest]

    def encode(self, values):
        return bytes(255 if math.isnan(x) else math.frexp(x)[1] + 126 for x in values)

    def decode(self, code):
        return math.nan if code == 255 else 2.0 ** (code - 127)

    def nearest(self, x):
        above = self.ceil(x)
        return above if x >= Fraction(above) * 3 / 4 or above <= 2 * self.lowest else above / 2


@dataclass(frozen=True)
class Complex:
    size: int
    part: str


DTYPES = {
    "BOOL": Integer(1, 0, 1),
    **{f"INT{b}": Integer(b // 8, -(2 ** (b - 1)), 2 ** (b - 1) - 1) for b in (8, 16, 32, 64)},
    **{f"UINT{b}": Integer(b // 8, 0, 2**b - 1) for b in (8, 16, 32, 64)},
    "FLOAT16": Float(2, 10),
    "BFLOAT16": Float(2, 7),
    "FLOAT32": Float(4, 23),
    "FLOAT64": Float(8, 52),
    "FLOAT8_E4M3FN": Float(1, 3, has_infinity=False),
    "FLOAT8_E5M2": Float(1, 2),
    "FLOAT8_E4M3FNUZ": Fnuz(1, 3),
    "FLOAT8_E5M2FNUZ": Fnuz(1, 2),
    "FLOAT8_E8M0FNU": PowersOfTwo(1, 0),
    "FLOAT4_E2M1FN": E2m1(1, 1),
    "INT4": Integer(1, -8, 7),
    "UINT4": Integer(1, 0, 15),
    "COMPLEX64": Complex(8, "FLOAT32"),
    "COMPLEX128": Complex(16, "FLOAT64"),
}


class Bounds:
    """An interval resolved against a dtype, and the `store` that keeps to it."""

    def __init__(self, dtype, low=-math.inf, high=math.inf, inclusive=False):
        inclusive = inclusive or high > dtype.highest
        low, high = (min(max(bound, dtype.lowest), dtype.highest) for bound in (low, high))
        self.dtype = dtype
        self.low, self.high = np.float64(low), np.float64(high)
        self.least, self.most = dtype.allowed(low, high, inclusive)

    def clamp(self, x):
        return np.where(x < self.least, self.least, np.where(x > self.most, self.most, x))

    def store(self, v, offset=-0.0, scale=1.0, unit=1.0):
        if self.dtype.is_float and self.dtype.size <= 4:
            y = (offset * unit + (scale * unit) * v).astype(np.float32)
            return self.dtype.round(self.clamp(y.astype(float)))
        x = (offset + scale * v) * unit
        if self.dtype.is_float:
            return self.clamp(x)
        return [int(min(max(e, self.least), self.most)) for e in np.rint(x).tolist()]
