"""Files of gibibytes are written and read in bounded memory: zip64, and big-endian Fortran order.

Needs numpy, 5 GiB under $TMPDIR, and the programs in ${TENSORWELL_BIN:-build/bin}.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

CLI = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
LIMIT_MIB = 256
PIECE = 1 << 16


def run(*words: str | Path) -> None:
    process = subprocess.Popen([CLI, *words])
    _, status, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss // 1024
    print(f"{words[0]}: {peak} MiB, {usage.ru_utime + usage.ru_stime:.1f} s of CPU", flush=True)
    if status != 0 or peak >= LIMIT_MIB:
        sys.exit(f"failed, or took {LIMIT_MIB} MiB or more")


def zip64(folder: Path) -> None:
    count = 2**32 // 8 + PIECE
    path = folder / "large.npz"
    run("fill", "constant", "--value=7", "--dtype=int64", f"--shape={count},1,1", "-o", path)
    with zipfile.ZipFile(path) as archive, archive.open("tensor.npy") as member:
        np.lib.format.read_magic(member)
        assert np.lib.format.read_array_header_1_0(member)[0] == (count, 1, 1)
        # Python verifies the checksum at the end of the member.
        pieces = iter(lambda: member.read(8 * PIECE), b"")
        assert sum(np.count_nonzero(np.frombuffer(p, "i8") == 7) for p in pieces) == count
    path.unlink()


def fortran_order(folder: Path) -> None:
    """1 GiB of upper triangular 4 x 4 matrices, of which number i has the determinant i."""
    count = 2**23
    path = folder / "large.npy"
    with path.open("wb") as file:
        header = {"descr": ">f8", "fortran_order": True, "shape": (count, 4, 4)}
        np.lib.format.write_array_header_1_0(file, header)
        for column, row in np.ndindex(4, 4):
            for first in range(0, count, PIECE):
                numbers = np.arange(first, first + PIECE)
                values = numbers if column == row == 0 else np.full(PIECE, row <= column)
                file.write(values.astype(">f8").tobytes())
    run("det", path, "-o", folder / "det.npy")
    assert np.array_equal(np.load(folder / "det.npy"), np.arange(count))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        zip64(Path(folder))
        fortran_order(Path(folder))
    print("ok")


if __name__ == "__main__":
    main()
