import hashlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tensorwell import Client, LocalServer, spec
from tensorwell._calls import windows

CALLS = [
    ("random", {}, "default"),
    ("uniform", {"low": -1, "high": 3, "inclusive": True}, "uniform --low=-1 --high 3 --inclusive"),
    ("integers", {"low": 2, "high": 2**60}, f"uniform --low 2 --high {2**60} --dtype int64"),
    ("normal", {"mean": 1, "std": 2, "specials": 0.1}, "normal --mean 1 --std 2 --specials 0.1"),
    ("bernoulli", {"p": 0.2, "dtype": bool}, "bernoulli --p 0.2 --dtype bool"),
    ("constant", {"value": 7}, "constant --value 7"),
    ("range", {"low": 9, "high": 1}, "range --low 9 --high 1"),
    ("fixed_sum", {"sum": 99, "min": 1, "max": 5}, "fixed-sum --sum 99 --min 1 --max 5"),
    ("sparse_lengths", {"total": 9, "allow_empty": True}, "sparse-lengths --total 9 --allow-empty"),
    ("sparse_offsets", {"total": 99}, "sparse-offsets --total 99"),
    ("synthetic", {"max": 99, "window": 2}, "synthetic --max 99 --window 2"),
    ("sparse_segments", {"max_segment": 9}, "sparse-segments --max-segment 9"),
    ("truncated_normal", {"low": 8, "high": 9}, "truncated-normal --low 8 --high 9"),
    ("log_uniform", {"low": 1e-9, "high": 1}, "log-uniform --low 1e-9 --high 1"),
    ("exponential", {"scale": 3}, "exponential --scale 3"),
    ("log_normal", {"mean": 1, "std": 2}, "log-normal --mean 1 --std 2"),
    ("gumbel", {"loc": 1, "scale": 2}, "gumbel --loc 1 --scale 2"),
    ("student_t", {"df": 0.5}, "student-t --df 0.5"),
    ("gamma", {"alpha": 0.3, "scale": 2}, "gamma --alpha 0.3 --scale 2"),
    ("beta", {"alpha": 0.5, "beta": 7}, "beta --alpha 0.5 --beta 7"),
    ("poisson", {"rate": 1e15}, "poisson --rate 1e15"),
    ("permutation", {"n": 9, "per_row": True}, "permutation --n 9 --per-row"),
    ("fixed_sum", {"sum": 9, "per_row": True}, "fixed-sum --sum 9 --per-row"),
    ("categorical", {"weights": np.array([1, 0, 3])}, "categorical --weights 1,0,3"),
    ("zipf", {"n": 99, "alpha": 1.5, "shuffle": True}, "zipf --n 99 --alpha 1.5 --shuffle"),
    ("variance_scaling", {"fan": "avg", "uniform": True}, "variance-scaling --fan avg --uniform"),
    ("permutation", {"n": 50}, "permutation --n 50"),
    ("matrix", {"kind": "spd", "condition": 4}, "matrix --kind spd --condition 4"),
]


@pytest.mark.parametrize(("method", "arguments", "words"), CALLS, ids=[call[0] for call in CALLS])
def test_methods_give_the_command_lines_bytes(tw, cli, method, arguments, words):
    shape = (36,) if method.startswith("sparse") else (6, 6)
    array = getattr(tw, method)(shape, seed=5, name="w", **arguments)
    flags = f"--shape {','.join(map(str, shape))} --seed 5 --name w --format raw"
    assert array.tobytes() == cli("fill", *words.split(), *flags.split())
    assert array.shape == shape


def test_many_messages_join_into_the_documented_stream(tw):
    count = 1_000_003
    key = hashlib.sha256(b"tensorwell.v1" + (9).to_bytes(8, "little") + b"uniform\0").hexdigest()
    command = ["openssl", "enc", "-aes-128-ctr", "-K", key[:32], "-iv", "0" * 32]
    keystream = subprocess.check_output(command, input=bytes(4 * count))
    assert tw.random(count, dtype="uint32", seed=9).tobytes() == keystream


@pytest.mark.parametrize(
    "dtype",
    [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    + ["float16", "float32", "float64", "bfloat16", "float8_e4m3fn", "float8_e5m2"],
)
def test_results_are_ordinary_arrays(tw, dtype):
    if dtype.startswith(("bfloat", "float8")):
        pytest.importorskip("ml_dtypes")
    array = tw.range((2, 3), dtype=dtype)
    assert array.dtype.name == dtype
    assert array.astype(float).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert array.flags.writeable and array.flags.owndata and array.flags.c_contiguous


def test_scalars_and_empty_tensors(tw):
    scalar = tw.constant(value=3)
    assert (scalar.shape, scalar) == ((), 3)
    assert tw.normal((2, 0, 3), dtype="float64").shape == (2, 0, 3)


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((3, 4), np.int16),
        np.zeros((3, 4), np.int16, order="F"),
        np.zeros((3, 4), ">i2"),
        np.zeros((6, 4), np.int16)[::-2],
    ],
)
def test_out_supplies_shape_and_dtype_in_any_layout(tw, out):
    assert tw.range(out=out) is out
    assert np.array_equal(out, np.arange(12).reshape(3, 4))


def test_an_unfit_out_is_refused_and_left_alone(tw):
    out = np.zeros((2, 3), np.float32)
    with pytest.raises(ValueError, match=r"out is float32 \(2, 3\).*float32 \(3, 2\)"):
        tw.normal((3, 2), out=out)
    with pytest.raises(ValueError, match="int32"):
        tw.fill(spec.random((2, 3), dtype="int32"), out=out)
    assert not out.any()
    with pytest.raises(ValueError, match="read-only"):
        tw.normal(out=np.broadcast_to(out, (2, 3)))
    with pytest.raises(TypeError, match="list"):
        tw.normal(out=[0.0])


def test_bad_requests_carry_the_servers_message(tw):
    with pytest.raises(ValueError, match=r"low \(2\).*high \(1\)"):
        tw.uniform(3, 2, 1)
    with pytest.raises(ValueError, match="-1"):
        tw.normal((2, -1))
    with pytest.raises(ValueError, match="--max-call-bytes"):
        tw.normal((2**30, 2**30))
    with pytest.raises(TypeError, match="Spec"):
        tw.fill({"shape": [2]})


def test_one_client_serves_many_threads(tw):
    with ThreadPoolExecutor(8) as pool:
        arrays = pool.map(lambda value: tw.constant(300_000, value), range(32))
    assert [set(np.unique(array)) for array in arrays] == [{value} for value in range(32)]


def test_describe_agrees_with_numpy(tw):
    made = spec.normal((100, 50), std=3, specials=0.01, special_values=[np.nan, np.inf])
    array = tw.fill(made)
    finite = array[np.isfinite(array)].astype(float)
    described = tw.describe(made, sha256=True, statistics=True, bins=8)
    assert (described.shape, described.dtype) == ((100, 50), "float32")
    assert described.sha256 == hashlib.sha256(array).hexdigest()
    statistics = described.statistics
    assert (statistics.min, statistics.max) == (finite.min(), finite.max())
    assert (statistics.mean, statistics.std) == pytest.approx((finite.mean(), finite.std()))
    assert statistics.nan_count == np.isnan(array).sum() > 0
    counts, edges = described.histogram
    assert np.array_equal(counts, np.histogram(finite, edges)[0])
    assert tw.fill(described.spec).tobytes() == array.tobytes()


def test_describe_leaves_out_what_it_was_not_asked_or_cannot_know(tw):
    plain = tw.describe(spec.normal((2**30, 2**30)))
    assert (plain.sha256, plain.statistics, plain.histogram, plain.determinant) == (None,) * 4
    assert tw.describe(spec.normal(0), statistics=True).statistics.mean is None
    assert tw.describe(spec.matrix((3, 3), "integer", det=0, dtype="int64")).determinant == 0


def test_probabilities_past_the_request_limit_go_in_windows():
    p = (np.arange(1500 * 1000).reshape(1500, 1000) % 3 == 0).astype(np.float32)
    with LocalServer(f"--max-request-bytes={2**21}") as server, Client(server.address) as tw:
        assert np.array_equal(tw.bernoulli(p=p, seed=0), p)
        with pytest.raises(ValueError, match="--max-request-bytes"):
            tw.describe(spec.bernoulli(p=p), sha256=True)


@pytest.mark.parametrize("operand", [(4, 5, 6), (5, 6), (4, 1, 6), (4, 5, 1), (6,)])
def test_windows_equal_one_request(tw, monkeypatch, operand):
    made = spec.bernoulli((4, 5, 6), np.random.default_rng(0).random(operand), seed=1)
    whole = tw.fill(made)
    monkeypatch.setattr(windows, "WINDOW_BYTES", 32)
    assert np.array_equal(tw.fill(made), whole)
    assert np.array_equal(tw.lazy(made)[::-2, 1:, 5:0:-3], whole[::-2, 1:, 5:0:-3])


def test_windows_check_the_broadcast(tw, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_BYTES", 32)
    assert tw.bernoulli((0, 9), np.ones(9)).shape == (0, 9)
    with pytest.raises(ValueError, match="broadcast"):
        tw.bernoulli((2, 8), np.ones(9))


def test_probabilities_may_be_a_spec(tw):
    p = spec.uniform((3, 400), seed=2)
    assert np.array_equal(tw.bernoulli(p=p, seed=0), tw.bernoulli(p=tw.fill(p), seed=0))


def test_integers_are_whole_in_a_float_dtype(tw):
    expected = tw.integers(500, -3, 4, seed=0)
    assert np.array_equal(tw.integers(500, -3, 4, dtype="float16", seed=0), expected)
    assert np.array_equal(tw.integers(None, -3, 4, out=np.empty(500), seed=0), expected)
    with pytest.warns(UserWarning, match="the step is 4"):
        wide = tw.integers(50_000, 0, 5000, dtype="float16")
    assert np.array_equal(np.unique(wide), np.arange(0, 5000, 4))


def test_an_out_is_refused_exactly_if_its_elements_share_memory(local):
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        shape, strides = random.integers(0, 5, 3), random.integers(-12, 13, 3) * 2
        out = np.lib.stride_tricks.as_strided(np.zeros(400, "f4")[200:], shape, strides)
        used = [np.dot(index, strides) + byte for index in np.ndindex(*shape) for byte in range(4)]
        if len(set(used)) == len(used):
            assert local.range(out=out).ravel().tolist() == list(range(out.size))
        else:
            refused += 1
            with pytest.raises(ValueError, match="share memory"):
                local.range(out=out)
    assert 50 < refused < 250
