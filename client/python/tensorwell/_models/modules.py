"""The state of a PyTorch module that its `state_dict` does not show."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from typing import Any

import torch

from .._base import arrays
from . import memory

_ODD_BUFFERS = "these buffers are not what the model computes, as after to_empty()"
_BROKEN_TIES = "the config ties these to other weights, but they are apart, as after to_empty()"
_ADVICE = '; preset="realistic" mends that'


def computed_buffers(model: torch.nn.Module, names: Collection[str]) -> dict[str, torch.Tensor]:
    """Those of the named buffers that a model of transformers can work out, with their values.

    The model, which may be on the meta device, does not change.
    """
    leaves: dict[str, list[str]] = {}
    for name in names:
        path, _, leaf = name.rpartition(".")
        leaves.setdefault(path, []).append(leaf)
    computed = {}
    for path, wanted in leaves.items():
        # A buffer that is not computed stays as it starts, and so differs between the two.
        try:
            first, second = (_initialised_copy(model, path, wanted, start) for start in (0, 1))
        except Exception:  # The model's own code may not run on a copy. Callers name the gap.
            continue
        for leaf, value in first.items():
            if torch.equal(value, second[leaf]):
                computed[f"{path}.{leaf}".lstrip(".")] = value
    return computed


def _initialised_copy(
    model: torch.nn.Module, path: str, leaves: list[str], start: int
) -> dict[str, torch.Tensor]:
    steps = path.split(".") if path else []
    holders = [model.get_submodule(".".join(steps[:n])) for n in range(len(steps), -1, -1)]
    owner: Any = next(
        (
            it
            for it in holders
            if hasattr(it, "initialize_weights") and hasattr(it, "_init_weights")
        ),
        None,
    )
    if owner is None:
        return {}
    module = holders[0]
    stand_ins: dict[int, Any] = {
        id(tensor): torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")
        for tensor in (*module.parameters(), *module.buffers())
    }
    twin = copy.deepcopy(module, stand_ins)
    for leaf in leaves:
        buffer = module.get_buffer(leaf)
        setattr(twin, leaf, torch.full(buffer.shape, start, dtype=buffer.dtype, device="cpu"))
    with torch.no_grad(), torch.random.fork_rng(devices=[]), torch.device("cpu"):
        owner._init_weights(twin)
    return {leaf: twin.get_buffer(leaf) for leaf in leaves}


def _is_close(buffer: torch.Tensor, computed: torch.Tensor) -> bool:
    """The buffer may have been computed in another dtype, or on another device."""
    if buffer.is_meta or buffer.shape != computed.shape:
        return False
    return bool(torch.allclose(buffer.cpu().double(), computed.double(), rtol=2**-7, atol=2**-24))


class HiddenState:
    """A module's ties, and what its state leaves out or holds in no plain tensor."""

    def __init__(self, model: torch.nn.Module, state: Mapping[str, Any], *, mend: bool) -> None:
        """With `mend`, what can be rebuilt will be. All else goes in `notes`."""
        self._model = model
        unsaved = [
            f"{path}.{leaf}".lstrip(".")
            for path, module in model.named_modules()
            for leaf, _ in module.named_buffers(recurse=False)
            if leaf in getattr(module, "_non_persistent_buffers_set", ())
        ]
        computed = computed_buffers(model, unsaved)
        odd = {
            name: value
            for name, value in computed.items()
            if not _is_close(model.get_buffer(name), value)
        }
        broken = {
            name: source
            for name, source in getattr(model, "all_tied_weights_keys", {}).items()
            if name in state
            and source in state
            and memory.identity_of(state[name]) != memory.identity_of(state[source])
        }
        self._buffers, self._ties = (computed, broken) if mend else ({}, {})
        self.unsaved_buffers = {
            name: model.get_buffer(name) for name in unsaved if name not in computed
        }
        self.notes = {
            _ODD_BUFFERS + _ADVICE: [] if mend else list(odd),
            _BROKEN_TIES + _ADVICE: [] if mend else list(broken),
        }
        # The names of PyTorch's quantised weights, and of extra state with tensors in it.
        self.packed = [
            name
            for name, value in state.items()
            if not arrays.is_array(value) and _holds_tensors(value)
        ]
        # A hook may drop a parameter from the state, or put a copy there.
        saved = {memory.identity_of(it) for it in state.values() if arrays.is_array(it)}
        self.unsaved_parameters = {
            name: parameter
            for name, parameter in model.named_parameters()
            if memory.identity_of(parameter) not in saved and name not in self._ties
        }

    def recompute(self, names: Collection[str]) -> Collection[str]:
        """Those of the named tensors that the model can compute, which `mend` will then do."""
        buffers = dict(self._model.named_buffers(remove_duplicate=False))
        computed = computed_buffers(self._model, [name for name in names if name in buffers])
        self._buffers |= computed
        return computed.keys()

    def with_ties(self, tensors: Mapping[str, Any]) -> dict[str, Any]:
        """The tensors of the state as they will be after `mend`."""
        return {name: tensors[self._ties.get(name, name)] for name in tensors}

    def mend(self) -> None:
        for name, source in self._ties.items():
            path, _, leaf = name.rpartition(".")
            source_path, _, source_leaf = source.rpartition(".")
            tensor = getattr(self._model.get_submodule(source_path), source_leaf)
            setattr(self._model.get_submodule(path), leaf, tensor)
        for name, value in self._buffers.items():
            self._model.get_buffer(name).copy_(value)


def _holds_tensors(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_tensors, value.values()))
    if isinstance(value, tuple | list):
        return any(map(_holds_tensors, value))
    return arrays.is_array(value) or isinstance(value, torch.ScriptObject)
