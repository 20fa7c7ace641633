"""One method per strategy, shared by whatever makes specs, arrays or tensors."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Literal, TypeVar

from .._base import dtypes
from .._base.arrays import Array
from . import sums
from .build import Options, ShapeLike
from .derived import Derived
from .integers import whole_step
from .spec import Source, Spec

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

T = TypeVar("T")

MatrixKind = Literal[
    "identity",
    "lower",
    "upper",
    "symmetric",
    "orthogonal",
    "spd",
    "conditioned",
    "low_rank",
    "integer",
]


class Strategies(Derived[T]):
    """The ways to fill a tensor. Each takes a shape (none: a scalar) and these keywords:

    dtype: a name, or a NumPy or PyTorch dtype. Default float32, or int64 for ids and counts.
    seed, name: select the random stream. With neither, each call gets a stream of its own.
    specials: the share of elements to replace with hard values, such as NaN or an extreme.
    special_values: the hard values to use in place of the dtype's own.
    out: an array or tensor to fill and return. It supplies the default shape and dtype.
    """

    def random(self, shape: ShapeLike = None, **options: Unpack[Options]) -> T:
        """The default distribution: floats in [0, 1), integers and bools over their dtype."""
        return self._draw(None, shape, options)

    def uniform(
        self,
        shape: ShapeLike = None,
        low: float | None = None,
        high: float | None = None,
        *,
        inclusive: bool = False,
        step: float | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Evenly distributed over [low, high), by default [0, 1).

        In an integer dtype these are the integers of the interval, without bias, and an absent
        `high` is 1, included. With a `step` they are its multiples, all equally likely.
        """
        bounds = {"low": low, "high": high, "inclusive": inclusive}
        return self._draw("uniform", shape, options, step=step, **bounds)

    def integers(
        self,
        shape: ShapeLike,
        low: int,
        high: int,
        *,
        inclusive: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """The whole numbers of [low, high), all equally likely, in any dtype (default int64).

        Where a float dtype lacks some of them, it warns and draws every second one, or fourth, ...
        """
        if (dtype := options.get("dtype")) is None:
            dtype = options["dtype"] = getattr(options.get("out"), "dtype", "int64")
        step = None
        if not dtypes.is_integral(name := dtypes.table_name(dtype)):
            step, warning = whole_step(self._source, name, low, high, inclusive)
            if warning:
                warnings.warn(warning, stacklevel=2)
        return self.uniform(shape, low, high, inclusive=inclusive, step=step, **options)

    def normal(
        self,
        shape: ShapeLike = None,
        mean: float | None = None,
        std: float | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Normally distributed, by default with mean 0 and standard deviation 1."""
        return self._draw("normal", shape, options, mean=mean, std=std)

    def bernoulli(
        self,
        shape: ShapeLike = None,
        p: ArrayLike | Spec | None = None,
        **options: Unpack[Options],
    ) -> T:
        """1 with probability `p` (default 0.5), else 0.

        `p` may be a float array of any size, or a spec of one, that broadcasts to the shape. It
        then supplies the default shape and dtype.
        """
        field = "p" if isinstance(p, Real) else "probabilities"
        return self._draw("bernoulli", shape, options, **{field: p})

    def constant(
        self, shape: ShapeLike = None, value: float | None = None, **options: Unpack[Options]
    ) -> T:
        """`value` (default 0) everywhere, like `numpy.full`. It must fit the dtype."""
        return self._draw("constant", shape, options, value=value)

    def range(
        self,
        shape: ShapeLike = None,
        low: float | None = None,
        high: float | None = None,
        *,
        inclusive: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """Evenly spaced from `low` (default 0) to `high`, like `numpy.linspace`.

        `high` is left out unless `inclusive` is set. With no `high` the step is 1, like
        `numpy.arange`.
        """
        return self._draw("range", shape, options, low=low, high=high, inclusive=inclusive)

    def fixed_sum(
        self,
        shape: ShapeLike,
        sum: float,
        *,
        min: float | None = None,
        max: float | None = None,
        per_row: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """Random values from `min` (default 0) to `max`, both included, with exactly that sum.

        With `per_row`, each run of the last axis has the sum. The default dtype is float32 if
        the sum or a bound is a float, and otherwise int64. Floats are multiples of the dtype's
        ulp at the larger bound. The sum is rounded to one, and refused if that would spoil it.
        """
        parameters = sums.parameters_of(shape, sum, min, max, per_row, options)
        return self._draw("fixed_sum", shape, options, **parameters)

    def sparse_lengths(
        self, shape: ShapeLike, total: int, *, allow_empty: bool = False, **options: Unpack[Options]
    ) -> T:
        """Bag lengths that sum to `total`."""
        return self._draw("sparse_lengths", shape, options, total=total, allow_empty=allow_empty)

    def sparse_offsets(
        self, shape: ShapeLike, total: int, *, allow_empty: bool = False, **options: Unpack[Options]
    ) -> T:
        """For shape n+1: 0, then the running sums of the n `sparse_lengths` of the same stream."""
        return self._draw("sparse_offsets", shape, options, total=total, allow_empty=allow_empty)

    def synthetic(
        self,
        shape: ShapeLike,
        max: int,
        *,
        min: int | None = None,
        reuse: float | None = None,
        window: int | None = None,
        **options: Unpack[Options],
    ) -> T:
        """A trace of ids from `min` (default 0) to `max`, both included, with locality.

        With probability `reuse` (0.45) an id repeats one of the `window` (5) before it.
        """
        return self._draw("synthetic", shape, options, min=min, max=max, reuse=reuse, window=window)

    def sparse_segments(self, shape: ShapeLike, max_segment: int, **options: Unpack[Options]) -> T:
        """`synthetic` ids in [0, max_segment]."""
        return self._draw("sparse_segments", shape, options, max_segment=max_segment)

    def truncated_normal(
        self,
        shape: ShapeLike = None,
        mean: float | None = None,
        std: float | None = None,
        low: float | None = None,
        high: float | None = None,
        *,
        inclusive: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """`normal` conditioned on [low, high), by default [-2, 2): values, not deviations."""
        bounds = {"low": low, "high": high, "inclusive": inclusive}
        return self._draw("truncated_normal", shape, options, mean=mean, std=std, **bounds)

    def log_uniform(
        self,
        shape: ShapeLike,
        low: float,
        high: float,
        *,
        inclusive: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """Positive values in [low, high) whose logarithm is evenly distributed."""
        return self._draw("log_uniform", shape, options, low=low, high=high, inclusive=inclusive)

    def exponential(
        self, shape: ShapeLike = None, scale: float | None = None, **options: Unpack[Options]
    ) -> T:
        """Exponentially distributed with the mean `scale` (default 1), which is 1 over the rate."""
        return self._draw("exponential", shape, options, scale=scale)

    def log_normal(
        self,
        shape: ShapeLike = None,
        mean: float | None = None,
        std: float | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Values whose logarithm is normal, by default with mean 0 and standard deviation 1."""
        return self._draw("log_normal", shape, options, mean=mean, std=std)

    def gumbel(
        self,
        shape: ShapeLike = None,
        loc: float | None = None,
        scale: float | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Gumbel noise, `loc - scale * log(-log(u))`, by default with `loc` 0 and `scale` 1."""
        return self._draw("gumbel", shape, options, loc=loc, scale=scale)

    def student_t(self, shape: ShapeLike, df: float, **options: Unpack[Options]) -> T:
        """Student's t with `df` degrees of freedom: the fewer, the heavier the tails."""
        return self._draw("student_t", shape, options, df=df)

    def gamma(
        self, shape: ShapeLike, alpha: float, scale: float | None = None, **options: Unpack[Options]
    ) -> T:
        """Gamma distributed with the mean `alpha * scale`. `scale` (default 1) is not a rate."""
        return self._draw("gamma", shape, options, alpha=alpha, scale=scale)

    def beta(self, shape: ShapeLike, alpha: float, beta: float, **options: Unpack[Options]) -> T:
        """Beta distributed over [0, 1], with the mean `alpha / (alpha + beta)`."""
        return self._draw("beta", shape, options, alpha=alpha, beta=beta)

    def poisson(self, shape: ShapeLike, rate: float, **options: Unpack[Options]) -> T:
        """Poisson distributed counts with the mean `rate`."""
        return self._draw("poisson", shape, options, rate=rate)

    def categorical(
        self, shape: ShapeLike, weights: Iterable[float], **options: Unpack[Options]
    ) -> T:
        """Class indices, each as likely as its share of `weights`."""
        return self._draw("categorical", shape, options, weights=weights)

    def zipf(
        self,
        shape: ShapeLike,
        n: int,
        alpha: float | None = None,
        *,
        shuffle: bool = False,
        shuffle_seed: int | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Ids in [0, n), id k with a probability proportional to (k+1)**-alpha (default 1).

        `shuffle` scatters the hot ids, in a way that only `shuffle_seed` selects.
        """
        scatter = {"shuffle": shuffle, "shuffle_seed": shuffle_seed}
        return self._draw("zipf", shape, options, n=n, alpha=alpha, **scatter)

    def variance_scaling(
        self,
        shape: ShapeLike = None,
        gain: float | None = None,
        *,
        fan: Literal["in", "out", "avg"] | None = None,
        uniform: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """Weights of variance gain**2 / fan, with fans as in PyTorch.

        The default is LeCun's; `gain=2**0.5` is Kaiming's and `fan="avg"` Xavier's.
        """
        return self._draw("variance_scaling", shape, options, gain=gain, fan=fan, uniform=uniform)

    def permutation(
        self,
        shape: ShapeLike = None,
        n: int | None = None,
        *,
        per_row: bool = False,
        **options: Unpack[Options],
    ) -> T:
        """Distinct ids in [0, n), in random order. `n` defaults to the number of elements.

        With `per_row`, each run of the last axis is drawn by itself, as top-k ids are, and `n`
        defaults to its length.
        """
        return self._draw("permutation", shape, options, n=n, per_row=per_row)

    def matrix(
        self,
        shape: ShapeLike,
        kind: MatrixKind,
        *,
        condition: float | None = None,
        det: int | None = None,
        rank: int | None = None,
        **options: Unpack[Options],
    ) -> T:
        """Matrices, over the last two axes, with a known answer.

        "spd" and "conditioned" take `condition` (10), "integer" `det` (1), "low_rank" `rank`.
        """
        answers = {"condition": condition, "det": det, "rank": rank}
        return self._draw("matrix", shape, options, kind=kind, **answers)


class SpecFactory(Strategies[Spec]):
    """The strategies, returning specs."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def _make(self, spec: Spec, out: Array | None) -> Spec:
        if out is not None:
            raise TypeError("a spec takes no out; pass it to fill()")
        spec._source = self._source
        return spec
