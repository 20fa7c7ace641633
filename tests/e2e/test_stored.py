"""Files that releases wrote still open. Never change one under stored/; add a folder.

In the folder of a release, `w.*` holds RANGE, and `dtypes/DTYPE.*` holds that dtype's ELEMENTS.
`NAME.manifest.json` is pinned, and describes the other file or folder called `NAME`.
"""

import base64
import json
import struct
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
RANGE = ["range", "--low=-1", "--high=2", "--shape=2,3", "--name=w"]
MANIFESTS = sorted(STORED.glob("*/*.manifest.json"))
NUMBERS = [-1.5, -0.0, 0.1, 3e10, float("inf"), 2.0**-20]
# The raw bytes of a tensor of shape [2, 3].
ELEMENTS = {
    "int4": bytes([0x8, 0xF, 0, 1, 7, 3]),  # -8, -1, 0, 1, 7, 3
    "uint4": bytes([0, 1, 8, 15, 7, 3]),
    "float4_e2m1fn": bytes([0xF, 0x8, 0, 1, 7, 3]),  # -6, -0, 0, 0.5, 6, 1.5
    "float8_e4m3fnuz": bytes([0xFF, 0x80, 0, 1, 0x7F, 0x40]),  # -240, NaN, 0, 2^-10, 240, 1
    "float8_e5m2fnuz": bytes([0xFF, 0x80, 0, 1, 0x7F, 0x40]),  # -57344, NaN, 0, 2^-17, 57344, 1
    "float8_e8m0fnu": bytes([0, 0xFF, 1, 126, 254, 127]),  # 2^-127, NaN, 2^-126, 0.5, 2^127, 1
    "complex64": struct.pack("<12f", *NUMBERS, *range(6)),
    "complex128": struct.pack("<12d", *NUMBERS, *range(6)),
}
# The requests whose plans 0.2/SCHEME.manifest.json hold.
QUANTIZED = {
    "mxfp4": ["--shape=2,34", "--tiled-scales"],
    "mxfp8": ["--shape=2,34"],
    "nvfp4": ["--shape=2,18"],
    "fp8-block": ["--shape=130,2"],
    "fp8-group": ["--shape=130"],
    "int8-row": ["--shape=3,4"],
    "int4-group": ["--shape=130"],
}


def relative(path):
    return str(path.relative_to(STORED))


def read(manifest):
    return json.loads(Path(manifest).read_text())


def described_by(manifest):
    name = manifest.name.removesuffix(".manifest.json")
    (path,) = [path for path in manifest.parent.iterdir() if path.stem == name]
    return path


@pytest.mark.parametrize("file", sorted(STORED.glob("*/w.*")), ids=relative)
def test_a_tensor_file(cli, file):
    assert cli.text("verify", file, *RANGE) == "1 tensor matches\n"


@pytest.mark.parametrize("file", sorted(STORED.glob("*/dtypes/*")), ids=relative)
def test_a_dtype(cli, file):
    data = base64.b64encode(ELEMENTS[file.stem]).decode()
    tensor = {"shape": [2, 3], "dtype": file.stem.upper(), "data": data}
    spec = {"name": "w", "rearrange": {"of": {"tensor": tensor}}}
    assert cli.text("verify", file, "--spec", json.dumps(spec)) == "1 tensor matches\n"


@pytest.mark.parametrize("manifest", MANIFESTS, ids=relative)
def test_a_pinned_manifest(cli, manifest):
    stored, count = described_by(manifest), len(read(manifest)["tensors"])
    again = "again" + stored.suffix
    # This checks each digest.
    cli.ok("make", manifest, "-o", again)
    for tensors in stored, again:
        assert cli.text("verify", tensors, "--manifest", manifest) == f"{count} tensors match\n"


@pytest.mark.parametrize(
    "manifest", [path for path in MANIFESTS if "gguf_metadata" in read(path)], ids=relative
)
def test_the_metadata_and_block_types_of_a_gguf_model(cli, manifest):
    def header_in(path):
        content = read(path)
        return content["gguf_metadata"], [
            (tensor["name"], tensor.get("block_type"), tensor.get("shard"))
            for tensor in content["tensors"]
        ]

    stored = described_by(manifest)
    again = "again" + stored.suffix
    cli.ok("make", manifest, "-o", again)
    for model in stored, again:
        cli.ok("reinit", model, "--preset=realistic", "--manifest=found.json")
        assert header_in("found.json") == header_in(manifest)


@pytest.mark.parametrize("scheme", QUANTIZED)
def test_a_quantised_plan_keeps_its_specs(cli, scheme):
    request = [f"--scheme={scheme}", *QUANTIZED[scheme], "--std=0.02", "--seed=7", "--name=w"]
    cli.ok("quantized", *request, "--manifest=again.json", "-o", "again.safetensors")
    assert read("again.json")["tensors"] == read(STORED / f"0.2/{scheme}.manifest.json")["tensors"]
