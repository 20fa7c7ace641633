"""Draws under `torch.vmap`, whose `randomness` says whether a batch's members share them."""

from __future__ import annotations

import torch
from torch._C import _functorch


def members() -> list[tuple[int, torch.Tensor]]:
    """For each `vmap` that wants different draws: its size, and each member's number in it."""
    found = []
    for transform in _functorch.get_interpreter_stack() or ():
        if transform.key() != _functorch.TransformType.Vmap:
            continue
        vmap = _functorch.CVmapInterpreterPtr(transform)
        if vmap.randomness() == _functorch.RandomnessType.Error:
            raise RuntimeError('to draw under vmap, give it randomness="different" or "same"')
        if vmap.randomness() == _functorch.RandomnessType.Different:
            with torch._C._DisableFuncTorch():
                numbers = torch.arange(vmap.batchSize(), device="cpu")
            found.append((vmap.batchSize(), _functorch._add_batch_dim(numbers, 0, vmap.level())))
    return found
