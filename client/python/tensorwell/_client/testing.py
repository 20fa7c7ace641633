"""The client behind the pytest fixture."""

from __future__ import annotations

from _tensorwell_seeds import Scope

from .._calls.draws import Draws
from .._calls.session import Session
from .client import Client


def client_of_test(shared: Client, scope: Scope, draws: Draws) -> Client:
    """Keys streams by a test's id and the order of its calls, and notes what it drew."""
    return Client._of(Session(shared._session.transport, scope.next_fixture_seed, draws))
