"""The specs of a skeleton's tensors. The engine decides them, quantised layouts included."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from .._base import api, dtypes
from .._base.arrays import Array
from .._base.fields import set_fields
from .._client.default import DefaultSource
from .._models.planning import listed
from .._specs.build import build_spec
from .._specs.spec import Spec
from .configs import Config, quantization_of


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    layer: Literal["linear", "conv1d", "head", None] = None
    """The kind of layer whose matrix it is, if that can be quantised."""


def plan(
    tensors: Mapping[str, Tensor],
    compute: Callable[[list[str]], Mapping[str, Array]],
    config: Config,
    seed: int,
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
        if tensor.layer:
            set_fields(added.layer, {"kind": tensor.layer})
            module = name.removesuffix(".weight")
            added.layer.matches.extend(key for key, it in expressions.items() if it.match(module))
    planned = DefaultSource().plan(request)

    warned: dict[str, list[str]] = {}
    for name, it in planned.items():
        if it.HasField("needs_rule") and (name not in tensors or tensors[name].layer):
            raise ValueError(f"{name!r}: {it.reason}")
        if it.warning:
            warned.setdefault(it.warning, []).append(name)
    tables = compute([name for name, it in planned.items() if not it.HasField("spec")])
    for warning, names in warned.items():
        print(f"tensorwell: warning: {listed(names)}: {warning}", file=sys.stderr)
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
