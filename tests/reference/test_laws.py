"""The laws against the reference, bit for bit, and against SciPy and mpmath as distributions."""

import json
import math

import numpy as np
import pytest
from scipy import special, stats

from .cases import CHOOSY, DOUBLE, FLOATS, LONG, MAX, NUMBERS
from .dtypes import DTYPES
from .programs import tensorwell
from .test_reference import check, check_program

N = 400_000
LEAST_P = 1e-6
BOTH = ["FLOAT32", "FLOAT64"]
CASES = [
    ("exponential", {}, NUMBERS),
    *(("exponential", {"scale": scale}, BOTH + LONG) for scale in (5e-324, 1e-40, 300, MAX)),
    ("log_normal", {}, NUMBERS),
    ("log_normal", {"mean": 5, "std": 0}, BOTH),
    ("log_normal", {"mean": -3.5, "std": 400}, BOTH + LONG),
    ("log_normal", {"mean": -MAX, "std": MAX}, BOTH),
    ("gumbel", {}, NUMBERS),
    ("gumbel", {"loc": -7.5, "scale": 0.3}, BOTH + LONG),
    ("gumbel", {"loc": -MAX, "scale": MAX}, BOTH),
    ("student_t", {"df": 3}, NUMBERS),
    *(("student_t", {"df": df}, BOTH) for df in (1e-300, 1e-3, 0.5, 2, 1e9, 1e300)),
    ("gamma", {"alpha": 2.5, "scale": 0.7}, NUMBERS),
    *(("gamma", {"alpha": a}, BOTH) for a in (1e-300, 1e-3, 1 - 2**-53, 1, 1.01, 1e9, 1e30, 1e300)),
    *(("gamma", {"alpha": a, "scale": s}, DOUBLE) for a in (1e-3, 0.9, 3) for s in (5e-324, MAX)),
    ("beta", {"alpha": 0.5, "beta": 7}, FLOATS),
    *(
        ("beta", {"alpha": a, "beta": b}, DOUBLE)
        for a in (1e-300, 1e-3, 1, 1e300)
        for b in (1e-300, 0.3, 1e9)
    ),
    ("poisson", {"rate": 2.5}, NUMBERS),
    *(("poisson", {"rate": r}, LONG + BOTH) for r in (0, 5e-324, 1, 100, 4095.9, 4096, 1e15, 9e18)),
    ("poisson", {"rate": 32700.25}, ["INT16", "FLOAT16"]),
]


@pytest.mark.parametrize(
    ("law", "parameters", "dtypes"), CASES, ids=lambda x: "" if isinstance(x, list) else str(x)
)
def test_bytes(tw, law, parameters, dtypes):
    for seed, dtype in enumerate(dtypes):
        check(tw, {"shape": [201], "dtype": dtype, "seed": seed, "name": "wé", law: parameters})


ORDINARY = {
    "exponential": {"scale": 2.5},
    "log_normal": {"mean": 0.5, "std": 1.5},
    "gumbel": {"loc": 1, "scale": 2},
    "student_t": {"df": 0.5},
    "gamma": {"alpha": 0.3, "scale": 2},
    "beta": {"alpha": 0.5, "beta": 0.7},
    "poisson": {"rate": 2.5},
}


def refusal(law, dtype):
    """Words of the error, for a dtype in which the law means nothing."""
    if dtype.startswith("COMPLEX"):
        return "complex"
    if law == "beta" and not DTYPES[dtype].is_float:
        return "float dtype"
    return "not even 0" if (law, dtype) == ("poisson", "FLOAT8_E8M0FNU") else None


@pytest.mark.parametrize("law", ORDINARY)
def test_bytes_or_a_refusal_in_each_choosy_dtype(tw, law):
    for dtype in CHOOSY:
        spec = {"shape": [999], "dtype": dtype, law: ORDINARY[law]}
        if cause := refusal(law, dtype):
            with pytest.raises(ValueError, match=cause):
                tw.describe(tensorwell.Spec.from_json(json.dumps(spec)))
        else:
            check(tw, spec)


@pytest.mark.parametrize("law", ORDINARY)
def test_a_narrow_float_is_the_float32_rounded_by_ml_dtypes(tw, law):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    wide = getattr(tw, law)(N // 10, **ORDINARY[law], seed=0, dtype="float32")
    for name in DTYPES:
        if name.startswith(("BFLOAT", "FLOAT8", "FLOAT4")) and not refusal(law, name):
            dtype = getattr(ml_dtypes, name.lower())
            limits = ml_dtypes.finfo(dtype)
            expected = wide.clip(float(limits.min), float(limits.max)).astype(dtype)
            narrow = getattr(tw, law)(N // 10, **ORDINARY[law], seed=0, dtype=name.lower())
            assert narrow.tobytes() == expected.tobytes(), name


@pytest.mark.parametrize(
    ("dtype", "law"),
    [
        ("FLOAT32", {"exponential": {}}),
        ("FLOAT32", {"gumbel": {}}),
        ("FLOAT64", {"gamma": {"alpha": 0.01}}),
        ("FLOAT64", {"gamma": {"alpha": 300}}),
    ],
    ids=str,
)
def test_bytes_of_enough_scattered_elements_to_take_the_rare_paths(dtype, law):
    check_program({"shape": [str(2**63 - 1)], "dtype": dtype, **law}, step=-(2**50 + 12345))


def expect_uniform(shares):
    """Tests the body, and each tail at three depths, where the first test sees nothing."""
    assert stats.kstest(shares, "uniform").pvalue > LEAST_P
    for depth in (1e-2, 1e-3, 1e-4):
        for beyond in (shares < depth, shares > 1 - depth):
            assert stats.binomtest(int(beyond.sum()), len(shares), depth).pvalue > LEAST_P


@pytest.mark.parametrize(
    ("law", "parameters", "expected", "dtypes"),
    [
        ("exponential", {"scale": 3}, stats.expon(scale=3), BOTH),
        ("log_normal", {"mean": 1, "std": 2}, stats.lognorm(2, scale=math.e), BOTH),
        ("log_normal", {"std": 100}, stats.lognorm(100), DOUBLE),
        ("gumbel", {"loc": -2, "scale": 0.5}, stats.gumbel_r(-2, 0.5), BOTH),
        *(("student_t", {"df": df}, stats.t(df), DOUBLE) for df in (0.1, 0.5, 1, 2, 5, 1e9)),
        ("student_t", {"df": 1e300}, stats.norm(), DOUBLE),
        *(
            ("gamma", {"alpha": a, "scale": 2}, stats.gamma(a, scale=2), DOUBLE)
            for a in (0.05, 0.999, 1, 1.001, 7, 3000)
        ),
        *(
            ("beta", {"alpha": a, "beta": b}, stats.beta(a, b), DOUBLE)
            for a, b in [(0.05, 0.5), (0.5, 7), (3, 0.7), (1, 1), (200, 30)]
        ),
        ("beta", {"alpha": 0.3, "beta": 1e200}, stats.gamma(0.3, scale=1e-200), DOUBLE),
    ],
    ids=lambda x: str(x) if isinstance(x, str | dict) else "",
)
def test_law(tw, law, parameters, expected, dtypes):
    for dtype in dtypes:
        values = getattr(tw, law)(N, **parameters, dtype=dtype, seed=1).astype(float)
        shares = expected.cdf(values)
        expect_uniform(shares)
        assert stats.pearsonr(shares[1:], shares[:-1])[1] > LEAST_P


@pytest.mark.parametrize(
    ("law", "parameters", "mean", "variance"),
    [
        ("gamma", {"alpha": 1e9}, 1e9, 1e9),
        ("gamma", {"alpha": 1e22}, 1e22, 1e22),
        ("beta", {"alpha": 1e9, "beta": 3e9}, 1 / 4, 3 / 16 / (4e9 + 1)),
        ("poisson", {"rate": 1e15}, 1e15, 1e15),
        ("poisson", {"rate": 9e18}, 9e18, 9e18),
    ],
    ids=str,
)
def test_huge_parameters_give_a_normal_law(tw, law, parameters, mean, variance):
    """Their skewness moves a share by 1e-5 at most, and the test sees 4e-3."""
    values = getattr(tw, law)(N, **parameters, dtype="float64", seed=1)
    expect_uniform(special.ndtr((values - mean) / math.sqrt(variance)))


def expect_shares(values, edges, share_below):
    """Pearson's test, for values of which many round to the ends of their range."""
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    shares = np.diff([0, *(float(share_below(edge)) for edge in edges), 1])
    assert stats.chisquare(counts, shares * len(values)).pvalue > LEAST_P


def test_tiny_parameters_spread_values_over_every_exponent(tw):
    mp = pytest.importorskip("mpmath")
    options = {"dtype": "float64", "seed": 1}
    small = [10.0**power for power in range(-320, 0, 20)]
    large = [10.0**power for power in range(0, 308, 20)]

    for scale, edges in [(1, [*small, 0.01, 1]), (1e300, small + large)]:
        expect_shares(
            tw.gamma(N, 1e-3, scale, **options),
            edges,
            lambda x, scale=scale: mp.gammainc(1e-3, 0, mp.mpf(x) / scale, regularized=True),
        )
    expect_shares(
        tw.beta(N, 1e-3, 2e-3, **options),
        [*small, 0.5, 1 - 2.0**-20, 1 - 2.0**-45],
        lambda x: mp.betainc(1e-3, 2e-3, 0, x, regularized=True),
    )
    expect_shares(
        abs(tw.student_t(N, 2e-3, **options)),
        [0.01, 0.1, *large, 1e308],
        lambda t: 1 - mp.betainc(1e-3, 0.5, 0, 2e-3 / (2e-3 + mp.mpf(t) ** 2), regularized=True),
    )
    ends = tw.beta(N, 1e-300, 3e-300, **options)
    assert set(np.unique(ends)) == {0, 1}
    assert stats.binomtest(int(ends.sum()), N, 1 / 4).pvalue > LEAST_P


@pytest.mark.parametrize("rate", [1e-3, 0.2, 30, 4095, 4096, 1e5])
def test_poisson(tw, rate):
    law = stats.poisson(rate)
    edges = np.unique(law.ppf([1e-4, 1e-3, *np.linspace(0.01, 0.99, 50), 1 - 1e-3]))
    expect_shares(tw.poisson(N, rate, seed=1), edges, law.cdf)


def test_counts_past_the_precision_of_a_double_keep_their_low_bits(tw):
    assert stats.chisquare(np.bincount(tw.poisson(N, 9e18, seed=1) % 4096)).pvalue > LEAST_P


def test_counts_rise_with_the_rate_across_the_change_of_method(tw):
    rise = tw.poisson(N, 4096, seed=1) - tw.poisson(N, 4095.99, seed=1)
    assert set(np.unique(rise)) == {0, 1}
