"""2^26 normals from a loopback server into a new NumPy array, against a local torch.randn.

Both sides have their default threads, so this measures wall time. Beside them is the most that any
client on grpcio could reach: the same stream, received and thrown away unread.
"""

import sys
from functools import partial

import grpc
import timing
import torch

import tensorwell
from tensorwell._base import api
from tensorwell._transports.remote.channel import Channels

N = 1 << 26
TARGETS = {"float32": 1.5, "bfloat16": 3}


def discard(channel: grpc.Channel, dtype: str) -> None:
    spec = {"shape": [N], "dtype": dtype.upper(), "normal": {}}
    request = api.FillRequest(spec=spec, encoding="RAW").SerializeToString()
    for _ in channel.unary_stream(f"/{api.SERVICE}/Fill")(request):
        pass


def compare(tw, channel, dtype, target):
    works = (
        partial(tw.normal, N, dtype=dtype),
        partial(torch.randn, N, dtype=getattr(torch, dtype)),
        partial(discard, channel, dtype),
    )
    ours, peer, unread = timing.medians(works, rounds=9)
    verdict = "" if peer / ours >= target else " MISSED"
    print(
        f"{dtype + ' normal into NumPy':<28} {peer / ours:6.2f}x (target {target}x){verdict}"
        f"  unread {peer / unread:.2f}x"
        f"  million/s: tensorwell {N / ours / 1e6:.4g}, torch {N / peer / 1e6:.4g}"
    )
    return not verdict


def main():
    with tensorwell.LocalServer() as server, tensorwell.Client(server.address) as tw:
        channel = Channels([server.address], None).get(0)
        reached = [compare(tw, channel, dtype, target) for dtype, target in TARGETS.items()]
    sys.exit(not all(reached))


if __name__ == "__main__":
    main()
