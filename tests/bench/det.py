"""Float64 determinants on one thread, against the better of NumPy and PyTorch, and beside JAX.

With --exact-work, compares the time of exact determinants with its estimate instead.
Run it with OPENBLAS_CORETYPE unset, so that NumPy picks its best kernels.
"""

import argparse
import ctypes
import sys
from typing import Any

import harness

# isort: split
import numpy as np

TARGETS = {2: 5, 3: 5, 4: 5, 8: 2.5, 16: 1.5, 32: 1.2, 64: 1.2, 256: 1.2, 1024: 1, 2048: 1}
DTYPE_NUMBERS = {"int8": 3, "int64": 7, "float64": 11}
BATCH_ELEMENTS = 1 << 20


def slogdet(matrices: Any) -> tuple[Any, Any]:
    count, order, _ = matrices.shape
    sign, log = np.empty(count), np.empty(count)
    call = harness.core().tensorwell_slogdet
    call.restype = ctypes.c_bool
    call.argtypes = [
        ctypes.c_void_p,
        ctypes.c_int,
        ctypes.c_int64,
        ctypes.c_int64,
        ctypes.c_void_p,
        ctypes.c_void_p,
    ]
    dtype = DTYPE_NUMBERS[matrices.dtype.name]
    if not call(matrices.ctypes.data, dtype, order, count, sign.ctypes.data, log.ctypes.data):
        raise ValueError(f"the core refused matrices of order {order}")
    return sign, log


def against_peers(order: int) -> bool:
    import jax
    import torch

    jax.config.update("jax_enable_x64", True)
    count = max(1, BATCH_ELEMENTS // order**2)
    matrices = np.random.default_rng(order).standard_normal((count, order, order))
    np.testing.assert_allclose(slogdet(matrices), np.linalg.slogdet(matrices), rtol=0, atol=1e-7)

    tensor = torch.from_numpy(matrices)
    peers = {
        "numpy": lambda: np.linalg.slogdet(matrices),
        "torch": lambda: torch.linalg.slogdet(tensor),
    }
    reached = harness.compare(
        f"det {order}x{order}", lambda: slogdet(matrices), peers, count, TARGETS[order]
    )

    array, compiled = jax.numpy.asarray(matrices), jax.jit(jax.numpy.linalg.slogdet)
    seconds = harness.medians(
        {"ours": lambda: slogdet(matrices), "jax": lambda: jax.block_until_ready(compiled(array))}
    )
    print(f"{'  beside jax':<28} {seconds['jax'] / seconds['ours']:6.2f}x", flush=True)
    return reached


def complex_from_python() -> bool:
    """The whole call, with its messages."""
    import tensorwell

    tw = tensorwell.Client.in_process()
    matrices = np.random.default_rng(0).standard_normal((20_000, 4, 8)).view(np.complex128)
    np.testing.assert_allclose(tw.det(matrices), np.linalg.det(matrices))
    peers = {"numpy": lambda: np.linalg.det(matrices)}
    return harness.compare(
        "tw.det complex 4x4", lambda: tw.det(matrices), peers, len(matrices), 1.5
    )


def against_estimate(dtype: str, order: int) -> None:
    limits = np.iinfo(dtype)
    matrices = (
        np.random.default_rng(order)
        .integers(limits.min, limits.max, (1, order, order))
        .astype(dtype)
    )
    estimate = harness.core().tensorwell_det_estimate
    estimate.restype, estimate.argtypes = ctypes.c_double, [ctypes.c_int, ctypes.c_int64]
    took = harness.medians({"exact": lambda: slogdet(matrices)}, rounds=1)["exact"]
    estimated = estimate(DTYPE_NUMBERS[dtype], order)
    print(f"exact {dtype} {order}x{order}: {took:.3g} s, estimated {estimated:.3g} s", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exact-work", action="store_true")
    if parser.parse_args().exact_work:
        for dtype in ("int8", "int64"):
            for order in (8, 32, 64, 128, 256, 512):
                against_estimate(dtype, order)
        return 0
    reached = [against_peers(order) for order in TARGETS] + [complex_from_python()]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
