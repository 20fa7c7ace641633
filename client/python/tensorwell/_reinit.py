"""Plans new values for the tensors of a module or a dict."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import closing
from typing import Any, Literal, TypeAlias

from . import _api, _arrays, _dtypes
from ._arrays import Array
from ._build import set_fields
from ._spec import Spec
from ._transport import Transport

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


def _names_by_tensor(tensors: Mapping[str, Array]) -> list[list[str]]:
    """The names of each distinct tensor."""
    names: dict[Hashable, list[str]] = {}
    for name, tensor in tensors.items():
        names.setdefault(_memory_of(tensor), []).append(name)
    return list(names.values())


def _memory_of(array: Array) -> Hashable:
    if _arrays.is_torch(array):
        place = array.device, array.data_ptr() or id(array), array.stride()
    else:
        place = None, array.ctypes.data, array.strides
    return place, tuple(array.shape), array.dtype


def plan(
    transport: Transport,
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
    for name, *tied_names in _names_by_tensor(tensors):
        tensor = tensors[name]
        code = _dtypes.CODES.get(_dtypes.name_of(tensor.dtype), 0)
        model.tensors.add(name=name, shape=tensor.shape, dtype=code, tied_names=tied_names)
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
    responses = transport.start_call().stream("Plan", request.SerializeToString, lambda: len(specs))
    with closing(responses):
        for response in responses:
            for planned in _api.PlanResponse.FromString(response).tensors:
                specs[planned.name] = None if planned.keep else Spec(planned.spec, seeded=True)
    if specs.keys() != {tensor.name for tensor in model.tensors}:
        raise RuntimeError(f"the server planned {len(specs)} of {len(model.tensors)} tensors")
    return specs


def _set_initializer(initializer: _api.Message, spec: object, what: str) -> None:
    if not isinstance(spec, Spec):
        raise TypeError(f"{what} must be a spec, such as tensorwell.spec.normal(std=0.02)")
    initializer.spec.SetInParent()
    initializer.spec.MergeFrom(spec._whole_message())
    if spec._seeded:
        initializer.seed = initializer.spec.seed
    initializer.spec.ClearField("seed")
