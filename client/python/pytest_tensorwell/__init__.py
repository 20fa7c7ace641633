"""The pytest plugin: the `tensorwell` fixture, and the options that start with --tensorwell.

pytest loads this in every run, so it stands outside the package and imports that, with NumPy,
only for a run that uses it.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from . import _torch_generators
from ._items import DRAWS, SCOPE, UNPATCHED, add_section, draws_of, testing
from ._scopes import Scopes

if TYPE_CHECKING:
    from tensorwell import Client

_NO_INI_FILE = (
    "with no ini file, test ids and so seeds depend on the working directory;"
    " an empty pytest.ini fixes them"
)
_PATCHED = (
    "This test drew through --tensorwell-patch-torch, so a seed gave other values than PyTorch's.\n"
    f"If it expects those, mark it with @pytest.mark.{UNPATCHED},\n"
    f"or list it under {UNPATCHED} in the ini file."
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensorwell")
    group.addoption(
        "--tensorwell-seed",
        type=int,
        metavar="N",
        help="changes every tensor drawn without a seed or a name"
        " (default: TENSORWELL_TEST_SEED, or 0)",
    )
    group.addoption(
        "--tensorwell-seeds",
        type=int,
        metavar="N",
        help="runs each test that draws under the seeds 0 to N - 1, and lists those that fail",
    )
    group.addoption(
        "--tensorwell-patch-torch",
        action="store_true",
        help="has PyTorch's own random tensors come from Tensorwell, the same on every machine",
    )
    parser.addini(UNPATCHED, "patterns of tests that keep PyTorch's own values", type="linelist")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{UNPATCHED}: keeps PyTorch's own random values")
    count = config.option.tensorwell_seeds
    if config.option.tensorwell_seed is None:
        config.option.tensorwell_seed = _seed_of_environment() if count is None else 0
    config.pluginmanager.register(scopes := Scopes(config))
    if count is not None:
        if count < 1 or config.option.tensorwell_seed:
            raise pytest.UsageError("--tensorwell-seeds takes 1 or more, and no --tensorwell-seed")
        from ._sweep import Sweep

        config.pluginmanager.register(Sweep(config, scopes))
    if config.getoption("tensorwell_patch_torch"):
        from ._patch_torch import PatchTorch

        config.pluginmanager.register(PatchTorch(config))


def _seed_of_environment() -> int:
    text = os.environ.get("TENSORWELL_TEST_SEED") or "0"
    try:
        return int(text)
    except ValueError:
        raise pytest.UsageError(f"TENSORWELL_TEST_SEED is {text!r}; give a whole number") from None


def pytest_report_header(config: pytest.Config) -> list[str]:
    lines = []
    if seed := config.getoption("tensorwell_seed"):
        lines.append(f"tensorwell: --tensorwell-seed={seed}")
    if _ids_follow_working_directory(config):
        lines.append(f"tensorwell: {_NO_INI_FILE}")
    return lines


def _ids_follow_working_directory(config: pytest.Config) -> bool:
    return config.inipath is None and not config.getoption("rootdir")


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
def tensorwell(tensorwell_client: Client) -> Client:
    """A `tensorwell.Client` whose tensors differ by test and by call, and repeat in every run.

    A call that gives `seed` or `name` gets exactly that spec.
    """
    item = Scopes.running  # Asking for `request` would take longer than all the rest.
    if not _torch_generators.is_followed():  # The test did not name the fixture as an argument.
        _torch_generators.follow(getattr(item, SCOPE))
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
            add_section(report, "Commands that rebuild this test's tensors", commands)
        if draws.is_patched:
            add_section(report, "Tensorwell's patch", _PATCHED)
    if report.when == "teardown":
        if draws.is_patched or draws.has_drop_ins:  # Also if it put PyTorch's generator back.
            getattr(item, SCOPE).is_used = True
        delattr(item, DRAWS)
