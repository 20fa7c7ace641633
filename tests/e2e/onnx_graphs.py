"""Shared by the tests on ONNX models: small graphs, and runs of them."""

import numpy as np
import pytest
from model_files import succeed

helper = pytest.importorskip("onnx.helper")
numpy_helper = pytest.importorskip("onnx.numpy_helper")
onnx = pytest.importorskip("onnx")

FLOAT, UINT8, INT8, INT32, INT64, BOOL = 1, 2, 3, 6, 7, 9
MICROSOFT = "com.microsoft"


def node(op_type, inputs, outputs="y", **attributes):
    """Names are separated by one space, so two stand around an omitted input."""
    return helper.make_node(
        op_type, inputs.split(" ") if inputs else [], outputs.split(" "), **attributes
    )


def learned(*shape, dtype="f4"):
    rng = np.random.default_rng(shape)
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(0, 100, shape).astype(dtype)


class Graph:
    """A model in a folder, whose output is the float `y`."""

    def __init__(self, cli, folder):
        self.cli, self.path, self.told = cli, folder / "m.onnx", ""

    def save(self, nodes, inputs, weights=None, functions=(), opset=17, **options):
        """`inputs` maps a name to a dtype and a shape, `weights` a name to an array."""
        value = helper.make_tensor_value_info
        tensors = [
            each
            if isinstance(each, onnx.TensorProto)
            else numpy_helper.from_array(np.asarray(each), name)
            for name, each in (weights or {}).items()
        ]
        declared = [value(name, *rest) for name, rest in inputs.items()]
        graph = helper.make_graph(nodes, "g", declared, [value("y", FLOAT, None)], tensors)
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
        opsets.append(helper.make_opsetid("ai.onnx.ml", 3))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        model.functions.extend(functions)
        onnx.save(model, str(self.path), **options)
        return self

    def reinit(self, *flags):
        """Replaces the model, and gives its initializers of NumPy's own dtypes."""
        command = ["reinit", self.path, "-o", self.path, *flags]
        self.told = succeed(self.cli, *command).stderr
        tensors = onnx.load(str(self.path)).graph.initializer
        return {each.name: numpy_helper.to_array(each) for each in tensors if each.data_type < 16}

    def inputs(self, *flags):
        path = self.path.with_name("in.npz")
        command = ["inputs", self.path, "-o", path, *flags]
        self.told = succeed(self.cli, *command).stderr
        return dict(np.load(path))

    def asks(self, *flags):
        """Why `inputs` refuses."""
        return self.cli.refuses("inputs", self.path, "--dry-run", *flags)

    def run(self, feeds):
        runtime = pytest.importorskip("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        return runtime.InferenceSession(str(self.path), options).run(None, feeds)[0]
