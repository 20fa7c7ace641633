"""Finds the native programs: in the package, if its wheel bundles them, or on PATH."""

import os
import shutil
import sys
from pathlib import Path

_BUNDLED = Path(__file__).with_name("bin")


def find(name: str) -> str:
    """The path of a program."""
    path = shutil.which(name, path=_BUNDLED) or shutil.which(name)
    if path is None:
        raise FileNotFoundError(
            f"{name} is neither in this package nor on PATH; install the wheel that bundles it,"
            " add its folder to PATH, or name a running server in TENSORWELL_SERVER"
        )
    return path


def run_bundled() -> None:
    """The entry point of the bundling wheel's commands: becomes the program of the same name."""
    program = str(_BUNDLED / Path(sys.argv[0]).name)
    os.execv(program, [program, *sys.argv[1:]])
