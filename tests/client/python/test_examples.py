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
}


@pytest.mark.parametrize("source", EXAMPLES.values(), ids=EXAMPLES.keys())
def test_example(source, server, run_pytest, tmp_path):
    for word, module in OPTIONAL.items():
        if word in source:
            pytest.importorskip(module)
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
    page = (REPO / "docs/guide/pytest.md").read_text()
    title, commands = re.search(r"^```console\n-+( .* )-+\n([^`]*)```", page, re.M).groups()
    report = run_pytest(EXAMPLES["docs/guide/pytest.md-1"] + "    assert False\n").stdout
    assert re.search(f"-{re.escape(title)}-+\n{re.escape(commands)}", report), report
