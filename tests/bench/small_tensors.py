"""`tw.torch.randn` through the pytest fixture against `torch.randn`: one call, and a whole suite.

Both sides have their default threads and allocate their result, so this measures wall time. It
needs a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import timing
import torch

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


def test_calls(tensorwell):
    missed = []
    for case, target in TARGETS.items():
        dtype, size = case
        calls = max(2**22 // (size + 1024), 4)
        draws = (partial(t.randn, size, dtype=dtype) for t in (tensorwell.torch, torch))
        works = (timing.repeated(draw, calls) for draw in draws)
        ours, peer = (seconds / calls for seconds in timing.medians(works, rounds=15))
        missed += [case] * (peer / ours < target)
        times = f"{ours * 1e6:.1f} and {peer * 1e6:.1f} us"
        print(f"{case}: {peer / ours:.2f}x (target {target}x), {times}")
    assert not missed


def run_pytest(path, *flags):
    """With no plugin but those of `flags`. Raises if a test fails and its output is hidden."""
    variables = {
        "PYTHONDONTWRITEBYTECODE": "",  # An installed package is not compiled for each run.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    is_shown = "-s" in flags
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", path, *flags],
        env=os.environ | variables,
        stdout=None if is_shown else subprocess.DEVNULL,
        check=not is_shown,
    )


def main():
    plugin = "-p", "pytest_tensorwell"
    calls_reach_targets = run_pytest(__file__, *plugin, "-s", "--tb=line").returncode == 0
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
