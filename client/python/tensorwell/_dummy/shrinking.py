"""Narrow layers, few experts and a small vocabulary, for `--tiny`.

All the head counts of a network shrink by one factor and all its head sizes by another. That keeps
their ratios, and whatever equations tie them to its width. The keys only hint at what they mean, so
a trial run is what decides whether the result is right.
"""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from . import configs
from .configs import Config, counts, edit

_HEADS = r"(heads|^n_head|query_groups)(_per_layer)?$"
_MAIN_HEADS = r"^(num_|n_|decoder_)?(attention_)?heads?$"
_HEAD_SIZES = r"(head_?(dim|size)|(d|dim)_head|^d_kv|kv_channels|rotary_dim)$"
_MAIN_HEAD_SIZE = r"^(head_dim|v_head_dim|d_head|dim_head|d_kv|kv_channels)$"
_WIDTHS = (
    r"^(?!.*(head|rotary|position|kernel|multiple|kv_channels|d_kv))"
    r".*(hidden_(size|dim)|intermediate|embedding_size|_dim$|rank|_width|d_ssm|_inner"
    r"|^d_model|^n_embd|(^d_?|_)ff$|feed_forward_size|^input_size)"
)
_EXPERTS = r"^(moe_)?(num|n)_(\w+_)?(?<!shared_)experts$|zero_expert_num"
_ACTIVE_EXPERTS = r"experts_per_tok|^moe_(top_?)?k$|top_k_experts"
_TOKENS = r"vocab(?!.*divisible)|token_(id|ids|index)$|suppress_tokens$"
_TOKEN_STRIDE = 512
_LEAST_HEAD_SIZE = 16


class _Sizes(NamedTuple):
    heads: int  # What the greatest common divisor of the head counts becomes.
    head_size: int  # The same for the head sizes.
    width_is_free: bool  # Whether the width may ignore a head size that the config states.


# From the smallest model to the one that is most likely to work.
_ATTEMPTS = (_Sizes(2, 32, True), _Sizes(4, 32, False), _Sizes(2, 1 << 16, False))


def narrowed(config: Config, quantization: Config) -> Iterator[Config]:
    """Configs to try in turn, whose widths are whole blocks of the quantisation."""
    block = _block_of(quantization)
    for sizes in _ATTEMPTS:
        result = with_few_experts(config)
        parts = [part for _, part in configs.parts(result)]
        widths = {id(it): _narrow_heads(it, sizes, block) for it in parts if configs.width_of(it)}
        main = widths.get(id(configs.text_part(result)), (1, 1))
        for part in parts:
            _narrow_widths(part, widths.get(id(part), main), main, block)
        yield result


def usual_settings(config: Config) -> Config:
    """Values for what may keep a model from running, as in some of the library's own defaults."""
    usual: Config = {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2}
    usual |= {"attn_layer_indices": [1], "default_language": (config.get("languages") or [0])[0]}
    usual["rope_scaling"] = {"rope_type": "default"}
    if (width := configs.width_of(config)) and (heads := counts(config, _MAIN_HEADS)):
        usual |= {"head_dim": width // heads[0], "num_key_value_heads": heads[0]}
    usual = {key: it for key, it in usual.items() if key in config and config[key] is None}
    if config.get("use_mamba_kernels"):
        usual["use_mamba_kernels"] = False
    if config.get("is_decoder") is False and "LMHead" in str(config.get("architectures")):
        usual["is_decoder"] = True
    return usual


def with_few_experts(config: Config) -> Config:
    result = copy.deepcopy(config)
    for _, part in configs.parts(result):
        groups = max(counts(part, "^(n|num_expert)_group$"), default=1)
        edit(part, "^topk_group$", lambda n: 1 if n < groups else min(n, 2))  # noqa: B023
        edit(part, "^(n|num_expert)_group$", lambda n: min(n, 2))
        edit(part, _EXPERTS, lambda n: min(n, 8 if groups > 1 else 4))  # noqa: B023
        edit(part, _ACTIVE_EXPERTS, lambda n: min(n, 2))
    return result


def shrink_vocabulary(*holders: Config) -> None:
    """Closes the long gaps between the ids and sizes that the configs name, and keeps their order.

    A gap loses whole strides, so that sizes stay multiples of what they were.
    """
    parts = [part for holder in holders for _, part in configs.parts(holder)]
    new, last = {0: 0}, 0
    for old in sorted({n for part in parts for n in counts(part, _TOKENS)}):
        gap = old - last
        new[old] = new[last] + min(gap, _TOKEN_STRIDE + gap % _TOKEN_STRIDE)
        last = old
    for part in parts:
        edit(part, _TOKENS, new.__getitem__)
        # The few tokens that such a table lacks would now be common.
        if "vocab_size_per_layer_input" in part:
            part["vocab_size_per_layer_input"] = part["vocab_size"]


def _block_of(quantization: Config) -> int:
    stated = counts(quantization, "group_size|block_size|block_structure")
    if not stated and quantization.get("quant_method") in ("gptq", "awq"):
        return 128
    return math.lcm(32 if quantization else 16, *stated)


def _narrow_heads(part: Config, sizes: _Sizes, block: int) -> tuple[int, int]:
    """Returns the part's width, and the one that suits its new heads."""
    width = configs.width_of(part) or 1
    all_heads = counts(part, _HEADS)
    if not all_heads:
        return width, min(width, math.lcm(64, block))
    heads = next(iter(counts(part, _MAIN_HEADS)), all_heads[0])
    common_heads = math.gcd(*all_heads)
    # A high ratio of heads needs many of them, which would make the model wide.
    fewest = heads // common_heads * sizes.heads
    stated = counts(part, _MAIN_HEAD_SIZE) if sizes.width_is_free else []
    is_free = width % heads or (stated and (width // heads not in stated or fewest > 32))
    all_sizes = [*counts(part, _HEAD_SIZES), *([] if is_free else [width // heads])]
    common_size = math.gcd(*(n for n in all_sizes if n >= _LEAST_HEAD_SIZE)) or 1
    size = min(common_size, max(sizes.head_size // (2 if fewest > 8 else 1), block // sizes.heads))
    count = min(common_heads, max(sizes.heads, block // math.gcd(block, size)))
    fewer, shorter = Fraction(count, common_heads), Fraction(size, common_size)

    edit(part, _HEADS, lambda n: int(n * fewer))
    edit(part, "(^|_)(n_?|o_)groups$", lambda n: math.gcd(n, count))
    edit(part, _HEAD_SIZES, lambda n: int(n * shorter))
    # These share out the rotary frequencies of a head.
    for holder, key in configs.settings(part, "rope_section$|(short|long)_factor$"):
        if isinstance(old := holder[key], list) and key.endswith("factor"):
            holder[key] = old[: int(len(old) * shorter)]
        elif isinstance(old, list):
            rest = [int(n * shorter) for n in old[1:]]
            holder[key] = [int(sum(old) * shorter) - sum(rest), *rest]
    if is_free:
        return width, min(width, math.lcm(64, block, int(heads * fewer)))
    return width, int(width * fewer * shorter)


def _narrow_widths(part: Config, own: tuple[int, int], main: tuple[int, int], block: int) -> None:
    """`own` and `main` are the old and the new width of the part and of the language model."""
    for holder, key in configs.settings(part, _WIDTHS):
        # A tower's output is as wide as the language model.
        is_output = holder[key] == main[0] and (main[0] != own[0] or re.search("out|text", key))
        old, new = main if is_output else own
        single = {key: holder[key]}
        edit(single, "", lambda n: _scaled(n, old, new, block))  # noqa: B023
        holder.update(single)
    edit(part, "(d_state|state_size)$", lambda n: min(n, 16))


def _scaled(size: int, old: int, new: int, block: int) -> int:
    if size % old == 0:
        return size // old * new
    return min(size, math.ceil(min(size / old, 2) * new / block) * block)
