"""The hooks behind --tensorwell-patch-torch."""

from __future__ import annotations

from contextlib import ExitStack

import pytest

from _tensorwell_seeds import Scope
from tensorwell._client import default

from ._items import draws_of, id_of

try:
    import torch

    from tensorwell._torch.patch import Patch
except ImportError as error:
    raise pytest.UsageError(f"--tensorwell-patch-torch needs PyTorch: {error}") from None


class PatchTorch:
    """Patches PyTorch for the run, and seeds it anew for each file and each test."""

    def __init__(self, config: pytest.Config) -> None:
        self._run_seed = config.getoption("tensorwell_seed")
        stack = ExitStack()
        config.add_cleanup(stack.close)
        client = stack.enter_context(default.client())
        self._patch = stack.enter_context(Patch(client._session))
        self._seed("")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._seed(collector.nodeid)

    # Before the fixtures, so that a `manual_seed` in one of them holds.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._seed(id_of(item))
        self._patch.report_to(draws_of(item))

    def _seed(self, node_id: str) -> None:
        torch.default_generator.manual_seed(Scope(self._run_seed, node_id).seed_of(b"patch"))
