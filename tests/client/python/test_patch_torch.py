"""--tensorwell-patch-torch, on suites that know nothing of Tensorwell."""

import re
import subprocess

import numpy as np
import pytest

pytest.importorskip("torch")

FLAG = "--tensorwell-patch-torch"
DIGESTS = """
import hashlib, pytest, torch
from torch import nn, randn

AT_IMPORT = randn(99)

@pytest.fixture(scope="module")
def wide():
    return randn(99)

def test_first(wide):
    torch.rand(1)

def test_digests(wide):
    initialised = [
        getattr(nn.init, name + "_")(torch.empty(33, 20))
        for name in ("normal", "xavier_uniform", "kaiming_normal", "trunc_normal", "orthogonal")
    ]
    for tensor in [
        AT_IMPORT, wide, randn(999), torch.rand(999), torch.randint(9, (99,)), torch.randperm(99),
        torch.randn_like(torch.empty(9, 99).T), torch.empty(999).normal_(2, 3),
        torch.empty(999).uniform_(-2, 3), nn.Embedding(9, 99).weight, *initialised,
    ]:
        print("\\ndigest", hashlib.sha256(tensor.detach().contiguous().numpy()).hexdigest())
"""


def test_the_bytes_depend_on_the_test_and_the_seed_alone(run_pytest):
    def digests(*flags, **variables):
        done = run_pytest(DIGESTS, FLAG, "-s", *flags, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return re.findall("^digest (.*)", done.stdout, re.M)

    usual = digests()
    assert digests("-k", "digests", ATEN_CPU_CAPABILITY="default") == usual
    assert len({*usual, *digests("--tensorwell-seed=1")}) == 30


MEANINGS = """
import pytest, torch

def test_the_bytes_are_a_specs(tensorwell):
    torch.manual_seed(3)
    seeds = torch.empty(3, dtype=torch.int64).random_().tolist()
    torch.manual_seed(3)
    assert torch.randn(4, 5).equal(tensorwell.torch.normal((4, 5), seed=seeds[0]))
    assert torch.empty(5, 4).T.uniform_().equal(tensorwell.torch.uniform((4, 5), seed=seeds[1]))
    assert torch.randint(2, 9, (50,)).equal(tensorwell.torch.integers(50, 2, 9, seed=seeds[2]))

def test_generators():
    state, first = torch.get_rng_state(), torch.randn(9)
    torch.set_rng_state(state)
    own = torch.Generator().manual_seed(1)
    assert torch.rand(9, generator=own).equal(torch.rand(9, generator=own.manual_seed(1)))
    assert torch.randn(9).equal(first) and not torch.randn(9).equal(first)

def test_refusals_and_autograd():
    for call in (
        lambda: torch.empty(2).normal_(0, -1),
        lambda: torch.empty(2).uniform_(2, 1),
        lambda: torch.randn(2, dtype=torch.int64),
        lambda: torch.empty(2, requires_grad=True).normal_(),
    ):
        with pytest.raises(RuntimeError):
            call()
    assert torch.randn(2, requires_grad=True).is_leaf
    assert torch.empty(2).uniform_(1, 1).tolist() == [1, 1]
    with torch.device("meta"):
        assert torch.nn.init.trunc_normal_(torch.randn(2)).is_meta
        assert torch.randn(2, device="cpu").isfinite().all()

def test_initializers_take_what_pytorchs_take():
    draw = lambda x: torch.nn.init.trunc_normal_(x.clone())
    first, second = torch.vmap(draw, randomness="different")(torch.zeros(2, 9))
    assert not first.equal(second)
    assert torch.nn.init.trunc_normal_(torch.empty(99), a=torch.tensor(1.0).numpy()).min() >= 1
    assert torch.nn.init.orthogonal_.__name__ == "orthogonal_"

def noisy(x):
    return x + torch.randn(9) + torch.rand_like(x)

@pytest.mark.parametrize("transform", [
    lambda f: torch.jit.trace(f, torch.zeros(9), check_trace=False),
    torch.jit.script,
    lambda f: torch.compile(f, backend="aot_eager", fullgraph=True),
    lambda f: torch.vmap(f, randomness="different"),
])
def test_transformed_code_stays_random(transform):
    transformed = transform(noisy)
    assert not transformed(torch.zeros(9)).equal(transformed(torch.zeros(9)))
"""


def test_pytorchs_calls_keep_their_meaning(run_pytest):
    done = run_pytest(MEANINGS, FLAG)
    assert "8 passed" in done.stdout and done.returncode == 0, done.stdout + done.stderr


def test_a_failure_names_the_users_line_and_a_command(run_pytest, tmp_path):
    source = """import numpy, torch
def test():
    numpy.save("drawn.npy", torch.nn.Linear(3, 2, bias=False).weight.detach())
    assert False
"""
    [command] = re.findall("^# test_user.py:3\n(.*)", run_pytest(source, FLAG).stdout, re.M)
    subprocess.run(["sh", "-ec", command], cwd=tmp_path, check=True, timeout=120)
    assert np.array_equal(np.load(tmp_path / "tensor1.npy"), np.load(tmp_path / "drawn.npy"))


OUTCOMES = """
import warnings, torch
from torch import empty, nn

def half(): return empty(999, dtype=torch.half)

CALLS = [
    lambda: half().normal_(0, 1e9), lambda: half().normal_(1e6, 1), lambda: half().normal_(0, 4e4),
    lambda: empty(99).normal_(0, float("inf")), lambda: empty(9).normal_(float("nan")),
    lambda: empty(99, dtype=torch.cfloat).normal_(0, 1e45), lambda: empty(9).normal_(0, -1),
    lambda: half().uniform_(-6e4, 6e4), lambda: half().uniform_(0, 1e5),
    lambda: half().uniform_(1.0001, 1.0002), lambda: empty(9).uniform_(0, float("inf")),
    lambda: half().random_(0, 10**5), lambda: empty(9).bfloat16().random_(1001, 1003),
    lambda: empty(9).bfloat16().random_(0, 1000), lambda: empty(0).random_(3, 3),
    lambda: empty(0, dtype=torch.int32).normal_(),
    lambda: empty(9, dtype=torch.uint64).random_(0, None),
    lambda: torch.randn(9, dtype=torch.float8_e4m3fn),
    lambda: torch.rand(9, dtype=torch.float8_e5m2),
    lambda: torch.randint(2, (9,), dtype=torch.float8_e4m3fn),
    lambda: torch.randperm(-1), lambda: torch.randperm(300, dtype=torch.uint8),
    lambda: torch.randperm(3000, dtype=torch.half), lambda: torch.randperm(2, dtype=torch.bool),
    lambda: empty(1).expand(9).normal_(), lambda: torch.randn_like(torch.eye(3).to_sparse()),
    lambda: nn.init.trunc_normal_(empty(9), std=0),
    lambda: nn.init.trunc_normal_(empty(9), a=1, b=1),
    lambda: nn.init.orthogonal_(empty(2, 2).half()),
]

def test():
    for call in CALLS:
        torch.manual_seed(1)  # A draw of exactly 0 times an infinite std would be NaN.
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                drawn = call().rename(None)
            print("\\noutcome", drawn.dtype, drawn.isinf().any(), drawn.isnan().any())
        except Exception as error:
            print("\\noutcome", type(error), str(error)[:40])
    torch.manual_seed(0)
    seeds = empty(3, dtype=torch.int64)
    print("\\noutcome", torch.ops.aten.randint.low_out(-(2**63), 2**63 - 1, [3], out=seeds))
"""


def test_refusals_overflows_and_inductors_seeds_are_pytorchs(run_pytest):
    ours, theirs = (
        re.findall("^outcome (.*)", run_pytest(OUTCOMES, "-s", *flags).stdout, re.M)
        for flags in ([FLAG], [])
    )
    assert ours == theirs and len(ours) == 30


OPTING_OUT = """
import pytest, torch

def is_pytorchs():
    torch.manual_seed(0)
    return torch.rand(1).item() == pytest.approx(0.4962566)

@pytest.fixture(scope="module")
def wide():
    return is_pytorchs()

@pytest.mark.tensorwell_unpatched
def test_marked(wide):
    assert is_pytorchs() and not wide

def test_patched():
    assert not is_pytorchs()

@pytest.mark.parametrize("case", "ab")
def test_one_case(case):
    assert is_pytorchs() == (case == "a")

@pytest.mark.parametrize("case", "ab")
def test_all_cases(case):
    assert is_pytorchs()

class TestListed:
    def test(self):
        assert is_pytorchs()

def test_hard_coded():
    assert is_pytorchs()

def test_fails_without_a_draw():
    assert False
"""


def test_a_test_can_opt_out_and_a_failure_says_how(run_pytest, tmp_path):
    patterns = "test_user.py::test_one_case[a]", "*::test_all_cases", "*::TestListed"
    (tmp_path / "pytest.ini").write_text(
        "\n  ".join(["[pytest]\ntensorwell_unpatched =", *patterns])
    )
    report = run_pytest(OPTING_OUT, FLAG, "--strict-markers").stdout
    assert "2 failed, 7 passed" in report, report
    assert report.count("This test drew through --tensorwell-patch-torch") == 1


def test_a_sweep_repeats_the_tests_that_draw_through_the_patch(run_pytest):
    source = """import torch
def test_draws(): print("\\ngot", torch.randn(1).item())
def test_does_not(): print("\\ngot nothing")
"""
    got = re.findall("^got .*", run_pytest(source, FLAG, "-s", "--tensorwell-seeds=3").stdout, re.M)
    assert len(got) == len(set(got)) == 4


# DTensor's own tracker of offsets, with the CPU standing in for a GPU whose generator has them.
SHARDS = """
import os, torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, _random, empty, randn
from torch.testing._internal.distributed.fake_pg import FakeStore

def test():
    state = torch.zeros(16, dtype=torch.uint8)
    torch.cpu.get_rng_state = lambda device=None: state.clone()
    torch.cpu.set_rng_state = lambda new, device=None: state.copy_(new)
    rank = int(os.environ["R"])
    torch.distributed.init_process_group("fake", rank=rank, world_size=2, store=FakeStore())
    mesh = init_device_mesh("cpu", (2,))
    _random._rng_tracker = object.__new__(_random.OffsetBasedRNGTracker)
    _random._RNGStateTracker.__init__(_random._rng_tracker, torch.device("cpu"))
    print("\\nsame", torch.randn(8).tolist())
    for kind, placement in {"apart": Shard(0), "same": Replicate()}.items():
        like = empty(8, device_mesh=mesh, placements=[placement])
        made = randn(8, device_mesh=mesh, placements=[placement])
        for drawn in (made, torch.rand_like(like), torch.nn.init.normal_(like)):
            print(f"\\n{kind}", drawn.to_local().tolist())
"""


def test_the_shards_of_a_dtensor_differ_and_its_replicas_agree(run_pytest):
    first, second = (run_pytest(SHARDS, FLAG, "-s", R=rank).stdout for rank in "01")
    assert len(set(re.findall("^apart .*", first + second, re.M))) == 6, first
    same = re.findall("^same .*", first, re.M)
    assert len(set(same)) == 4 and same == re.findall("^same .*", second, re.M)
