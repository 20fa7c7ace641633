"""A model on the meta device, which has the shapes of its tensors and no memory for them."""

from __future__ import annotations

import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from .._base import dtypes
from .._models.modules import computed_buffers
from .configs import Config
from .tensors import Tensor

# Saving may rename a matrix and cut it up, but leaves its dtype. So these dtypes, which no weight
# has, carry the kind of its layer through.
_MARKS: dict[torch.dtype, Any] = {
    torch.float8_e5m2: "linear",
    torch.float8_e5m2fnuz: "conv1d",
    torch.float8_e4m3fnuz: "head",
}
_MARK_OF = {layer: dtype for dtype, layer in _MARKS.items()}


class Skeleton:
    def __init__(
        self, folder: Path, config: Config, dtype: str, *, trust_remote_code: bool
    ) -> None:
        """`folder` has `config` as its config.json."""
        self._dtype = dtype
        self._is_diffusers = "model_type" not in config
        self.file_stem = "diffusion_pytorch_model" if self._is_diffusers else "model"
        try:
            with torch.device("meta"):
                self._model = (
                    _from_diffusers(config)
                    if self._is_diffusers
                    else _from_transformers(folder, config, trust_remote_code)
                )
        except ImportError:
            raise
        except Exception as error:  # The libraries raise all kinds for a bad config.
            raise ValueError(f"cannot build the model: {error}") from error

    def tensors(self) -> dict[str, Tensor]:
        """What the library would save."""
        tied = getattr(self._model, "all_tied_weights_keys", {})
        ignored = getattr(self._model, "_keys_to_ignore_on_save", None) or ()
        state, seen = {}, set()
        for name, tensor in self._model.state_dict(keep_vars=True).items():
            if name in tied or name in ignored or id(tensor) in seen:
                continue
            seen.add(id(tensor))
            layer = self._layer_of(name, tensor)
            state[name] = torch.empty(
                tensor.shape, dtype=_MARK_OF.get(layer, tensor.dtype), device="meta"
            )
        return {name: self._describe(tensor) for name, tensor in self._as_saved(state).items()}

    def tables(self, names: Collection[str]) -> dict[str, torch.Tensor]:
        """The values of tensors that are computed, not learned."""
        buffers = dict(self._model.named_buffers(remove_duplicate=False))
        computed = computed_buffers(self._model, [name for name in names if name in buffers])
        if missing := [name for name in names if name not in computed]:
            raise ValueError(
                f"neither the preset nor the model's library gives values for {missing[0]!r}; save"
                " the model with save_pretrained, and run `tensorwell reinit` on that"
            )
        return {
            name: value.to(getattr(torch, self._describe(value).dtype))
            for name, value in computed.items()
        }

    def _layer_of(self, name: str, tensor: torch.Tensor) -> str | None:
        path, _, leaf = name.rpartition(".")
        module = self._model.get_submodule(path)
        if tensor.ndim == 3 and path.endswith("experts"):
            return "linear"
        if leaf != "weight" or tensor.ndim != 2:
            return None
        if module is getattr(self._model, "get_output_embeddings", lambda: None)():
            return "head"
        if type(module).__name__ == "Conv1D":
            return "conv1d"
        return "linear" if isinstance(module, torch.nn.Linear) else None

    def _as_saved(self, state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """From version 5, transformers has other names and shapes in memory than in files."""
        if self._is_diffusers or int(import_module("transformers").__version__.split(".")[0]) < 5:
            return state
        loading = import_module("transformers.core_model_loading")
        return dict(loading.revert_weight_conversion(self._model, state))

    def _describe(self, tensor: torch.Tensor) -> Tensor:
        dtype = self._dtype if tensor.is_floating_point() else dtypes.name_of(tensor.dtype)
        return Tensor(dtype, tuple(tensor.shape), _MARKS.get(tensor.dtype))


def _from_diffusers(config: Config) -> Any:
    model_class: Any = getattr(import_module("diffusers"), str(config["_class_name"]), None)
    if not hasattr(model_class, "state_dict"):
        raise ValueError(
            f"{config['_class_name']} is no model of diffusers; name the config of one model"
        )
    return model_class.from_config({k: v for k, v in config.items() if k != "quantization_config"})


def _from_transformers(folder: Path, config: Config, trust_remote_code: bool) -> Any:
    transformers = import_module("transformers")
    settings = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    if not settings.architectures:
        model = transformers.AutoModelForCausalLM.from_config(
            settings, trust_remote_code=trust_remote_code
        )
        print(
            f"tensorwell: the config has no architectures, so {type(model).__name__} is taken",
            file=sys.stderr,
        )
        return model
    name = settings.architectures[0]
    for auto, reference in config.get("auto_map", {}).items():
        if trust_remote_code and auto.startswith("AutoModel") and reference.endswith("." + name):
            return getattr(transformers, auto).from_config(settings, trust_remote_code=True)
    if not hasattr(transformers, name):
        raise ValueError(f"transformers {transformers.__version__} has no {name}")
    return getattr(transformers, name)(settings)
