"""Ctrl-C, fork and close."""

import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

from tensorwell import Client, spec

from .scripted import chunk


def run_script(source, *arguments):
    """In a process of its own, because the scripted servers keep gRPC running in this one."""
    command = [sys.executable, "-c", source, *arguments]
    return subprocess.check_output(command, text=True, timeout=120)


def test_grpcio_never_runs_where_ctrl_c_lands(server):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        with Client(server.address) as tw:
            tw.det(tw.normal((600, 600)))
            tw.reinit({"w": np.ones(2)})
            with pytest.raises(ValueError, match="std"):
                tw.normal(std=-1)
            with pytest.raises(ValueError, match="out is"):
                tw.fill(spec.normal(2**30), out=np.empty(1))
    finally:
        sys.setprofile(None)
    assert any(file.endswith("remote/rpc.py") for file in files)
    assert not [file for file in files if file.startswith(grpc.__path__[0])]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("call", [lambda tw: tw.range(3), lambda tw: tw.det([[1]]), Client.close])
def test_calls_work_after_an_interrupt_at_the_start_or_end_of_any_function(tw, call):
    def interrupt_at(moment, events):
        def profile(frame, event, argument):
            if event != "c_call" and next(events) == moment:
                raise KeyboardInterrupt

        return profile

    tw.range(1)
    for moment in itertools.count():
        events = itertools.count()
        try:
            sys.setprofile(interrupt_at(moment, events))
            call(tw)
            sys.setprofile(None)
        except KeyboardInterrupt:
            pass
        assert tw.range(3).tolist() == [0, 1, 2]
        if next(events) <= moment:
            break
    assert moment > 3


INTERRUPTED = """
import _thread, os, sys, threading, tensorwell

threading.Thread(target=lambda: (input(), _thread.interrupt_main())).start()
tw = tensorwell.Client(sys.argv[1])
try:
    tw.range(6)
except KeyboardInterrupt:
    if os.fork() == 0:
        print(tw.range(6), flush=True)
        os._exit(0)
    os.wait()
"""


def test_ctrl_c_cancels_a_silent_call_and_leaves_nothing_running(scripted):
    started, cancelled = threading.Event(), threading.Event()

    def handle(request, context):
        if not started.is_set():
            context.add_callback(cancelled.set)
            started.set()
        if cancelled.wait(60):
            yield chunk(0, 6)

    command = [sys.executable, "-c", INTERRUPTED, scripted(handle)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert started.wait(60)
        assert client.communicate(b"\n", timeout=120)[0] == b"[0 1 2 3 4 5]\n"


def test_close_lets_another_threads_call_finish(scripted):
    started, closed = threading.Event(), threading.Event()

    def handle(request, context):
        yield chunk(0, 2)
        started.set()
        closed.wait(60)
        yield chunk(2, 4)

    client = Client(scripted(handle), resume_timeout=0)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(client.range, 6)
        assert started.wait(60)
        client.close()
        closed.set()
        assert call.result().tolist() == client.range(6).tolist() == [0, 1, 2, 3, 4, 5]


HANGING_UP = """
import os, sys, time, tensorwell

def sockets():
    with os.scandir("/proc/self/fd") as entries:
        return sum(os.readlink(entry).startswith("socket:") for entry in entries)

before = sockets()
for hang_up in ("tw.close()", "del tw"):
    tw = tensorwell.Client(sys.argv[1])
    tw.range(1)
    assert sockets() > before
    exec(hang_up)
    while True:
        try:
            if sockets() == before:
                break
        except FileNotFoundError:
            pass
        time.sleep(0.01)
    print("closed")
"""


def test_a_client_that_is_closed_or_dropped_frees_its_socket(server):
    assert run_script(HANGING_UP, server.address).split() == ["closed"] * 2


FORKING_BETWEEN_CALLS = """
import contextlib, multiprocessing, sys, tensorwell

tw = tensorwell.Client(sys.argv[1])
lazy = tw.lazy(tensorwell.spec.range(9))

def in_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(lazy.__getitem__, [4]).get(60)

def refused():
    try:
        tw.normal(std=-1)
    except ValueError as error:
        return error

def by_a_client_that_is_dropped():
    tensorwell.Client(sys.argv[1]).range(1)

def unanswered():
    # gRPC then runs on, until it is time to connect again.
    with contextlib.suppress(ConnectionError):
        tensorwell.Client(sys.argv[2]).range(1)

calls = lambda: lazy[0], lambda: tw.det([[1]]), refused, by_a_client_that_is_dropped, unanswered
for call in calls:
    kept = call()
    print(in_child())

# Whether a refusal leaks its call is a race, which a few hundred of them lose.
for _ in range(300):
    refused()
print(in_child())
"""


def test_a_child_forked_between_calls_dials_for_itself(server, dead_address):
    assert run_script(FORKING_BETWEEN_CALLS, server.address, dead_address).split() == ["4.0"] * 6


FORKING_DURING_A_CALL = """
import os, signal, sys, threading, numpy, tensorwell

tw, idle = tensorwell.Client(sys.argv[1]), tensorwell.Client(sys.argv[1])
idle.range(1)
receiving, forked = threading.Event(), threading.Event()

def allocate(shape, dtype):
    receiving.set()
    forked.wait()
    return numpy.empty(shape, dtype)

counting = tensorwell.spec.range(2**23, dtype="int32")
call = lambda: print(tw._session.fetch(counting, None, allocate)[-1])
threading.Thread(target=call).start()
receiving.wait()
if os.fork() == 0:
    signal.alarm(60)
    for client in (tw, idle, tensorwell.Client(sys.argv[1])):
        try:
            client.range(1)
        except RuntimeError as error:
            print("'spawn'" in str(error))
        client.close()
    sys.exit()
print(os.wait()[1])
forked.set()
"""


def test_a_child_forked_during_a_call_says_so_and_exits_and_the_call_goes_on(server):
    printed = run_script(FORKING_DURING_A_CALL, server.address).split()
    assert printed == ["True", "True", "True", "0", str(2**23 - 1)]


def test_nothing_hangs_after_interrupts_and_forks_at_random_moments():
    program = Path(__file__).with_name("random_interrupts.py")
    subprocess.run([sys.executable, program, "20", "4"], check=True, timeout=600)
