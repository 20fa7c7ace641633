"""Sparse batches run through PyTorch's `embedding_bag` as they were written."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "flags",
    [
        ["--total=5000"],
        ["--total=5000", "--indices=zipf --alpha 1.1 --shuffle"],
        ["--total=5000", "--indices=synthetic --reuse 0.8", "--index-dtype=int32"],
        ["--total=100", "--allow-empty", "--dtype=float64"],
    ],
)
def test_offsets_and_lengths_give_the_same_bags(cli, flags):
    cli.ok("sparse", "--rows=10000", "--width=32", "--bags=256", "--batches=3", *flags, "-o", "out")
    table = torch.from_numpy(np.load("out/table.npy"))
    for batch in range(3):
        indices, lengths, offsets, weights = (
            torch.from_numpy(np.load(f"out/{part}_{batch}.npy"))
            for part in ("indices", "lengths", "offsets", "weights")
        )
        pooled = torch.nn.functional.embedding_bag(
            indices,
            table,
            offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )
        bags = (table[indices] * weights[:, None]).split(lengths.tolist())
        expected = torch.stack([bag.sum(0) for bag in bags])
        torch.testing.assert_close(pooled, expected, atol=1e-4, rtol=0)
