"""Fewer layers, among which is every kind that the model has.

A cut keeps some of the layers, and renumbers whatever the config says of them. The keys only hint
at what they mean, so the skeleton of the result is what decides whether a cut is right.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import configs
from .configs import Config

if TYPE_CHECKING:
    from .skeleton import Skeleton

Kept: TypeAlias = dict[str, Sequence[int]]
"""For each tower, and for the main network under "": the old number of each new layer."""

_PER_LAYER = r"layer|block|pattern|types|ratios|intermediate_size|heads"
_INDICES = r"layer|(idx|indexe|indice)s$"
_FROM_THE_START = r"^first_k_|(dense|window|hash)_layers$|layer_(start_index|offset)$"
_FROM_THE_END = r"shared_layers$"
_PERIODS = r"(attention|layer)_(interval|period|step|freq)$|sparse_step|window_pattern|every_n"
_LAYER_NUMBER = re.compile(r"(\b(?:layers?|h|blocks?)\.)(\d+)(\*?)")


def cut(
    config: Config,
    whole: Skeleton,
    build: Callable[[Config], Skeleton],
    layers: int | None,
    *,
    towers: bool = False,
) -> tuple[Config, Kept]:
    """Gives the main network `layers` layers or, like the towers, the fewest that will do."""
    kept: Kept = {}
    main = _main_path(config)
    for path, part in list(configs.parts(config)):
        depth = _depth_of(part, whole, is_main=path == main)
        if path == main and layers and not depth:
            raise ValueError(f"--layers: the config has none of {', '.join(configs.DEPTH_KEYS)}")
        if depth and (towers or path == main):
            wanted = layers if path == main else None
            config, numbers = _cut_part(config, path, depth, wanted, whole, build)
            kept[_tower_of(path)] = numbers
    for _, part in configs.parts(config):
        for key in part.keys() & configs.QUANTIZATION_KEYS:
            part[key] = renumbered(part[key], kept)
    return config, kept


def renumbered(value: Any, kept: Kept) -> Any:
    """A JSON value whose lists and keys name the new layers, as in "model.layers.7.mlp"."""
    if isinstance(value, list):
        return [
            new for it in value for new in (_new_names(it, kept) if isinstance(it, str) else [it])
        ]
    if isinstance(value, dict):
        return {
            new: renumbered(it, kept) for key, it in value.items() for new in _new_names(key, kept)
        }
    return value


def _new_names(name: str, kept: Kept) -> list[str]:
    match = _LAYER_NUMBER.search(name)
    if not match or _tower_of(name) not in kept:
        return [name]
    stack, number, star = match.groups()
    return [
        f"{name[: match.start()]}{stack}{new}{star and '.*'}{name[match.end() :]}"
        for new, old in enumerate(kept[_tower_of(name)])
        if (str(old).startswith(number) if star else old == int(number))
    ]


def _tower_of(name: str) -> str:
    return next((it for it in ("vision|visual", "audio") if re.search(it, name)), "")


def _main_path(config: Config) -> str:
    text = configs.text_part(config)
    return next((path for path, part in configs.parts(config) if part is text), "")


def _depth_of(part: Config, whole: Skeleton, *, is_main: bool) -> int:
    """0 if the part has no layers. Some configs have only a list of them."""
    lengths = [len(stack) for stack in whole.stacks.values()]
    stated = [part[key] for key in configs.DEPTH_KEYS if configs.is_count(part.get(key))]
    if is_main and not stated:
        listed = (holder[key] for holder, key in configs.settings(part, "^layer"))
        stated = [len(it) for it in listed if isinstance(it, list) and len(it) in lengths]
    return int(next((depth for depth in stated if depth in lengths), stated[0] if stated else 0))


def _cut_part(
    config: Config,
    path: str,
    depth: int,
    wanted: int | None,
    whole: Skeleton,
    build: Callable[[Config], Skeleton],
) -> tuple[Config, list[int]]:
    stacks = [stack for stack in whole.stacks.values() if len(stack) == depth]
    # Layers that differ in their settings alone, such as a sliding window, stay if there is room.
    variants = _variants(dict(configs.parts(config))[path], depth)
    needed = _firsts(zip(*stacks, strict=True))
    desired = _firsts(zip(*stacks, *variants, strict=True))
    ranked = list(dict.fromkeys([*needed, *desired, *range(depth)]))
    first = wanted or min(max(len(desired), 2), depth)
    cause = "it has a kind of layer that fewer would lack"
    for count in range(max(first, len(needed)), max(first, depth) + 1):
        numbers = sorted(ranked[:count]) + [i % depth for i in range(depth, count)]
        result = copy.deepcopy(config)
        _keep_layers(dict(configs.parts(result))[path], depth, numbers)
        try:
            if not whole.kinds <= build(result).kinds:
                continue
        except ValueError as error:
            cause = str(error) if count == first else cause
            continue
        if wanted and count > wanted:
            raise ValueError(f"--layers {wanted} is too few, and the least is {count}: {cause}")
        return result, numbers
    raise ValueError(f"cannot change the number of layers: {cause}")


def _firsts(kinds: Iterable[Hashable]) -> list[int]:
    """Where each kind first occurs."""
    firsts: dict[Hashable, int] = {}
    for number, kind in enumerate(kinds):
        firsts.setdefault(kind, number)
    return list(firsts.values())


def _holds_indices(key: str, value: object, depth: int) -> bool:
    if not isinstance(value, list) or not re.search(_INDICES, key):
        return False
    return value == [number for number in range(depth) if number in value]


def _entries(key: str, value: Any, depth: int) -> list[Any] | None:
    """Those of a setting that has one for each layer. Prediction layers may add a few."""
    if key == "attention_types" and isinstance(value, list):  # Runs, as [[["a", "b"], 12]].
        value = [it for run, times in value for it in run * times]
    is_sequence = isinstance(value, list) or (isinstance(value, str) and key.endswith("pattern"))
    if not is_sequence or key.startswith("mtp_") or not re.search(_PER_LAYER, key):
        return None
    return list(value) if depth <= len(value) <= depth + depth // 8 else None


def _variants(part: Config, depth: int) -> list[list[str]]:
    """For each setting that tells a few groups of layers apart, its value in each layer."""
    variants = [
        [number >= depth - shared for number in range(depth)]
        for shared in configs.counts(part, _FROM_THE_END)
    ]
    for key, value in part.items():
        if _holds_indices(key, value, depth):
            variants.append([number in value for number in range(depth)])
        elif entries := _entries(key, value, depth):
            variants.append(entries[:depth])
    texts = [list(map(repr, variant)) for variant in variants]
    return [variant for variant in texts if len(set(variant)) <= 4]


def _keep_layers(part: Config, depth: int, kept: list[int]) -> None:
    for key, value in part.items():
        if key in configs.DEPTH_KEYS and configs.is_count(value):
            # Some models run each layer several times, and count them so.
            runs = value // depth if key == "num_hidden_layers" else 1
            part[key] = len(kept) * max(runs, 1)
        elif key == "per_layer_config" and isinstance(value, dict):
            by_layer = {int(number): it for number, it in value.items()}
            part[key] = {str(new): by_layer[old] for new, old in enumerate(kept) if old in by_layer}
        elif _holds_indices(key, value, depth):
            part[key] = [new for new, old in enumerate(kept) if old in value]
        elif entries := _entries(key, value, depth):
            entries = [entries[old] for old in kept]
            if key == "attention_types":
                entries = [[entries, 1]]
            part[key] = "".join(entries) if isinstance(value, str) else entries
    if len(kept) < depth:
        ends = dict(zip((old + 1 for old in kept), range(1, depth), strict=False))
        configs.edit(part, _PERIODS, lambda period: ends.get(period, period))
        configs.edit(part, _FROM_THE_START, lambda end: sum(old < end for old in kept))
        configs.edit(part, "layer_end_index$", lambda last: sum(old <= last for old in kept) - 1)
        configs.edit(part, _FROM_THE_END, lambda n: sum(old >= depth - n for old in kept))
