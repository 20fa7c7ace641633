#!/usr/bin/env python3
"""`dummy --tiny` works on the default config of nine in ten causal language models of transformers.

    scripts/proofs/tiny_models.py [MODEL_TYPE...]

Each dummy must load with no key missing or left over, and generate; it counts if it is small too.
Any other model must be refused with a cause, and leave nothing behind. Run it under transformers 4
and under 5. Needs torch and this package; downloads nothing.
"""

import contextlib
import io
import multiprocessing
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import torch
import transformers
from language_checks import load
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CLASSES

from tensorwell.__main__ import main as run_command

MOST_BYTES = 64 << 20


def check(model_type: str, folder: Path) -> tuple[str, str]:
    """The outcome, and its details."""
    name = CLASSES[model_type]
    config_class = getattr(transformers, name).config_class
    try:
        config_class(architectures=[name]).save_pretrained(folder)
    except AttributeError:  # The library cannot tell what differs from its own defaults.
        config_class(architectures=[name]).to_json_file(folder / "config.json", use_diff=False)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = run_command(["dummy", str(folder), "--tiny", "-o", str(folder / "out")])
    if status:
        cause = said.getvalue().partition("tensorwell: ")[2].strip()
        assert cause and not (folder / "out").exists()
        return "refused", cause
    size = sum(path.stat().st_size for path in (folder / "out").glob("*.safetensors"))
    prompt = torch.arange(20, 32)[None]
    made = load(name, folder / "out").generate(prompt, min_new_tokens=3, max_new_tokens=3)
    assert made.shape[1] == prompt.shape[1] + 3
    return "generates" if size < MOST_BYTES else "generates, but is large", f"{size / 1e6:.1f} MB"


def report(model_type: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        try:
            outcome, details = check(model_type, Path(folder))
        except Exception as error:
            outcome, details = "FAILED", repr(error)
    print(f"{model_type}: {outcome}: {details[:300]}", flush=True)
    return outcome


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    # Each model gets a fork of this process, in which the slow imports are done.
    transformers.LlamaForCausalLM, transformers.AutoModelForCausalLM  # noqa: B018
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        outcomes = Counter(pool.imap(report, sys.argv[1:] or CLASSES))
    print(f"transformers {transformers.__version__}: {dict(outcomes)}")
    sys.exit(bool(outcomes["FAILED"]) or outcomes["generates"] < 0.9 * outcomes.total())


if __name__ == "__main__":
    main()
