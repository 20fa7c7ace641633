"""The engine for whatever has no client of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import _tensorwell_seeds

from .._base import api
from .._base.arrays import Shape
from .._specs.spec import Spec
from .._transports import programs
from .._transports.server import LocalServer
from .client import Client


@contextmanager
def client() -> Iterator[Client]:
    """A client of TENSORWELL_SERVER, or of the package's engine, or of a server of its own."""
    if os.environ.get("TENSORWELL_SERVER"):
        with Client() as remote:
            yield remote
    elif programs.library():
        yield Client.in_process()
    else:
        try:
            server = LocalServer()
        except FileNotFoundError as error:
            advice = "Or name a running server in TENSORWELL_SERVER"
            raise FileNotFoundError(f"{error}. {advice}") from None
        with server, Client(server.address) as remote:
            yield remote


class DefaultSource:
    """The `Source` of `tensorwell.spec`, which takes a `client()` for each question."""

    def next_seed(self) -> int:
        return _tensorwell_seeds.next_seed()

    def resolve(self, spec: Spec) -> tuple[Shape, str]:
        with client() as default:
            return default._session.resolve(spec)

    def plan(self, request: api.Message) -> dict[str, api.Message]:
        with client() as default:
            return default._session.plan(request)
