"""`tw.torch.randn` through the pytest fixture against `torch.randn`: one call, and a whole suite.

Both sides have their default threads and allocate their result, so this measures wall time. It
needs a quiet machine.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

REPO = Path(__file__).resolve().parents[2]
# The least speed over PyTorch's, by dtype and number of elements.
TARGETS = {
    (torch.float32, 256): 0.2,
    (torch.float32, 4096): 1,
    (torch.float32, 2**16): 3,
    (torch.float32, 2**20): 4,
    (torch.bfloat16, 1024): 1,
}
SUITE_TARGET = 1.1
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


def seconds_per_call(randn, dtype, size):
    calls = max(2**22 // (size + 1024), 4)
    started = time.perf_counter()
    for _ in range(calls):
        randn(size, dtype=dtype)
    return (time.perf_counter() - started) / calls


def medians(works, rounds):
    """They take turns, since a machine's speed drifts. The first round only warms up."""
    times = [[work() for work in works] for _ in range(rounds + 1)][1:]
    return map(statistics.median, zip(*times, strict=True))


def test_calls(tensorwell):
    missed = []
    for case, target in TARGETS.items():
        libraries = tensorwell.torch, torch
        ours, peer = medians(
            [lambda t=t, c=case: seconds_per_call(t.randn, *c) for t in libraries], 15
        )
        missed += [case] * (peer / ours < target)
        times = f"{ours * 1e6:.1f} and {peer * 1e6:.1f} us"
        print(f"{case}: {peer / ours:.2f}x (target {target}x), {times}")
    assert not missed


def run_pytest(path, *flags):
    """The seconds that it takes, start-up included, with no plugin but those of `flags`."""
    library = Path(os.environ.get("TENSORWELL_BIN", REPO / "build/bin")).parent / "lib"
    variables = {
        "PYTHONPATH": str(REPO / "client/python"),
        "PYTHONDONTWRITEBYTECODE": "",  # An installed package is not compiled for each run.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "TENSORWELL_LIBRARY": str(library / "libtensorwell.so"),
    }
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", path, *flags],
        env=os.environ | variables,
        stdout=None if "-s" in flags else subprocess.DEVNULL,
    )
    return time.perf_counter() - started if done.returncode == 0 else None


def main():
    plugin = "-p", "pytest_tensorwell"
    calls_reach_targets = run_pytest(__file__, *plugin, "-s", "--tb=line") is not None
    with tempfile.TemporaryDirectory() as folder:
        ported, original = Path(folder, "test_ported.py"), Path(folder, "test_original.py")
        ported.write_text(SUITE.format(fixture=", tensorwell", library="tensorwell.torch"))
        original.write_text(SUITE.format(fixture="", library="torch"))
        ours, peer = medians([lambda: run_pytest(ported, *plugin), lambda: run_pytest(original)], 7)
    print(f"2,000 cases: {ours / peer:.2f} of the time (target {SUITE_TARGET}), {ours:.2f} s")
    sys.exit(not calls_reach_targets or ours / peer > SUITE_TARGET)


if __name__ == "__main__":
    main()
