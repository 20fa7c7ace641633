"""Files that releases wrote still open. Never change one under stored/; add a folder."""

from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
RANGE = ["range", "--low=-1", "--high=2", "--shape=2,3", "--name=w"]


def relative(path):
    return str(path.relative_to(STORED))


@pytest.mark.parametrize("file", sorted(STORED.glob("*/w.*")), ids=relative)
def test_a_tensor_file(cli, file):
    assert cli.text("verify", file, *RANGE) == "1 tensor matches\n"


@pytest.mark.parametrize("manifest", sorted(STORED.glob("*/*.manifest.json")), ids=relative)
def test_a_pinned_manifest(cli, manifest):
    tensors = str(manifest).replace(".manifest.json", ".safetensors")
    assert cli.text("verify", tensors, "--manifest", manifest) == "5 tensors match\n"
    # This checks each digest.
    cli.ok("make", manifest, "-o", "again.npz")
