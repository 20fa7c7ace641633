"""Tests the package in client/python against the programs in ${TENSORWELL_BIN:-build/bin}."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[3]
PACKAGE = REPO / "client/python"
BIN = Path(os.environ.get("TENSORWELL_BIN", REPO / "build/bin")).resolve()

LIBRARY = BIN.parent / "lib/libtensorwell.so"

sys.path.insert(0, str(PACKAGE))

import tensorwell  # noqa: E402

from .scripted import scripted  # noqa: E402, F401

# A shell's background job ignores Ctrl-C, and so would its children. Some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def repo():
    return REPO


@pytest.fixture(scope="module", autouse=True)
def environment():
    """Child processes see the package, its engine and programs, and no developer's server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("TENSORWELL_")]:
            if name not in ("TENSORWELL_BIN", "TENSORWELL_SIMD"):
                patch.delenv(name)
        patch.setenv("PATH", str(BIN), prepend=os.pathsep)
        patch.setenv("TENSORWELL_LIBRARY", str(LIBRARY))
        patch.setenv("PYTHONPATH", str(PACKAGE), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def server(environment):
    with tensorwell.LocalServer("--threads=2") as running:
        yield running


@pytest.fixture
def remote(server):
    with tensorwell.Client(server.address, timeout=120) as client:
        yield client


@pytest.fixture
def local():
    return tensorwell.Client.in_process(timeout=120)


@pytest.fixture(scope="module")
def lone_library(tmp_path_factory):
    """A libtensorwell with no compiled module beside it."""
    path = tmp_path_factory.mktemp("lone") / LIBRARY.name
    path.symlink_to(LIBRARY)
    return path


@pytest.fixture
def uncompiled(lone_library):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENSORWELL_LIBRARY", str(lone_library))
        return tensorwell.Client.in_process(timeout=120)


@pytest.fixture(params=["remote", "local"])
def tw(request):
    """What holds for a client holds for both kinds. Only the local one has the compiled module."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def dead_address():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def cli():
    """Runs the `tensorwell` command and returns what it prints."""
    return lambda *words: subprocess.check_output(["tensorwell", *map(str, words)], timeout=120)


@pytest.fixture
def run_pytest(tmp_path):
    """Runs pytest on `source`, in a process of its own that has our plugin and no other."""

    def run(source, *flags, **variables):
        (tmp_path / "test_user.py").write_text(source)
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "pytest_tensorwell", *flags],
            cwd=tmp_path,
            env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables},
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run
