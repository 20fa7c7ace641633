"""Lets gRPC shut down before a fork, since it hangs in a child that inherits it running.

It shuts down by itself once the last of its objects is gone.
"""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakSet

_THREAD_EXIT_SECONDS = 2


class ChannelOwner(Protocol):
    def drop_all(self) -> None: ...


_owners: WeakSet[ChannelOwner] = WeakSet()
_channels: WeakSet[object] = WeakSet()
_threads: WeakSet[threading.Thread] = WeakSet()
_grpc_may_be_running = False
_inherited_a_channel = False


def watch_channel(channel: object, owner: ChannelOwner) -> None:
    """Has `owner` drop its channels before the next fork."""
    global _grpc_may_be_running
    _grpc_may_be_running = True
    _channels.add(channel)
    _owners.add(owner)


@contextmanager
def watching_threads() -> Iterator[None]:
    """Notes the threads that gRPC starts for a call, which hold its objects a little longer."""
    before = set(threading.enumerate())
    yield
    _threads.update(set(threading.enumerate()) - before)


def check() -> None:
    """Raises in place of hanging."""
    if _inherited_a_channel:
        raise RuntimeError(
            "this process was forked during a call to Tensorwell, which gRPC does not survive;"
            " fork between calls, or use the 'spawn' start method"
        )


def _before_fork() -> None:
    global _grpc_may_be_running
    if not _grpc_may_be_running:
        return
    for owner in list(_owners):
        owner.drop_all()
    while _threads:
        if (thread := _threads.pop()).is_alive():
            thread.join(_THREAD_EXIT_SECONDS)
    gc.collect()  # A failed call is a reference cycle.
    _grpc_may_be_running = bool(_channels)


def _in_child() -> None:
    global _inherited_a_channel
    _inherited_a_channel = _grpc_may_be_running


os.register_at_fork(before=_before_fork, after_in_child=_in_child)
