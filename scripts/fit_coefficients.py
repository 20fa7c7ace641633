#!/usr/bin/env python3
"""Fits the approximations behind the normal distribution; needs mpmath.

    scripts/fit_coefficients.py > core/random/coefficients.h

The coefficients are part of the stream: a change to one changes the bytes of specs. They are
published in docs/spec/stream_constants.json, which the tests' reference implementation reads.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import mpmath as mp

Real = Any  # mpmath has no type annotations.
Function = Callable[[Real], Real]

mp.mp.dps = 80
CENTRAL_HALF_WIDTH = mp.mpf(15) / 32


def upper_quantile(tail: Real) -> Real:
    """The z that a standard normal passes with probability `tail`."""
    if tail > 1e-20:
        return mp.sqrt(2) * mp.erfinv(1 - 2 * tail)
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z) / tail), mp.sqrt(-2 * mp.log(tail)))


def nodes(low: Real, high: Real, count: int) -> list[Real]:
    """Chebyshev nodes, on which least squares comes close to minimax."""
    return [
        low + (high - low) * mp.sin(mp.pi * (2 * k + 1) / (4 * count)) ** 2 for k in range(count)
    ]


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.fsum(c * x**k for k, c in enumerate(coefficients))


def fit_rational(
    name: str, function: Function, xs: Sequence[Real], top: int, bottom: int
) -> tuple[list[float], list[float]]:
    """P and Q of the given degrees, with Q(0) = 1, by reweighted least squares on P/Q/f - 1."""
    ys = [function(x) for x in xs]
    p, q = [], [mp.mpf(1)]
    for _ in range(6):
        weights = [1 / (y * evaluate(q, x)) for x, y in zip(xs, ys, strict=True)]
        rows = [
            [w * x**k for k in range(top + 1)] + [-w * y * x**k for k in range(1, bottom + 1)]
            for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        goal = [w * y for y, w in zip(ys, weights, strict=True)]
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(goal))[0])
        p, q = solution[: top + 1], [mp.mpf(1), *solution[top + 1 :]]
    p, q = [float(c) for c in p], [float(c) for c in q]
    error = max(abs(evaluate(p, x) / evaluate(q, x) / y - 1) for x, y in zip(xs, ys, strict=True))
    print(f"{name}: relative error {mp.nstr(error, 2)}", file=sys.stderr)
    return p, q


def central(r: Real) -> Real:
    q = mp.sqrt(CENTRAL_HALF_WIDTH**2 - r)
    return upper_quantile(0.5 - q) / q


def outer(r: Real) -> Real:
    return upper_quantile(mp.exp(-((r + 1.75) ** 2)))


def hazard_excess(z: Real) -> Real:
    return mp.npdf(z) / mp.ncdf(-z) - z


def print_rational(name: str, comment: str, parts: tuple[list[float], list[float]]) -> None:
    print(f"// {comment}")
    for part, coefficients in zip(("Top", "Bottom"), parts, strict=True):
        print(f"inline constexpr double k{name}{part}[] = {{")
        print("".join(f"    {c!r},\n" for c in coefficients), end="};\n")
    print()


def main() -> None:
    guard = "TENSORWELL_CORE_RANDOM_COEFFICIENTS_H_"
    print("// Written by scripts/fit_coefficients.py. Lowest degree first.")
    print(f"#ifndef {guard}\n#define {guard}\n\nnamespace tensorwell::portable {{\n")
    print("// clang-format off")
    print_rational(
        "Central",
        "z / q at r = (15/32)^2 - q^2, where q = 1/2 - tail.",
        fit_rational("central", central, nodes(0, CENTRAL_HALF_WIDTH**2, 100), 8, 8),
    )
    roots = [mp.exp(x) - 1.75 for x in nodes(mp.log(1.86), mp.log(27.3), 120)]
    print_rational(
        "Outer",
        "z at r = sqrt(-log(tail)) - 1.75, for a tail below 1/32.",
        fit_rational("outer", outer, roots, 11, 10),
    )
    print_rational(
        "Hazard",
        "density(z) / tail(z) - z, for z from -1/64 up.",
        fit_rational(
            "hazard", hazard_excess, [4 / t - 4 for t in nodes(0.002, 1.004, 120)], 10, 11
        ),
    )
    print(f"// clang-format on\n\n}}  // namespace tensorwell::portable\n\n#endif  // {guard}")


if __name__ == "__main__":
    main()
