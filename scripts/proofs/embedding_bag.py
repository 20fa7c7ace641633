#!/usr/bin/env python3
"""Sparse batches run through torch.nn.functional.embedding_bag as they were written.

Needs numpy and torch.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
BATCHES = 3
CASES = [
    ["--total=5000"],
    ["--total=5000", "--indices=zipf --alpha 1.1 --shuffle"],
    ["--total=5000", "--indices=synthetic --reuse 0.8", "--index-dtype=int32"],
    ["--total=100", "--allow-empty", "--dtype=float64"],
]


def check(folder: Path, batch: int) -> None:
    table = torch.from_numpy(np.load(folder / "table.npy"))
    indices, lengths, offsets, weights = (
        torch.from_numpy(np.load(folder / f"{part}_{batch}.npy"))
        for part in ("indices", "lengths", "offsets", "weights")
    )
    pooled = torch.nn.functional.embedding_bag(
        indices, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
    # The same from the lengths, which must agree with the offsets.
    bags = (table[indices] * weights[:, None]).split(lengths.tolist())
    torch.testing.assert_close(pooled, torch.stack([bag.sum(0) for bag in bags]), atol=1e-4, rtol=0)


def main() -> None:
    sizes = ["--rows=10000", "--width=32", "--bags=256", f"--batches={BATCHES}"]
    for flags in CASES:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([TENSORWELL, "sparse", *sizes, *flags, "-o", folder], check=True)
            for batch in range(BATCHES):
                check(Path(folder), batch)
        print("ok:", *flags)


if __name__ == "__main__":
    main()
