"""Calls that take turns over the replicas, and try again when one goes away."""

from __future__ import annotations

import functools
import itertools
import random
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import grpc

from . import _api, _fork
from ._channel import Channels
from ._settings import Settings

_FIRST_BACKOFF = 0.025
_LONGEST_BACKOFF = 1.0
# About 30 years. A much later deadline overflows in gRPC and counts as passed.
_ENDLESS_TIMEOUT = 1e9

_Code = grpc.StatusCode

# Its own generator, since a test may depend on the state of the global one.
_RANDOM = random.SystemRandom()


class Connection:
    """What the calls of one client share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reached = False  # Whether a server has ever answered.
        self._replicas = len(settings.replicas)
        # Processes that make one call each must not all pick the first replica.
        self._turns = itertools.count(_RANDOM.randrange(self._replicas))
        self.channels = Channels(settings.replicas, settings.tls)

    def start_call(self) -> Call:
        """Starts the clock of one method call, which may make several RPCs."""
        return Call(self)

    def turns(self) -> Iterator[int]:
        """The replicas for one RPC to try, in order and without end."""
        first = next(self._turns)
        return (turn % self._replicas for turn in itertools.count(first))

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_connection, (self.settings,)


@functools.lru_cache(maxsize=16)
def _shared_connection(settings: Settings) -> Connection:
    """One connection for all the copies that a worker unpickles."""
    return Connection(settings)


class Call:
    """RPCs on encoded messages, under one deadline.

    Each attempt asks `request` anew for what to send. `progress` is any number that grows as the
    caller gets further; while it does, the patience for failures starts anew.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settings = connection.settings
        timeout = self._settings.timeout
        self._deadline: float | None = None
        if timeout is not None and timeout < _ENDLESS_TIMEOUT:
            self._deadline = time.monotonic() + timeout

    def unary(self, method: str, request: bytes) -> bytes:
        """One request and one response."""
        [*_, response] = self.stream(method, lambda: request, lambda: 0)
        return response

    def stream(
        self, method: str, request: Callable[[], bytes], progress: Callable[[], int]
    ) -> Generator[bytes, None, None]:
        """The responses to one request."""
        return self._run("unary_stream", method, request, progress)

    def exchange(
        self, method: str, request: Callable[[], Iterator[bytes]], progress: Callable[[], int]
    ) -> Generator[bytes, None, None]:
        """The responses to a stream of requests, which another thread sends meanwhile."""
        return self._run("stream_stream", method, request, progress)

    def _run(
        self, kind: str, method: str, request: Callable[[], Any], progress: Callable[[], int]
    ) -> Generator[bytes, None, None]:
        connection = self._connection
        patience = None
        for replica in connection.turns():
            before = progress()
            channel = connection.channels.get(replica)
            with _fork.watching_threads():
                responses = getattr(channel, kind)(f"/{_api.SERVICE}/{method}")(
                    request(), timeout=self._time_left(), metadata=self._settings.metadata()
                )
            try:
                for response in responses:
                    connection.reached = True
                    yield response
                return
            except grpc.RpcError as error:
                if error.code() == _Code.UNAVAILABLE:
                    # An idle channel is slow to see a server come back.
                    connection.channels.drop(replica)
                elif error.code() != _Code.DEADLINE_EXCEEDED:
                    connection.reached = True
                if patience is None or progress() > before:
                    patience = _Patience(self._settings)
                if not (_may_pass(error) and patience.wait(connection.reached, self._time_left())):
                    failure = self._explain(error)
                    break
            finally:
                responses.cancel()
                # An exception keeps this frame, and must not keep gRPC running with it.
                del channel, responses
        raise failure

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def _explain(self, error: Any) -> Exception:
        code, cause, address = error.code(), error.details() or "", self._settings.address
        if code == _Code.DEADLINE_EXCEEDED or self._time_left() == 0:
            return TimeoutError(f"not done within the timeout of {self._settings.timeout} s")
        if _may_pass(error):
            if self._connection.reached:
                return ConnectionError(f"gave up on the server at {address}: {cause}")
            tls = "the TLS certificates" if self._settings.tls else "whether it expects TLS"
            return ConnectionError(
                f"no server answers at {address} ({cause}); start tensorwell-server there,"
                f" or check the address and {tls}"
            )
        if code == _Code.RESOURCE_EXHAUSTED and "larger than max" in cause:
            return ValueError(
                f"the request is too large ({cause}); raise the server's --max-request-bytes"
            )
        if code in (_Code.INVALID_ARGUMENT, _Code.RESOURCE_EXHAUSTED):
            return ValueError(cause)
        if code in (_Code.UNAUTHENTICATED, _Code.PERMISSION_DENIED):
            return PermissionError(cause)
        if code == _Code.UNIMPLEMENTED:
            return ConnectionError(
                f"{address} does not offer this call; check that it is a Tensorwell server's"
                " main port"
            )
        return RuntimeError(f"{code.name}: {cause}")


def _may_pass(error: Any) -> bool:
    """Whether the server is gone, busy or shutting down. Some broken connections are UNKNOWN."""
    if error.code() == _Code.RESOURCE_EXHAUSTED:
        return any(key == "grpc-retry-pushback-ms" for key, _ in error.trailing_metadata() or ())
    return error.code() in (_Code.UNAVAILABLE, _Code.CANCELLED, _Code.UNKNOWN)


class _Patience:
    """The backoff over a run of failures."""

    def __init__(self, settings: Settings) -> None:
        self._replicas = len(settings.replicas)
        self._give_up = time.monotonic() + settings.resume_timeout
        self._backoff = _FIRST_BACKOFF
        self._failures = 0

    def wait(self, reached: bool, time_left: float | None) -> bool:
        """Returns whether to try again. Every replica gets its turn before any waiting."""
        self._failures += 1
        if self._failures % self._replicas:
            return True
        if not reached or time_left == 0 or time.monotonic() >= self._give_up:
            return False
        pause = self._backoff * _RANDOM.uniform(0.5, 1)
        time.sleep(pause if time_left is None else min(pause, time_left))
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)
        return True
