"""--tensorwell-patch-torch, on suites that know nothing of Tensorwell."""

import re
import subprocess

import numpy as np
import pytest

pytest.importorskip("torch")

FLAG = "--tensorwell-patch-torch"
DIGESTS = """
import hashlib, torch
from torch import nn, randn

AT_IMPORT = randn(99)

def test_first():
    torch.rand(1)

def test_digests():
    initialised = [
        getattr(nn.init, name + "_")(torch.empty(33, 20))
        for name in ("normal", "xavier_uniform", "kaiming_normal", "trunc_normal", "orthogonal")
    ]
    for tensor in [
        AT_IMPORT, randn(999), torch.rand(999), torch.randint(9, (99,)), torch.randperm(99),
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
    assert len({*usual, *digests("--tensorwell-seed=1")}) == 28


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
