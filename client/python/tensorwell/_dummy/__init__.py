"""`python -m tensorwell dummy`: a checkpoint from a config alone.

The model's library says which tensors there are, the engine plans them, and the `tensorwell`
program writes the manifest of that plan.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from .._transports import programs
from . import configs, manifests
from .source import Source

SUMMARY = "Write a checkpoint of realistic dummy weights from a config.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, help="a config.json, or a folder with one, whose tokenizer is copied")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the checkpoint's folder")
    add("--layers", type=_count, metavar="N", help="the number of blocks. Default: the config's")
    add(
        "--tiny",
        action="store_true",
        help="the smallest model that has each kind of layer, checked by running it",
    )
    add(
        "--dtype",
        choices=configs.DTYPES,
        help="of float weights. Default: the config's, or float32",
    )
    add(
        "--max-shard-size",
        type=manifests.parse_size,
        default="5GB",
        metavar="SIZE",
        help="such as 500MB or 2GiB. Default: 5GB",
    )
    add("--seed", type=int, default=0, metavar="N", help="Default: 0")
    add(
        "--trust-remote-code",
        action="store_true",
        help="run the model's code that the config names",
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 1 on, not {text!r}")
    return int(text)


def run(options: argparse.Namespace) -> int:
    """Returns the exit status."""
    programs.find("tensorwell")  # Before the slow part.
    source = Source.read(options)
    from . import writing  # Loads PyTorch, which takes seconds.

    return writing.write_dummy(source, options)
