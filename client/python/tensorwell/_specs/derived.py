"""The strategies that make a tensor from other tensors, and the sets of tensors that fit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, SupportsIndex, TypeAlias, TypeVar

from .._base import api, dtypes
from .._base.arrays import Array
from .._base.fields import set_fields
from .build import Options, ShapeLike, as_extents, build_spec
from .operands import Operand
from .spec import Source, Spec, set_operand

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")

OperandLike: TypeAlias = Any  # A spec, an array or a tensor, or numbers in nested lists.
Extents: TypeAlias = Sequence[SupportsIndex] | None
RaggedPart = Literal[
    "offsets", "segments", "positions", "mask", "block_table", "slots", "last_page"
]
Scheme = Literal["mxfp4", "mxfp8", "nvfp4", "fp8-block", "fp8-group", "int8-row", "int4-group"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantized(Generic[T]):
    """The parts of a quantised tensor. Those that its scheme lacks are None."""

    values: T
    scales: T
    dequantized: T
    """What the others stand for, exactly, in float32."""
    zeros: T | None = None
    global_scale: T | None = None
    packed: T | None = None
    """4-bit values as uint8, two to a byte along the last axis, the first in the low bits."""
    tiled_scales: T | None = None
    spec: Spec
    """That of `dequantized`, which knows the parts' dtypes. It makes this an operand."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PagedBatch(Generic[T]):
    """The lengths of a batch, and every part of `ragged` for them."""

    lengths: T
    offsets: T
    segments: T
    positions: T
    mask: T
    block_table: T
    slots: T
    last_page: T


class Derived(ABC, Generic[T]):
    """An operand is a spec, an array or a tensor, or numbers in nested lists.

    The shape of the result follows from the operands.
    """

    _source: Source

    def convert(self, of: OperandLike, **options: Unpack[Options]) -> T:
        """The elements of `of` in `dtype`, rounded once. Values past the range saturate."""
        return self._derive("convert", options, of=of)

    def dequantize(
        self,
        values: OperandLike,
        scales: OperandLike,
        zeros: OperandLike | None = None,
        *,
        block: SupportsIndex | Extents = None,
        **options: Unpack[Options],
    ) -> T:
        """(values - zeros) * scales, exact and rounded once.

        There is a scale and a zero for each `block` of the last axes, or one for all.
        """
        extents = None if block is None else as_extents(block)
        operands = {"values": values, "scales": scales, "zeros": zeros}
        return self._derive("dequantize", options, block=extents, **operands)

    def pack(self, of: OperandLike, *, axis: int | None = None, **options: Unpack[Options]) -> T:
        """Consecutive 4-bit or 8-bit elements in one integer (uint8), the first in the low bits."""
        return self._derive("pack", options, of=of, axis=axis)

    def rearrange(
        self,
        of: OperandLike,
        *,
        padded: Extents = None,
        view: Extents = None,
        axes: Extents = None,
        **options: Unpack[Options],
    ) -> T:
        """`of`, padded with zero bytes to `padded`, reshaped to `view`, transposed by `axes`."""
        return self._derive("rearrange", options, of=of, padded=padded, view=view, axes=axes)

    def record(self, fields: Sequence[OperandLike], **options: Unpack[Options]) -> T:
        """uint8 rows that hold the raw bytes of a row of each field, one after another."""
        return self._derive("record", options, fields=fields)

    def product(
        self,
        a: OperandLike,
        b: OperandLike,
        *,
        transpose_b: bool = False,
        absolute: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """The true matrix product, rounded once. For specs, `a @ b` is short for it.

        With `transpose_b`, `b` is [..., N, K]. With `absolute`, magnitudes are multiplied.
        """
        return self._derive(
            "product", options, a=a, b=b, transpose_b=transpose_b, absolute=absolute
        )

    def ragged(
        self,
        lengths: OperandLike,
        part: RaggedPart,
        *,
        width: int | None = None,
        page: int | None = None,
        pages: int | None = None,
        pad: int | None = None,
        **options: Unpack[Options],
    ) -> T:
        """One of the tensors that follow from the lengths of a batch of sequences.

        "block_table" and "slots" agree if their seed and name do. `paged_batch` gives all parts.
        """
        sizes = {"width": width, "page": page, "pages": pages, "pad": pad}
        return self._draw("ragged", None, options, lengths=lengths, part=part, **sizes)

    def paged_batch(
        self,
        lengths: OperandLike,
        page: int,
        *,
        pages: int | None = None,
        width: int | None = None,
        pad: int | None = None,
        dtype: object = "int32",
        seed: int | None = None,
        name: str | None = None,
    ) -> PagedBatch[T]:
        """All that paged attention needs to know of sequences of these lengths.

        Args:
            lengths: The tokens in each sequence.
            page: The tokens in a page.
            pages: The pages to draw from, without repeats. Default: as many as are needed.
            width: The columns of the block table. Default: the most pages of a sequence.
            pad: What follows a sequence's pages in the block table. Default -1.
            dtype: Of all parts but the mask, which is bool.
            seed: Selects the pages.
            name: Selects them too.
        """
        request = api.PlanRequest()
        set_operand(Operand(request.paged, "lengths"), lengths)
        request.paged.dtype = 0 if dtype is None else dtypes.code_of(dtype)
        stream = {"seed": self._seed_for(seed, name), "name": name}
        sizes = {"page": page, "pages": pages, "width": width, "pad": pad}
        set_fields(request.paged, sizes | stream)
        return PagedBatch(**self._make_all(self._planned(request)))

    def quantized(
        self,
        shape: ShapeLike,
        scheme: Scheme,
        *,
        std: float | None = None,
        tiled_scales: bool = False,
        seed: int | None = None,
        name: str | None = None,
    ) -> Quantized[T]:
        """Values and scales in a named scheme, and the exact tensor that they stand for.

        Args:
            shape: Of the values. Blocks lie along the last axis.
            scheme: The dtypes of values and scales, and the block that shares a scale.
            std: Roughly the standard deviation of the dequantised tensor. Default 1.
            tiled_scales: Also gives the scales in the 128 x 4 tiles of block-scaled products.
            seed: Selects the random streams.
            name: Selects them too.
        """
        request = api.PlanRequest()
        request.quantized.shape.extend(build_spec(None, {}, shape, {}, None).shape)
        stream = {"seed": self._seed_for(seed, name), "name": name}
        settings = {"scheme": scheme, "std": std, "tiled_scales": tiled_scales}
        set_fields(request.quantized, settings | stream)
        specs = self._planned(request)
        return Quantized(**self._make_all(specs), spec=specs["dequantized"])

    def _draw(
        self, strategy: str | None, shape: ShapeLike, options: Options, **parameters: Any
    ) -> T:
        if (seed := options.get("seed")) is None and options.get("name") is None:
            seed = self._source.next_seed()
        return self._build_and_make(strategy, parameters, shape, options, seed)

    def _derive(self, strategy: str, options: Options, **parameters: Any) -> T:
        """For a strategy that draws nothing itself, and so needs a seed only for specials."""
        if options.get("specials") is not None:
            return self._draw(strategy, None, options, **parameters)
        return self._build_and_make(strategy, parameters, None, options, options.get("seed"))

    def _build_and_make(
        self,
        strategy: str | None,
        parameters: dict[str, Any],
        shape: ShapeLike,
        options: Options,
        seed: int | None,
    ) -> T:
        spec = build_spec(strategy, parameters, shape, options, seed)
        return self._make(spec, options.get("out"))

    def _seed_for(self, seed: int | None, name: str | None) -> int | None:
        return self._source.next_seed() if seed is None and name is None else seed

    def _planned(self, request: api.Message) -> dict[str, Spec]:
        return {part: Spec(it.spec, seeded=True) for part, it in self._source.plan(request).items()}

    def _make_all(self, specs: dict[str, Spec]) -> dict[str, T]:
        return {part: self._make(spec, None) for part, spec in specs.items()}

    @abstractmethod
    def _make(self, spec: Spec, out: Array | None) -> T:
        """What a method returns for its spec."""
