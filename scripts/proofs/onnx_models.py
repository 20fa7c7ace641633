#!/usr/bin/env python3
"""Each model of ONNX's test data that ONNX Runtime runs as shipped still loads after `reinit`.

Also reports how many run on `tensorwell inputs`, and why the others do not. Needs onnx, onnxruntime
and Debian's libonnx-testdata, or its folder as the first argument.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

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
    if made.returncode == 2 and "is not a tensor of a dtype" in made.stderr:
        return "refused: an input is a sequence, an optional or a string"
    assert made.returncode == 0, made.stderr
    try:
        run(session, data)
    except Exception as error:
        if setting := re.search(r"is a setting of (\w+)", made.stderr):
            return f"warned: an input is a setting of {setting[1]} and needs a rule"
        return f"failed: {str(error).splitlines()[0][-160:]}"
    return RUNS


def main() -> None:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/libonnx-testdata/data")
    models = sorted(root.glob("*/*/model.onnx"))
    onnxruntime.set_default_logger_severity(4)
    outcomes = defaultdict(list)
    for shipped in models:
        try:
            run(load(shipped), shipped.with_name("test_data_set_0"))
        except Exception:
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.onnx")
            command: list[Any] = [TENSORWELL, "reinit", shipped, "--all=normal", "-o", model]
            made = subprocess.run(command, capture_output=True, text=True)
            assert made.returncode == 0, made.stderr
            outcome = try_our_inputs(load(model), model, model.with_name("test_data_set_0"))
        outcomes[outcome].append(shipped.parent.name)

    usable = sum(map(len, outcomes.values()))
    assert usable > 0, f"ONNX Runtime runs no model under {root}"
    print(f"{usable} of {len(models)} models run as shipped, and all of those load after reinit")
    for outcome, names in sorted(outcomes.items(), key=lambda item: -len(item[1])):
        print(f"{len(names):5} {outcome}", *([] if outcome == RUNS else [f"({names[0]})"]))


if __name__ == "__main__":
    main()
