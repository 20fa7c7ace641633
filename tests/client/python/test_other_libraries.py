"""The table "Coming from other libraries" of docs/strategies.md, tried on the libraries it names.

Burn and Caffe2 are not here: one is in Rust, and PyTorch no longer ships the other.
"""

import math

import numpy as np
import pytest

N = 100_000


def assert_same_law(ours, theirs):
    """Kolmogorov and Smirnov's test, which chance fails once in a billion seeds."""
    ours, theirs = (np.sort(np.asarray(x, np.float64), axis=None) for x in (ours, theirs))
    values = np.concatenate([ours, theirs])
    shares = [np.searchsorted(x, values, "right") / x.size for x in (ours, theirs)]
    bound = math.sqrt(math.log(2e9) / 2 * (1 / ours.size + 1 / theirs.size))
    assert np.abs(shares[0] - shares[1]).max() < bound


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def test_the_comparison_tells_close_laws_apart(tw, rng):
    with pytest.raises(AssertionError):
        assert_same_law(tw.uniform(N, -(3**0.5), 3**0.5), rng.normal(size=N))
    with pytest.raises(AssertionError):
        assert_same_law(tw.integers(N, 0, 9), rng.integers(0, 9, N, endpoint=True))


class TestNumpy:
    def test_random_uniform_and_normal(self, tw, rng):
        assert_same_law(tw.random(N), rng.random(N))
        assert_same_law(tw.uniform(N, -2, 5), rng.uniform(-2, 5, N))
        assert_same_law(tw.normal(N, 1, 3), rng.normal(1, 3, N))

    def test_only_numpy_rounds_up_to_high(self, tw, rng):
        high = 1 + 2.0**-50
        assert tw.uniform(N, 1, high, dtype=float).max() < rng.uniform(1, high, N).max() == high

    @pytest.mark.parametrize("endpoint", [False, True])
    def test_integers(self, tw, rng, endpoint):
        ours = tw.uniform(N, -3, 4, inclusive=endpoint, dtype="int64")
        assert_same_law(ours, rng.integers(-3, 4, N, endpoint=endpoint))

    @pytest.mark.parametrize(("start", "stop", "step"), [(0, 10, 3), (10, -1, -4), (1, 2.1, 0.25)])
    def test_arange(self, tw, start, stop, step):
        theirs = np.arange(start, stop, step)
        n = math.ceil((stop - start) / step)
        assert np.array_equal(tw.range(n, start, start + n * step, dtype=theirs.dtype), theirs)
        assert not np.array_equal(tw.range(n, start, stop, dtype=float), theirs)

    @pytest.mark.parametrize("endpoint", [False, True])
    @pytest.mark.parametrize(("start", "stop"), [(0, 10), (-10, 0), (10, 0), (0, -10)])
    def test_linspace(self, tw, start, stop, endpoint):
        def both(dtype):
            ours = tw.range(4, start, stop, inclusive=endpoint, dtype=dtype)
            return ours, np.linspace(start, stop, 4, endpoint, dtype=dtype)

        ours, reals = both(float)
        assert np.abs(ours - reals).max() <= 4 * np.spacing(10.0)
        ours, theirs = both(int)
        assert np.array_equal(theirs, np.floor(reals))
        assert np.array_equal(ours, np.floor(reals) if start < stop else np.ceil(reals))

    def test_choice(self, tw, rng):
        assert_same_law(tw.categorical(N, [1, 0, 3, 4]), rng.choice(4, N, p=[1 / 8, 0, 3 / 8, 0.5]))

    @pytest.mark.parametrize(
        ("ours", "theirs", "arguments"),
        [
            ("exponential", "exponential", [3]),
            ("log_normal", "lognormal", [1, 2]),
            ("gumbel", "gumbel", [1, 2]),
            ("student_t", "standard_t", [0.5]),
            ("gamma", "gamma", [0.3, 2]),
            ("beta", "beta", [0.5, 7]),
            ("poisson", "poisson", [30]),
        ],
    )
    def test_laws_take_the_same_arguments(self, tw, rng, ours, theirs, arguments):
        assert_same_law(getattr(tw, ours)(N, *arguments), getattr(rng, theirs)(*arguments, N))

    def test_zipf(self, tw, rng):
        theirs = rng.zipf(1.5, N)
        assert_same_law(tw.zipf(N, 50, 1.5) + 1, theirs[theirs <= 50])

    def test_permutation(self, tw, rng):
        assert np.array_equal(np.sort(tw.permutation(N)), np.sort(rng.permutation(N)))
        steps = np.diff(tw.permutation(N)), np.diff(rng.permutation(N))
        assert_same_law(*steps)

    def test_dirichlet_of_ones(self, tw, rng):
        shares = rng.dirichlet(np.ones(N))
        assert_same_law(tw.fixed_sum(N, 1, dtype=float), shares)
        assert_same_law(tw.fixed_sum(N, 5 * N, dtype=int), rng.multinomial(5 * N, shares))

    def test_many_dirichlet_draws(self, tw, rng):
        ours = tw.fixed_sum((N, 3), 1, per_row=True, dtype=float)
        assert_same_law(ours.max(1), rng.dirichlet(np.ones(3), N).max(1))

    def test_no_other_dirichlet_and_no_multinomial_alone(self, tw, rng):
        with pytest.raises(AssertionError):
            assert_same_law(tw.fixed_sum(N, 1, dtype=float), rng.dirichlet(np.full(N, 2)))
        with pytest.raises(AssertionError):
            assert_same_law(tw.fixed_sum(N, 5 * N, dtype=int), rng.multinomial(5 * N, [1 / N] * N))


class TestPytorch:
    def test_uniform_and_normal(self, tw, torch):
        assert_same_law(tw.random(N), torch.rand(N))
        assert_same_law(tw.uniform(N, -2, 5), torch.empty(N).uniform_(-2, 5))
        assert_same_law(tw.normal(N), torch.randn(N))
        assert_same_law(tw.normal(N, 1, 3), torch.empty(N).normal_(1, 3))

    def test_only_pytorchs_normal_overflows(self, tw, torch):
        assert torch.empty(999, dtype=torch.float16).normal_(0, 5e4).isinf().any()
        assert tw.normal(999, 0, 5e4, dtype="float16").max() == 65504

    def test_integers_between_bounds(self, tw, torch):
        ours = tw.uniform(N, -3, 4, dtype="int64")
        assert_same_law(ours, torch.randint(-3, 4, (N,)))
        assert_same_law(ours, torch.empty(N).random_(-3, 4))

    @pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
    def test_random_without_bounds(self, tw, torch, dtype):
        ours = tw.uniform(N, 0, np.iinfo(dtype).max, inclusive=True, dtype=dtype)
        assert_same_law(ours, torch.empty(N, dtype=getattr(torch, dtype)).random_())
        assert set(tw.uniform(N, dtype=dtype)) == {0, 1}

    def test_random_without_bounds_in_a_float_dtype(self, tw, torch):
        theirs = torch.empty(N, dtype=torch.float16).random_()
        assert set(theirs.tolist()) == set(tw.integers(N, 0, 2**11, inclusive=True).tolist())

    def test_multinomial(self, tw, torch):
        weights = torch.tensor([1.0, 0, 3, 4])
        assert_same_law(tw.categorical(N, weights), torch.multinomial(weights, N, replacement=True))
        assert sorted(torch.multinomial(weights, 3).tolist()) == [0, 2, 3]

    def test_laws(self, tw, torch):
        laws = torch.distributions
        assert_same_law(tw.exponential(N, 1 / 4), torch.empty(N).exponential_(4))
        assert_same_law(tw.log_normal(N, 1, 2), torch.empty(N).log_normal_())
        assert_same_law(tw.gumbel(N, 1, 2), laws.Gumbel(1.0, 2.0).sample([N]))
        assert_same_law(tw.student_t(N, 3), laws.StudentT(3.0).sample([N]))
        assert_same_law(tw.gamma(N, 0.3, 1 / 4), laws.Gamma(0.3, 4.0).sample([N]))
        assert_same_law(tw.beta(N, 0.5, 7), laws.Beta(0.5, 7.0).sample([N]))
        assert_same_law(tw.poisson(N, 30), torch.poisson(torch.full([N], 30.0)))

    def test_only_pytorch_keeps_a_gamma_value_above_zero(self, tw, torch):
        assert torch.distributions.Gamma(1e-3, 1.0).sample([N]).min() > tw.gamma(N, 1e-3).min() == 0

    def test_randperm(self, tw, torch):
        assert_same_law(np.diff(tw.permutation(N)), torch.randperm(N).diff())

    def test_trunc_normal(self, tw, torch):
        init = torch.nn.init.trunc_normal_
        assert_same_law(tw.truncated_normal(N, std=3), init(torch.empty(N), std=3))
        assert_same_law(tw.truncated_normal(N, 1, 2, 0, 5), init(torch.empty(N), 1, 2, a=0, b=5))

    @pytest.mark.parametrize("law", ["normal", "uniform"])
    def test_xavier_and_kaiming(self, tw, torch, law):
        shape = (400, 30, 3, 3)

        def compare(name, arguments, **parameters):
            theirs = getattr(torch.nn.init, f"{name}_{law}_")(torch.empty(shape), **arguments)
            ours = tw.variance_scaling(shape, uniform=law == "uniform", **parameters)
            assert_same_law(ours, theirs)

        compare("xavier", {}, fan="avg")
        compare("xavier", {"gain": 3}, fan="avg", gain=3)
        compare("kaiming", {}, gain=1.41421356)
        compare("kaiming", {"mode": "fan_out"}, gain=1.41421356, fan="out")
        compare("kaiming", {"a": 2}, gain=math.sqrt(2 / (1 + 2**2)))

    @pytest.mark.parametrize("shape", [(3, 3), (2, 5), (5, 2)])
    def test_orthogonal(self, tw, torch, shape):
        ours = tw.matrix((3000, *shape), "orthogonal")
        theirs = np.stack([torch.nn.init.orthogonal_(torch.empty(shape)) for _ in ours])
        assert_same_law(ours[:, 0, 0], theirs[:, 0, 0])
        assert_same_law(*(x.trace(axis1=1, axis2=2) for x in (ours, theirs)))

    def test_orthogonal_flattens_there(self, torch):
        rows = torch.nn.init.orthogonal_(torch.empty(2, 3, 3)).reshape(2, 9)
        assert torch.allclose(rows @ rows.T, torch.eye(2), atol=1e-5)


def onnx_model(operator, *inputs, output="FLOAT", **attributes):
    onnx = pytest.importorskip("onnx")
    make, types = onnx.helper, onnx.TensorProto
    given = [onnx.numpy_helper.from_array(np.array(x, np.float32), "x") for x in inputs]
    node = make.make_node(operator, [x.name for x in given], ["y"], seed=1.0, **attributes)
    result = make.make_tensor_value_info("y", getattr(types, output), None)
    graph = make.make_graph([node], "test", [], [result], given)
    return make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 15)])


def run_onnx(*arguments, **options):
    runtime = pytest.importorskip("onnxruntime")
    model = onnx_model(*arguments, **options)
    return runtime.InferenceSession(model.SerializeToString()).run(None, {})[0]


class TestOnnx:
    def test_uniform_and_normal(self, tw):
        uniform = run_onnx("RandomUniform", shape=[N], low=-2.0, high=5.0)
        assert_same_law(tw.uniform(N, -2, 5), uniform)
        assert_same_law(
            tw.normal(N, 1, 3), run_onnx("RandomNormal", shape=[N], mean=1.0, scale=3.0)
        )

    def test_multinomial(self, tw):
        theirs = run_onnx("Multinomial", np.log([[1, 3, 4]]), output="INT32", sample_size=N)
        assert_same_law(tw.categorical(N, [1, 3, 4]), theirs)

    def test_bernoulli(self, tw):
        reference = pytest.importorskip("onnx.reference")
        p = np.full(N, 0.2, np.float32)
        [theirs] = reference.ReferenceEvaluator(onnx_model("Bernoulli", p)).run(None, {})
        assert_same_law(tw.bernoulli(p=p), theirs)
