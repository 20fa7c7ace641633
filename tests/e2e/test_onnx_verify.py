"""`verify --model`: layouts, the first wrong node, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx_graphs import FLOAT, INT64, Graph, helper, learned, node, numpy_helper, onnx

MODEL = ["--model", "m.onnx", "--inputs", "in.npz"]
X, W = learned(8, 64), learned(64, 64) / 8


@pytest.fixture
def graph(cli, tmp_path):
    return Graph(cli, tmp_path)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.fixture
def values(graph):
    """Of a small network, as NumPy computes them."""
    nodes = [
        node("MatMul", "x w", "hidden"),
        node("Tanh", "hidden", "gate/d", name="gate"),
        node("MatMul", "gate/d w", "mixed"),
        node("Softmax", "mixed"),
    ]
    graph.save(nodes, {"x": (FLOAT, ["batch", 64])}, {"w": W})
    np.savez("in.npz", x=X)
    mixed = np.tanh(X @ W) @ W
    return {"hidden": X @ W, "gate/d": np.tanh(X @ W), "mixed": mixed, "y": softmax(mixed)}


def verdict(cli, *flags, **results):
    np.savez("out.npz", **results)
    done = cli.run("verify", "out.npz", *MODEL, "--json", *flags)
    assert done.stdout, done.stderr.decode()
    answer = json.loads(done.stdout)
    assert done.returncode == (0 if answer["passed"] else 1)
    return answer


def unjudged(cli, **results):
    """The reasons, by value, for a verdict that passes only if weak ones may."""
    np.savez("out.npz", **results)
    done = cli.run("verify", "out.npz", *MODEL, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["passed"]) == (2, False) and b"allow_weak" in done.stderr
    assert all(f'unjudged: "{name}"' in answer["text"] for name in answer["unjudged"])
    allowed = verdict(cli, "--allow-weak", **results)
    assert allowed["passed"] and allowed["unjudged"] == answer["unjudged"]
    return answer["unjudged"]


def test_results_are_read_in_any_layout(cli, values):
    y = values["y"]
    np.save("y.npy", y)
    np.savez("by_position.npz", y)
    np.savetxt("y.csv", y, delimiter=",", fmt="%.9g")
    for folder in ("arrays", "raw", "case/test_data_set_0"):
        Path(folder).mkdir(parents=True)
    np.save("arrays/y.npy", y)
    y.tofile("raw/y")
    for name, array in {"input_0": X, "output_0": y}.items():
        onnx.save_tensor(numpy_helper.from_array(array), f"case/test_data_set_0/{name}.pb")
    for results in ("y.npy", "by_position.npz", "y.csv", "arrays", "raw --format=perf-analyzer"):
        assert "none of 512 elements" in cli.text("verify", *results.split(), *MODEL)
    assert "none of 512 elements" in cli.text("verify", "case", "--model", "m.onnx")


def test_each_value_is_judged_from_those_before_it(cli, values):
    right = verdict(cli, **values)
    assert right["passed"] and [each["result"] for each in right["results"]] == list(values)

    gated = values["gate/d"] * np.float32(1.001)
    later = {"gate/d": gated, "mixed": gated @ W, "y": softmax(gated @ W)}
    wrong = verdict(cli, **values | later)
    assert (wrong["result"], wrong["node"], wrong["operator"]) == ("gate/d", "gate", "Tanh")
    assert 'node "gate" (Tanh)' in wrong["text"] and wrong["wrong"] > 400
    worst = wrong["worst"]
    assert worst["actual"] == gated[tuple(worst["index"])]

    assert "the 3 nodes before it" in verdict(cli, y=later["y"])["text"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x.T, "found float32[64, 8], expected float32[8, 64]"),
        (lambda x: x.astype("f2"), "found float16[8, 64], expected float32[8, 64]"),
    ],
)
def test_another_shape_or_dtype_is_wrong(cli, values, spoil, words):
    answer = verdict(cli, **values | {"mixed": spoil(values["mixed"])})
    assert answer["result"] == "mixed" and words in answer["text"]


def test_options_apply(cli, values):
    def tf32(x):
        return (x.view("u4") & np.uint32(0xFFFFE000)).view("f4")

    cut = tf32(X) @ tf32(W)
    assert "within_tf32" in verdict(cli, hidden=cut)["notes"]
    assert verdict(cli, "--input-precision=tf32", hidden=cut)["passed"]
    assert verdict(cli, "--sample=16", y=values["y"])["checked"] < 64


def test_sixteen_bits_may_round_between_nodes_unless_fused(cli, graph):
    x, w = X.astype("f2"), learned(64, dtype="f2")
    nodes = [node("Mul", "x w", "a"), node("Add", "a w", "b"), node("Mul", "b b")]
    graph.save(nodes, {"x": (onnx.TensorProto.FLOAT16, x.shape)}, {"w": w})
    np.savez("in.npz", x=x)
    y = np.square(x * w + w)
    assert verdict(cli, y=y)["passed"]
    assert "within_reference_rounding" in verdict(cli, "--rounding=fused", y=y)["notes"]


def test_a_runtime_may_go_on_with_more_bits_than_it_hands_out(cli, graph):
    x, w = X.astype("f2"), W.astype("f2")
    nodes = [node("Tanh", "x", "t"), node("MatMul", "t w")]
    graph.save(nodes, {"x": (onnx.TensorProto.FLOAT16, x.shape)}, {"w": w})
    np.savez("in.npz", x=x)
    t = np.tanh(x.astype("f4"))
    results = {"t": t.astype("f2"), "y": (t @ w).astype("f2")}
    assert verdict(cli, **results)["passed"]
    assert verdict(cli, "--rounding=fused", **results)["operator"] == "MatMul"
    spoiled = verdict(cli, **results | {"y": results["y"] * np.float16(1.01)})
    assert "(MatMul)\n" in spoiled["text"]


def test_a_verdict_is_weak_only_if_all_its_values_are(cli, graph):
    graph.save([node("Neg", "x", "n"), node("Sqrt", "n")], {"x": (FLOAT, [4])})
    np.savez("in.npz", x=np.ones(4, "f4"))
    y = np.full(4, np.nan, "f4")
    weak = verdict(cli, y=y)
    assert weak["weak"] and not weak["passed"]
    assert verdict(cli, "--allow-weak", y=y)["passed"]
    assert verdict(cli, n=-np.ones(4, "f4"), y=y)["passed"]


def test_a_node_with_no_formula_never_passes_and_the_others_are_judged(cli, graph):
    nodes = [node("Abs", "x", "a"), node("Secret", "a", "b", domain="vendor"), node("Neg", "b")]
    graph.save(nodes, {"x": (FLOAT, X.shape)})
    np.savez("in.npz", x=X)
    np.savez("out.npz", y=-W)
    assert "(Secret): this operator has no formula" in cli.refuses("verify", "out.npz", *MODEL)
    reasons = unjudged(cli, a=abs(X), b=W, y=-W)
    assert list(reasons) == ["b"] and "Secret" in reasons["b"]
    assert list(unjudged(cli, a=abs(X), y=X)) == ["y"]
    assert verdict(cli, a=abs(X), b=W, y=W)["operator"] == "Neg"


def test_a_runtime_that_loses_an_output_does_not_pass(cli, graph):
    graph.save([node("Abs", "x"), node("Neg", "y", "z")], {"x": (FLOAT, X.shape)})
    model = onnx.load("m.onnx")
    model.graph.output.add(name="z")
    onnx.save(model, "m.onnx")
    np.savez("in.npz", x=X)
    assert verdict(cli, y=abs(X), z=-abs(X))["passed"]
    assert list(unjudged(cli, y=abs(X))) == ["z"]
    assert verdict(cli, y=X)["operator"] == "Abs"


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Relu", "x", novelty=1)], 'its attribute "novelty" has no formula'),
        ([node("Softmax", "x x")], "its input 1 has no formula"),
        ([node("Softmax", "x", axis=2)], "has no axis 2"),
        ([node("Relu", "absent")], 'nothing defines its input "absent"'),
        ([node("Relu", "y")], 'nothing defines its input "y"'),
        ([node("DepthToSpace", "x", blocksize=2)], "do not fit"),
        ([node("MatMul", "x x")], "cannot be multiplied"),
    ],
)
def test_what_a_node_says_is_never_passed_over(cli, graph, nodes, words):
    graph.save(nodes, {"x": (FLOAT, X.shape)})
    np.savez("in.npz", x=X)
    np.savez("out.npz", y=X)
    assert words in cli.refuses("verify", "out.npz", *MODEL)


def test_files_that_do_not_suit_the_model_are_named(cli, values):
    np.savez("out.npz", logits=values["y"])
    assert 'outputs are "y"' in cli.refuses("verify", "out.npz", *MODEL)
    assert "add --inputs" in cli.refuses("verify", "out.npz", "--model=m.onnx")
    np.savez("out.npz", w=W)
    assert "holds no result of the model" in cli.refuses("verify", "out.npz", *MODEL)
    np.savez("out.npz", hidden=values["hidden"], logits=-values["y"])
    assert 'lacks the outputs "y" and holds "logits"' in cli.refuses("verify", "out.npz", *MODEL)
    assert 'not among the results: "y"' in verdict(cli, hidden=values["hidden"])["text"]
    np.savez("in.npz", x=X, W=W)
    text = verdict(cli, y=values["y"], seconds=1.0)["text"]
    assert 'results that the model lacks: "seconds"' in text
    assert 'inputs that the model lacks: "W"' in text
    np.savez("in.npz", x=X.astype("f8"))
    assert "the model takes float32" in cli.refuses("verify", "out.npz", *MODEL)


def test_no_result_is_taken_for_another_or_passed_over(cli, values):
    onnx.save_tensor(numpy_helper.from_array(values["hidden"], "hidden"), "inner.pb")
    assert "none of 512 elements" in cli.text("verify", "inner.pb", *MODEL)
    np.savez("out.npz", values["y"], X)
    assert '"arr_1" is one output too many' in cli.refuses("verify", "out.npz", *MODEL)
    Path("arrays").mkdir()
    np.save("arrays/hidden.npy", values["hidden"])
    Path("arrays/log").touch()
    cli.ok("verify", "arrays", *MODEL)
    np.save("arrays/logits.npy", -values["y"])
    assert 'holds "logits.npy"' in cli.refuses("verify", "arrays", *MODEL)


def test_a_call_is_judged_by_its_body_and_named(cli, graph):
    leaky = node("LeakyRelu", "a", "b")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    opsets = [helper.make_opsetid("", 17)]
    body = helper.make_function("local", "Leak", ["a"], ["b"], [leaky], opsets, ["slope"])
    call = node("Leak", "x", domain="local", slope=0.5)
    graph.save([call], {"x": (FLOAT, X.shape)}, functions=[body])
    np.savez("in.npz", x=X)
    assert verdict(cli, y=np.maximum(X, X / 2))["passed"]
    assert verdict(cli, y=np.maximum(X, X / 100))["operator"] == "Leak"


def test_a_function_has_its_opset_where_the_model_imports_none(cli, graph):
    opsets = [helper.make_opsetid("", 17)]
    body = helper.make_function("local", "F", ["a"], ["b"], [node("Softmax", "a", "b")], opsets)
    x = X.reshape(2, 4, 64)
    graph.save([node("F", "x", domain="local")], {"x": (FLOAT, x.shape)}, functions=[body])
    model = onnx.load("m.onnx")
    model.opset_import[0].domain = "local"
    onnx.save(model, "m.onnx")
    np.savez("in.npz", x=x)
    assert verdict(cli, y=softmax(x))["passed"]


def test_a_call_takes_the_overload_that_it_names(cli, graph):
    def overloaded(message, field, name):
        """Debian's onnx does not know the field."""
        return message.FromString(message.SerializeToString() + bytes([field << 3 | 2, 3]) + name)

    functions = [
        overloaded(helper.make_function("local", "F", ["a"], ["y"], [node(op, "a")], []), 13, name)
        for op, name in [("Abs", b"one"), ("Neg", b"two")]
    ]
    call = overloaded(node("F", "x", domain="local"), 8, b"one")
    graph.save([call], {"x": (FLOAT, X.shape)}, functions=functions)
    np.savez("in.npz", x=X)
    assert verdict(cli, y=abs(X))["passed"] and not verdict(cli, y=-X)["passed"]


def test_the_end_of_int64_may_be_a_value(cli, graph):
    nodes = [node("Unsqueeze", "end zero", "ends"), node("Slice", "x one ends")]
    weights = {"end": np.int64(2**63 - 1), "zero": [0], "one": [1]}
    graph.save(nodes, {"x": (FLOAT, X.shape)}, weights)
    np.savez("in.npz", x=X)
    assert verdict(cli, ends=np.array([2**63 - 1]), y=X[1:])["passed"]
    np.savez("out.npz", ends=np.array([2**60]))
    assert "2^53" in cli.refuses("verify", "out.npz", *MODEL)


@pytest.mark.parametrize("dtype", ["u1", "i1", "f4"])
def test_a_scatter_takes_the_least_also_at_the_end_of_a_dtype(cli, graph, dtype):
    least = 0 if dtype == "u1" else -128
    x, updates = np.array([5, 6, least], dtype), np.array([least, 9, 1], dtype)
    scatter = node("ScatterElements", "x at updates", reduction="min")
    graph.save([scatter], {"at": (INT64, [3])}, {"x": x, "updates": updates})
    np.savez("in.npz", at=np.array([1, 1, 2]))
    assert verdict(cli, y=np.array([5, least, least], dtype))["passed"]
    assert not verdict(cli, y=np.array([5, 6, 1], dtype))["passed"]


def test_a_clip_with_one_bound_may_make_an_infinity_finite(cli, graph):
    graph.save([node("Clip", "x zero")], {"x": (FLOAT, [3])}, {"zero": np.float32(0)})
    np.savez("in.npz", x=np.array([-np.inf, 1, np.inf], "f4"))
    most = np.finfo("f4").max

    def passes(*y):
        return verdict(cli, y=np.array(y, "f4"))["passed"]

    assert passes(0, 1, np.inf) and passes(0, 1, most)
    assert not (passes(0, most, most) or passes(-most, 1, most) or passes(0, 1, -most))


def test_a_cast_to_an_unsigned_dtype_cuts_a_negative_fraction_to_zero(cli, graph):
    graph.save([node("Cast", "x", to=onnx.TensorProto.UINT8)], {"x": (FLOAT, [2])})
    np.savez("in.npz", x=np.array([-0.5, 255.5], "f4"))
    assert verdict(cli, y=np.array([0, 255], "u1"))["passed"]
    assert not verdict(cli, y=np.array([255, 255], "u1"))["passed"]


def test_what_a_cast_makes_of_an_infinity_is_open(cli, graph):
    nodes = [node("Cast", "x", "whole", to=INT64), node("Add", "whole one")]
    graph.save(nodes, {"x": (FLOAT, [3])}, {"one": np.int64(1)})
    np.savez("in.npz", x=np.array([-np.inf, np.nan, 2.5], "f4"))
    on_arm, on_x86 = np.array([[-(2**63), 0, 2], [-(2**63), -(2**63), 2]])
    assert verdict(cli, whole=on_arm)["passed"]
    assert "2^53" in unjudged(cli, whole=on_x86, y=on_x86 + 1)["y"]
    assert not any(verdict(cli, whole=np.array([0, 0, n]))["passed"] for n in (3, 2**60))


@pytest.mark.parametrize("keys", [1, 8])
@pytest.mark.parametrize("shape", [(1, 1, 8, 64), (1, 8, 64)])
def test_attention_is_open_only_for_a_query_that_sees_no_key(cli, graph, shape, keys):
    mask = np.ones((8, keys), bool)
    mask[2] = False
    attention = node("Attention", "x x x mask", q_num_heads=1, kv_num_heads=1)
    graph.save([attention], {"x": (FLOAT, shape)}, {"mask": mask}, opset=23)
    np.savez("in.npz", x=X.reshape(shape))
    y = softmax(X @ X.T / 8) @ X
    for y[2] in (np.nan, 0, X.mean(0)):
        assert verdict(cli, y=y.reshape(shape))["passed"]
    y[3] *= 1.001
    assert verdict(cli, y=y.reshape(shape))["operator"] == "Attention"


def test_pads_are_followed_as_pytorch_rearranges_them(cli, graph):
    nodes = [
        node("Reshape", "list pairs", "a"),
        node("Slice", "a last first zero last", "b"),
        node("Transpose", "b", "c", perm=[1, 0]),
        node("Reshape", "c last", "pads"),
        node("Pad", "x pads"),
    ]
    weights = {"list": [1, 2, 3, 4], "pairs": [-1, 2], "last": [-1], "first": [-9], "zero": [0]}
    graph.save(nodes, {"x": (FLOAT, X.shape)}, weights)
    np.savez("in.npz", x=X)
    assert verdict(cli, y=np.pad(X, [(3, 4), (1, 2)]))["passed"]


@pytest.mark.parametrize("dtype", [FLOAT, INT64])
def test_a_bernoulli_is_judged_by_its_law(cli, graph, dtype):
    rng = np.random.default_rng(0)
    p = rng.random(4000, "f4")
    p[:2] = 0, 1
    graph.save([node("Bernoulli", "p", dtype=dtype)], {"p": (FLOAT, p.shape)})
    np.savez("in.npz", p=p)

    def passes(chances, first=(0, 1)):
        draws = (rng.random(p.shape) < chances).astype("f4" if dtype == FLOAT else "i8")
        draws[:2] = first
        return verdict(cli, y=draws)["passed"]

    assert passes(p) and passes(p)
    assert not any(passes(p, first) for first in [(1, 1), (0, 0), (0, 2)])
    assert not any(map(passes, [1 - p, p * 0.8, p + 0.1, 0.5, 0, p > 0.5]))


def test_expose_makes_every_value_an_output_and_copies_external_data(cli, values):
    onnx.save(onnx.load("m.onnx"), "m.onnx", save_as_external_data=True, location="weights")
    cli.ok("expose", "m.onnx", "-o", "elsewhere/all.onnx")
    exposed = onnx.load("elsewhere/all.onnx").graph
    assert [each.name for each in exposed.output] == ["y", "hidden", "gate/d", "mixed"]
    assert (numpy_helper.to_array(exposed.initializer[0]) == W).all()
    assert verdict(cli, **values)["passed"]


def test_a_server_judges_too_and_its_absence_is_no_verdict(cli, values, server):
    assert verdict(cli, "--server", server.address, **values)["passed"]
    server.kill()
    cli.fails(3, "verify", "out.npz", *MODEL, "--json", "--server", server.address)


@pytest.mark.parametrize(("count", "size"), [(2, 700_000), (700, 1024)])
def test_a_server_takes_tensors_that_no_request_holds(cli, graph, start_server, count, size):
    remote = "--server", start_server("--max-request-bytes", 2 << 20).address
    parts = {f"part{k}": part for k, part in enumerate(learned(count, size))}
    graph.save([node("Concat", f"x {' '.join(parts)}", axis=0)], {"x": (FLOAT, [64])}, parts)
    np.savez("in.npz", x=X[0])
    y = np.concatenate([X[0], *parts.values()])
    assert verdict(cli, *remote, y=y)["passed"]
    y[-1] += 1
    assert verdict(cli, *remote, y=y)["wrong"] == 1


def test_a_verdict_on_a_spec_is_had_as_json(cli):
    spec = ["normal", "--shape=4,4"]
    array = cli.array("fill", *spec)
    assert json.loads(cli.ok("verify", "result.npy", *spec, "--json"))["checked"] == 16
    array[1, 2] = np.inf
    np.save("result.npy", array)
    done = cli.run("verify", "result.npy", *spec, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["passed"], answer["wrong"]) == (1, False, 1)
    assert answer["worst"]["index"] == [1, 2]


def passes_unless_spoiled(cli, graph, nodes, inputs, y):
    graph.save(nodes, {name: (FLOAT, x.shape) for name, x in inputs.items()})
    np.savez("in.npz", **inputs)
    return verdict(cli, y=y)["passed"] and not verdict(cli, y=y * np.float32(1.002))["passed"]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 1, 6, 5)]),
        ("kj,ij", [(3, 4), (5, 4)]),
        ("iij,jk,kl->li", [(3, 3, 4), (4, 5), (5, 2)]),
        ("a...b,...b->...", [(2, 3, 4, 5), (4, 5)]),
        ("i,j,->ji", [(3,), (4,), ()]),
        ("ii", [(4, 4)]),
    ],
)
def test_einsum_is_numpys(cli, graph, equation, shapes):
    inputs = {f"x{k}": np.asarray(learned(*shape)) for k, shape in enumerate(shapes)}
    nodes = [node("Einsum", " ".join(inputs), equation=equation)]
    assert passes_unless_spoiled(cli, graph, nodes, inputs, np.einsum(equation, *inputs.values()))


@pytest.mark.parametrize("order", [1, 3, 20])
def test_the_determinant_of_a_computed_matrix_is_numpys(cli, graph, order):
    x = learned(6, order, order)
    nodes = [node("Tanh", "x", "t"), node("Det", "t")]
    assert passes_unless_spoiled(cli, graph, nodes, {"x": x}, np.linalg.det(np.tanh(x)))
