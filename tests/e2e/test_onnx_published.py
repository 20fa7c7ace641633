"""`verify --model` on the node cases that ONNX publishes."""

import re
from pathlib import Path

import pytest

onnx = pytest.importorskip("onnx")

DEBIAN = Path("/usr/share/libonnx-testdata/data/node")

# The published results that fail, and why each is loose.
LOOSE = {
    **{
        f"{window}window{kind}_expanded": "it was computed with 3.1415 for pi"
        for window in ("blackman", "hamming", "hann")
        for kind in ("", "_symmetric")
    },
    "cast_FLOAT_to_BFLOAT16": "it truncates, where the specification rounds to nearest",
    "castlike_FLOAT_to_BFLOAT16": "the same",
    "castlike_FLOAT_to_BFLOAT16_expanded": "the same",
    **{
        f"resize_downsample_scales_{mode}_align_corners": "the corners are not aligned, since it "
        "takes the length of the result before that is rounded down; ONNX Runtime differs too"
        for mode in ("linear", "cubic")
    },
}
# Operators that are newer than Debian's cases, or have changed since.
NEWER = [
    "attention_4d",
    "bitwise_",
    "cast_FLOAT_to_",
    "dequantizelinear_",
    "gelu_",
    "group_normalization_",
    "mish",
    "quantizelinear_",
    "reduce_l2_",
    "resize_upsample_",
    "rms_normalization_2d",
    "rotary_embedding",
    "split_",
    "swish",
    "tensorscatter",
    "wrap_pad",
]


def outcomes(cli, cases):
    """The cases that pass, and those that fail. Any other must be refused by an operator's name."""
    passed, failed = set(), set()
    for case in cases:
        done = cli.run("verify", case / "test_data_set_0", "--model", case / "model.onnx")
        if done.returncode == 2:
            named = re.search(rb"node .* \((\w+)\): ", done.stderr)
            assert named and named[1] in (case / "model.onnx").read_bytes(), done.stderr
        else:
            assert done.stdout, done.stderr
            (failed if done.returncode else passed).add(case.name.removeprefix("test_"))
    return passed, failed


def test_debians_cases_pass_or_are_refused_by_name(cli):
    cases = list(DEBIAN.iterdir())
    passed, failed = outcomes(cli, cases)
    assert len(cases) == 932
    assert failed == LOOSE.keys()
    assert len(passed) >= 796


def test_cases_of_the_newest_opsets_pass(cli):
    pytest.importorskip("onnx.reference")  # Debian's ONNX has neither it nor these cases.
    folder = Path(onnx.__file__).parent / "backend/test/data/node"
    cases = [case for start in NEWER for case in folder.glob(f"test_{start}*")]
    passed, failed = outcomes(cli, cases)
    assert not failed
    assert all(any(name.startswith(start) for name in passed) for start in NEWER)
    assert len(passed) >= 0.9 * len(cases)
