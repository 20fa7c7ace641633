"""Reads and edits a config.json, and leaves all else in it as it was written."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Any, TypeAlias

Config: TypeAlias = dict[str, Any]

DTYPES = ("bfloat16", "float16", "float32")

_DTYPE_KEYS = ("dtype", "torch_dtype")
_DEPTH_KEYS = (
    *("num_hidden_layers", "n_layer", "n_layers", "num_layers", "num_single_layers"),
    *("encoder_layers", "decoder_layers", "num_decoder_layers"),
)


def load(path: Path) -> Config:
    try:
        config = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(config, dict) or not {"model_type", "_class_name"} & config.keys():
        raise ValueError(
            f"{path} has neither the model_type of transformers nor the _class_name of diffusers"
        )
    return config


def _text_part(config: Config) -> Config:
    """The settings of the language model, which one with several towers nests."""
    nested = (config.get(key) for key in ("text_config", "llm_config", "language_config"))
    return next((part for part in nested if isinstance(part, dict)), config)


def set_layers(config: Config, layers: int) -> None:
    """Also cuts, or repeats, each list that has an entry for every layer."""
    part = _text_part(config)
    keys = [key for key in _DEPTH_KEYS if isinstance(part.get(key), int)]
    if not keys:
        raise ValueError(f"--layers: the config has none of {', '.join(_DEPTH_KEYS)}")
    before = part[keys[0]]
    for key, value in part.items():
        is_per_layer = isinstance(value, list) and any(word in key for word in ("layer", "block"))
        is_pattern = isinstance(value, str) and key.endswith("pattern")
        if (is_per_layer or is_pattern) and len(value) == before:
            entries = list(itertools.islice(itertools.cycle(value), layers))
            part[key] = "".join(entries) if is_pattern else entries
    part.update(dict.fromkeys(keys, layers))


def set_dtype(config: Config, dtype: str | None) -> str:
    """Records `dtype` in the config and returns it; with None, the config's own."""
    parts = [config, *(part for part in config.values() if isinstance(part, dict))]
    places = [(part, key) for part in parts for key in _DTYPE_KEYS if part.get(key) in DTYPES]
    if dtype is None:
        return str(next((part[key] for part, key in places), "float32"))
    for part, key in places:
        part[key] = dtype
    if "model_type" in config and not any(part is config for part, _ in places):
        config["torch_dtype"] = dtype  # Every version of transformers reads this name.
    return dtype


def quantization_of(config: Config) -> Config:
    settings = (
        config.get("quantization_config") or _text_part(config).get("quantization_config") or {}
    )
    if not isinstance(settings, dict):
        raise ValueError("quantization_config must be a JSON object")
    return settings
