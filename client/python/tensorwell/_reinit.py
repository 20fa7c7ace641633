"""Plans new values for the tensors of a module or a dict."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias

from . import _api, _arrays, _dtypes
from ._arrays import Array
from ._build import set_fields
from ._connection import Connection
from ._spec import Spec

Rules: TypeAlias = Mapping[str, Spec | Literal["keep"]]


def named_tensors(target: Any) -> dict[str, Array]:
    """The tensors of `target` by name. Tied ones appear under each of their names."""
    entries = target.state_dict() if hasattr(target, "state_dict") else target
    if not isinstance(entries, Mapping):
        raise TypeError(
            f"reinit takes a torch.nn.Module or a dict of arrays, not {type(target).__name__}"
        )
    tensors: dict[str, Array] = {}
    for name, value in entries.items():
        if not _arrays.is_array(value):
            if entries is target:
                _arrays.check_writable(value, repr(name))
            continue  # A module's extra state may be anything.
        tensors[name] = value
    return tensors


def _deciding_names(tensors: Mapping[str, Array], rules: Rules) -> dict[str, str]:
    """For the first name of each tensor, that of its names which the earliest rule matches."""
    aliases: dict[Hashable, list[str]] = {}
    for name, tensor in tensors.items():
        aliases.setdefault(_memory_of(tensor), []).append(name)
    patterns = [pattern.replace("[", "[[]") for pattern in rules]  # Only * and ? are special.

    def deciding(names: list[str]) -> str:
        matches = (name for pattern in patterns for name in names if fnmatchcase(name, pattern))
        return next(matches, names[0]) if len(names) > 1 else names[0]

    return {names[0]: deciding(names) for names in aliases.values()}


def _memory_of(array: Array) -> Hashable:
    if _arrays.is_torch(array):
        place = array.device, array.data_ptr() or id(array), array.stride()
    else:
        place = None, array.ctypes.data, array.strides
    return place, tuple(array.shape), array.dtype


def plan(
    connection: Connection,
    tensors: Mapping[str, Array],
    initializers: Mapping[str, Spec | None],
    rules: Rules,
    settings: Mapping[str, Any],
) -> dict[str, Spec | None]:
    """Each tensor's spec, or None to keep it. The mappings' keys are fields of ModelPlan."""
    request = _api.PlanRequest()
    model = request.model
    model.SetInParent()
    set_fields(model, settings)
    for name, tensor in tensors.items():
        code = _dtypes.CODES.get(_dtypes.name_of(tensor.dtype), 0)
        model.tensors.add(name=name, shape=tensor.shape, dtype=code)
    for field, spec in initializers.items():
        if spec is not None:
            _set_initializer(getattr(model, field), spec, field)
    for pattern, action in rules.items():
        if action == "keep":
            model.rules.add(pattern=pattern, keep=True)
        else:
            _set_initializer(model.rules.add(pattern=pattern).fill, action, f"rule {pattern!r}")

    specs: dict[str, Spec | None] = {}
    # A stream that breaks starts over, and then repeats what it said.
    call = connection.start_call()
    for response in call.stream("Plan", request.SerializeToString, lambda: len(specs)):
        for planned in _api.PlanResponse.FromString(response).tensors:
            specs[planned.name] = None if planned.keep else Spec(planned.spec, seeded=True)
    if specs.keys() != tensors.keys():
        raise RuntimeError(f"the server planned {len(specs)} of {len(tensors)} tensors")
    return {first: specs[name] for first, name in _deciding_names(tensors, rules).items()}


def _set_initializer(initializer: _api.Message, spec: object, what: str) -> None:
    if not isinstance(spec, Spec):
        raise TypeError(f"{what} must be a spec, such as tensorwell.spec.normal(std=0.02)")
    initializer.spec.SetInParent()
    initializer.spec.MergeFrom(spec._whole_message())
    if spec._seeded:
        initializer.seed = initializer.spec.seed
    initializer.spec.ClearField("seed")
