"""One attempt at an RPC."""

from __future__ import annotations

from collections.abc import Callable, Generator
from queue import SimpleQueue
from typing import Any, NamedTuple

import grpc

from ..._base.text import printable
from . import threads

# The responses that may wait for a slow caller.
_READ_AHEAD = 2


class Failure(NamedTuple):
    code: str
    """The name of a status code, such as "UNAVAILABLE"."""
    message: str
    details: dict[str, str]


def attempt(start: Callable[[], Any]) -> Generator[bytes | Failure, None, None]:
    """The responses of the grpcio call that `start` makes, and then its failure if it has one."""
    rpc = _Rpc()
    ended = False
    try:
        rpc.job.start(lambda: rpc.receive(start))
        while isinstance(result := rpc.job.get(), bytes):
            rpc.room.put(None)
            yield result
        ended = True
    finally:
        rpc.job.awaited = False
        if not ended:
            rpc.room.put(None)
            threads.tidy_up(rpc.cancel)
    if result is not None:
        yield result


class _Rpc:
    """The side of an attempt that runs as jobs."""

    def __init__(self) -> None:
        self.job = threads.Job()
        self.room: SimpleQueue[None] = SimpleQueue()  # An item per response that the caller took.
        self._call: Any = None

    def receive(self, start: Callable[[], Any]) -> Failure | None:
        with threads.noting_new_threads():
            self._call = start()
        try:
            count = 0
            while self.job.awaited and (response := next(self._call, None)) is not None:
                self.job.put(response)
                if (count := count + 1) >= _READ_AHEAD:
                    self.room.get()
            return None
        except grpc.RpcError as error:
            error.__traceback__ = None  # The error is the call itself, so this is a cycle.
            trailers = dict(error.trailing_metadata() or ())
            return Failure(error.code().name, printable(error.details() or ""), trailers)
        finally:
            self.cancel()
            self._call = None

    def cancel(self) -> None:
        if (call := self._call) is not None:
            call.cancel()
