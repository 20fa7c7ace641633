"""Times the core beside its peers: one process, one thread, interleaved rounds.

Import this before NumPy, PyTorch or JAX, since it limits their threads.
"""

import ctypes
import functools
import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import timing
from timing import Work

for _variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[_variable] = "1"

BIN = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).resolve()
# Ten times the size may take this much more memory, for what the allocator keeps.
MEMORY_SLACK = 1.25


@functools.cache
def core() -> ctypes.CDLL:
    """The library built from tests/bench/shim."""
    library = ctypes.CDLL(str(BIN / "libtensorwell_bench.so"))
    library.tensorwell_simd_target.restype = ctypes.c_char_p
    library.tensorwell_prepare.restype = ctypes.c_void_p
    library.tensorwell_read.argtypes = [
        ctypes.c_void_p,
        ctypes.c_int64,
        ctypes.c_int64,
        ctypes.c_void_p,
    ]
    print(f"SIMD target: {library.tensorwell_simd_target().decode()}")
    return library


def fill(
    spec: Mapping[str, Any], out: Any, offset: int = 0, axes: object = (), on_openssl: bool = False
) -> Work:
    """Work that fills the array `out` with the elements of a slice from `offset` on."""
    request = json.dumps({"spec": spec, "slice": axes}).encode()
    handle = core().tensorwell_prepare(request, on_openssl)
    if not handle:
        raise ValueError(f"the core refused {spec}")
    read, address = core().tensorwell_read, out.ctypes.data
    return lambda: read(handle, offset, out.size, address)


def medians(works: Mapping[str, Work], rounds: int = 9) -> dict[str, float]:
    """The median CPU seconds of each work."""
    return dict(zip(works, timing.medians(works.values(), rounds, time.process_time), strict=True))


def compare(
    name: str, ours: Work, peers: Mapping[str, Work], items: int, target: float, rounds: int = 9
) -> bool:
    """Prints our speed over that of the fastest peer, and returns whether it reaches `target`."""
    seconds = medians({"tensorwell": ours, **peers}, rounds)
    ratio = min(seconds[peer] for peer in peers) / seconds["tensorwell"]
    rates = ", ".join(f"{who} {items / took / 1e6:.4g}" for who, took in seconds.items())
    verdict = "" if ratio >= target else " MISSED"
    print(f"{name:<28} {ratio:6.2f}x (target {target}x){verdict}  million/s: {rates}", flush=True)
    return ratio >= target


def peak_mib(words: Sequence[str]) -> float:
    """Of a `tensorwell` command, which `time` starts so that it does not inherit our own peak."""
    command = ["time", "-f", "%M", str(BIN / "tensorwell"), *words]
    done = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) / 1024


def compare_memory(name: str, words_for: Callable[[int], Sequence[str]], size: int) -> bool:
    """Prints a command's peak at `size` and at ten times that, and returns whether it is flat."""
    small, large = peak_mib(words_for(size)), peak_mib(words_for(10 * size))
    is_flat = large <= MEMORY_SLACK * small
    verdict = "" if is_flat else " MISSED"
    print(f"{name:<28} {small:.0f} MiB; {large:.0f} MiB at ten times the size{verdict}", flush=True)
    return is_flat
