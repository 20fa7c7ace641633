import json
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

DRAWS = """
import json, pathlib, pickle, pytest

@pytest.mark.xdist_group("any")
@pytest.mark.parametrize("case", "ab")
def test_draws(tensorwell, case):
    exact = tensorwell.normal(4, seed=3)
    q, k = tensorwell.normal(4), tensorwell.normal(4)
    v = pickle.loads(pickle.dumps(tensorwell.lazy(tensorwell.spec.normal(4))))[:]
    model = {"w": q.copy()}
    tensorwell.reinit(model, floats=tensorwell.spec.normal())
    pathlib.Path(case + ".json").write_text(json.dumps({
        "keyed": [str(array) for array in (q, k, v, model["w"])],
        "exact": [exact.tolist(), tensorwell.normal(4, name="w").tolist()],
        "address": getattr(tensorwell, "address", None),
        "server": server_pid(),
    }))

def server_pid():
    for task in pathlib.Path("/proc/self/task").iterdir():
        for pid in (task / "children").read_text().split():
            if b"tensorwell-server" in pathlib.Path(f"/proc/{pid}/cmdline").read_bytes():
                return int(pid)
"""


@pytest.fixture
def draws(run_pytest, tmp_path):
    def run(*flags, **variables):
        done = run_pytest(DRAWS, *flags, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        results = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("?.json")}
        for case in results:
            (tmp_path / f"{case}.json").unlink()
        return results

    return run


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_streams_differ_by_test_and_call_and_repeat(draws, tw):
    both, alone, shifted = draws(), draws("-k", "[b]"), draws("--tensorwell-seed=1")
    assert alone.keys() == {"b"}
    assert alone["b"]["keyed"] == both["b"]["keyed"]
    keyed = [array for run in (both, shifted) for case in "ab" for array in run[case]["keyed"]]
    assert len(set(keyed)) == 16
    exact = [tw.normal(4, seed=3).tolist(), tw.normal(4, name="w").tolist()]
    assert both["a"]["exact"] == shifted["b"]["exact"] == exact
    assert both["a"]["server"] is None


def test_without_an_engine_a_session_has_one_server(draws):
    both = draws(TENSORWELL_LIBRARY="")
    assert both["a"]["keyed"] == draws()["a"]["keyed"]
    assert both["a"]["server"] == both["b"]["server"] is not None
    assert not is_running(both["a"]["server"])


def test_a_named_server_is_used(draws, server):
    result = draws(TENSORWELL_SERVER=server.address)["a"]
    assert (result["address"], result["server"]) == (server.address, None)


@pytest.mark.parametrize("mode", ["load", "loadgroup"])
def test_xdist_changes_no_tensor_and_leaves_no_server(draws, mode):
    pytest.importorskip("xdist")
    serial = draws()
    parallel = draws("-p", "xdist.plugin", "-n2", f"--dist={mode}", TENSORWELL_LIBRARY="")
    for case in "ab":
        assert parallel[case]["keyed"] == serial[case]["keyed"]
        assert not is_running(parallel[case]["server"])


def test_a_crash_leaves_no_server(run_pytest, tmp_path):
    crash = "\ndef test_crash(tensorwell):\n    import os; os._exit(3)\n"
    assert run_pytest(DRAWS + crash, TENSORWELL_LIBRARY="").returncode == 3
    pid = json.loads((tmp_path / "a.json").read_text())["server"]
    deadline = time.monotonic() + 30
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(pid)


FAILING = r"""
import numpy as np

def test_passes(tensorwell):
    tensorwell.normal(2)

def test_fails(tensorwell):
    lazy = tensorwell.lazy(tensorwell.spec.normal((2**30, 2**30)))
    np.savez(
        "drawn.npz",
        tensor2=tensorwell.normal((2, 3)),
        tensor3=tensorwell.uniform(3, name="it's $(touch oops) `touch oops`\n\x1b[2J é"),
        tensor4=lazy[-2:, 5::-2],
        tensor5=tensorwell.bernoulli(p=np.full(50_000, 0.5)),
    )
    assert False
"""


def test_a_failure_lists_commands_that_rebuild_its_tensors(run_pytest, tmp_path):
    done = run_pytest(FAILING, "--show-capture=no", f"--basetemp={tmp_path}/a b")
    commands = [line for line in done.stdout.splitlines() if line.startswith("tensorwell fill")]
    assert len(commands) == 5, done.stdout
    assert all(command.isprintable() and len(command) < 2500 for command in commands)
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=tmp_path, check=True, timeout=120)
    assert not (tmp_path / "oops").exists()
    with np.load(tmp_path / "drawn.npz") as drawn:
        for name, array in drawn.items():
            assert np.array_equal(np.load(tmp_path / f"{name}.npy"), array), name


def test_a_dtype_that_npy_lacks_is_rebuilt_as_safetensors(run_pytest, tmp_path):
    pytest.importorskip("ml_dtypes")
    source = "def test(tensorwell):\n    assert tensorwell.normal(2, dtype='bfloat16') is None"
    [command] = [
        line
        for line in run_pytest(source).stdout.splitlines()
        if line.startswith("tensorwell fill")
    ]
    subprocess.run(["sh", "-ec", command], cwd=tmp_path, check=True, timeout=120)
    assert b'"BF16"' in (tmp_path / "tensor1.safetensors").read_bytes()


def test_a_seed_given_to_reinit_wins_over_an_implicit_one(run_pytest):
    source = """
def test(tensorwell):
    model = {"w": tensorwell.constant(4)}
    tensorwell.reinit(model, floats=tensorwell.spec.normal(), seed=1)
    assert (model["w"] == tensorwell.normal(4, seed=1, name="w")).all()
    tensorwell.reinit(model, floats=tensorwell.spec.normal(seed=2), seed=1)
    assert (model["w"] == tensorwell.normal(4, seed=2, name="w")).all()
"""
    assert "1 passed" in run_pytest(source).stdout


def test_the_seed_of_a_call_is_as_documented(run_pytest):
    source = """
import hashlib

def test_seeds(tensorwell, request):
    for call in range(2):
        digest = hashlib.sha256(f"7\\0{request.node.nodeid}\\0{call}".encode()).digest()
        seed = int.from_bytes(digest[:8], "little")
        assert (tensorwell.normal(4) == tensorwell.normal(4, seed=seed)).all()
"""
    done = run_pytest(source, "--tensorwell-seed=7")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_fixture_uses_the_engine_if_the_package_has_one(run_pytest):
    source = """
import sys

def test(tensorwell):
    print(tensorwell.range(2), "grpc" in sys.modules)
"""
    assert "[0. 1.] False" in run_pytest(source, "-s", PATH="").stdout
    assert "[0. 1.] True" in run_pytest(source, "-s", TENSORWELL_LIBRARY="").stdout


def test_calls_can_share_a_stream_that_follows_the_option(run_pytest):
    source = """
def test(tensorwell):
    seed = tensorwell.next_seed()
    lengths = tensorwell.sparse_lengths(5, 1000, seed=seed)
    assert (tensorwell.sparse_offsets(6, 1000, seed=seed)[1:] == lengths.cumsum()).all()
    assert seed != tensorwell.next_seed()
    print("lengths", lengths)
"""
    runs = [run_pytest(source, "-s", f"--tensorwell-seed={seed}") for seed in (0, 1)]
    assert [run.returncode for run in runs] == [0, 0]
    assert len({re.search("lengths.*", run.stdout)[0] for run in runs}) == 2


def test_a_report_is_bounded_and_names_the_line_of_each_draw(run_pytest, tmp_path):
    (tmp_path / "pytest.ini").touch()
    source = """def test(tensorwell):
    tensorwell.normal(1)
    for _ in range(513):
        tensorwell.normal(2)
    assert False
"""
    report = run_pytest(source).stdout
    sources = ["test_user.py:2", *["test_user.py:4"] * 9, "... and 494 more"]
    assert re.findall("^# (.*)", report, re.M) == sources + ["test_user.py:4"] * 10
    assert "-o tensor514.npy" in report


def test_the_header_says_when_seeds_depend_on_the_working_directory(run_pytest, tmp_path):
    failing = "def test(tensorwell): assert tensorwell.range(1)"
    assert "working directory" in run_pytest("").stdout
    assert "working directory" in run_pytest(failing, "-q").stdout
    (tmp_path / "pytest.ini").touch()
    assert "working directory" not in run_pytest(failing).stdout


@pytest.mark.parametrize("at_import", ["import torch", ""])
def test_the_fixture_seeds_pytorch_and_shifts_no_other_seed(run_pytest, at_import):
    pytest.importorskip("torch")
    source = """
import hashlib, pytest

def test(tensorwell, request):
    import torch

    def seed(call):
        digest = hashlib.sha256(f"7\\0{request.node.nodeid}\\0{call}".encode()).digest()
        return int.from_bytes(digest[:8], "little")

    own = torch.Generator().manual_seed(seed("patch"))
    assert tensorwell.torch.randn(4).equal(tensorwell.torch.randn(4, generator=own))
    assert tensorwell.next_seed() == seed(0)

@pytest.fixture
def seeded():
    import torch
    torch.manual_seed(0)

def test_a_seed_from_an_earlier_fixture_holds(seeded, tensorwell):
    import torch
    assert torch.rand(1).item() == pytest.approx(0.4962566)
"""
    assert "2 passed" in run_pytest(at_import + source, "--tensorwell-seed=7").stdout


def test_the_generators_of_gpus_are_seeded_too(run_pytest):
    pytest.importorskip("torch")
    source = """
import torch

seeds = []
torch.cuda.device_count = lambda: 1
torch.cuda.manual_seed_all = seeds.append

def test_first(tensorwell):
    assert seeds[-1] == torch.initial_seed()

def test_second(tensorwell):
    assert seeds[-1] == torch.initial_seed() != seeds[-2]
"""
    assert "2 passed" in run_pytest(source).stdout


SWEPT = """
import os, unittest, pytest

def log(*words):
    with open("runs", "a") as file:
        print(*words, file=file)

@pytest.fixture(scope="module")
def wide(tensorwell_client):
    return tensorwell_client.next_seed()

def test_flaky(tensorwell, request):
    log("flaky", tensorwell.next_seed())
    assert request.config.getoption("tensorwell_seed") not in (1, 3)

def test_no_draw(tensorwell):
    log("no_draw", tensorwell.normal(seed=1))

@pytest.mark.skip
def test_skipped(tensorwell):
    log("skipped", 0)

class TestClass:
    def test_wide(self, wide):
        assert not hasattr(self, "used")
        self.used = True
        log("wide", wide)

class Case(unittest.TestCase):
    def test_spec(self):
        import tensorwell
        log("case", tensorwell.spec.normal().to_json())
"""


@pytest.mark.parametrize("workers", [0, 2])
def test_a_sweep_runs_what_draws_under_each_seed(run_pytest, tmp_path, workers):
    def run(*flags):
        report = run_pytest(SWEPT, *flags).stdout
        runs = (tmp_path / "runs").read_text().splitlines()
        (tmp_path / "runs").unlink()
        return report, runs

    if workers:
        pytest.importorskip("xdist")
    report, runs = run("--tensorwell-seeds=4", *(["-p", "xdist.plugin", "-n2"] if workers else []))
    assert "1 failed, 3 passed, 1 skipped" in report, report
    assert "test_user.py::test_flaky fails under 2 of 4 seeds: 1, 3\n2 of 3 tests" in report
    assert "run with --tensorwell-seed=1" in report
    assert len(runs) == len(set(runs)) == 3 * 4 + 1
    assert set(run("--tensorwell-seed=3")[1]) < set(runs)


def test_a_sweep_counts_a_failed_subtest_against_its_seed(run_pytest):
    source = """
import unittest, pytest, tensorwell

class TestCases(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def take_the_seed(self, request):
        self.seed = request.config.option.tensorwell_seed

    def test(self):
        tensorwell.spec.normal(1)
        with self.subTest():
            assert self.seed != 1
"""
    assert "test fails under 1 of 3 seeds: 1\n" in run_pytest(source, "--tensorwell-seeds=3").stdout


@pytest.mark.parametrize(
    ("library", "flags"), [("tensorwell.torch", []), ("torch", ["--tensorwell-patch-torch"])]
)
def test_a_sweep_sees_draws_that_leave_the_generator_as_it_was(run_pytest, library, flags):
    pytest.importorskip("torch")
    source = f"""
import torch

def test(tensorwell):
    with torch.random.fork_rng(devices=[]):
        print("got", {library}.randn(1).item())
"""
    report = run_pytest(source, "-s", "--tensorwell-seeds=3", *flags).stdout
    assert len(set(re.findall("got .*", report))) == 3


@pytest.mark.parametrize(
    "flags", ["--tensorwell-seeds=0", "--tensorwell-seeds=2 --tensorwell-seed=1"]
)
def test_a_sweep_that_makes_no_sense_is_refused(run_pytest, flags):
    assert run_pytest("", *flags.split()).returncode == pytest.ExitCode.USAGE_ERROR
