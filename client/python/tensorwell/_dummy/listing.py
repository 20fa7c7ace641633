"""The tensors of the real checkpoint, as the index or the headers beside its config list them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeAlias

from .._base.dtypes import SAFETENSORS_NAMES
from .._models.planning import listed
from . import configs
from .configs import Config
from .tensors import Tensor, unstacked

Listing: TypeAlias = Mapping[str, Tensor | None]
"""None where no header gives the dtype and the shape."""

_MOST_HEADER_BYTES = 100_000_000

_CACHE_SCALE = re.compile(r".*\.(k|v|q|kv|prob)_scale")
_QUANTISED_PART = re.compile(
    r"(.*?)([._])(weight_\w+|scales?(_\w+)?|qweight|qzeros|g_idx|blocks"
    r"|(input|activation)_\w*(scale|point))"
)
_STALE_TABLE = re.compile(r".*(\.inv_freq|\.position_ids|(attn|attention)\.(masked_)?bias)")
_NUMBERED_MODULE = re.compile(r".*\.\d+\.")


def read(folder: Path, stem: str) -> Listing:
    """Empty if the folder has neither. `stem` starts the names of the weights' files."""
    index = folder / f"{stem}.safetensors.index.json"
    shards = configs.load(index).get("weight_map") if index.is_file() else {}
    if not isinstance(shards, dict):
        raise ValueError(f"{index} has no weight_map")
    headers: dict[str, Tensor] = {}
    for shard in sorted({Path(str(it)).name for it in shards.values()}) or [f"{stem}.safetensors"]:
        headers |= _read_header(folder / shard)
    return {name: headers.get(name) for name in shards or headers}


def _read_header(shard: Path) -> dict[str, Tensor]:
    if (path := shard.with_name(shard.name + ".json")).is_file():
        header = configs.load(path)
    elif (path := shard).is_file():
        with path.open("rb") as file:
            if (start := file.read(8)) == b"version ":  # Git LFS left only a pointer.
                return {}
            size = min(int.from_bytes(start, "little"), _MOST_HEADER_BYTES)
            header = configs.parse(file.read(size), path)
    else:
        return {}
    header.pop("__metadata__", None)
    try:
        return {
            name: Tensor(SAFETENSORS_NAMES[entry["dtype"]], tuple(map(int, entry["shape"])))
            for name, entry in header.items()
        }
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has a tensor with no known dtype or shape: {error}") from None


def mismatch(names: Collection[str], what: str) -> ValueError:
    return ValueError(
        f"the index or the headers beside the config {what}: {listed(names)}; to go by the config"
        " alone, copy it to another folder"
    )


def follow(
    listing: Listing,
    saved: Mapping[str, Tensor],
    loaded_as: Callable[[str], Tensor | None],
    config: Config,
    notes: list[str],
    *,
    is_whole: bool,
    has_real_widths: bool,
) -> tuple[dict[str, Tensor], set[str]]:
    """The tensors to plan in place of `saved`, and the names that the plan must then have.

    A model that is not whole lacks the prediction layers, and maybe experts.
    """
    # What each tensor would be called as floats, with the tensors that store it.
    stored: dict[str, list[str]] = {}
    for name in listing:
        part = _QUANTISED_PART.fullmatch(name)
        is_part = part and not loaded_as(name) and not _CACHE_SCALE.fullmatch(name)
        float_name = part[1] + (".weight" if part[2] == "." else "") if part and is_part else name
        stored.setdefault(float_name, []).append(name)

    width = configs.width_of(configs.text_part(config)) or 0
    floats = _respelled(saved, stored, loaded_as, width)
    modules = {match[0] for name in floats if (match := _NUMBERED_MODULE.match(name))}
    others = [name for name in stored if name not in floats]
    if not is_whole:
        others = [name for name in others if not _was_cut(name, modules)]
    if stale := [it for it in others if _STALE_TABLE.fullmatch(it) and not loaded_as(it)]:
        notes.append(
            f"left out {listed(stale)}: the model computes such tables, and does not load them"
        )
    analogues = _analogues(floats | unstacked(floats, width), width) if others else {}
    for name in (it for it in others if it not in stale):
        header = listing.get(name) if has_real_widths else None
        if tensor := loaded_as(name) or header or _inferred(name, analogues, config):
            floats[name] = tensor
        elif not has_real_widths or not all(listing[part] for part in stored[name]):
            raise mismatch([name], "list a tensor that the model lacks, and whose shape is unknown")
        else:
            floats[name] = Tensor("", ())  # The headers of its parts replace it.

    tensors: dict[str, Tensor] = {}
    for name, tensor in floats.items():
        headers = {part: header for part in stored[name] if (header := listing[part])}
        if stored[name] == [name]:
            tensors[name] = _as_in_header(name, tensor, headers.get(name), has_real_widths)
        elif has_real_widths and len(headers) == len(stored[name]):
            tensors |= headers
        else:
            tensors[name] = tensor._replace(layer=tensor.layer or "linear")
    return tensors, {part for name in floats for part in stored[name]}


def _respelled(
    saved: Mapping[str, Tensor],
    names: Collection[str],
    loaded_as: Callable[[str], Tensor | None],
    width: int,
) -> dict[str, Tensor]:
    """`saved`, with each tensor of the model under whichever of its spellings is in `names`."""
    spellings = {
        (it.own_name, _within_stack(name)): name for name in names if (it := loaded_as(name))
    }
    pieces: dict[str, dict[str, Tensor]] = {}
    for name, tensor in saved.items():
        pieces.setdefault(tensor.own_name, {})[name] = tensor
    result: dict[str, Tensor] = {}
    missing = []
    for own_name, usual in pieces.items():
        choices = [usual, unstacked(usual, width)]
        renamed = {spellings.get((own_name, _within_stack(k)), k): it for k, it in usual.items()}
        if len(renamed) == len(usual):
            choices.append(renamed)
        name = spellings.get((own_name, ""), "")
        if all(map(_within_stack, usual)) and (stack := loaded_as(name)):
            choices.append({name: stack})
        if found := next((it for it in choices if all(name in names for name in it)), None):
            result |= found
        else:
            missing += [name for name in usual if name not in names]
    if missing:
        raise mismatch(missing, "lack tensors of the model")
    return result


def _within_stack(name: str) -> str:
    """What follows `experts` in the name of one expert's tensor; else nothing."""
    match = re.search(r"(?<=experts)\.\d.*", name)
    return match[0] if match else ""


def _was_cut(name: str, modules: Collection[str]) -> bool:
    module = _NUMBERED_MODULE.match(name)
    return "mtp" in name.split(".") or bool(module and module[0] not in modules)


def _within_layer(name: str) -> str:
    return re.sub(r".*?(\.\d+\.|^mtp\.)((transformer|mtp)_(block|layer)\.)?", "", name, count=1)


def _analogues(floats: Mapping[str, Tensor], width: int) -> dict[str, Tensor]:
    """A prediction layer is one more layer of the model, between a few tensors of its own."""
    tokens = max(
        (it for it in floats.values() if it.shape[1:] == (width,) and it.layer != "linear"),
        key=lambda it: it.shape,
        default=None,
    )
    analogues = {}
    if tokens:
        table = Tensor(tokens.dtype, tokens.shape)
        norms = "enorm hnorm norm shared_head.norm pre_fc_norm_hidden pre_fc_norm_embedding"
        shapes: dict[str, tuple[int, ...]]
        shapes = dict.fromkeys([*norms.split(), "final_layernorm"], (width,))
        shapes |= dict.fromkeys(["eh_proj", "fc"], (width, 2 * width))
        shapes |= dict.fromkeys(["embed_tokens", "shared_head.head"], table.shape)
        analogues = {f"{name}.weight": table._replace(shape=it) for name, it in shapes.items()}
    return analogues | {
        _within_layer(name): tensor._replace(own_name="")
        for name, tensor in floats.items()
        if _NUMBERED_MODULE.match(name) and not re.search("vision|visual|audio", name)
    }


def _inferred(name: str, analogues: Mapping[str, Tensor], config: Config) -> Tensor | None:
    if _CACHE_SCALE.fullmatch(name):
        is_compressed = configs.quantization_of(config).get("quant_method") == "compressed-tensors"
        return (
            Tensor(configs.set_dtype(config, None), (1,))
            if is_compressed
            else Tensor("float32", ())
        )
    return analogues.get(_within_layer(name))


def _as_in_header(
    name: str, tensor: Tensor, header: Tensor | None, has_real_widths: bool
) -> Tensor:
    """For a tensor that is not quantised."""
    tensor = tensor._replace(layer=None, dtype=(header or tensor).dtype)
    if not header or not has_real_widths:
        return tensor
    may_be_transposed = len(tensor.shape) == 3 and "experts" in name
    if header.shape != tensor.shape and not (
        may_be_transposed and header.shape == (tensor.shape[0], *tensor.shape[:0:-1])
    ):
        raise mismatch([name], f"give the shape {header.shape} where the model has {tensor.shape}")
    return tensor._replace(shape=header.shape)
