#!/usr/bin/env python3
"""Measures the worst error of the standard normal z, as a share of max(1, |z|).

float32 meets the C library's erfc at both ends of the interval of each of the 2^32 first words,
and float64 meets mpmath. Needs mpmath and a build with the tests, and takes half a minute.
"""

import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import mpmath

PROBES = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).parent / "test-bin"
PLANES = 34
ONE = 1 << 32 * PLANES


def float32_error() -> float:
    error, word = subprocess.check_output([PROBES / "float32_normal_sweep"], text=True).split()
    print(f"float32, all 2^32 first words: {float(error):.2e}, at the word {word}")
    return float(error)


def tails_between(near: float, far: float, count: int) -> list[int]:
    """Probabilities, times ONE, of passing a z between `near` and `far`."""
    chance = random.Random(0)
    sigmas = [far, *(chance.uniform(near, far) for _ in range(count))]
    return [int(mpmath.ncdf(-z) * ONE) for z in sigmas]


def tails_between_grid_points() -> list[int]:
    """Those on either side of each midpoint, where a series is at its worst."""
    midpoints = [odd * ONE >> shift for shift in range(8, 21) for odd in range(65, 128, 2)]
    return [tail - step for tail in midpoints for step in (0, tail >> 50)]


def float64_error(label: str, tails: list[int]) -> float:
    fractions = [u for tail in tails for u in (tail, ONE - tail)]
    words = [u >> 32 * plane & 0xFFFFFFFF for u in fractions for plane in reversed(range(PLANES))]
    given = struct.pack(f"={len(words)}I", *words)
    printed = subprocess.check_output([PROBES / "float64_normal_at"], input=given)
    errors = []
    for u, z in zip(fractions, map(float, printed.split()), strict=True):
        tail, outward = (u, -z) if u < ONE // 2 else (ONE - u, z)
        # One Newton step from z is the distance to the true quantile.
        distance = (mpmath.ncdf(-outward) - mpmath.mpf(tail) / ONE) / mpmath.npdf(z)
        errors.append((float(abs(distance)) / max(1, abs(z)), z))
    error, z = max(errors)
    print(f"float64, {len(errors)} fractions {label}: {error:.2e}, at z = {z:.4f}", flush=True)
    return error


def main() -> int:
    mpmath.mp.dps = 40
    near = float64_error("out to 9 sigma", tails_between(0, 9, 4000) + tails_between_grid_points())
    far = float64_error("from 9 to 37 sigma", tails_between(9, 37, 500))
    return 0 if near < 1e-13 and far < 1e-13 and float32_error() < 1e-6 else 1


if __name__ == "__main__":
    sys.exit(main())
