"""Plans for the tensors of a model, and the answers to the engine's questions about them."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping

from .._base import api, arrays, dtypes
from .._base.arrays import Array, Packed
from .._calls.plan import plan
from .._transports import programs
from .._transports.direct import Engine
from .._transports.interface import Transport
from .._transports.settings import Settings
from . import memory

_MOST_NAMES = 10
_MOST_SETTINGS = 8
_IRREGULAR = api.enum_number(api.PlannedTensor, "pattern", "irregular")
_MOST_VALUE_BYTES = 63 << 20  # Within an engine's limit on requests.


def listed(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    names = list(names)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(repr, names[:_MOST_NAMES])) + more


def pattern_of(transport: Transport, tensor: Array, name: str) -> int:
    """What the values of a tensor show. Where the package has an engine, they reach no server."""
    packed = Packed.of(memory.whole(tensor, repr(name)))
    if packed.data.size > _MOST_VALUE_BYTES:
        raise ValueError(
            f"{name!r} is too large to tell whether it was learned; add"
            f" rules={{{name!r}: spec.constant()}} or another spec, or rules={{{name!r}: 'keep'}}"
        )
    request = api.PlanRequest()
    request.values.shape.extend(packed.shape)
    request.values.dtype = packed.dtype_code
    request.values.data = packed.data.tobytes()
    [answer] = plan(_own_engine() if programs.library() else transport, request).values()
    return int(answer.pattern)


def may_be_learned(transport: Transport, buffer: Array, name: str) -> bool:
    """Whether a buffer that no checkpoint holds may yet be a copy of weights.

    A few numbers are settings, as the means of an image's channels are.
    """
    size = math.prod(buffer.shape)
    if size <= _MOST_SETTINGS or dtypes.name_of(buffer.dtype) == "bool" or buffer.is_meta:
        return False
    is_too_large = size * arrays.item_size(buffer) > _MOST_VALUE_BYTES
    return is_too_large or pattern_of(transport, buffer, name) == _IRREGULAR


@functools.cache
def _own_engine() -> Engine:
    return Engine(Settings.in_process())


def check_no_rule_is_needed(planned: Mapping[str, api.Message]) -> None:
    """Refuses a plan in which tensors need rules, and gives those as an argument."""
    refused = [it for it in planned.values() if it.HasField("needs_rule")]
    if not refused:
        return
    causes: dict[str, list[str]] = {}
    for tensor in refused:
        causes.setdefault(tensor.reason, []).append(tensor.name)
    rules = {it.needs_rule.pattern: _action_of(it.needs_rule) for it in refused}
    argument = ", ".join(f"{pattern!r}: {action}" for pattern, action in rules.items())
    raise ValueError(
        "".join(f"{listed(names)}: {cause}; " for cause, names in causes.items())
        + f"ahead of any other rule, add rules={{{argument}}}; 'keep' leaves the real values"
    )


def _action_of(rule: api.Message) -> str:
    """Keeping is advised only where nothing else is possible."""
    return f"spec.constant(value={rule.constant:g})" if rule.HasField("constant") else "'keep'"
