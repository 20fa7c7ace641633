#!/usr/bin/env python3
"""A Llama and a BERT load and run after `reinit --preset dummy`.

Each is tried from shards that transformers saved, and from their manifest. Needs torch and
transformers; downloads nothing.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")).resolve() / "tensorwell"
SIZES = {
    "vocab_size": 500,
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
}


def tensorwell(*arguments: str) -> None:
    subprocess.run([TENSORWELL, *arguments], check=True)


def logits_of(architecture: Any, folder: str) -> torch.Tensor:
    model, loading = architecture.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values()), loading
    with torch.no_grad():
        logits: torch.Tensor = model(torch.arange(32).reshape(2, 16)).logits.float()
    assert logits.isfinite().all()
    across_tokens, across_vocabulary = logits.std(1).mean(), logits.std(2).mean()
    assert across_tokens > 0.01 and across_vocabulary > 0.01
    print(
        f"{architecture.__name__} from {folder}: logits vary by {across_tokens:.2f} across tokens "
        f"and {across_vocabulary:.2f} across the vocabulary"
    )
    return logits


def check_shards(architecture: Any) -> None:
    model = architecture(architecture.config_class(**SIZES)).to(torch.bfloat16)
    # No old value may survive.
    for parameter in model.parameters():
        parameter.detach().fill_(torch.nan)
    model.save_pretrained("saved", max_shard_size="100KB")
    assert len(list(Path("saved").glob("*.safetensors"))) > 2

    tensorwell("reinit", "saved", "--preset=dummy", "-o", "shards", "--manifest=shards.json")
    tensorwell("make", "shards.json", "-o", "manifest")
    shutil.copy("saved/config.json", "manifest")
    assert logits_of(architecture, "shards").equal(logits_of(architecture, "manifest"))


def main() -> None:
    transformers.logging.disable_progress_bar()
    for architecture in (transformers.LlamaForCausalLM, transformers.BertForMaskedLM):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            check_shards(architecture)


if __name__ == "__main__":
    main()
