#!/usr/bin/env python3
"""Quantised dummies from a config alone stand for the matrices of the float dummy, and run.

transformers itself loads and dequantises FP8, MXFP8 and MXFP4, and the package compressed-tensors
its own formats. GPTQ, AWQ and ModelOpt are dequantised here, as their libraries define them.

Needs torch, transformers 5, accelerate and compressed-tensors, and this package; downloads nothing.
Install compressed-tensors with --no-deps if it asks for an older transformers.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs
from language_checks import LM, check_logits, load, write_dummy
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]

SIZES = LM | {"hidden_size": 256, "intermediate_size": 512, "head_dim": 64}
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def compressed(format: str, **weights: Any) -> dict[str, Any]:
    group = {"targets": ["Linear"], "weights": {"type": "int", "symmetric": True} | weights}
    return {
        "quant_method": "compressed-tensors",
        "format": format,
        "ignore": ["lm_head"],
        "config_groups": {"group_0": group},
    }


GROUPS = {"strategy": "group", "group_size": 32}
SCHEMES: dict[str, dict[str, Any]] = {
    "GPTQ": {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": True},
    "GPTQ, shuffled, with zeros": {
        "quant_method": "gptq",
        "bits": 4,
        "group_size": 32,
        "sym": False,
        "desc_act": True,
    },
    "GPTQ, 8 bits": {"quant_method": "gptq", "bits": 8, "group_size": -1, "sym": True},
    "AWQ": {
        "quant_method": "awq",
        "bits": 4,
        "group_size": 128,
        "zero_point": True,
        "version": "gemm",
    },
    "FP8 per block": {"quant_method": "fp8", "weight_block_size": [128, 128]},
    "FP8 per tensor": {"quant_method": "fp8", "weight_block_size": None},
    "FP8 experts": {"quant_method": "fp8", "weight_block_size": [128, 128]},
    "MXFP8": {"quant_method": "mxfp8", "weight_block_size": [1, 32]},
    "MXFP4": {"quant_method": "mxfp4"},
    "ModelOpt NVFP4": {"quant_method": "modelopt", "quant_algo": "NVFP4"},
    "compressed int8": compressed("int-quantized", num_bits=8, strategy="channel"),
    "compressed int4": compressed("pack-quantized", num_bits=4, **GROUPS),
    "compressed int4, with zeros": compressed(
        "pack-quantized", num_bits=4, symmetric=False, **GROUPS
    ),
    "compressed int8, packed": compressed("pack-quantized", num_bits=8, **GROUPS),
    "compressed FP8": compressed("float-quantized", type="float", num_bits=8, strategy="channel"),
    "compressed NVFP4": compressed(
        "nvfp4-pack-quantized", type="float", num_bits=4, strategy="tensor_group", group_size=16
    ),
}


# The others are tried on a Llama.
MODELS = {
    "MXFP4": ("GptOssForCausalLM", {"num_local_experts": 4}),
    "FP8 experts": (
        "Qwen3MoeForCausalLM",
        {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256},
    ),
}


def unpacked(words: torch.Tensor, bits: int) -> torch.Tensor:
    shifts = torch.arange(0, 8 * words.element_size(), bits)
    return (words.long()[..., None] >> shifts & (1 << bits) - 1).flatten(-2)


def dequantized(settings: dict[str, Any], parts: Tensors) -> torch.Tensor:
    method, bits = settings["quant_method"], settings.get("bits", 4)
    if method == "gptq":
        groups = parts["g_idx"].long()
        zeros = unpacked(parts["qzeros"], bits) + 1
        return (unpacked(parts["qweight"].T, bits) - zeros[groups].T) * parts["scales"][groups].T
    if method == "awq":
        codes, zeros = (
            unpacked(parts[key], 4).unflatten(1, (-1, 2, 4)).mT.flatten(1)
            for key in ("qweight", "qzeros")
        )
        groups = torch.arange(len(codes)) // settings["group_size"]
        return ((codes - zeros[groups]) * parts["scales"][groups]).T
    if method == "modelopt":
        scales = parts["weight_scale"].float().repeat_interleave(16, 1) * parts["weight_scale_2"]
        return E2M1[unpacked(parts["weight"], 4)] * scales
    compressor = BaseCompressor.load_from_registry(settings["format"])
    arguments = QuantizationArgs(**settings["config_groups"]["group_0"]["weights"])
    weight: torch.Tensor = compressor.decompress_weight(parts, arguments)
    return weight


def rewrite_as_floats(folder: Path, settings: dict[str, Any]) -> None:
    modules: dict[str, Tensors] = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        module, _, leaf = name.rpartition(".")
        modules.setdefault(module, {})[leaf] = tensor
    floats = {
        f"{module}.weight": (dequantized(settings, parts) if len(parts) > 1 else parts["weight"])
        .float()
        .contiguous()
        for module, parts in modules.items()
    }
    save_file(floats, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    del config["quantization_config"]
    (folder / "config.json").write_text(json.dumps(config))


def check(title: str, folder: Path) -> str:
    settings = SCHEMES[title]
    name, more = MODELS.get(title, ("LlamaForCausalLM", {}))
    sizes = SIZES | more
    dummy = write_dummy(folder / "quantized", name, sizes | {"quantization_config": settings})
    if settings["quant_method"] not in ("fp8", "mxfp8", "mxfp4"):
        rewrite_as_floats(dummy, settings)
    model = load(name, dummy, torch.bfloat16)
    floats = load(name, write_dummy(folder / "float", name, sizes)).state_dict()
    matrices = {
        key: it.float()
        for key, it in model.state_dict().items()
        if key.endswith(("proj", "proj.weight"))
    }
    ratios = [(it.std() / floats[key].std()).item() for key, it in matrices.items()]
    bias = max((it.mean() / it.std()).abs().item() for it in matrices.values())
    report = f"{min(ratios):.2f} to {max(ratios):.2f} of the float std, means under {bias:.3f}"
    assert min(ratios) > 0.8 and max(ratios) < 1.25 and bias < 0.03, report
    return f"{report}; {check_logits(model)}"


def main() -> None:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    failed = []
    for title in sys.argv[1:] or SCHEMES:
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            try:
                print(f"{title}: {check(title, Path(folder))}", flush=True)
            except Exception as error:
                print(f"{title}: FAILED: {error!r}", flush=True)
                failed.append(title)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
