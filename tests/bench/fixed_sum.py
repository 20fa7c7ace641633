"""fixed_sum in the core: against NumPy, and the cost of a slice far into a huge tensor."""

import sys
from typing import Any

import harness  # isort: skip
import numpy as np

N = 1 << 21
TAIL = 1000
HUGE = 1 << 40
# The clock is too coarse for one short read.
TAIL_REPEATS = 1000


def spec(size: int, mean: int, **bounds: int) -> dict[str, Any]:
    return {"shape": [size], "dtype": "INT64", "fixed_sum": {"sum": size * mean, **bounds}}


def against_numpy(name: str, size: int, mean: int, **bounds: int) -> bool:
    rng, ones = np.random.default_rng(0), np.ones(size)
    ours = harness.fill(spec(size, mean, **bounds), np.zeros(size, "i8"))
    peers = {"numpy": lambda: rng.multinomial(size * mean, rng.dirichlet(ones))}
    return harness.compare(name, ours, peers, size, target=1)


def far_slice(name: str, mean: int, **bounds: int) -> bool:
    huge, items = spec(HUGE, mean, **bounds), TAIL * TAIL_REPEATS
    read_tail = harness.fill(huge, np.zeros(TAIL, "i8"), offset=HUGE - TAIL)
    peers = {"bulk": harness.fill(huge, np.zeros(items, "i8"))}
    return harness.compare(
        name, lambda: [read_tail() for _ in range(TAIL_REPEATS)], peers, items, target=1 / 5
    )


def main() -> int:
    reached = [
        against_numpy("fixed sum, mean 1", N, 1),
        against_numpy("fixed sum, mean 10", N, 10),
        # Its leaves hold 33 values and not 64, so it has twice the splits.
        against_numpy("fixed sum, small leaves", N // 32 * 33, 10),
        against_numpy("fixed sum, mean 10^6", N, 10**6),
        # NumPy's recipe has no bound to keep.
        against_numpy("fixed sum, max binds", N, 10, max=25),
        far_slice("last 1,000 of 2^40", 8),
        far_slice("last 1,000 of 2^40, max 99", 8, max=99),
    ]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
