"""The pytest plugin: the `tensorwell` fixture, and --tensorwell-patch-torch.

pytest loads this in every run, so it stands outside the package and imports that, with NumPy,
only for a run that uses it.
"""

from __future__ import annotations

import functools
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

import _tensorwell_seeds as seeds

from ._items import DRAWS, SCOPE, draws_of, id_of, testing

if TYPE_CHECKING:
    from tensorwell import Client

_NO_INI_FILE = (
    "with no ini file, test ids and so seeds depend on the working directory;"
    " an empty pytest.ini fixes them"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensorwell")
    group.addoption(
        "--tensorwell-seed",
        type=int,
        default=0,
        metavar="N",
        help="changes every tensor drawn without a seed or a name (default: 0)",
    )
    group.addoption(
        "--tensorwell-patch-torch",
        action="store_true",
        help="has PyTorch's own random tensors come from Tensorwell, the same on every machine",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tensorwell_patch_torch"):
        from ._patch_torch import PatchTorch

        config.pluginmanager.register(PatchTorch(config))


def pytest_report_header(config: pytest.Config) -> list[str]:
    lines = []
    if seed := config.getoption("tensorwell_seed"):
        lines.append(f"tensorwell: --tensorwell-seed={seed}")
    if _ids_follow_working_directory(config):
        lines.append(f"tensorwell: {_NO_INI_FILE}")
    return lines


def _ids_follow_working_directory(config: pytest.Config) -> bool:
    return config.inipath is None and not config.getoption("rootdir")


def pytest_collectstart(collector: pytest.Collector) -> None:
    if isinstance(collector, pytest.Module):
        seeds.enter(seeds.Scope(collector.config.option.tensorwell_seed, collector.nodeid))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    setattr(item, SCOPE, seeds.Scope(item.config.option.tensorwell_seed, id_of(item)))
    seeds.enter(getattr(item, SCOPE))


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, None]:
    """A fixture of a wider scope draws the same whichever test needs it first."""
    if request.scope == "function":
        yield
        return
    name = (
        f"{request.node.nodeid}::{fixturedef.baseid}::{request.fixturename}[{request.param_index}]"
    )
    outer = seeds.enter(seeds.Scope(request.config.option.tensorwell_seed, name))
    yield
    seeds.enter(outer)


@pytest.fixture(scope="session")
def tensorwell_client() -> Iterator[Client]:
    """A plain client of TENSORWELL_SERVER, or else of the engine in this process.

    If the package has no engine, it starts a server for this session. Use it in fixtures of a
    wider scope, or override it to connect another way.
    """
    from tensorwell._client import default

    with default.client() as client:
        yield client


@pytest.fixture
def tensorwell(request: pytest.FixtureRequest, tensorwell_client: Client) -> Client:
    """A `tensorwell.Client` whose tensors differ by test and by call, and repeat in every run.

    A call that gives `seed` or `name` gets exactly that spec.
    """
    item = request.node
    client: Client = testing().client_of_test(
        tensorwell_client, getattr(item, SCOPE), draws_of(item)
    )
    return client


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if (draws := getattr(item, DRAWS, None)) is None:
        return
    if report.failed:
        # A failure may be reported once fixtures are gone, so this is not `tmp_path_factory`.
        folders = item.config._tmp_path_factory  # type: ignore[attr-defined]
        make_folder = functools.cache(lambda: folders.mktemp("tensorwell"))
        if commands := "\n".join(draws.report(make_folder)):
            if _ids_follow_working_directory(item.config):  # `-q` hides the run's header.
                commands = f"# Note: {_NO_INI_FILE}\n{commands}"
            _add_section(report, "Commands that rebuild this test's tensors", commands)
    if report.when == "teardown":
        delattr(item, DRAWS)


def _add_section(report: Any, title: str, text: str) -> None:
    # A report's own sections are hidden by --show-capture, its traceback's never.
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection(title, text)
    else:
        report.sections.append((title, text))
