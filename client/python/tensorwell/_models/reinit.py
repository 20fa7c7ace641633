"""Gives the tensors of a module or a dict new values."""

from __future__ import annotations

import json
import math
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .._base import api, arrays, dtypes
from .._base.arrays import Allocator, Array
from .._base.fields import set_fields
from .._base.index import Box
from .._calls import fill
from .._calls.plan import plan
from .._calls.session import Session
from .._specs.spec import Spec
from .._transports.interface import Transport
from . import memory
from .planning import check_no_rule_is_needed, listed, may_be_learned, pattern_of

if TYPE_CHECKING:
    from .modules import HiddenState

Rules: TypeAlias = Mapping[str, Spec | Literal["keep"]]

_BY_RULE = api.enum_number(api.PlannedTensor, "basis", "rule")
_LEFT_BUFFERS = (
    "buffers outside the state_dict are left as they are, which after to_empty() is garbage"
)


class ReinitWarning(UserWarning):
    """`reinit` left something as it was, or had to guess."""


@dataclass(frozen=True)
class Request:
    """The arguments of `reinit`. The keys of the first two are fields of ModelPlan."""

    settings: Mapping[str, Any]
    initializers: Mapping[str, Spec | None]
    rules: Rules
    optional_rules: Rules
    config: Mapping[str, Any] | None

    @property
    def is_realistic(self) -> bool:
        has_strategy = any(spec is not None for spec in self.initializers.values())
        return self.settings["preset"] is not None or not has_strategy


class ReinitMethods:
    """The method of a client that refills a model."""

    _session: Session

    def reinit(
        self,
        target: Any,
        *,
        floats: Spec | None = None,
        integers: Spec | None = None,
        all: Spec | None = None,
        rules: Rules | None = None,
        optional_rules: Rules | None = None,
        preset: Literal["realistic"] | None = None,
        config: Mapping[str, Any] | None = None,
        seed: int | None = None,
        same_stream: bool = False,
    ) -> dict[str, Spec | None]:
        """Refills a `torch.nn.Module`, or a dict of arrays or tensors, in place.

        The values are those that `tensorwell reinit` writes to a file with the same names. Tied
        tensors go by their first name, but a rule may match any of their names. A tensor stays
        only if a rule keeps it, if it is bool, or if its use or its values show that it was not
        learned; a ReinitWarning names those. If any other cannot be replaced, nothing changes,
        and a ValueError gives the rule to add.

        Args:
            target: The module or dict.
            floats: For float and complex tensors: a spec without shape, dtype or name.
            integers: The same for integer tensors.
            all: The default of both. Without it or the preset, that is the constant 0.
            rules: A spec or "keep" per name pattern, with `*` and `?`. The first match wins.
            optional_rules: More rules, after those, which may match no name.
            preset: "realistic" gives weights that behave like trained ones. It is the default,
                unless there is one of the three specs above.
            config: For the preset, the content of config.json. Default: the module's `config`.
            seed: Of every spec that has none. Each tensor's name keys its stream too.
            same_stream: Leaves names out of the streams, so tensors of one shape come out equal.

        Returns:
            Each tensor's spec by name, or None if it was kept.
        """
        request = Request(
            {"preset": preset, "seed": seed, "same_stream": same_stream},
            {"floats": floats, "integers": integers, "all": all},
            rules or {},
            optional_rules or {},
            config,
        )
        return _reinit(self._session, target, request)


def _reinit(session: Session, target: Any, request: Request) -> dict[str, Spec | None]:
    """Each tensor's spec, or None if it was kept."""
    state = target.state_dict() if hasattr(target, "state_dict") else target
    tensors = _named_tensors(target, state)
    transport = session.transport
    if request.settings["seed"] is None:
        seed = session.next_seed()
        # The ranks of a DTensor must agree, and each has its own sequence of seeds.
        seed = 0 if any(map(memory.is_distributed, tensors.values())) else seed
        request = replace(request, settings={**request.settings, "seed": seed})
    hidden, suspects = None, {}
    if hasattr(target, "named_modules") and "torch" in sys.modules:
        from .modules import HiddenState  # Needs PyTorch.

        hidden = HiddenState(target, state, mend=request.is_realistic)
        buffers = hidden.unsaved_buffers
        suspects = {name: it for name, it in buffers.items() if may_be_learned(transport, it, name)}
        hidden.notes[_LEFT_BUFFERS] = [name for name in buffers if name not in suspects]
        tensors = hidden.with_ties(tensors) | hidden.unsaved_parameters | suspects
    planned = _plan_model(transport, tensors, hidden, request, _config_of(target, request))
    if unruled := [it for it in suspects if it in planned and planned[it].basis != _BY_RULE]:
        raise ValueError(
            f"{listed(unruled)}: these buffers are outside the state_dict, but may hold learned"
            f" values; add rules={{{unruled[0]!r}: 'keep'}} for each that the model computes, and"
            " a spec for any other"
        )
    specs = {name: None if it.keep else Spec(it.spec, seeded=True) for name, it in planned.items()}

    # Every tensor is checked before the first is changed.
    fills = [(spec, *_place(tensors[name], repr(name))) for name, spec in specs.items() if spec]
    notes = _notes_on(planned, tensors, request.is_realistic) | (hidden.notes if hidden else {})
    for note, names in notes.items():
        if names:
            warnings.warn(f"{listed(names)}: {note}", ReinitWarning, stacklevel=3)
    if hidden:
        hidden.mend()
    for spec, box, allocate in fills:
        fill.fill(transport, spec, box, allocate)
    return specs


def _named_tensors(target: Any, entries: Any) -> dict[str, Array]:
    """The tensors of `target` by name. Tied ones appear under each of their names."""
    if not isinstance(entries, Mapping):
        raise TypeError(
            f"reinit takes a torch.nn.Module or a dict of arrays, not {type(target).__name__}"
        )
    tensors: dict[str, Array] = {}
    for name, value in entries.items():
        if not arrays.is_array(value):
            if entries is target:
                arrays.check_writable(value, repr(name))
            continue  # A module's extra state may be anything.
        memory.check_has_shape(value, repr(name))
        tensors[name] = value
    return tensors


def _config_of(target: Any, request: Request) -> str:
    """The text of the model's config.json, or nothing."""
    if not request.is_realistic:
        return ""
    config = request.config
    if config is None and hasattr(getattr(target, "config", None), "to_dict"):
        config = target.config.to_dict() | {"architectures": [type(target).__name__]}
    return json.dumps(dict(config), default=str) if config else ""


def _place(tensor: Array, what: str) -> tuple[Box | None, Allocator]:
    """The part of `tensor` that this process holds, and where its elements go."""
    box, local = memory.local_part(tensor, what)
    return box, fill.into(local, what)


def _notes_on(
    planned: Mapping[str, api.Message], tensors: Mapping[str, Array], is_realistic: bool
) -> dict[str, list[str]]:
    """What the user should be told, and of which tensors."""
    notes: dict[str, list[str]] = {}
    kept: dict[str, list[str]] = {}
    for name, tensor in planned.items():
        if tensor.warning:
            notes.setdefault(tensor.warning, []).append(name)
        if is_realistic and tensor.keep and tensor.basis != _BY_RULE:
            kept.setdefault(tensor.reason, []).append(name)
    for reason, names in kept.items():
        size = sum(math.prod(tensors[n].shape) * arrays.item_size(tensors[n]) for n in names)
        notes[f"kept, {size} bytes: {reason}"] = names
    notes["they share part of their memory, where the later one's values stand"] = (
        memory.overlapping({name: tensors[name] for name in planned if name in tensors})
    )
    return notes


def _plan_model(
    transport: Transport,
    tensors: Mapping[str, Array],
    hidden: HiddenState | None,
    wanted: Request,
    config: str,
) -> dict[str, api.Message]:
    """The PlannedTensor of each distinct tensor."""
    request = api.PlanRequest()
    model = request.model
    model.asks = True
    set_fields(model, wanted.settings)
    if config:
        model.architectures.add(config=config)
    for name, *tied_names in memory.names_by_tensor(tensors):
        tensor = tensors[name]
        dtype = dtypes.name_of(tensor.dtype)
        is_known = dtype in dtypes.CODES or dtype == dtypes.TORCH_PAIRS
        model.tensors.add(
            name=name,
            shape=arrays.shape_in_elements(tensor),
            dtype=dtypes.code_of(dtype) if is_known else 0,
            tied_names=tied_names,
        )
    for name in hidden.packed if hidden else ():
        model.tensors.add(name=name)  # With no dtype, so only a rule can keep it.
    for field, spec in wanted.initializers.items():
        if spec is not None:
            _set_initializer(getattr(model, field), spec, field)
    for optional, rules in ((False, wanted.rules), (True, wanted.optional_rules)):
        for pattern, action in rules.items():
            rule = model.rules.add(pattern=pattern, optional=optional)
            if action == "keep":
                rule.keep = True
            else:
                _set_initializer(rule.fill, action, f"rule {pattern!r}")

    planned = plan(transport, request)
    if planned.keys() != {tensor.name for tensor in model.tensors}:
        raise RuntimeError(f"the server planned {len(planned)} of {len(model.tensors)} tensors")
    if asked := [tensor for tensor in model.tensors if planned[tensor.name].needs_pattern]:
        computed = hidden.recompute([tensor.name for tensor in asked]) if hidden else ()
        for tensor in asked:
            if tensor.name in computed:
                tensor.keep = True
            else:
                tensor.pattern = pattern_of(transport, tensors[tensor.name], tensor.name)
        planned = plan(transport, request)
    check_no_rule_is_needed(planned)
    return planned


def _set_initializer(initializer: api.Message, spec: object, what: str) -> None:
    if not isinstance(spec, Spec):
        raise TypeError(f"{what} must be a spec, such as tensorwell.spec.normal(std=0.02)")
    initializer.spec.SetInParent()
    initializer.spec.MergeFrom(spec._whole_message())
    if spec._seeded:
        initializer.seed = initializer.spec.seed
    initializer.spec.ClearField("seed")
