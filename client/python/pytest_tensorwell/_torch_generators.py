"""Seeds PyTorch's generators for a test, without importing PyTorch for one that does not."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

from _tensorwell_seeds import Scope

# The scope that the generators follow, or will once PyTorch is imported.
_scope: Scope | None = None


def follow(scope: Scope | None) -> None:
    """Seeds the generators from `scope`. None leaves them as they are."""
    global _scope
    _scope = scope
    if scope is None:
        return
    if (torch := sys.modules.get("torch")) is None:
        if _SeedOnImport not in sys.meta_path:
            sys.meta_path.insert(0, _SeedOnImport)
    elif _has_gpu(torch):
        torch.manual_seed(_seed_of(scope))
    else:  # The same without GPUs, in a fiftieth of the time.
        torch.default_generator.manual_seed(_seed_of(scope))


def is_followed() -> bool:
    return _scope is not None


def has_drawn() -> bool:
    """Whether the CPU's generator has moved since `follow`."""
    if _scope is None or (torch := sys.modules.get("torch")) is None:
        return False
    return not torch.get_rng_state().equal(
        torch.Generator().manual_seed(_seed_of(_scope)).get_state()
    )


@contextmanager
def following(scope: Scope) -> Iterator[None]:
    """Afterwards the CPU's generator goes on from where it was."""
    outer, torch = _scope, sys.modules.get("torch")
    state = torch and torch.get_rng_state()
    follow(scope)
    yield
    scope.is_used |= has_drawn()
    follow(outer)
    if torch:
        torch.set_rng_state(state)


def _seed_of(scope: Scope) -> int:
    return scope.seed_of(b"patch")


def _has_gpu(torch: Any) -> bool:
    for name in ("cuda", "mps", "xpu", "mtia", torch._C._get_privateuse1_backend_name()):
        # Not getattr, which would have PyTorch look for a missing one each time.
        if (module := vars(torch).get(name)) is not None and _device_count(module):
            return True
    return False


@functools.cache
def _device_count(module: Any) -> int:
    """Unlike `is_available`, this leaves CUDA usable after a fork."""
    return int(module.device_count())


class _SeedOnImport:
    """A finder of modules, for a test that is the first to import PyTorch."""

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        if name != "torch":
            return None
        place = sys.meta_path.index(cls)
        del sys.meta_path[place]
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(place, cls)
        if spec is not None and spec.loader is not None:
            spec.loader.exec_module = functools.partial(cls._load, spec.loader.exec_module)
        found: ModuleSpec | None = spec
        return found

    @staticmethod
    def _load(execute: Any, module: Any) -> None:
        execute(module)
        follow(_scope)
