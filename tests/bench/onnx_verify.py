"""`verify --model` on every value of a network, and of one that is ten times as deep."""

import resource
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import onnx
from onnx import helper, numpy_helper

ROWS, WIDTH, LAYERS = 128, 512, 30
MOST_TIMES = 12


def words_for(folder: Path, layers: int) -> list[str]:
    """Writes a model with external weights, and the values that NumPy gives for it."""
    rng = np.random.default_rng(0)
    values = {"x0": rng.standard_normal((ROWS, WIDTH), "f4")}
    nodes, weights = [], []
    for k in range(layers):
        x, w = values[f"x{k}"], rng.standard_normal((WIDTH, WIDTH), "f4") / WIDTH**0.5
        weights.append(numpy_helper.from_array(w, f"w{k}"))
        nodes.append(helper.make_node("MatMul", [f"x{k}", f"w{k}"], [f"h{k}"]))
        nodes.append(helper.make_node("Tanh", [f"h{k}"], [f"t{k}"]))
        nodes.append(helper.make_node("Add", [f"x{k}", f"t{k}"], [f"x{k + 1}"]))
        values |= {f"h{k}": x @ w, f"t{k}": np.tanh(x @ w), f"x{k + 1}": x + np.tanh(x @ w)}
    ends = [helper.make_tensor_value_info(f"x{k}", 1, (ROWS, WIDTH)) for k in (0, layers)]
    model = helper.make_model(helper.make_graph(nodes, "g", ends[:1], ends[1:], weights))
    path, results = folder / f"{layers}.onnx", folder / f"{layers}.npz"
    onnx.save(model, path, save_as_external_data=True, location=f"{layers}.data")
    np.savez(results, **values)
    return ["verify", str(results), f"--model={path}", f"--inputs={results}"]


def seconds_and_mib(words: list[str]) -> tuple[float, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = harness.peak_mib(words)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        (short, small), (long, large) = (
            seconds_and_mib(words_for(Path(folder), layers)) for layers in (LAYERS, 10 * LAYERS)
        )
    met = long <= MOST_TIMES * short and large <= harness.MEMORY_SLACK * small
    print(
        f"verify --model, {3 * LAYERS} nodes: {short:.2f} s, {small:.0f} MiB;"
        f" {30 * LAYERS} nodes: {long:.2f} s, {large:.0f} MiB{' MISSED' * (not met)}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
