"""The product's quantised plans against the reference's."""

import json

import pytest

from .programs import cli
from .quantized import SCHEMES, plan
from .test_reference import digest_of


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("shape", "std", "name"), [([2, 130], 0.02, "w"), ([3, 2, 34], 1, "")])
def test_plan(tmp_path, scheme, shape, std, name):
    manifest = tmp_path / "plan.json"
    words = [f"--scheme={scheme}", f"--shape={shape}", f"--std={std}", "--seed=7", f"--name={name}"]
    done = cli("quantized", *words, "--manifest", manifest, "-o", tmp_path / "w.safetensors")
    assert done.returncode == 0, done.stderr
    expected = plan(scheme, shape, std, 7, name)
    tensors = json.loads(manifest.read_text())["tensors"]
    assert {tensor["name"]: tensor["sha256"] for tensor in tensors} == {
        part: digest_of(spec) for part, spec in expected.items()
    }
