"""The product under test: the programs in $TENSORWELL_BIN or build/bin, and the Python client."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TENSORWELL_BIN", REPO / "build/bin")).resolve()

sys.path.insert(0, str(REPO / "client/python"))

import tensorwell  # noqa: E402


def cli(*words):
    return subprocess.run([BIN / "tensorwell", *words], capture_output=True, timeout=300)


@pytest.fixture(scope="module")
def tw():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(BIN), prepend=os.pathsep)
        with tensorwell.LocalServer() as server, tensorwell.Client(server.address) as client:
            yield client
