"""A check against a formula beside PyTorch's float64 run of the reference, and its memory."""

import os
import re
import sys
from pathlib import Path

import harness

os.environ["TENSORWELL_THREADS"] = "1"

import torch
import torch.nn.functional as F

import tensorwell

MOST_TIMES = 15
MOST_MIB = 2048


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v


def layer_norm(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(x, w.shape, w, b)


def is_quick(tw: tensorwell.Client, reference: object, shapes: list[tuple[int, ...]]) -> bool:
    met = True
    for dtype in (torch.float32, torch.bfloat16):
        inputs = [torch.randn(shape).to(dtype) for shape in shapes]
        wide, actual = [x.double() for x in inputs], reference(*inputs)
        seconds = harness.medians(
            {
                "check": lambda a=actual, x=inputs: tw.check(a, reference, *x),
                "float64": lambda x=wide: reference(*x),
            },
            rounds=5,
        )
        times = seconds["check"] / seconds["float64"]
        met &= times <= MOST_TIMES
        print(
            f"{reference.__name__} {shapes[0]} {dtype}: {seconds['check'] * 1e3:.0f} ms,"
            f" {times:.1f} times float64 (at most {MOST_TIMES}){' MISSED' * (times > MOST_TIMES)}"
        )
    return met


def working_mib(batch: int) -> float:
    """The peak of a server that checks eight heads of 2048 x 128, less the operands it holds."""
    inputs = [torch.randn(batch, 8, 2048, 128) for _ in range(3)]
    actual = F.scaled_dot_product_attention(*inputs)
    with tensorwell.LocalServer("--threads=2") as server, tensorwell.Client(server.address) as tw:
        tw.check(actual, attention, *inputs)
        status = Path(f"/proc/{server._process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024 - 4 * actual.nbytes / 2**20


def main() -> int:
    tw = tensorwell.Client.in_process()
    met = is_quick(tw, attention, [(4, 1024, 64)] * 3)
    met &= is_quick(tw, layer_norm, [(1024, 4096), (4096,), (4096,)])
    one, ten = working_mib(1), working_mib(10)
    is_flat = one <= MOST_MIB and ten <= harness.MEMORY_SLACK * one
    print(
        f"8 heads of 2048 x 128: {one:.0f} MiB; batch of 10: {ten:.0f}{' MISSED' * (not is_flat)}"
    )
    return 0 if met and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
