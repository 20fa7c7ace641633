"""A tensor that is stored nowhere."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._base.arrays import Shape, is_torch
from .._base.index import Box, select
from .._specs.spec import Spec

_ELEMENTS = (int, float, complex, list, tuple, np.generic, np.ndarray)


class LazyTensor:
    """An array-like that fetches only what is indexed. `Client.lazy` makes one.

    It takes NumPy's integers, slices, `...` and None, and one list or mask of positions. It can
    be pickled, so `dask.array.from_array` spreads it over a cluster.
    """

    def __init__(
        self,
        spec: Spec,
        shape: Shape,
        dtype: np.dtype[Any],
        fetch: Callable[[Spec, Box], NDArray[Any]],
    ) -> None:
        self.spec = spec
        self.shape = shape
        self.dtype = dtype
        self._fetch = fetch

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a scalar tensor")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a lazy tensor has no truth value; index it first")

    def __eq__(self, other: object) -> Any:
        """Against numbers or an array it compares elements, as NumPy does, and so fetches all."""
        if isinstance(other, LazyTensor) and other is not self:
            raise TypeError("compare two lazy tensors by their .spec, or index them first")
        if is_torch(other):
            raise TypeError("to compare a lazy tensor with one of PyTorch's, index it first")
        return self[...] == other if isinstance(other, _ELEMENTS) else NotImplemented

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    __hash__ = object.__hash__

    def __getitem__(self, index: Any) -> Any:
        selection = select(index, self.shape)
        parts = [self._part(box) for box in selection.boxes]
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts, selection.axis)
        return joined[selection.rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy tensor has no memory to share")
        return np.asarray(self[...], dtype)

    def __dask_tokenize__(self) -> tuple[str, str]:
        # Any server gives the same bytes, so the spec alone names the tensor.
        return "tensorwell", self.spec._digest()

    def __repr__(self) -> str:
        return f"<LazyTensor {self.dtype} {self.shape} of {self.spec!r}>"

    def _part(self, box: Box) -> NDArray[Any]:
        if all(box):
            return self._fetch(self.spec, box)
        return np.empty(tuple(map(len, box)), self.dtype)
