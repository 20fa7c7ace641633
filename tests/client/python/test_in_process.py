"""What is particular to the engine in this process. The other files try both kinds of client."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorwell

ENDLESS = tensorwell.spec.normal(2**37)


def run_python(source, **variables):
    done = subprocess.run(
        [sys.executable, "-c", source],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_library_exports_its_header_and_nothing_else(repo):
    listing = ["nm", "--dynamic", "--defined-only", "-j", os.environ["TENSORWELL_LIBRARY"]]
    exported = subprocess.check_output(listing, text=True).split()
    header = (repo / "client/c/tensorwell.h").read_text()
    assert exported and all(f" {name}(" in header for name in exported), exported


@pytest.mark.parametrize("other", ["grpc", "onnx", "onnxruntime", "torch"])
@pytest.mark.parametrize("ours_first", [False, True])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_it_loads_beside_other_users_of_protobuf(other, ours_first, scope):
    pytest.importorskip(other)
    steps = [
        f"import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.{scope}); import {other}",
        "import tensorwell; tw = tensorwell.Client.in_process(); tw.range(1)",
    ]
    source = "\n".join([*steps[:: -1 if ours_first else 1], "print(tw.det([[14, 2], [10, 0]]))"])
    assert run_python(source) == "-20.0\n"


def test_it_needs_neither_grpc_nor_a_program():
    source = """
import sys, tensorwell
tw = tensorwell.Client.in_process()
print(tw.range(3), tw, "grpc" in sys.modules)
"""
    assert run_python(source, PATH="") == (
        "[0. 1. 2.] <tensorwell.Client of the engine in this process> False\n"
    )


def test_limits_come_from_the_environment_and_apply_before_memory_is_taken(local, monkeypatch):
    with pytest.raises(ValueError, match="TENSORWELL_MAX_CALL_BYTES"):
        local.normal(2**50)
    monkeypatch.setenv("TENSORWELL_MAX_ORDER", "2")
    with pytest.raises(ValueError, match="TENSORWELL_MAX_ORDER"):
        tensorwell.Client.in_process().det(np.eye(3))


def test_a_timeout_ends_the_call(monkeypatch):
    monkeypatch.setenv("TENSORWELL_TIMEOUT", "50ms")
    with pytest.raises(TimeoutError, match=r"0\.05 s"):
        tensorwell.Client.in_process().describe(ENDLESS, sha256=True)


def test_ctrl_c_cancels_the_call_while_other_threads_run(monkeypatch):
    monkeypatch.setenv("TENSORWELL_MAX_CALLS", "1")
    monkeypatch.setenv("TENSORWELL_RESUME_TIMEOUT", "0")
    tw = tensorwell.Client.in_process(timeout=120)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        tw.describe(ENDLESS, sha256=True)
    assert tw.range(2).tolist() == [0, 1]


def test_a_busy_engine_is_waited_for(monkeypatch):
    monkeypatch.setenv("TENSORWELL_MAX_CALLS", "1")
    tw = tensorwell.Client.in_process(timeout=120)
    with ThreadPoolExecutor(3) as pool:
        for values in pool.map(lambda _: tw.range(3_000_000, dtype="int32"), range(3)):
            assert np.array_equal(values, np.arange(3_000_000))


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_child_forked_during_a_call_has_an_engine_of_its_own():
    tw = tensorwell.Client.in_process(timeout=2)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(tw.describe, ENDLESS, sha256=True)
        time.sleep(0.1)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            counted = pickle.loads(pickle.dumps(tw)).range(9), tw.range(3_000_000)
            os._exit(any(values[-1] != len(values) - 1 for values in counted))
        assert os.waitpid(child, 0)[1] == 0
        assert isinstance(running.exception(), TimeoutError)


def test_a_pickled_lazy_tensor_needs_no_server(local):
    pickled = pickle.dumps(local.lazy(tensorwell.spec.range(2**40, dtype="int64")))
    assert run_python(f"import pickle; print(pickle.loads({pickled!r})[-1])", PATH="") == (
        f"{2**40 - 1}\n"
    )


def test_it_has_no_address(local):
    with pytest.raises(AttributeError, match="LocalServer"):
        _ = local.address


def test_a_closed_client_gives_up_its_threads_and_can_go_on():
    def threads():
        return len(os.listdir("/proc/self/task"))

    before = threads()
    clients = [tensorwell.Client.in_process() for _ in range(20)]
    for tw in clients:
        with tw:
            tw.normal(3_000_000)
    assert threads() < before + 10
    assert clients[0].range(3_000_000)[-1] == 2_999_999


def test_a_dropped_client_that_drew_for_pytorch_is_freed_at_once():
    pytest.importorskip("torch")
    tw = tensorwell.Client.in_process()
    tw.torch.randn(3), tw.torch.randint(3, (2,)), tw.torch.normal(3)
    engine = weakref.ref(tw._session.transport)
    del tw
    assert engine() is None
