"""Finds the native parts: the programs, and the library that holds the engine."""

import os
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_BUNDLED = _PACKAGE / "bin"
_BUNDLED_LIBRARY = _PACKAGE / "lib/libtensorwell.so.1"

ONLY_THE_CLIENT = (
    "only the pure Python client of Tensorwell is installed. pip takes it where the wheel with the"
    " engine does not fit: that needs Linux on x86-64 with glibc 2.34 or later. On another Linux,"
    " build from source with pip install git+URL, for the URL of the repository"
)
"""The cause and the cure of any missing part. A caller adds what else would serve it."""


def library() -> str | None:
    """The path of libtensorwell: TENSORWELL_LIBRARY, or else the package's own if it has one."""
    bundled = str(_BUNDLED_LIBRARY) if _BUNDLED_LIBRARY.exists() else None
    return os.environ.get("TENSORWELL_LIBRARY") or bundled


def find(name: str) -> str:
    """The path of a program: the package's own, or else one on PATH."""
    path = shutil.which(name, path=_BUNDLED) or shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH, and {ONLY_THE_CLIENT}")
    return path


def run_bundled() -> None:
    """The entry point of the bundling wheel's commands: becomes the program of the same name."""
    program = str(_BUNDLED / Path(sys.argv[0]).name)
    os.execv(program, [program, *sys.argv[1:]])
