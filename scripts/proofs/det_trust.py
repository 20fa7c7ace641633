#!/usr/bin/env python3
"""A determinant is right, or with `exact` off comes with a warning, on well-known hard matrices.

Compares each answer with the exact one, beside NumPy's, as given and with rows and columns in
random units. Then has `compare_det` judge LAPACK's and PyTorch's float32 determinants of the same
matrices, and a kernel with a planted bug. Needs SciPy, PyTorch, and the Python client with its
engine. Takes under a minute.
"""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.stats
import torch

import tensorwell


def wright(intervals: int) -> Any:
    """Multiple shooting for y' = M y (Wright, SIAM J. Sci. Comput. 14, 1993)."""
    step = scipy.linalg.expm(0.3 * np.array([[-1 / 6, 1], [1, -1 / 6]]))
    matrix = np.eye(2 * intervals + 2) - np.kron(np.eye(intervals + 1, k=-1), step)
    matrix[:2, -2:] = np.eye(2)
    return matrix


def foster(order: int) -> Any:
    """A boundary-value problem as a Volterra equation (Foster, SIAM J. Matrix Anal. 15, 1994)."""
    step, c = 40 / (order - 1), 6
    weights = step * (np.tri(order) - np.eye(order) / 2)
    weights[:, 0] /= 2
    weights[0] = 0
    matrix = np.eye(order) - weights
    matrix[:, -1] -= 1 / c
    return matrix


def matrices(order: int, random: np.random.Generator) -> Iterator[tuple[str, Any]]:
    values = random.standard_normal(order)
    yield "Wright", wright(order)
    yield "Foster", foster(order)
    # With a second dense column, the growth cancels.
    yield "Wright, bordered", np.c_[wright(order)[:, :-3], random.random((2 * order + 2, 3))]
    yield "Foster, bordered", np.c_[foster(order)[:, :-2], random.random((order, 2))]
    yield "circulant", scipy.linalg.circulant(values)
    yield "companion", scipy.linalg.companion(values)
    yield "fiedler", scipy.linalg.fiedler(values)
    yield "fiedler_companion", scipy.linalg.fiedler_companion(values)
    yield "hadamard", scipy.linalg.hadamard(1 << order.bit_length() - 1)
    yield "hankel", scipy.linalg.hankel(values)
    yield "helmert", scipy.linalg.helmert(order, full=True)
    yield "leslie", scipy.linalg.leslie(values**2, random.random(order - 1))
    yield "toeplitz", scipy.linalg.toeplitz(0.999 ** np.arange(order))
    yield "orthogonal", scipy.stats.ortho_group.rvs(order, random_state=random)
    if order <= 32:
        yield "hilbert", scipy.linalg.hilbert(order)
        yield "invhilbert", scipy.linalg.invhilbert(order)
        yield "pascal", scipy.linalg.pascal(order)
        yield "invpascal", scipy.linalg.invpascal(order)
        yield "vander", np.vander(np.arange(1.0, order + 1))


def relative_error(sign: float, log: float, truth: tensorwell.Determinants) -> float:
    return float(abs(sign * truth.sign * math.exp(min(log - truth.log_abs_det, 9)) - 1))


def count_silent_errors(tw: tensorwell.Client, random: np.random.Generator) -> int:
    silent = needless = 0
    print(f"{'matrix':<26}{'order':>6}{'error':>9}{'NumPy':>9}{'condition':>11}  warning")
    for order in (6, 12, 30, 100):
        for name, given in matrices(order, random):
            units = 2.0 ** random.integers(-30, 30, (2, len(given)))
            for suffix, scale in (("", 1), (", scaled", np.outer(*units))):
                matrix = given.astype(float) * scale
                truth = tw.determinants(matrix, exact=True)
                got = tw.determinants(matrix, exact=False, condition=True)
                error = relative_error(got.sign, got.log_abs_det, truth)
                alarms = [w.digits for w in got.warnings if w.kind == "ill_conditioned"]
                silent += not alarms and error > 1e-6
                silent += relative_error(*tw.slogdet(matrix), truth) > 1e-6
                needless += bool(alarms) and error < 1e-10
                sign, log = np.linalg.slogdet(matrix)
                peer = relative_error(sign, log, truth)
                print(
                    f"{name + suffix:<26}{len(matrix):>6}{error:>9.0e}{peer:>9.0e}"
                    f"{got.condition:>11.1e}  {f'{alarms[0]} digits' if alarms else ''}"
                )
    print(f"wrong in silence: {silent}; warned of, yet right to 10 digits: {needless}")
    return silent


def kernels(matrix: Any) -> list[Any]:
    """PyTorch's and SciPy's determinants, in the matrix's own precision."""
    tensor = torch.from_numpy(matrix)
    sign, log = torch.linalg.slogdet(tensor)
    # Their products of pivots can overflow on the way, so the logarithms stand in for large ones.
    dets = [(sign * log.exp()).numpy()]
    if len(matrix) <= 12:
        dets += [torch.linalg.det(tensor).numpy(), np.array(scipy.linalg.det(matrix), matrix.dtype)]
    return dets


def count_false_alarms(tw: tensorwell.Client, random: np.random.Generator) -> int:
    verdicts: list[tensorwell.Verdict] = []
    for order in (6, 12, 30, 100):
        for name, given in matrices(order, random):
            for dtype in ("float32", "float64"):
                if np.abs(given).max() > np.finfo(dtype).max:
                    continue
                matrix = given.astype(dtype)
                for det in kernels(matrix):
                    verdicts.append(tw.compare_det(det, matrix, accumulate=dtype))
                    if verdicts[-1].wrong:
                        print(f"{name}, order {len(matrix)}, {dtype}: {verdicts[-1]}")
    false_alarms: int = sum(verdict.wrong for verdict in verdicts)
    weak = sum(bool(verdict.notes) for verdict in verdicts)
    print(f"of {len(verdicts)} right determinants, {false_alarms} fail; {weak} verdicts say little")

    print(f"{'order':>6}{'bound':>9}{'false alarms':>14}{'float16 inputs caught':>23}")
    for order in (2, 4, 16, 64, 256):
        batch = (random.standard_normal((40, order, order)) * (np.e / order) ** 0.5).astype("f4")
        shares, alarms, caught = [], 0, 0
        for matrix in batch:
            right = [tw.compare_det(det, matrix, accumulate="float32") for det in kernels(matrix)]
            alarms += sum(verdict.wrong for verdict in right)
            shares += [v.worst.bound / abs(v.worst.exact) for v in right if v.worst]
            narrowed = kernels(matrix.astype("f2").astype("f4"))[0]
            caught += tw.compare_det(narrowed, matrix, accumulate="float32").wrong
        print(f"{order:>6}{np.median(shares):>9.0e}{alarms:>14}{caught / len(batch):>23.0%}")
        false_alarms += alarms
    return false_alarms


def main() -> int:
    tw = tensorwell.Client.in_process()
    random = np.random.default_rng(0)
    return 1 if count_silent_errors(tw, random) + count_false_alarms(tw, random) else 0


if __name__ == "__main__":
    sys.exit(main())
