"""`tensorwell make`, `pin`, `verify` and `sparse`."""

import gzip
import hashlib
import json

import numpy as np
import pytest
from model_files import attempt, load, snapshot, succeed

ENTRIES = [
    {"name": "bytes", "spec": {"shape": [3], "dtype": "uint8", "range": {"low": 5}}},
    {"name": "block/w", "spec": {"shape": [2, 3], "range": {}}},
    {"name": "coins", "spec": {"bernoulli": {"probabilities": {"shape": [2], "doubles": [0, 1]}}}},
]
ARRAYS = {
    "bytes": np.array([5, 6, 7], "u1"),
    "block/w": np.arange(6, dtype="f4").reshape(2, 3),
    "coins": np.array([0, 1], "f8"),
}


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(ENTRIES))
    return tmp_path / "m.json"


def assert_same(got, wanted):
    assert got.keys() == wanted.keys()
    for name, array in wanted.items():
        assert got[name].dtype == array.dtype and np.array_equal(got[name], array)


def test_make_writes_archives(cli, manifest, tmp_path):
    cli.ok("make", manifest, "-o", tmp_path / "t.safetensors")
    cli.ok("make", manifest, "-o", tmp_path / "t.npz")
    assert_same(load(tmp_path / "t.safetensors"), ARRAYS)
    assert_same(dict(np.load(tmp_path / "t.npz")), ARRAYS)


@pytest.mark.parametrize(
    ("output", "flags", "files"),
    [
        ("out", [], {"bytes.npy", "block%2Fw.npy", "coins.npy"}),
        ("out", ["--format=csv"], {"bytes.csv", "block%2Fw.csv", "coins.csv"}),
        ("out", ["--format=perf_analyzer"], {"bytes", "block/w", "coins"}),
        ("case/test_data_set_0", [], {"input_0.pb", "input_1.pb", "input_2.pb"}),
    ],
)
def test_verify_reads_each_folder_that_make_writes(cli, manifest, tmp_path, output, flags, files):
    cli.ok("make", manifest, "-o", tmp_path / output, *flags)
    assert snapshot(tmp_path / output).keys() == files
    done = succeed(cli, "verify", tmp_path / output, "--manifest", manifest, *flags)
    assert done.stdout == "3 tensors match\n"


@pytest.mark.parametrize("layout", ["npy", "perf-analyzer"])
def test_a_name_never_leads_out_of_the_folder(cli, manifest, tmp_path, layout):
    names = ["../up", f"{tmp_path}/absolute", "..", ""]
    manifest.write_text(json.dumps([{"name": name, "spec": {}} for name in names]))
    cli.ok("make", manifest, "--format", layout, "-o", tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"m.json", "out"}
    assert len(snapshot(tmp_path / "out")) == len(names)


def test_pin_records_the_digests_that_make_then_checks(cli, manifest, tmp_path):
    cli.ok("pin", manifest)
    pinned = json.loads(manifest.read_text())
    assert [entry["sha256"] for entry in pinned["tensors"]] == [
        hashlib.sha256(array.tobytes()).hexdigest() for array in ARRAYS.values()
    ]
    cli.ok("make", manifest, "-o", tmp_path / "t.npz")

    pinned["tensors"][1]["spec"]["range"] = {"low": 1}
    manifest.write_text(json.dumps(pinned))
    before = snapshot(tmp_path)
    done = attempt(cli, "make", manifest, "-o", tmp_path / "t.npz")
    assert done.returncode == 1 and '"block/w"' in done.stderr and snapshot(tmp_path) == before
    assert '1 tensor ("block/w")' in succeed(cli, "pin", manifest).stderr


def test_a_bad_spec_is_refused_by_name_and_nothing_changes(cli, manifest, tmp_path):
    bad = {"name": "bad", "spec": {"dtype": "float32", "normal": {"std": -1}}}
    manifest.write_text(json.dumps([*ENTRIES, bad]))
    before = snapshot(tmp_path)
    assert '"bad"' in cli.refuses("make", manifest, "-o", tmp_path / "out")
    assert '"bad"' in cli.refuses("pin", manifest)
    assert snapshot(tmp_path) == before


def test_outputs_that_cannot_hold_the_tensors_are_refused(cli, manifest, tmp_path):
    assert "one tensor" in cli.refuses("make", manifest, "-o", tmp_path / "t.npy")
    assert "another format" in cli.refuses("make", manifest, "-o", tmp_path / "t.pt")
    assert "replace the manifest" in cli.refuses("make", manifest, "-o", manifest)


def test_verify_gives_the_first_difference_and_the_count(cli, tmp_path):
    array = np.arange(900_000, dtype="f4").reshape(900, 1000)
    spec = ["range", "--shape=900,1000"]
    np.save(tmp_path / "a.npy", array)
    cli.ok("verify", tmp_path / "a.npy", *spec)
    array[500, 7] = array[899, 999] = 0.5
    np.save(tmp_path / "a.npy", np.asfortranarray(array))
    done = attempt(cli, "verify", tmp_path / "a.npy", *spec)
    assert (done.returncode, done.stdout) == (
        1,
        "2 of 900000 elements differ; the first is element 500007 at [500, 7]: "
        "found 0.5, expected 500007.0\n",
    )


def test_verify_compares_bits(cli, tmp_path):
    np.save(tmp_path / "zero.npy", np.float32(-0.0))
    np.save(tmp_path / "nan.npy", np.float32("nan"))
    assert (
        "found -0.0, expected 0.0"
        in attempt(cli, "verify", tmp_path / "zero.npy", "constant").stdout
    )
    cli.ok("verify", tmp_path / "nan.npy", "--spec", '{"constant": {"value": "NaN"}}')


def test_verify_reports_each_tensor_that_is_wrong(cli, manifest, tmp_path):
    np.savez(tmp_path / "t.npz", bytes=np.array([5, 6, 7]), coins=ARRAYS["coins"], extra=1)
    done = attempt(cli, "verify", tmp_path / "t.npz", "--manifest", manifest)
    assert done.returncode == 1 and '"extra"' in done.stderr
    assert done.stdout == '"bytes": found int64[3], expected uint8[3]\n"block/w": missing\n'
    cli.ok("verify", tmp_path / "t.npz", "--manifest", manifest, "--tensor=coins")
    cli.ok("verify", tmp_path / "t.npz", "--tensor=coins", "--spec", json.dumps(ENTRIES[2]["spec"]))


def test_verify_needs_something_to_compare_with(cli, manifest, tmp_path):
    stored = tmp_path / "a.npy"
    np.save(stored, ARRAYS["bytes"])
    assert "--manifest" in cli.refuses("verify", stored)
    assert "either" in cli.refuses("verify", stored, "--manifest", manifest, "--seed=1")
    assert "--tensor" in cli.refuses("verify", stored, "--manifest", manifest)
    assert '"byte"' in cli.refuses("verify", stored, "--manifest", manifest, "--tensor=byte")
    cli.ok("verify", stored, "--manifest", manifest, "--tensor=bytes")


SPARSE = ["sparse", "--rows=50", "--width=4", "--bags=30", "--total=2000"]


@pytest.mark.parametrize("indices", ["uniform", "zipf --alpha 1.2 --shuffle", "synthetic"])
def test_a_sparse_batch_fits_together(cli, tmp_path, indices):
    flags = ["--batches=2", "--index-dtype=int32", "--manifest", tmp_path / "m.json"]
    cli.ok(*SPARSE, *flags, "--indices", indices, "-o", tmp_path / "out")
    got = {path.stem: np.load(path) for path in (tmp_path / "out").iterdir()}
    assert len(got) == 9 and got["table"].shape == (50, 4)
    for batch in "01":
        ids, lengths = got[f"indices_{batch}"], got[f"lengths_{batch}"]
        assert ids.dtype == "i4" and (ids.min(), ids.max()) == (0, 49)
        assert lengths.shape == (30,) and lengths.sum() == ids.size == got[f"weights_{batch}"].size
        assert got[f"offsets_{batch}"].tolist() == [0, *lengths.cumsum()]
    cli.ok("make", tmp_path / "m.json", "-o", tmp_path / "again")
    assert snapshot(tmp_path / "again") == snapshot(tmp_path / "out")


@pytest.mark.parametrize(
    ("flag", "mention"),
    [
        ("--indices=normal", "zipf"),
        ("--batches=1e9", "at most"),
        ("--dtype=bfloat16", "safetensors"),
    ],
)
def test_a_sparse_batch_that_cannot_be_written_is_refused(cli, tmp_path, flag, mention):
    assert mention in cli.refuses(*SPARSE, flag, "-o", tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t.safetensors", "t.npy", "config.json"])
def test_pin_replaces_nothing_but_a_manifest(cli, manifest, tmp_path, name):
    (tmp_path / name).write_text('{"layers": 2}')
    done = attempt(cli, "pin", manifest, "-o", name)
    assert done.returncode != 0 and "a name of its own" in done.stderr
    assert (tmp_path / name).read_text() == '{"layers": 2}'


def test_pin_replaces_a_manifest_or_an_empty_file(cli, manifest, tmp_path):
    (tmp_path / "pinned.json").touch()
    for _ in range(2):
        cli.ok("pin", manifest, "-o", "pinned.json")
        assert (tmp_path / "pinned.json").read_bytes() == cli.ok("pin", manifest, "-o", "-")


def test_an_onnx_test_folder_with_a_further_input_is_refused(cli, manifest, tmp_path):
    for _ in range(2):
        cli.ok("make", manifest, "-o", "test_data_set_0")
    manifest.write_text(json.dumps(ENTRIES[1:]))
    before = snapshot(tmp_path)
    done = attempt(cli, "make", manifest, "-o", "test_data_set_0")
    assert done.returncode != 0 and "input_2.pb" in done.stderr
    assert snapshot(tmp_path) == before


def test_verify_names_the_file_that_it_misses(cli, manifest):
    cli.ok("make", manifest, "-o", "out", "--format=csv")
    done = attempt(cli, "verify", "out", "--manifest", manifest)
    assert done.returncode == 1 and '"bytes.npy"' in done.stdout and "--format" in done.stdout


@pytest.mark.parametrize("layout", ["csv", "tsv", "json"])
@pytest.mark.parametrize("shape", [[0, 3], [3, 0], [0]])
def test_verify_matches_an_empty_tensor_in_text(cli, manifest, tmp_path, layout, shape):
    spec = {"shape": shape}
    manifest.write_text(json.dumps([{"name": "e", "spec": spec}]))
    cli.ok("make", manifest, "-o", "out", "--format", layout)
    cli.ok("verify", "out", "--manifest", manifest, "--format", layout)
    cli.ok("verify", f"out/e.{layout}", "--spec", json.dumps(spec))
    (tmp_path / f"out/e.{layout}").write_text("[1]" if layout == "json" else "1\n")
    assert attempt(cli, "verify", "out", "--manifest", manifest, "--format", layout).returncode == 1


def test_a_folder_of_elided_text_is_refused(cli, manifest):
    assert "no extension" in cli.refuses("make", manifest, "-o", "out", "--format=text")


def test_a_file_with_any_extension_is_verified_in_the_given_format(cli, manifest):
    with open("w.dat", "wb") as file:
        np.save(file, ARRAYS["bytes"])
    cli.ok("verify", "w.dat", "--manifest", manifest, "--tensor=bytes", "--format=npy")


@pytest.mark.parametrize("layout", ["json", "csv", "tsv", "mtx"])
def test_verify_compares_the_shape_of_text(cli, manifest, layout):
    def describe(shape):
        manifest.write_text(json.dumps([{"name": "w", "spec": {"shape": shape, "constant": {}}}]))

    describe([2, 6])
    cli.ok("make", manifest, "-o", "out", "--format", layout)
    for shape, status in [([2, 6], 0), ([3, 4], 1), ([6, 2], 1), ([12], 1)]:
        describe(shape)
        flag = "--shape=" + ",".join(map(str, shape))
        for words in (
            ["out", "--manifest", manifest, "--format", layout],
            [f"out/w.{layout}", "constant", flag],
        ):
            done = attempt(cli, "verify", *words)
            assert (done.returncode, "found float32[2, 6]" in done.stdout) == (status, status == 1)


def test_a_manifest_verifies_compressed_files(cli, manifest, tmp_path):
    cli.ok("make", manifest, "-o", "all.npz")
    (tmp_path / "all.npz.gz").write_bytes(gzip.compress((tmp_path / "all.npz").read_bytes()))
    assert cli.text("verify", "all.npz.gz", "--manifest", manifest) == "3 tensors match\n"


@pytest.mark.parametrize(("name", "warned"), [("a/b:0", True), ("/a", True), ("a.b:0", False)])
def test_a_name_that_perf_analyzer_cannot_find_is_warned_of(cli, manifest, tmp_path, name, warned):
    manifest.write_text(json.dumps([{"name": name, "spec": {"shape": [2]}}]))
    done = attempt(cli, "make", manifest, "-o", "out", "--format=perf-analyzer")
    assert (tmp_path / "out" / name.lstrip("/")).stat().st_size == 8
    assert (f'"{name}"' in done.stderr and "JSON" in done.stderr) == warned
