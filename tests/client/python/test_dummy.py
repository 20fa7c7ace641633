"""`python -m tensorwell dummy`, through the real transformers."""

import json

import pytest

from tensorwell.__main__ import main

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MANIFEST = "tensorwell-manifest.json"
LLAMA = "LlamaForCausalLM"
SIZES = {"hidden_size": 256, "intermediate_size": 64, "num_hidden_layers": 3, "vocab_size": 99}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "torch_dtype": "float16"}
SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
EXPERTS = {"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
EXPERTS |= {"n_group": 1, "topk_group": 1, "first_k_dense_replace": 3, "num_hidden_layers": 5}
EXPERTS |= {"q_lora_rank": 32, "kv_lora_rank": 32, "num_key_value_heads": 4}
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "image_size": 28}
TOWER |= {"num_attention_heads": 2, "patch_size": 14}
GEMMA = {"text_config": SIZES | {"head_dim": 16}, "vision_config": TOWER, "mm_tokens_per_image": 4}
UP = "model.layers.0.mlp.up_proj."


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def dummy(source, out):
    """Runs the command on a config of the class `name`, and returns its exit status."""

    def run(*flags, name=LLAMA, sizes=SIZES, **config):
        model_type = getattr(transformers, name).config_class.model_type
        config = {"model_type": model_type, "architectures": [name]} | sizes | config
        (source / "config.json").write_text(json.dumps(config))
        return main(["dummy", str(source), "-o", str(out), *flags])

    return run


def header_of(path):
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    return {name: it for name, it in header.items() if name != "__metadata__"}, content[end:]


def stored(folder):
    """The dtype, shape and bytes of each tensor."""
    return {
        name: (it["dtype"], it["shape"], data[slice(*it["data_offsets"])])
        for header, data in map(header_of, folder.glob("*.safetensors"))
        for name, it in header.items()
    }


def layout(folder, prefix=""):
    found = stored(folder).items()
    return {name.removeprefix(prefix): it[:2] for name, it in found if name.startswith(prefix)}


def config_in(folder, name="config.json"):
    return json.loads((folder / name).read_text())


def generating(folder):
    model_class = getattr(transformers, config_in(folder)["architectures"][0])
    model, problems = model_class.from_pretrained(folder, output_loading_info=True)
    assert not any(problems.values())
    made = model.generate(torch.arange(3, 11)[None], min_new_tokens=2, max_new_tokens=2)
    assert made.shape == (1, 10)
    return model


def test_shards_config_and_manifest(dummy, cli, source, out, tmp_path):
    (source / "tokenizer.json").write_text("{}")
    assert dummy("--layers=2", "--dtype=float32", "--max-shard-size=2MB") == 0
    assert config_in(out) == config_in(source) | {"num_hidden_layers": 2, "torch_dtype": "float32"}
    assert len(list(out.glob("*-of-00002.safetensors"))) == 2 and (out / "tokenizer.json").exists()
    weight = generating(out).get_parameter(UP + "weight")
    assert weight.std().item() == pytest.approx(1 / 16, rel=0.03)
    cli("make", out / MANIFEST, "-o", tmp_path / "again")
    assert stored(tmp_path / "again") == stored(out)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("Gemma3ForConditionalGeneration", GEMMA),
        ("DeepseekV3ForCausalLM", SIZES | EXPERTS),
        (
            "T5ForConditionalGeneration",
            {"d_model": 32, "d_ff": 32, "num_layers": 1, "vocab_size": 9},
        ),
    ],
)
def test_the_tensors_are_those_that_the_library_saves(dummy, out, tmp_path, name, sizes):
    assert dummy("--dtype=float16", name=name, sizes=sizes) == 0
    model_class = getattr(transformers, name)
    model_class(model_class.config_class(**sizes)).save_pretrained(tmp_path / "new")
    loaded = model_class.from_pretrained(tmp_path / "new", dtype=torch.float16)
    loaded.save_pretrained(tmp_path / "saved")
    assert layout(out).keys() == layout(tmp_path / "new").keys()
    assert sorted(layout(out).values()) == sorted(layout(tmp_path / "saved").values())


def test_a_config_of_version_4_gets_that_versions_layout(dummy, out):
    name, old = "Gemma3ForConditionalGeneration", {"transformers_version": "4.50.0"}
    assert dummy(name=name, sizes=GEMMA | old) == 0
    assert "vision_tower.vision_model.post_layernorm.weight" in layout(out)
    generating(out)


def test_stacked_experts_of_version_4_are_transposed(dummy, out):
    text = SIZES | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    text |= {"rope_scaling": {"rope_type": "default", "mrope_section": [16, 8, 8]}}
    sizes = {"text_config": text, "vision_config": {"depth": 1, "hidden_size": 32, "num_heads": 2}}
    sizes["vision_config"] |= {"deepstack_visual_indexes": [], "intermediate_size": 32}
    name = "Qwen3VLMoeForConditionalGeneration"
    assert dummy(name=name, sizes=sizes, transformers_version="4.57.0") == 0
    experts = layout(out, "model.language_model.layers.0.mlp.experts.")
    assert (experts["gate_up_proj"][1], experts["down_proj"][1]) == ([4, 256, 64], [4, 32, 256])
    generating(out)


@pytest.mark.parametrize(
    ("name", "config", "words"),
    [
        ("DeepseekV3ForCausalLM", EXPERTS, ["0.mlp.up_proj", "1.mlp.experts"]),
        ("Lfm2ForCausalLM", {"full_attn_idxs": [2]}, ["0.conv", "1.self_attn"]),
        (
            "Qwen3NextForCausalLM",
            {"num_hidden_layers": 8, "num_experts": 4, "num_experts_per_tok": 2},
            ["0.linear_attn", "1.self_attn"],
        ),
    ],
)
def test_a_cut_keeps_each_kind_of_layer(dummy, out, capsys, name, config, words):
    assert dummy("--layers=1", name=name, **config) == 1
    assert "the least is 2" in capsys.readouterr().err and not out.exists()
    assert dummy("--layers=2", name=name, **config) == 0
    assert all(layout(out, "model.layers." + word) for word in words)
    generating(out)


@pytest.mark.parametrize(("layers", "kinds"), [(1, "g"), (3, "glg"), (6, "glglgl")])
def test_the_lists_of_a_config_follow_its_layers(dummy, out, layers, kinds):
    sizes = {"hidden_size": 32, "num_layers": 4, "attention_types": [[["global", "local"], 2]]}
    assert dummy(f"--layers={layers}", name="GPTNeoForCausalLM", sizes=sizes) == 0
    assert "".join(kind[0] for kind in generating(out).config.attention_layers) == kinds


def test_a_cut_renumbers_the_skip_list_and_announces_no_prediction_layer(dummy, out):
    skipped = ["model.layers.1*", "model.layers.3.self_attn"]
    settings = {"quant_method": "fp8", "modules_to_not_convert": skipped}
    config = EXPERTS | {"quantization_config": settings, "num_nextn_predict_layers": 1}
    assert dummy("--layers=2", name="DeepseekV3ForCausalLM", **config) == 0
    dtypes = layout(out, "model.layers.1.")
    assert dtypes["self_attn.o_proj.weight"][0] == "F16"
    assert dtypes["mlp.experts.0.up_proj.weight"][0] == "F8_E4M3"
    assert config_in(out)["num_nextn_predict_layers"] == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("MixtralForCausalLM", ["experts.3."]),
        ("JambaForCausalLM", ["mamba", "self_attn", "experts"]),
        ("Gemma3ForConditionalGeneration", ["vision_tower", "layers.1."]),
    ],
)
def test_a_tiny_model_of_a_default_config(dummy, source, out, name, words):
    (source / "generation_config.json").write_text('{"eos_token_id": [2, 31000]}')
    assert dummy("--tiny", name=name, sizes={}) == 0
    tensors = stored(out)
    assert sum(len(it[2]) for it in tensors.values()) < 32 << 20
    assert all(any(word in name for name in tensors) for word in words)
    model = generating(out)
    tiny, full = model.config.get_text_config(), type(model.config)().get_text_config()
    ratios = (it.num_attention_heads / it.num_key_value_heads for it in (tiny, full))
    assert len(set(ratios)) == 1
    assert max(model.generation_config.eos_token_id) < tiny.vocab_size < 4096


def test_a_tiny_model_fits_its_tokenizer_and_its_blocks(dummy, source, out):
    (source / "tokenizer.json").write_text("{}")
    settings = {"quant_method": "gptq", "bits": 4, "group_size": 128}
    assert dummy("--tiny", sizes={"intermediate_size": 11000}, quantization_config=settings) == 0
    config = config_in(out)
    assert config["hidden_size"] % 128 == config["intermediate_size"] % 128 == 0
    assert layout(out)["lm_head.weight"][1] == [32000, 128] and UP + "qweight" in layout(out)


def test_a_tiny_model_that_does_not_run_is_not_written(dummy, out, capsys):
    assert dummy("--tiny", num_key_value_heads=3) == 1
    assert "cannot run the tiny model" in capsys.readouterr().err and not out.exists()


def test_a_models_own_code_runs_only_if_it_is_trusted(dummy, source, tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", tmp_path / "cache")
    (source / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    code = {"auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own." + LLAMA}}
    assert dummy("--tiny", **code) == 0 and dummy(model_type="own", **code) == 1
    assert not (tmp_path / "ran").exists()
    dummy("--trust-remote-code", **code)
    assert (tmp_path / "ran").exists()


def list_in_index(folder, names):
    index = {"weight_map": dict.fromkeys(names, "model.safetensors")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))


def list_in_header(folder, tensors):
    header = {name: {"dtype": it[0], "shape": it[1]} for name, it in tensors.items()}
    (folder / "model.safetensors.json").write_text(json.dumps(header))


@pytest.mark.parametrize("write", [list_in_index, list_in_header])
def test_the_real_checkpoints_listing_decides(dummy, source, out, write):
    config = EXPERTS | {"quantization_config": {"quant_method": "fp8"}}
    config |= {"name": "DeepseekV3ForCausalLM", "num_nextn_predict_layers": 1}
    assert dummy(**config) == 0
    # One layer is not quantised, a cache has a scale, and a prediction layer follows the last.
    real = layout(out) | {UP + "weight": ("F16", [64, 256])}
    del real[UP + "weight_scale"]
    real["model.layers.0.self_attn.k_scale"] = ("F32", [])
    real |= {"model.layers.5." + name: it for name, it in layout(out, "model.layers.4.").items()}
    real["model.layers.5.eh_proj.weight"] = ("F16", [256, 512])
    write(source, real)
    assert dummy(**config) == 0
    assert layout(out) == real and config_in(out)["num_nextn_predict_layers"] == 1
    for flag in "--layers=2", "--tiny":
        assert dummy(flag, **config) == 0
        assert layout(out, UP).keys() == {"weight"} and layout(out, "model.layers.1.mlp.experts")
        assert layout(out, "model.layers.0.self_attn.k_scale") and not layout(out, "model.layers.2")


def test_an_index_may_have_experts_stacked(dummy, source, out):
    config = EXPERTS | {"name": "DeepseekV3ForCausalLM", "num_hidden_layers": 4}
    config["num_nextn_predict_layers"] = 1
    assert dummy(**config) == 0
    names = generating(out).state_dict().keys()
    list_in_index(source, names)
    assert dummy(**config) == 0
    assert layout(out).keys() == names and config_in(out)["num_nextn_predict_layers"] == 0
    generating(out)


def test_headers_give_spellings_and_dtypes(dummy, source, out, capsys):
    config = {"name": "GPT2LMHeadModel", "sizes": {"n_embd": 24, "n_layer": 1, "vocab_size": 9}}
    assert dummy(**config) == 0
    real = {name: ("BF16", it[1]) for name, it in layout(out, "transformer.").items()}
    list_in_header(source, real | {"h.0.attn.bias": ("F32", [1, 1, 9, 9])})
    assert dummy(**config) == 0
    assert layout(out) == real and "left out 'h.0.attn.bias'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("write", "name", "entry"),
    [
        (list_in_index, UP + "weight", None),
        (list_in_index, "model.mystery.weight", ()),
        (list_in_header, UP + "weight", ("F16", [65, 256])),
    ],
)
def test_a_listing_that_does_not_fit_is_refused(dummy, source, out, capsys, write, name, entry):
    assert dummy() == 0
    write(source, {key: it for key, it in (layout(out) | {name: entry}).items() if it is not None})
    assert dummy() == 1 and repr(name) in capsys.readouterr().err


def test_a_dummy_is_no_listing_for_the_next(dummy, out):
    assert dummy() == 0
    (out / "config.json").write_text(json.dumps(config_in(out) | {"vocab_size": 7}))
    assert main(["dummy", str(out), "-o", str(out)]) == 0
    assert layout(out)["lm_head.weight"][1] == [7, 256]


def test_a_second_run_replaces_the_first_unless_shards_would_mix(dummy, capfd):
    assert dummy() == dummy("--seed=1", "--layers=1") == 0
    assert dummy("--max-shard-size=1KB") == 2 and "model.safetensors" in capfd.readouterr().err


@pytest.mark.parametrize("real", ["config", "pickle", "weights", "weights beside a manifest"])
def test_no_file_of_a_real_model_is_lost(dummy, out, real):
    assert dummy() == 0
    weights = out / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"real")
    if real != "weights beside a manifest":
        (out / MANIFEST).unlink()
    if real == "config":
        weights.unlink()
    if real == "pickle":
        weights.rename(out / "pytorch_model.bin")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert dummy("--layers=1") == 2
    assert before == {path: path.read_bytes() for path in out.iterdir()}


def test_a_dummy_beside_its_config_does_not_let_the_next_change_that(dummy, source, capfd):
    assert dummy("-o", str(source)) == 0
    before = {path: path.read_bytes() for path in source.iterdir()}
    assert dummy("-o", str(source), "--layers=1") == 2 and "is an input" in capfd.readouterr().err
    assert before == {path: path.read_bytes() for path in source.iterdir()}


def test_a_configs_words_cannot_act_on_the_terminal(dummy, capfd):
    assert dummy(architectures=["\x1b[2J"]) == 1
    assert "no model \\x1b[2J" in capfd.readouterr().err


def compressed(format, **weights):
    group = {"targets": ["Linear"], "weights": weights}
    return {
        "quant_method": "compressed-tensors",
        "format": format,
        "ignore": ["re:.*head"],
        "config_groups": {"0": group},
    }


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        (
            {"quant_method": "gptq"},
            {
                "qweight": ("I32", [32, 64]),
                "qzeros": ("I32", [2, 8]),
                "scales": ("F16", [2, 64]),
                "g_idx": ("I32", [256]),
            },
        ),
        (
            {"quant_method": "awq"},
            {"qweight": ("I32", [256, 8]), "qzeros": ("I32", [2, 8]), "scales": ("F16", [2, 64])},
        ),
        (
            {"quant_method": "fp8", "weight_block_size": [128, 128]},
            {"weight": ("F8_E4M3", [64, 256]), "weight_scale_inv": ("F32", [1, 2])},
        ),
        (
            {"quant_method": "fp8", "activation_scheme": "static"},
            {
                "weight": ("F8_E4M3", [64, 256]),
                "weight_scale": ("F32", []),
                "input_scale": ("F32", []),
            },
        ),
        (
            compressed("pack-quantized", num_bits=4, group_size=128),
            {
                "weight_packed": ("I32", [64, 32]),
                "weight_scale": ("F16", [64, 2]),
                "weight_shape": ("I64", [2]),
            },
        ),
        (
            compressed("mxfp4-pack-quantized", num_bits=4, type="float", group_size=32),
            {"weight_packed": ("U8", [64, 128]), "weight_scale": ("U8", [64, 8])},
        ),
    ],
)
def test_a_quantised_config(dummy, out, settings, parts):
    assert dummy(quantization_config=settings) == 0
    tensors = stored(out)
    layer = {name.removeprefix(UP): it for name, it in tensors.items() if name.startswith(UP)}
    assert {leaf: it[:2] for leaf, it in layer.items()} == parts
    assert all(any(it[2]) for it in layer.values()) and tensors["lm_head.weight"][0] == "F16"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"quant_method": "hqq"}, "hqq"),
        ({"quant_method": "gptq", "bits": 3}, "not 3"),
        ({"quant_method": "awq", "version": "gemv"}, "gemv"),
        ({"load_in_4bit": True}, "no quant_method"),
        ({"quant_method": "gptq", "bits": "4"}, "bits must be a whole number"),
        ({"quant_method": "gptq", "group_size": None}, "group_size must be"),
        ({"quant_method": "gptq", "sym": True, "dynamic": {".*": {"sym": False}}}, 'not "sym"'),
        ({"quant_method": "fp8", "weight_block_size": 128}, "weight_block_size must be a list"),
        ({"quant_method": "fp8", "modules_to_not_convert": "mlp"}, "convert must be a list"),
        ({"quant_method": "gptq", "dynamic": {"(": {}}}, "no expression"),
        ({"quant_method": "mxfp4"}, "covers no layer"),
        ({"quant_method": "compressed-tensors"}, "config_groups"),
    ],
)
def test_a_scheme_that_cannot_be_written(dummy, out, capsys, settings, named):
    assert dummy(quantization_config=settings) == 1
    assert named in capsys.readouterr().err and not out.exists()


def test_gptqs_settings_for_single_modules(dummy, out):
    dynamic = {r"-:.*\.1\.": {}, r"+:.*\.[12]\.": {"bits": 8, "group_size": 64}}
    assert dummy(quantization_config={"quant_method": "gptq", "dynamic": dynamic}) == 0
    shapes = {name: it[1] for name, it in stored(out).items()}
    plain, excluded, changed = (UP.replace("0", layer) for layer in "012")
    assert (shapes[plain + "qweight"], shapes[plain + "scales"]) == ([32, 64], [2, 64])
    assert (shapes[changed + "qweight"], shapes[changed + "scales"]) == ([64, 64], [4, 64])
    assert shapes[excluded + "weight"] == [64, 256]


def test_modelopts_side_file(dummy, source, out):
    algorithms = {UP[:-1]: "FP8", "model.layers.2.mlp": "NVFP4", "lm_head": "W4A16_NVFP4"}
    layers = {name: {"quant_algo": it} for name, it in algorithms.items()}
    settings = {"quant_algo": "MIXED_PRECISION", "kv_cache_quant_algo": "FP8"}
    side_file = {"quantization": settings | {"quantized_layers": layers}}
    (source / "hf_quant_config.json").write_text(json.dumps(side_file))
    assert dummy() == 0
    assert config_in(out, "hf_quant_config.json") == side_file
    assert layout(out, UP).keys() == {"weight", "weight_scale", "input_scale"}
    assert layout(out, "lm_head.").keys() == {"weight", "weight_scale", "weight_scale_2"}
    tensors = layout(out, "model.layers.")
    dtypes = [tensors[f"{number}.mlp.up_proj.weight"][0] for number in range(3)]
    assert dtypes == ["F8_E4M3", "F16", "U8"]
    assert tensors["1.self_attn.k_proj.k_scale"] == tensors["1.self_attn.v_proj.v_scale"]


def test_the_cache_of_compressed_tensors(dummy, out):
    settings = compressed("float-quantized", type="float") | {"kv_cache_scheme": {"num_bits": 8}}
    assert dummy(quantization_config=settings) == 0
    attention = layout(out, "model.layers.2.self_attn.")
    assert attention["k_scale"] == attention["v_scale"] == ("F16", [1])


@pytest.mark.parametrize("entry", ["vision_tower", "model.vision_tower", "re:model.vision.*"])
def test_a_skip_list_in_either_spelling(dummy, out, entry):
    settings = {"quant_method": "fp8", "ignored_layers": [entry]}
    name = "Gemma3ForConditionalGeneration"
    assert dummy(name=name, sizes=GEMMA, quantization_config=settings) == 0
    quantised = {name.split(".")[0] for name, it in layout(out).items() if it[0] == "F8_E4M3"}
    assert quantised == {"language_model"}


def test_a_module_that_the_model_keeps_in_float32_is_not_quantised(dummy, out):
    sizes = {"d_model": 32, "d_ff": 32, "num_layers": 1, "torch_dtype": "float16"}
    name = "T5ForConditionalGeneration"
    assert dummy(name=name, sizes=sizes, quantization_config={"quant_method": "fp8"}) == 0
    dense = layout(out, "encoder.block.0.layer.1.DenseReluDense.")
    assert (dense["wi.weight"][0], dense["wo.weight"][0]) == ("F8_E4M3", "F32")


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        (
            compressed("pack-quantized", num_bits=4, group_size=32),
            {"3.up_proj.weight_packed": [64, 32], "3.down_proj.weight_scale": [256, 2]},
        ),
        (
            {"quant_method": "modelopt", "quant_algo": "NVFP4"},
            {
                "gate_up_proj": [4, 128, 128],
                "down_proj_weight_scale": [4, 4, 256],
                "down_proj_weight_scale_2": [],
                "down_proj_input_scale": [],
            },
        ),
    ],
)
def test_stacked_experts(dummy, out, settings, parts):
    config = {"num_local_experts": 4, "intermediate_size_mlp": 64, "num_hidden_layers": 1}
    assert dummy(name="Llama4ForCausalLM", quantization_config=settings, **config) == 0
    experts = layout(out, "model.layers.0.feed_forward.experts.")
    assert {name: experts[name][1] for name in parts} == parts
    # Both read the model's width, so their weights are of one size.
    tensors, layer = stored(out), "model.layers.0."
    assert tensors.get(layer + "feed_forward.experts.gate_up_proj_weight_scale_2") == tensors.get(
        layer + "self_attn.q_proj.weight_scale_2"
    )
