"""Safetensors shards whose data is a hole, and their index."""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

# By the names that PyTorch has for them: the name in a file, and the bytes of an element.
_DTYPES = {
    "bool": ("BOOL", 1),
    "uint8": ("U8", 1),
    "int8": ("I8", 1),
    "int16": ("I16", 2),
    "int32": ("I32", 4),
    "int64": ("I64", 8),
    "float8_e4m3fn": ("F8_E4M3", 1),
    "float16": ("F16", 2),
    "bfloat16": ("BF16", 2),
    "float32": ("F32", 4),
    "float64": ("F64", 8),
    "complex64": ("C64", 8),
}


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    layer: Literal["linear", "transposed", "head", None] = None
    """The kind of layer whose matrix it is, if that can be quantised. "transposed" is [in, out]."""

    @property
    def size(self) -> int:
        return math.prod(self.shape) * _DTYPES[self.dtype][1]


class Place(NamedTuple):
    """Where the data of a tensor goes."""

    path: Path
    offset: int

    def write(self, data: bytes) -> None:
        with self.path.open("r+b") as file:
            file.seek(self.offset)
            file.write(data)


def parse_size(text: str) -> int:
    """The bytes in "200KB" or "1.5GiB"."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", text.upper())
    if match:
        number, prefix, binary = match.groups()
        power = "KMGT".index(prefix) + 1 if prefix else 0
        if size := int(float(number) * (1024 if binary else 1000) ** power):
            return size
    raise argparse.ArgumentTypeError(f"expected a size such as 500MB or 2GiB, not {text!r}")


def write_hollow(
    folder: Path, stem: str, tensors: Mapping[str, Tensor], limit: int
) -> dict[str, Place]:
    """A shard holds at most `limit` bytes of data, or else one tensor."""
    shards: list[dict[str, Tensor]] = [{}]
    used = 0
    for name, tensor in tensors.items():
        if shards[-1] and used + tensor.size > limit:
            shards.append({})
            used = 0
        shards[-1][name] = tensor
        used += tensor.size
    places: dict[str, Place] = {}
    for number, shard in enumerate(shards, 1):
        suffix = f"-{number:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        places |= _write_shard(folder / f"{stem}{suffix}.safetensors", shard)
    index = {
        "metadata": {"total_size": sum(tensor.size for tensor in tensors.values())},
        "weight_map": {name: place.path.name for name, place in sorted(places.items())},
    }
    (folder / f"{stem}.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")
    return places


def _write_shard(path: Path, tensors: Mapping[str, Tensor]) -> dict[str, Place]:
    entries: dict[str, object] = {"__metadata__": {"format": "pt"}}
    starts, end = {}, 0
    # With the widest elements first, every tensor is aligned.
    for name, tensor in sorted(tensors.items(), key=lambda item: -_DTYPES[item[1].dtype][1]):
        starts[name], end = end, end + tensor.size
        entries[name] = {
            "dtype": _DTYPES[tensor.dtype][0],
            "shape": tensor.shape,
            "data_offsets": [starts[name], end],
        }
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        data = file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(data + end)
    return {name: Place(path, data + start) for name, start in starts.items()}
