"""The manifest of a checkpoint in shards."""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from .._specs.spec import Spec


def parse_size(text: str) -> int:
    """The bytes in "200KB" or "1.5GiB"."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", text.upper())
    if match:
        number, prefix, binary = match.groups()
        power = "KMGT".index(prefix) + 1 if prefix else 0
        if size := int(float(number) * (1024 if binary else 1000) ** power):
            return size
    raise argparse.ArgumentTypeError(f"expected a size such as 500MB or 2GiB, not {text!r}")


def of_shards(specs: Mapping[str, Spec], stem: str, limit: int) -> dict[str, Any]:
    """A shard holds at most `limit` bytes of data, or else one tensor."""
    shards: list[list[dict[str, Any]]] = [[]]
    used = 0
    for name, spec in specs.items():
        fields = json.loads(spec.to_json())
        size = _size_of(fields)
        if shards[-1] and used + size > limit:
            shards.append([])
            used = 0
        shards[-1].append({"name": name, "spec": fields})
        used += size
    tensors = []
    for number, shard in enumerate(shards, 1):
        suffix = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        tensors += [tensor | {"shard": f"{stem}{suffix}.safetensors"} for tensor in shard]
    return {
        "metadata": {"format": "pt"},
        "shard_index": f"{stem}.safetensors.index.json",
        "tensors": tensors,
    }


def _size_of(spec: Mapping[str, Any]) -> int:
    """The first number in the name of a dtype is its bits, and bool has none."""
    bits = re.search(r"\d+", spec["dtype"])
    return math.prod(map(int, spec.get("shape", ()))) * (int(bits[0]) if bits else 8) // 8
