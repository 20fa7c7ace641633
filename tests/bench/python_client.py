"""2^26 normals from a loopback server into a new NumPy array, against a local torch.randn.

Both sides have their default threads, so this measures wall time and cannot share harness.py,
which limits them. It needs a quiet machine.
"""

import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import torch

REPO = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(REPO / "client/python"))

import tensorwell  # noqa: E402

N = 1 << 26
ROUNDS = 9
TARGETS = {"float32": 1.5, "bfloat16": 3}


def seconds(work):
    started = time.perf_counter()
    result = work()
    elapsed = time.perf_counter() - started
    assert len(result) == N
    return elapsed


def compare(tw, dtype, target):
    works = partial(tw.normal, N, dtype=dtype), partial(torch.randn, N, dtype=getattr(torch, dtype))
    # They take turns, since a machine's speed drifts. The first round only warms up.
    rounds = [[seconds(work) for work in works] for _ in range(ROUNDS + 1)][1:]
    ours, peer = map(statistics.median, zip(*rounds, strict=True))
    verdict = "" if peer / ours >= target else " MISSED"
    print(
        f"{dtype + ' normal into NumPy':<28} {peer / ours:6.2f}x (target {target}x){verdict}"
        f"  million/s: tensorwell {N / ours / 1e6:.4g}, torch {N / peer / 1e6:.4g}"
    )
    return not verdict


def main():
    programs = os.environ.get("TENSORWELL_BIN", REPO / "build/bin")
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with tensorwell.LocalServer() as server, tensorwell.Client(server.address) as tw:
        reached = [compare(tw, dtype, target) for dtype, target in TARGETS.items()]
    sys.exit(not all(reached))


if __name__ == "__main__":
    main()
