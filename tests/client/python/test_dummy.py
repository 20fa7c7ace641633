"""`python -m tensorwell dummy`, with a stand-in for the library that lists a model's tensors.

scripts/proofs/realistic_models.py and quantized_models.py run it with the real ones.
"""

import json
import sys
import types

import numpy as np
import pytest

from tensorwell.__main__ import main
from tensorwell._dummy.tensors import Tensor

MANIFEST = "tensorwell-manifest.json"
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 3,
    "layer_types": ["a", "b", "c"],
    "torch_dtype": "float16",
}
UP = "model.layers.0.mlp.up_proj."
TABLE = np.arange(4, dtype="f4")


class Skeleton:
    file_stem = "model"

    def __init__(self, folder, config, dtype, trust_remote_code):
        self.layers, self.dtype = config["num_hidden_layers"], dtype

    def tensors(self):
        matrix = Tensor(self.dtype, (64, 256), "linear")
        return {
            **{f"model.layers.{i}.mlp.up_proj.weight": matrix for i in range(self.layers)},
            "rotary.inv_freq": Tensor("float32", (4,)),
            "lm_head.weight": matrix._replace(layer="head"),
        }

    def tables(self, names):
        return dict.fromkeys(names, TABLE)


@pytest.fixture
def dummy(tmp_path, monkeypatch):
    """Runs the command, and returns its exit status."""
    monkeypatch.setitem(
        sys.modules, "tensorwell._dummy.skeleton", types.SimpleNamespace(Skeleton=Skeleton)
    )

    def run(*flags, **config):
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in/config.json").write_text(json.dumps(CONFIG | config))
        (tmp_path / "in/tokenizer.json").write_text("{}")
        return main(["dummy", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *flags])

    return run


def stored(folder):
    """The dtype, shape and bytes of each tensor that the index lists."""
    tensors = {}
    for name, shard in json.loads((folder / "model.safetensors.index.json").read_text())[
        "weight_map"
    ].items():
        content = (folder / shard).read_bytes()
        end = 8 + int.from_bytes(content[:8], "little")
        entry = json.loads(content[8:end])[name]
        tensors[name] = entry["dtype"], entry["shape"], content[end:][slice(*entry["data_offsets"])]
    return tensors


def test_shards_config_tables_and_manifest(dummy, cli, tmp_path):
    assert dummy("--layers=2", "--dtype=float32", "--max-shard-size=129KiB") == 0
    out = tmp_path / "out"
    changes = {"num_hidden_layers": 2, "layer_types": ["a", "b"], "torch_dtype": "float32"}
    assert json.loads((out / "config.json").read_text()) == CONFIG | changes
    assert len(list(out.glob("*-of-00002.safetensors"))) == 2 and (out / "tokenizer.json").exists()
    tensors = stored(out)
    assert len(tensors) == 4 and tensors["rotary.inv_freq"][2] == TABLE.tobytes()
    assert np.frombuffer(tensors[UP + "weight"][2], "f4").std() == pytest.approx(1 / 16, rel=0.03)
    cli("make", out / MANIFEST, "-o", tmp_path / "again")
    assert stored(tmp_path / "again") == tensors


def test_a_second_run_replaces_the_first_unless_shards_would_mix(dummy, capfd):
    assert dummy() == dummy("--seed=1", "--layers=1") == 0
    assert dummy("--max-shard-size=1KB") == 2 and "model.safetensors" in capfd.readouterr().err


@pytest.mark.parametrize("real", ["config", "pickle", "weights", "weights beside a manifest"])
def test_no_file_of_a_real_model_is_lost(dummy, tmp_path, real):
    assert dummy() == 0
    out = tmp_path / "out"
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
def test_a_quantised_config(dummy, tmp_path, settings, parts):
    assert dummy(quantization_config=settings) == 0
    tensors = stored(tmp_path / "out")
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
def test_a_scheme_that_cannot_be_written(dummy, tmp_path, capsys, settings, named):
    assert dummy(quantization_config=settings) == 1
    assert named in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_gptqs_settings_for_single_modules(dummy, tmp_path):
    dynamic = {r"-:.*\.1\.": {}, r"+:.*\.[12]\.": {"bits": 8, "group_size": 64}}
    assert dummy(quantization_config={"quant_method": "gptq", "dynamic": dynamic}) == 0
    shapes = {name: it[1] for name, it in stored(tmp_path / "out").items()}
    plain, excluded, changed = (UP.replace("0", layer) for layer in "012")
    assert (shapes[plain + "qweight"], shapes[plain + "scales"]) == ([32, 64], [2, 64])
    assert (shapes[changed + "qweight"], shapes[changed + "scales"]) == ([64, 64], [4, 64])
    assert shapes[excluded + "weight"] == [64, 256]
