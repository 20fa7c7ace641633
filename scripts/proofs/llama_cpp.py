#!/usr/bin/env python3
"""llama.cpp loads dummy GGUF models and generates varied tokens from them.

    micromamba create -p DIR -c conda-forge llama.cpp
    scripts/proofs/llama_cpp.py DIR

The sources are made here, with zeros for weights, and llama.cpp's own tools quantise and split
them. Each block type is also compared with ggml's library: its size, and the values that ggml reads
in a dummy's blocks. Needs numpy and gguf; downloads nothing.
"""

import contextlib
import ctypes
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).resolve() / "tensorwell"
LLAMA = Path(sys.argv[1]).resolve()
WIDTH, HEADS, WORDS, EXPERTS, GENERATED = 256, 4, 2000, 4, 16
PROMPTS = ["Hello", "1 + 2", "Once", "why?", "def f", "Paris"]
MIXTURES = [
    "F16",
    "BF16",
    "Q8_0",
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q2_K",
    "Q3_K_M",
    "Q4_K_M",
    "Q5_K_M",
    "Q6_K",
    "IQ4_NL",
    "IQ4_XS",
    "Q1_0",
    "TQ1_0",
    "TQ2_0",
    "IQ3_M",
]
Shapes = dict[str, tuple[int, ...]]


def run(program: Path, *arguments: str) -> str:
    done = subprocess.run([program, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return done.stdout.decode(errors="replace")


def llama(tool: str, *arguments: str) -> str:
    return run(LLAMA / "bin" / f"llama-{tool}", *arguments)


def reinit(*arguments: str) -> None:
    run(TENSORWELL, "reinit", "--preset=realistic", *arguments)


def shapes_of_block(family: str) -> Shapes:
    vector, square = (WIDTH,), (WIDTH, WIDTH)
    if family == "mamba":
        inner, state, steps = 2 * WIDTH, 16, 32
        return {
            "attn_norm.weight": vector,
            "ssm_in.weight": (2 * inner, WIDTH),
            "ssm_conv1d.weight": (inner, 4),
            "ssm_conv1d.bias": (inner,),
            "ssm_x.weight": (steps + 2 * state, inner),
            "ssm_dt.weight": (inner, steps),
            "ssm_dt.bias": (inner,),
            "ssm_a": (inner, state),
            "ssm_d": (inner,),
            "ssm_out.weight": (WIDTH, inner),
        }
    shapes: Shapes = {"attn_norm": vector, "ffn_norm": vector}
    shapes |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], square)
    if family != "llama":
        shapes |= dict.fromkeys(["attn_q_norm", "attn_k_norm"], (WIDTH // HEADS,))
    if family == "gemma3":
        shapes |= dict.fromkeys(["post_attention_norm", "post_ffw_norm"], vector)
    if family == "qwen3moe":
        shapes["ffn_gate_inp"] = (EXPERTS, WIDTH)
        shapes |= {f"ffn_{part}_exps": (EXPERTS, *square) for part in ("gate", "up", "down")}
    else:
        shapes |= {f"ffn_{part}": square for part in ("gate", "up", "down")}
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def write_source(path: str, family: str, layers: int, tied: bool) -> None:
    writer = gguf.GGUFWriter(path, family)
    writer.add_block_count(layers)
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_feed_forward_length(0 if family == "mamba" else WIDTH)
    writer.add_head_count(0 if family == "mamba" else HEADS)
    if family == "mamba":
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(16)
        writer.add_ssm_time_step_rank(32)
    if family == "qwen3moe":
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(2)
        writer.add_expert_feed_forward_length(WIDTH)
    if family == "gemma3":
        writer.add_sliding_window(64)

    # Each word is one token, so the text tells which tokens were generated.
    special = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kind = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_token_list(special + [f"▁w{number}" for number in range(WORDS)])
    writer.add_token_scores([0.0] * (len(special) + WORDS))
    writer.add_token_types(
        [kind.UNKNOWN, kind.CONTROL, kind.CONTROL] + [kind.BYTE] * 256 + [kind.NORMAL] * WORDS
    )

    table = (len(special) + WORDS, WIDTH)
    shapes: Shapes = {"token_embd.weight": table, "output_norm.weight": (WIDTH,)}
    if not tied:
        shapes["output.weight"] = table
    for layer in range(layers):
        shapes |= {f"blk.{layer}.{name}": s for name, s in shapes_of_block(family).items()}
    for name, shape in shapes.items():
        writer.add_tensor(name, np.zeros(shape, "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def continuation(model: str, prompt: str) -> list[str]:
    """The words that greedy decoding gives, after llama.cpp has checked every tensor."""
    options = "--temp 0 --ignore-eos --check-tensors --no-warmup -no-cnv -t 1 -c 256"
    # Some tokens are bytes, and the program may exit before it has printed the last few.
    text = llama(
        "completion", "-m", model, "-p", prompt, "-n", str(2 * GENERATED), *options.split()
    )
    return re.findall(r"w\d+", text)[:GENERATED]


def generate(model: str) -> list[str]:
    """Greedy decoding falls into a loop sooner or later by chance, so it starts several times."""
    return [word for prompt in PROMPTS for word in continuation(model, prompt)]


def check_varied(label: str, model: str) -> list[str]:
    words = generate(model)
    print(f"{label}: {len(set(words))} distinct words in {len(words)}")
    assert len(set(words)) >= 30, words
    return words


def check_model(family: str, layers: int, tied: bool, mixtures: list[str]) -> None:
    write_source("F32.gguf", family, layers, tied)
    assert len(set(generate("F32.gguf"))) <= 1, "the source has no variety of its own"
    for mixture in ["F32", *mixtures]:
        if mixture != "F32":
            llama("quantize", "F32.gguf", f"{mixture}.gguf", mixture, "1")
        reinit(f"{mixture}.gguf", "-o", "dummy.gguf")
        words = check_varied(f"{family}, {layers} blocks, {mixture}", "dummy.gguf")

    # The last of them again, from the headers of its splits and then from their manifest.
    with tempfile.TemporaryDirectory(dir=".") as folder:
        llama("gguf-split", "--split-max-tensors", "32", f"{mixture}.gguf", f"{folder}/m")
        splits = sorted(Path(folder).iterdir())
        for split in splits:
            os.truncate(split, 1 << 17)
        reinit(folder, "--header-only", "-o", f"{folder}/dummy", "--manifest=m.json")
        run(TENSORWELL, "make", "m.json", "-o", f"{folder}/made")
        for output in "dummy", "made":
            assert generate(f"{folder}/{output}/{splits[0].name}") == words
        print(f"{family}: the same words from {len(splits)} splits, and from their manifest")


def check_block_types() -> None:
    ggml = ctypes.CDLL(str(LLAMA / "lib/libggml-base.so"))
    ggml.ggml_type_name.restype = ctypes.c_char_p
    ggml.ggml_validate_row_data.restype = ctypes.c_bool
    count = re.search(r"GGML_TYPE_COUNT\s*= (\d+)", (LLAMA / "include/ggml.h").read_text())
    assert count
    rows, columns = 64, 4096
    for number in range(int(count[1])):
        if ggml.ggml_blck_size(number) <= 1:
            continue
        name = ggml.ggml_type_name(number).decode()
        size = rows * columns // ggml.ggml_blck_size(number) * ggml.ggml_type_size(number)
        header = struct.pack("<4sIQQ", b"GGUF", 3, 1, 0)
        header += struct.pack("<Q8sI2QIQ", 8, b"a.weight", 2, columns, rows, number, 0)
        Path("type.gguf").write_bytes(header.ljust(96, b"\0") + bytes(size))
        # A file whose size is not that of its tensors would be refused.
        reinit("type.gguf", "-o", "type.gguf")
        if name == "q8_1":
            print(f"{name}: the size agrees; ggml has no reader for it")
            continue
        blocks = Path("type.gguf").read_bytes()[96:]
        assert ggml.ggml_validate_row_data(number, blocks, ctypes.c_size_t(size))
        values = np.empty(rows * columns, "f4")
        dequantize = getattr(ggml, f"dequantize_row_{name}")
        dequantize(blocks, ctypes.c_void_p(values.ctypes.data), ctypes.c_int64(values.size))
        std, mean = values.std() * columns**0.5, values.mean() * columns**0.5
        print(f"{name}: deviation {std:.3f} and mean {mean:+.3f}, in units of 1/sqrt(fan-in)")
        assert abs(std - 1) < 0.15 and abs(mean) < 0.01


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        check_block_types()
        check_model("llama", 4, False, MIXTURES)
        check_model("llama", 48, True, ["Q4_K_M"])
        check_model("gemma3", 6, True, ["Q4_0"])
        check_model("qwen3moe", 8, False, ["Q4_K_M", "MXFP4_MOE"])
        # With a tied head, it swings between two tokens: a known weakness in docs/models.md.
        check_model("mamba", 8, False, ["Q8_0"])


if __name__ == "__main__":
    main()
