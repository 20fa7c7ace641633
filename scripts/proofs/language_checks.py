"""What the proofs of realistic dummies ask of a small language model."""

import os
from pathlib import Path
from typing import Any

import torch
import transformers

from tensorwell.__main__ import main

BIN = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).resolve()
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"

IDS = {"vocab_size": 512, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LM = IDS | {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
TOKENS = torch.randint(3, 512, (2, 64), generator=torch.Generator().manual_seed(0))


def write_dummy(folder: Path, name: str, config: dict[str, Any]) -> Path:
    """`name` is a class of transformers."""
    config_class = getattr(transformers, name).config_class
    config_class(**config, architectures=[name]).save_pretrained(folder / "config")
    assert main(["dummy", str(folder / "config/config.json"), "-o", str(folder / "dummy")]) == 0
    return folder / "dummy"


def load(name: str, folder: Path, dtype: torch.dtype = torch.float32) -> Any:
    model, problems = getattr(transformers, name).from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not any(problems.values()), problems
    return model.eval()


def _logits(model: Any) -> torch.Tensor:
    decoding = {"decoder_input_ids": TOKENS} if model.config.is_encoder_decoder else {}
    logits: torch.Tensor = model(input_ids=TOKENS, **decoding).logits.double()
    return logits


def check_logits(model: Any, narrow: Any = None) -> str:
    """`narrow` is the same model in a narrower dtype."""
    logits = _logits(model)
    top = logits.argmax(-1)
    std, distinct, echoes = logits.std().item(), top.unique().numel(), int((top == TOKENS).sum())
    report = (
        f"logits of std {std:.2f}; of {top.numel()} top tokens {distinct} differ and {echoes} echo"
    )
    assert 0.3 < std < 3 and distinct >= top.numel() / 3 and echoes < top.numel() / 4, report
    if narrow is not None:
        error = ((_logits(narrow) - logits).norm() / logits.norm()).item()
        report += f"; {error:.1%} off in bfloat16"
        assert error < 0.15, report
    return report
