"""The client behind the pytest fixture."""

from __future__ import annotations

import hashlib
import itertools
from typing import Any

from numpy.typing import ArrayLike

from . import _arrays
from ._arrays import Allocator, Array
from ._client import Client
from ._det import Determinants
from ._draws import Draw, Draws
from ._index import Box
from ._lazy import LazyTensor
from ._spec import Spec


def seed_of(run_seed: int, test_id: str, call: int | str) -> int:
    """The promised seed of a test's call."""
    key = f"{run_seed}\0{test_id}\0{call}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(key).digest()[:8], "little")


class RecordingClient(Client):
    """Keys streams by a test's id and the order of its calls, and notes what it drew."""

    _draws: Draws

    def __init__(self, shared: Client, test_id: str, run_seed: int, draws: Draws) -> None:
        self._connection = shared._connection
        self._key = run_seed, test_id
        self._calls = itertools.count()
        self._draws = draws

    def lazy(self, spec: Spec) -> LazyTensor:
        tensor = super().lazy(spec)
        self._draws.note(Draw, spec, None, False)
        return tensor

    def determinants(
        self,
        matrices: ArrayLike | Spec,
        *,
        exact: bool | None = None,
        rcond: bool = False,
        condition: bool = False,
        round_to: object = None,
    ) -> Determinants:
        if isinstance(matrices, Spec):
            self._draws.note(Draw, matrices)
        return super().determinants(
            matrices, exact=exact, rcond=rcond, condition=condition, round_to=round_to
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Other processes have no share in the order of calls or in the report.
        return object.__new__, (Client,), {"_connection": self._connection}

    def _fetch(
        self, spec: Spec, box: Box | None, allocate: Allocator = _arrays.allocate_numpy
    ) -> Array:
        array = super()._fetch(spec, box, allocate)
        self._draws.note(Draw, spec, box)
        return array

    def _implicit_seed(self) -> int:
        return seed_of(*self._key, next(self._calls))

    def _first_torch_seed(self) -> int:
        return seed_of(*self._key, "torch")
