"""What docs/strategies.md says of `per_row`, and docs/inputs.md of scores with no ties."""

import numpy as np
import pytest
from scipy import stats

from .cases import INTEGERS
from .programs import tensorwell
from .test_reference import check, check_program

CASES = [
    (5, ["INT4", "UINT4", *INTEGERS], "permutation", {"n": 8}),
    *((width, ["INT16"], "permutation", {}) for width in (1, 255, 256, 257, 600)),
    *((8, ["INT64"], "permutation", {"n": str(n)}) for n in (257, 2**40, 2**63 - 1)),
    (256, ["INT32"], "permutation", {"n": 3000}),
    (300, ["INT64"], "permutation", {"n": str(2**62 + 1)}),
    *((width, ["FLOAT32"], "fixed_sum", {"sum": 1}) for width in (1, 8, 9, 17, 33, 65, 300)),
    (20, ["INT8", "BFLOAT16"], "fixed_sum", {"sum": 7, "min": -1, "max": 2}),
    (6, ["INT4", "FLOAT4_E2M1FN", "FLOAT8_E4M3FNUZ"], "fixed_sum", {"sum": 3, "min": -1, "max": 2}),
    (130, ["UINT8"], "fixed_sum", {"sum": 8, "max": 1}),
]


@pytest.mark.parametrize(("width", "dtypes", "strategy", "parameters"), CASES, ids=str)
def test_bytes(tw, width, dtypes, strategy, parameters):
    chosen = {"seed": 5, "name": "wé", strategy: {**parameters, "per_row": True}}
    for dtype in dtypes:
        check(tw, {"shape": [2, 3, width], "dtype": dtype, **chosen})
    rows = (2**63 - 1) // width
    check_program({"shape": [str(rows), width], "dtype": dtypes[-1], **chosen}, step=-(rows // 3))


@pytest.mark.parametrize(("width", "n"), [(8, 256), (8, 384), (256, 2000), (300, 300)])
def test_neighbouring_ids_are_spread_evenly(tw, width, n):
    ids = tw.permutation((20 * n, width), n, per_row=True, dtype="int32", seed=1)
    assert (np.diff(np.sort(ids)) > 0).all()
    for column in (ids[:, 0], ids[:, -1], (ids[1:, -1] - ids[:-1, -1]) % n):
        assert stats.chisquare(np.bincount(column, minlength=n)).pvalue > 1e-6
    assert stats.chisquare(np.bincount((ids[:, -1] - ids[:, -2]) % n)[1:]).pvalue > 1e-6


@pytest.mark.parametrize("width", [3, 50, 200])
def test_rows_of_probabilities_are_flat_dirichlet_draws(tw, width):
    rows = tw.fixed_sum((5000, width), 1, per_row=True, dtype="float32", seed=1).astype(float)
    assert (rows.sum(1) == 1).all()
    for column in (0, width - 1):
        assert stats.kstest(rows[:, column], stats.beta(1, width - 1).cdf).pvalue > 1e-6


@pytest.mark.parametrize(
    ("dtype", "largest_n"),
    [("float8_e5m2", 17), ("float8_e4m3fn", 33), ("bfloat16", 513), ("float16", 4097)],
)
def test_scaled_ranks_have_no_ties_up_to_the_documented_length(tw, dtype, largest_n):
    if dtype != "float16":
        pytest.importorskip("ml_dtypes")

    def keeps_ranks(n):
        ranks = tensorwell.spec.permutation((5, n), per_row=True)
        scores = tw.dequantize(ranks, scales=1 / 4, zeros=n // 2, dtype=dtype)
        return np.array_equal(scores.astype(float) * 4 + n // 2, tw.fill(ranks))

    assert keeps_ranks(largest_n)
    assert not keeps_ranks(largest_n + 1)


@pytest.mark.parametrize(
    ("dtype", "first", "columns"), [("float16", 0x400, 30720), ("bfloat16", 0x80, 32512)]
)
def test_ranks_as_bits_are_finite_scores_in_the_same_order(tw, dtype, first, columns):
    if dtype != "float16":
        pytest.importorskip("ml_dtypes")
    ranks = tw.permutation((2, columns), per_row=True, dtype="uint16")
    scores = (ranks + first).view(dtype).astype(float)
    assert np.isfinite(scores).all()
    assert (np.diff(np.take_along_axis(scores, ranks.argsort(), axis=1)) > 0).all()
