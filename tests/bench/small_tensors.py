"""Small calls in process against NumPy's and PyTorch's: one at a time, and in a whole suite.

Both sides have their default threads and allocate their result, so this measures wall time. It
needs a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import timing
import torch

import tensorwell

SUITE_TARGET = 1.05
SUITE = """
import pytest, torch

@pytest.mark.parametrize("m", range(1, 11))
@pytest.mark.parametrize("k", range(8, 88, 8))
@pytest.mark.parametrize("n", range(4, 44, 4))
class TestKernels:
    def test_matmul(self, m, k, n{fixture}):
        a, b = {library}.randn(m, k), {library}.randn(k, n)
        torch.testing.assert_close(a @ b, (a.double() @ b.double()).float(), atol=1e-4, rtol=0)

    def test_norm(self, m, k, n{fixture}):
        x, weight = {library}.randn(m, n, k), {library}.randn(k)
        expected = x / x.square().mean(-1, keepdim=True).sqrt() * weight
        torch.testing.assert_close(torch.nn.functional.rms_norm(x, [k], weight, eps=0), expected)
"""


def cases(tw):
    """By name: our call, the peer's, and the least speed of ours over the peer's."""
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((4, 4))
    a, b = torch.randn(2, 64, 64)
    c, product = a @ b, tw.spec.product(a, b)

    def assert_close():
        torch.testing.assert_close(c, (a.double() @ b.double()).float(), atol=1e-4, rtol=0)

    def randn(size, target, **options):
        return *(partial(t.randn, size, **options) for t in (tw.torch, torch)), target

    return {
        "normal of 256": (partial(tw.normal, 256), partial(rng.standard_normal, 256, "f4"), 0.7),
        "gamma of 256": (partial(tw.gamma, 256, 2), partial(rng.standard_gamma, 2, 256, "f4"), 0.7),
        "randn of 256": randn(256, 0.4),
        "randn of 1,024": randn(1024, 1),
        "randn of 1,024 in bfloat16": randn(1024, 1, dtype=torch.bfloat16),
        "randn of 4,096": randn(4096, 1),
        "randn of 2^16": randn(2**16, 3),
        "randn of 2^20": randn(2**20, 4),
        "det of 4 x 4": (partial(tw.det, matrix), partial(np.linalg.det, matrix), 0.33),
        "check of 64 x 64": (
            partial(tw.check, c, product, accumulate="float32"),
            assert_close,
            0.5,
        ),
    }


def time_calls():
    """Returns whether all reach their targets."""
    reached = True
    for name, (*calls, target) in cases(tensorwell.Client.in_process()).items():
        count = max(int(0.005 / max(timing.medians(calls, rounds=3))), 2)
        works = [timing.repeated(call, count) for call in calls]
        runs = sorted(
            (timing.medians(works, rounds=9) for _ in range(7)), key=lambda s: s[1] / s[0]
        )
        least, ratio, most = (peer / ours for ours, peer in runs[::3])
        times = " and ".join(f"{seconds / count * 1e6:.1f}" for seconds in runs[3])
        print(f"{name}: {ratio:.2f}x ({least:.2f} to {most:.2f}; target {target}x), {times} us")
        reached &= ratio >= target
    return reached


def run_pytest(path, *flags):
    """With no plugin but those of `flags`."""
    variables = {
        "PYTHONDONTWRITEBYTECODE": "",  # An installed package is not compiled for each run.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-q", path, *flags]
    subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)


def main():
    plugin = "-p", "pytest_tensorwell"
    calls_reach_targets = time_calls()
    with tempfile.TemporaryDirectory() as folder:
        ported, original = Path(folder, "test_ported.py"), Path(folder, "test_original.py")
        ported.write_text(SUITE.format(fixture=", tensorwell", library="tensorwell.torch"))
        original.write_text(SUITE.format(fixture="", library="torch"))
        suites = partial(run_pytest, ported, *plugin), partial(run_pytest, original)
        ours, peer = timing.medians(suites, rounds=7)
    print(f"2,000 cases: {ours / peer:.2f} of the time (target {SUITE_TARGET}), {ours:.2f} s")
    sys.exit(not calls_reach_targets or ours / peer > SUITE_TARGET)


if __name__ == "__main__":
    main()
