"""The compiled module changes nothing but the time: it is compared with the client without it."""

import gc
import os
import random
import signal
import sys
import threading
import warnings

import numpy as np
import pytest

import tensorwell
from tensorwell._base import api
from tensorwell._transports import direct

# Arguments of every strategy that takes no operand.
STRATEGIES = {
    "random": {},
    "uniform": {"low": -2, "high": 3.5, "inclusive": True},
    "normal": {"mean": 1, "std": 2.0},
    "bernoulli": {"p": 0.25},
    "constant": {"value": -0.0},
    "range": {"low": 1, "high": 9},
    "fixed_sum": {"sum": 100, "max": 50, "per_row": True},
    "sparse_lengths": {"total": 99, "allow_empty": True},
    "sparse_offsets": {"total": 99},
    "synthetic": {"max": 99, "reuse": 0.5, "window": 3},
    "sparse_segments": {"max_segment": 9},
    "truncated_normal": {"low": -1, "high": 1},
    "log_uniform": {"low": 1, "high": 9},
    "categorical": {"weights": [1, 2.5, 0]},
    "zipf": {"n": 99, "shuffle": True, "shuffle_seed": 2**64 - 1},
    "variance_scaling": {"fan": "avg", "uniform": True},
    "permutation": {"n": 99},
    "matrix": {"kind": "low_rank", "rank": 2},
    "exponential": {"scale": 2},
    "log_normal": {"std": 0.5},
    "gumbel": {"loc": -1},
    "student_t": {"df": 3},
    "gamma": {"alpha": 0.5},
    "beta": {"alpha": 1, "beta": 2},
    "poisson": {"rate": 4},
}
ODD_VALUES = [
    *(None, True, 0, -1, 3, 0.5, -0.0, float("nan"), float("inf"), 2**53 + 1, 2**63, 2**64),
    *(10**400, np.float32(0.5), np.float64(2), np.int8(2), np.array(3), np.full(3, 0.5), 1j),
    *("", "IN", "spd", "float16", "\udc80", "é", b"3", (), (2, 0), [3, 1], [1.5], [[1]], {}, {3}),
    *(float, np.dtype(">f4"), np.int8),
]


def outcome(call, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = np.asarray(call(*arguments, **keywords))
        except (TypeError, ValueError) as error:
            return type(error), str(error)
    return result.dtype, result.shape, result.tobytes(), [str(it.message) for it in caught]


@pytest.fixture
def usual_calls(monkeypatch):
    """A list with an item for each call that did not go through the compiled module."""
    calls = []
    monkeypatch.setattr(direct.Engine, "start_call", lambda it: calls.append(it) or direct.Call(it))
    return calls


def test_one_client_has_it_and_the_other_has_not(local, uncompiled):
    assert local._session.try_call and not uncompiled._session.try_call


@pytest.mark.parametrize("dtype", [None, "float64", np.int32])
@pytest.mark.parametrize("name", STRATEGIES)
def test_every_plain_call_takes_it_and_gives_the_same(local, uncompiled, usual_calls, name, dtype):
    shape = 9 if name.startswith("sparse") else (4, 4)
    arguments = {"seed": 2**64 - 1, "name": "é", "dtype": dtype, **STRATEGIES[name]}
    expected = outcome(getattr(uncompiled, name), shape, **arguments)
    usual_calls.clear()
    assert outcome(getattr(local, name), shape, **arguments) == expected
    assert not usual_calls or (dtype and expected[0] is ValueError)


def test_the_list_above_is_whole():
    strategies = api.TensorSpec.DESCRIPTOR.oneofs_by_name["strategy"].fields
    plain = {
        it.name for it in strategies if not any(f.message_type for f in it.message_type.fields)
    }
    assert plain <= STRATEGIES.keys()


@pytest.mark.parametrize("name", STRATEGIES)
def test_odd_arguments_give_the_same_tensor_or_error(local, uncompiled, name):
    usual = {"shape": (3, 3), "seed": 1, "name": "x", "dtype": None, **STRATEGIES[name]}
    for key in [*usual, "specials", "out", "device", "normal", "unknown"]:
        for value in ODD_VALUES:
            if key == "out" and isinstance(value, np.ndarray):
                continue
            arguments = usual | {key: value}
            ours, theirs = (outcome(getattr(tw, name), **arguments) for tw in (local, uncompiled))
            assert ours == theirs, (key, value)


def test_an_operand_or_an_out_does_not_change_a_later_default(local):
    local.bernoulli(p=np.full(3, 0.5)), local.bernoulli(out=np.empty(3, "i1"))
    local.fixed_sum(3, 1.0), local.integers(3, 0, 9)
    assert local.bernoulli(3).dtype == local.uniform(3).dtype == "float32"
    assert local.fixed_sum(3, 1).dtype == "int64"


def test_determinants_are_the_same(local, uncompiled, usual_calls):
    choose = random.Random(0).choice
    numbers = np.random.default_rng(0)
    for _ in range(300):
        order = choose([0, 1, 4, 14])
        shape = (*choose([(), (), (0,), (2, 3)]), order, choose([order] * 5 + [3]))
        matrices = (numbers.normal(size=shape) * choose([1, 9, 1e200])).astype(float)
        if abs(matrices).max(initial=0) < 100:
            matrices = matrices.astype(choose(["f8", "f4", ">f8", "i1", "?", "c16"]))
        matrices = choose([matrices, matrices.swapaxes(-1, -2), matrices[..., ::-1], matrices * 0])
        exact = choose([None, None, False, True])
        for name in ("det", "slogdet"):
            ours, theirs = (
                outcome(getattr(tw, name), matrices, exact=exact) for tw in (local, uncompiled)
            )
            assert ours == theirs
    usual_calls.clear()
    assert type(local.det(np.eye(4))) is np.float64 and not usual_calls


def test_pytorchs_calls_take_it_and_give_the_same(local, uncompiled, usual_calls):
    torch = pytest.importorskip("torch")

    def draws(t):
        torch.manual_seed(0)
        return t.randn(3, 2), t.rand(5, dtype=torch.bfloat16), t.randint(9, (4,)), t.randperm(9)

    ours = draws(local.torch)
    assert not usual_calls
    assert all(map(torch.equal, ours, draws(uncompiled.torch)))


def slow_call(tw):
    tw.matrix((40, 1024, 1024), "orthogonal", dtype="float16")


def test_a_timeout_and_ctrl_c_end_its_call(local, usual_calls):
    local.normal(dtype="float16")
    usual_calls.clear()
    with pytest.raises(TimeoutError, match=r"0\.07 s"):
        slow_call(tensorwell.Client.in_process(timeout=0.07))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        slow_call(local)
    assert not usual_calls and local.range(2).tolist() == [0, 1]


def test_it_keeps_no_object(local):
    def calls():
        for _ in range(2000):
            local.normal((2, 2), name="x"), local.det(np.eye(2)), local.normal(2, seed=np.int8(1))
        gc.collect()
        return sys.getallocatedblocks()

    assert abs(calls() - calls()) < 500
