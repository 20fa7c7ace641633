"""Reads and edits a config.json, and leaves all else in it as it was written."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

Config: TypeAlias = dict[str, Any]

DTYPES = ("bfloat16", "float16", "float32")
QUANTIZATION_KEYS = ("quantization_config", "compression_config")
MODELOPT_FILE = "hf_quant_config.json"
WIDTH_KEYS = ("embed_dim", "hidden_size", "n_embd", "d_model", "emb_dim")
DEPTH_KEYS = (
    *("num_hidden_layers", "n_layer", "n_layers", "num_layers", "num_single_layers"),
    *("encoder_layers", "decoder_layers", "num_encoder_layers", "num_decoder_layers"),
    *("depth", "num_blocks", "conf_num_hidden_layers", "num_layers_per_stack"),
)
_DTYPE_KEYS = ("dtype", "torch_dtype")
_PREDICTION_KEYS = (
    *("num_nextn_predict_layers", "num_mtp_layers", "num_mtp_modules"),
    *("mtp_num_hidden_layers", "use_mtp"),
)


def load(path: Path) -> Config:
    """Any JSON object."""
    return parse(path.read_bytes(), path)


def parse(text: bytes, path: Path) -> Config:
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f"{path} is not a JSON object")
    return config


def text_part(config: Config) -> Config:
    """The settings of the language model, which one with several towers nests."""
    nested = (config.get(key) for key in ("text_config", "llm_config", "language_config"))
    return next((part for part in nested if isinstance(part, dict)), config)


def width_of(part: Config) -> int | None:
    return next((part[key] for key in WIDTH_KEYS if is_count(part.get(key))), None)


def is_count(value: object) -> bool:
    return type(value) is int and value > 0


def _is_part(value: object) -> bool:
    return isinstance(value, dict) and any(is_count(value.get(key)) for key in DEPTH_KEYS)


def parts(config: Config, path: str = "") -> Iterator[tuple[str, Config]]:
    """The config, and those in it that describe a network of their own, by their keys."""
    if not path or _is_part(config):
        yield path, config
    for key, value in config.items():
        if isinstance(value, dict):
            yield from parts(value, f"{path}.{key}")


def settings(part: Config, pattern: str) -> Iterator[tuple[Config, str]]:
    """Where a part, or a group of settings in it, has a key in which `pattern` is found."""
    for key, value in part.items():
        if isinstance(value, dict):
            if not _is_part(value) and key not in (*QUANTIZATION_KEYS, "label2id"):
                yield from settings(value, pattern)
        elif re.search(pattern, key):
            yield part, key


def counts(part: Config, pattern: str) -> list[int]:
    """The positive integers of those settings, which may be lists."""
    values = (holder[key] for holder, key in settings(part, pattern))
    return [n for it in values for n in (it if isinstance(it, list) else [it]) if is_count(n)]


def edit(part: Config, pattern: str, change: Callable[[int], int]) -> None:
    """Replaces each of those integers."""
    for holder, key in settings(part, pattern):
        if isinstance(value := holder[key], list):
            holder[key] = [change(n) if is_count(n) else n for n in value]
        elif is_count(value):
            holder[key] = change(value)


def merged(defaults: Config, config: Config) -> Config:
    return defaults | {
        key: merged(defaults[key], value)
        if isinstance(value, dict) and isinstance(defaults.get(key), dict)
        else defaults.get(key)
        if value is None
        else value
        for key, value in config.items()
    }


def with_changes(config: Config, before: Config, after: Config) -> Config:
    """`before` is `config` with its defaults, of which only the changed ones are written out."""
    changed = dict(config)
    for key, value in after.items():
        if json.dumps(value) != json.dumps(before.get(key)):
            old = before.get(key)
            is_nested = isinstance(config.get(key), dict) and old and old.keys() == value.keys()
            changed[key] = with_changes(config[key], before[key], value) if is_nested else value
    return changed


def without(config: Config, *keys: str) -> Config:
    """A copy that lacks the keys at every depth."""
    return {
        key: without(value, *keys) if isinstance(value, dict) else value
        for key, value in config.items()
        if key not in keys
    }


def set_dtype(config: Config, dtype: str | None) -> str:
    """Records `dtype` in the config and returns it; with None, the config's own."""
    holders = [config, *(part for part in config.values() if isinstance(part, dict))]
    places = [(part, key) for part in holders for key in _DTYPE_KEYS if part.get(key) in DTYPES]
    if dtype is None:
        return str(next((part[key] for part, key in places), "float32"))
    for part, key in places:
        part[key] = dtype
    if "model_type" in config and not any(part is config for part, _ in places):
        config["torch_dtype"] = dtype  # Every version of transformers reads this name.
    return dtype


def drop_prediction_layers(config: Config) -> list[str]:
    """Stops announcing layers for speculative decoding, and returns the keys that did."""
    dropped = []
    for _, part in parts(config):
        for key in _PREDICTION_KEYS:
            if isinstance(part.get(key), int) and part[key]:
                part[key] = type(part[key])(0)
                dropped.append(key)
    return dropped


def with_side_file(config: Config, side_file: Config | None) -> Config:
    """ModelOpt may declare its scheme, or some of it, only in MODELOPT_FILE."""
    if not side_file:
        return config
    declared = side_file.get("quantization", side_file)
    if not isinstance(declared, dict):
        raise ValueError(f"{MODELOPT_FILE}: quantization must be a JSON object")
    return config | {
        "quantization_config": {"quant_algo": None} | declared | quantization_of(config)
    }


def quantization_of(config: Config) -> Config:
    places = (part.get(key) for part in (config, text_part(config)) for key in QUANTIZATION_KEYS)
    found: object = next(filter(None, places), {})
    if not isinstance(found, dict):
        raise ValueError("quantization_config must be a JSON object")
    return found
