"""`python -m tensorwell dummy`: a checkpoint from a config alone.

The model's library says which tensors there are, the engine plans them, and the `tensorwell`
program writes the manifest of that plan.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from .._transports import programs
from . import configs, manifests, tensors

SUMMARY = "Write a checkpoint of realistic dummy weights from a config.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, help="a config.json, or a folder with one, whose tokenizer is copied")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the checkpoint's folder")
    add("--layers", type=_count, metavar="N", help="the number of blocks. Default: the config's")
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
    config_file = options.config / "config.json" if options.config.is_dir() else options.config
    config = configs.load(config_file)
    if options.layers:
        configs.set_layers(config, options.layers)
    dtype = configs.set_dtype(config, options.dtype)
    program = programs.find("tensorwell")
    from .skeleton import Skeleton  # Loads PyTorch, which takes seconds.

    with tempfile.TemporaryDirectory() as scratch:
        companions = Path(scratch)
        is_utf8 = json.detect_encoding(config_file.read_bytes()) == "utf-8"
        if is_utf8 and config == configs.load(config_file):
            shutil.copyfile(config_file, companions / "config.json")
        else:
            (companions / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        if options.config.is_dir():
            _link_companions(options.config, companions)
        skeleton = Skeleton(companions, config, dtype, trust_remote_code=options.trust_remote_code)
        specs = tensors.plan(skeleton.tensors(), skeleton.tables, config, options.seed)
        manifest = manifests.of_shards(specs, skeleton.file_stem, options.max_shard_size)
        make = [program, "make", "-", f"--output={options.output}", f"--companions={companions}"]
        return subprocess.run(make, input=json.dumps(manifest).encode(), check=False).returncode


def _link_companions(folder: Path, companions: Path) -> None:
    """`make` copies those that hold no weights."""
    for path in folder.iterdir():
        is_replaced = path.name == "config.json" or ".safetensors" in path.name
        if path.is_file() and not is_replaced and not path.name.startswith("."):
            (companions / path.name).symlink_to(path.resolve())
