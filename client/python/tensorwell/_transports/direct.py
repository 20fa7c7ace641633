"""The transport to the engine in this process."""

from __future__ import annotations

import ctypes
import functools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from .._base.arrays import Bytes
from . import c_api, compiled, interface
from .interface import Responses
from .settings import Settings

# Python handles Ctrl-C only between waits.
_SIGNAL_CHECK_SECONDS = 0.05
_CODE_NAMES = {3: "INVALID_ARGUMENT", 8: "RESOURCE_EXHAUSTED", 10: "ABORTED", 13: "INTERNAL"}

# The memory that each call reads or writes, until the call is freed. An interrupt may skip the
# freeing, and the engine's threads would then use memory that Python has given away.
_memory_in_use: dict[object, list[Bytes]] = {}


def _new_handle(library: ctypes.CDLL) -> object:
    """A `tensorwell_engine*`, which ctypes takes as an argument. It is freed with the object."""

    class Handle:
        _as_parameter_ = _not_null(library.tensorwell_engine_new())
        # Freeing waits for threads. A Ctrl-C meanwhile would be lost in a finalizer of Python code.
        __del__ = staticmethod(functools.partial(library.tensorwell_engine_free, _as_parameter_))

    return Handle()


class _Owner:
    """Holds the engine, or makes one when asked. The compiled module uses both its members."""

    def __init__(self, library: ctypes.CDLL, timeout: float | None) -> None:
        self.timed_out = functools.partial(interface.timed_out, timeout)
        self._library = library
        self.handle = _new_handle(library)

    @functools.cached_property
    def handle(self) -> object:
        return _new_handle(self._library)


class Engine:
    """A `Transport` with no server behind it. Of `settings` it uses the timeouts."""

    try_call: compiled.TryCall | None
    """None without the compiled module."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.library = c_api.load()
        self._owner = _Owner(self.library, settings.timeout)
        call = compiled.load(self.library._name)
        timeout = settings.timeout or math.inf
        self.try_call = None if call is None else functools.partial(call, self._owner, timeout)

    @property
    def handle(self) -> object:
        return self._owner.handle

    def __str__(self) -> str:
        return "the engine in this process"

    def start_call(self) -> Call:
        return Call(self)

    def close(self) -> None:
        """The engine's threads end with its last call. A later call makes a new engine."""
        vars(self._owner).pop("handle", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_engine, (self.settings,)


@functools.lru_cache(maxsize=16)
def _shared_engine(settings: Settings) -> Engine:
    """One engine for all the copies that a worker unpickles."""
    return Engine(settings)


def _not_null(handle: int | None) -> int:
    if handle is None:
        raise MemoryError
    return handle


class Call:
    """The calls of one client method, under one deadline."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._library = engine.library
        self._settings = engine.settings
        self._deadline = time.monotonic() + (self._settings.timeout or math.inf)

    def stream(
        self, method: str, request: Callable[[], bytes], progress: Callable[[], int]
    ) -> Responses:
        return self.exchange(method, lambda: iter([request()]), progress)

    def exchange(
        self,
        method: str,
        request: Callable[[], Iterator[bytes | Bytes]],
        progress: Callable[[], int],
    ) -> Responses:
        """An array among the requests is lent to Check, as the elements of its next operand."""
        new = functools.partial(
            self._library.tensorwell_call_new, self._engine.handle, method.encode()
        )
        return self._run(new, request, progress, None)

    def fill_header(self, request: bytes) -> bytes:
        """Checks a FillRequest, and returns a FillResponse without elements."""
        [header] = self._fill(request, None)
        return header

    def fill_into(self, request: bytes, out: Bytes) -> None:
        """Has the engine write the elements of a FillRequest straight to `out`."""
        list(self._fill(request, out))

    def _fill(self, request: bytes, out: Bytes | None) -> Responses:
        place = (None, 0) if out is None else (out.ctypes.data, out.size)
        new = functools.partial(self._library.tensorwell_call_new_fill, self._engine.handle, *place)
        return self._run(new, lambda: iter([request]), lambda: 0, out)

    def _run(
        self,
        new_call: Callable[[], int | None],
        requests: Callable[[], Iterator[bytes | Bytes]],
        progress: Callable[[], int],
        out: Bytes | None,
    ) -> Responses:
        """Tries again for as long as other calls hold the memory that this one needs."""
        give_up = None
        while True:
            before = progress()
            call, ticket = _not_null(new_call()), object()
            try:
                _memory_in_use[ticket] = in_use = [] if out is None else [out]
                yield from self._converse(call, requests(), in_use)
                if not (code := self._library.tensorwell_call_code(call)):
                    return
                message = self._library.tensorwell_call_message(call).decode(errors="replace")
                pause = self._library.tensorwell_call_trailer(call, interface.RETRY_DETAIL.encode())
            finally:
                self._library.tensorwell_call_free(call)
                _memory_in_use.pop(ticket, None)
            if not pause:
                raise interface.refusal(_CODE_NAMES.get(code, f"code {code}"), message, {})
            if give_up is None or progress() > before:
                give_up = time.monotonic() + self._settings.resume_timeout
            if time.monotonic() >= give_up:
                raise ConnectionError(f"gave up on {self._engine}: {message}")
            time.sleep(min(int(pause) / 1000, self._time_left()))

    def _converse(
        self, call: int, requests: Iterator[bytes | Bytes], in_use: list[Bytes]
    ) -> Responses:
        library = self._library
        while True:
            seconds = min(self._time_left(), _SIGNAL_CHECK_SECONDS)
            match library.tensorwell_call_wait(call, seconds):
                case c_api.FINISHED:
                    return
                case c_api.REPLY:
                    size = ctypes.c_size_t()
                    yield ctypes.string_at(library.tensorwell_call_reply(call, size), size.value)
                case c_api.WANTS_REQUEST:
                    if (request := next(requests, None)) is None:
                        library.tensorwell_call_end_input(call)
                    elif isinstance(request, bytes):
                        library.tensorwell_call_send(call, request, len(request))
                    else:
                        in_use.append(request)
                        library.tensorwell_call_lend(call, request.ctypes.data, request.size)

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise interface.timed_out(self._settings.timeout)
        return left
