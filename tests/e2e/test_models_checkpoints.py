"""`tensorwell reinit` on safetensors files, sharded folders and .npz."""

import json
import resource
import signal

import numpy as np
import pytest
from model_files import attempt, header_of, load, save, snapshot, split, succeed

TENSORS = {
    "steps": np.array(9),
    "phase": np.array([1 + 2j], "c8"),
    "fc.weight": np.full((64, 256), 7, "f4"),
    "norm.weight": np.full(64, 7, "f4"),
    "empty": np.zeros((3, 0), "f4"),
    "fc.bias": np.full(64, 7, "f2"),
    "mask": np.array([True, False]),
}
INDEX = "model.safetensors.index.json"
SHARDS = {
    "model-1.safetensors": {"b.weight": np.ones((8, 8), "f4"), "b.bias": np.ones(8, "f4")},
    "model-2.safetensors": {"a.weight": np.ones((8, 8), "f4")},
}


@pytest.fixture
def model(tmp_path):
    return save(tmp_path / "in.safetensors", TENSORS)


@pytest.fixture
def sharded(tmp_path):
    folder = tmp_path / "model"
    (folder / "pooling").mkdir(parents=True)
    for name, tensors in SHARDS.items():
        save(folder / name, tensors)
    weight_map = {tensor: name for name, tensors in SHARDS.items() for tensor in tensors}
    index = {"metadata": {"total_size": 544}, "weight_map": weight_map}
    (folder / INDEX).write_text(json.dumps(index))
    (folder / "config.json").write_text("{}")
    (folder / "pooling/config.json").write_text("[]")
    return folder


def filled(cli, tmp_path, *flags):
    cli.ok("fill", *flags, "-o", tmp_path / "filled.npy")
    return np.load(tmp_path / "filled.npy")


def test_all_but_the_values_is_preserved_and_what_was_kept_is_reported(cli, tmp_path):
    header = header_of(TENSORS)
    header["fc.bias"]["layout"] = {"tiled": [1, 2]}
    save(tmp_path / "in.safetensors", TENSORS, header)
    done = succeed(
        cli,
        "reinit",
        tmp_path / "in.safetensors",
        "-o",
        tmp_path / "out.safetensors",
        "--all=constant",
    )
    assert split(tmp_path / "out.safetensors")[0] == header
    for name, got in load(tmp_path / "out.safetensors").items():
        kept = name == "mask"
        assert np.array_equal(got, TENSORS[name] if kept else np.zeros_like(got))
        assert (f'kept 1 tensor ("{name}")' in done.stderr) == kept


def test_a_tensor_is_the_fill_of_its_name_with_its_strategys_seed(cli, model, tmp_path):
    rule = "norm.*=uniform --high=5 --seed=8"
    cli.ok("reinit", model, "-o", model, "--seed=3", "--float=normal", "--rule", rule)
    got = load(model)
    weight = filled(cli, tmp_path, "normal", "--shape=64,256", "--seed=3", "--name=fc.weight")
    norm = filled(
        cli, tmp_path, "uniform", "--high=5", "--shape=64", "--seed=8", "--name=norm.weight"
    )
    assert np.array_equal(got["fc.weight"], weight) and np.array_equal(got["norm.weight"], norm)


def test_large_and_many_small_tensors_each_get_their_own_stream(cli, tmp_path):
    tensors = {f"t{i}": np.zeros(3, "f4" if i % 2 else "f8") for i in range(2500)}
    tensors["t7"] = np.zeros(700_000, "f4")
    model = save(tmp_path / "m.safetensors", tensors)
    cli.ok("reinit", model, "-o", model, "--float=normal")
    got = load(model)
    assert len({array.tobytes() for array in got.values()}) == len(tensors)
    for name in ("t7", "t2048", "t2499"):
        flags = [f"--shape={got[name].size}", f"--dtype={got[name].dtype}", f"--name={name}"]
        assert np.array_equal(got[name], filled(cli, tmp_path, "normal", *flags))


def test_with_no_strategy_the_weights_are_realistic(cli, model):
    cli.ok("reinit", model, "-o", model)
    got = load(model)
    assert got["fc.weight"].var() == pytest.approx(1 / 256, rel=0.05)
    assert got["norm.weight"].mean() == pytest.approx(1, abs=0.05) and got["steps"] == 9


def test_a_name_and_a_strategy_may_both_hold_an_equals_sign(cli, tmp_path):
    model = save(tmp_path / "m.safetensors", {"k=3": np.zeros(1, "f4")})
    cli.ok("reinit", model, "-o", model, "--rule", "k=3 = constant --value=-2")
    assert load(model)["k=3"] == -2


def test_a_dry_run_prints_the_plan_and_writes_nothing(cli, model, tmp_path):
    before = snapshot(tmp_path)
    flags = ["--dry-run", "--float=normal --std 2", "--manifest", tmp_path / "m.json"]
    lines = [line.split() for line in cli.text("reinit", model, "-o", model, *flags).splitlines()]
    assert [line[0] for line in lines] == list(TENSORS)
    assert (
        lines[2][1:4] == ["float32[64,", "256]", '{"normal":{"std":2}}'] and lines[6][1] == "keep"
    )
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "mention"),
    [
        (["--rule=bias=keep"], '"bias" matches no tensor'),
        (["--rule=fc.bias"], "PATTERN=STRATEGY"),
        (["--rule=*=norml"], "norml"),
        (["--int=constant --value 0.5"], '"steps"'),
        (["--preset=dummy"], "leave --preset out"),
        (["--manifest={model}"], "name of its own"),
    ],
)
def test_bad_flags_are_refused_and_the_input_stays(cli, model, tmp_path, flags, mention):
    before = snapshot(tmp_path)
    flags = [flag.format(model=model) for flag in flags]
    assert mention in cli.refuses("reinit", model, "-o", model, *flags)
    assert snapshot(tmp_path) == before


def test_the_output_keeps_the_format(cli, model, sharded, tmp_path):
    assert "another format" in cli.refuses("reinit", model, "-o", tmp_path / "out.npz")
    assert "a folder" in cli.refuses("reinit", sharded, "-o", tmp_path / "out.safetensors")
    assert "-o PATH" in cli.refuses("reinit", model)


@pytest.mark.parametrize("target", ["in.safetensors", "model"])
def test_a_full_disk_leaves_the_input_as_it_was(cli, model, sharded, tmp_path, target):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    save(sharded / "model-2.safetensors", {"a.weight": np.ones(9000, "f4")})
    before = snapshot(tmp_path)
    done = attempt(
        cli, "reinit", tmp_path / target, "-o", tmp_path / target, preexec_fn=limit_file_size
    )
    assert done.returncode == 1 and snapshot(tmp_path) == before


@pytest.mark.parametrize("output", ["m.safetensors", "new/m"])
def test_nothing_is_replaced_or_made_if_the_manifest_does_not_fit(cli, tmp_path, output):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    save(tmp_path / "m.safetensors", {f"w{i}": np.ones(1, "f4") for i in range(150)})
    source, manifest = (".", "new/m/m.json") if output == "new/m" else (output, "m.json")
    before = snapshot(tmp_path)
    words = ["reinit", source, "-o", output, "--manifest", manifest]
    done = attempt(cli, *words, preexec_fn=limit_file_size)
    assert done.returncode == 1 and "m.json" in done.stderr and snapshot(tmp_path) == before


@pytest.mark.parametrize("output", ["out", "model"])
@pytest.mark.parametrize(
    "other",
    [
        "model.safetensors",
        "pytorch_model.bin",
        "original/w.pth",
        "m.tflite",
        "x.safetensors.index.fp16.json",
    ],
)
def test_no_other_weights_stay_beside_the_new_ones(cli, sharded, tmp_path, output, other):
    (tmp_path / output / other).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / output / other).write_bytes(np.random.default_rng(0).bytes(999))
    (tmp_path / output / "train.log").write_text("\x1b[1mloss 0.5\n" * 99)
    before = snapshot(tmp_path)
    assert other in cli.refuses("reinit", sharded, "-o", output)
    assert snapshot(tmp_path) == before
    (tmp_path / output / other).unlink()
    cli.ok("reinit", sharded, "-o", output)


def test_a_models_other_files_replace_only_those_of_a_model(cli, sharded, tmp_path):
    (sharded / "README.md").write_text("of the model")
    (project := tmp_path / "project").mkdir()
    (project / "README.md").write_text("of the project")
    assert "README.md" in cli.refuses("reinit", sharded, "-o", project)
    assert snapshot(project) == {"README.md": b"of the project"}
    cli.ok("reinit", sharded, "-o", "dummy")
    (sharded / "README.md").write_text("revised")
    cli.ok("reinit", sharded, "-o", "dummy")
    assert (tmp_path / "dummy/README.md").read_text() == "revised"


@pytest.mark.parametrize("real", ["index", "weights beside an unpinned manifest"])
def test_a_dummy_folder_replaces_nothing_of_a_real_model(cli, sharded, tmp_path, real):
    cli.ok("reinit", sharded, "--rule=*=constant", "--manifest=m.json")
    manifest = json.loads((tmp_path / "m.json").read_text())
    assert all("spec" in entry for entry in manifest["tensors"])
    if real == "index":
        for name in SHARDS:
            (sharded / name).unlink()
    else:
        (sharded / "tensorwell-manifest.json").write_text(json.dumps(manifest))
    before = snapshot(sharded)
    assert "real" in cli.refuses("make", "m.json", "--companions", sharded, "-o", sharded)
    assert snapshot(sharded) == before


def test_npz_keeps_its_order_and_foreign_members(cli, tmp_path):
    weight = np.asfortranarray(np.ones((3, 2), ">f4"))
    np.savez_compressed(tmp_path / "m.npz", w=weight, label=np.array(["cat"]), n=np.array([5]))
    words = ["reinit", tmp_path / "m.npz", "-o", tmp_path / "m.npz", "--all=range --low 1.5"]
    assert '--rule "label=keep"' in cli.refuses(*words)
    cli.ok(*words, "--rule=label=keep")
    got = np.load(tmp_path / "m.npz")
    assert list(got) == ["w", "label", "n"]
    assert got["w"].tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]]
    assert got["label"].tolist() == ["cat"] and got["n"].tolist() == [1]


@pytest.mark.parametrize("source", ["", INDEX])
def test_a_sharded_folder_comes_with_its_other_files(cli, sharded, tmp_path, source):
    wanted = snapshot(sharded)
    (sharded / "pytorch_model.bin").write_text("old weights")
    (sharded / ".lock").touch()
    done = succeed(
        cli, "reinit", sharded / source, "-o", tmp_path / "out", "--rule=a.*=constant --value 4"
    )
    got = snapshot(tmp_path / "out")
    assert got.keys() == wanted.keys() and "pytorch_model.bin" in done.stderr
    assert all(got[name] == wanted[name] for name in got if name not in SHARDS)
    assert (load(tmp_path / "out/model-2.safetensors")["a.weight"] == 4).all()
    assert (load(tmp_path / "out/model-1.safetensors")["b.bias"] != 1).all()


def test_only_files_known_to_hold_no_weights_are_copied_and_the_rest_reported(
    cli, sharded, tmp_path
):
    numbers = json.dumps(np.random.default_rng(0).standard_normal(16).tolist())
    known = ["tokenizer.json", "Tokenizer.Model", "preprocessor_config.json", "LICENSE", "net.py"]
    binary = ["m.tflite", "m.nemo", "pooling/w.npy", "m.onnx_data_1", "word2vec.model", "weights"]
    others = [*binary, "head.json", "vectors.txt", "license_plate.pt", ".hidden"]
    for name in known + others:
        (sharded / name).write_text(numbers)
    (sharded / "notes.txt").write_text("Trained for 3 days.")
    wanted = snapshot(sharded).keys() - others
    (sharded / "pytorch_model.bin.index.fp16.json").write_text("{}")
    (sharded / "linked").symlink_to("pooling")
    (sharded / "dangling.json").symlink_to("absent")
    others += ["pytorch_model.bin.index.fp16.json", "linked", "dangling.json"]
    done = succeed(cli, "reinit", sharded, "-o", "out")
    assert snapshot(tmp_path / "out").keys() == wanted
    assert sorted(line.split('"')[1] for line in done.stderr.splitlines()) == sorted(others)


@pytest.mark.parametrize(
    "index", ["model.safetensors.index.fp16.json", "model.safetensors.fp16.index.json"]
)
def test_an_index_may_name_a_variant(cli, sharded, tmp_path, index):
    shard = save(sharded / "model.fp16-1.safetensors", {"a.weight": np.ones(2, "f2")}).name
    (sharded / index).write_text(json.dumps({"weight_map": {"a.weight": shard}}))

    def weights(source, out):
        cli.ok("reinit", source, "-o", out, "--manifest", f"{out}.json")
        cli.ok("verify", out, "--manifest", f"{out}.json")
        return {name for name in snapshot(tmp_path / out) if "safetensors" in name}

    assert weights(sharded / index, "named") == {index, shard}
    assert weights(sharded, "plain") == {INDEX, *SHARDS}
    (sharded / INDEX).unlink()
    assert weights(sharded, "alone") == {index, shard}


def test_there_may_be_more_shards_than_open_files(cli, tmp_path):
    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    (tmp_path / "model").mkdir()
    for i in range(1100):
        save(
            tmp_path / f"model/{i}.safetensors", {f"w{i}": np.ones(2, "f4"), f"n{i}": np.array([i])}
        )
    flags = ["--float=range", "--rule=n*=keep", "--manifest=m.json"]
    cli.ok("reinit", "model", "-o", "out", *flags, preexec_fn=limit_open_files)
    cli.ok("verify", "out", "--manifest=m.json", preexec_fn=limit_open_files)
    for i in range(1100):
        got = load(tmp_path / f"out/{i}.safetensors")
        assert (got[f"w{i}"].tolist(), got[f"n{i}"].tolist()) == ([0, 1], [i])


def test_a_folder_that_a_killed_run_left_unfinished_is_refused(cli, sharded):
    cli.ok("make", "-", "-o", "arrays", input=b'[{"name": "w", "spec": {}}]')
    for folder in (sharded, sharded.with_name("arrays")):
        (folder / "TENSORWELL-UNFINISHED-1.txt").touch()
    assert "unfinished" in cli.refuses("reinit", sharded, "-o", "out")
    assert "unfinished" in cli.refuses("verify", "arrays", "default", "--name=w")


def test_an_output_may_lie_behind_a_dangling_link(cli, sharded, tmp_path):
    (tmp_path / "link").symlink_to("disk/models")
    cli.ok("reinit", sharded, "-o", "link/sub", "--manifest", "link/sub/m.json")
    assert snapshot(tmp_path / "disk/models/sub").keys() == {"m.json", *snapshot(sharded)}


def test_an_output_inside_the_input_is_not_copied_into_itself(cli, sharded):
    names = snapshot(sharded).keys()
    for _ in range(2):
        assert "did not copy" not in succeed(cli, "reinit", sharded, "-o", sharded / "out").stderr
    assert snapshot(sharded / "out").keys() == names


def test_shards_may_be_links_as_in_a_download_cache(cli, sharded, tmp_path):
    (sharded / "model-2.safetensors").rename(tmp_path / "blob")
    (sharded / "model-2.safetensors").symlink_to("../blob")
    cli.ok("reinit", sharded, "-o", tmp_path / "out")
    assert (load(tmp_path / "out/model-2.safetensors")["a.weight"] != 1).all()


@pytest.mark.parametrize("digest", ["ab" * 20, "0f" * 32])
def test_a_blob_that_revisions_share_is_never_rewritten(cli, sharded, tmp_path, digest):
    blob, link = tmp_path / digest, tmp_path / "model.safetensors"
    (sharded / "model-2.safetensors").rename(blob)
    link.symlink_to(digest)
    before = blob.read_bytes()
    cli.ok("reinit", link, "-o", link)
    assert blob.read_bytes() == before != link.read_bytes()


@pytest.mark.parametrize(
    ("shard", "mention"),
    [("../x.safetensors", "../x"), ("gone.safetensors", "gone"), ("model-1.safetensors", "hold")],
)
def test_a_wrong_index_is_refused(cli, sharded, tmp_path, shard, mention):
    (sharded / INDEX).write_text(json.dumps({"weight_map": {"a.weight": shard}}))
    assert mention in cli.refuses("reinit", sharded, "-o", tmp_path / "out")


def test_headers_alone_give_the_same_checkpoint_as_the_weights(cli, sharded, tmp_path):
    cli.ok("reinit", sharded, "-o", tmp_path / "whole")
    first, second = (sharded / name for name in SHARDS)
    first.write_bytes(first.read_bytes()[: -len(split(first)[1])])
    second.with_suffix(".safetensors.json").write_text(json.dumps(split(second)[0], indent=2))
    second.unlink()
    cli.ok("reinit", sharded, "--header-only", "-o", tmp_path / "headers")
    assert snapshot(tmp_path / "headers").keys() == snapshot(tmp_path / "whole").keys()
    for name in SHARDS:
        assert split(tmp_path / "headers" / name) == split(tmp_path / "whole" / name)


def test_a_header_has_nothing_to_keep(cli, tmp_path):
    header, out = tmp_path / "header.json", tmp_path / "out.safetensors"
    header.write_text(json.dumps(header_of(TENSORS)))
    assert "--header-only" in cli.refuses("reinit", header, "-o", out)
    assert '"steps"' in cli.refuses("reinit", header, "--header-only", "-o", out)
    header.write_text(json.dumps(header_of({"mask": TENSORS["mask"]})))
    assert '--rule "mask=' in cli.refuses("reinit", header, "--header-only", "-o", out)
    cli.ok("reinit", header, "--header-only", "-o", out, "--rule=mask=constant --value 1")
    assert load(out)["mask"].tolist() == [True, True]


def test_a_manifest_rebuilds_the_shards_and_their_index(cli, sharded, tmp_path):
    out, again, manifest = tmp_path / "out", tmp_path / "again", tmp_path / "m.json"
    cli.ok("reinit", sharded, "-o", out, "--manifest", manifest)
    cli.ok("make", manifest, "-o", again)
    assert all(split(again / name) == split(out / name) for name in SHARDS)
    assert json.loads((again / INDEX).read_text()) == json.loads((out / INDEX).read_text())
    assert cli.text("verify", out, "--manifest", manifest) == "3 tensors match\n"
    save(again / "model.safetensors", TENSORS)
    assert "in place of the new shards" in cli.refuses("make", manifest, "-o", again)


def test_a_manifest_marks_what_was_kept(cli, model, tmp_path):
    manifest = tmp_path / "m.json"
    cli.ok("reinit", model, "-o", model, "--manifest", manifest)
    assert succeed(cli, "verify", model, "--manifest", manifest).stderr == ""
    assert (
        '"steps", "mask"'
        in succeed(cli, "make", manifest, "-o", tmp_path / "again.safetensors").stderr
    )
    assert load(tmp_path / "again.safetensors").keys() == TENSORS.keys() - {"steps", "mask"}


@pytest.mark.parametrize("manifest", ["absent/m.json", "model", "model/config.json"])
def test_a_bad_manifest_path_is_refused_before_anything_is_written(cli, tmp_path, manifest):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text('{"layers": 2}')
    path = save(tmp_path / "model/m.safetensors", {"w": np.ones(2, "f4")})
    before = snapshot(tmp_path)
    done = attempt(cli, "reinit", path, "-o", path, "--manifest", manifest)
    assert done.returncode != 0 and manifest in done.stderr
    assert snapshot(tmp_path) == before


def test_a_manifest_may_join_a_new_folder_but_replaces_none_of_its_files(cli, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text('{"layers": 2}')
    save(tmp_path / "model/m.safetensors", {"w": np.ones(2, "f4")})
    cli.ok("reinit", "model", "-o", "a", "--manifest", "a/m.json")
    assert snapshot(tmp_path / "a").keys() == {"config.json", "m.safetensors", "m.json"}
    assert attempt(cli, "reinit", "model", "-o", "b", "--manifest", "b/config.json").returncode != 0
    assert (tmp_path / "b/config.json").read_text() == '{"layers": 2}'


def test_tensors_that_no_strategy_covers_are_said_to_be_zeroed(cli):
    np.savez("m.npz", w=np.ones(2), ids=np.arange(2))
    done = cli.run("reinit", "m.npz", "-o", "out.npz", "--float=normal")
    assert done.returncode == 0 and 'set 1 tensor ("ids") to 0' in done.stderr.decode()
