import json

import numpy as np
import pytest

from tensorwell import ReinitWarning, spec


@pytest.fixture
def model():
    return {
        "a.weight": np.full((3, 4), 9, np.float32),
        "b.weight": np.full((3, 4), 9, np.float32, order="F"),
        "a.bias": np.full(3, 9.0),
        "steps": np.full((), 9),
        "mask": np.full(2, True),
        "phase": np.full(2, 9j),
    }


def test_a_constant_for_all_keeps_only_bools(tw, model):
    specs = tw.reinit(model, all=spec.constant())
    kept = [name for name, made in specs.items() if made is None]
    assert kept == [name for name, array in model.items() if array.any()] == ["mask"]


def test_values_are_those_of_the_command_line(tw, cli, model, tmp_path):
    np.savez(tmp_path / "in.npz", **model)
    cli(
        *("reinit", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--seed", 1),
        *("--float", "normal --std 0.02", "--int", "constant --value 3"),
        *("--rule", "*.bias=uniform --seed 0", "--rule", "b.*=keep"),
    )
    specs = tw.reinit(
        model,
        floats=spec.normal(std=0.02),
        integers=spec.constant(value=3),
        rules={"*.bias": spec.uniform(seed=0), "b.*": "keep"},
        seed=1,
    )
    with np.load(tmp_path / "out.npz") as expected:
        for name, array in model.items():
            assert np.array_equal(array, expected[name]), name
    assert np.array_equal(model["a.bias"], tw.uniform(3, dtype=float, seed=0, name="a.bias"))
    assert np.array_equal(model["a.weight"], tw.fill(specs["a.weight"]))


@pytest.mark.parametrize("same_stream", [False, True])
def test_names_key_the_streams(tw, model, same_stream):
    tw.reinit(model, all=spec.random(), same_stream=same_stream)
    assert np.array_equal(model["a.weight"], model["b.weight"]) == same_stream


def test_a_refusal_changes_nothing(tw, model):
    with pytest.raises(ValueError, match="typo"):
        tw.reinit(model, rules={"typo*": "keep"})
    with pytest.raises(ValueError, match="shape"):
        tw.reinit(model, floats=spec.normal(3))
    with pytest.raises(TypeError, match="floats must be a spec"):
        tw.reinit(model, floats="normal")
    with pytest.raises(TypeError, match=r"'odd'.*list"):
        tw.reinit({**model, "odd": [1.0]})
    model["steps"].flags.writeable = False
    with pytest.raises(ValueError, match="'steps' is read-only"):
        tw.reinit(model, all=spec.constant())
    assert all(array.all() for array in model.values())


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        ({"head[0].*": "keep"}, 9),
        ({"head[0].*": spec.constant(value=2)}, 2),
        ({"head*": "keep", "*": spec.constant(value=2)}, 9),
        ({"emb.*": spec.constant(value=2), "head*": "keep"}, 2),
    ],
)
def test_the_first_rule_for_any_name_of_a_tied_tensor_decides(tw, rules, value):
    tied = np.full(3, 9.0)
    specs = tw.reinit({"emb.weight": tied, "head[0].weight": tied}, rules=rules)
    assert list(specs) == ["emb.weight"]
    assert tied.tolist() == [value] * 3


def test_the_realistic_preset_is_that_of_the_command_line(tw, cli, tmp_path):
    shapes = {"embed_tokens.weight": (9, 4), "norm.weight": 4, "layers.0.o_proj.weight": (4, 4)}
    model = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    config = {"model_type": "gemma", "num_hidden_layers": 5}
    np.savez(tmp_path / "in.npz", **model)
    (tmp_path / "config.json").write_text(json.dumps(config))
    cli("reinit", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--preset=realistic")
    tw.reinit(model, preset="realistic", config=config, optional_rules={"absent": "keep"}, seed=0)
    with np.load(tmp_path / "out.npz") as expected:
        assert all(np.array_equal(array, expected[name]) for name, array in model.items())


def test_the_realistic_preset_says_what_it_keeps(tw):
    with pytest.warns(ReinitWarning, match="'inv_freq': kept, 32 bytes"):
        assert tw.reinit({"inv_freq": np.ones(4)}, preset="realistic") == {"inv_freq": None}


def test_views_of_one_array_are_tied_or_named(tw):
    whole = np.zeros((4, 6))
    assert list(tw.reinit({"a": whole, "b": whole.T, "c": whole.ravel()})) == ["a"]
    assert len(tw.reinit({"even": whole[:, ::2], "odd": whole[:, 1::2]})) == 2
    assert len(tw.reinit({"top": whole[:2], "bottom": whole[2:]})) == 2
    with pytest.warns(ReinitWarning, match="'qkv', 'k': they share"):
        tw.reinit({"qkv": whole, "k": whole[1:2]})
