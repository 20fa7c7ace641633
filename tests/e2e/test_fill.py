"""`fill`, `describe` and `info`, checked with NumPy."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pytest


def test_a_server_and_the_process_itself_give_the_same_file(cli, server):
    words = ["fill", "normal", "--std", "2", "--shape", "700,1001", "--seed", "42"]
    local = cli.array(*words)
    assert local.shape == (700, 1001) and local.dtype == np.float32
    assert local.std() == pytest.approx(2, rel=0.01)
    assert np.array_equal(cli.array(*words, "--server", server.address), local)
    assert cli.ok(*words, "--format=raw", env={"TENSORWELL_SIMD": "scalar"}) == local.tobytes()


def test_every_example_of_info_runs_as_a_spec(cli):
    examples = json.loads(cli.ok("info", "--format=json"))["examples"]
    listed = cli.text("fill", "--help")
    assert len(examples) > 15
    for example in examples:
        assert f"\n  {example['strategy'].replace('_', '-')} " in listed
        assert cli.ok("fill", "--spec", json.dumps(json.loads(example["request"])["spec"]))


@pytest.mark.parametrize("index", ["", "-1,-9:", "::-3, 5", "..., 1:40:2", "2,3,4", "5:2"])
def test_slices_are_numpys_as_a_file_and_as_text(cli, index):
    whole = np.arange(37 * 41 * 43).reshape(37, 41, 43)
    want = np.asarray(eval(f"whole[{index or '...'}]", {"whole": whole}))
    words = ["fill", "range", "--dtype=int64", "--shape=37x41x43", "--slice", index]
    assert np.array_equal(cli.array(*words), want)
    assert cli.text(*words) == f"{want}\n"


def test_printing_a_vast_tensor_fetches_only_its_corners(cli):
    text = cli.text("fill", "range", "--dtype=int64", "--shape=1e9,1e9")
    assert re.findall(r"\d+", text)[-1] == str(10**18 - 1)


def test_flags_replace_fields_of_a_spec_from_anywhere(cli):
    spec = '\ufeff{"shape": [3], "dtype": "int8", "range": {"low": 5}}\r\n'.encode()
    Path("spec.json").write_bytes(spec)
    assert cli.text("fill", "--spec", "spec.json") == "[5 6 7]\n"
    assert cli.text("fill", "--spec", "-", "--shape=2", input=spec) == "[5 6]\n"
    assert cli.text("fill", "range", "--high", "-1", "--spec=spec.json") == "[5 3 1]\n"


def test_flags_may_stand_anywhere_and_be_empty(cli, server):
    want = cli.ok("fill", "normal", "--shape=3", "--seed=7")
    assert cli.ok("--server", server.address, "fill", "--seed=7", "normal", "--shape=3") == want
    assert cli.ok("fill", "normal", "--name=", "--shape=3", "--seed=1", "--seed=7") == want
    assert cli.ok("fill", "normal", "--name", "det", "--shape=3", "--seed=7") != want


def test_specials_come_from_the_list_given(cli):
    words = ["--dtype=uint64", "--shape=999", "--specials=0.5", f"--special-values=7,{2**64 - 1}"]
    assert set(cli.array("fill", "constant", *words).tolist()) == {0, 7, 2**64 - 1}


@pytest.mark.parametrize("index", ["...", "::-1,::-5", ":,7"])
def test_probabilities_past_the_request_limit_go_in_windows(cli, start_server, index):
    server = start_server("--max-request-bytes=2000000")
    p = np.random.default_rng(0).random((900, 1000))
    np.save("p.npy", p)
    got = cli.array(
        *["fill", "bernoulli", "--probabilities=p.npy", "--dtype=bool", f"--slice={index}"],
        *["--server", server.address],
    )
    for bound in (0.25, 0.5, 0.75):
        ones = cli.array("fill", "bernoulli", f"--p={bound}", "--shape=900,1000", "--dtype=bool")
        ones, part = eval(f"ones[{index}], p[{index}]", {"ones": ones, "p": p})
        assert got[ones & (part >= bound)].all() and not got[~ones & (part <= bound)].any()


def test_probabilities_as_text_supply_the_shape(cli):
    Path("p.csv").write_text("0,1\n1,0\n")
    assert cli.array("fill", "bernoulli", "--probabilities=p.csv").tolist() == [[0, 1], [1, 0]]


def test_describe_measures_what_fill_writes(cli, server):
    words = ["normal", "--shape=1e5", "--dtype=float16", "--specials=0.01", "--slice=::2"]
    words += ["--special-values=nan,inf", "--server", server.address]
    values = cli.array("fill", *words)
    finite = values[np.isfinite(values)].astype(float)
    report = json.loads(cli.ok("describe", *words, "--stats", "--format=json"))
    assert report["sha256"] == hashlib.sha256(values.tobytes()).hexdigest()
    assert (report["shape"], report["byte_size"]) == ([50000], 100000)
    assert report["statistics"] == {
        "min": finite.min(),
        "max": finite.max(),
        "mean": pytest.approx(finite.mean()),
        "std": pytest.approx(finite.std()),
        "finite_count": finite.size,
        "nan_count": np.isnan(values).sum(),
        "positive_infinity_count": np.isposinf(values).sum(),
        "negative_infinity_count": 0,
    }
    assert sum(report["histogram"]["counts"]) == finite.size
    again = cli.array("fill", "--spec", json.dumps(report["spec"]), "--slice=::2")
    assert again.tobytes() == values.tobytes()


def test_the_histogram_of_integers_names_them(cli):
    words = ["describe", "range", "--dtype=int8", "--low=-2", "--shape=6"]
    rows = re.findall(r"^ *(.*?) +(\d+) │█+$", cli.text(*words, "--bins=3"), re.MULTILINE)
    assert rows == [("-2 to -1", "2"), ("0 to 1", "2"), ("2 to 3", "2")]


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("", ["command", "fill"]),
        ("fil", ["fil", "describe"]),
        ("fill", ["--shape"]),
        ("fill gauss", ["gauss", "truncated-normal"]),
        ("fill normal uniform", ["uniform"]),
        ("fill normal --sigma 2", ["--sigma", "--std"]),
        ("fill --std 2 normal", ["--std", "strategy"]),
        ("fill normal --std", ["--std"]),
        ("fill normal --std two", ["--std", "two"]),
        ("fill normal --seed -1", ["--seed", "-1"]),
        ("fill normal --shape 2.5", ["--shape", "2.5"]),
        ("fill normal --shape 4294967296,4294967296", ["shape"]),
        ("fill normal --shape 3 --slice 3", ["index 3"]),
        ("fill uniform --low 2 --high 1", ["low", "high"]),
        ("fill normal --special-values 1", ["--specials"]),
        ("fill normal --dtype bfloat16 -o w.npy", ["safetensors"]),
        ("fill normal -o w.xyz", ["npy"]),
        ("fill normal --timeout soon", ["--timeout", "soon"]),
        ("fill bernoulli --p 1 --probabilities p.npy", ["just one"]),
        ("fill --spec missing.json", ["missing.json"]),
        ('fill --spec {"shap":[2]}', ["shap"]),
        ("describe normal --format npy", ["json"]),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(cli, tmp_path, line, mentions):
    message = cli.refuses(*line.split())
    assert all(mention in message for mention in mentions), message
    assert message.count("\n") == 1 and not list(tmp_path.iterdir())


def test_control_characters_in_a_message_are_escaped(cli):
    assert "\x1b" not in cli.refuses("fill", "--spec", '{"\\u001b[2J": 1}')


def test_help_comes_from_the_protos(cli):
    text = " ".join(cli.text("fill", "matrix", "--help").split())
    assert "--condition X For spd and conditioned: largest over smallest" in text
    assert "low-rank" in text and "--shape" in text


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [
        (["--sum=1.0"], "float32"),
        (["--sum=1", "--min=.125"], "float32"),
        (["--sum=1"], "int64"),
        (["--sum=1.5e3"], "int64"),
        (["--sum=1.0", "--dtype=int8"], "int8"),
    ],
)
def test_a_sum_that_is_written_as_a_float_is_one_of_floats(cli, flags, dtype):
    told = cli.run("describe", "fixed-sum", "--shape=4", "--format=json", *flags).stdout
    assert json.loads(told)["dtype"] == dtype


def test_a_stored_spec_keeps_its_rounded_sum_which_is_reported(cli):
    spec = '{"shape": [4], "dtype": "float32", "fixed_sum": {"sum": 1, "max": 1e9}}'
    done = cli.run("fill", "--spec", spec)
    assert done.stdout == b"[0.0 0.0 0.0 0.0]\n" and b"sum 1 was rounded to 0" in done.stderr


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_flags_are_refused_just_where_bounds_spoil_a_sum(cli, dtype):
    for bound in [4.0**power for power in range(18)] + [1e300]:
        spec = {"shape": [4], "dtype": dtype, "fixed_sum": {"sum": 0.3, "max": bound}}
        stored = cli.array("fill", "--spec", json.dumps(spec))
        words = ["fill", "fixed-sum", "--sum=0.3", f"--max={bound}", "--shape=4", "--dtype", dtype]
        if abs(stored.sum(dtype="f8") - 0.3) <= 0.3 * np.finfo(dtype).eps ** 0.5:
            assert np.array_equal(cli.array(*words), stored)
        else:
            assert "and not 0.3" in cli.refuses(*words)


def test_a_model_gets_no_spoilt_sum(cli):
    np.savez("m.npz", w=np.float32([3, 1, 4]))
    words = ["reinit", "m.npz", "-o", "new.npz", "--float"]
    assert re.search('"w".*sum to 0 and not 1', cli.refuses(*words, "fixed-sum --sum 1 --max 1e9"))
    cli.ok(*words, "fixed-sum --sum 1 --max 4")
    assert np.load("new.npz")["w"].sum() == 1


def test_a_missing_spec_file_is_named_once(cli):
    assert cli.refuses("fill", "--spec", "absent.json").count("absent.json") == 1


def test_a_switch_given_as_false_replaces_that_of_a_spec(cli):
    spec = '{"shape": [3], "range": {"high": 6, "inclusive": true}}'
    assert cli.array("fill", "--spec", spec, "range", "--inclusive=false").tolist() == [0, 2, 4]


def test_a_name_must_be_utf8(cli):
    assert "not UTF-8" in cli.refuses("fill", "--shape=1", "--name=\udcff")


def test_an_integer_just_below_int64_is_said_to_be_below_its_range(cli):
    message = cli.refuses("fill", "constant", "--dtype=int64", f"--value={-(2**63) - 1}")
    assert "below the range of int64" in message
