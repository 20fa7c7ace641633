"""Correctly rounded products against NumPy's float64 matmul, which rounds at every step.

Ours also generates its operands. On one thread the times are CPU times; on all CPUs, which a child
process measures, they are wall times.

    tests/bench/product.py [THREADS]
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable

THREADS = int(sys.argv[1]) if sys.argv[1:] else 1
for _variable in (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TENSORWELL_THREADS",
):
    os.environ[_variable] = str(THREADS)

import numpy as np  # noqa: E402
import timing  # noqa: E402

import tensorwell  # noqa: E402
from tensorwell import Spec, spec  # noqa: E402

ORDER = 2048
HARD_ORDER = 512
# The operands' dtype, the result's, and the most times as long as NumPy that it may take.
TARGETS = [("bfloat16", "float32", 2.5), ("float32", "float32", 2.5), ("float64", "float64", 20)]
ROUNDS = 5


def seconds_of(*works: Callable[[], object]) -> list[float]:
    if THREADS == 1:
        return timing.medians(works, ROUNDS, time.process_time)
    return timing.medians(works, ROUNDS, pause=0.2)


def against_numpy(
    tw: tensorwell.Client, name: str, ours: Callable[[], object], most: float | None
) -> bool:
    x, y = (tw.normal((ORDER, ORDER), dtype="float64", seed=seed) for seed in (1, 2))
    out = np.empty_like(x)
    mine, theirs = seconds_of(ours, lambda: np.matmul(x, y, out=out))
    is_met = most is None or mine <= most * theirs
    target = "" if most is None else f" (at most {most}){'' if is_met else ' MISSED'}"
    times = f"{mine:.3f} s against {theirs:.3f} s"
    print(f"{name:<36} {mine / theirs:6.2f} times NumPy's{target}  {times}", flush=True)
    return is_met


def filling(tw: tensorwell.Client, product: Spec) -> Callable[[], object]:
    out = tw.fill(product)
    return lambda: tw.fill(product, out=out)


def normals(dtype: str, order: int = ORDER, std: float = 1) -> list[Spec]:
    return [spec.normal((order, order), dtype=dtype, std=std, seed=seed) for seed in (1, 2)]


def print_hard_cases(tw: tensorwell.Client) -> None:
    n = HARD_ORDER
    q32, q64 = (
        tw.matrix((n, n), kind="orthogonal", dtype=dtype) for dtype in ("float32", "float64")
    )
    spread = [
        spec.log_uniform((n, n), dtype="float64", low=1e-300, high=1e300, seed=seed)
        for seed in (1, 2)
    ]
    depth = n**3 // 64
    cases = {
        "Q times its transpose, float32": (spec.product(q32, q32, transpose_b=True), n**3),
        "Q times its transpose, float64": (
            spec.product(q64, q64, transpose_b=True, dtype="float64"),
            n**3,
        ),
        "float64 of every exponent": (spec.product(*spread, dtype="float64"), n**3),
        "a product inside convert": (spec.convert(spec.product(*normals("float32", n))), n**3),
        "one long dot product": (spec.normal((1, depth)) @ spec.normal((depth, 1), seed=1), depth),
        "the same, of every exponent": (
            spec.product(
                *(
                    spec.log_uniform(shape, dtype="float64", low=1e-300, high=1e300, seed=shape[0])
                    for shape in [(1, depth), (depth, 1)]
                ),
                dtype="float64",
            ),
            depth,
        ),
    }
    for name, (product, terms) in cases.items():
        [seconds] = seconds_of(filling(tw, product))
        print(f"{name:<36} {seconds / terms * 1e9:6.2f} ns a term", flush=True)


def main() -> int:
    tw = tensorwell.Client.in_process()
    print(f"product of order {ORDER}, threads: {THREADS}")
    met = [
        against_numpy(
            tw,
            f"{inputs} to {output}",
            filling(tw, spec.product(*normals(inputs), dtype=output)),
            most,
        )
        for inputs, output, most in TARGETS
    ]
    product = spec.product(*normals("float32"))
    result = tw.fill(product)
    against_numpy(
        tw, "check of float32", lambda: tw.check(result, product, accumulate="float32"), None
    )
    if THREADS == 1:
        print_hard_cases(tw)
    if not sys.argv[1:] and (cpus := len(os.sched_getaffinity(0))) > 1:
        met.append(
            subprocess.run([sys.executable, __file__, str(cpus)], check=False).returncode == 0
        )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
