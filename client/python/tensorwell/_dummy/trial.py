"""Loads a dummy as its user will, and runs a step."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from .._models.planning import listed
from . import configs
from .configs import Config
from .skeleton import library_errors, load_settings


def can_load(config: Config) -> bool:
    """Whether transformers has here what the config's quantisation needs."""
    quantizers = import_module("transformers.quantizers").AutoHfQuantizer
    try:
        quantizer = quantizers.from_config(configs.quantization_of(config), pre_quantized=True)
        quantizer.validate_environment(device_map=None)
    except Exception:  # It raises all kinds for a missing package or device.
        return False
    return bool(import_module("transformers.utils").is_accelerate_available())


def run(folder: Path, model_class: Any, code: Path | None) -> None:
    """Refuses a checkpoint that does not fit its model, or that gives no finite result."""
    logging = import_module("transformers.utils.logging")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with library_errors("load the tiny model"):
        settings = load_settings(configs.load(folder / "config.json"), code)
        model, problems = model_class.from_pretrained(
            folder, config=settings, dtype="auto", output_loading_info=True
        )
        for problem in ("missing_keys", "mismatched_keys"):
            if problems[problem]:
                raise ValueError(f"{problem} {listed(sorted(map(str, problems[problem])))}")
    with library_errors("run the tiny model"), torch.no_grad():
        inputs = {model.main_input_name: _input(model.main_input_name, model.config, model.dtype)}
        if model.can_generate() or model_class.__name__.endswith("CausalLM"):
            model.generate(**inputs, min_new_tokens=2, max_new_tokens=2, do_sample=False)
        elif tower := getattr(model.config, "vision_config", None):
            inputs["pixel_values"] = _input("pixel_values", tower, model.dtype)
        if model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = torch.ones(1, 2, dtype=torch.long)
        if not model(**inputs)[0].isfinite().all():
            raise ValueError("its output is not finite")


def _input(name: str, config: Any, dtype: torch.dtype) -> torch.Tensor:
    if name == "input_ids":
        return torch.arange(3, 11)[None]
    if name == "pixel_values":
        size = getattr(config, "image_size", 224)
        shape = (config.num_channels, *((size, size) if isinstance(size, int) else size))
    elif name == "input_features":
        shape = (config.num_mel_bins, 2 * config.max_source_positions)
    elif name == "input_values":
        shape = (16000,)
    else:
        raise ValueError(f"there is no telling what its {name} look like")
    return torch.ones(1, *shape, dtype=dtype)
