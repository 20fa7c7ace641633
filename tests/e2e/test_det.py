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


def test_the_condition_does_not_depend_on_units(cli):
    # For order 2 it is 2 (|ad| + |bc|) / |ad - bc|.
    np.save("m.npy", [[[1.0, 2], [3, 4]], [[1e-9, 2e9], [3e-18, 4]]])
    answer = json.loads(cli.ok("det", "m.npy", "--rcond", "--condition", "--format=json"))
    assert answer["condition"] == pytest.approx([10, 10], rel=1e-13)
    assert answer["rcond"][0] > 1e9 * answer["rcond"][1]
    assert cli.text("det", "m.npy", "--condition").split()[-1] == "10"


def test_an_exact_determinant_is_rounded_once_in_every_form(cli):
    # Just above a tie of float32, by less than a float64 can show.
    np.save("m.npy", [[1 + 2.0**-24, -(2.0**-80)], [1, 1]])
    words = ["det", "m.npy", "--exact", "--dtype=float32"]
    assert cli.array(*words) == np.float32(1 + 2.0**-23)
    assert json.loads(cli.ok(*words, "--format=json"))["det"] == [1.0000001]


def test_complex_determinants_in_every_form(cli, server):
    np.save("m.npy", np.array([[[1 + 2j, 1], [0, 2 + 1j]], [[0, 1j], [4j, 0]]], "c8"))
    got = cli.array("det", "m.npy", "--server", server.address)
    assert got.dtype == "c16" and got.tolist() == [5j, 4]
    assert cli.array("det", "m.npy", "--dtype=complex64").tobytes() == got.astype("c8").tobytes()
    assert cli.array("det", "m.npy", "--log") == pytest.approx(np.log([5, 4]))
    answer = json.loads(cli.ok("det", "m.npy", "--format=json"))
    lists = [answer[key] for key in ("det", "det_imag", "sign", "sign_imag")]
    assert lists == [[0, 4], [5, 0], [0, 1], [1, 0]]
    assert cli.text("det", "m.npy", "--log").splitlines()[1].split()[1:3] == ["0.0+5.0j", "0+1.0j"]


def test_one_large_matrix_gives_the_same_bytes_on_any_number_of_threads(cli):
    words = ["det", "--spec", '{"shape": [900, 900], "normal": {}}', "--condition", "--format=json"]
    assert len({cli.ok(*words, env={"TENSORWELL_THREADS": count}) for count in "125"}) == 1


def test_verify_judges_a_kernels_determinants(cli):
    spec = '{"shape": [40, 6, 6], "normal": {}, "seed": 1}'
    cli.ok("fill", "--spec", spec, "-o", "m.npy")
    dets = np.linalg.det(np.load("m.npy"))
    np.save("right.npy", dets)
    dets[32:] *= -1
    np.save("wrong.npy", dets)
    for matrices in (["--det-of=m.npy"], ["--det-of-spec", spec]):
        words = [*matrices, "--accumulate=float32"]
        assert "none of 40 elements is wrong" in cli.text("verify", "right.npy", *words)
        done = cli.run("verify", "wrong.npy", *words)
        assert done.returncode == 1 and b"8 of 40" in done.stdout and b"32 and up" in done.stdout
    assert "accumulate" in cli.refuses("verify", "right.npy", "--det-of=m.npy")
    assert "not both" in cli.refuses("verify", "right.npy", "--det-of=m.npy", "--det-of-spec", spec)
    assert "[40]" in cli.refuses("verify", "m.npy", "--det-of=m.npy", "--accumulate=float32")


@pytest.mark.parametrize(
    ("matrices", "flags", "warning"),
    [
        (hilbert(4), [], None),
        (hilbert(13), [], None),
        (hilbert(13), ["--no-exact"], "leave out --no-exact"),
        (hilbert(13), ["--exact"], None),
        (np.array([np.eye(9), hilbert(9), hilbert(9)]), ["--no-exact"], "matrix [1], like 1 more,"),
        (1e200 * np.eye(2), [], "--log"),
        (1e-200 * np.eye(2), [], "--log"),
        (1e200 * np.eye(2), ["--log"], None),
        (1e20 * np.eye(2), ["--dtype=float32"], "float32"),
        (np.diag([math.inf, 1]), [], "NaN"),
        (hilbert(4) * np.logspace(-30, 30, 4)[:, None], [], None),
        (hilbert(11) * np.logspace(-30, 30, 11), ["--no-exact"], "ill-conditioned"),
        (1e20j * np.eye(2), ["--dtype=complex64"], "complex64"),
        (1j * hilbert(13), [], "ill-conditioned"),
    ],
)
def test_warnings_name_the_remedy(cli, matrices, flags, warning):
    np.save("m.npy", matrices)
    done = cli.run("det", "m.npy", *flags)
    assert done.returncode == 0
    assert warning in done.stderr.decode() if warning else not done.stderr


def test_a_true_value_past_the_limit_is_warned_of(cli):
    np.save("m.npy", hilbert(400))
    done = cli.run("det", "m.npy", "--log", env={"TENSORWELL_MAX_EXACT_SECONDS": "1"})
    assert done.returncode == 0 and b"--max-exact-seconds" in done.stderr


def test_only_a_line_that_may_be_a_title_is_advised_to_be_a_comment(cli):
    for text in [b"1,x\n3,4\n", b"a,b\nN/A,2\n3,4\n", b"1 2O\n3 4\n"]:
        assert cli.refuses("det", input=text).endswith("is not a number\n")
    for text in [b"2 by 2\n1 2\n3 4\n", b"x,2020\n1,2\n3,4\n"]:
        assert "start it with #" in cli.refuses("det", input=text)


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        ("wide.npy --format npy", "square"),
        ("cut.npy", "cut.npy"),
        ("missing.npy", "missing.npy"),
        ("m.npy --exact --no-exact", "not both"),
        ("m.npy --spec {}", "not both"),
        ("m.npy --dtype int32", "float dtype"),
        ("m.npy --dtype complex64", "are real"),
        ("m.npy --condition -o d.npy", "--condition"),
        ("complex.npy --dtype float32", "complex64"),
        ("complex.npy --exact", "real matrices"),
        ("m.npy m.npy", "m.npy"),
    ],
)
def test_refusals(cli, line, mention):
    np.save("m.npy", np.eye(9))
    np.save("complex.npy", 1j * np.eye(2))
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
