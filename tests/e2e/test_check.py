"""`verify` with a tolerance. The verdicts themselves are tested through the Python client."""

import json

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
    np.save("c.npy", c)
    flags = [
        "--accumulate=float32",
        "--proven",
        "--input-precision=TF32",
        "--flush-to-zero",
        "--sample=1e2",
    ]
    text = cli.text("verify", "c.npy", "--spec", PRODUCT, *flags)
    for words in ["sample of 100", "worst rounding", "tf32", "flushed"]:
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


def test_refusals(cli):
    np.save("x.npy", np.ones(3, "f4"))
    assert "bit for bit" in cli.refuses("verify", "x.npy", "--manifest=m.json", "--ulps=1")
    assert "own file" in cli.refuses("verify", ".", "constant", "--shape=3", "--ulps=1")
    assert "tf32" in cli.refuses("verify", "x.npy", "--spec", PRODUCT, "--input-precision=fp8")
    assert "[600, 500]" in cli.refuses("verify", "x.npy", "--spec", PRODUCT, "--accumulate=float32")
