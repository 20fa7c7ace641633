"""The realistic weights that `tensorwell reinit` gives ONNX models."""

import numpy as np
import pytest
from onnx_graphs import FLOAT, INT64, MICROSOFT, Graph, helper, learned, node, numpy_helper, onnx

X = {"x": (FLOAT, None)}
ROWS = {"x": (FLOAT, [64, 256])}
NORMAL = {"x": learned(64, 256)}


@pytest.fixture
def graph(cli, tmp_path):
    return Graph(cli, tmp_path)


def about(std):
    """Five standard errors for the 2,048 values that each matrix here has at least."""
    return pytest.approx(std, rel=0.08)


@pytest.mark.parametrize(
    "layer, shape, fan_in",
    [
        (node("MatMul", "x w"), (4, 32, 128), 32),
        (node("MatMul", "w x"), (32, 128), 128),
        (node("Gemm", "x w", transB=1), (32, 128), 128),
        (node("Gemm", "w x", transA=1), (32, 128), 32),
        (node("Conv", "x w"), (64, 8, 3, 3), 72),
        (node("ConvTranspose", "x w", group=2), (64, 8, 3, 3), 32 * 9),
        (node("ConvTranspose", "x w", strides=[2, 2]), (64, 8, 4, 4), 64 * 4),
        (node("LSTM", "x w r"), (2, 128, 16), 16),
        (node("GRU", "x v w"), (1, 96, 32), 32),
        (node("Einsum", "x w", equation="...hd,hdm->...m"), (4, 8, 128), 32),
        (node("Einsum", "w x", equation="oi,bi"), (128, 16), 16),
        (node("Attention", "x w", domain=MICROSOFT), (32, 96), 32),
        (node("FusedMatMul", "x w", domain=MICROSOFT, transB=1), (32, 128), 128),
    ],
    ids=lambda each: getattr(each, "op_type", None),
)
def test_the_operator_gives_the_fan_in(graph, layer, shape, fan_in):
    got = graph.save([layer], X, {"w": learned(*shape)}).reinit()
    assert got["w"].std() == about(fan_in**-0.5)


def test_an_operator_of_another_domain_is_not_taken_for_onnxs(graph):
    got = graph.save([node("Pow", "x w", domain="own")], X, {"w": learned(32, 128)}).reinit()
    assert got["w"].std() == about(128**-0.5)


def test_a_weight_is_followed_through_shape_operators(graph):
    nodes = [
        node("Constant", "", "w", value=numpy_helper.from_array(learned(4096))),
        node("Constant", "", "shape", value_ints=[-1, 16]),
        node("Reshape", "w shape", "a"),
        node("Transpose", "a", "b"),
        node("MatMul", "x b"),
    ]
    graph.save(nodes, X).reinit()
    new = numpy_helper.to_array(onnx.load(str(graph.path)).graph.node[0].attribute[0].t)
    assert new.std() == about(16**-0.5)

    nodes = [node("Shape", "x", "shape"), node("Reshape", "w shape", "a"), node("MatMul", "v a")]
    got = graph.save(nodes, {"x": (FLOAT, [256, 16])}, {"w": learned(64, 64)}).reinit()
    assert got["w"].std() == about(1 / 16)


def test_each_call_of_a_function_has_its_own_fan_in(graph):
    linear = helper.make_function(
        "own", "Linear", ["a", "b"], ["c"], [node("MatMul", "a b", "c")], []
    )
    nodes = [node("Linear", "x up", "h", domain="own"), node("Linear", "h down", domain="own")]
    got = graph.save(
        nodes, X, {"up": learned(16, 256), "down": learned(256, 16)}, [linear]
    ).reinit()
    assert (got["up"].std(), got["down"].std()) == (about(1 / 4), about(1 / 16))


def test_tables_norms_and_biases(graph):
    nodes = [
        node("Gather", "0 ids", "a"),
        node("MatMul", "a 1", "b"),
        node("Add", "2 b", "c"),
        node("Mul", "c 3"),
    ]
    weights = {"0": learned(64, 64), "1": learned(64, 2048), "2": learned(2048), "3": learned(2048)}
    got = graph.save(nodes, {"ids": (INT64, [4])}, weights).reinit()
    assert (got["0"].std(), got["1"].std(), got["2"].std()) == (about(1), about(1 / 8), about(0.02))
    assert got["3"].std() > 0.01 and np.abs(got["3"] - 1).max() < 0.11


@pytest.mark.parametrize("head, std", [("other", 1), ("embed_tokens.weight", 1 / 8)])
def test_the_graph_says_whether_a_table_is_the_head_too(graph, head, std):
    nodes = [
        node("Gather", "embed_tokens.weight ids", "a"),
        node("Gather", "places ids", "b"),
        node("Add", "a b", "c"),
        node("Mul", "c norm.weight", "d"),
        node("Gemm", f"d {head}", transB=1),
    ]
    weights = dict.fromkeys(["embed_tokens.weight", "places", head], learned(100, 64))
    weights["norm.weight"] = learned(64)
    got = graph.save(nodes, {"ids": (INT64, [4])}, weights).reinit()
    assert got["embed_tokens.weight"].std() == about(std) and got["places"].std() == about(std)
    assert got["norm.weight"].min() > 0.8


def test_residual_branches_share_one_variance(graph):
    nodes, weights = [], {}
    for i in range(9):
        nodes += [
            node("MatMul", f"x{i} up{i}", f"a{i}"),
            node("Relu", f"a{i}", f"b{i}"),
            node("MatMul", f"b{i} h.{i}.o_proj.weight", f"c{i}"),
            node("Add", f"x{i} c{i}", f"x{i + 1}"),
        ]
        weights |= {f"up{i}": learned(64, 64), f"h.{i}.o_proj.weight": learned(64, 64)}
    got = graph.save(nodes, {"x0": (FLOAT, None)}, weights).reinit()
    assert (got["up4"].std(), got["h.4.o_proj.weight"].std()) == (about(1 / 8), about(1 / 24))


def test_one_number_is_a_setting_unless_it_is_a_layers_bias(graph):
    nodes = [node("MatMul", "x w", "a"), node("Add", "a bias", "b"), node("Mul", "b factor")]
    seven = np.float32([7])
    got = graph.save(nodes, X, {"w": learned(8, 1), "bias": seven, "factor": seven}).reinit()
    assert abs(got["bias"]) < 0.2 and got["factor"] == 7


@pytest.mark.parametrize("last", [node("Log", "d"), node("Sqrt", "d"), node("Pow", "d half")])
def test_signs_are_kept_through_any_chain(graph, last):
    nodes = [
        node("MatMul", "x free", "a"),
        node("Abs", "a", "size"),
        node("MatMul", "size bank", "b"),
        node("Neg", "negative", "minus"),
        node("Sum", "b floor minus", "c"),
        node("Tanh", "c", "d"),
        last,
    ]
    weights = {"free": np.ones((256, 32), "f4"), "bank": abs(learned(32, 16))}
    weights |= {"floor": abs(learned(16)), "negative": -abs(learned(16)), "half": np.float32(0.5)}
    got = graph.save(nodes, ROWS, weights).reinit()
    assert got["free"].min() < 0 < min(got["bank"].min(), got["floor"].min())
    assert got["negative"].max() < 0
    assert not any(np.array_equal(got[name], weights[name]) for name in got if name != "half")


ANGLES = np.arange(32)[:, None] * 100.0 ** -np.linspace(0, 1, 8)


@pytest.mark.parametrize(
    "table, nodes",
    [
        (np.cos(ANGLES), [node("Gather", "t x")]),
        (np.sin(ANGLES), [node("Mul", "t x")]),
        (ANGLES[1][:, None], [node("MatMul", "t x", "a"), node("Cos", "a")]),
        (np.triu(np.full((8, 8), -np.inf), 1), [node("Gather", "t x")]),
        (np.tri(8), [node("Mul", "t x")]),
        (learned(32, 8), [node("RotaryEmbedding", "x x t t", domain=MICROSOFT)]),
        (np.linspace(0.1, 0.9, 8), [node("Sub", "x t", "a"), node("Sqrt", "a")]),
    ],
)
def test_what_is_kept_is_named_with_its_size(graph, table, nodes):
    table = table.astype("f4")
    assert np.array_equal(graph.save(nodes, X, {"t": table}).reinit()["t"], table)
    assert '("t")' in graph.told and f"({table.nbytes} bytes)" in graph.told
    assert not graph.reinit("--float=constant")["t"].any()


def test_a_trained_scalar_is_told_from_a_constant(graph):
    scalars = {"logit_scale": 4.6051702, "attn.scale": 96**-0.5, "val_3": 0.7978846}
    nodes = [node("Mul", f"x {name}", f"y{name}") for name in scalars]
    old = {name: np.float32(number) for name, number in scalars.items()}
    got = graph.save(nodes, X, old).reinit()
    assert [name for name in old if got[name] != old[name]] == ["logit_scale"]


@pytest.mark.parametrize("flags", [[], ["--float=normal"]], ids=str)
def test_a_lone_number_of_no_known_origin_keeps_only_its_size(graph, flags):
    trained = {"Mul": 14.285714 * 1.0123, "Add": -0.3712345, "Pow": 3.0123457, "Min": 5.8123456}
    nodes = [node(op_type, f"x {op_type}", f"y{op_type}") for op_type in trained]
    nodes += [node("Clip", "x  Min", "c"), node("QuantizeLinear", "x calibrated", "q")]
    old = {name: np.float32(x) for name, x in (trained | {"calibrated": 0.018658447}).items()}
    got = graph.save(nodes, X, old).reinit(*flags)
    assert got == {"Mul": 16, "Add": -0.5, "Pow": 4, "Min": 8, "calibrated": 1 / 32}


def scalar(name, number, dtype):
    """Also "bf16", and "widened", which is a float32 that has been a bfloat16."""
    if dtype not in ("bf16", "widened"):
        return numpy_helper.from_array(np.array(number, dtype), name)
    bits = (int(np.float32(number).view("u4")) + 0x8000) >> 16
    if dtype == "widened":
        return scalar(name, np.uint32(bits << 16).view("f4"), "f4")
    return onnx.TensorProto(name=name, data_type=16, raw_data=np.uint16(bits).tobytes())


def scalars_that_stay(graph, numbers, dtype):
    """Of factors in a model of width 3072, with heads of 80 and 128."""
    old = {name: scalar(name, number, dtype) for name, number in numbers.items()}
    nodes = [node("Mul", f"x {name}", f"y{name}") for name in old]
    graph.save(nodes, X, old | {"norm": learned(3072), "heads": [-1, 80, 128]}).reinit()
    new = onnx.load(str(graph.path)).graph.initializer
    return [each.name for each in new if each == old.get(each.name)]


@pytest.mark.parametrize("dtype", ["bf16", "widened", "f2", "f4", "f8"])
def test_the_constants_that_models_are_built_with_stay(graph, dtype):
    roots = [2**0.5, 3072**0.5, 80**-0.5, 128**-0.25, (2 / np.pi) ** 0.5, (2 * np.pi) ** -0.5]
    others = [1e-5, 0.044715, 1.702, 1 / 6, 1 / 255, -1e4, np.log(10), 3, 1.5, 30, -65504, 0, 1e-6]
    numbers = {f"val_{i}": x for i, x in enumerate(roots + others)}
    assert scalars_that_stay(graph, numbers, dtype) == list(numbers)


@pytest.mark.parametrize(
    ("dtype", "most"), [("bf16", 0.12), ("widened", 0.12), ("f2", 0.02), ("f4", 0.005)]
)
def test_a_trained_scalar_stays_only_if_it_has_no_name_and_equals_a_constant(graph, dtype, most):
    """A bfloat16 has 425 values in a decade, of which some 35 are such constants."""
    trained = 10 ** np.random.default_rng(0).uniform(-2, 1, 1000)
    anonymous = {f"val_{i}": x for i, x in enumerate(trained)}
    assert len(scalars_that_stay(graph, anonymous, dtype)) <= most * len(trained)
    named = {f"blocks.{i}.tau": x for i, x in enumerate([4.625, 14.25, 0.3, 0.75, 2**0.5])}
    assert dtype == "f4" or not scalars_that_stay(graph, named, dtype)


def test_a_few_weights_near_one_number_are_no_progression(graph):
    old = {"even": np.float32([0.9921875, 1, 1.0078125]), "pair": np.float32([1, 0.99609375])}
    old["slopes"] = np.float32([1 / 4, 1 / 16, 1 / 64, 1 / 256])
    got = graph.save([node("Mul", f"x {name}", f"y{name}") for name in old], X, old).reinit()
    assert [name for name in old if np.array_equal(got[name], old[name])] == ["slopes"]


def test_a_number_from_which_positions_are_worked_out_stays(graph):
    nodes = [node("Log", "x", "a"), node("Div", "a c", "b"), node("Cast", "b", "i", to=INT64)]
    old = {"c": np.float32(np.log(128 / 7))}
    assert graph.save(nodes, X, old).reinit() == old


@pytest.mark.parametrize("flags", [[], ["--all=normal"]], ids=str)
def test_positions_in_a_learned_table_stay(graph, flags):
    buckets = np.clip(np.arange(40) - np.arange(40)[:, None], -8, 8) + 8
    weights = {"table": learned(17, 4), "buckets": buckets}
    got = graph.save([node("Gather", "table buckets")], X, weights).reinit(*flags)
    assert np.array_equal(got["buckets"], buckets)


def test_nodes_may_come_in_any_order(graph):
    nodes = [node("MatMul", "x b"), node("Transpose", "a", "b")]
    nodes.append(node("Constant", "", "a", value=numpy_helper.from_array(learned(128, 16))))
    graph.save(nodes, X).reinit()
    new = numpy_helper.to_array(onnx.load(str(graph.path)).graph.node[2].attribute[0].t)
    assert new.std() == about(1 / 4)


@pytest.mark.parametrize("callee, cause", [(0, "calls itself"), (1, "functions expanded")])
def test_calls_that_have_no_end_in_sight_are_refused(cli, graph, callee, cause):
    def function(i):
        call = node(f"F{i + callee}", " ".join(["a"] * 500), "b", domain="own")
        return helper.make_function("own", f"F{i}", ["a"], ["b"], [call, call], [])

    graph.save([node("F0", "x", domain="own")], X, functions=map(function, range(40)))
    assert cause in cli.refuses("reinit", graph.path, "--dry-run")


def int4(name, *shape):
    data = learned(int(np.prod(shape)) // 2, dtype="u1").tobytes()
    return onnx.TensorProto(name=name, dims=shape, data_type=22, raw_data=data)


def scales(*shape):
    return np.full(shape, 7, "f4")


CODES = learned(256, 64, dtype="i1")
DYNAMIC = node("DynamicQuantizeLinear", "x", "q qs qz")
QUANTIZE = node("QuantizeLinear", "x xs xz", "q")
RANGES = {"xs": np.float32(0.03), "xz": np.uint8(128), "ys": np.float32(7), "yz": np.uint8(99)}
BLOCKS = {"domain": MICROSOFT, "K": 256, "N": 64, "block_size": 32}
PRODUCT = node("MatMul", "x f")
QUANTIZED = {
    "per channel": (
        [node("DequantizeLinear", "w s z", "f", axis=1), PRODUCT],
        {"w": CODES.view("u1"), "s": scales(64), "z": learned(64, dtype="u1")},
    ),
    "int4 blocks": (
        [node("DequantizeLinear", "w s", "f", axis=0, block_size=32), PRODUCT],
        {"w": int4("w", 256, 64), "s": scales(8, 64)},
    ),
    "by hand": (
        [
            node("Cast", "w", "a", to=FLOAT),
            node("Sub", "a z", "b"),
            node("Mul", "b s", "f"),
            PRODUCT,
        ],
        {"w": CODES.view("u1"), "z": learned(64), "s": scales(64)},
    ),
    "in the graph": (
        [node("QuantizeLinear", "w s z", "a"), node("DequantizeLinear", "a s z", "f"), PRODUCT],
        {"w": learned(256, 64), "s": scales(), "z": np.uint8(3)},
    ),
    "two factors": (
        [
            DYNAMIC,
            node("MatMulInteger", "q w qz", "i"),
            node("Cast", "i", "f", to=FLOAT),
            node("Mul", "f qs", "g"),
            node("Mul", "s g"),
        ],
        {"w": CODES, "s": scales(64)},
    ),
    "DynamicQuantizeMatMul": (
        [node("DynamicQuantizeMatMul", "x w s", domain=MICROSOFT)],
        {"w": CODES, "s": scales(64)},
    ),
    "QLinearMatMul": (
        [
            QUANTIZE,
            node("QLinearMatMul", "q xs xz w s z ys yz", "r"),
            node("DequantizeLinear", "r ys yz"),
        ],
        {"w": CODES, "s": scales(), "z": np.int8(0), **RANGES},
    ),
    "QGemm": (
        [QUANTIZE, node("QGemm", "q xs xz w s z b", domain=MICROSOFT)],
        {"w": CODES, "s": scales(), "z": np.int8(0), "b": np.full(64, 10**9, "i4"), **RANGES},
    ),
    "MatMulNBits": (
        [node("MatMulNBits", "x w s", bits=4, **BLOCKS)],
        {"w": learned(64, 8, 16, dtype="u1"), "s": scales(512)},
    ),
    "MatMulNBits with zeros": (
        [node("MatMulNBits", "x w s z", bits=4, **BLOCKS)],
        {"w": learned(64, 8, 16, dtype="u1"), "s": scales(512), "z": learned(256, dtype="u1")},
    ),
    **{
        f"MatMulNBits of {bits}": (
            [node("MatMulNBits", "x w s", bits=bits, **BLOCKS)],
            {"w": learned(64, 8, 4 * bits, dtype="u1"), "s": scales(512)},
        )
        for bits in (2, 8)
    },
    "MatMulIntegerToFloat": (
        [DYNAMIC, node("MatMulIntegerToFloat", "q w qs s qz", domain=MICROSOFT)],
        {"w": CODES, "s": scales(64)},
    ),
    "MatMulBnb4": (
        [node("MatMulBnb4", "x w s", quant_type=1, **BLOCKS)],
        {"w": learned(8192, dtype="u1"), "s": scales(512)},
    ),
}


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("scheme", QUANTIZED)
def test_a_quantised_layer_keeps_the_size_of_its_input(graph, scheme, external):
    nodes, weights = QUANTIZED[scheme]
    storage = {"save_as_external_data": external, "location": "data", "size_threshold": 4096}
    graph.save(nodes, ROWS, weights, opset=21, **storage)
    before = {each.name: each.raw_data for each in onnx.load(str(graph.path)).graph.initializer}
    graph.reinit()
    after = {each.name: each.raw_data for each in onnx.load(str(graph.path)).graph.initializer}
    assert np.mean(np.frombuffer(before["w"], "u1") == np.frombuffer(after["w"], "u1")) < 0.1
    assert before["s"] != after["s"]
    output = graph.run(NORMAL)
    assert 0.7 < output.std() < 1.4 and abs(output.mean()) < 0.2


def test_packed_experts_have_the_fan_in_of_their_codes(graph):
    layer = node("QMoE", "x x w s", domain=MICROSOFT, expert_weight_bits=4)
    got = graph.save([layer], X, {"w": learned(4, 32, 32, dtype="u1"), "s": scales(4, 32)}).reinit()
    codes = np.concatenate([got["w"] & 15, got["w"] >> 4], axis=-1) - 8.0
    assert (codes * got["s"][..., None]).std() == about(1 / 8)


def test_the_scale_of_a_bias_is_that_of_the_input_times_that_of_the_weights(graph):
    nodes = [
        node("MatMul", "x first", "h"),
        node("Relu", "h", "r"),
        node("QuantizeLinear", "r xs xz", "q"),
        node("DequantizeLinear", "q xs xz", "a"),
        node("DequantizeLinear", "w s", "f", axis=1),
        node("DequantizeLinear", "b bs", "c", axis=0),
        node("Gemm", "a f c"),
    ]
    weights = {"first": learned(256, 256), "xs": scales(), "xz": np.uint8(0), "w": CODES}
    weights |= {"s": scales(64), "b": learned(64, dtype="i4"), "bs": scales(64)}
    got = graph.save(nodes, ROWS, weights).reinit("--seed=5")
    assert np.array_equal(got["bs"], got["xs"] * got["s"]) and len(set(got["s"])) > 32
    assert (got["w"] * got["s"]).std() == about(1 / 16)
    assert 0.01 < (got["b"] * got["bs"]).std() < 0.04
    assert got["xs"] < 0.1 and got["xz"] == 0


def test_codes_fit_a_scale_and_a_zero_that_several_tensors_share(graph):
    nodes = [node("DequantizeLinear", f"{name} s z", name * 2) for name in "vw"]
    nodes += [node("MatMul", "x vv", "h"), node("MatMul", "ww h")]
    weights = {
        "v": CODES.view("u1"),
        "w": CODES.view("u1"),
        "s": scales() / 1000,
        "z": np.uint8(90),
    }
    got = graph.save(nodes, ROWS, weights).reinit()
    v, w = ((got[name] - 90.0) * 0.007 for name in "vw")
    assert (v.std(), w.std()) == (about(1 / 16), about(1 / 8)) and abs(v.mean()) < 0.005
    assert (got["s"], got["z"]) == (weights["s"], 90)
