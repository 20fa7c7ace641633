"""Gives each test, file and wide fixture seeds of its own, so that order does not matter."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import nullcontext
from typing import Any

import pytest

import _tensorwell_seeds as seeds

from . import _torch_generators
from ._items import SCOPE, id_of, is_patched


class Scopes:
    running: Any = None
    """The test that was last set up."""

    def __init__(self, config: pytest.Config) -> None:
        self._options = config.option
        self.drawn_fixtures: dict[Any, tuple[Any, int]] = {}
        """The request and the run seed of each wide fixture that has drawn, by its definition."""
        # A test may itself run pytest.
        self._outer_test = Scopes.running
        self._outer = self._enter("", self._options.tensorwell_patch_torch)

    def pytest_unconfigure(self) -> None:
        Scopes.running = self._outer_test
        seeds.enter(self._outer)
        _torch_generators.follow(None)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._enter(collector.nodeid, is_patched(collector))

    # Before the fixtures, so that a `manual_seed` in one of them holds.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        Scopes.running = item
        fixtures = getattr(item, "fixturenames", ())
        has_client = "tensorwell" in fixtures or "tensorwell_client" in fixtures
        self._enter(id_of(item), has_client or is_patched(item), item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if request.scope == "function":
            yield
            return
        name = f"{fixturedef.baseid}::{request.fixturename}[{request.param_index}]"
        scope = seeds.Scope(self._options.tensorwell_seed, f"{request.node.nodeid}::{name}")
        seeds_torch = _torch_generators.is_followed() or is_patched(request.node)
        outer = seeds.enter(scope)
        with _torch_generators.following(scope) if seeds_torch else nullcontext():
            yield
        seeds.enter(outer)
        if scope.is_used:
            self.drawn_fixtures[fixturedef] = request, scope.run_seed

    def _enter(self, node_id: str, seeds_torch: bool, item: Any = None) -> seeds.Scope:
        """Returns the scope before."""
        scope = seeds.Scope(self._options.tensorwell_seed, node_id)
        if item is not None:
            setattr(item, SCOPE, scope)
        outer = seeds.enter(scope)
        _torch_generators.follow(scope if seeds_torch else None)
        return outer
