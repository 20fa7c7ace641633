"""The hooks behind --tensorwell-seeds."""

from __future__ import annotations

from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from . import _torch_generators
from ._items import SCOPE, add_section
from ._scopes import Scopes

# An attribute of a test's last report, which xdist carries over: the seeds under which it failed.
_FAILING = "tensorwell_failing_seeds"


class Sweep:
    """Runs each test that draws under every seed. Its outcome is that of its first failure."""

    def __init__(self, config: pytest.Config, scopes: Scopes) -> None:
        self._options = config.option
        self._count: int = config.option.tensorwell_seeds
        self._scopes = scopes
        self._failing: dict[str, list[int]] = {}
        self._has_failed = False  # In the last run.

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = self._run(item, nextitem, 0)
        if self._has_drawn(item):
            failing = [0] if self._has_failed else []
            for seed in range(1, self._count):
                _reset(item)
                rerun = self._run(item, nextitem, seed)
                if self._has_failed:
                    reports = reports if failing else rerun
                    failing.append(seed)
            setattr(reports[-1], _FAILING, failing)
            for report in reports:
                if report.failed:
                    repeat = f"To see this failure again, run with --tensorwell-seed={failing[0]}"
                    add_section(report, "Seeds", f"It {self._outcome(failing)}\n{repeat}")
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """Ends the wide fixtures that drew under another seed, so that they are made again."""
        for definition, (request, seed) in list(self._scopes.drawn_fixtures.items()):
            if seed != self._options.tensorwell_seed:
                definition.finish(request)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._has_failed |= report.failed  # A subtest is reported while its test runs.
        if (failing := getattr(report, _FAILING, None)) is not None:
            self._failing[report.nodeid] = failing

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"tensorwell: seeds 0 to {self._count - 1}")
        failed = {test: seeds for test, seeds in self._failing.items() if seeds}
        for test, seeds in failed.items():
            terminalreporter.line(
                f"{test if test.isprintable() else repr(test)} {self._outcome(seeds)}"
            )
        passed = len(self._failing) - len(failed)
        terminalreporter.line(
            f"{passed} of {len(self._failing)} tests that draw fail under no seed"
        )

    def _run(self, item: pytest.Item, nextitem: pytest.Item | None, seed: int) -> list[Any]:
        self._options.tensorwell_seed = seed
        self._has_failed = False
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        self._has_failed |= any(report.failed for report in reports)
        return reports

    def _has_drawn(self, item: pytest.Item) -> bool:
        if (scope := getattr(item, SCOPE, None)) is None:  # It was skipped.
            return False
        wide = {definition.argname for definition in self._scopes.drawn_fixtures}
        uses_wide = not wide.isdisjoint(getattr(item, "fixturenames", ()))
        return bool(scope.is_used or uses_wide or _torch_generators.has_drawn())

    def _outcome(self, failing: list[int]) -> str:
        return f"fails under {len(failing)} of {self._count} seeds: {', '.join(map(str, failing))}"


def _reset(item: Any) -> None:
    """Forgets the last run's output, and the instance of the test's class."""
    item._report_sections.clear()
    if getattr(item, "cls", None) is not None:
        vars(item).pop("_instance", None)
        item._obj = None
