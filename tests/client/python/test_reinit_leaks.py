"""No learned value survives `reinit` of a mapping or a module."""

import re

import numpy as np
import pytest

from tensorwell import spec

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::tensorwell.ReinitWarning")

PLANS = [{}, {"floats": spec.normal()}, {"all": spec.constant(value=1)}]
NAMES = ["weight", "bias", "odd", "codes", "mask", "window", "freqs", "inv_freq", "position_ids"]
DTYPES = [
    *("float64", "float32", "float16", "bfloat16", "complex64", "complex128"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn_x2"),
    *("int64", "int32", "int16", "int8", "uint8"),
]


def noise(rng, dtype):
    data = torch.frombuffer(bytearray(rng.bytes(256 * dtype.itemsize)), dtype=torch.uint8)
    return data.view(dtype).reshape(16, 16)


def raw(tensor):
    return tensor.detach().view(torch.uint8).numpy().tobytes()


def as_module(tensors):
    model = torch.nn.Module()
    for dtype in DTYPES:
        model.add_module(dtype + "_", layer := torch.nn.Module())
        for i, leaf in enumerate(NAMES):
            tensor = tensors[f"{dtype}_.{leaf}"]
            if i % 2:
                layer.register_buffer(leaf, tensor)
            else:
                layer.register_parameter(leaf, torch.nn.Parameter(tensor, requires_grad=False))
    return model


@pytest.mark.parametrize("plan", PLANS, ids=",".join)
@pytest.mark.parametrize("wrap", [dict, as_module])
def test_every_tensor_is_replaced_or_nothing_is(tw, wrap, plan):
    rng = np.random.default_rng(0)
    tensors = {f"{d}_.{leaf}": noise(rng, getattr(torch, d)) for d in DTYPES for leaf in NAMES}
    before = {name: raw(tensor) for name, tensor in tensors.items()}
    try:
        tw.reinit(wrap(tensors), **plan)
    except ValueError as error:
        assert {name: raw(tensor) for name, tensor in tensors.items()} == before
        advice = re.findall(r"'([^']+)': spec.constant\(value=(\d)\)", str(error))
        rules = {pattern: spec.constant(value=int(value)) for pattern, value in advice}
        tw.reinit(wrap(tensors), rules=rules, **plan)
    assert [name for name, tensor in tensors.items() if before[name][:24] in raw(tensor)] == []


class Secretive(torch.nn.Linear):
    def get_extra_state(self):
        return {"average": [self.average]}

    def _save_to_state_dict(self, destination, prefix, keep_vars):
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination[prefix + "weight"] = self.weight.detach().half()
        del destination[prefix + "bias"]


def test_what_a_state_copies_drops_or_wraps(local):
    model = Secretive(8, 8)
    model.average = torch.randn(8)
    before = [raw(parameter) for parameter in model.parameters()]
    with pytest.raises(ValueError, match="'_extra_state': 'keep'"):
        local.reinit(model)
    local.reinit(model, rules={"_extra_state": "keep"})
    assert not {raw(parameter) for parameter in model.parameters()} & set(before)


def test_tables_stay_and_no_value_goes_to_a_server(remote, monkeypatch):
    from tensorwell._models import planning

    engines, plan = [], planning.plan
    monkeypatch.setattr(
        planning, "plan", lambda to, request: engines.append(to) or plan(to, request)
    )
    tables = {
        "window": torch.hann_window(400),
        "blackman.window": torch.blackman_window(512).half(),
    }
    assert remote.reinit(tables) == dict.fromkeys(tables)
    assert engines and remote._session.transport not in engines
