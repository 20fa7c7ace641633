#!/usr/bin/env python3
"""Times `python -m tensorwell dummy` on Llama 2 70B, cut to a size, against transformers.

Each run is a process of its own, timed as a whole and from the end of its imports, which are the
same on both sides. Quantised dummies get as many layers as make about the same bytes.

Needs torch, transformers, GNU time and this package, and free disk and memory of twice the size.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).resolve() / "tensorwell"
LLAMA_70B = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "num_hidden_layers": 80,
    "vocab_size": 32000,
    "torch_dtype": "bfloat16",
}
# With how many times smaller a layer is.
SCHEMES: dict[str, tuple[dict[str, Any], int]] = {
    "GPTQ": ({"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": True}, 4),
    "AWQ": ({"quant_method": "awq", "bits": 4, "group_size": 128}, 4),
    "NVFP4": ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, 4),
    "FP8": ({"quant_method": "fp8", "weight_block_size": [128, 128]}, 2),
}
TIMED = """
import sys, time, torch
from transformers import AutoConfig, AutoModelForCausalLM, LlamaForCausalLM
from tensorwell.__main__ import main
config, layers, out = sys.argv[1:]
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
OURS = "assert main(['dummy', config, '--layers', layers, '-o', out]) == 0"
THEIRS = """
config = AutoConfig.from_pretrained(config, num_hidden_layers=int(layers))
AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(out)
"""


class Timing(NamedTuple):
    whole: float
    work: float
    size: int


def measure(code: str, config: dict[str, Any], layers: int, folder: Path, rounds: int) -> Timing:
    (folder / "config.json").write_text(json.dumps(config))
    out = folder / "out"
    command = [sys.executable, "-c", TIMED.format(code), folder / "config.json", str(layers), out]
    environment = os.environ | {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "HF_HUB_OFFLINE": "1",
    }
    wholes, works = [], []
    for _ in range(rounds):
        shutil.rmtree(out, ignore_errors=True)
        os.sync()  # Keeps the writes of one run out of the next.
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        wholes.append(time.perf_counter() - start)
        if done.returncode:
            sys.exit(done.stderr)
        works.append(float(done.stdout))
    size = sum(path.stat().st_size for path in out.glob("*.safetensors"))
    return Timing(statistics.median(wholes), statistics.median(works), size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=2, help="2 layers make 4.2 GiB")
    parser.add_argument("--narrow", type=int, default=1, help="divides every width: 1, 2, 4 or 8")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    widths = (
        "hidden_size",
        "intermediate_size",
        "num_attention_heads",
        "num_key_value_heads",
        "vocab_size",
    )
    config: dict[str, Any] = dict(LLAMA_70B)
    config |= {key: config[key] // options.narrow for key in widths}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The command finds this in the place of the program, and so records its peak memory.
        recorder = shlex.join(["time", "-f", "%M", "-a", "-o", f"{name}/peaks", str(TENSORWELL)])
        (folder / "tensorwell").write_text(f'#!/bin/sh\nexec env {recorder} "$@"\n')
        (folder / "tensorwell").chmod(0o755)

        ours = measure(OURS, config, options.layers, folder, options.rounds)
        theirs = measure(THEIRS, config, options.layers, folder, options.rounds)
        print(
            f"bfloat16, {ours.size / 2**30:.2f} GiB: {ours.work:.2f} s; "
            f"transformers {theirs.work:.2f} s; "
            f"{theirs.work / ours.work:.1f}x as fast (goal: 10x). With imports: {ours.whole:.2f} s "
            f"and {theirs.whole:.2f} s, {theirs.whole / ours.whole:.1f}x"
        )
        for title, (settings, factor) in SCHEMES.items():
            quantized = config | {"quantization_config": settings}
            it = measure(OURS, quantized, options.layers * factor, folder, options.rounds)
            share = it.size / it.work / (ours.size / ours.work)
            print(
                f"{title}, {it.size / 2**30:.2f} GiB: {it.work:.2f} s; "
                f"{share:.2f} of the bytes per second of bfloat16 (goal: 0.5)"
            )
        peak = max(map(int, (folder / "peaks").read_text().split())) / 1024
        print(f"the filling process took {peak:.0f} MiB at most (goal: under 100)")


if __name__ == "__main__":
    main()
