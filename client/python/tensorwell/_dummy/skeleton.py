"""A model on the meta device, which has the shapes of its tensors and no memory for them."""

from __future__ import annotations

import copy
import functools
import json
import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import torch

from .._base import dtypes
from . import configs
from .configs import Config
from .tensors import Tensor

# They have no bearing on tensors, and may name a kernel to download and run.
_KERNEL_KEYS = [f"{_}{it}_implementation" for _ in ("", "_") for it in ("attn", "experts")]


@contextmanager
def library_errors(doing: str) -> Iterator[None]:
    """The libraries raise all kinds of error for a bad config."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"cannot {doing}: {cause}") from error


def load_settings(config: Config, code: Path | None) -> Any:
    """The config as an object of transformers. Only the Python files in `code` may be run."""
    with tempfile.TemporaryDirectory() as folder:
        for file in code.glob("*.py") if code else ():
            Path(folder, file.name).symlink_to(file.resolve())
        Path(folder, "config.json").write_text(json.dumps(configs.without(config, *_KERNEL_KEYS)))
        library = import_module("transformers")
        # AutoConfig does not know the types of all the library's models.
        named = getattr(library, str((config.get("architectures") or [""])[0]), None)
        own = getattr(named, "config_class", None)
        if not code and own and own.model_type == config["model_type"]:
            return own.from_pretrained(folder)
        return library.AutoConfig.from_pretrained(folder, trust_remote_code=bool(code))


def with_defaults(config: Config, code: Path | None) -> Config:
    """With the settings that the config leaves to transformers."""
    if "model_type" not in config:
        return config
    with library_errors("read the config"):
        settings = load_settings(configs.without(config, *configs.QUANTIZATION_KEYS), code)
        defaults = json.loads(settings.to_json_string(use_diff=False))
    if configs.width_of(config) and "text_config" not in config:
        defaults = {**defaults.pop("text_config", {}), **defaults}  # The library nests them.
    return configs.merged(defaults, config)


class Skeleton:
    def __init__(self, config: Config, dtype: str, code: Path | None) -> None:
        """`code` is the folder of the model's own code, if that is trusted."""
        self._config = configs.without(config, *configs.QUANTIZATION_KEYS)
        self._dtype = dtype
        self._code = code
        self._is_diffusers = "model_type" not in config
        self._library = import_module("diffusers" if self._is_diffusers else "transformers")
        self._converts = not self._is_diffusers and int(self._library.__version__.split(".")[0]) > 4
        try:
            with torch.device("meta"):
                self.model = self._build()
        except ValueError as error:
            if "meta" not in str(error):
                raise
            self.model = self._build_with_buffers()  # Its constructor reads one.
        self._state = self.model.state_dict(keep_vars=True)

    @functools.cached_property
    def stacks(self) -> dict[str, list[frozenset[str]]]:
        """For each outermost list of layers, the kind of each: its tensors' names, less numbers."""
        stacks: dict[str, list[frozenset[str]]] = {}
        for path, module in self.model.named_modules():
            is_inner = path.startswith(tuple(f"{outer}." for outer in stacks))
            if isinstance(module, torch.nn.ModuleList) and not is_inner:
                stacks[path] = [
                    frozenset(re.sub(r"\.\d+", "", name) for name in layer.state_dict())
                    for layer in module
                ]
        return stacks

    @property
    def kinds(self) -> set[tuple[str, frozenset[str]]]:
        return {(path, kind) for path, stack in self.stacks.items() for kind in stack}

    def tensors(self) -> dict[str, Tensor]:
        """What the library would save."""
        left_out = {
            *getattr(self.model, "all_tied_weights_keys", ()),
            *(getattr(self.model, "_keys_to_ignore_on_save", None) or ()),
        }
        names: dict[int, str] = {}
        for name, tensor in self._state.items():
            if name not in left_out:
                names.setdefault(id(tensor), name)
        with library_errors("tell how the model is saved"):
            saved = self._as_saved({name: self._state[name].detach() for name in names.values()})
        tensors = {}
        for name, tensor in saved.items():
            if not (loaded := self.loaded_as(name)):
                raise ValueError(f"the model's library saves {name!r}, but would not load it")
            tensors[name] = loaded._replace(shape=tuple(tensor.shape))
        return tensors

    def loaded_as(self, name: str) -> Tensor | None:
        """The tensor of the model into which the library loads that of a file, if any."""
        prefix = getattr(self.model, "base_model_prefix", "") + "."
        renamed = self._rename(name)
        spellings = (renamed, name, prefix + renamed, renamed.removeprefix(prefix))
        own_name = next((it for it in spellings if it in self._state), None)
        return self._describe(own_name) if own_name else None

    def tables(self, names: Collection[str]) -> dict[str, torch.Tensor]:
        """The values of tensors that are computed, not learned, by their names in a file."""
        if not names:
            return {}
        state = self._build_with_buffers().state_dict()
        tables = {}
        for name in names:
            tensor = self.loaded_as(name)
            if not tensor or state[tensor.own_name].is_meta:
                raise ValueError(
                    f"neither the preset nor the model's library gives values for {name!r}; save"
                    " the model with save_pretrained, and run `tensorwell reinit` on that"
                )
            tables[name] = state[tensor.own_name].to(getattr(torch, tensor.dtype))
        return tables

    def _build_with_buffers(self) -> Any:
        to_meta = torch.nn.modules.module.register_module_parameter_registration_hook(
            lambda _module, _name, it: (
                it if it.is_meta else torch.nn.Parameter(it.to("meta"), it.requires_grad)
            )
        )
        with to_meta, torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            return self._build()

    def _build(self) -> Any:
        usual = torch.get_default_dtype()
        torch.set_default_dtype(getattr(torch, self._dtype))
        try:
            with library_errors("build the model"):
                return self._from_diffusers() if self._is_diffusers else self._from_transformers()
        finally:
            torch.set_default_dtype(usual)

    def _from_diffusers(self) -> Any:
        model_class: Any = getattr(self._library, str(self._config["_class_name"]), None)
        if not hasattr(model_class, "state_dict"):
            raise ValueError(
                f"{self._config['_class_name']} is no model of diffusers; name the config of one"
            )
        return model_class.from_config(self._config)

    def _from_transformers(self) -> Any:
        library, is_trusted = self._library, bool(self._code)
        settings = load_settings(self._config, self._code)
        if is_trusted:
            settings.name_or_path = self._code
        if not settings.architectures:
            return library.AutoModelForCausalLM.from_config(settings, trust_remote_code=is_trusted)
        name = settings.architectures[0]
        for auto, reference in self._config.get("auto_map", {}).items():
            if is_trusted and auto.startswith("AutoModel") and reference.endswith("." + name):
                return getattr(library, auto).from_config(settings, trust_remote_code=True)
        model_class: Any = getattr(library, name, None)
        if not hasattr(model_class, "state_dict"):
            raise ValueError(f"transformers {library.__version__} has no model {name}")
        return model_class(settings)

    @functools.cache  # noqa: B019
    def _describe(self, name: str) -> Tensor:
        tensor = self._state[name]
        always = getattr(self.model, "_keep_in_fp32_modules_strict", None) or ()
        unless_bfloat16 = getattr(self.model, "_keep_in_fp32_modules", None) or ()
        widened = (*always, *(unless_bfloat16 if self._dtype == "float16" else ()))
        is_widened = tensor.is_floating_point() and any(
            (it if self._converts else f".{it}.") in f".{name}." for it in widened
        )
        is_exempt = any(f".{it}." in f".{name}." for it in (*always, *unless_bfloat16))
        return Tensor(
            "float32" if is_widened else dtypes.name_of(tensor.dtype),
            tuple(tensor.shape),
            layer=None if is_exempt else self._layer_of(name),
            own_name=name,
            is_learned=tensor.requires_grad,
        )

    def _layer_of(self, name: str) -> Literal["linear", "conv1d", "head", None]:
        path, _, leaf = name.rpartition(".")
        module = self.model.get_submodule(path)
        if self._state[name].ndim == 3 and path.endswith("experts"):
            return "linear"
        if leaf != "weight" or self._state[name].ndim != 2:
            return None
        if module is getattr(self.model, "get_output_embeddings", lambda: None)():
            return "head"
        if type(module).__name__ == "Conv1D":
            return "conv1d"
        return "linear" if isinstance(module, torch.nn.Linear) else None

    def _conversions(self) -> list[Any]:
        """From version 5, transformers has other names and shapes in memory than in files."""
        mapping = import_module("transformers.conversion_mapping")
        return copy.deepcopy(mapping.get_model_conversion_mapping(self.model))

    @functools.cached_property
    def _rename(self) -> Callable[[str], str]:
        """From the name in a file to that in memory."""
        if not self._converts:
            renamings = getattr(self.model, "_checkpoint_conversion_mapping", {}).items()
            return lambda name: _renamed(name, renamings)
        loading = import_module("transformers.core_model_loading")
        conversions = self._conversions()
        renamings = [it for it in conversions if isinstance(it, loading.WeightRenaming)]
        converters = [it for it in conversions if isinstance(it, loading.WeightConverter)]
        return lambda name: loading.rename_source_key(name, renamings, converters)[0]

    def _as_saved(self, state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        if not self._converts:
            renamings = getattr(self.model, "_checkpoint_conversion_mapping", {}).items()
            reverse = {new: re.sub(r"^\^|\(.*\)", "", old) for old, new in renamings}
            return {_renamed(name, reverse.items()): tensor for name, tensor in state.items()}
        if str(self._config.get("transformers_version")).startswith("4."):
            # Version 5 reads the prefixes and transposes of such a checkpoint, but would not
            # write them for a new model.
            mapping = import_module("transformers.conversion_mapping")
            conversions = mapping.get_model_conversion_mapping(self.model, add_legacy=False)
            self.model._weight_conversions = copy.deepcopy(conversions)
            for conversion in self.model._weight_conversions:
                for operation in getattr(conversion, "operations", ()):
                    operation.check_dims = False
        loading = import_module("transformers.core_model_loading")
        return dict(loading.revert_weight_conversion(self.model, state))


def _renamed(name: str, renamings: Collection[tuple[str, str]]) -> str:
    """By the first pattern that is found."""
    return next((re.sub(old, new, name) for old, new in renamings if re.search(old, name)), name)
