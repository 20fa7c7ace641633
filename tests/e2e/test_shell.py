"""Help, completion, short names, variables and reflection: what someone at a shell tries first."""

import json
import re
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize("words", [[], ["fill"], ["fill", "normal"], ["help"]])
def test_help_is_a_command(cli, words):
    assert cli.text("help", *words) == cli.text(*words, "--help")


def test_help_and_completion_refuse_what_they_lack(cli):
    assert "no command" in cli.refuses("help", "fil")
    assert "bash or zsh" in cli.refuses("completion", "fish")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("de", ["describe", "det"]),
        ("help ve", ["verify"]),
        ("--server x fill tr", ["truncated-normal"]),
        ("fill normal --st", ["--std"]),
        ("fill uniform --std", []),
        ("fill --dtype bf", ["bfloat16"]),
        ("fill --dtype = bf", ["bfloat16"]),
        ("fill no", ["normal"]),
        ("fill -o no", ["no space.npy"]),
        ("describe no", ["no space.npy", "normal"]),
        ("completion z", ["zsh"]),
        ("fill --format n", ["npy", "npz"]),
        ("fill --format = npy", ["npy"]),
        ("fill --format npy no", ["normal"]),
        ("describe --format j", ["json"]),
        ("describe --format n", []),
        ("det --input-format cs", ["csv"]),
        ("make --format p", ["pb", "perf-analyzer"]),
    ],
)
def test_bash_completes(line, expected):
    Path("no space.npy").touch()
    # Only the words that bash is told to take as files get their spaces escaped, or a slash.
    expected = ["(files)", *expected] if "no space.npy" in expected else expected
    script = """eval "$(tensorwell completion bash)"; compopt() { echo '(files)'; }
        COMP_WORDS=(tensorwell "$@") COMP_CWORD=$#; _tensorwell; printf '%s\\n' "${COMPREPLY[@]}"
    """
    printed = subprocess.check_output(["bash", "-c", script, "-", *line.split()], text=True)
    assert sorted(filter(None, printed.splitlines())) == expected


@pytest.mark.parametrize(
    ("short", "name"),
    [("bf16", "bfloat16"), ("FP16", "float16"), ("e4m3", "float8_e4m3fn"), ("i32", "int32")],
)
def test_short_names_of_dtypes(cli, short, name):
    for words in (["range", f"--dtype={short}"], ["--spec", json.dumps({"dtype": short})]):
        assert json.loads(cli.ok("describe", *words, "--format=json"))["dtype"] == name


def test_a_short_name_that_numpy_reads_otherwise_is_refused(cli):
    assert "int8" in cli.refuses("describe", "range", "--dtype=i8")


def test_an_unknown_variable_is_reported_with_the_nearest(cli, start_server, monkeypatch):
    monkeypatch.setenv("TENSORWELL_THREDS", "1")
    done = cli.run("fill", "range", "--shape=2")
    assert (done.returncode, done.stdout) == (0, b"[0.0 1.0]\n")
    assert re.search(r'"TENSORWELL_THREDS".* TENSORWELL_THREADS$', done.stderr.decode())
    assert b"_TEST_SEED" in cli.run("--version", env={"TENSORWELL_SEED": "1"}).stderr
    server = start_server("--log-format=json")
    server.process.terminate()
    server.process.wait()
    assert "TENSORWELL_THREADS" in str(json.loads(server.log.read_text().splitlines()[0]))


def test_the_variables_of_flags_the_manual_and_kubernetes_are_known(cli):
    texts = [cli.text("--help"), subprocess.check_output(["tensorwell-server", "-h"], text=True)]
    texts += [(DOCS / page).read_text() for page in ("cpp.md", "python.md", "deploy.md")]
    names = set(re.findall(r"TENSORWELL_[A-Z_]*[A-Z]\b", " ".join(texts)))
    assert len(names) > 30
    names |= {"KUBERNETES_SERVICE_HOST", "TENSORWELL_SERVICE_HOST", "TENSORWELL_PORT_50051_TCP"}
    assert cli.run("--version", env=dict.fromkeys(names, "")).stderr == b""


@pytest.mark.parametrize("name", ["x.npy", "x.safetensors", "x.pb"])
def test_verify_takes_the_shape_and_dtype_that_a_file_stores(cli, name):
    cli.ok("fill", "normal", "--shape=3,5", "--dtype=float64", "-o", name)
    cli.ok("verify", name, "normal")
    cli.ok("verify", name, "normal", "--ulps=1", "--shape=3,5")
    assert cli.run("verify", name, "normal", "--seed=1").returncode == 1
    assert b"found float64" in cli.run("verify", name, "normal", "--dtype=float32").stdout


def test_verify_takes_them_from_a_folder_and_precisions_have_short_names(cli):
    Path("folder").mkdir()
    np.save("folder/w.npy", np.arange(6, dtype=np.int8).reshape(2, 3))
    cli.ok("verify", "folder", "--tensor=w", "range")
    np.save("c.npy", np.float32([[1.003]]))
    one = {"spec": {"shape": [1, 1], "constant": {"value": 1.003}}}
    identity = {"spec": {"shape": [1, 1], "constant": {"value": 1}}}
    spec = json.dumps({"product": {"a": one, "b": identity}})
    words = ["verify", "c.npy", "--spec", spec, "--accumulate=fp32", "--input-precision=bf16"]
    assert "bfloat16" in cli.text(*words)


def test_verify_reads_text_and_raw_bytes_in_the_default_dtype(cli):
    for strategy in (["normal"], ["zipf", "--n=99"]):
        table = cli.ok("fill", *strategy, "--shape=3,5", "--format=csv")
        cli.ok("verify", "-", *strategy, input=table)
    np.arange(4, dtype=np.float32).tofile("x.bin")
    cli.ok("verify", "x.bin", "range", "--shape=4")


def test_reflection_has_the_comments(server):
    symbol = b"tensorwell.v1.Normal"
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        for version in ("v1", "v1alpha"):
            method = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
            ask = channel.stream_stream(method)
            # The fields file_containing_symbol and list_services.
            requests = [bytes([4 << 3 | 2, len(symbol)]) + symbol, bytes([7 << 3 | 2, 0])]
            files, services = ask(iter(requests), timeout=60)
            assert b"Mean." in files and b"tensorwell/v1/tensor.proto" in files
            assert b"tensorwell.v1.TensorService" in services
