""".ci/check_skips.py, on the reports of this Python's pytest."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / ".ci/check_skips.py"
PASSES = "def test_a(): pass"
SKIPS_TEST = "import pytest\ndef test_a(): pytest.skip('needs x')"
SKIPS_MODULE = "import pytest\npytest.skip('needs x', allow_module_level=True)"
CPP_PASSES = '<testcase classname="S" name="A" status="run" result="completed"/>'
CPP_SKIPS = """<testcase classname="S" name="A" status="run" result="skipped">
<skipped message="a_test.cc:2&#x0A;needs y"/></testcase>"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    written = {}
    for source in (PASSES, SKIPS_TEST, SKIPS_MODULE):
        folder = tmp_path_factory.mktemp("run")
        (folder / "test_m.py").write_text(source)
        subprocess.run([sys.executable, "-m", "pytest", "--junitxml=report.xml"], cwd=folder)
        written[source] = (folder / "report.xml").read_text()
    return written


@pytest.mark.parametrize(
    ("allowed", "cpp", "debian", "conda", "complaint"),
    [
        ("", CPP_PASSES, PASSES, PASSES, None),
        ("", "<testsuites/>", PASSES, PASSES, "cpp: no test is reported"),
        ("", CPP_SKIPS, PASSES, PASSES, "S.A was skipped (needs y), for a reason that is not"),
        ("cpp.nowhere = ['needs y']", CPP_SKIPS, PASSES, PASSES, None),
        ("", CPP_PASSES, SKIPS_TEST, PASSES, "test_m.test_a was skipped (needs x), for a"),
        ("debian.elsewhere = ['needs x']", CPP_PASSES, SKIPS_TEST, PASSES, None),
        ("debian.elsewhere = ['needs x']", CPP_PASSES, SKIPS_MODULE, PASSES, None),
        ("debian.elsewhere = ['needs *']", CPP_PASSES, SKIPS_MODULE, SKIPS_TEST, "nowhere else"),
        ("debian.elsewhere = ['needs *']", CPP_PASSES, PASSES, SKIPS_MODULE, "conda: test_m was"),
    ],
)
def test_only_listed_skips_pass(tmp_path, reports, allowed, cpp, debian, conda, complaint):
    (tmp_path / "allowed.toml").write_text(allowed)
    for run, report in {"cpp": cpp, "debian": reports[debian], "conda": reports[conda]}.items():
        (tmp_path / run).mkdir()
        (tmp_path / run / "report.xml").write_text(report)
    command = [sys.executable, SCRIPT, tmp_path / "allowed.toml", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(complaint), done.stderr
    assert (complaint or "") in done.stderr
