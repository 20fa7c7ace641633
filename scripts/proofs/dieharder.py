#!/usr/bin/env python3
"""Runs dieharder's quick tests on the words of neighbouring seeds, and of neighbouring names.

The streams are interleaved word by word, so any likeness between them shows as a flaw of the
mixture. Needs NumPy and Debian's `dieharder`, and takes about two minutes.
"""

import contextlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

PROGRAM = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
STREAMS = 8
NEIGHBOURS = {
    "seeds": [f"--seed={k}" for k in range(STREAMS)],
    "names": [f"--name=layers.{k}.weight" for k in range(STREAMS)],
}
# The numbers that `dieharder -l` gives to the tests that it rates good and that take seconds.
TESTS = [0, 4, 8, 10, 11, 12, 15, 100, 101, 102, 203, 204, 206]
CHUNK_BYTES = 1 << 16


def run_test(number: int, sources: list[subprocess.Popen[bytes]]) -> list[list[str]]:
    """The rows of one test's report, on the next words of `sources`."""
    command = ["dieharder", "-g", "200", "-d", str(number)]
    pipes = [source.stdout for source in sources if source.stdout]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdin and run.stdout
        with contextlib.suppress(BrokenPipeError):  # It has read all that it needs.
            while True:
                words = [
                    np.frombuffer(pipe.read(CHUNK_BYTES), "<u4", CHUNK_BYTES // 4) for pipe in pipes
                ]
                run.stdin.write(np.stack(words, axis=1).tobytes())
        lines = run.stdout.read().decode().splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in lines]
    results = [row for row in rows if row[-1] in ("PASSED", "WEAK", "FAILED")]
    if not results:
        sys.exit(f"dieharder gave no result for test {number}")
    return results


def main() -> int:
    verdicts: Counter[str] = Counter()
    fill = [str(PROGRAM), "fill", "default", "--dtype=uint32", f"--shape={2**34}", "--format=raw"]
    for label, flags in NEIGHBOURS.items():
        sources = [subprocess.Popen([*fill, flag], stdout=subprocess.PIPE) for flag in flags]
        try:
            for number in TESTS:
                for name, *_, p_value, verdict in run_test(number, sources):
                    print(f"{label}  {name:22} p = {p_value}  {verdict}", flush=True)
                    verdicts[verdict] += 1
        finally:
            for source in sources:
                with source:
                    source.kill()
    print(f"{dict(verdicts)}; chance makes one result in a hundred WEAK")
    return 1 if verdicts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
