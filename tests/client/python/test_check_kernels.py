"""Right matrix products pass however hardware adds them, and a failure names what would pass."""

import subprocess
import sys

import numpy as np
import pytest

from tensorwell import spec

ml_dtypes = pytest.importorskip("ml_dtypes")

F32 = {"accumulate": "float32"}

# For NVIDIA's tensor cores: the operands' dtype, the products in a block, and the bits that are
# kept below the leading one of its largest term.
TENSOR_CORES = {
    "V100": (np.float16, 4, 23),
    "A100": (np.float16, 8, 24),
    "H100": (ml_dtypes.bfloat16, 16, 25),
    "H100 FP8": (ml_dtypes.float8_e4m3fn, 32, 13),
    "Ada FP8": (ml_dtypes.float8_e5m2, 16, 13),
}


def leading_power(x, least):
    """The power of two at or below each magnitude, and `least` for a subnormal. 0 stays 0."""
    return np.maximum(np.exp2(np.frexp(x)[1] - 1.0), least) * (x != 0)


def truncated(x, step):
    return x - np.fmod(x, np.maximum(step, 2.0**-200))


def on_tensor_cores(unit, a, b):
    """Each block of products is aligned with the running sum, and truncated; so is their total."""
    dtype, block, bits = TENSOR_CORES[unit]
    least = float(ml_dtypes.finfo(dtype).smallest_normal)
    a, b = a.astype("f8")[:, None], b.astype("f8").T
    terms, powers = a * b, leading_power(a, least) * leading_power(b, least)
    total = np.zeros((*terms.shape[:2], 1))
    for k in range(0, terms.shape[2], block):
        top = np.maximum(powers[..., k : k + block].max(2, keepdims=True), leading_power(total, 0))
        addends = np.concatenate([total, terms[..., k : k + block]], 2)
        total = truncated(addends, top / 2**bits).sum(2, keepdims=True)
        total = truncated(total, leading_power(total, 0) / 2 ** min(bits, 23))
    return total[..., 0].astype("f4")


def in_lanes(a, b, lanes):
    """As a vector unit adds in float32: a running sum for each lane."""
    terms = (a[:, None] * b.T).reshape(len(a), b.shape[1], -1, lanes)
    return np.cumsum(terms, 2, dtype="f4")[:, :, -1].sum(2, dtype="f4")


def operands(data, depth, dtype="f4"):
    random = np.random.default_rng(depth)
    a, b = random.standard_normal((6, depth)), random.standard_normal((depth, 7))
    k = np.arange(depth)
    a, b = {
        "normal": lambda: (a, b),
        "positive": lambda: (abs(a), abs(b)),
        "constant": lambda: (a[:, :1] + 0 * a, b[:1] + 0 * b),
        "skewed": lambda: (a**2 - 1, 1 + 0.1 * b),
        "one large term": lambda: (abs(a) * np.where(k, 0.02, 100), 1 + abs(b)),
        "subnormal": lambda: (a * 8 * float(ml_dtypes.finfo(dtype).smallest_subnormal), b),
        "halves": lambda: (np.rint(a * 4) / 2, np.rint(b * 4) / 2),
        "up and down": lambda: (abs(a) * np.where(k < depth // 2, 1, -1), abs(b)),
        "alternating": lambda: (abs(a) * (-1) ** k, abs(b)),
        "waves": lambda: (np.sin(k * 2 * np.pi * 8 / depth) + 0.1 * a, 1 + 0.1 * b),
    }[data]()
    return a.astype("f4").astype(dtype), b.astype("f4").astype(dtype)


DATA = ["normal", "positive", "constant", "skewed", "one large term", "subnormal", "halves"]
CANCELLING = ["up and down", "alternating", "waves"]


@pytest.mark.parametrize("unit", TENSOR_CORES)
@pytest.mark.parametrize("data", DATA + CANCELLING)
def test_tensor_cores_pass(local, unit, data):
    for depth in (1, 5, 64, 2048):
        a, b = operands(data, depth, TENSOR_CORES[unit][0])
        c = on_tensor_cores(unit, a, b)
        for proven in (False, True):
            local.check(c, spec.product(a, b), **F32, proven=proven, allow_weak=True)


@pytest.mark.parametrize("unit", TENSOR_CORES)
@pytest.mark.parametrize("data", ["normal", "positive"])
def test_tensor_cores_that_lose_a_block_fail(local, unit, data):
    a, b = operands(data, 512, TENSOR_CORES[unit][0])
    assert local.compare(on_tensor_cores(unit, a, b), spec.product(a, b), **F32)
    assert local.compare(on_tensor_cores(unit, a[:, 32:], b[32:]), spec.product(a, b), **F32).wrong


def test_truncation_explains_no_gain(local):
    a, b = operands("positive", 2**14, np.float16)
    product = spec.product(a, b)
    verdicts = [
        local.compare(local.fill(product) * np.float32(1 + change), product, **F32)
        for change in (-4e-4, 4e-4)
    ]
    assert [verdict.wrong for verdict in verdicts] == [0, 42]


@pytest.mark.parametrize("lanes", [1, 2, 8, 16, 64])
@pytest.mark.parametrize("data", DATA + CANCELLING)
def test_any_number_of_lanes_passes(local, data, lanes):
    a, b = operands(data, 2**15)
    local.check(in_lanes(a, b, lanes), spec.product(a, b), **F32, allow_weak=True)


def test_an_operand_keeps_its_narrow_dtype_through_other_specs(local):
    a, b = operands("positive", 256, ml_dtypes.float8_e4m3fn)
    c = on_tensor_cores("H100 FP8", a, b)
    assert local.compare(c, spec.product(a.astype("f4"), b.astype("f4")), **F32).wrong
    widened = spec.convert(a, dtype="float32")
    scaled = spec.rearrange(spec.dequantize(b.T, np.float32(1e-3)), axes=[1, 0])
    local.check(c * np.float32(1e-3), widened @ scaled, **F32)


@pytest.mark.parametrize("make", ["arrays", "specs"])
def test_a_quantised_tensor_is_an_operand(local, make):
    source = local if make == "arrays" else spec
    a, b = (source.quantized((128, 128), "fp8-block", seed=seed) for seed in (1, 2))
    x, y = (local.quantized((128, 128), "fp8-block", seed=seed) for seed in (1, 2))
    c = on_tensor_cores("H100 FP8", x.values, y.values.T) * x.scales * y.scales
    local.check(c, spec.product(a, b, transpose_b=True), **F32)
    assert local.compare(c * np.float32(1.05), spec.product(a, b, transpose_b=True), **F32).wrong


def cut(x, dropped_bits, nearest):
    half = (1 << dropped_bits - 1) * nearest
    return ((x.view("u4") + half) >> dropped_bits << dropped_bits).view("f4")


@pytest.mark.parametrize("precision, dropped_bits", [("tf32", 13), ("bfloat16", 16)])
@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize("depth", [16, 2**16])
def test_cut_inputs_are_named_at_any_length(local, precision, dropped_bits, nearest, depth):
    a, b = local.normal((24, depth), seed=1), local.normal((depth, 24), seed=2)
    c, product = cut(a, dropped_bits, nearest) @ cut(b, dropped_bits, nearest), spec.product(a, b)
    verdict = local.compare(c, product, **F32)
    named = verdict.notes.keys() & {"within_tf32", "within_float16", "within_bfloat16"}
    assert verdict.wrong and named == {f"within_{precision}"}
    local.check(c, product, **F32, input_precision=precision)
    assert local.compare(c * np.float32(1.05), product, **F32, input_precision=precision).wrong


@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize("data", DATA + CANCELLING)
def test_cut_inputs_pass_on_any_data(local, data, nearest):
    a, b = operands(data, 4096)
    c = cut(a, 16, nearest) @ cut(b, 16, nearest)
    local.check(c, spec.product(a, b), **F32, input_precision="bfloat16", allow_weak=True)


def test_few_distinct_weights_err_alike_against_positive_activations(local):
    a, b = operands("positive", 2**16)
    b = np.where(b > np.quantile(b, 0.75), np.float32(-3.02), np.float32(1.007))
    c = cut(a, 16, False) @ cut(b, 16, False)
    local.check(c, spec.product(a, b), **F32, input_precision="bfloat16", allow_weak=True)


def test_weights_that_are_dequantised_to_float16(local):
    x, w = local.normal((8, 512), dtype="float16"), local.quantized((64, 512), "int4-group")
    y = x.astype("f4") @ w.dequantized.astype("f2").astype("f4").T
    product = spec.product(x, w, transpose_b=True)
    assert "within_float16" in local.compare(y, product, **F32).notes
    local.check(y, product, **F32, input_precision="float16")


@pytest.mark.parametrize("parts", [2, 32])
@pytest.mark.parametrize("data", ["normal", "positive", "constant", "halves"])
def test_partial_sums_in_the_narrow_dtype(local, data, parts):
    a, b = operands(data, 8192, ml_dtypes.bfloat16)
    c = np.zeros((6, 7), a.dtype)
    for x, y in zip(np.split(a, parts, 1), np.split(b, parts), strict=True):
        c += (x.astype("f4") @ y.astype("f4")).astype(a.dtype)
    product = spec.product(a, b)
    verdict = local.compare(c, product, **F32)
    assert verdict.notes.get("within_rounding_everywhere", 0) == verdict.wrong
    assert verdict.wrong or data == "constant"
    local.check(c, product, **F32, rounding="everywhere")
    assert local.compare(c.astype("f4") * 1.25, product, **F32, rounding="everywhere").wrong


def test_nothing_is_named_that_explains_only_some_errors(local):
    a, b = operands("normal", 64)
    c = cut(a, 13, True) @ cut(b, 13, True)
    c[0, 0] += 1
    assert local.compare(c, spec.product(a, b), **F32).notes == {}


def test_real_kernels_pass_and_planted_bugs_fail_on_short_sums(repo):
    pytest.importorskip("torch")
    proof = repo / "scripts/proofs/matmul_verdicts.py"
    subprocess.run([sys.executable, proof, "16", "256"], check=True, timeout=600)
