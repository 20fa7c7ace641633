"""An MXFP4 weight with its reference, against drawing and quantising one in plain PyTorch.

Both sides allocate what they return: packed values, scales and the float32 reference.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness  # isort: skip
import numpy as np
import torch

ORDER = 4096
BLOCK = 32
MAGNITUDES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def command(rows: int) -> list[str]:
    return ["quantized", "--scheme=mxfp4", f"--shape={rows},{ORDER}"]


def planned_specs() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "plan.json")
        subprocess.run(
            [harness.BIN / "tensorwell", *command(ORDER), "--manifest", manifest], check=True
        )
        return {t["name"]: t["spec"] for t in json.loads(manifest.read_text())["tensors"]}


def with_tensorwell(specs: dict[str, Any]) -> None:
    for name, dtype in [("packed", "u1"), ("scales", "u1"), ("dequantized", "f4")]:
        harness.fill(specs[name], np.empty([int(n) for n in specs[name]["shape"]], dtype))()


def with_torch() -> tuple[torch.Tensor, ...]:
    blocks = torch.randn(ORDER, ORDER // BLOCK, BLOCK)
    sizes = blocks.abs()
    exponents = sizes.amax(-1, keepdim=True).log2().floor() - 2
    scales = exponents.exp2()
    steps = torch.bucketize(sizes / scales, (MAGNITUDES[1:] + MAGNITUDES[:-1]) / 2, out_int32=True)
    codes = steps.byte() | (blocks < 0).byte() << 3
    reference = MAGNITUDES[steps].copysign(blocks) * scales
    return codes[..., ::2] | codes[..., 1::2] << 4, (exponents + 127).byte(), reference


def main() -> int:
    specs = planned_specs()
    is_fast = harness.compare(
        "mxfp4 with its reference",
        lambda: with_tensorwell(specs),
        {"torch": with_torch},
        ORDER**2,
        target=4,
    )
    is_flat = harness.compare_memory(
        "memory of mxfp4", lambda rows: [*command(rows), "--format=safetensors", "-o", "-"], ORDER
    )
    return 0 if is_fast and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
