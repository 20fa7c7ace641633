"""`check` with an ONNX model as the reference, on ONNX Runtime's results."""

import subprocess

import numpy as np
import pytest

import tensorwell

onnxruntime = pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")
torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

WIDTH, HEADS, WORDS = 32, 4, 50


@pytest.fixture(scope="module")
def tw():
    return tensorwell.Client.in_process()


def run(model, feeds):
    """Every output by name, node by node."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [each.name for each in session.get_outputs()]
    return {k: v for k, v in zip(names, session.run(None, feeds), strict=True) if v is not None}


class Decoder(nn.Module):
    """One block with rotary positions, shared key heads and a gated feed-forward layer."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(WORDS, WIDTH)
        self.qkv, self.up = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, ids):
        def norm(x):
            return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)

        def turn(x):
            angles = torch.arange(x.shape[2])[:, None] * 0.1 ** torch.arange(4).repeat(2)
            return x * angles.cos() + torch.cat([-x[..., 4:], x[..., :4]], -1) * angles.sin()

        x = self.table(ids)
        heads = self.qkv(norm(x)).reshape(*ids.shape, 2 * HEADS, -1).transpose(1, 2)
        q, k, v = heads.split([4, 2, 2], 1)
        k, v = (each.repeat_interleave(2, 1) for each in (turn(k), v))
        mixed = F.scaled_dot_product_attention(turn(q), k, v, is_causal=True)
        x = x + mixed.transpose(1, 2).flatten(2)
        gate, value = self.up(norm(x)).chunk(2, -1)
        return self.head(norm(x + F.silu(gate) * value))


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(16, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 64, 0, "gelu")

    def forward(self, ids):
        x = self.norm(self.words(ids) + self.places(torch.arange(ids.shape[1])))
        return self.layer(x.transpose(0, 1), src_key_padding_mask=ids % 5 == 0)


class ResNet(nn.Module):
    def __init__(self):
        def layer(inputs, outputs, size, stride=1):
            convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(outputs))

        super().__init__()
        self.stem = nn.Sequential(layer(3, 8, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.branch = nn.Sequential(layer(8, 16, 3, 2), nn.ReLU(), layer(16, 16, 3))
        self.shortcut, self.head = layer(8, 16, 1, 2), nn.Linear(16, 10)

    def forward(self, image):
        x = self.stem(image)
        x = (self.branch(x) + self.shortcut(x)).relu()
        return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


def with_fault(model, place):
    """A copy in which the node at `place` gives a thousandth too much."""
    faulty = onnx.ModelProto.FromString(model.SerializeToString())
    outputs = faulty.graph.node[place].output
    faulty.graph.node.append(onnx.helper.make_node("Mul", ["right", "excess"], [outputs[0]]))
    faulty.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1.001), "excess"))
    outputs[0] = "right"
    return faulty


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("opset", [14, 20])
@pytest.mark.parametrize(
    ("family", "faults"),
    [
        (Decoder, ["Sin", "Softmax", "MatMul", "ReduceMean"]),
        (Bert, ["Gather", "Softmax", "Gemm", "Add"]),
        (ResNet, ["Conv", "MaxPool", "Relu", "GlobalAveragePool"]),
    ],
)
def test_an_export_passes_and_a_planted_fault_is_named(tw, tmp_path, family, faults, opset):
    torch.manual_seed(0)
    x = torch.randn(2, 3, 32, 32) if family is ResNet else torch.randint(WORDS, (2, 12))
    path, feeds = tmp_path / "m.onnx", {"x": x.numpy()}
    options = {
        "input_names": ["x"],
        "dynamic_axes": {"x": {0: "a", 1: "b"}},
        "opset_version": opset,
    }
    torch.onnx.export(family().eval(), (x,), path, dynamo=False, **options)
    tw.check(onnxruntime.InferenceSession(path).run(None, feeds), path, x)

    subprocess.run(["tensorwell", "expose", path, "-o", tmp_path / "all.onnx"], check=True)
    exposed = onnx.load(tmp_path / "all.onnx")
    values = run(exposed, feeds)
    assert len(tw.check(values, path, feeds).results) == len(values)

    for op in faults:
        nodes = enumerate(exposed.graph.node)
        place, node = [
            (k, each)
            for k, each in nodes
            if each.op_type == op and values[each.output[0]].dtype == "f4"
        ][-1]
        with pytest.raises(AssertionError, match=rf'from node "{node.name}" \({op}\)\n'):
            tw.check(run(with_fault(exposed, place), feeds), path, feeds)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "f4")


def codes(*shape, dtype="u1", high=256):
    return np.random.default_rng(shape).integers(0, high, shape).astype(dtype)


def one_node(op, inputs, outputs, opset, **attributes):
    """A model, and its feeds. "ms." is ONNX Runtime's domain; None leaves an input out."""
    helper = onnx.helper
    names = ["" if x is None else f"x{k}" for k, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    domain = "com.microsoft" if op.startswith("ms.") else ""
    node = helper.make_node(op.removeprefix("ms."), names, outputs, domain=domain, **attributes)
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    results = [onnx.ValueInfoProto(name=name) for name in outputs if name]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "g", declared, results)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def case(op, *inputs, outputs="y", opset=21, **attributes):
    return pytest.param(op, inputs, outputs.split(" "), opset, attributes, id=f"{op}-{opset}")


X, VECTOR, IMAGE = floats(2, 5, 32), floats(32), floats(2, 4, 7, 9)
OTHER, SHARED, PAST = X[::-1] * 0.5, floats(2, 5, 16), floats(2, 2, 3, 8)
TABLES = np.cos(floats(16, 4)), np.sin(floats(16, 4))
MASK = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], "i4")
SCALE, ZERO = np.float32(0.02), np.uint8(120)
CACHED = {"num_heads": 4, "kv_num_heads": 2, "outputs": "y k v"}
LENGTHS = np.array([7, 7], "i4"), np.int32(8)
NODES = [
    case("Softmax", X, opset=11),
    case("Hardmax", X, opset=11),
    case("Clip", X, opset=7, min=-0.5),
    case("Slice", X, opset=9, starts=[1, -4], ends=[2**62, -1], axes=[1, 2]),
    case("Pad", X, opset=10, pads=[0, 2, 1, 0, 3, 0], mode="reflect"),
    case("Split", X, outputs="a b", opset=11, axis=1, split=[2, 3]),
    case("TopK", X, outputs="a b", opset=9, k=3),
    case("ReduceSum", X, opset=11, axes=[0, 2]),
    case("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 3.0], mode="linear"),
    case("Resize", IMAGE, np.array([1, 1, 0.5, 0.75], "f4"), opset=10),
    *(
        case(
            "Resize",
            IMAGE.clip(0),
            None,
            None,
            [2, 4, 21, 6],
            mode=mode,
            coordinate_transformation_mode=how,
        )
        for mode in ("nearest", "linear", "cubic")
        for how in ("half_pixel", "align_corners", "asymmetric")
    ),
    case(
        "Conv", IMAGE, floats(6, 2, 3, 2), floats(6), group=2, strides=[2, 3], auto_pad="SAME_LOWER"
    ),
    case(
        "ConvTranspose", IMAGE, floats(4, 3, 3, 2), group=2, strides=[2, 2], auto_pad="SAME_UPPER"
    ),
    case("AveragePool", IMAGE, kernel_shape=[2, 3], strides=[2, 4], pads=[1, 1, 1, 1], ceil_mode=1),
    case("GroupNormalization", IMAGE, floats(4), -floats(4), num_groups=2),
    case("LpNormalization", X, axis=1, p=1),
    case("Det", floats(3, 12, 12)),
    case("Einsum", X, OTHER, VECTOR, equation="...ij,...kj,j->...ki"),
    case("ScatterND", X, [[1, -1], [0, 2]], floats(2, 32), reduction="min"),
    case("GatherElements", X, codes(1, 9, 4, dtype="i8", high=5), axis=1),
    case(
        "QLinearConv",
        codes(1, 4, 6, 6),
        SCALE,
        ZERO,
        codes(3, 4, 3, 3),
        abs(floats(3)) / 99,
        ZERO,
        SCALE * 4,
        ZERO,
        codes(3, dtype="i4"),
    ),
    case("SimplifiedLayerNormalization", X, VECTOR, outputs="y inverse"),
    case("ms.SkipLayerNormalization", X, OTHER, VECTOR, -VECTOR, VECTOR, outputs="y   sum"),
    case("ms.SkipSimplifiedLayerNormalization", X, OTHER, VECTOR, -VECTOR, outputs="y   sum"),
    case(
        "ms.EmbedLayerNormalization",
        MASK * 3,
        MASK,
        floats(9, 32),
        floats(8, 32),
        floats(2, 32),
        VECTOR,
        -VECTOR,
        MASK,
        outputs="y lengths",
    ),
    case("ms.BiasGelu", X, VECTOR),
    case("ms.FastGelu", X, VECTOR),
    case("ms.QuickGelu", X),
    case("ms.FusedMatMul", X, OTHER, transB=1, alpha=0.5),
    case("ms.MatMulNBits", X, codes(6, 2, 8), abs(floats(12)), K=32, N=6, bits=4, block_size=16),
    case(
        "ms.MatMulNBits",
        X,
        codes(6, 2, 8),
        abs(floats(12)),
        codes(6),
        K=32,
        N=6,
        bits=4,
        block_size=16,
    ),
    case("ms.RotaryEmbedding", X, [3], *TABLES),
    case(
        "ms.RotaryEmbedding",
        X,
        MASK.cumsum(1),
        *TABLES,
        interleaved=1,
        num_heads=2,
        rotary_embedding_dim=8,
    ),
    case("ms.Attention", X, floats(32, 96) / 6, floats(96), MASK, num_heads=4),
    case(
        "ms.Attention",
        X,
        floats(32, 96) / 6,
        floats(96),
        MASK.sum(1, "i4"),
        None,
        floats(1, 4, 5, 5),
        num_heads=4,
    ),
    case(
        "ms.Attention",
        X,
        floats(32, 96) / 6,
        floats(96),
        None,
        floats(2, 2, 4, 3, 8),
        num_heads=4,
        unidirectional=1,
        outputs="y present",
    ),
    case("ms.MultiHeadAttention", X, OTHER, -X, floats(96), MASK, num_heads=4, scale=0.1),
    case(
        "ms.MultiHeadAttention",
        SHARED,
        -SHARED,
        SHARED,
        None,
        None,
        None,
        PAST,
        -PAST,
        num_heads=2,
        unidirectional=1,
        outputs="y k v",
    ),
    case(
        "ms.GroupQueryAttention",
        X,
        SHARED,
        -SHARED,
        None,
        None,
        LENGTHS[0] - 3,
        np.int32(5),
        local_window_size=2,
        softcap=2.0,
        **CACHED,
    ),
    case(
        "ms.GroupQueryAttention",
        floats(2, 1, 128),
        None,
        None,
        floats(2, 2, 7, 16),
        -floats(2, 2, 7, 16),
        *LENGTHS,
        np.cos(floats(16, 8)),
        np.sin(floats(16, 8)),
        do_rotary=1,
        **CACHED,
    ),
]


@pytest.mark.parametrize(("op", "inputs", "outputs", "opset", "attributes"), NODES)
def test_an_operator_agrees_with_the_runtime(tw, tmp_path, op, inputs, outputs, opset, attributes):
    model, feeds = one_node(op, inputs, outputs, opset, **attributes)
    onnx.save(model, path := tmp_path / "m.onnx")
    values = run(model, feeds)
    assert len(tw.check(values, path, feeds).results) == len(values)
    first = values[outputs[0]]
    spoiled = first * np.float32(1.001) if first.dtype.kind == "f" else first + 1
    assert not tw.compare([spoiled], path, feeds)


def test_tensors_options_and_errors(tw, tmp_path):
    model, _ = one_node("MatMul", [X, floats(32, 4)], ["y"], 21)
    for declared in model.graph.input:
        declared.type.tensor_type.elem_type = onnx.TensorProto.BFLOAT16
    onnx.save(model, path := str(tmp_path / "m.onnx"))
    a, b = torch.tensor(X).bfloat16(), torch.tensor(floats(32, 4)).bfloat16()
    verdict = tw.check(a @ b, path, a, b, accumulate=torch.float32, allow_weak=False, sample=None)
    assert (verdict.result, verdict.checked) == ("y", 40)
    wrong = tw.compare(a @ b * 2, path, {"x0": a, "x1": b})
    assert wrong.worst.actual == (a @ b * 2)[wrong.worst.index]
    with pytest.raises(ValueError, match='input "x1" is not in "inputs'):
        tw.check(a @ b, path, a)
    with pytest.raises(TypeError, match="rtol"):
        tw.check(a @ b, path, a, b, rtol=1)


def test_an_output_that_is_left_out_is_no_pass(tw, tmp_path):
    model, feeds = one_node("Split", [X], ["a", "b"], 11)
    onnx.save(model, path := tmp_path / "m.onnx")
    with pytest.raises(ValueError, match='"b" is unjudged'):
        tw.check({"a": X[:1]}, path, feeds)
    assert tw.check({"a": X[:1]}, path, feeds, allow_weak=True)


def test_the_clients_own_server_judges(tmp_path):
    model, _ = one_node("Neg", [X], ["y"], 21)
    onnx.save(model, path := tmp_path / "m.onnx")
    (tmp_path / "token").write_text("secret")
    with tensorwell.LocalServer(f"--token-file={tmp_path / 'token'}") as server:
        client = tensorwell.Client(server.address, token="secret")
        assert client.check(-X, path, X)
    with pytest.raises(ConnectionError):
        client.check(-X, path, X)
