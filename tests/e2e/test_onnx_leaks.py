"""Marked bytes, planted wherever an ONNX model can hold numbers, are in no dummy."""

import re

import numpy as np
import pytest
from model_files import attempt
from onnx_graphs import FLOAT, INT64, MICROSOFT, Graph, helper, node, numpy_helper, onnx

PLANS = [[], ["--float=normal"], ["--all=constant"]]
ML = {"domain": "ai.onnx.ml"}


class Marker:
    """Makes tensors of random values, and finds them again."""

    def __init__(self):
        self.rng, self.planted = np.random.default_rng(0), []

    def array(self, *shape, dtype="f4"):
        if np.dtype(dtype).kind in "iu":
            array = self.rng.integers(0, 120, shape).astype(dtype)
        else:
            array = self.rng.standard_normal(shape).astype(dtype)
        self.planted.append(array)
        return array

    def tensor(self, name="", shape=(8, 8), dtype="f4"):
        return numpy_helper.from_array(self.array(*shape, dtype=dtype), name)

    def floats(self, count=8):
        return self.array(count).tolist()

    def survivors(self, folder):
        """An attribute's list has a tag before each number, so floats are sought singly too."""
        data = b"".join(path.read_bytes() for path in folder.iterdir())
        # Two small integers of 64 bits would turn up by chance.
        sized = [(array, 64 if array.dtype == "i8" else 16) for array in self.planted]
        pieces = [array.tobytes()[i : i + size] for array, size in sized for i in (0, size)]
        pieces += [x.tobytes() for array in self.planted if array.dtype == "f4" for x in array.flat]
        return [piece for piece in pieces if piece and piece in data]


def body(nodes, weights=()):
    return helper.make_graph(nodes, "body", [], [], list(weights))


def sparse(mark, name):
    indices = numpy_helper.from_array(np.arange(0, 64, 4))
    return helper.make_sparse_tensor(mark.tensor(name, [16]), indices, [8, 8])


# Each puts a marked tensor named `w` into a model, or into the list of its nodes.
PLACES = {
    "initializer": lambda mark, model, nodes: model.graph.initializer.append(mark.tensor("w")),
    "typed fields": lambda mark, model, nodes: model.graph.initializer.append(
        helper.make_tensor("w", FLOAT, [8, 8], mark.floats(64))
    ),
    "sparse initializer": lambda mark, model, nodes: model.graph.sparse_initializer.append(
        sparse(mark, "w")
    ),
    "Constant": lambda mark, model, nodes: nodes.append(
        node("Constant", "", "w", value=mark.tensor())
    ),
    "Constant list": lambda mark, model, nodes: nodes.append(
        node("Constant", "", "w", value_floats=mark.floats())
    ),
    "sparse Constant": lambda mark, model, nodes: nodes.append(
        node("Constant", "", "w", sparse_value=sparse(mark, "v"))
    ),
}
READERS = [
    *(node(op_type, "x w") for op_type in ["Add", "Mul", "Div", "Max", "MatMul", "Less"]),
    node("Concat", "x w", axis=0),
    node("Einsum", "x w", equation="ab,bc->ac"),
    node("Gather", "w x"),
    node("Where", "x w x"),
    node("Secret", "x w", domain="own"),
    node("Identity", "w"),
    node("Relu", "x"),
]


@pytest.fixture
def check(cli, tmp_path):
    """Makes a dummy of a model, and gives the refusal if there was one."""

    def run(mark, model, flags, **storage):
        source, dummy = tmp_path / "real", tmp_path / "dummy"
        source.mkdir()
        dummy.mkdir()
        onnx.save(model, str(source / "m.onnx"), **storage)
        assert mark.survivors(source)
        done = attempt(cli, "reinit", source / "m.onnx", "-o", dummy / "m.onnx", *flags)
        assert done.returncode in (0, 2) and not mark.survivors(dummy), done.stderr
        return done.stderr if done.returncode else None

    return run


def empty_model():
    graph = body([])
    graph.input.append(helper.make_tensor_value_info("x", FLOAT, [8, 8]))
    return helper.make_model(graph)


@pytest.mark.parametrize("flags", PLANS, ids=str)
@pytest.mark.parametrize("place", PLACES)
def test_under_any_operator_in_any_graph(check, place, flags):
    mark, model = Marker(), empty_model()

    def planted(reader):
        part, nodes = empty_model(), []
        PLACES[place](mark, part, nodes)
        part.graph.node.extend([*nodes, reader])
        del part.graph.input[:]
        return part.graph

    for i, reader in enumerate(READERS):
        branches = {"then_branch": planted(reader), "else_branch": planted(reader)}
        model.graph.node.append(node("If", "x", f"if{i}", **branches))
        for name in (f"Called{i}", f"Unused{i}"):
            loop = node("Loop", "x x", body=planted(reader))
            model.functions.append(helper.make_function("own", name, ["x"], ["y"], [loop], []))
        model.graph.node.append(node(f"Called{i}", "x", f"call{i}", domain="own"))
        model.training_info.add(initialization=planted(reader), algorithm=planted(reader))
    model.graph.MergeFrom(planted(READERS[0]))
    assert check(mark, model, flags) is None


@pytest.mark.parametrize("flags", PLANS, ids=str)
@pytest.mark.parametrize("external", [False, True])
def test_in_attributes_and_quantised_layers(check, flags, external):
    mark, model = Marker(), empty_model()
    constant = node("Constant", "", "w")
    constant.attribute.add(name="value", ref_attr_name="weight", type=onnx.AttributeProto.TENSOR)
    layer = [constant, node("MatMul", "x w")]
    model.functions.append(helper.make_function("own", "Layer", ["x"], ["y"], layer, []))
    tree = {"nodes_values_as_tensor": mark.tensor(shape=[8]), "target_weights": mark.floats()}
    nodes = [
        node("Layer", "x", "a", domain="own", weight=mark.tensor()),
        node("Secret", "x", "b", domain="own", one=mark.tensor(), many=[mark.tensor()] * 2),
        node("Plugin", "x", "c", gains=mark.floats()),
        node("Calibrated", "x", "m", domain="own", scale=mark.floats(1)[0]),
        node(
            "LinearRegressor", "x", "d", coefficients=mark.floats(), intercepts=mark.floats(1), **ML
        ),
        node("SVMRegressor", "x", "e", support_vectors=mark.floats(), rho=mark.floats(1), **ML),
        node("TreeEnsembleRegressor", "x", "f", **tree, **ML),
        node("Scaler", "x", "g", offset=mark.floats(), scale=mark.floats(), **ML),
        node("TfIdfVectorizer", "x", "h", weights=mark.floats()),
        # Two matrices that share their scales and zero points.
        *(node("DequantizeLinear", f"q{i} scales zeros", f"dq{i}") for i in range(2)),
        *(node("MatMul", f"x dq{i}", f"product{i}") for i in range(2)),
        node("MatMulNBits", "x packed blocks", "i", domain=MICROSOFT, K=32, N=8, bits=4),
        node("MatMulInteger", "x unscaled", "j"),
        node("Cast", "indices", "wide", to=INT64),
        node("Gather", "palette wide", "looked_up"),
        node("MatMul", "x looked_up", "k"),
        node("Mul", "x half"),
        node("Mul", "x complex", "l"),
    ]
    model.graph.node.extend(nodes)
    bytes_ = dict.fromkeys(["q0", "q1", "unscaled", "indices"], (32, 32))
    bytes_ |= {"zeros": [32], "packed": (8, 1, 16)}
    floats = {"scales": [32], "blocks": [8], "palette": [120]}
    model.graph.initializer.extend(
        [
            *(mark.tensor(name, shape, "u1") for name, shape in bytes_.items()),
            *(mark.tensor(name, shape) for name, shape in floats.items()),
            mark.tensor("half", dtype="f2"),
            mark.tensor("complex", dtype="c8"),
        ]
    )
    storage = {"save_as_external_data": True, "size_threshold": 0, "convert_attribute": True}
    assert check(mark, model, flags, **(storage if external else {})) is None


@pytest.mark.parametrize("flags", PLANS, ids=str)
@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_in_codes_of_embeddings_and_in_integer_biases(check, flags, dtype):
    mark, model = Marker(), empty_model()
    nodes = [
        # Product quantisation: each token has codes, and each code a piece of a vector.
        node("Gather", "codes x", "row"),
        node("Cast", "row", "ids", to=INT64),
        node("Gather", "pieces ids", "a"),
        node("Cast", "indices", "wide", to=INT64),
        node("Gather", "palette wide", "table"),
        node("Gather", "table x", "b"),
        node("MatMulInteger", "x q", "product"),
        node("Add", "product bias", "c"),
    ]
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(
        [
            *(mark.tensor(name, (50, 8), dtype) for name in ("codes", "indices")),
            mark.tensor("pieces", (120, 4)),
            mark.tensor("palette", [120]),
            mark.tensor("q", dtype="i1"),
            mark.tensor("bias", [8], "i4"),
        ]
    )
    assert check(mark, model, flags) is None


def test_in_a_scalar_that_was_broadcast(check):
    mark, model = Marker(), empty_model()
    value = numpy_helper.from_array(np.full((8, 8), mark.array(1)))
    model.graph.node.extend([node("Constant", "", "w", value=value), node("Mul", "x w")])
    assert check(mark, model, []) is None


def unknown_codes(mark, model):
    model.graph.initializer.append(mark.tensor("w", dtype="i1"))
    model.graph.node.append(node("Secret", "x w", domain="own"))


def engine_blob(mark, model):
    blob = mark.array(64).tobytes()
    model.graph.node.append(node("EPContext", "x", domain=MICROSOFT, ep_cache_context=blob))


def list_of_blobs(mark, model):
    model.graph.node.append(node("Plugin", "x", domain="own", parts=[mark.array(64).tobytes()]))


def learned_exponents(mark, model):
    model.graph.initializer.append(mark.tensor("w"))
    model.graph.node.append(node("Pow", "x w"))


def add_function_with_default(model, value):
    """Field 11 of a function, which Debian's onnx does not know."""
    default = helper.make_attribute("setting", value).SerializeToString()
    function = helper.make_function("own", "Layer", [], [], [], []).SerializeToString()
    model.functions.add().ParseFromString(function + bytes([11 << 3 | 2, len(default)]) + default)


def default_attribute(mark, model):
    add_function_with_default(model, mark.tensor(shape=[8]))


def test_a_functions_default_epsilon_needs_no_rule(check):
    mark, model = Marker(), empty_model()
    model.graph.initializer.append(mark.tensor("w"))
    add_function_with_default(model, 1e-5)
    assert check(mark, model, []) is None


@pytest.mark.parametrize(
    "plant", [unknown_codes, engine_blob, list_of_blobs, learned_exponents, default_attribute]
)
def test_what_cannot_be_replaced_needs_a_rule(cli, check, tmp_path, plant):
    mark, model = Marker(), empty_model()
    plant(mark, model)
    rule = re.search(r'--rule "([^"]*)=', check(mark, model, []))[1] + "=keep"
    cli.ok("reinit", tmp_path / "real/m.onnx", "-o", tmp_path / "dummy/m.onnx", "--rule", rule)
    assert mark.survivors(tmp_path / "dummy")


def test_a_new_tree_still_runs(cli, tmp_path):
    tree = node(
        "TreeEnsembleRegressor",
        "x",
        n_targets=1,
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[5, 0, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_values=[100.0, 0.0, 0.0],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        target_treeids=[0, 0],
        target_nodeids=[1, 2],
        target_ids=[0, 0],
        target_weights=[-50.0, 50.0],
        **ML,
    )
    graph = Graph(cli, tmp_path).save([tree], {"x": (FLOAT, [500, 8])})
    graph.reinit()
    leaves = np.unique(graph.run(graph.inputs("--float=normal --std 9")))
    assert len(leaves) == 2 and np.abs(leaves).max() < 10
