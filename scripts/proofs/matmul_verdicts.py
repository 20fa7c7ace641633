#!/usr/bin/env python3
"""`check` passes every real matmul kernel, and catches at least 90% of planted bugs.

Prints the tables that docs/checking.md sums up. Needs numpy, ml_dtypes, torch, a C++ compiler and
Eigen, and the package of client/python on PYTHONPATH. A weak verdict counts as a pass here, so that
only wrong elements catch a bug.

    scripts/proofs/matmul_verdicts.py [K...]
"""

import ctypes
import itertools
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch

import tensorwell
from tensorwell import Spec, spec

Array = Any
Kernel = Callable[[Array, Array], Array]

ROWS, COLUMNS = 33, 40
DEPTHS = list(map(int, sys.argv[1:])) or [16, 64, 256, 1024, 4096, 16384, 65536]
DTYPES = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
DATA = ["normal", "positive", "constant", "nearly subnormal"]
FINFO: Callable[[Any], Any] = ml_dtypes.finfo
LEAST_CAUGHT = 0.9
JUDGES = ["`check`", "`assert_close`", "`allclose(1e-2)`"]

EIGEN_SOURCE = """
#include <Eigen/Core>
template <typename T>
void Multiply(const T* a, const T* b, T* c, int m, int k, int n) {
  using Matrix = Eigen::Matrix<T, -1, -1, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, m, n).noalias() =
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}
#define KERNEL(name, T) \\
  extern "C" void name(const T* a, const T* b, T* c, int m, int k, int n) { \\
    Multiply(a, b, c, m, k, n); \\
  }
KERNEL(float32, float) KERNEL(float16, Eigen::half) KERNEL(bfloat16, Eigen::bfloat16)
"""


def operand(data: str, dtype: str, shape: tuple[int, int], seed: int) -> Spec:
    if data == "positive":
        return spec.uniform(shape, dtype=dtype, seed=seed)
    if data == "constant":
        return spec.constant(shape, dtype=dtype, value=0.1 if seed == 1 else 1)
    # A term of nearly subnormal data is about the dtype's least normal value.
    std = 1 if data == "normal" else float(FINFO(DTYPES[dtype]).tiny) ** 0.5
    return spec.normal(shape, dtype=dtype, std=std, seed=seed)


def to_torch(array: Array) -> torch.Tensor:
    return torch.from_numpy(array.astype("f4")).to(getattr(torch, array.dtype.name))


def with_torch(a: Array, b: Array) -> Array:
    return (to_torch(a) @ to_torch(b)).float().numpy().astype(a.dtype)


def eigen_kernel(folder: str) -> Kernel:
    flags = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    path = Path(folder, "eigen.so")
    words = [
        "c++",
        "-O2",
        "-march=native",
        "-w",
        "-shared",
        "-fPIC",
        *flags,
        "-xc++",
        "-",
        "-o",
        str(path),
    ]
    subprocess.run(words, input=EIGEN_SOURCE, text=True, check=True)
    library = ctypes.CDLL(str(path))

    def multiply(a: Array, b: Array) -> Array:
        c = np.empty((len(a), b.shape[1]), a.dtype)
        addresses = (ctypes.c_void_p(array.ctypes.data) for array in (a, b, c))
        getattr(library, a.dtype.name)(*addresses, *a.shape, b.shape[1])
        return c

    return multiply


def in_blocks(a: Array, b: Array, accumulator: Any) -> Array:
    total = np.zeros((len(a), b.shape[1]), accumulator)
    for k in range(0, len(b), 4):
        total = (total.astype("f4") + a[:, k : k + 4] @ b[k : k + 4]).astype(accumulator)
    return total


def changed(c: Array, place: Any, values: Any) -> Array:
    c[place] = values
    return c


def cut_to_half_its_bits(array: Array, dtype: Any) -> Array:
    dropped = 23 - FINFO(dtype).nmant // 2
    return (array.view("u4") >> dropped << dropped).view("f4")


# Each takes the operands in float32, and the dtype that its result is then rounded to.
BUGS: dict[str, Callable[[Array, Array, Any], Array]] = {
    "drops the last term": lambda a, b, _: a[:, :-1] @ b[:-1],
    "drops the last sixteenth of K": lambda a, b, _: a[:, : -len(b) // 16] @ b[: -len(b) // 16],
    "adds the first 8 terms twice": lambda a, b, _: a @ b + a[:, :8] @ b[:8],
    "reads `b` one row off": lambda a, b, _: a @ np.roll(b, 1, 0),
    "accumulates in 16 bits": lambda a, b, dtype: in_blocks(
        a, b, "f2" if dtype == np.float32 else dtype
    ),
    "cuts its inputs to half their bits": lambda a, b, dtype: (
        cut_to_half_its_bits(a, dtype) @ cut_to_half_its_bits(b, dtype)
    ),
    "scales by 1.02": lambda a, b, _: a @ b * np.float32(1.02),
    "repeats a row at the edge": lambda a, b, _: (a @ b)[[*range(len(a) - 1), -2]],
    "swaps two columns": lambda a, b, _: (a @ b)[:, [1, 0, *range(2, b.shape[1])]],
    "leaves the corner tile unwritten": lambda a, b, _: changed(a @ b, np.s_[32:, 32:], 0),
    "does not clear one accumulator": lambda a, b, _: changed(
        c := a @ b, (3, 17), c[3, 17] + c[3, 16]
    ),
}


def rejections(
    tw: tensorwell.Client, c: Array, product: Spec, reference: Array, **options: Any
) -> Counter[str]:
    """Which judges reject `c`. The other two get the true product, rounded, as their reference."""
    try:
        torch.testing.assert_close(to_torch(c), to_torch(reference))
        is_close = True
    except AssertionError:
        is_close = False
    loosely = np.allclose(c.astype("f8"), reference.astype("f8"), rtol=1e-2, atol=1e-2)
    passes = [tw.compare(c, product, **options).wrong == 0, is_close, loosely]
    return Counter(
        {"cases": 1, **{judge: int(not ok) for judge, ok in zip(JUDGES, passes, strict=True)}}
    )


def print_table(title: str, rows: dict[str, Counter[str]]) -> Counter[str]:
    total: Counter[str] = sum(rows.values(), Counter())
    print(f"\n| {title} | Cases | {' | '.join(JUDGES)} |\n{'|---' * 5}|")
    for name, counts in {**rows, "**all**": total}.items():
        print(f"| {name} | {' | '.join(str(counts[key]) for key in ['cases', *JUDGES])} |")
    return total


def main() -> int:
    tw = tensorwell.Client.in_process()
    with tempfile.TemporaryDirectory() as folder:
        kernels: dict[str, Kernel] = {
            "PyTorch": with_torch,
            "NumPy": np.dot,
            "Eigen": eigen_kernel(folder),
        }
    alarms, by_bug, by_depth, by_data = (defaultdict[str, Counter[str]](Counter) for _ in range(4))
    caught_without_flushing = 0
    for dtype, data, depth in itertools.product(DTYPES, DATA, DEPTHS):
        factors = operand(data, dtype, (ROWS, depth), 1), operand(data, dtype, (depth, COLUMNS), 2)
        product = spec.product(*factors, dtype=dtype)
        a, b, reference = map(tw.fill, (*factors, product))
        for name, kernel in kernels.items():
            # Eigen adds in the dtype of its matrices.
            options: Any = {"accumulate": dtype if name == "Eigen" else "float32"}
            counts = rejections(tw, c := kernel(a, b), product, reference, **options)
            alarms[f"{name}, {dtype}"] += counts
            if counts[JUDGES[0]]:
                print(f"false alarm: {name}, {dtype}, {data}, K = {depth}")
                print(tw.compare(c, product, **options))
        a, b = a.astype("f4"), b.astype("f4")
        sound = (a @ b).astype(DTYPES[dtype])
        for name, bug in BUGS.items():
            # No judge can see a bug that changes no bit, as a swap of equal columns.
            if (c := bug(a, b, DTYPES[dtype]).astype(DTYPES[dtype])).tobytes() != sound.tobytes():
                counts = rejections(tw, c, product, reference, accumulate="float32")
                by_bug[name] += counts
                strict = tw.compare(c, product, accumulate="float32", flush_to_zero=False)
                caught_without_flushing += strict.wrong > 0
                by_data[data] += counts
                by_depth[str(depth)] += counts
    right = print_table("Correct kernels rejected", dict(sorted(alarms.items())))
    wrong = print_table("Bugs caught", {name: by_bug[name] for name in BUGS})
    print_table("Bugs caught, by K", by_depth)
    print_table("Bugs caught, by data", by_data)
    share = wrong[JUDGES[0]] / wrong["cases"]
    print(f"\n{right[JUDGES[0]]} false alarms; {share:.1%} of the bugs caught")
    print(f"{caught_without_flushing / wrong['cases']:.1%} with flush_to_zero=False")
    return 0 if right[JUDGES[0]] == 0 and share >= LEAST_CAUGHT else 1


if __name__ == "__main__":
    sys.exit(main())
