"""The verdicts of Check, and how they explain themselves."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tensorwell import spec

F32 = {"accumulate": "float32"}


def normals(rows, depth, columns, **options):
    return spec.normal((rows, depth), seed=1, **options), spec.normal(
        (depth, columns), seed=2, **options
    )


def one_by_one(a, b, accumulator="f4"):
    terms = a.astype(accumulator)[:, :, None] * b.astype(accumulator)
    return np.cumsum(terms, axis=1, dtype=accumulator)[:, -1]


def test_a_right_kernel_passes_and_a_wrong_element_is_named(tw):
    a, b = normals(1100, 64, 300)  # More than one message, and more than one stripe.
    c = tw.fill(a) @ tw.fill(b)
    assert tw.check(c, a @ b, **F32).checked == c.size
    c[1050, 17] += 0.01
    with pytest.raises(AssertionError, match=r"1 of 330000 .*\n.*\nworst: +\[1050, 17\]"):
        tw.check(c, a @ b, **F32)


def manuals_bound(terms, accumulator, out, truncates, proven):
    """docs/spec/bounds.md, for terms that do not repeat and whose signs are about balanced."""
    u, u_out = (float(np.finfo(dtype).eps) / 2 for dtype in (accumulator, out))
    t, k = 2.0**-24 * truncates, len(terms)
    exact, magnitude = float(sum(terms)), float(sum(map(abs, terms)))
    adding = k * u * magnitude + 2 * (k + 2 * math.ceil(k / 4)) * t * magnitude
    if not proven:
        size = math.hypot(exact, magnitude / math.sqrt(k))
        lean = abs(exact) / magnitude
        one_signed = t * max(lean, 1 / 8) + u * lean * u * size * k / magnitude
        adding = min(adding, 8 * u * math.sqrt(k / 3) * size + k * size * one_signed)
    return u_out * abs(exact) + (1 + u_out) * adding + float(np.finfo(out).smallest_subnormal) / 2


@pytest.mark.parametrize("proven", [False, True])
@pytest.mark.parametrize(
    "inputs, accumulator, out, depth",
    [
        ("f4", "f4", "f4", 400),
        ("f2", "f4", "f2", 400),
        ("f8", "f8", "f8", 400),
        ("f4", "f4", "f8", 5),
    ],
)
def test_the_bound_is_that_of_the_manual(local, inputs, accumulator, out, depth, proven):
    a, b = normals(1, depth, 1, dtype=inputs)
    terms = [
        Fraction(float(x)) * Fraction(float(y))
        for x, y in zip(local.fill(a).flat, local.fill(b).flat, strict=True)
    ]
    exact = sum(terms)
    bound = manuals_bound(terms, accumulator, out, inputs == "f2", proven)

    def compare(value):
        actual = np.full((1, 1), value, out)
        return local.compare(actual, a @ b, accumulate=np.dtype(accumulator), proven=proven)

    worst = compare(float(exact)).worst
    assert worst.bound == pytest.approx(bound, rel=1e-9, abs=0)
    assert worst.exact == pytest.approx(
        float(exact), rel=0, abs=bound * 2**-16 + 2**-52 * abs(exact)
    )

    # Past that bound, an element gets the one for its own partial sums, which are not far larger.
    widest = compare(float(exact) + 1).worst.bound
    assert worst.bound <= widest <= (worst.bound if proven else 5 * bound)
    # The values of the dtype on either side of each end of the interval.
    for side in (-1, 1):
        near = np.array(float(exact + side * Fraction(widest)), out)
        for value in (np.nextafter(near, near - 1), near, np.nextafter(near, near + 1)):
            excess = abs(Fraction(float(value)) - exact) / Fraction(widest)
            if abs(excess - 1) > 2**-15:
                assert compare(value).passed == (excess < 1)


def test_exact_sums_must_be_met_exactly(local):
    a = spec.constant((1, 8), value=0.5)
    four = a @ spec.constant((8, 1), value=1)
    assert local.compare(np.float32([[4]]), four, **F32).notes == {"exact_sums": 1}
    # The step below a power of two is only half an ulp.
    assert not local.compare(np.nextafter(np.float32([[4]]), np.float32(0)), four, **F32)
    # 2049 is a tie in float16, and goes to even.
    tie = spec.product([[2048, 1]], [[1], [1]])
    assert local.compare(np.float16([[2048]]), tie, **F32)
    assert not local.compare(np.float16([[2050]]), tie, **F32)
    # A float16 accumulator has to round it.
    assert local.compare(np.float16([[2050]]), tie, accumulate="float16")


def test_integers(local):
    a, b = (
        spec.uniform((5, 5), dtype="int32", low=2**29, high=2**30, seed=seed) for seed in (1, 2)
    )
    c = local.fill(a).astype("i8") @ local.fill(b)
    local.check(c, a @ b, accumulate="int64")
    c[2, 3] += 1
    assert f"is {c[2, 3]}, exact {c[2, 3] - 1}" in local.compare(c, a @ b, accumulate="int64").text
    wrapped = local.compare(c.astype("i4"), a @ b, accumulate="int32")
    assert wrapped.wrong == wrapped.notes["accumulator_overflow"] == 25


def test_repeated_terms_get_a_wider_bound(local):
    depth = 8192
    tenths = spec.constant((2, depth), value=0.1)
    signs = np.where(local.bernoulli((1, depth), dtype="bool"), np.float32(0.3), np.float32(-0.3))
    for a, b in [
        (local.fill(tenths), np.ones((depth, 3), "f4")),
        (local.normal((2, depth), mean=0.1, std=1e-7), np.ones((depth, 3), "f4")),
        (local.fill(tenths), local.bernoulli((depth, 3), p=0.9)),
        (signs, signs.T),
    ]:
        verdict = local.check(one_by_one(a, b), spec.product(a, b), **F32)
        assert verdict.notes["repeated_terms"] == verdict.total


@pytest.mark.parametrize("dtype, depth", [("f2", 300), ("f2", 900), ("f4", 5000)])
def test_no_constant_raises_an_alarm(local, dtype, depth):
    a = local.uniform((200, 1), low=0.5, high=2, dtype=dtype).repeat(depth, axis=1)
    b = np.full((depth, 1), 1.1, dtype)
    assert local.compare(one_by_one(a, b, dtype), spec.product(a, b), accumulate=dtype)


def test_a_failure_between_the_two_bounds_says_so(local):
    a, b = normals(4, 4096, 4)
    c = local.fill(a @ b) + 1000 * 2.0**-24 * local.product(a, b, absolute=True)
    assert local.compare(c, a @ b, **F32).notes["within_proven_bound"] == 16
    local.check(c, a @ b, **F32, proven=True)


def test_an_accumulator_that_stalls_is_no_error_but_proves_little(local):
    a, b = (
        spec.uniform(shape, dtype="float16", seed=shape[0]) for shape in [(2, 60000), (60000, 2)]
    )
    c = one_by_one(local.fill(a), local.fill(b), "f2")
    verdict = local.compare(c, a @ b, accumulate="float16")
    assert (verdict.wrong, verdict.weak, verdict.passed) == (0, True, False)


@pytest.mark.parametrize("precision, dropped", [("tf32", 13), ("bfloat16", 16)])
@pytest.mark.parametrize("scale", [1, 1e-38])
def test_inputs_that_the_kernel_truncates(local, precision, dropped, scale):
    def cut(array, bits):
        return (array.view("u4") >> bits << bits).view("f4")

    a, b = spec.uniform((8, 64), high=scale, seed=1), spec.uniform((64, 8), high=1e9, seed=2)
    c, coarser = (
        cut(local.fill(a), bits) @ cut(local.fill(b), bits) for bits in (dropped, dropped + 4)
    )
    assert not local.compare(c, a @ b, **F32)
    options = {**F32, "input_precision": precision, "flush_to_zero": False}
    assert local.compare(c, a @ b, **options)
    assert not local.compare(coarser, a @ b, **options)


def test_small_integers_stay_exact_in_tf32(local):
    for high, is_exact in [(2048, True), (2050, False)]:
        product = spec.product([[high - 1.0, 1]], [[1.0], [2]])
        notes = local.compare(
            np.float32([[high + 1]]), product, **F32, input_precision="tf32"
        ).notes
        assert ("exact_sums" in notes) == is_exact


def test_a_kernel_that_flushes_subnormals(local):
    a, b = normals(4, 64, 4, std=1e-21)
    zeros = np.zeros((4, 4), "f4")
    verdict = local.compare(zeros, a @ b, **F32)
    assert verdict.wrong == verdict.notes["flushed_to_zero"] > 0
    assert local.compare(zeros, a @ b, **F32, flush_to_zero=True).wrong == 0


def test_bfloat16_may_flush_by_default_but_gains_nothing_by_it(local):
    a, b = (spec.uniform(shape, dtype="bfloat16", high=1e-20) for shape in [(4, 64), (64, 4)])
    assert local.compare(np.zeros((4, 4), "f4"), a @ b, **F32).wrong == 0
    assert local.compare(np.zeros((4, 4), "f4"), a @ b, **F32, flush_to_zero=False).wrong
    assert local.compare(1.01 * local.fill(a @ b), a @ b, **F32).wrong == 16


@pytest.mark.parametrize("std", [3e-20, 1e-19, 1e-18])
@pytest.mark.parametrize("depth", [1, 3, 40])
def test_flushing_at_every_step_stays_within_its_bound(local, std, depth):
    def flushed(x):
        return np.where(abs(x) < np.finfo("f4").tiny, np.float32(0), x)

    a, b = map(local.fill, normals(50, depth, 50, std=std))
    c = np.zeros((50, 50), "f4")
    for k in range(depth):
        c = flushed(c + flushed(np.outer(a[:, k], b[k])))
    assert local.compare(c, spec.product(a, b), **F32, flush_to_zero=True).wrong == 0


@pytest.mark.parametrize(
    "row, passing, failing",
    [
        ([math.nan, 0.1], [math.nan, -math.nan], [0, math.inf]),
        ([math.inf, -math.inf], [math.nan], [0, math.inf]),
        ([-math.inf, 0.1], [-math.inf], [math.inf, math.nan, -65504]),
        ([1, 0.1], [1.1], [math.nan, math.inf]),
        ([1e5, 0.1], [math.inf], [65504, -math.inf, math.nan]),
        ([65500, 0.1], [65504, math.inf], [65440]),
        ([65000, 0.1], [64992], [math.inf]),
        ([0.5, -0.5], [0.0, -0.0], [6e-8]),
    ],
)
def test_infinities_nan_and_zeros(local, row, passing, failing):
    product = spec.product(np.float32([row]), np.ones((2, 1), "f4"))
    passed = [
        local.compare(np.float16([[value]]), product, **F32, allow_weak=True).passed
        for value in passing + failing
    ]
    assert passed == [True] * len(passing) + [False] * len(failing)


def test_cancellation_needs_no_slack_for_the_checker(local):
    # The norms are 1e30 times what the terms add up to.
    product = spec.product([[1e15, 0.1e-15, 0.3]], [[0.7e-15], [1e15], [1]])
    assert local.compare([[0.7 + 0.1 + 0.3]], product, accumulate="float64")
    assert not local.compare([[1.1 + 1e-14]], product, accumulate="float64")


def test_what_cannot_be_judged_does_not_pass_in_silence(local):
    huge = spec.product([[1e300, -1e300]], [[1e300], [1e300]])
    with pytest.raises(AssertionError, match="can be judged"):
        local.check([[0.0]], huge, accumulate="float64")
    partly = spec.product([[1e300, -1e300]], [[1e300, 1e-300], [1e300, 0]])
    assert local.check([[0.0, 1.0]], partly, accumulate="float64").notes["no_bound"] == 1


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ulps(tw, dtype):
    least = np.finfo(dtype).smallest_subnormal
    wanted = np.array([1, -least, 0, np.nan, np.inf], dtype)
    expected = spec.convert(wanted, dtype=dtype)
    tw.check(np.array([1, -least, -0.0, -np.nan, np.inf], dtype), expected)
    off = np.array([1 - np.finfo(dtype).eps, least, -least, np.nan, np.inf], dtype)
    assert [tw.compare(off, expected, ulps=n).wrong for n in (0, 1, 2)] == [3, 2, 0]
    finite = np.array([1, 0, 0, 0, np.finfo(dtype).max], dtype)
    assert tw.compare(finite, expected, ulps=2**64 - 1).wrong == 2


def test_ulps_of_integers_and_complex_numbers(local):
    top = spec.constant(2, value=2**64 - 1, dtype="uint64")
    assert local.compare(np.array([2**64 - 2, 0], "u8"), top, ulps=1).worst.index == (1,)
    assert local.compare(np.array([2**64 - 2, 2**64 - 3], "u8"), top, ulps=1).wrong == 1
    ones = spec.constant(2, value=1, dtype="complex64")
    worst = local.compare(np.array([1, 1 + 2j], "c8"), ones, ulps=9).worst
    assert (worst.index, worst.actual, worst.exact) == ((1,), 1 + 2j, 1)


def test_bits(local):
    wanted = np.float32([0, np.nan, 1, np.nan])
    expected = spec.rearrange(wanted)
    assert local.compare(wanted, expected, bit_exact=True)
    actual = wanted * np.float32([1, 1, 2, 1])
    actual.view("u4")[[0, 3]] ^= 1 << 31
    assert local.compare(actual, expected).wrong == 1
    verdict = local.compare(actual, expected, bit_exact=True)
    assert (verdict.wrong, verdict.worst.index) == (3, (0,))


def test_a_product_without_an_accumulator_hints_at_it(local):
    a, b = normals(8, 500, 8)
    verdict = local.compare(one_by_one(local.fill(a), local.fill(b)), a @ b)
    assert verdict.notes == {"no_accumulator": verdict.wrong}


ROWS, COLUMNS = np.indices((48, 100))


@pytest.mark.parametrize(
    "wrong, pattern",
    [
        (ROWS >= 32, "rows 32 and up"),
        (ROWS < 8, "rows 0 to 7"),
        (ROWS == 47, "row 47"),
        (np.isin(ROWS, [3, 4, 20]), "rows 3, 4 and 20"),
        (np.isin(COLUMNS, [0, 99]), "columns 0 and 99"),
        (COLUMNS % 16 == 15, "every 16th column from 15"),
        ((ROWS % 2 == 1) & (ROWS < 20), "every 2nd row from 1 to 19"),
        (COLUMNS % 16 >= 8, "columns 8 to 15 of every 16"),
        ((ROWS >= 32) & (COLUMNS >= 96), "rows 32 and up, columns 96 and up"),
        (((ROWS >= 2) & (COLUMNS == 1))[:6, :3], "rows 2 and up, column 1"),
        ((ROWS == COLUMNS)[:, :48], "the diagonal"),
        ((ROWS < COLUMNS)[:, :48], "above the diagonal, rows 0 to 46, columns 1 and up"),
        (np.stack([ROWS < 0, ROWS >= 0, ROWS < 0]), "position 1 of axis 0"),
        (np.arange(100) >= 96, "positions 96 and up"),
        (ROWS >= 0, ""),
        (np.isin(ROWS * 100 + COLUMNS, [717, 1203, 1999, 2550, 3141, 4068]), ""),
        ((ROWS == 3) & (COLUMNS == 17), ""),
    ],
)
def test_patterns(local, wrong, pattern):
    verdict = local.compare(wrong.astype("f4"), spec.constant(wrong.shape))
    assert (verdict.wrong, verdict.pattern) == (wrong.sum(), pattern)


def test_the_map(local):
    wrong = np.zeros((20, 5), "f4")
    wrong[16:] = wrong[2, 1] = 1
    lines = local.compare(wrong, spec.constant(wrong.shape)).text.splitlines()[-10:]
    assert [line.split() for line in lines] == [
        [str(row), {2: ".x...", 16: "#####", 18: "#####"}.get(row, ".....")]
        for row in range(0, 20, 2)
    ]


def test_a_sample_has_the_edges_and_no_pattern_of_its_own(tw):
    a, b = normals(700, 32, 900)
    c = tw.fill(a) @ tw.fill(b)
    verdict = tw.check(c, a @ b, **F32, sample=4096)
    assert (verdict.checked, verdict.total) == (4096, c.size)
    assert tw.compare(c + 1, a @ b, **F32, sample=9).pattern == ""
    for corner in [(0, 0), (0, 899), (699, 0), (699, 899)]:
        spoilt = c.copy()
        spoilt[corner] += 1
        assert tw.compare(spoilt, a @ b, **F32, sample=1).worst.index == corner
    c[:, 7::16] = 0
    assert tw.compare(c, a @ b, **F32, sample=40000).pattern.startswith("every 16th column")


@pytest.mark.parametrize(
    "actual, expected, options, words",
    [
        (
            np.zeros((3, 2), "f4"),
            spec.normal((2, 3)),
            {},
            r"shape \[3, 2\], but the spec has \[2, 3\]",
        ),
        (np.zeros(2), spec.normal(2, dtype="f4"), {}, "is float64, but the spec is float32"),
        (np.zeros(2, "f4"), spec.normal(2), F32, "spec of a product"),
        (np.zeros(2, "f4"), spec.normal(2), {"proven": True}, "need accumulate"),
        (np.zeros(2, "f4"), spec.normal(2), {"rounding": "fused"}, "need accumulate"),
        (np.zeros(2, "f4"), spec.normal(2), {"bit_exact": True, "ulps": 1}, "only one of"),
        (np.zeros(2, "f4"), spec.normal(2), {"sample": -1}, "sample"),
        ([[1.0]], spec.product([[1.0]], [[1.0]]), {**F32, "ulps": 1}, "only one of"),
        ([[1.0]], spec.product([[1.0]], [[1.0]]), {"accumulate": "int32"}, "products of floats"),
        ([[1.0]], spec.product([[1.0]], [[1.0]]), {"accumulate": "bool"}, "cannot hold a sum"),
        ([[1j]], spec.product([[1.0]], [[1.0]]), F32, "cannot hold a product"),
        ([[1.0]], spec.product([[1.0]], [[1.0]], specials=0.5), F32, "no specials"),
    ],
)
def test_refusals(tw, actual, expected, options, words):
    with pytest.raises(ValueError, match=words):
        tw.check(actual, expected, **options)


def test_mistakes_in_the_call(local):
    with pytest.raises(TypeError, match="or a Spec, not ndarray"):
        local.check(np.zeros(2), np.zeros(2))
    with pytest.raises(TypeError, match="rtol"):
        local.check(np.zeros(2), spec.normal(2), rtol=1)
