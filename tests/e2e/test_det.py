"""`det`: its inputs, its forms of output and its warnings."""

import json
import math
from pathlib import Path

import numpy as np
import pytest


def hilbert(order):
    return 1 / (np.arange(order)[:, None] + np.arange(order) + 1)


def test_a_long_batch_streams_through_a_server_in_every_form(cli, server):
    matrices = np.random.default_rng(0).standard_normal((3, 50000, 3, 3))
    np.save("m.npy", matrices)
    words = ["det", "m.npy", "--server", server.address]
    x, y, z = np.moveaxis(matrices, -1, 0)
    want = (x * np.cross(y, z)).sum(-1)
    # In any order of operations, elimination changes an entry by at most 3 * 7 roundings of its
    # column's largest. That moves the determinant by 21 * 3^1.5 < 110 roundings of the product of
    # the columns' lengths. Multiplying the pivots and computing `want` add fewer than 30.
    bound = 140 * 2.0**-53 * np.linalg.norm(matrices, axis=-2).prod(-1)
    assert np.all(bound < 1e-6 * np.abs(want))
    got = cli.array(*words)
    assert got.shape == want.shape and np.all(np.abs(got - want) <= bound)
    assert np.array_equal(cli.array(*words, "--dtype=float32"), got.astype("f4"))
    answer = json.loads(cli.ok(*words, "--format=json"))
    assert list(answer) == ["shape", "det", "sign", "log_abs_det"]
    assert answer["det"] == got.ravel().tolist()
    assert answer["sign"] == np.sign(want).ravel().tolist()
    assert answer["log_abs_det"] == cli.array(*words, "--log").ravel().tolist()
    assert np.allclose(answer["log_abs_det"], np.log(np.abs(got)).ravel())
    rows = cli.text(*words, "--log").splitlines()
    assert len(rows) == 8 and rows[-1].split()[:3] == ["[2,", "49999]", str(got[2, -1])]


def test_standard_input_in_any_format(cli):
    np.save("m.npy", np.array([[14, 2], [10, 0]]))
    for data in (b"[[14, 2], [10, 0]]", b"14 2\n10 0\n", Path("m.npy").read_bytes()):
        assert cli.text("det", input=data) == "-20\n"
    raw = ["--input-format=raw", "--input-dtype=uint8", "--input-shape=2,2"]
    assert cli.text("det", "-", *raw, input=bytes([14, 2, 10, 0])) == "-20\n"


def test_one_tensor_of_an_archive(cli):
    np.savez("m.npz", a=np.eye(2), b=3 * np.eye(2))
    assert cli.text("det", "m.npz", "--tensor=b") == "9.0\n"


def test_flags_that_can_have_no_effect_are_refused(cli):
    np.save("m.npy", np.eye(2) * 1e200)
    assert 'not called "b"' in cli.refuses("det", "m.npy", "--tensor=b")
    assert "--rcond" in cli.refuses("det", "m.npy", "--rcond", "-o", "d.csv")
    narrow_log = ["--log", "--dtype=float8_e4m3fn", "-o", "d.csv"]
    assert "logarithm 921.0" in cli.refuses("det", "m.npy", *narrow_log)


def test_exact_can_be_switched_either_way(cli):
    top = 2**31 - 1
    np.save("m.npy", np.array([[top, top - 1], [top - 1, top - 2]]))
    assert json.loads(cli.ok("det", "m.npy", "--format=json"))["exact"] == ["-1"]
    assert "exact" not in json.loads(cli.ok("det", "m.npy", "--no-exact", "--format=json"))
    np.save("m.npy", np.load("m.npy").astype(float))
    assert cli.text("det", "m.npy", "--exact") == "-1.0\n"


def test_integer_determinants_keep_every_digit_or_say_so(cli):
    np.save("m.npy", np.diag([3**19, 3**20]))
    assert cli.array("det", "m.npy", "--dtype=int64") == 3**39
    assert "does not fit int32" in cli.refuses("det", "m.npy", "--dtype=int32", "-o", "d.npy")
    assert not Path("d.npy").exists()
    assert b"--format json" in cli.run("det", "m.npy", "-o", "d.npy").stderr


def test_a_spec_gives_what_its_file_gives(cli):
    spec = '{"shape": [2, 3, 5, 5], "normal": {}, "seed": 3}'
    cli.ok("fill", "--spec", spec, "-o", "m.npy")
    assert np.array_equal(cli.array("det", "--spec", spec), cli.array("det", "m.npy"))


def test_json_spells_out_what_is_not_finite(cli):
    np.save("m.npy", np.array([np.diag([math.nan, 1]), np.diag([-1e200, 1e200]), np.zeros((2, 2))]))
    answer = json.loads(cli.ok("det", "m.npy", "--format=json"), parse_constant=pytest.fail)
    assert answer["det"] == ["NaN", "-Infinity", 0]
    assert answer["log_abs_det"][2] == "-Infinity"


def test_rcond_is_reported_on_request(cli):
    np.save("m.npy", hilbert(5))
    (rcond,) = json.loads(cli.ok("det", "m.npy", "--rcond", "--format=json"))["rcond"]
    assert rcond == pytest.approx(1 / np.linalg.cond(hilbert(5), 1), rel=0.5)


@pytest.mark.parametrize(
    ("matrices", "flags", "warning"),
    [
        (hilbert(4), [], None),
        (hilbert(13), [], "--exact"),
        (hilbert(13), ["--exact"], None),
        (np.array([np.eye(9), hilbert(9), hilbert(9)]), [], "matrix [1], like 1 more,"),
        (1e200 * np.eye(2), [], "--log"),
        (1e-200 * np.eye(2), [], "--log"),
        (1e200 * np.eye(2), ["--log"], None),
        (1e20 * np.eye(2), ["--dtype=float32"], "float32"),
        (np.diag([math.inf, 1]), [], "NaN"),
    ],
)
def test_warnings_name_the_remedy(cli, matrices, flags, warning):
    np.save("m.npy", matrices)
    done = cli.run("det", "m.npy", *flags)
    assert done.returncode == 0
    assert warning in done.stderr.decode() if warning else not done.stderr


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        ("wide.npy --format npy", "square"),
        ("cut.npy", "cut.npy"),
        ("missing.npy", "missing.npy"),
        ("m.npy --exact --no-exact", "not both"),
        ("m.npy --spec {}", "not both"),
        ("m.npy --dtype int32", "float dtype"),
        ("m.npy m.npy", "m.npy"),
    ],
)
def test_refusals(cli, line, mention):
    np.save("m.npy", np.eye(9))
    np.save("wide.npy", np.ones((2, 3)))
    Path("cut.npy").write_bytes(Path("m.npy").read_bytes()[:-9])
    assert mention in cli.refuses("det", *line.split())


def test_without_a_server_a_limit_is_raised_by_its_variable(cli):
    np.save("m.npy", np.eye(5))
    refusal = cli.fails(1, "det", "m.npy", env={"TENSORWELL_MAX_ORDER": "4"})
    assert refusal.count("TENSORWELL_MAX_ORDER") == 1
    assert cli.text("det", "m.npy", env={"TENSORWELL_MAX_ORDER": "5"}) == "1.0\n"


def test_input_flags_that_contradict_the_file_are_refused(cli):
    Path("m.csv").write_text("1,2\n3,4\n")
    np.save("m.npy", np.eye(2, dtype="float32"))
    assert "shape [2, 2]" in cli.refuses("det", "m.csv", "--input-shape=5,3,3")
    assert "stores float32" in cli.refuses("det", "m.npy", "--input-dtype=int8")
