"""The Bernoulli cases of ONNX give 0/1 tensors of the expected shape and dtype through the CLI.

Needs onnx, Debian's libonnx-testdata, and the programs in ${TENSORWELL_BIN:-build/bin}.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx.numpy_helper

CLI = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
CASES = Path("/usr/share/libonnx-testdata/data/node")


def check(case: Path, output: Path) -> bool:
    data = case / "test_data_set_0"
    want = onnx.numpy_helper.to_array(onnx.load_tensor(data / "output_0.pb"))
    given = onnx.numpy_helper.to_array(onnx.load_tensor(data / "input_0.pb"))
    # As in ONNX, the dtype is the input's unless the operator names another.
    flags = [] if want.dtype == given.dtype else [f"--dtype={want.dtype}"]
    flags += [f"--probabilities={data / 'input_0.pb'}", f"--output={output}"]
    subprocess.run([str(CLI), "fill", "bernoulli", *flags], check=True)
    got = onnx.numpy_helper.to_array(onnx.load_tensor(output))
    good = (got.shape, got.dtype) == (want.shape, want.dtype) and bool(np.isin(got, (0, 1)).all())
    print(f"{'ok' if good else 'WRONG'}  {case.name}: {got.dtype} {got}")
    return good


def main() -> None:
    cases = sorted(CASES.glob("test_bernoulli*"))
    if not cases:
        sys.exit(f"no Bernoulli case in {CASES}; install libonnx-testdata")
    with tempfile.TemporaryDirectory() as folder:
        results = [check(case, Path(folder) / "output.pb") for case in cases]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
