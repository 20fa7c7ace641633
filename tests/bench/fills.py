"""Fills in the core against NumPy, PyTorch and MKL: 2^24 elements into a warm buffer.

Arguments, if any, pick the rows whose name contains one of them.
"""

import sys
from pathlib import Path

import harness  # isort: skip
import mkl_random
import numpy as np
import torch

N = 1 << 24
torch.set_num_threads(1)
rng = np.random.default_rng(0)


def ours(dtype, storage, **strategy):
    return harness.fill({"shape": [N], "dtype": dtype, **strategy}, np.zeros(N, storage))


def rows():
    f32, f64 = np.zeros(N, "f4"), np.zeros(N, "f8")
    t32, t64 = torch.from_numpy(f32), torch.from_numpy(f64)
    bf16, flags, i64 = (
        torch.zeros(N, dtype=kind) for kind in (torch.bfloat16, torch.bool, torch.int64)
    )
    yield (
        "float32 uniform",
        5,
        ours("FLOAT32", "f4"),
        {"numpy": lambda: rng.random(dtype="f4", out=f32), "torch": t32.uniform_},
    )
    yield (
        "uniform over any interval",
        0.75,
        ours("FLOAT32", "f4", uniform={"low": -0.3, "high": 1.7}),
        {"over [0, 1)": ours("FLOAT32", "f4")},
    )
    yield (
        "float32 normal",
        3,
        ours("FLOAT32", "f4", normal={}),
        {"numpy": lambda: rng.standard_normal(dtype="f4", out=f32), "torch": t32.normal_},
    )
    yield "bfloat16 normal", 6, ours("BFLOAT16", "u2", normal={}), {"torch": bf16.normal_}
    yield (
        "float64 normal",
        2,
        ours("FLOAT64", "f8", normal={}),
        {"numpy": lambda: rng.standard_normal(out=f64), "torch": t64.normal_},
    )
    yield (
        "Bernoulli",
        8,
        ours("BOOL", "u1", bernoulli={"p": 0.3}),
        {
            "numpy": lambda: np.less(rng.random(dtype="f4", out=f32), 0.3, out=flags.numpy()),
            "torch": lambda: flags.bernoulli_(0.3),
        },
    )
    yield (
        "int64 in [0, 1000)",
        2.5,
        ours("INT64", "i8", uniform={"high": 1000}),
        {"numpy": lambda: rng.integers(0, 1000, N), "torch": lambda: i64.random_(0, 1000)},
    )
    yield (
        "truncated normal",
        1.5,
        ours("FLOAT32", "f4", truncated_normal={}),
        {"torch": lambda: torch.nn.init.trunc_normal_(t32)},
    )
    yield (
        "Zipf",
        3,
        ours("INT64", "i8", zipf={"n": 1 << 40, "alpha": 1.15}),
        {"numpy": lambda: rng.zipf(1.15, N)},
    )
    # Just past a power of two, where cycle walking does the most work.
    yield (
        "permutation",
        4,
        ours("INT64", "i8", permutation={"n": N + 1}),
        {"numpy": lambda: rng.permutation(N), "torch": lambda: torch.randperm(N, out=i64)},
    )
    yield "float64 normal against MKL", 1, ours("FLOAT64", "f8", normal={}), fastest_mkl_normal()
    if "avx2" in Path("/proc/cpuinfo").read_text():
        on_openssl = harness.fill({"shape": [N]}, f32, on_openssl=True)
        yield "uniform on our own AES", 1.25, ours("FLOAT32", "f4"), {"OpenSSL": on_openssl}
    matrix = {"shape": [65536, 65536]}
    columns = np.zeros(65536 * 64, "f4")
    yield (
        "64-column slice",
        0.25,
        harness.fill(matrix, columns, axes=[{}, {"start": 1001, "stop": 1065}]),
        {"contiguous": harness.fill(matrix, columns)},
    )


def fastest_mkl_normal():
    """MKL cannot write into a buffer; in pieces, its allocations stay warm."""
    piece = 1 << 13

    def draw(state, method, count):
        def work():
            for _ in range(count // piece):
                state.standard_normal(piece, method=method)

        return work

    states = {
        name: mkl_random.RandomState(0, brng=name)
        for name in (
            "MT19937",
            "SFMT19937",
            "MT2203",
            "MCG31",
            "MCG59",
            "R250",
            "PHILOX4X32X10",
            "ARS5",
        )
    }
    trial = harness.medians(
        {
            (name, method): draw(state, method, N // 32)
            for name, state in states.items()
            for method in ("ICDF", "BoxMuller", "BoxMuller2")
        },
        rounds=3,
    )
    name, method = min(trial, key=trial.get)
    return {f"MKL {name} {method}": draw(states[name], method, N)}


def main():
    wanted = sys.argv[1:] or [""]
    reached = [
        harness.compare(name, work, peers, 65536 * 64 if "slice" in name else N, target, rounds=7)
        for name, target, work, peers in rows()
        if any(word in name for word in wanted)
    ]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
