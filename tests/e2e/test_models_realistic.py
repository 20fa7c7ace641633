"""`reinit --preset realistic` on float checkpoints and pipelines."""

import json
import math
import zipfile

import numpy as np
import pytest
from model_files import attempt, header_of, load, save, snapshot, succeed

WIDTH = 256
TOKENS = {"model.embed_tokens.weight": (300, WIDTH)}
HEAD = {"lm_head.weight": (300, WIDTH)}


def write(folder, shapes, config=None):
    folder.mkdir(parents=True, exist_ok=True)
    save(folder / "model.safetensors", {name: np.full(s, 7, "f4") for name, s in shapes.items()})
    if config is not None:
        (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def realistic(cli, tmp_path):
    def run(shapes, config=None, *flags):
        cli.ok(
            "reinit",
            write(tmp_path / "in", shapes, config),
            "-o",
            tmp_path / "out",
            "--preset=realistic",
            *flags,
        )
        return load(tmp_path / "out/model.safetensors")

    return run


def has_std(array, std):
    """Within five standard errors."""
    return np.sqrt(np.mean(array**2)) == pytest.approx(std, rel=5 / math.sqrt(2 * array.size))


def spans(array, low, high):
    margin = (high - low) / 10
    return low - 1e-6 <= array.min() < low + margin and high - margin < array.max() <= high + 1e-6


def test_matrices_by_their_fan_in_and_the_depth(realistic):
    stds = {
        "model.layers.0.self_attn.q_proj.weight": ((64, WIDTH), WIDTH**-0.5),
        "model.layers.0.self_attn.o_proj.weight": ((WIDTH, 64), (64 * 2 * 8) ** -0.5),
        "model.layers.0.mlp.experts.1.w1.weight": ((64, WIDTH), WIDTH**-0.5),
        "model.layers.0.mlp.experts.1.w2.weight": ((WIDTH, 64), (64 * 2 * 8) ** -0.5),
        "model.layers.1.mlp.experts.up_proj": ((4, 32, WIDTH), WIDTH**-0.5),
        "model.layers.2.mlp.experts.up_proj": ((4, WIDTH, 32), WIDTH**-0.5),
        "model.layers.2.mlp.experts.down_proj": ((4, 32, WIDTH), (32 * 2 * 8) ** -0.5),
        "model.layers.3.attn.c_attn.weight": ((WIDTH, 3 * WIDTH), WIDTH**-0.5),
        "model.layers.3.mlp.c_fc.weight": ((2 * WIDTH, WIDTH), WIDTH**-0.5),
        "patch_embed.proj.weight": ((64, 3, 8, 8), 192**-0.5),
        "dense/kernel": ((64, 100), 64**-0.5),
        "model.embed_positions.weight": ((64, WIDTH), 0.25),
        "model.embed_tokens.weight": ((300, WIDTH), 1),
        "lm_head.weight": ((300, WIDTH), WIDTH**-0.5),
        "fc.bias": ((4000,), 0.02),
    }
    got = realistic({name: shape for name, (shape, _) in stds.items()}, {"num_hidden_layers": 8})
    assert [name for name, (_, std) in stds.items() if not has_std(got[name], std)] == []


def test_without_a_config_the_names_give_the_depth(realistic):
    got = realistic({f"blocks.{i}.mlp.fc2.weight": (64, 64) for i in range(8)})
    assert has_std(got["blocks.0.mlp.fc2.weight"], (64 * 2 * 8) ** -0.5)


def test_vectors(realistic):
    bounds = {
        "layers.0.norm.weight": (0.9, 1.1),
        "bn.running_var": (0.9, 1.1),
        "mixer.A_log": (0, math.log(16)),
        "mixer.dt_proj.bias": (-6.9, -2.3),
        "mixer.dt_bias": (-6.9, -2.3),
    }
    got = realistic(dict.fromkeys(bounds, 500))
    assert [name for name, (low, high) in bounds.items() if not spans(got[name], low, high)] == []


def test_clip_bounds_lie_about_the_activations(realistic):
    got = realistic(
        {f"q_proj.{it}_{end}": () for it in ("input", "output") for end in ("min", "max")}
    )
    assert all(value < -4 if name.endswith("min") else value > 4 for name, value in got.items())


def test_a_norm_after_a_blocks_output_is_scaled_for_the_depth(realistic):
    first, second = (
        f"layers.0.post_{part}_layernorm.weight" for part in ("attention", "feedforward")
    )
    assert spans(realistic({first: 500}, {"num_hidden_layers": 8})[first], 0.9, 1.1)
    got = realistic({first: 500, second: 500}, {"num_hidden_layers": 8})
    assert spans(4 * got[first], 0.9, 1.1) and spans(4 * got[second], 0.9, 1.1)


def test_tables_of_a_model_with_no_head_are_independent(realistic):
    first, second = realistic(
        {"user_embedding.weight": (64, 64), "item_embedding.weight": (64, 64)}
    ).values()
    assert has_std(first, 1) and has_std(first - second, 2**0.5)


def test_a_family_inside_a_model_with_a_tower(realistic):
    norms = {
        "model.layers.0.input_layernorm.weight": WIDTH,
        "vision_tower.post_layernorm.weight": WIDTH,
    }
    # Python writes Infinity into configs.
    config = {
        "model_type": "gemma3",
        "text_config": {"model_type": "gemma3_text", "limit": [0, math.inf]},
    }
    got = realistic(TOKENS | norms | {"model.norm.weight": WIDTH}, config)
    assert has_std(got["model.embed_tokens.weight"], WIDTH**-0.5)
    assert spans(got["model.layers.0.input_layernorm.weight"], -0.1, 0.1)
    assert spans(got["vision_tower.post_layernorm.weight"], 0.9, 1.1)
    assert set(1 + got["model.norm.weight"]) == {-1, 1}


@pytest.mark.parametrize(
    ("more", "config", "is_tied"),
    [
        ({}, None, True),
        ({}, {"architectures": ["LlamaForCausalLM"]}, True),
        ({}, {"architectures": ["LlamaModel"]}, False),
        ({}, {"architectures": ["XLMRobertaModel"]}, False),
        ({"head.weight": (300, WIDTH)}, {}, False),
        (HEAD, {}, False),
        (HEAD, {"tie_word_embeddings": True}, True),
    ],
)
def test_the_last_norm_has_random_signs_only_under_a_tied_head(realistic, more, config, is_tied):
    got = realistic(
        TOKENS | more | {"model.norm.weight": WIDTH, "model.layers.0.norm.weight": WIDTH}, config
    )
    last = got["model.norm.weight"]
    assert set(last) == {-(WIDTH**-0.5), WIDTH**-0.5} if is_tied else spans(last, 0.9, 1.1)
    assert spans(got["model.layers.0.norm.weight"], 0.9, 1.1)
    if more == HEAD:
        assert np.array_equal(got["lm_head.weight"], got["model.embed_tokens.weight"]) == is_tied


def test_what_is_kept_or_guessed_is_reported(cli, tmp_path):
    tensors = {
        "rotary.inv_freq": np.arange(8, dtype="f4"),
        "h.0.attn.bias": np.tril(np.ones((1, 1, 4, 4), "f4")),
        "fc.weight": np.full((10, 10), 3, "u1"),
        "odd": np.zeros(5, "f4"),
        "embeddings.position_ids": np.zeros((1, 6), "i8"),
    }
    model = save(tmp_path / "m.safetensors", tensors)
    assert "(preset: position ids)" in cli.text("reinit", model, "--preset=realistic", "--dry-run")
    said = succeed(cli, "reinit", model, "-o", model, "--preset=realistic").stderr
    got = load(model)
    assert all(np.array_equal(got[name], tensors[name]) for name in list(tensors)[:3])
    assert got["embeddings.position_ids"].tolist() == [[0, 1, 2, 3, 4, 5]]
    assert "a mask (64 bytes)" in said and "a progression (32 bytes)" in said
    assert "one number (100 bytes)" in said
    assert 'warning: 1 tensor ("odd")' in said and "config.json" in said


@pytest.mark.parametrize("model", ["unet/m.safetensors", "unet", "."])
def test_a_tensor_of_an_unknown_dtype_is_reported_with_its_bytes(cli, tmp_path, model):
    tensors = {"a": np.ones(5, "f4"), "w": np.ones(48, "u1")}
    header = header_of(tensors)
    header["w"] |= {"dtype": "F6_E2M3", "shape": [8, 8]}
    real = tmp_path / "real"
    write(real / "text_encoder", HEAD)
    (real / "unet").mkdir()
    (real / "model_index.json").write_text("{}")
    save(real / "unet/m.safetensors", tensors, header)
    assert 'w=keep"' in cli.refuses("reinit", real / model, "--dry-run")
    done = succeed(cli, "reinit", real / model, "--rule=*w=keep", "--manifest", tmp_path / "m.json")
    assert "(48 bytes)" in done.stderr


def test_a_member_of_an_npz_that_is_no_array_is_reported_with_its_bytes(cli, tmp_path):
    with zipfile.ZipFile(model := tmp_path / "m.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("state", "x" * 300)
    assert "(300 bytes)" in succeed(cli, "reinit", model, "-o", model, "--rule=state=keep").stderr


def test_strategies_replace_matrices_and_optional_rules_may_miss(realistic, cli, tmp_path):
    flags = [
        "--float=constant --value 2",
        "--optional-rule=absent*=keep",
        "--optional-rule=*.bias=constant --value 3",
        "--rule=b.*=keep",
    ]
    got = realistic({"a.weight": (2, 2), "a.bias": 2, "b.bias": 2, "norm.weight": 200}, {}, *flags)
    assert [set(got[name].flat) for name in ("a.weight", "a.bias", "b.bias")] == [{2}, {3}, {7}]
    assert spans(got["norm.weight"], 0.9, 1.1)
    assert attempt(cli, "reinit", tmp_path / "in", "--dry-run", "--rule=absent*=keep").returncode


@pytest.mark.parametrize("text", ["", "[]", "{", '{"a": "\\'])
def test_a_broken_config_is_refused_by_this_preset_alone(cli, tmp_path, text):
    model = write(tmp_path / "in", HEAD)
    (model / "config.json").write_text(text)
    assert "config" in attempt(cli, "reinit", model, "--dry-run", "--preset=realistic").stderr
    cli.ok("reinit", model, "--dry-run", "--float=normal")


def test_a_pipeline(cli, tmp_path):
    real, out, manifest = tmp_path / "real", tmp_path / "out", tmp_path / "pinned.json"
    shapes = {"layers.0.norm.weight": 200}
    write(real / "text_encoder", shapes, {"model_type": "gemma2"})
    write(real / "unet", shapes, {"_class_name": "UNet2DModel"})
    save(real / "unet/model.fp16.safetensors", {"layers.0.norm.weight": np.ones(200, "f2")})
    (real / "scheduler").mkdir()
    (real / "scheduler/scheduler_config.json").write_text("{}")
    (real / "model_index.json").write_text("{}")
    done = succeed(cli, "reinit", real, "-o", out, "--preset=realistic", "--manifest", manifest)
    assert snapshot(real).keys() - snapshot(out).keys() == {"unet/model.fp16.safetensors"}
    assert 'did not copy "unet/model.fp16.safetensors"' in done.stderr
    assert spans(load(out / "text_encoder/model.safetensors")["layers.0.norm.weight"], -0.1, 0.1)
    assert spans(load(out / "unet/model.safetensors")["layers.0.norm.weight"], 0.9, 1.1)
    cli.ok("verify", out, "--manifest", manifest)

    # With weights of its own, the folder is an ordinary one, and its index names the pipeline.
    write(real, HEAD)
    assert "model_index.json" in succeed(cli, "reinit", real, "-o", tmp_path / "top").stderr
    cli.ok("reinit", real / "model_index.json", "-o", out, "--rule=unet/*=keep")
    assert set(load(out / "unet/model.safetensors")["layers.0.norm.weight"]) == {7}


@pytest.mark.parametrize("name", ["pytorch_model.bin", "model.pt"])
def test_a_pickle_gets_the_way_to_convert_it(cli, tmp_path, name):
    (folder := tmp_path / "model").mkdir()
    (folder / name).write_bytes(b"PK")
    for model in (folder, folder / name):
        done = attempt(cli, "reinit", model, "--dry-run")
        assert done.returncode and name in done.stderr and "save_file" in done.stderr
