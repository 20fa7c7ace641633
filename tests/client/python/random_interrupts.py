"""A program that fails if the client hangs after Ctrl-Cs and forks at random moments.

    random_interrupts.py INTERRUPTS FORKS

It tries the engine in process, and then a server. A hang prints every thread's stack.
test_interrupts.py runs a few of each; 500 and 100 make a thorough trial.
"""

import contextlib
import faulthandler
import os
import random
import signal
import socket
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

import tensorwell

HANG_SECONDS = 30
WORKED, REFUSED = 0, 3
RANDOM = random.Random(0)


def some_call(tw: tensorwell.Client) -> None:
    """A small fill, a long one, an upload, a refusal or a hang-up, with its answer checked."""
    kind = RANDOM.random()
    if kind < 0.7:
        size = 9 if kind < 0.6 else 1_000_000
        assert np.array_equal(tw.range(size, dtype="int32"), np.arange(size))
    elif kind < 0.85:
        assert tw.det([[14, 2], [10, 0]]) == -20
    elif kind < 0.95:
        with contextlib.suppress(ValueError):
            raise AssertionError(tw.normal(std=-1))
    else:
        tw.close()


@contextlib.contextmanager
def calling_meanwhile(tw: tensorwell.Client, pause: Callable[[], float]) -> Iterator[None]:
    """Another thread makes calls, none of which may fail."""
    stop = threading.Event()

    def call_until_stopped() -> None:
        while not stop.wait(pause()):
            some_call(tw)

    thread = threading.Thread(target=call_until_stopped, daemon=True)
    thread.start()
    yield
    assert thread.is_alive(), "the other thread's call failed"
    stop.set()
    thread.join()


def interrupt(tw: tensorwell.Client) -> None:
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    with contextlib.suppress(KeyboardInterrupt):
        # It repeats, since Python drops an exception that lands in a finalizer.
        signal.setitimer(signal.ITIMER_REAL, RANDOM.uniform(1e-5, 0.02), 1)
        while True:
            some_call(tw)
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert tw.range(3).tolist() == [0, 1, 2]
    faulthandler.cancel_dump_traceback_later()


def fork(tw: tensorwell.Client) -> int:
    """The exit status of a child that makes a call, hangs up and exits in the ordinary way."""
    sys.stdout.flush()
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(HANG_SECONDS)
    try:
        assert np.array_equal(tw.range(1_000_000, dtype="int32"), np.arange(1_000_000))
    except RuntimeError as error:
        assert "forked during a call" in str(error)
        tw.close()
        sys.exit(REFUSED)
    tw.close()
    sys.exit(WORKED)


def prove(tw: tensorwell.Client, interrupts: int, forks: int) -> None:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(interrupts // 2):
        interrupt(tw)
    with calling_meanwhile(tw, lambda: 0):
        for _ in range(interrupts - interrupts // 2):
            interrupt(tw)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    print(f"{interrupts} interrupts, half of them beside another thread's calls: no hang")
    assert fork(tw) == WORKED, "the interrupts left gRPC running"

    statuses: Counter[int] = Counter()
    with calling_meanwhile(tw, lambda: RANDOM.choice([0] * 30 + [0.01, 0.3])):
        for _ in range(forks):
            time.sleep(RANDOM.uniform(0, 0.1))
            signal.alarm(2 * HANG_SECONDS)
            statuses[fork(tw)] += 1
    signal.alarm(0)
    worked, refused = statuses.pop(WORKED, 0), statuses.pop(REFUSED, 0)
    print(f"{forks} forks: {worked} children worked, and {refused} raised RuntimeError")
    assert not statuses, f"children hung or crashed, by status: {statuses}"


def main(interrupts: int, forks: int) -> None:
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    print("In process:")
    prove(tensorwell.Client.in_process(timeout=HANG_SECONDS), interrupts, forks)
    # No `with`, which the children would leave too. The server ends with this process.
    server = tensorwell.LocalServer("--threads=2")
    # A replica that is down keeps gRPC connecting in the background.
    dead = socket.socket()
    dead.bind(("127.0.0.1", 0))
    for address in (server.address, f"{server.address},127.0.0.1:{dead.getsockname()[1]}"):
        print(f"With {address}:")
        prove(tensorwell.Client(address, timeout=HANG_SECONDS), interrupts, forks)
    server.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
