"""The transport over gRPC: calls take turns over the replicas, and try again when one goes away."""

from __future__ import annotations

import functools
import itertools
import random
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from ..._base import api
from ..._base.text import printable
from .. import interface, programs
from ..interface import Responses
from ..settings import DEFAULT_ADDRESS, Settings
from . import rpc, threads
from .channel import Channels
from .rpc import Failure

_FIRST_BACKOFF = 0.025
_LONGEST_BACKOFF = 1.0
# About 30 years. A much later deadline overflows in gRPC and counts as passed.
_ENDLESS_TIMEOUT = 1e9

# Its own generator, since a test may depend on the state of the global one.
_RANDOM = random.SystemRandom()


class Connection:
    """A `Transport` to the servers of `settings`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reached = False  # Whether a server has ever answered.
        self._replicas = len(settings.replicas)
        # Processes that make one call each must not all pick the first replica.
        self._turns = itertools.count(_RANDOM.randrange(self._replicas))
        self.channels = Channels(settings.replicas, settings.tls)
        when_dropped: Any = weakref.finalize(self, _hang_up, self.channels, wait=False)
        when_dropped.atexit = False

    def __str__(self) -> str:
        return printable(self.settings.address)

    def start_call(self) -> interface.Call:
        return _Call(self)

    def close(self) -> None:
        _hang_up(self.channels, wait=True)

    def turns(self) -> Iterator[int]:
        """The replicas for one RPC to try, in order and without end."""
        first = next(self._turns)
        return (turn % self._replicas for turn in itertools.count(first))

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_connection, (self.settings,)


def _hang_up(channels: Channels, wait: bool) -> None:
    if channels in threads.channel_owners:
        threads.tidy_up(channels.drop_all, wait=wait)


@functools.lru_cache(maxsize=16)
def _shared_connection(settings: Settings) -> Connection:
    """One connection for all the copies that a worker unpickles."""
    return Connection(settings)


class _Call:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settings = connection.settings
        timeout = self._settings.timeout
        self._deadline: float | None = None
        if timeout is not None and timeout < _ENDLESS_TIMEOUT:
            self._deadline = time.monotonic() + timeout

    def stream(
        self, method: str, request: Callable[[], bytes], progress: Callable[[], int]
    ) -> Responses:
        return self._run("unary_stream", method, request, progress)

    def exchange(
        self, method: str, request: Callable[[], Iterator[bytes]], progress: Callable[[], int]
    ) -> Responses:
        return self._run("stream_stream", method, request, progress)

    def _run(
        self, kind: str, method: str, request: Callable[[], Any], progress: Callable[[], int]
    ) -> Responses:
        connection = self._connection
        patience = None
        for replica in connection.turns():
            before = progress()
            failure = None
            start = functools.partial(self._start, replica, kind, method, request())
            with closing(rpc.attempt(start)) as results:
                for result in results:
                    if isinstance(result, Failure):
                        failure = result
                    else:
                        connection.reached = True
                        yield result
            if failure is None:
                return
            if failure.code == "UNAVAILABLE":
                # An idle channel is slow to see a server come back.
                drop = functools.partial(connection.channels.drop, replica)
                threads.tidy_up(drop, wait=True)
            elif failure.code != "DEADLINE_EXCEEDED":
                connection.reached = True
            if patience is None or progress() > before:
                patience = _Patience(self._settings)
            if not (_may_pass(failure) and patience.wait(connection.reached, self._time_left())):
                raise self._explain(failure)

    def _start(self, replica: int, kind: str, method: str, request: Any) -> Any:
        metadata = self._settings.metadata()
        stub = getattr(self._connection.channels.get(replica), kind)(f"/{api.SERVICE}/{method}")
        return stub(request, timeout=self._time_left(), metadata=metadata)

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def _explain(self, failure: Failure) -> Exception:
        (code, cause, details), address = failure, str(self._connection)
        if code == "DEADLINE_EXCEEDED" or self._time_left() == 0:
            return interface.timed_out(self._settings.timeout)
        if _may_pass(failure):
            if self._connection.reached:
                return ConnectionError(f"gave up on the server at {address}: {cause}")
            tls = "the TLS certificates" if self._settings.tls else "whether it expects TLS"
            advice = f"start tensorwell-server there, or check the address and {tls}"
            if address == DEFAULT_ADDRESS:
                advice += ". TENSORWELL_SERVER names another. Client.in_process() needs none"
                advice += "" if programs.library() else f", but {programs.ONLY_THE_CLIENT}"
            return ConnectionError(f"no server answers at {address} ({cause}); {advice}")
        if code == "RESOURCE_EXHAUSTED" and interface.LIMIT_DETAIL not in details:
            # The engine names its limit, so this is gRPC's own refusal or a proxy's.
            cause += "; if the request is too large, raise the server's --max-request-bytes"
        if code == "UNIMPLEMENTED":
            return ConnectionError(
                f"{address} does not offer this call; check that it is a Tensorwell server's"
                " main port"
            )
        return interface.refusal(code, cause, details)


def _may_pass(failure: Failure) -> bool:
    """Whether the server is gone, busy or shutting down. Some broken connections are UNKNOWN."""
    if failure.code == "RESOURCE_EXHAUSTED":
        return interface.RETRY_DETAIL in failure.details
    return failure.code in ("UNAVAILABLE", "CANCELLED", "UNKNOWN")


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
