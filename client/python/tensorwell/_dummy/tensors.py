"""The specs of a skeleton's tensors. The engine decides them, quantised layouts included."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from .._base import api, dtypes
from .._base.arrays import Array
from .._base.fields import set_fields
from .._client.default import DefaultSource
from .._models.planning import listed
from .._specs.build import build_spec
from .._specs.spec import Spec
from . import configs
from .configs import Config, quantization_of


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    layer: Literal["linear", "conv1d", "head", None] = None
    """The kind of layer whose matrix it is, if that can be quantised."""
    own_name: str = ""
    """What the model calls it in memory. A config may use either name."""
    is_learned: bool = False


def as_quantizer_saves(tensors: dict[str, Tensor], config: Config) -> dict[str, Tensor]:
    """Most quantisers know only linear layers, and so give each expert its own."""
    settings = quantization_of(config)
    if settings and config.get("expert_dtype", "fp8") != "fp8":
        raise ValueError(
            "the layout for this expert_dtype is unknown; put the real headers beside it"
        )
    is_modelopt = "quant_algo" in settings and not config.get("model_type", "").startswith(
        ("llama4", "gpt_oss")
    )
    if is_modelopt or settings.get("quant_method") in ("gptq", "awq", "compressed-tensors"):
        return unstacked(tensors, configs.width_of(configs.text_part(config)) or 0)
    return tensors


def unstacked(tensors: Mapping[str, Tensor], width: int) -> dict[str, Tensor]:
    """With a linear layer for each expert in a stack, which reads or writes `width` values."""
    result = {}
    for name, tensor in tensors.items():
        match = re.fullmatch(r"(.*experts)\.(gate_up|gate|up|down)_proj(_bias)?", name)
        if not match or not width:
            result[name] = tensor
            continue
        stack, roles = match[1], match[2].split("_")
        size = math.prod(tensor.shape[1:]) // len(roles)
        matrix = (width, size // width) if roles == ["down"] else (size // width, width)
        leaf, piece = ("bias", (size,)) if match[3] else ("weight", matrix)
        for expert in range(tensor.shape[0]):
            for role in roles:
                result[f"{stack}.{expert}.{role}_proj.{leaf}"] = tensor._replace(shape=piece)
    return result


def plan(
    tensors: Mapping[str, Tensor],
    compute: Callable[[list[str]], Mapping[str, Array]],
    config: Config,
    seed: int,
    notes: list[str],
) -> dict[str, Spec]:
    """What the checkpoint stores. `compute` gives the values of tables, which are never drawn."""
    request = api.PlanRequest()
    set_fields(request.model, {"seed": seed, "header_only": True, "asks": True})
    request.model.architectures.add(config=json.dumps(config))
    expressions = dict(_expressions(quantization_of(config)))
    for name, tensor in tensors.items():
        added = request.model.tensors.add(
            name=name, shape=tensor.shape, dtype=dtypes.code_of(tensor.dtype)
        )
        if tensor.is_learned:
            set_fields(added, {"pattern": "irregular"})
        if tensor.layer:
            set_fields(added.layer, {"kind": tensor.layer})
            added.tied_names.extend({tensor.own_name} - {name, ""})
            modules = [it.removesuffix(".weight") for it in (name, *added.tied_names)]
            added.layer.matches.extend(
                key for key, it in expressions.items() if any(map(it.match, modules))
            )
    planned = DefaultSource().plan(request)

    warned: dict[str, list[str]] = {}
    for name, it in planned.items():
        if it.HasField("needs_rule") and (name not in tensors or tensors[name].layer):
            raise ValueError(f"{name!r}: {it.reason}")
        if it.warning:
            warned.setdefault(it.warning, []).append(name)
    tables = compute([name for name, it in planned.items() if not it.HasField("spec")])
    notes += [f"warning: {listed(names)}: {warning}" for warning, names in warned.items()]
    return {
        name: _literal(tables[name]) if name in tables else Spec(it.spec)
        for name, it in planned.items()
    }


def _literal(values: Array) -> Spec:
    return build_spec("convert", {"of": values}, values.shape, {"dtype": values.dtype}, None)


def _expressions(settings: Config) -> Iterator[tuple[str, re.Pattern[str]]]:
    """The config's regular expressions by their text, which only Python can read as meant."""
    dynamic = settings.get("dynamic")
    texts = (
        {key: re.sub(r"^[+-]:", "", key) for key in dynamic} if isinstance(dynamic, dict) else {}
    )
    texts |= {text: text[3:] for text in _strings(settings) if text.startswith("re:")}
    for key, text in texts.items():
        try:
            yield key, re.compile(text)
        except re.error as error:
            raise ValueError(f"quantization_config: {key!r} is no expression: {error}") from None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
