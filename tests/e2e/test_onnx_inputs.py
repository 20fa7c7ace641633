"""`tensorwell inputs `."""

import subprocess

import numpy as np
import pytest
from model_files import attempt
from onnx_graphs import (
    BOOL,
    FLOAT,
    INT32,
    INT64,
    MICROSOFT,
    Graph,
    helper,
    learned,
    node,
    numpy_helper,
    onnx,
)

PAST = "past_key_values.0.key"


@pytest.fixture
def graph(cli, tmp_path):
    return Graph(cli, tmp_path)


@pytest.mark.parametrize(
    "formula, extent",
    [
        ("a + b", 10),
        ("a-b", 4),
        ("2*(a - 1) + b", 15),
        ("((a - 1)//b) + 1", 3),
        ("floor(a/2) + ceiling(b/2)", 5),
        ("Min(512, a + b, 9) % 5", 4),
        ("batch-size", 2),
        ("batch size", 2),
    ],
)
def test_extents_that_are_formulas(graph, formula, extent):
    graph.save([], {"p": (FLOAT, ["a"]), "q": (FLOAT, [formula])})
    flags = ["--shape=p=7", "--dim=*=2", *(["--dim=b=3"] if "batch" not in formula else [])]
    assert graph.inputs(*flags)["q"].shape == (extent,)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--dim=a=1"], '--dim "b=N"'),
        (["--dim=a=1", "--dim=b=2"], '"a - b" is no whole number'),
        (["--dim=*=1", "--dim=c=2"], 'have no "c"'),
    ],
)
def test_a_formula_without_a_value_is_refused(cli, graph, flags, cause):
    graph.save([], {"x": (FLOAT, ["a - b"])})
    done = attempt(cli, "inputs", graph.path, "--preset=realistic", "--dry-run", *flags)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    "steps, ids",
    [
        ([node("Add", "two ids", "at")], range(18)),
        ([node("Sub", "ids two", "at")], range(2, 22)),
        ([node("Sub", "two ids", "at")], range(3)),
        ([node("Mul", "ids two", "a"), node("Add", "a two", "at")], range(9)),
        ([node("Div", "ids two", "at")], range(40)),
        ([node("Add", "ids fields", "at")], range(5)),
        ([node("Add", "ids two", "at"), node("Gather", "table ids", "other")], range(18)),
    ],
)
def test_ids_stay_inside_their_table_after_arithmetic(graph, steps, ids):
    weights = {"table": learned(20), "two": np.int64(2), "fields": np.int64([0, 15])}
    graph.save([*steps, node("Gather", "table at")], {"ids": (INT64, [1000, 2])}, weights)
    assert set(graph.inputs()["ids"].ravel()) == set(ids)


@pytest.mark.parametrize(
    "name, dtype, steps, value",
    [
        ("hidden", BOOL, [node("Where", "hidden never x", "s")], 0),
        ("padding_mask", BOOL, [node("Where", "padding_mask x never", "s")], 1),
        ("mask", BOOL, [node("Not", "mask", "a"), node("Where", "a x never", "s")], 0),
        ("mask", FLOAT, [node("Equal", "mask zero", "a"), node("Where", "a never x", "s")], 1),
        ("mask", FLOAT, [node("Add", "x mask", "s")], 0),
        ("mask", FLOAT, [node("Mul", "mask never", "a"), node("Add", "x a", "s")], 0),
        (
            "mask",
            FLOAT,
            [node("Sub", "one mask", "a"), node("Mul", "a never", "b"), node("Add", "x b", "s")],
            1,
        ),
    ],
)
def test_a_mask_hides_nothing(graph, name, dtype, steps, value):
    weights = {"never": np.float32(-1e9), "zero": np.float32(0), "one": np.float32(1)}
    inputs = {"x": (FLOAT, [4, 8]), name: (dtype, [4, 8])}
    got = graph.save([*steps, node("Softmax", "s")], inputs, weights).inputs()
    assert (got[name] == value).all() and graph.told == ""


def test_a_padding_mask_of_unknown_sense_needs_a_rule(graph):
    assert '--rule "padding_mask=' in graph.save([], {"padding_mask": (BOOL, [8])}).asks()


def decoder(graph, width, past="past", positions=64):
    inputs = {
        "input_ids": (INT64, ["batch", "seq"]),
        "attention_mask": (INT64, ["batch", width]),
        "position_ids": (INT64, ["batch", "seq"]),
        PAST: (FLOAT, ["batch", 2, past, 4]),
        "use_cache_branch": (BOOL, [1]),
    }
    return graph.save([node("Gather", "t position_ids")], inputs, {"t": learned(positions, 4)})


@pytest.mark.parametrize("width", ["past + seq", "past + 1", "total", "seq", None])
def test_a_decode_step(graph, width):
    got = decoder(graph, width).inputs()
    assert got["input_ids"].shape == (1, 1) and got[PAST].shape == (1, 2, 16, 4)
    assert got["attention_mask"].tolist() == [[1] * 17] and got["position_ids"].tolist() == [[16]]
    assert got["use_cache_branch"].all() and "past=16" in graph.told

    got = graph.inputs("--dim=past=5", "--dim=batch=2", "--dim=*=3")
    assert got["attention_mask"].shape == (2, 8)
    assert got["position_ids"].tolist() == [[5, 6, 7]] * 2

    got = graph.inputs("--dim=past=0", "--dim=seq=4")
    assert got["position_ids"].tolist() == [[0, 1, 2, 3]] and not got["use_cache_branch"].any()


def test_axes_that_must_agree_need_not_share_a_symbol(graph):
    inputs = {"input_ids": (INT64, ["s0", "s1"]), "attention_mask": (INT64, ["s2", "s3"])}
    inputs |= {"position_ids": (INT64, ["s4", "s5"]), "past_key": (FLOAT, ["s6", 2, "s7", 4])}
    inputs |= {"past_value": (FLOAT, [None, 2, "s8", 4])}
    got = graph.save([], inputs).inputs("--shape=input_ids=3,2", "--dim=s7=5")
    assert [each.shape for each in got.values()] == [(3, 2), (3, 7), (3, 2), *[(3, 2, 5, 4)] * 2]


def test_the_past_follows_from_a_given_total(graph):
    assert decoder(graph, "total").inputs("--dim=total=9")[PAST].shape == (1, 2, 8, 4)


def test_a_cache_of_fixed_size_holds_the_new_tokens(graph):
    got = decoder(graph, 32, past=32).inputs("--dim=seq=2")
    assert got["position_ids"].tolist() == [[30, 31]]


def test_a_past_longer_than_the_model_allows_is_refused(graph):
    assert "last position is 9" in decoder(graph, "total", positions=10).asks()
    assert graph.inputs("--dim=past=9")["position_ids"].tolist() == [[9]]


def test_an_encoders_inputs_are_no_part_of_the_past(graph):
    inputs = {
        "decoder_input_ids": (INT64, ["batch", "seq"]),
        "attention_mask": (INT64, ["batch", "source_length"]),
        "past_key_values.0.encoder.key": (FLOAT, ["batch", 2, "source_length", 4]),
        "past_key_values.0.decoder.key": (FLOAT, ["batch", 2, "past", 4]),
    }
    got = graph.save([], inputs).inputs("--dim=past=3")
    assert [each.shape for each in got.values()] == [(1, 1), (1, 16), (1, 2, 16, 4), (1, 2, 3, 4)]


def test_a_decode_step_of_group_query_attention(graph):
    attention = node(
        "GroupQueryAttention",
        "q q q past_key past_value a b",
        "y k v",
        domain=MICROSOFT,
        num_heads=2,
        kv_num_heads=2,
    )
    inputs = {"input_ids": (INT64, ["batch", "seq"]), "a": (INT32, ["batch"]), "b": (INT32, [])}
    inputs |= dict.fromkeys(["past_key", "past_value"], (FLOAT, ["batch", 2, "past", 16]))
    graph.save([node("Gather", "t input_ids", "q"), attention], inputs, {"t": learned(50, 32)})
    got = graph.inputs()
    assert (got["a"].tolist(), got["b"]) == ([16], 17)
    assert np.isfinite(graph.run(got)).all()


def test_the_lengths_of_a_recurrent_operator(graph):
    nodes = [node("Transpose", "x", "t", perm=[1, 0, 2]), node("GRU", "t w r  n")]
    got = graph.save(nodes, {"x": (FLOAT, [3, 7, 5]), "n": (INT32, [3])}).inputs()
    assert got["n"].tolist() == [7] * 3


def test_lengths_by_name_follow_the_open_axis_of_their_tensor(graph):
    inputs = {"text": (INT64, ["n", 4]), "audio": (FLOAT, ["n", 80, "frames"])}
    inputs |= {"text_lens": (INT64, ["n"]), "audio_lengths": (INT64, ["n"])}
    got = graph.save([], inputs).inputs("--dim=n=2", "--dim=frames=9")
    assert (got["text_lens"].tolist(), got["audio_lengths"].tolist()) == ([4, 4], [9, 9])


@pytest.mark.parametrize("has_end", [True, False])
def test_offsets_cut_ids_into_bags_that_are_not_empty(graph, has_end):
    nodes = [
        node("Identity", "cuts", "all") if has_end else node("Concat", "cuts end", "all", axis=0),
        node("Gather", "all i", "start"),
        node("Gather", "all j", "stop"),
        node("Slice", "ids start stop", "bag"),
    ]
    cuts = graph.save(nodes, {"ids": (INT64, [40]), "cuts": (INT64, [8])}).inputs()["cuts"]
    ends = cuts if has_end else np.append(cuts, 40)
    assert ends[0] == 0 and ends[-1] == 40 and np.diff(ends).min() > 0


def test_offsets_and_lengths_of_bags_by_name(graph):
    inputs = {"a_indices": [40], "b_indices": [30], "b_offsets": [5], "a_lengths": [6]}
    got = graph.save([], {name: (INT64, shape) for name, shape in inputs.items()}).inputs()
    assert got["b_offsets"][-1] == 30 and got["a_lengths"].sum() == 40


NUMBERS = {"one": np.float32(1), "three": np.float32(3), "half": np.float32(0.5)}


@pytest.mark.parametrize("flags", [[], ["--float=normal"]], ids=str)
@pytest.mark.parametrize(
    "nodes",
    [
        *([node(function, "x")] for function in ["Acosh", "Atanh", "Asin", "Log", "Sqrt"]),
        [node("Sub", "x three", "a"), node("Log", "a")],
        [node("Neg", "x", "a"), node("Pow", "a half")],
        [node("Mul", "three x", "a"), node("Transpose", "a", "b"), node("Acos", "b")],
        [node("Log", "x", "a"), node("Log", "a", "b"), node("Sqrt", "b")],
        [node("Exp", "x", "a"), node("Asin", "a")],
        [
            node("Sub", "one x", "a"),
            node("Log", "a", "b"),
            node("Log", "x", "c"),
            node("Add", "b c"),
        ],
        [node("ReduceMean", "x", "a", axes=[1]), node("Acosh", "a")],
    ],
    ids=lambda nodes: "-".join(each.op_type for each in nodes),
)
def test_floats_stay_inside_the_domains_of_functions(graph, nodes, flags):
    got = graph.save(nodes, {"x": (FLOAT, [500, 2])}, NUMBERS).inputs(*flags)
    assert np.isfinite(graph.run(got)).all() and len(np.unique(got["x"])) > 900


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Sub", "x z", "a"), node("Sqrt", "a")],
        [node("Relu", "x", "a"), node("Acosh", "a")],
        [node("Clip", "x half three", "a"), node("Acosh", "a")],
        [node("Mul", "x x", "a"), node("Sub", "a three", "b"), node("Sqrt", "b")],
        [node("Pow", "x three", "a"), node("Sub", "a half", "b"), node("Log", "b")],
        [node("Acosh", "x", "a"), node("Neg", "x", "b"), node("Log", "b")],
    ],
    ids=lambda nodes: "-".join(each.op_type for each in nodes),
)
def test_a_domain_that_cannot_be_met_needs_a_rule(graph, nodes):
    assert '--rule "x=' in graph.save(nodes, dict.fromkeys("xz", (FLOAT, [100])), NUMBERS).asks()


def test_a_variance_does_not_bind_its_input(graph):
    nodes = [node("Mul", "x x", "a"), node("Add", "a half", "b"), node("Sqrt", "b")]
    assert graph.save(nodes, {"x": (FLOAT, [99])}, NUMBERS).inputs("--float=normal")["x"].min() < 0


def branching(condition):
    def branch(op_type):
        output = helper.make_tensor_value_info(op_type, FLOAT, None)
        return helper.make_graph([node(op_type, "x", op_type)], "g", [], [output])

    return node("If", condition, then_branch=branch("Abs"), else_branch=branch("Neg"))


RATES = {"wide": np.int64(16000), "kilo": np.int64(1000), "sixteen": np.int64(16)}
AUDIO = {"x": (FLOAT, [100]), "rate": (INT64, [])}


@pytest.mark.parametrize(
    "steps",
    [
        [node("Equal", "wide rate", "c")],
        [node("Div", "rate kilo", "a"), node("Equal", "a sixteen", "c")],
    ],
)
def test_an_integer_is_the_constant_that_it_is_compared_with(graph, steps):
    got = graph.save([*steps, branching("c")], AUDIO, RATES).inputs()
    assert got["rate"] == 16000 and graph.run(got).min() >= 0


def test_an_integer_that_chooses_a_branch_by_its_size_needs_a_rule(graph):
    graph.save([node("Greater", "rate wide", "c"), branching("c")], AUDIO, RATES)
    assert '--rule "rate=' in graph.asks()
    assert graph.inputs("--rule=rate=constant --value 44100")["rate"] == 44100


@pytest.mark.parametrize(
    "steps",
    [
        [node("Cast", "size", "whole", to=INT64)],
        [node("Mul", "size three", "a"), node("Floor", "a", "b"), node("Cast", "b", "whole", to=7)],
    ],
)
def test_the_size_of_an_image_needs_a_rule(graph, steps, tmp_path):
    nodes = [*steps, node("Concat", "lead whole", "all", axis=0), node("Resize", "x   all")]
    inputs = {"x": (FLOAT, [1, 1, 8, 8]), "size": (FLOAT, [2])}
    graph.save(nodes, inputs, {"lead": np.int64([1, 1]), **NUMBERS})
    assert '--rule "size=' in graph.asks()
    np.save(tmp_path / "size.npy", [9, 16])
    got = graph.inputs(f"--rule=size=convert --of {tmp_path / 'size.npy'}")
    assert got["size"].tolist() == [9, 16]


def test_integers_fall_on_both_sides_of_a_threshold_and_one_alone_needs_a_rule(graph):
    graph.save([node("Less", "k sixteen")], {"k": (INT64, ["n"])}, RATES)
    assert set(graph.inputs("--dim=n=999")["k"]) == set(range(18))
    assert '--rule "k=' in graph.asks("--dim=n=1")


def test_a_crop_takes_the_whole_image(graph):
    nodes = [node("Slice", "x corner hw")]
    graph.save(nodes, {"x": (FLOAT, [6, 9]), "hw": (INT64, [2])}, {"corner": np.int64([0, 0])})
    assert graph.run(graph.inputs()).shape == (6, 9)


def test_a_size_that_only_its_name_tells_needs_a_rule_or_a_strategy(graph):
    assert "--rule" in graph.save([], {"orig_target_sizes": (INT64, [1, 2])}).asks()
    assert graph.inputs("--int=constant --value 640")["orig_target_sizes"].min() == 640


def test_a_shape_is_the_one_that_the_model_declares(graph):
    graph.save([node("Reshape", "x shape")], {"x": (FLOAT, ["n", 6]), "shape": (INT64, [3])})
    model = onnx.load(str(graph.path))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", FLOAT, [2, "n", 3]))
    onnx.save(model, str(graph.path))
    assert graph.inputs("--dim=n=5")["shape"].tolist() == [2, 5, 3]


@pytest.mark.parametrize(
    "steps",
    [
        [node("MatMul", "x matrix", "a"), node("Relu", "a", "t")],
        [node("Add", "x row", "a"), node("Transpose", "a", "t")],
        [node("Conv", "x kernel", "t", strides=[2], pads=[1, 1])],
        [node("MaxPool", "x", "t", kernel_shape=[3], strides=[2])],
        [node("ReduceSum", "x i1", "t", keepdims=0)],
        [node("Concat", "x x", "a", axis=2), node("Slice", "a i1 i9 i2 i2", "t")],
        [node("Split", "x", "a t", axis=2)],
        [node("Pad", "x pads", "a"), node("Flatten", "a", "t")],
        [
            node("Shape", "x", "s"),
            node("Gather", "s i2", "width"),
            node("Div", "width i2", "half"),
            node("Concat", "rest half", "target", axis=0),
            node("Reshape", "x target", "t"),
        ],
    ],
    ids=lambda nodes: nodes[-1].op_type,
)
@pytest.mark.parametrize("axis", [0, -1])
def test_ids_cover_a_table_that_the_graph_computes(graph, steps, axis):
    weights = {"matrix": learned(10, 7), "row": learned(5, 1, 1, 10), "kernel": learned(6, 3, 3)}
    weights |= {f"i{n}": np.int64([n]) for n in (1, 2, 9)}
    weights |= {"rest": np.int64([-1]), "pads": np.int64([1, 0, 2, 0, 0, 1])}
    x = {"x": (FLOAT, ["n", 3, 10])}
    graph.save([*steps, node("Identity", "t")], x, weights)
    size = graph.run({"x": learned(4, 3, 10)}).shape[axis]
    graph.save([*steps, node("Gather", "t ids", axis=axis)], x | {"ids": (INT64, [999])}, weights)
    assert set(graph.inputs("--dim=n=4")["ids"]) == set(range(size))


@pytest.mark.parametrize(
    "steps",
    [
        [node("NonZero", "x", "t"), node("Gather", "t ids")],
        [node("Add", "ids more", "a"), node("Gather", "x a")],
    ],
)
def test_ids_that_cannot_be_fitted_need_a_rule(graph, steps):
    inputs = {"x": (FLOAT, [2]), "ids": (INT64, [99]), "more": (INT64, [99])}
    assert '--rule "ids=' in graph.save(steps, inputs).asks()


@pytest.mark.parametrize(
    "name", ["$(echo n)", "`echo n`", "it's $HOME", 'a"b\\', "a!b", "a\x1b'é\n"]
)
@pytest.mark.parametrize("flag", ["--dim", "--shape", "--rule"])
def test_advice_is_one_word_for_a_shell(graph, name, flag):
    declared, rest = {
        "--dim": ({"x": (FLOAT, [name])}, "=N"),
        "--shape": ({name: (FLOAT, None)}, "=N,..."),
        "--rule": ({name: (onnx.TensorProto.STRING, [1])}, "=keep"),
    }[flag]
    told = graph.save([], declared).asks()
    start = told.index(f"{flag} ") + len(flag)
    word = told[start : told.index(rest, start) + len(rest) + 1]
    echoed = subprocess.run(["bash", "-c", "printf %s" + word], capture_output=True, text=True)
    assert echoed.stdout == name + rest


@pytest.mark.parametrize("case", ["", "_double", "_seed"])
def test_the_bernoulli_cases_of_onnx_give_their_shape_and_dtype(cli, tmp_path, case):
    def load(path):
        return numpy_helper.to_array(onnx.load_tensor(str(path)))

    data = f"/usr/share/libonnx-testdata/data/node/test_bernoulli{case}/test_data_set_0"
    given, want = load(f"{data}/input_0.pb"), load(f"{data}/output_0.pb")
    # As in ONNX, the dtype is the input's unless the operator names another.
    flags = [] if want.dtype == given.dtype else [f"--dtype={want.dtype}"]
    flags += [f"--probabilities={data}/input_0.pb", "-o", tmp_path / "out.pb"]
    cli.ok("fill", "bernoulli", *flags)
    got = load(tmp_path / "out.pb")
    assert (got.shape, got.dtype) == (want.shape, want.dtype) and np.isin(got, (0, 1)).all()
