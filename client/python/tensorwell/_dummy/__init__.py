"""`python -m tensorwell dummy`: a checkpoint from a config alone.

The model's library says which tensors there are. They are laid out in files that are all holes,
and the `tensorwell` program writes the real ones from those.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from .._transports import programs
from . import configs, quantized, shards

SUMMARY = "Write a checkpoint of realistic dummy weights from a config.json"
MANIFEST = "tensorwell-manifest.json"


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
        type=shards.parse_size,
        default="5GB",
        metavar="SIZE",
        help="such as 500MB or 2GiB. Default: 5GB",
    )
    add("--seed", default="0", metavar="N", help="Default: 0")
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
    config = configs.load(options.config)
    if options.layers:
        configs.set_layers(config, options.layers)
    dtype = configs.set_dtype(config, options.dtype)
    scheme = quantized.scheme_of(configs.quantization_of(config), dtype)
    program = programs.find("tensorwell")
    from .skeleton import Skeleton  # Loads PyTorch, which takes seconds.

    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "model")
        source.mkdir()
        (source / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        if options.config.is_dir():
            _link_companions(options.config, source)
        skeleton = Skeleton(source, config, dtype, trust_remote_code=options.trust_remote_code)
        tensors = quantized.apply(scheme, skeleton.tensors())
        places = shards.write_hollow(source, skeleton.file_stem, tensors, options.max_shard_size)
        _check_no_stale_shard(options.output, source)

        reinit = [program, "reinit", str(source), "--preset=realistic", f"--seed={options.seed}"]
        plan = Path(scratch, "plan.json")
        planning = subprocess.run(
            [*reinit, f"--manifest={plan}"], stderr=subprocess.PIPE, text=True, check=False
        )
        if planning.returncode:
            raise ValueError(planning.stderr.strip().removeprefix("tensorwell: "))
        kept = [it["name"] for it in json.loads(plan.read_text())["tensors"] if "spec" not in it]
        for name, data in skeleton.tables(kept).items():
            places[name].write(data)
        outputs = [f"--output={options.output}", f"--manifest={options.output / MANIFEST}"]
        return subprocess.run([*reinit, *outputs], check=False).returncode


def _link_companions(folder: Path, source: Path) -> None:
    """`reinit` copies those that hold no weights."""
    for path in folder.iterdir():
        is_replaced = path.name in ("config.json", MANIFEST) or ".safetensors" in path.name
        if path.is_file() and not is_replaced and not path.name.startswith("."):
            (source / path.name).symlink_to(path.resolve())


def _check_no_stale_shard(output: Path, source: Path) -> None:
    for path in sorted(output.glob("*.safetensors")):
        if not (source / path.name).exists():
            raise ValueError(f"a loader would mix {path} with the new shards; remove it first")
