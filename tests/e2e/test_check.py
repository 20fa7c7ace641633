"""`verify` with a tolerance. The verdicts themselves are tested through the Python client."""

import json
from pathlib import Path

import numpy as np
import pytest

A, B = ({"shape": shape, "seed": shape[0], "normal": {}} for shape in ([600, 50], [50, 500]))
PRODUCT = json.dumps({"product": {"a": {"spec": A}, "b": {"spec": B}}})


@pytest.fixture
def c(cli):
    return cli.array("fill", "--spec", json.dumps(A)) @ cli.array("fill", "--spec", json.dumps(B))


@pytest.mark.parametrize("remote", [False, True])
def test_the_exit_status_is_the_verdict(cli, c, remote, request):
    words = ["verify", "c.npy", "--spec", PRODUCT, "--accumulate=float32"]
    words += ["--server", request.getfixturevalue("server").address] if remote else []
    np.save("c.npy", c.astype("f2"))
    assert cli.text(*words).startswith("none of 300000 elements is wrong")
    c[592:] = np.nan
    np.save("c.npy", c)
    done = cli.run(*words)
    assert done.returncode == 1 and b"pattern: rows 592 and up" in done.stdout


def test_every_flag_reaches_the_engine(cli, c):
    np.save("c.npy", c.astype("f2"))
    flags = [
        "--accumulate=float32",
        "--proven",
        "--input-precision=TF32",
        "--flush-to-zero",
        "--sample=1e2",
        "--rounding=everywhere",
    ]
    text = cli.text("verify", "c.npy", "--spec", PRODUCT, *flags)
    for words in ["sample of 100", "worst rounding", "tf32", "flushed", "partial sums"]:
        assert words in text


def test_flushing_can_be_forbidden(cli):
    tiny = json.dumps({"shape": [1, 1], "dtype": "bfloat16", "constant": {"value": 1e-20}})
    np.save("c.npy", np.zeros((1, 1), "f4"))
    words = [
        "verify",
        "c.npy",
        "product",
        "--a-spec",
        tiny,
        "--b-spec",
        tiny,
        "--accumulate=float32",
        "--allow-weak",
    ]
    assert [cli.run(*words, *more).returncode for more in ([], ["--flush-to-zero=false"])] == [0, 1]


def test_operands_from_files_and_a_raw_result(cli):
    a = np.arange(6, dtype="f4").reshape(2, 3)
    np.save("a.npy", a)
    (a @ a.T).astype("f2").tofile("c.raw")
    product = ["product", "--a=a.npy", "--b=a.npy", "--transpose-b", "--dtype=float16"]
    assert "every sum exact" in cli.text("verify", "c.raw", *product, "--accumulate=float32")


def test_ulps(cli):
    np.save("x.npy", np.nextafter(np.ones(3, "f4"), np.float32(2)))
    ones = ["verify", "x.npy", "constant", "--value=1", "--shape=3"]
    assert [cli.run(*ones, f"--ulps={n}").returncode for n in (0, 1)] == [1, 0]


def test_bits_or_values(cli):
    np.save("x.npy", np.float32([0, -0.0, -0.0]))
    flags = [[], ["--bit-exact", "--sample=2"], ["--ulps=0"]]
    runs = [cli.run("verify", "x.npy", "constant", "--shape=3", *more) for more in flags]
    assert [done.returncode for done in runs] == [1, 1, 0]


def test_a_manifest_takes_a_tolerance(cli):
    ones = {"shape": [3], "constant": {"value": 1}}
    tensors = [{"name": name, "spec": ones} for name in "xy"]
    Path("m.json").write_text(json.dumps({"tensors": tensors}))
    np.savez("t.npz", x=np.ones(3, "f4"), y=np.float32([1, 1, 1 + 2**-22]))
    words = ["verify", "t.npz", "--manifest=m.json"]
    assert cli.text(*words, "--ulps=2") == "2 tensors match\n"
    done = cli.run(*words, "--ulps=1")
    assert done.returncode == 1 and done.stdout.startswith(b'"y": 1 of 3 elements is wrong')


@pytest.mark.parametrize("remote", [False, True])
def test_an_operand_larger_than_a_request(cli, start_server, remote):
    x, w = np.ones((1, 1024), "f4"), np.arange(1100, dtype="f4") * np.ones((1024, 1), "f4")
    for name, array in {"x": x, "w": w, "y": x @ w}.items():
        np.save(name, array)
    words = ["verify", "y.npy", "product", "--a=x.npy", "--b=w.npy", "--accumulate=float32"]
    words += ["--server", start_server("--max-request-bytes=2MiB").address] if remote else []
    cli.ok(*words, env={"TENSORWELL_MAX_REQUEST_BYTES": "2MiB"})


def test_refusals(cli):
    np.save("m.npy", np.eye(2))
    np.save("x.npy", np.ones(3, "f4"))
    assert "own file" in cli.refuses("verify", ".", "--det-of=m.npy", "--accumulate=float32")
    assert "tf32" in cli.refuses("verify", "x.npy", "--spec", PRODUCT, "--input-precision=fp8")
    assert "[600, 500]" in cli.refuses("verify", "x.npy", "--spec", PRODUCT, "--accumulate=float32")
