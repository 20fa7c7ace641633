#!/usr/bin/env python3
"""Realistic dummies of many architectures load in their libraries and behave like trained models.

Models of transformers and diffusers come from their config alone, by `python -m tensorwell dummy`;
timm's, and a pipeline, by `tensorwell reinit`. Some are exported, and run in ONNX Runtime before
and after a `reinit` of the ONNX file. Arguments choose architectures by name.

Needs torch, transformers 5, diffusers, timm and onnxruntime, and this package; downloads nothing.
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import onnxruntime
import timm
import torch
import transformers
from language_checks import IDS, LM, TOKENS, check_logits, load, write_dummy
from safetensors.torch import load_file, save_file

import tensorwell
from tensorwell.__main__ import main as run_command

DEEP = LM | {"num_hidden_layers": 24}
HEADS = {"head_dim": 16}
MOE = {"num_experts_per_tok": 2, "moe_intermediate_size": 32}
BART = IDS | {
    "d_model": 64,
    "encoder_layers": 6,
    "decoder_layers": 6,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 128,
    "decoder_ffn_dim": 128,
}
T5 = {"vocab_size": 512, "d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 8, "num_heads": 4}
GPT = IDS | {"n_embd": 64, "n_layer": 24, "n_head": 4}
LATENT = {
    "num_key_value_heads": 4,
    "q_lora_rank": 32,
    "kv_lora_rank": 16,
    "qk_rope_head_dim": 8,
    "qk_nope_head_dim": 16,
    "v_head_dim": 16,
}
LINEAR = {
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
LANGUAGE_MODELS: dict[str, dict[str, Any]] = {
    "LlamaForCausalLM": DEEP,
    "MistralForCausalLM": DEEP,
    "Qwen2ForCausalLM": DEEP | {"tie_word_embeddings": True},
    "Qwen3ForCausalLM": DEEP | HEADS,
    "Phi3ForCausalLM": DEEP,
    "PhiForCausalLM": DEEP,
    "GemmaForCausalLM": DEEP | HEADS,
    "Gemma2ForCausalLM": DEEP | HEADS,
    "Gemma3ForCausalLM": DEEP | HEADS,
    "GraniteForCausalLM": DEEP
    | {
        "embedding_multiplier": 12.0,
        "logits_scaling": 8.0,
        "attention_multiplier": 0.0625,
        "tie_word_embeddings": True,
    },
    "CohereForCausalLM": DEEP,
    "Olmo2ForCausalLM": DEEP,
    "NemotronForCausalLM": DEEP,
    "Starcoder2ForCausalLM": DEEP,
    "Lfm2ForCausalLM": DEEP | {"full_attn_idxs": [2, 5, 8]},
    "GPT2LMHeadModel": GPT,
    "GPTBigCodeForCausalLM": GPT,
    "GPTJForCausalLM": GPT | {"rotary_dim": 8},
    "GPTNeoXForCausalLM": DEEP,
    "GPTNeoForCausalLM": IDS
    | {
        "hidden_size": 64,
        "num_layers": 12,
        "num_heads": 4,
        "attention_types": [[["global", "local"], 6]],
    },
    "OPTForCausalLM": DEEP | {"ffn_dim": 128, "word_embed_proj_dim": 64},
    "BloomForCausalLM": IDS | {"hidden_size": 64, "n_layer": 24, "n_head": 4},
    "FalconForCausalLM": IDS
    | {"hidden_size": 64, "num_hidden_layers": 24, "num_attention_heads": 4},
    "MixtralForCausalLM": LM | {"num_local_experts": 4},
    "Qwen3MoeForCausalLM": LM | HEADS | MOE | {"num_experts": 8},
    "DeepseekV3ForCausalLM": LM
    | MOE
    | LATENT
    | {"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "first_k_dense_replace": 1},
    "GptOssForCausalLM": LM | HEADS | {"num_local_experts": 8},
    "Llama4ForCausalLM": LM | HEADS | {"num_local_experts": 4, "intermediate_size_mlp": 128},
    "Qwen3NextForCausalLM": LM
    | HEADS
    | MOE
    | LINEAR
    | {"num_experts": 4, "shared_expert_intermediate_size": 32},
    "MambaForCausalLM": IDS | {"hidden_size": 64, "num_hidden_layers": 8},
    "Mamba2ForCausalLM": IDS
    | {
        "hidden_size": 64,
        "num_hidden_layers": 4,
        "num_heads": 8,
        "head_dim": 16,
        "n_groups": 1,
        "state_size": 16,
        "chunk_size": 16,
    },
    "RwkvForCausalLM": IDS | {"hidden_size": 64, "num_hidden_layers": 4},
    "T5ForConditionalGeneration": T5,
    "MT5ForConditionalGeneration": T5,
    "BartForConditionalGeneration": BART,
    "MarianMTModel": BART | {"scale_embedding": True, "decoder_start_token_id": 0},
    "BertForMaskedLM": DEEP,
    "RobertaForMaskedLM": DEEP,
    "ModernBertForMaskedLM": DEEP | {"cls_token_id": 1, "sep_token_id": 2},
}
TIED_AND_GATED = ("Qwen2ForCausalLM", "GemmaForCausalLM", "Gemma3ForCausalLM")

VISION = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 12,
    "num_attention_heads": 4,
    "image_size": 32,
    "patch_size": 8,
}
WAVE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 6,
    "num_attention_heads": 4,
    "conv_dim": [32] * 7,
}
# With the shape of an input.
ENCODERS: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "ViTModel": (VISION, (3, 32, 32)),
    "CLIPVisionModel": (VISION, (3, 32, 32)),
    "Dinov2Model": (VISION, (3, 32, 32)),
    "Wav2Vec2Model": (WAVE, (4000,)),
}
UNET = {
    "block_out_channels": [32, 64],
    "layers_per_block": 1,
    "down_block_types": ["DownBlock2D", "AttnDownBlock2D"],
    "up_block_types": ["AttnUpBlock2D", "UpBlock2D"],
    "sample_size": 16,
}
# With the shape of an input, and the other arguments.
DIFFUSERS: dict[str, tuple[dict[str, Any], tuple[int, ...], dict[str, Any]]] = {
    "UNet2DModel": (UNET, (3, 16, 16), {"timestep": 10}),
    "AutoencoderKL": ({"block_out_channels": [32]}, (3, 16, 16), {}),
    "DiTTransformer2DModel": (
        {"num_attention_heads": 4, "attention_head_dim": 16, "num_layers": 8, "sample_size": 8},
        (4, 8, 8),
        {"timestep": torch.tensor([10, 10]), "class_labels": torch.tensor([1, 1])},
    ),
}
TIMM = ("resnet18", "convnext_atto", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224")
UNSOLVED = ("efficientnet_b0", "mobilenetv3_small_100")
EXPORTED = ("ViTModel", "resnet18", "convnext_atto", "AutoencoderKL")


def reinit(source: Path, target: Path) -> None:
    subprocess.run(
        ["tensorwell", "reinit", source, "-o", target, "--preset=realistic"],
        check=True,
        capture_output=True,
    )


def check_outputs(outputs: torch.Tensor) -> str:
    """`outputs` are for two random inputs."""
    std = outputs.std().item()
    change = (outputs[0] - outputs[1]).std().item() / std
    report = f"outputs of std {std:.2g}, which another input changes by {change:.2g} of that"
    assert 0.01 < std < 100 and change > 0.01, report
    return report


class Call(torch.nn.Module):
    """A model as a function of one tensor."""

    def __init__(self, model: torch.nn.Module, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.arguments = model, arguments

    def forward(self, inputs: torch.Tensor) -> Any:
        outputs = self.model(inputs, **self.arguments)
        return outputs if isinstance(outputs, torch.Tensor) else outputs[0]


def check_call(name: str, call: Call, shape: tuple[int, ...], folder: Path) -> str:
    inputs = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    outputs = call.eval()(inputs)
    report = check_outputs(outputs)
    if name not in EXPORTED:
        return report

    def run(path: Path) -> torch.Tensor:
        session = onnxruntime.InferenceSession(path)
        return torch.from_numpy(session.run(None, {"x": inputs.numpy()})[0])

    torch.onnx.export(call, (inputs,), folder / "m.onnx", input_names=["x"], dynamo=False)
    assert (run(folder / "m.onnx") - outputs).norm() < 1e-3 * outputs.norm()
    reinit(folder / "m.onnx", folder / "new.onnx")
    again = check_outputs(run(folder / "new.onnx"))
    return f"{report}; the same in ONNX Runtime; from the ONNX file, {again}"


def language_model(name: str, folder: Path) -> str:
    dummy = write_dummy(folder, name, LANGUAGE_MODELS[name])
    weights = load_file(dummy / "model.safetensors")
    assert not [key for key, it in weights.items() if it.numel() > 1 and it.min() == it.max()]
    model = load(name, dummy)
    if name in TIED_AND_GATED:
        made = model.generate(TOKENS[:, :4], min_new_tokens=24, max_new_tokens=24, do_sample=False)
        assert made[:, 4:].unique().numel() >= 20, "greedy decoding swings between a few tokens"
    return check_logits(model, load(name, dummy, torch.bfloat16))


def encoder(name: str, folder: Path) -> str:
    config, shape = ENCODERS[name]
    return check_call(name, Call(load(name, write_dummy(folder, name, config)), {}), shape, folder)


def diffusion_model(name: str, folder: Path) -> str:
    config, shape, arguments = DIFFUSERS[name]
    model_class = getattr(diffusers, name)
    model_class(**config).save_config(folder)
    assert run_command(["dummy", str(folder / "config.json"), "-o", str(folder / "dummy")]) == 0
    model, problems = model_class.from_pretrained(folder / "dummy", output_loading_info=True)
    assert not any(problems.values()), problems
    return check_call(name, Call(model, arguments), shape, folder)


def timm_model(name: str, folder: Path) -> str:
    model = timm.create_model(name)
    save_file(model.state_dict(), folder / "real.safetensors")
    reinit(folder / "real.safetensors", folder / "dummy.safetensors")
    model.load_state_dict(load_file(folder / "dummy.safetensors"))
    return check_call(name, Call(model, {}), (3, 224, 224), folder)


def pipeline(folder: Path) -> str:
    unet = diffusers.UNet2DModel(**UNET)
    for parameter in unet.parameters():
        parameter.fill_(torch.nan)  # No old value may survive.
    diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler()).save_pretrained(folder / "real")
    reinit(folder / "real", folder / "dummy")
    loaded = diffusers.DDPMPipeline.from_pretrained(folder / "dummy")
    loaded.set_progress_bar_config(disable=True)
    images = loaded(
        2, torch.Generator().manual_seed(0), num_inference_steps=3, output_type="np"
    ).images
    return check_outputs(torch.from_numpy(images))


def from_the_meta_device(folder: Path) -> str:
    """Python's `reinit` gives the model that the file gives, with its ties and rotary tables."""
    name = "Qwen2ForCausalLM"
    expected = load(name, write_dummy(folder, name, LANGUAGE_MODELS[name]))
    with torch.device("meta"):
        model = type(expected)(expected.config)
    model.to_empty(device="cpu").eval()
    for buffer in model.buffers():
        buffer.fill_(torch.nan)
    with (
        tensorwell.LocalServer() as server,
        tensorwell.Client(server.address) as tw,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        tw.reinit(model, floats=tensorwell.spec.normal())
        said = "\n".join(str(warning.message) for warning in caught)
        assert "inv_freq" in said and "lm_head.weight" in said, said
        warnings.simplefilter("error", tensorwell.ReinitWarning)
        tw.reinit(model, seed=0)
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert model(TOKENS).logits.equal(expected(TOKENS).logits)
    return "the logits of the file"


def main() -> None:
    warnings.simplefilter("ignore")
    for library in (transformers, diffusers):
        library.utils.logging.disable_progress_bar()
        library.utils.logging.set_verbosity_error()
    cases: dict[str, Callable[[Path], str]] = {
        "DDPMPipeline": pipeline,
        "to_empty": from_the_meta_device,
    }
    for check, names in (
        (language_model, LANGUAGE_MODELS),
        (encoder, ENCODERS),
        (diffusion_model, DIFFUSERS),
        (timm_model, TIMM + UNSOLVED),
    ):
        cases |= {name: partial(check, name) for name in names}
    failed = []
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            try:
                print(f"{name}: {cases[name](Path(folder))}", flush=True)
            except Exception as error:
                print(
                    f"{name}: {'unsolved' if name in UNSOLVED else 'FAILED'}: {error!r}", flush=True
                )
                failed += [] if name in UNSOLVED else [name]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
