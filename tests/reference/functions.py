"""The section "Functions". Each takes and gives arrays, and computes both sides of a branch."""

import numpy as np

from .constants import CONSTANTS


def horner(s, coefficients):
    *lower, result = coefficients
    for coefficient in reversed(lower):
        result = result * s + coefficient
    return result


def poly(x, coefficients):
    return horner(x * x, coefficients[0::2]) + horner(x * x, coefficients[1::2]) * x


def log(x):
    m, k = np.frexp(np.asarray(x, float))
    small = m < CONSTANTS["RootHalf"]
    f, k = np.where(small, 2 * m, m) - 1, k - small
    s = f / (f + 2)
    t = s * s
    g = f - s * (f - t * poly(t, CONSTANTS["LogSeries"]))
    return k * CONSTANTS["Ln2High"] + (g + k * CONSTANTS["Ln2Low"])


def log32(x):
    """All in binary32."""
    m, k = np.frexp(x)
    small = m < np.float32(float.fromhex("0x1.6a09e6p-1"))
    f, k = np.where(small, m + m, m) - np.float32(1), (k - small).astype(np.float32)
    s = f / (f + np.float32(2))
    t = s * s
    g = f - s * (f - t * poly(t, [np.float32(2 / j) for j in (3, 5, 7, 9)]))
    return g + k * np.float32(float.fromhex("0x1.62e43p-1"))


def log1p(x):
    y = x + 1
    return log(y) + (x - (y - 1)) / y


def reduce(x):
    x = np.clip(x, -750, 750)
    k = np.rint(x * CONSTANTS["Log2E"])
    r = x - k * CONSTANTS["Ln2High"] - k * CONSTANTS["Ln2Low"]
    return r + r * r * poly(r, CONSTANTS["ExpSeries"]), k


def shift(y, k):
    h = np.rint(k / 2)
    return y * np.ldexp(1.0, h.astype(np.int32)) * np.ldexp(1.0, (k - h).astype(np.int32))


def exp(x):
    e, k = reduce(x)
    return shift(e + 1, k)


def expm1(x):
    e, k = reduce(np.maximum(x, -40))
    return shift(e + (1 - shift(1, -k)), k)


def upper(p):
    q = 1 / 2 - p
    r = 225 / 1024 - q * q
    central = q * poly(r, CONSTANTS["CentralTop"]) / poly(r, CONSTANTS["CentralBottom"])
    r = np.sqrt(-log(p)) - 1.75
    return np.where(
        p >= 1 / 32, central, poly(r, CONSTANTS["OuterTop"]) / poly(r, CONSTANTS["OuterBottom"])
    )


def phi_inverse(p):
    """For one number."""
    return -float(upper(p)) if p < 1 / 2 else float(upper(1 - p))


def hazard(z):
    near = z + poly(z, CONSTANTS["HazardTop"]) / poly(z, CONSTANTS["HazardBottom"])
    return np.where(z >= 2.0**32, z, near)


def tail(z):
    """For one number."""
    if z < 0:
        return 1 - tail(-z)
    if z > 40:
        return np.float64(0)
    h = np.float64(np.float32(z))
    density = CONSTANTS["InverseRootTwoPi"]
    return density / hazard(z) * exp((h - z) * (h + z) * 0.5) * exp(h * h * -0.5)


def point(size):
    m, k = np.frexp(size)
    return np.ldexp(np.floor(m * 64 + 0.5), k - 6)


def series(g):
    z = upper(g)
    s = z * z
    slope = CONSTANTS["RootTwoPi"] * exp(s / 2)
    factors = [
        1,
        z,
        2 * s + 1,
        (6 * s + 7) * z,
        (24 * s + 46) * s + 7,
        ((120 * s + 326) * s + 127) * z,
        ((720 * s + 2556) * s + 1740) * s + 127,
    ]
    terms, scale = [z], 1
    for k, factor in enumerate(factors, 1):
        scale = scale * slope / k
        terms.append(factor * scale)
    return terms


def z64(t):
    size = np.abs(t)
    g = point(size)
    return np.copysign(np.where(g > 2.0**-13, poly(g - size, series(g)), upper(size)), t)


def standard_normal64(draw):
    return z64(draw.signed_tail())


def standard_normal32(draw):
    sign, f = draw.folded(1)
    size = f[:, 0].astype(np.float32) * np.float32(2.0**-32)
    g = point(size.astype(float))
    near = poly(g.astype(np.float32) - size, [a.astype(np.float32) for a in series(g)[:4]])
    far = standard_normal64(draw).astype(np.float32)
    return np.where(g > 2.0**-13, sign * near, far)
