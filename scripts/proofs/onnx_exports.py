"""Tiny models of real architectures for onnx_models.py: exported by PyTorch, then quantised or
fused by ONNX Runtime's tools. Nothing is downloaded."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model

VOCABULARY, WIDTH, HEADS = 300, 64, 4
Feeds = dict[str, Any]


def export(module: Any, feeds: Feeds, axes: dict[str, dict[int, str]], path: Path) -> None:
    """Shifts each parameter a little first, as training would, so that no two are equal. The file's
    name may ask for the `dynamo` exporter, or to leave constants `unfolded`."""
    options: dict[str, Any] = {"dynamo": "dynamo" in path.name}
    if options["dynamo"]:
        shapes = tuple(dict.fromkeys(axes[name], torch.export.Dim.DYNAMIC) for name in feeds)
        options |= {"dynamic_shapes": (shapes,), "verbose": False}
    else:
        options |= {"dynamic_axes": axes, "do_constant_folding": "unfolded" not in path.name}
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    torch.onnx.export(
        module.eval(),
        tuple(feeds.values()),
        path,
        input_names=list(feeds),
        output_names=["output"],
        opset_version=18,
        **options,
    )
    np.savez(path.with_suffix(".npz"), **{name: value.numpy() for name, value in feeds.items()})


class Call(torch.nn.Module):
    """A module whose forward pass is `function(model, *inputs)`."""

    def __init__(self, model: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: Any) -> Any:
        return self.function(self.model, *inputs)


def config_of(family: str, **options: Any) -> Any:
    sizes = {"vocab_size": VOCABULARY, "hidden_size": WIDTH, "num_attention_heads": HEADS}
    return transformers.AutoConfig.for_model(family, **sizes, **options)


def decode(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
    return model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits


def decoder(family: str, path: Path, total: str, layers: int = 2, **options: Any) -> None:
    config = config_of(family, num_hidden_layers=layers, max_position_embeddings=64, **options)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    feeds = {
        "input_ids": torch.randint(VOCABULARY, (2, 3)),
        "attention_mask": torch.ones(2, 8, dtype=torch.int64),
        "position_ids": torch.arange(5, 8).repeat(2, 1),
    }
    axes = {name: {0: "batch_size", 1: "sequence_length"} for name in feeds}
    axes["attention_mask"][1] = total
    heads = options.get("num_key_value_heads", HEADS)
    for layer in range(layers):
        for name in (f"past_key_values.{layer}.key", f"past_key_values.{layer}.value"):
            feeds[name] = torch.randn(2, heads, 5, WIDTH // HEADS)
            axes[name] = {0: "batch_size", 2: "past_sequence_length"}
    export(Call(model, decode), feeds, axes, path)


def bert(path: Path) -> None:
    def encode(model: Any, ids: Any, mask: Any, types: Any) -> Any:
        return model(ids, attention_mask=mask, token_type_ids=types).last_hidden_state

    config = config_of("bert", num_hidden_layers=2, intermediate_size=128)
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    feeds = {
        "input_ids": torch.randint(VOCABULARY, (2, 8)),
        "attention_mask": torch.ones(2, 8, dtype=torch.int64),
        "token_type_ids": torch.randint(2, (2, 8)),
    }
    export(Call(model, encode), feeds, {name: {0: "batch", 1: "tokens"} for name in feeds}, path)


def vision(family: str, path: Path, **options: Any) -> None:
    config = transformers.AutoConfig.for_model(family, num_labels=100, **options)
    model = transformers.AutoModelForImageClassification.from_config(config)
    classify = Call(model, lambda model, image: model(image).logits)
    export(classify, {"image": torch.rand(2, 3, 32, 32)}, {"image": {0: "batch"}}, path)


def padded_attention(path: Path) -> None:
    def attend(model: Any, x: Any, hidden: Any) -> Any:
        return model(x, x, x, key_padding_mask=hidden)[0]

    feeds = {"x": torch.randn(8, 2, WIDTH), "ignored": torch.zeros(2, 8, dtype=torch.bool)}
    export(Call(torch.nn.MultiheadAttention(WIDTH, HEADS), attend), feeds, {}, path)


def packed_lstm(path: Path) -> None:
    def recur(model: Any, x: Any, lengths: Any) -> Any:
        packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True)
        return torch.nn.utils.rnn.pad_packed_sequence(model(packed)[0])[0]

    feeds = {"x": torch.randn(2, 8, WIDTH), "counts": torch.tensor([8, 5])}
    axes = {"x": {0: "batch", 1: "time"}, "counts": {0: "batch"}}
    export(Call(torch.nn.LSTM(WIDTH, 32, batch_first=True), recur), feeds, axes, path)


def embedding_bag(path: Path) -> None:
    feeds = {"ids": torch.randint(VOCABULARY, (40,)), "starts": torch.arange(0, 40, 5)}
    export(torch.nn.EmbeddingBag(VOCABULARY, WIDTH, mode="mean"), feeds, {}, path)


def dynamic(source: Path, path: Path) -> None:
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(
        source, path, per_channel=True, reduce_range=True, extra_options=options
    )


def static(source: Path, path: Path, form: str) -> None:
    batches = iter([dict(np.load(source.with_suffix(".npz")))])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Feeds | None:
            return next(batches, None)

    quantization.quantize_static(
        source,
        path,
        Reader(),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
    )


def four_bits(source: Path, path: Path, form: str) -> None:
    quantizer = MatMulNBitsQuantizer(
        onnx.load(source),
        block_size=32,
        quant_format=quantization.QuantFormat[form],
        op_types_to_quantize=("MatMul", "Gather") if form == "QOperator" else ("MatMul",),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def normal_floats(source: Path, path: Path) -> None:
    quantizer = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, 32)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def fused(source: Path, path: Path) -> None:
    optimize_model(str(source), "bert", HEADS, WIDTH, opt_level=0).save_model_to_file(str(path))


GATED = {"intermediate_size": 128, "num_key_value_heads": 2}
STAGES = {"hidden_sizes": [32, 64], "depths": [1, 2]}
ENCODER = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 2}
SUM = "past_sequence_length + sequence_length"
EXPORTS: dict[str, Callable[..., None]] = {
    "llama": partial(decoder, "llama", total=SUM, **GATED),
    "qwen2": partial(decoder, "qwen2", total="total_sequence_length", layers=12, **GATED),
    "gpt2": partial(decoder, "gpt2", total="past_sequence_length + 1"),
    "llama-dynamo": partial(decoder, "llama", total=SUM, **GATED),
    "gpt2-unfolded": partial(decoder, "gpt2", total=SUM),
    "opt": partial(decoder, "opt", total=SUM, ffn_dim=128, word_embed_proj_dim=WIDTH),
    "bert": bert,
    "resnet": partial(vision, "resnet", embedding_size=16, **STAGES),
    "convnext": partial(vision, "convnext", num_stages=2, **STAGES),
    "vit": partial(vision, "vit", image_size=32, patch_size=8, **ENCODER),
    "attention": padded_attention,
    "lstm": packed_lstm,
    "bags": embedding_bag,
}
# A change, and the models that get it.
CHANGES: dict[str, tuple[Callable[..., None], list[str]]] = {
    "dynamic": (dynamic, ["llama", "gpt2", "bert", "resnet", "lstm", "bert.fused"]),
    "qdq": (partial(static, form="QDQ"), ["bert", "resnet", "vit"]),
    "qoperator": (partial(static, form="QOperator"), ["bert", "resnet", "vit"]),
    "nbits": (partial(four_bits, form="QOperator"), ["llama"]),
    "int4": (partial(four_bits, form="QDQ"), ["llama"]),
    "nf4": (normal_floats, ["llama"]),
}


def models(folder: Path) -> Iterator[Path]:
    """Writes each model that `folder` lacks, with the inputs of its export beside it as .npz."""
    for name, write in EXPORTS.items():
        path = folder / f"{name}.onnx"
        if not path.exists():
            torch.manual_seed(0)
            write(path=path)
        yield path
    for suffix, (change, names) in ({"fused": (fused, ["bert"])} | CHANGES).items():
        for name in names:
            source, path = folder / f"{name}.onnx", folder / f"{name}.{suffix}.onnx"
            if not path.exists():
                change(source, path)
                shutil.copy(source.with_suffix(".npz"), path.with_suffix(".npz"))
            yield path
