#!/usr/bin/env python3
"""Against a reference, `check` rejects under 0.5% of right runs and catches 85% of planted bugs.

Prints the table of docs/formulas.md, and the reason for each rejection. Needs torch, jax, onnx and
onnxruntime, and the package of client/python on PYTHONPATH.
"""

import argparse
import functools
import itertools
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from formula_cases import CASES, Case, Function, Run
from torch import Tensor

import tensorwell

MOST_REJECTED, LEAST_CAUGHT = 0.005, 0.85
DTYPES = [torch.float32, torch.float16, torch.bfloat16]
# Each from normal values.
DATA: dict[str, Callable[[Tensor], Tensor]] = {
    "normal": lambda x: x,
    "large": lambda x: 20 * x,
    "small": lambda x: x / 500,
    "offset": lambda x: x + 30,
    "outliers": lambda x: torch.where(x.abs() > 2.6, 30 * x, x),
    "constant rows": lambda x: x[..., :1].expand_as(x) if x.dim() > 1 else x[0].expand_as(x),
}
ONE_PASS = "its variance is the mean square less the squared mean, which cancel"
# Faults of the libraries' kernels, by the start of a run's label.
KNOWN_FAULTS = {
    "layer norm, ONNX Runtime, float32, offset": ONE_PASS,
    "layer norm, ONNX Runtime, float16, constant rows": ONE_PASS,
    "group norm, ONNX Runtime, float32, offset": ONE_PASS,
    "layer norm backward, JAX, float16": "the variance to the power -1.5 leaves float16's range",
    "softmax backward, JAX, float16": "the square of the row's sum overflows",
    "SwiGLU backward, JAX, float16": "exp(-x) overflows, so the sigmoid's tail is 0",
}

Results = tuple[Tensor, ...]


def as_tuple(results: Any) -> Results:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def inputs_of(name: str, dtype: torch.dtype, data: str, seed: int) -> Results:
    generator = torch.Generator().manual_seed(zlib.crc32(f"{name} {dtype} {data} {seed}".encode()))
    return CASES[name].inputs(
        lambda *shape: DATA[data](torch.randn(shape, generator=generator)).to(dtype).contiguous(),
        lambda *shape: torch.randn(shape, generator=generator).to(dtype),
    )


def in_floats(inputs: Results, dtype: torch.dtype) -> Results:
    return tuple(x.to(dtype) if x.is_floating_point() else x for x in inputs)


def our_kernel(case: Case, run: Run, inputs: Results, like: Results) -> Results:
    results = as_tuple(case.kernel(run, *in_floats(inputs, torch.float32)))
    return tuple(y.to(wanted.dtype) for y, wanted in zip(results, like, strict=True))


@functools.cache
def jitted(kernel: Function) -> Function:
    import jax

    return jax.jit(functools.partial(kernel, jax))


def in_jax(kernel: Function, inputs: Results) -> Results:
    import jax

    results = jitted(kernel)(*(jax.numpy.from_dlpack(x.contiguous()) for x in inputs))
    return tuple(map(torch.from_dlpack, as_tuple(results)))


class OnnxGraph:
    """`graph.Softmax(x, axis=0)` adds a node, and returns the name of its result."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __getattr__(self, op: str) -> Function:
        import onnx

        def name(arg: str | Tensor) -> str:
            if isinstance(arg, str):
                return arg
            array = in_floats((arg,), self.dtype)[0].numpy()
            self.constants.append(onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
            return self.constants[-1].name

        def add(*args: str | Tensor, **attributes: Any) -> str:
            result = f"y{len(self.nodes)}"
            self.nodes.append(onnx.helper.make_node(op, map(name, args), [result], **attributes))
            return result

        return add


def in_onnx_runtime(kernel: Function, inputs: Results) -> Results:
    import onnxruntime
    from onnx import helper

    feed = {f"x{k}": x.numpy() for k, x in enumerate(inputs)}
    graph, code = OnnxGraph(inputs[0].dtype), helper.np_dtype_to_tensor_dtype(feed["x0"].dtype)
    result = helper.make_tensor_value_info(kernel(graph, *feed), code, None)
    given = [helper.make_tensor_value_info(name, code, x.shape) for name, x in feed.items()]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "kernel", given, [result], graph.constants),
        opset_imports=[helper.make_opsetid("", 23)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return tuple(map(torch.from_numpy, session.run(None, feed)))


def library_runs(
    case: Case, inputs: Results, dtype: torch.dtype, libraries: Sequence[str]
) -> Iterator[tuple[str, Results, bool]]:
    """The library, its results, and whether it may round everywhere."""
    if case.library:
        yield "PyTorch", as_tuple(case.library(*inputs)), case.rounds_inside
    if case.jax and "jax" in libraries:
        yield "JAX", in_jax(case.jax, inputs), True
    if case.onnx and "onnxruntime" in libraries and dtype != torch.bfloat16:  # It lacks that.
        yield "ONNX Runtime", in_onnx_runtime(case.onnx, inputs), True


def is_close(y: Tensor, true: Tensor) -> bool:
    try:
        torch.testing.assert_close(y, true.to(y.dtype), equal_nan=True)
    except AssertionError:
        return False
    return True


def usual_objections(results: Results, plain: Results, truth: Results) -> dict[str, bool]:
    """Whether each of the usual rules rejects. `plain` is the reference in the kernel's dtype."""

    def error(y: Tensor, true: Tensor) -> float:
        return (y.double() - true.double()).abs().nan_to_num(torch.inf).max().item()

    each = list(zip(results, plain, truth, strict=True))
    return {
        "`assert_close`": not all(is_close(y, true) for y, _, true in each),
        "`allclose(1e-2)`": not all(
            torch.allclose(y.double(), true.double(), 1e-2, 1e-2) for y, _, true in each
        ),
        "twice the error of the plain reference": any(
            error(y, true) > 2 * error(baseline, true) for y, baseline, true in each
        ),
    }


@dataclass
class Score:
    client: tensorwell.Client
    right_runs: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    rounding_everywhere: int = 0
    weak: list[str] = field(default_factory=list)
    rejections: dict[str, str | None] = field(default_factory=dict)
    """Those of `check`, each with its reason if that is known."""
    wrong_runs: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By the case, the bug and the dtype, as is `missed`."""
    missed: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    caught: Counter[str] = field(default_factory=Counter)

    def add(
        self, name: str, dtype: torch.dtype, data: str, libraries: Sequence[str], seed: int = 0
    ) -> None:
        case, inputs = CASES[name], inputs_of(name, dtype, data, seed)
        plain = as_tuple(case.reference(*inputs))
        truth = as_tuple(case.reference(*in_floats(inputs, torch.float64)))
        run = Run(dtype)
        ours = our_kernel(case, run, inputs, plain)
        runs = [("PyTorch", plain, case.rounds_inside), ("our own", ours, False)]
        for library, results, may_round in [*runs, *library_runs(case, inputs, dtype, libraries)]:
            verdict = self.client.compare(results, case.reference, *inputs)
            if verdict.wrong and may_round:
                verdict = self.client.compare(
                    results, case.reference, *inputs, rounding="everywhere"
                )
                self.rounding_everywhere += bool(verdict)
            label = f"{name}, {library}, {name_of(dtype)}, {data}"
            self.right_runs[library] += 1
            self.rejected.update(
                {"`check`": verdict.wrong > 0, **usual_objections(results, plain, truth)}
            )
            if verdict.wrong:
                reasons = (why for start, why in KNOWN_FAULTS.items() if label.startswith(start))
                self.rejections[label] = next(reasons, None)
            elif not verdict:
                self.weak.append(label)

        for bug in run.bugs_met:
            results = our_kernel(case, Run(dtype, bug), inputs, plain)
            if all(torch.equal(a.double(), b.double()) for a, b in zip(results, ours, strict=True)):
                continue  # On this data the bug changes no bit.
            is_caught = self.client.compare(results, case.reference, *inputs).wrong > 0
            self.wrong_runs[name, bug, name_of(dtype)] += 1
            self.missed[name, bug, name_of(dtype)] += not is_caught
            self.caught.update({"`check`": is_caught, **usual_objections(results, plain, truth)})

    def holds(self) -> bool:
        return (
            self.rejected["`check`"] < MOST_REJECTED * self.right_runs.total()
            and all(self.rejections.values())
            and self.caught["`check`"] >= LEAST_CAUGHT * self.wrong_runs.total()
        )

    def __str__(self) -> str:
        right, wrong = self.right_runs.total(), self.wrong_runs.total()
        hidden = [key for key, count in self.wrong_runs.items() if self.missed[key] == count]
        lines = [
            f"| | Right runs rejected, of {right:,} | Wrong runs caught, of {wrong:,} |",
            "|---|---|---|",
            *(f"| {k} | {n:,} | {self.caught[k] / wrong:.1%} |" for k, n in self.rejected.items()),
            f"\nRight runs: {dict(self.right_runs)}",
            f"Of those, {self.rounding_everywhere} pass only with rounding everywhere.",
            *(f"Rejected: {run}: {why or 'UNEXPLAINED'}" for run, why in self.rejections.items()),
            *(f"Weak: {run}" for run in self.weak),
            f"\n{len(hidden)} of {len(self.wrong_runs)} pairs of bug and dtype show on no data:",
            *(", ".join(key) for key in hidden),
        ]
        return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", nargs="*", default=["jax", "onnxruntime"])
    parser.add_argument("--seed", type=int, default=0)
    options, score = parser.parse_args(), Score(tensorwell.Client.in_process())
    for name, dtype, data in itertools.product(CASES, DTYPES, DATA):
        score.add(name, dtype, data, options.libraries, options.seed)
    print(score)
    return 0 if score.holds() else 1


if __name__ == "__main__":
    sys.exit(main())
