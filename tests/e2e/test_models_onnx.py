"""`tensorwell reinit` and `inputs` on ONNX models."""

import numpy as np
import pytest
from model_files import attempt, snapshot, succeed

helper = pytest.importorskip("onnx.helper")
numpy_helper = pytest.importorskip("onnx.numpy_helper")
onnx = pytest.importorskip("onnx")

FLOAT, UINT8, INT32, INT64, STRING, BOOL = 1, 2, 6, 7, 8, 9
OLD = 7
value = helper.make_tensor_value_info


def node(op_type, inputs, output, **attributes):
    return helper.make_node(op_type, inputs.split(" "), [output], **attributes)


def old(name, *shape, dtype="f4"):
    return numpy_helper.from_array(np.full(shape, OLD, dtype), name)


def graph(nodes, inputs=(), weights=(), outputs=()):
    return helper.make_graph(nodes, "g", list(inputs), list(outputs), list(weights))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def save(path, *parts, **options):
    onnx.save(helper.make_model(graph(*parts)), str(path), **options)
    return path


def weights_of(stored_graph):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in stored_graph.initializer}


def reinit(cli, path, *flags):
    cli.ok("reinit", path, "-o", path.with_name("out.onnx"), *flags)
    return onnx.load(str(path.with_name("out.onnx")))


def kept(stored_graph):
    return {name for name, array in weights_of(stored_graph).items() if (array == OLD).all()}


def inputs(cli, path, *flags):
    cli.ok("inputs", path, "-o", path.with_name("in.npz"), *flags)
    return dict(np.load(path.with_name("in.npz")))


def test_settings_are_kept_unless_a_rule_names_them(cli, path):
    nodes = [
        node("MatMul", "x w", "a"),
        node("Pow", "a exponent", "b"),
        node("Add", "b epsilon", "c"),
        node("Concat", "part part", "scales", axis=0),
        node("Resize", "c  scales", "d"),
        # A size worked out from a shape is a setting; what has that shape is not.
        node("Shape", "d", "e"),
        node("Cast", "e", "f", to=FLOAT),
        node("Mul", "f factor", "g"),
        node("Cast", "g", "h", to=INT64),
        # Nor is what feeds a setting that varies with the input.
        node("Clip", "x d", "i"),
    ]
    settings = [old("exponent", 1), old("epsilon"), old("part", 2), old("factor", 2)]
    settings.append(old("axes", 1, dtype="i8"))
    save(path, nodes, [value("x", FLOAT, [2, 2])], [old("w", 2, 2), *settings])
    assert kept(reinit(cli, path, "--all=normal").graph) == {tensor.name for tensor in settings}
    named = reinit(cli, path, "--rule=e*=constant", "--rule=axes=constant")
    assert kept(named.graph) == {"part", "factor"}


def test_settings_are_traced_into_functions(cli, path):
    body = [node("Pow", "base power", "result")]
    model = helper.make_model(
        graph([node("Raise", "w p", "y", domain="own")], weights=[old("w", 2), old("p", 2)])
    )
    model.functions.append(
        helper.make_function("own", "Raise", ["base", "power"], ["result"], body, [])
    )
    onnx.save(model, str(path))
    assert kept(reinit(cli, path).graph) == {"p"}


def test_subgraphs_constant_nodes_and_sparse_values_are_reinitialised(cli, path):
    branch = graph([node("Pow", "w outer", "y")], weights=[old("w", 4)])
    nodes = [
        node("If", "condition", "a", else_branch=branch, then_branch=branch),
        node("Constant", "", "kernel", value=old("", 2, 2)),
        node("Constant", "", "offset", value=old("", 2, 2)),
        node("MatMul", "a kernel", "b"),
        node("Sub", "b offset", "c"),
    ]
    main = graph(nodes, weights=[old("outer", 4)])
    sparse = helper.make_sparse_tensor(old("s", 1), old("at", 1, dtype="i8"), [9])
    main.sparse_initializer.append(sparse)
    onnx.save(helper.make_model(main), str(path))

    got = reinit(cli, path, "--float=constant --value 1", "--rule=w#2=constant --value 2").graph
    assert [weights_of(each.g)["w"][0] for each in got.node[0].attribute] == [1, 2]
    constants = [each.attribute[0].t for each in got.node[1:3]]
    assert [numpy_helper.to_array(each).max() for each in constants] == [1, 1]
    assert numpy_helper.to_array(got.sparse_initializer[0].values) == 1
    assert got.sparse_initializer[0].indices == sparse.indices and kept(got) == {"outer"}


def test_all_but_the_values_is_preserved(cli, path):
    typed = helper.make_tensor("w", FLOAT, [2], [OLD, OLD])
    typed.doc_string = "a note"
    words = helper.make_tensor("words", STRING, [1], [b"cat"])
    model = helper.make_model(graph([], weights=[typed, words]), producer_name="me")
    from_the_future = b"\xc2\x3e\x02hi"
    path.write_bytes(model.SerializeToString() + from_the_future)
    reinit(cli, path, "--all=constant")
    model.graph.initializer[0].ClearField("float_data")
    model.graph.initializer[0].raw_data = bytes(8)
    assert path.with_name("out.onnx").read_bytes() == model.SerializeToString() + from_the_future


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("output", ["m.onnx", "new.onnx", "other/m.onnx"])
def test_external_data(cli, path, tmp_path, one_file, output):
    weights = [old("w", 300), old("ids", 9, dtype="i8"), old("v", 5)]
    # The name that the data of new.onnx would get.
    options = {"location": "new.onnx.data", "size_threshold": 0, "save_as_external_data": True}
    save(path, [], [], weights, all_tensors_to_one_file=one_file, **options)
    before = snapshot(tmp_path)
    cli.ok("reinit", path, "-o", tmp_path / output, "--float=range")
    got = weights_of(onnx.load(str(tmp_path / output)).graph)
    assert got["w"].tolist() == list(range(300)) and got["v"].tolist() == list(range(5))
    assert got["ids"].tolist() == [OLD] * 9
    if output != "m.onnx":
        assert before.items() <= snapshot(tmp_path).items()
    else:
        assert snapshot(tmp_path).keys() == before.keys()


@pytest.mark.parametrize("location", ["m.onnx_data", "data/weights"])
def test_external_data_behind_the_links_of_a_hub_cache(cli, tmp_path, location):
    blobs, revision = tmp_path / "blobs", tmp_path / "snapshots/main"
    blobs.mkdir()
    (revision / "data").mkdir(parents=True)
    options = {"location": location, "size_threshold": 0, "save_as_external_data": True}
    save(revision / "m.onnx", [], [], [old("w", 3), old("ids", 2, dtype="i8")], **options)
    for number, name in enumerate(["m.onnx", location]):
        (revision / name).symlink_to((revision / name).rename(blobs / str(number)))
    before = snapshot(blobs)
    for output in (tmp_path / "new.onnx", revision / "m.onnx"):
        cli.ok("reinit", revision / "m.onnx", "-o", output, "--float=range")
        got = weights_of(onnx.load(str(output)).graph)
        assert (got["w"].tolist(), got["ids"].tolist()) == ([0, 1, 2], [OLD] * 2)
    assert snapshot(blobs) == before


def test_in_place_other_bytes_of_a_data_file_are_neither_kept_nor_lost(cli, path, tmp_path):
    weight = onnx.TensorProto(name="w", data_type=FLOAT, dims=[1], data_location=1)
    for key, text in {"location": "shared", "offset": "3", "length": "4"}.items():
        weight.external_data.add(key=key, value=text)
    path.write_bytes(helper.make_model(graph([], weights=[weight])).SerializeToString())
    (tmp_path / "shared").write_bytes(b"0123456789")
    before = snapshot(tmp_path)
    assert '"shared"' in cli.refuses("reinit", path, "-o", path) and snapshot(tmp_path) == before
    reinit(cli, path, "--all=constant")
    assert (tmp_path / "out.onnx.data").read_bytes() == bytes(4)


def test_the_data_of_another_model_is_never_replaced(cli, path, tmp_path):
    options = {"location": "copy.onnx.data", "size_threshold": 0, "save_as_external_data": True}
    save(path, [], [], [old("w", 3)], **options)
    (tmp_path / "copy.onnx").write_bytes(path.read_bytes())
    assert '"m.onnx" reads it too' in cli.refuses("reinit", "copy.onnx", "-o", "copy.onnx")

    cli.ok("expose", path, "-o", "elsewhere/m.onnx")
    (tmp_path / "stray.onnx.data").write_text("of no model here")
    for output in ["copy.onnx", "stray.onnx"] * 2:
        cli.ok("reinit", "elsewhere/m.onnx", "-o", output)
        assert not kept(onnx.load(output).graph)
    assert kept(onnx.load(str(path)).graph) == {"w"}
    assert (tmp_path / "stray.onnx.data").read_text() == "of no model here"
    assert len(list(tmp_path.glob("*.data"))) == 4


def test_inputs_do_not_replace_their_model(cli, path):
    before = save(path, [], [value("x", FLOAT, [2])]).read_bytes()
    assert "replace the model" in cli.refuses("inputs", path, "-o", path, "--format=npz")
    assert path.read_bytes() == before


def test_damaged_models_are_refused_and_nothing_is_written(cli, path, tmp_path):
    def refused(weight):
        path.write_bytes(helper.make_model(graph([], weights=[weight])).SerializeToString())
        return cli.refuses("reinit", path, "-o", tmp_path / "out.onnx")

    assert '"w"' in refused(onnx.TensorProto(name="w", data_type=FLOAT, dims=[1 << 40]))
    outside = onnx.TensorProto(name="w", data_type=FLOAT, dims=[1], data_location=1)
    outside.external_data.add(key="location", value="../secret")
    assert "../secret" in refused(outside)
    path.write_bytes(path.read_bytes()[:-9])
    assert "not an ONNX model" in cli.refuses("reinit", path, "-o", tmp_path / "out.onnx")
    assert list(tmp_path.iterdir()) == [path]


def test_ids_stay_inside_the_smallest_table_whatever_the_strategy(cli, path):
    branch = graph([node("Gather", "small flat", "y", axis=-1)])
    nodes = [
        node("Cast", "ids", "wide", to=INT64),
        node("Flatten", "wide", "flat"),
        node("Gather", "large ids", "a"),
        node("DequantizeLinear", "packed scale", "small"),
        node("If", "condition", "b", then_branch=branch, else_branch=graph([])),
        node("GatherND", "x pairs", "c"),
        node("SoftmaxCrossEntropyLoss", "x labels", "d"),
    ]
    declared = [value("ids", INT32, ["n"]), value("x", FLOAT, [9, "classes", 2])]
    declared += [value("pairs", INT64, ["n", 1]), value("labels", INT64, ["n"])]
    declared.append(value("large", FLOAT, [100, 2]))
    save(path, nodes, declared, [old("large", 100, 2), old("packed", 3, 20, dtype="i1")])
    got = inputs(cli, path, "--dim=n=1000", "--dim=classes=5", "--int=uniform --high 1e6")
    assert list(got) == ["ids", "x", "pairs", "labels"] and got["ids"].dtype == "i4"
    for name, size in {"ids": 20, "pairs": 9, "labels": 5}.items():
        assert set(got[name].flat) == set(range(size))


def test_defaults_suit_each_kind_of_input(cli, path):
    kinds = {"x": FLOAT, "attention_mask": INT64, "flags": BOOL, "pixels": UINT8}
    kinds |= {"types": INT64, "divisor": INT32, "axes": INT64, "pads": INT64}
    nodes = [node("Div", "types divisor", "a"), node("ReduceSum", "x axes", "b")]
    nodes.append(node("Pad", "x pads", "c"))
    got = inputs(
        cli, save(path, nodes, [value(name, kind, [5000]) for name, kind in kinds.items()])
    )
    assert 0 <= got["x"].min() < 0.01 and 0.99 < got.pop("x").max() < 1
    assert {name: (array.min(), array.max()) for name, array in got.items()} == {
        "attention_mask": (1, 1),
        "flags": (False, True),
        "pixels": (0, 255),
        "types": (0, 1),
        "divisor": (1, 9),
        "axes": (0, 4999),
        "pads": (0, 0),
    }


def test_open_extents_must_be_given(cli, path):
    save(path, [], [value("a", FLOAT, ["batch", 3, None]), value("b", FLOAT, None)])
    message = cli.refuses("inputs", path, "--dry-run")
    assert all(flag in message for flag in ('--dim "batch=', '--shape "a=', '--shape "b='))
    got = inputs(cli, path, "--dim=batch=8", "--dim=*=2", "--shape=b=4,5")
    assert (got["a"].shape, got["b"].shape) == ((8, 3, 2), (4, 5))
    assert '"batch"' in cli.refuses("inputs", path, "--dry-run", "--dim=btach=8")
    assert "[-1, 3, -1]" in cli.refuses("inputs", path, "--dry-run", "--shape=a=1,4,1")
    assert "negative" in cli.refuses("inputs", path, "--dry-run", "--dim=batch=-1")


def test_what_cannot_be_made_is_said(cli, path):
    declared = [value("text", STRING, [1]), value("shape", INT64, [2])]
    save(path, [node("Reshape", "text shape", "y")], declared)
    assert '--rule "text=keep"' in cli.refuses("inputs", path, "--dry-run")
    assert "Reshape" in cli.refuses("inputs", path, "--dry-run", "--rule=text=keep")
    flags = ["--rule=text=keep", "--rule=shape=constant --value 1"]
    assert succeed(cli, "inputs", path, "--dry-run", *flags).stderr == ""
    assert list(inputs(cli, path, *flags)) == ["shape"]


def test_every_layout_holds_the_same_inputs(cli, path, tmp_path):
    save(path, [], [value("z", FLOAT, [2, 3]), value("a", INT64, [4])])
    wanted = inputs(cli, path, "--manifest", tmp_path / "m.json")
    cli.ok("inputs", path, "-o", tmp_path / "test_data_set_0")
    cli.ok("inputs", path, "-o", tmp_path / "perf", "--format=perf-analyzer")
    for i, (name, array) in enumerate(wanted.items()):
        tensor = onnx.load_tensor(str(tmp_path / f"test_data_set_0/input_{i}.pb"))
        assert tensor.name == name and np.array_equal(numpy_helper.to_array(tensor), array)
        assert (tmp_path / "perf" / name).read_bytes() == array.tobytes()
    cli.ok("verify", tmp_path / "test_data_set_0", "--manifest", tmp_path / "m.json")


def test_a_reinitialised_model_is_verified_against_its_manifest(cli, path, tmp_path):
    reinit(
        cli, save(path, [], [], [old("w", 3)]), "--float=normal", "--manifest", tmp_path / "m.json"
    )
    cli.ok("verify", tmp_path / "out.onnx", "--manifest", tmp_path / "m.json")
    assert "3 of 3" in attempt(cli, "verify", path, "--manifest", tmp_path / "m.json").stdout
