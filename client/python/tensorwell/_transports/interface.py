"""The way to an engine, as the rest of the package sees it: encoded messages, by method name."""

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Protocol, TypeAlias

from .settings import Settings

Responses: TypeAlias = Generator[bytes, None, None]
"""Closing it cancels what is left of the RPC."""

# The details of an error, as core/base/details.h names them.
LIMIT_DETAIL = "tensorwell-limit"
CREDENTIAL_DETAIL = "tensorwell-credential"
RETRY_DETAIL = "grpc-retry-pushback-ms"

_CREDENTIAL_ARGUMENTS = {
    "token": "token= or token_file=",
    "certificate": "tls=Tls(certificate=, key=)",
}


class Call(Protocol):
    """The RPCs of one client method, under one deadline.

    A transport may make several attempts at an RPC, and asks `request` anew for each. `progress`
    is any number that grows as the caller gets further; while it does, attempts go on.
    """

    def stream(
        self, method: str, request: Callable[[], bytes], progress: Callable[[], int]
    ) -> Responses:
        """The responses to one request."""

    def exchange(
        self, method: str, request: Callable[[], Iterator[bytes]], progress: Callable[[], int]
    ) -> Responses:
        """The responses to a stream of requests, which another thread may send meanwhile."""


class Transport(Protocol):
    """What the calls of one client share. It is safe on many threads, and can be pickled."""

    settings: Settings

    def start_call(self) -> Call:
        """Starts the clock of one client method."""

    def close(self) -> None:
        """Frees what is idle. Running calls finish, and later ones work."""


def timed_out(timeout: float | None) -> TimeoutError:
    return TimeoutError(f"not done within the timeout of {timeout} s")


def refusal(code: str, message: str, details: Mapping[str, str]) -> Exception:
    """The exception for an engine's error. `code` is a status code, such as "INVALID_ARGUMENT"."""
    if code in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"):
        return ValueError(message)
    if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        argument = _CREDENTIAL_ARGUMENTS.get(details.get(CREDENTIAL_DETAIL, ""))
        return PermissionError(f"{message}; Client takes it as {argument}" if argument else message)
    return RuntimeError(f"{code}: {message}")
