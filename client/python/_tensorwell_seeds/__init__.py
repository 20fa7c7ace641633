"""The seeds of calls that give neither `seed` nor `name`.

This stands outside the package, so that the pytest plugin can say which test is running without
importing NumPy into every run.
"""

from __future__ import annotations

import hashlib
import itertools
import os
import sys
from typing import Any

# An odd step visits every seed, and this one keeps clear of a user's `seed + 1`.
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class Scope:
    """The seeds of one test, or of whatever else must not depend on what ran before it."""

    def __init__(self, run_seed: int, node_id: str) -> None:
        self.run_seed = run_seed
        self.is_used = False
        self._prefix = f"{run_seed}\0{node_id}\0".encode(errors="surrogatepass")
        self._fixture_calls = itertools.count()
        self._start: int | None = None
        self._offsets = itertools.count(0, _GOLDEN_RATIO)
        self._forks = 0

    def seed_of(self, call: bytes) -> int:
        key = self._prefix + call + _forked_as
        if _is_spawned and (number := _process()._identity):
            key += b" process %a" % (number,)
        return int.from_bytes(hashlib.sha256(key).digest()[:8], "little")

    def next_fixture_seed(self) -> int:
        """These are promised, so no other call may shift them."""
        self.is_used = True
        return self.seed_of(b"%d" % next(self._fixture_calls))


def _process() -> Any:
    """This process, as `multiprocessing` knows it, or None if nothing has loaded that."""
    module = sys.modules.get("multiprocessing.process")
    return module and module.current_process()


_current = Scope(0, "")
# These tell apart the processes that go on from one scope. One that was spawned learns its number
# only after its imports, whose draws are therefore those of its parent.
_forked_as = b""
_is_spawned = hasattr(_process(), "_inheriting") or bool(getattr(_process(), "_identity", ()))


def next_seed() -> int:
    """Of every plain client and `tensorwell.spec`, which share one sequence."""
    scope = _current
    if scope._start is None or _is_spawned:
        scope.is_used = True
        scope._start = scope.seed_of(b"start")
    # A hash for each would take a fifth of a small call's time.
    return (scope._start + next(scope._offsets)) & (2**64 - 1)


def enter(scope: Scope) -> Scope:
    """Has `next_seed` follow `scope`, and returns the one that it followed."""
    global _current, _forked_as, _is_spawned
    previous, _current, _forked_as, _is_spawned = _current, scope, b"", False
    return previous


def _before_fork() -> None:
    _current._forks += 1


def _in_child() -> None:
    global _forked_as
    _forked_as += b" fork %d" % _current._forks
    _current._start = None


os.register_at_fork(before=_before_fork, after_in_child=_in_child)
