"""`reinit` on what only PyTorch has: hidden state, and tensors that are not plain memory."""

import subprocess
import sys
import warnings

import pytest

from tensorwell import ReinitWarning, spec

torch = pytest.importorskip("torch")
nn = torch.nn


class Rotary(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("inv_freq", torch.arange(4.0), persistent=False)
        self.register_buffer("cache", torch.ones(2), persistent=False)


class Pretrained(nn.Module):
    """Declares its ties and computes its buffers as a model of transformers does."""

    def __init__(self):
        super().__init__()
        self.embed_tokens, self.norm, self.rotary = nn.Embedding(9, 16), nn.LayerNorm(16), Rotary()
        self.lm_head = nn.Linear(16, 9, bias=False)
        self.lm_head.weight = self.embed_tokens.weight
        self.all_tied_weights_keys = {"lm_head.weight": "embed_tokens.weight"}

    def initialize_weights(self):
        self.apply(self._init_weights)

    def _init_weights(self, module):
        if isinstance(module, Rotary):
            module.inv_freq.copy_(torch.arange(4.0))


@pytest.fixture
def emptied():
    with torch.device("meta"):
        model = Pretrained()
    model.to_empty(device="cpu").rotary.inv_freq.fill_(torch.nan)
    return model


def test_the_realistic_preset_mends_what_to_empty_broke(local, emptied):
    with pytest.warns(ReinitWarning, match="^'rotary.cache': buffers outside") as said:
        local.reinit(emptied, preset="realistic")
    assert len(said) == 1 and emptied.rotary.inv_freq.tolist() == [0, 1, 2, 3]
    assert emptied.lm_head.weight is emptied.embed_tokens.weight
    assert set(emptied.norm.weight.tolist()) == {-0.25, 0.25}


def test_a_copy_of_weights_outside_the_state_dict_needs_a_rule(local):
    model = nn.Linear(16, 16)
    model.register_buffer("transposed", model.weight.detach().T.clone(), persistent=False)
    model.register_buffer("positions", torch.arange(99), persistent=False)
    real = model.weight.detach().clone()
    with pytest.raises(ValueError, match=r"^'transposed': .* may hold learned values"):
        local.reinit(model)
    assert model.weight.equal(real)
    with pytest.warns(ReinitWarning, match="^'positions': buffers outside"):
        local.reinit(model, rules={"transposed": spec.constant()})
    assert not model.transposed.any() and model.positions.equal(torch.arange(99))


def test_other_plans_name_it(local, emptied):
    with pytest.warns(ReinitWarning) as said:
        local.reinit(emptied, floats=spec.normal())
    named = {str(warning.message).split(":")[0] for warning in said}
    assert named == {"'rotary.cache'", "'rotary.inv_freq'", "'lm_head.weight'"}
    assert emptied.lm_head.weight is not emptied.embed_tokens.weight


def test_a_refused_plan_mends_nothing(local, emptied):
    with pytest.raises(ValueError, match="typo"):
        local.reinit(emptied, preset="realistic", rules={"typo": "keep"})
    assert emptied.lm_head.weight is not emptied.embed_tokens.weight


def test_a_transposed_tie_is_filled_once(local):
    model = nn.Sequential(nn.Linear(64, 4, bias=False), nn.Linear(4, 64, bias=False))
    model[1].weight = nn.Parameter(model[0].weight.T)
    specs = local.reinit(model)
    assert list(specs) == ["0.weight"] and model[0].weight.equal(
        local.torch.fill(specs["0.weight"])
    )


def test_a_quantised_linear_needs_a_rule(local):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch deprecates these.
        model = nn.Sequential(torch.ao.nn.quantized.dynamic.Linear(4, 4))
    with pytest.raises(ValueError, match=r"rules=\{'0._packed_params._packed_params': 'keep'"):
        local.reinit(model)


def fake():
    with torch._subclasses.FakeTensorMode():
        return torch.empty(2, 2)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (nn.UninitializedParameter, "lazy"),
        (fake, "fake"),
        (lambda: torch.eye(2).to_sparse(), "sparse"),
        (lambda: torch.empty(2, device="meta"), "meta"),
    ],
)
def test_a_tensor_without_plain_memory_is_refused_before_any_change(local, make, named):
    tensors = {"first": torch.ones(2), "odd": make()}
    with pytest.raises((TypeError, ValueError), match=f"'odd'.*{named}"):
        local.reinit(tensors, floats=spec.normal())
    assert tensors["first"].tolist() == [1, 1]


SHARDED = """
import torch, tensorwell
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, empty
from torch.testing._internal.distributed.fake_pg import FakeStore

torch.distributed.init_process_group("fake", rank=5, world_size=6, store=FakeStore())
mesh = init_device_mesh("cpu", (2, 3))
placements = {"a": [Shard(0), Shard(1)], "b": [Replicate(), Shard(0)], "c": [Shard(0), Shard(0)]}
tensors = {name: empty(9, 7, device_mesh=mesh, placements=it) for name, it in placements.items()}
tw = tensorwell.Client.in_process()
whole = {name: tw.torch.fill(it) for name, it in tw.reinit(tensors, preset="realistic").items()}
assert tensors["a"].to_local().equal(whole["a"].chunk(2)[1].chunk(3, 1)[2])
assert tensors["b"].to_local().equal(whole["b"].chunk(3)[2])
assert tensors["c"].to_local().shape == (0, 7)
assert tw.reinit(tensors) == tw.reinit(tensors, seed=0)
"""


def test_a_shard_of_a_dtensor_gets_its_slice():
    subprocess.run([sys.executable, "-c", SHARDED], check=True, timeout=120)
