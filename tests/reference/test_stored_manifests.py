"""The digests in the manifests that releases wrote are those that the reference gives."""

import json

import pytest

from .programs import REPO
from .test_reference import digest_of

MANIFESTS = sorted(REPO.glob("tests/e2e/stored/*/*.manifest.json"))


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_digests(manifest):
    for tensor in json.loads(manifest.read_text())["tensors"]:
        assert tensor["sha256"] == digest_of(tensor["spec"]), tensor["name"]
