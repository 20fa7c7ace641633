"""The pytest plugin: the `tensorwell` fixture.

pytest loads this in every run, so it stands outside the package and imports that, with NumPy
and gRPC, only for a test that asks for the fixture.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tensorwell import Client

_COMMANDS = pytest.StashKey[Callable[[], Iterator[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tensorwell").addoption(
        "--tensorwell-seed",
        type=int,
        default=0,
        metavar="N",
        help="changes every tensor drawn without a seed or a name (default: 0)",
    )


def pytest_report_header(config: pytest.Config) -> list[str]:
    seed = config.getoption("tensorwell_seed")
    return [f"tensorwell: --tensorwell-seed={seed}"] if seed else []


@pytest.fixture(scope="session")
def tensorwell_client() -> Iterator[Client]:
    """A plain client of TENSORWELL_SERVER, or else of a server started for this session.

    Use it in fixtures of a wider scope, or override it to connect another way.
    """
    from tensorwell import Client, LocalServer

    with ExitStack() as stack:
        address = None
        if not os.environ.get("TENSORWELL_SERVER"):
            address = stack.enter_context(LocalServer()).address
        yield stack.enter_context(Client(address))


@pytest.fixture
def tensorwell(
    request: pytest.FixtureRequest,
    tensorwell_client: Client,
    tmp_path_factory: pytest.TempPathFactory,
) -> Client:
    """A `tensorwell.Client` whose tensors differ by test and by call, and repeat in every run.

    A call that gives `seed` or `name` gets exactly that spec.
    """
    from tensorwell._testing import RecordingClient

    item = request.node
    # Not item.nodeid, to which xdist may append a group.
    test_id = f"{item.parent.nodeid}::{item.name}"
    client = RecordingClient(tensorwell_client, test_id, item.config.getoption("tensorwell_seed"))
    make_folder = functools.cache(lambda: tmp_path_factory.mktemp("tensorwell"))
    item.stash[_COMMANDS] = functools.partial(client.commands, make_folder)
    return client


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if _COMMANDS not in item.stash:
        return
    if report.failed and (commands := "\n".join(item.stash[_COMMANDS]())):
        title = "Commands that rebuild this test's tensors"
        # A report's own sections are hidden by --show-capture, its traceback's never.
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection(title, commands)
        else:
            report.sections.append((title, commands))
    if report.when == "teardown":
        del item.stash[_COMMANDS]
