"""The hooks behind --tensorwell-patch-torch."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from tensorwell._client import default

from ._items import draws_of, is_patched

try:
    from tensorwell._torch.patch import Patch
except ImportError as error:
    raise pytest.UsageError(f"--tensorwell-patch-torch needs PyTorch: {error}") from None


class PatchTorch:
    """Patches PyTorch for the run, apart from the tests that opt out."""

    def __init__(self, config: pytest.Config) -> None:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        try:
            client = stack.enter_context(default.client())
            # The patch leaves to PyTorch what the engine refuses, which must not be everything.
            client.constant(seed=0)
        except (OSError, ValueError) as error:
            raise pytest.UsageError(f"--tensorwell-patch-torch: {error}") from None
        self._patch = stack.enter_context(Patch(client._session))

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._patch.is_on = is_patched(collector)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._patch.is_on = is_patched(item)
        self._patch.report_to(draws_of(item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: Any) -> Generator[None, Any, None]:
        """A wide fixture goes by its class or file, and not by the test that needs it first."""
        was_on, self._patch.is_on = self._patch.is_on, is_patched(request.node)
        yield
        self._patch.is_on = was_on
