"""The client behind the pytest fixture."""

from __future__ import annotations

import hashlib
import itertools

from .._calls.draws import Draws
from .._calls.session import Session
from .client import Client


def seed_of(run_seed: int, test_id: str, call: int | str) -> int:
    """The promised seed of a test's call."""
    key = f"{run_seed}\0{test_id}\0{call}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(key).digest()[:8], "little")


def client_of_test(shared: Client, test_id: str, run_seed: int, draws: Draws) -> Client:
    """Keys streams by a test's id and the order of its calls, and notes what it drew."""
    calls = itertools.count()
    session = Session(
        shared._session.transport, lambda: seed_of(run_seed, test_id, next(calls)), draws
    )
    session.first_torch_seed = seed_of(run_seed, test_id, "torch")
    return Client._of(session)
