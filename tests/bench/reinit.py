#!/usr/bin/env python3
"""Times `tensorwell reinit` on a bfloat16 checkpoint against PyTorch, and on many small tensors.

Needs torch, safetensors and GNU time, and free disk and memory of twice the checkpoint's size.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
WIDTH = 4096


def write_checkpoint(path: Path, shapes: list[list[int]]) -> None:
    manifest = [
        {"name": f"layers.{i}.weight", "spec": {"shape": shape, "dtype": "BFLOAT16"}}
        for i, shape in enumerate(shapes)
    ]
    command = [str(TENSORWELL), "make", "-", "-o", str(path)]
    subprocess.run(command, input=json.dumps(manifest), text=True, check=True)


def reinit_ours(source: Path, target: Path) -> float:
    """Returns the peak resident memory in MiB, server included."""
    # A child of this process would inherit its peak, which PyTorch makes large.
    command = ["time", "-f", "%M", str(TENSORWELL), "reinit", str(source), "-o", str(target)]
    done = subprocess.run([*command, "--float=normal --std 0.02"], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def reinit_pytorch(source: Path, target: Path) -> None:
    tensors = load_file(source)
    for tensor in tensors.values():
        tensor.normal_(std=0.02)
    save_file(tensors, target)


def settle(target: Path) -> float:
    """Keeps the writes of one run out of the next, and returns the time."""
    target.unlink(missing_ok=True)
    os.sync()
    return time.perf_counter()


def compare_large(folder: Path, gib: float, rounds: int) -> None:
    source, target = folder / "large.safetensors", folder / "out.safetensors"
    layers = max(1, round(gib * 2**30 / (2 * WIDTH * WIDTH)))
    write_checkpoint(source, [[WIDTH, WIDTH], [WIDTH]] * layers)
    ours, theirs, peaks = [], [], []
    for _ in range(rounds):
        start = settle(target)
        peaks.append(reinit_ours(source, target))
        ours.append(time.perf_counter() - start)
        start = settle(target)
        reinit_pytorch(source, target)
        theirs.append(time.perf_counter() - start)
    mine, peer = statistics.median(ours), statistics.median(theirs)
    print(
        f"{source.stat().st_size / 2**30:.2f} GiB: {mine:.2f} s in {max(peaks):.0f} MiB "
        f"(goal: under 256); PyTorch {torch.__version__} {peer:.2f} s; "
        f"{peer / mine:.1f}x as fast (goal: 4x)"
    )


def compare_small(folder: Path, fewer: int, rounds: int) -> None:
    source, target = folder / "small.safetensors", folder / "out.safetensors"
    seconds = []
    for count in (fewer, 10 * fewer):
        write_checkpoint(source, [[16, 16]] * count)
        runs = []
        for _ in range(rounds):
            start = settle(target)
            peak = reinit_ours(source, target)
            runs.append(time.perf_counter() - start)
        seconds.append(statistics.median(runs))
        print(f"{count} small tensors: {seconds[-1]:.2f} s in {peak:.0f} MiB")
    print(f"ten times as many cost {seconds[1] / seconds[0]:.1f}x as much (goal: about 10x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gib", type=float, default=4, help="size of the checkpoint")
    parser.add_argument("--small", type=int, default=5000, help="the lower count of small tensors")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare_large(Path(folder), options.gib, options.rounds)
        compare_small(Path(folder), options.small, options.rounds)


if __name__ == "__main__":
    main()
