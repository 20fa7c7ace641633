"""The client behind the pytest fixture."""

from __future__ import annotations

import hashlib
import itertools
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _arrays, _dtypes, _index, _operands
from ._arrays import Allocator, Array
from ._client import Client
from ._det import Determinants
from ._index import Box
from ._lazy import LazyTensor
from ._spec import Spec

# A longer spec goes to a file, to keep reports readable and commands within the system's limit.
_INLINE_SPEC_CHARACTERS = 2000


class _Draw(NamedTuple):
    spec: Spec
    box: Box | None
    saved: bool  # False for a lazy tensor, which may be larger than any disk.


class RecordingClient(Client):
    """Keys streams by a test's id and the order of its calls, and remembers what it drew."""

    def __init__(self, shared: Client, test_id: str, seed: int) -> None:
        self._connection = shared._connection
        self._key = f"{seed}\0{test_id}\0".encode(errors="surrogatepass")
        self._calls = itertools.count()
        self._draws: dict[_Draw, None] = {}

    def lazy(self, spec: Spec) -> LazyTensor:
        tensor = super().lazy(spec)
        self._draws[_Draw(spec, None, saved=False)] = None
        return tensor

    def determinants(
        self, matrices: ArrayLike | Spec, *, exact: bool | None = None, rcond: bool = False
    ) -> Determinants:
        if isinstance(matrices, Spec):
            self._draws[_Draw(matrices, None, saved=True)] = None
        return super().determinants(matrices, exact=exact, rcond=rcond)

    def commands(self, make_folder: Callable[[], Path]) -> Iterator[str]:
        """A shell command per tensor drawn. Long specs are written to a folder made on demand."""
        for number, (spec, box, saved) in enumerate(self._draws, 1):
            text = spec.to_json()
            if len(text) > _INLINE_SPEC_CHARACTERS:
                path = make_folder() / f"tensor{number}.json"
                path.write_text(text)
                text = str(path)
            words = ["tensorwell", "fill", "--spec", text]
            if box:
                words += ["--slice", _index.to_text(box)]
            if saved:
                words += ["-o", f"tensor{number}.{_extension(spec)}"]
            yield shlex.join(words)

    def __reduce__(self) -> tuple[Any, ...]:
        # Other processes have no share in the order of calls or in the report.
        return object.__new__, (Client,), {"_connection": self._connection}

    def _fetch(
        self, spec: Spec, box: Box | None, allocate: Allocator = _arrays.allocate_numpy
    ) -> Array:
        array = super()._fetch(spec, box, allocate)
        self._draws[_Draw(spec, box, saved=True)] = None
        return array

    def _implicit_seed(self) -> int:
        digest = hashlib.sha256(self._key + str(next(self._calls)).encode()).digest()
        return int.from_bytes(digest[:8], "little")


def _extension(spec: Spec) -> str:
    dtype = _dtypes.NAMES.get(_operands.inherited(spec._message(), "dtype"))
    return "npy" if dtype is None or _dtypes.fits_npy(dtype) else "safetensors"
