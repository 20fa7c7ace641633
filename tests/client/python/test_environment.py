"""A package that lacks its engine, and variables that are mistyped."""

import re

import pytest

import tensorwell
from tensorwell._transports import settings, variables
from tensorwell._transports.remote import connection

CURE = r"only the pure Python client .* x86-64 with glibc 2\.34 .* pip install git\+URL"
DRAW = "def test(tensorwell): print('seed', tensorwell.next_seed())"


@pytest.fixture
def pure(monkeypatch):
    monkeypatch.delenv("TENSORWELL_LIBRARY")
    monkeypatch.setenv("PATH", "")


@pytest.mark.parametrize(
    "call",
    [
        tensorwell.Client.in_process,
        lambda: tensorwell.spec.convert([1]).shape,
        lambda: tensorwell.spec.quantized((2, 32), "mxfp4"),
    ],
)
def test_the_first_call_of_the_pure_client_says_what_to_do(pure, call):
    with pytest.raises(FileNotFoundError, match=CURE + ".* TENSORWELL_SERVER"):
        call()


def test_so_do_a_local_server_and_the_fixture(pure, run_pytest):
    with pytest.raises(FileNotFoundError, match=CURE):
        tensorwell.LocalServer()
    assert re.search(f"^E .*{CURE}.* TENSORWELL_SERVER", run_pytest(DRAW).stdout, re.M)


def test_so_does_a_client_with_no_address_and_no_server(pure, monkeypatch, dead_address):
    for module in (settings, connection):
        monkeypatch.setattr(module, "DEFAULT_ADDRESS", dead_address)
    with pytest.raises(ConnectionError, match=f"TENSORWELL_SERVER.*{CURE}"):
        tensorwell.Client().normal(3)


@pytest.mark.parametrize(
    ("given", "words"),
    [({"TENSORWELL_LIBRARY": "", "PATH": ""}, CURE), ({"TENSORWELL_THREADS": "x"}, "_THREADS")],
)
def test_the_patch_does_not_start_without_a_working_engine(run_pytest, given, words):
    pytest.importorskip("torch")
    done = run_pytest("def test(): pass", "--tensorwell-patch-torch", **given)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and re.search(words, done.stderr)


def test_the_known_variables_are_the_engines(repo):
    source = (repo / "core/base/variables.cc").read_text()
    names = re.findall(r'"(\w+)"', re.search(r"kVariables\[\] = {(.*?)}", source, re.S)[1])
    assert set(names) == variables.KNOWN, "run scripts/update_python_api.sh"


@pytest.mark.parametrize(
    ("typed", "meant"), [("SEED", "TEST_SEED"), ("SEVER", "SERVER"), ("threads", "THREADS")]
)
def test_an_unknown_variable_is_reported_with_the_nearest(monkeypatch, typed, meant):
    monkeypatch.setenv(f"TENSORWELL_{typed}", "1")
    for make in (tensorwell.Client.in_process, tensorwell.Client):
        with pytest.warns(UserWarning, match=f"'TENSORWELL_{typed}' .* TENSORWELL_{meant}$"):
            make()


@pytest.mark.filterwarnings("error")
def test_what_kubernetes_sets_is_no_mistake(monkeypatch):
    for name in ("KUBERNETES_SERVICE_HOST", "TENSORWELL_SERVICE_HOST", "TENSORWELL_PORT"):
        monkeypatch.setenv(name, "1")
    assert tensorwell.Client.in_process().range(2).tolist() == [0, 1]


def test_pytest_takes_its_seed_from_the_variable_that_the_warning_names(run_pytest):
    def seed(*flags, **given):
        return re.search(r"seed (\d+)", run_pytest(DRAW, "-s", *flags, **given).stdout)[1]

    assert "nearest is TENSORWELL_TEST_SEED" in run_pytest(DRAW, TENSORWELL_SEED="7").stdout
    by_variable = seed(TENSORWELL_TEST_SEED="7")
    assert seed() != by_variable == seed("--tensorwell-seed=7", TENSORWELL_TEST_SEED="8")
    assert "TENSORWELL_TEST_SEED is 'x'" in run_pytest(DRAW, TENSORWELL_TEST_SEED="x").stderr
