"""Runs the Python examples of the manual, each as a file of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[3]
PAGES = [
    "README.md",
    "client/python/README.md",
    *(str(page.relative_to(REPO)) for page in sorted(REPO.glob("docs/**/*.md"))),
]
EXAMPLES = {
    f"{page}-{number}": source
    for page in PAGES
    for number, source in enumerate(
        re.findall(r"^```python\n(.*?)^```", (REPO / page).read_text(), re.M | re.S), 1
    )
}
OPTIONAL = {
    "bfloat16": "ml_dtypes",
    "mxfp4": "ml_dtypes",
    "fp8": "ml_dtypes",
    "torch": "torch",
    "dask": "dask.array",
    "onnxruntime": "onnxruntime",
}
# For each recipe of docs/inputs.md: a piece of its kernel, and that piece with a bug.
PLANTED_BUGS = [
    ("test_paged_attention", "cache[pages[pages >= 0]]", "cache[np.sort(pages[pages >= 0])]"),
    ("test_paged_attention", "gathered[: batch.lengths[b]]", "gathered[-batch.lengths[b] :]"),
    ("test_moe_routing", "outputs[experts]).sum(1)", "outputs[experts])[:, :7].sum(1)"),
    ("test_moe_routing", "(weights[..., None] *", "(weights[..., None] ** 2 *"),
    ("test_moe_routing", "(weights[..., None] *", "(weights.astype(int)[..., None] *"),
    ("test_top_8", "scores.sum(1, keepdims=True)", "scores[0].sum()"),
    ("test_top_8", "np.take_along_axis(scores, top, 1)", "scores[0, top[0]]"),
    ("test_top_8", "np.argsort(-scores)[:, :8]", "np.argsort(-scores[:, :-1])[:, :8]"),
    ("test_argmax", "scores.argmax(1)", "(scores.view('u2') >> 8).argmax(1)"),
    ("test_fft", "tensorwell.fill(signal))", "tensorwell.fill(signal).conj())"),
    ("test_fft", '.astype("complex64")', '.astype("complex64").round(3)'),
    ("test_w4a16_gemm", "[w.packed & 15, w.packed >> 4]", "[w.packed >> 4, w.packed & 15]"),
    ("test_block_scaled_fp8_gemm", "a.scales[:, k, None]", "a.scales[:, 0, None]"),
    ("test_gptq_layout", "qweight[0] & 15", "qweight[0] >> 4 & 15"),
]


def skip_without_its_libraries(source):
    for word, module in OPTIONAL.items():
        if word in source:
            pytest.importorskip(module)


@pytest.mark.parametrize(("recipe", "right", "wrong"), PLANTED_BUGS)
def test_a_recipe_catches_a_planted_bug(local, recipe, right, wrong):
    [source] = [source for source in EXAMPLES.values() if f"def {recipe}(" in source]
    skip_without_its_libraries(source)
    assert source.count(right) == 1
    names = {}
    exec(source.replace(right, wrong), names)
    with pytest.raises(AssertionError):
        names[recipe](local)


def test_every_recipe_has_a_planted_bug():
    recipes = re.findall(r"^def (test_\w+)", (REPO / "docs/inputs.md").read_text(), re.M)
    assert set(recipes) <= {recipe for recipe, *_ in PLANTED_BUGS}


@pytest.mark.parametrize("source", EXAMPLES.values(), ids=EXAMPLES.keys())
def test_example(source, server, run_pytest, tmp_path):
    skip_without_its_libraries(source)
    if "def test_" in source:
        done = run_pytest(source)
    else:
        done = subprocess.run(
            [sys.executable, "-c", source],
            cwd=tmp_path,
            env={**os.environ, "TENSORWELL_SERVER": server.address},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_failure_is_reported_as_the_manual_shows(run_pytest, tmp_path):
    pytest.importorskip("ml_dtypes")
    (tmp_path / "pytest.ini").touch()
    page = (REPO / "docs/pytest.md").read_text()
    title, commands = re.search(r"^```console\n-+( .* )-+\n([^`]*)```", page, re.M).groups()
    report = run_pytest(EXAMPLES["docs/pytest.md-1"] + "    assert False\n").stdout
    assert re.search(f"-{re.escape(title)}-+\n{re.escape(commands)}", report), report
