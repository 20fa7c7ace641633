"""The threads on which grpcio runs, so that it survives Ctrl-C and fork.

Ctrl-C: an exception from a signal handler can leave one of grpcio's locks held for good. Python
raises those only on the main thread, so every use of grpcio is a `Job` on a thread of its own.

Fork: gRPC hangs in a child that inherits it running. It shuts down once the last of its objects is
gone, so before a fork the jobs are awaited, the channels dropped, and the shutdown awaited. If a
call is under way, that cannot be done, and the child refuses to use gRPC.
"""

import _thread
import atexit
import ctypes
import gc
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

_THREAD_EXIT_SECONDS = 2
# An attempt to connect and the pause after it outlive their channel, and keep gRPC running.
_SHUTDOWN_SECONDS = 6
# How the names of gRPC's own threads start. Nothing else tells whether it has shut down.
_NATIVE_NAMES = ("grpc_", "event_engine", "lifeguard", "timer_manager")
# A signal that the system hands to another thread does not wake the main one.
_SIGNAL_CHECK_SECONDS = 0.1


class ChannelOwner(Protocol):
    def drop_all(self) -> None: ...


channel_owners: set[ChannelOwner] = set()
"""All that hold channels. They are kept alive here, so that only a job or a fork frees one."""

# Any thread may change these at any time, so they are copied before they are iterated.
_starting: set["Job"] = set()
_jobs: dict[threading.Thread, "Job"] = {}
_grpcio_threads: set[threading.Thread] = set()

# Each job replaces the first. While the two are the same object, gRPC is known to be shut down.
_latest_start = _start_before_shutdown = object()

_inherited_running_grpc = False


class Job:
    """Work on another thread, which hands results to the caller."""

    def __init__(self) -> None:
        self.awaited = True
        """Whether the caller still wants results. If not, the work is about to end."""
        # Unlike the other queues and locks of Python, this one is safe to interrupt.
        self._results: SimpleQueue[Any] = SimpleQueue()

    def start(self, work: Callable[[], object]) -> None:
        """Runs `work`. What it returns or raises is the last result."""
        if _inherited_running_grpc:
            raise RuntimeError(
                "this process was forked during a call to Tensorwell, which gRPC does not survive;"
                " fork between calls, or use the 'spawn' start method"
            )
        try:
            _starting.add(self)
            # Thread.start is not safe to interrupt either, so a bare thread calls it.
            _thread.start_new_thread(self._launch, (work,))
        except BaseException:
            _starting.discard(self)
            raise

    def put(self, result: object) -> None:
        self._results.put(result)

    def get(self) -> Any:
        """Waits for the next result, and raises it if it is an exception."""
        while True:
            try:
                result = self._results.get(timeout=_SIGNAL_CHECK_SECONDS)
            except Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            return result

    def _launch(self, work: Callable[[], object]) -> None:
        try:
            threading.Thread(target=self._run, args=[work], name="tensorwell", daemon=True).start()
        except RuntimeError as error:
            _starting.discard(self)
            self.put(error)

    def _run(self, work: Callable[[], object]) -> None:
        global _latest_start
        _jobs[threading.current_thread()] = self
        _latest_start = object()
        _starting.discard(self)
        _forget_ended_threads()
        try:
            self.put(work())
        except BaseException as error:
            # The frames of a traceback would keep gRPC's objects, and so gRPC, alive.
            self.put(error.with_traceback(None))


def tidy_up(work: Callable[[], object], *, wait: bool = False) -> None:
    """Runs `work`, which frees something of gRPC's, unless this process can no longer do so."""
    job = Job()
    job.awaited = False
    try:
        job.start(work)
        if wait:
            job.get()
    except RuntimeError:
        pass  # A forked child, or an interpreter that is exiting and starts no more threads.


@contextmanager
def noting_new_threads() -> Iterator[None]:
    """Notes the threads that grpcio starts for an RPC, which hold its objects a little longer."""
    before = set(threading.enumerate())
    try:
        yield
    finally:
        _grpcio_threads.update(t for t in threading.enumerate() if t.daemon and t not in before)


def _forget_ended_threads() -> None:
    known = _jobs.copy().keys() | _grpcio_threads.copy()
    for thread in known.difference(threading.enumerate()):
        _jobs.pop(thread, None)
        _grpcio_threads.discard(thread)


def _await_threads() -> None:
    """Waits for the threads that are about to end, unless a call is under way."""
    give_up = time.monotonic() + _THREAD_EXIT_SECONDS
    while time.monotonic() < give_up:
        _forget_ended_threads()
        jobs = [*_starting.copy(), *_jobs.copy().values()]
        if any(job.awaited for job in jobs) or not (jobs or _grpcio_threads):
            return
        time.sleep(0.001)
    if not _jobs:
        _grpcio_threads.clear()  # They are the program's own, started in the same instant.


def _native_threads() -> set[str]:
    """The ids of the threads that any gRPC library in this process runs."""
    found = set()
    for task in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # It has just ended.
            if (task / "comm").read_text(errors="replace").startswith(_NATIVE_NAMES):
                found.add(task.name)
    return found


# While one of these runs, the program uses gRPC itself, and waiting for a shutdown is in vain.
_programs_native_threads = _native_threads()


def _await_shutdown(latest: object) -> None:
    """Waits for gRPC's own threads to end, unless another job starts."""
    give_up = time.monotonic() + _SHUTDOWN_SECONDS
    while _latest_start is latest and (threads := _native_threads()):
        if threads & _programs_native_threads or time.monotonic() > give_up:
            _programs_native_threads.update(threads)
            return
        time.sleep(0.002)


def _before_fork() -> None:
    global _start_before_shutdown
    if _latest_start is _start_before_shutdown or _inherited_running_grpc:
        return
    _await_threads()
    latest = _latest_start
    if _jobs or _grpcio_threads:
        return
    for owner in channel_owners.copy():
        owner.drop_all()
    gc.collect()
    _await_shutdown(latest)
    _start_before_shutdown = latest


def _in_child() -> None:
    global _inherited_running_grpc
    _starting.clear()
    _inherited_running_grpc = _latest_start is not _start_before_shutdown
    if _inherited_running_grpc:
        # Freeing a channel, even at exit, would wait for threads that the child does not have.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(channel_owners.copy()))


os.register_at_fork(before=_before_fork, after_in_child=_in_child)
atexit.register(_await_threads)  # Or the process could exit while a job is shutting gRPC down.
