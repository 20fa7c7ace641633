#!/usr/bin/env python3
"""ONNX models still work in ONNX Runtime after `reinit`, on the tensors of `inputs`.

    onnx_models.py [test-data [FOLDER] | exports [FOLDER]]

test-data: each model of ONNX's test data that runs as shipped still loads with new weights,
realistic or plain. It then runs on our inputs, or they are refused with the rule to add. Needs
onnx, onnxruntime and Debian's libonnx-testdata, or its FOLDER.

exports: exported and quantised models give finite, varied outputs that depend on the input, and
none of their weights survives. Also needs torch, transformers and onnxscript. The exports are kept
in FOLDER, if one is given.
"""

import argparse
import logging
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

TENSORWELL = Path(os.environ.get("TENSORWELL_BIN", "build/bin")) / "tensorwell"
RUNS = "runs on our inputs"


def load(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def read_input(path: Path, kind: str) -> Any:
    if kind.startswith("seq"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if kind.startswith("optional"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def run(session: Any, data: Path) -> None:
    feeds = {
        value.name: read_input(data / f"input_{i}.pb", value.type)
        for i, value in enumerate(session.get_inputs())
    }
    session.run(None, feeds)


def try_our_inputs(session: Any, model: Path, data: Path) -> str:
    command: list[Any] = [TENSORWELL, "inputs", model, "--dim=*=2", "-o", data]
    made = subprocess.run(command, capture_output=True, text=True)
    if made.returncode == 2 and "--rule" in made.stderr:
        return "asks for a rule: an input " + re.split('input ".*?" |[,;]', made.stderr)[1]
    assert made.returncode == 0, made.stderr
    try:
        run(session, data)
    except Exception as error:
        return f"failed: {str(error).splitlines()[0][-160:]}"
    return RUNS


def tensorwell(*words: Any) -> str:
    """Returns what it wrote to standard error."""
    done = subprocess.run([TENSORWELL, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def runs_as_shipped(model: Path) -> bool:
    try:
        run(load(model), model.with_name("test_data_set_0"))
    except Exception:
        return False
    return True


def check_test_data(root: Path) -> None:
    models = sorted(root.glob("*/*/model.onnx"))
    usable = list(filter(runs_as_shipped, models))
    assert usable, f"ONNX Runtime runs no model under {root}"
    print(f"{len(usable)} of {len(models)} models run as shipped")
    for weights in ["--all=normal", "--preset=realistic"]:
        outcomes = defaultdict(list)
        for shipped in usable:
            with tempfile.TemporaryDirectory() as folder:
                model, data = Path(folder, "model.onnx"), Path(folder, "test_data_set_0")
                tensorwell("reinit", shipped, weights, "-o", model)
                outcome = try_our_inputs(load(model), model, data)
            outcomes[outcome].append(shipped.parent.name)
        print(f"All of those load after reinit {weights}")
        for outcome, names in sorted(outcomes.items(), key=lambda item: -len(item[1])):
            print(f"{len(names):5} {outcome}", *([] if outcome == RUNS else [f"({names[0]})"]))
        assert not any(outcome.startswith("failed") for outcome in outcomes)


def surviving_weights(old: Path, new: Path) -> list[str]:
    """The varied initializers of 32 elements or more that still resemble what they were."""
    pairs = zip(onnx.load(old).graph.initializer, onnx.load(new).graph.initializer, strict=True)
    names = []
    for pair in pairs:
        before, after = (numpy_helper.to_array(each).astype(float).ravel() for each in pair)
        if before.size < 32 or before.std() == 0 or after.std() == 0:
            continue
        # Unrelated tensors have a correlation of deviation 1 / sqrt(size).
        if abs(np.corrcoef(before, after)[0, 1]) > 5 / np.sqrt(before.size):
            names.append(pair[0].name)
    return names


def check_export(source: Path, folder: Path) -> bool:
    model, data = folder / "new.onnx", folder / "inputs.npz"
    told = tensorwell("reinit", source, "-o", model)
    session = load(model)

    def output(*flags: str) -> Any:
        tensorwell("inputs", model, "-o", data, *flags)
        return session.run(None, dict(np.load(data)))[0]

    first, second = output("--dim=*=4"), output("--dim=*=4", "--seed=1")
    change = (first - second).std() / first.std()
    survivors = surviving_weights(source, model)
    good = 0.05 < first.std() < 5 and change > 0.01 and not survivors
    line = f"{source.stem:20} std {first.std():5.2f}, of which the input moves {change:4.2f}"
    if any(value.name.startswith("past") for value in session.get_inputs()):
        step = output()
        tokens = len(set(output("--shape=input_ids=64,1").argmax(-1).ravel()))
        good &= step.shape[:2] == (1, 1) and np.isfinite(step).all() and tokens > 32
        line += f"; {tokens} distinct tokens from 64 decode steps"
    print(line, *([] if good else ["FAILED", survivors, told]))
    return bool(good)


def check_exports(kept: Path | None) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    logging.disable(logging.WARNING)
    import onnx_exports

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = [check_export(model, folder) for model in onnx_exports.models(kept or folder)]
    assert all(results), f"{results.count(False)} of {len(results)} models failed"
    print(f"All {len(results)} exported models pass")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["test-data", "exports"])
    parser.add_argument("folder", nargs="?", type=Path)
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    if arguments.part != "exports":
        check_test_data(arguments.folder or Path("/usr/share/libonnx-testdata/data"))
    if arguments.part != "test-data":
        check_exports(arguments.folder)


if __name__ == "__main__":
    main()
