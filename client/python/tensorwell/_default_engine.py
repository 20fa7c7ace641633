"""The engine for whatever has no client of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import _programs
from ._server import LocalServer
from ._transport import Transport

if TYPE_CHECKING:
    from ._client import Client


@contextmanager
def client() -> Iterator[Client]:
    """A client of TENSORWELL_SERVER, or of the package's engine, or of a server of its own."""
    from ._client import Client  # Which imports this module.

    if os.environ.get("TENSORWELL_SERVER"):
        with Client() as remote:
            yield remote
    elif _programs.library():
        yield Client.in_process()
    else:
        with LocalServer() as server, Client(server.address) as remote:
            yield remote


@contextmanager
def unless_given(transport: Transport | None) -> Iterator[Transport]:
    """`transport`, or else that of `client()`."""
    if transport is not None:
        yield transport
    else:
        with client() as default:
            yield default._connection
