"""Finds the native parts: the programs, and the library that holds the engine."""

import os
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_BUNDLED = _PACKAGE / "bin"
_BUNDLED_LIBRARY = _PACKAGE / "lib/libtensorwell.so.1"


def library() -> str | None:
    """The path of libtensorwell: TENSORWELL_LIBRARY, or else the package's own if it has one."""
    bundled = str(_BUNDLED_LIBRARY) if _BUNDLED_LIBRARY.exists() else None
    return os.environ.get("TENSORWELL_LIBRARY") or bundled


def find(name: str) -> str:
    """The path of a program: the package's own, or else one on PATH."""
    path = shutil.which(name, path=_BUNDLED) or shutil.which(name)
    if path is None:
        raise FileNotFoundError(
            f"{name} is neither in this package nor on PATH; install the package with its engine,"
            " add its folder to PATH, or name a running server in TENSORWELL_SERVER"
        )
    return path


def run_bundled() -> None:
    """The entry point of the bundling wheel's commands: becomes the program of the same name."""
    program = str(_BUNDLED / Path(sys.argv[0]).name)
    os.execv(program, [program, *sys.argv[1:]])
