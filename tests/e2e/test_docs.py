"""The manual's links resolve, its tables are current, and its commands print what is shown.

Each block runs in an empty folder. An `sh` block is a script that must succeed. A `console` block
is a transcript: `$ ` starts a command, indented lines continue it, and the rest is its output.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
}
DEFAULT_ADDRESS = "localhost:50051"
# A command goes on after a backslash, and inside single quotes.
STEP = re.compile(r"^\$ ((?:\\\n|'[^']*'|[^'\n])*)\n((?:(?!\$ ).*\n)*)", re.M)


def blocks(language):
    return {
        f"{page}-{number}": block
        for page, text in PAGES.items()
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))
    }


def is_transcript(steps):
    """Other console blocks show how to install, to deploy, or to serve on a fixed port."""
    return any(shown or command.startswith("grpcurl ") for command, shown in steps) and not any(
        command.startswith("tensorwell-server ") for command, _ in steps
    )


SCRIPTS = blocks("sh")
TRANSCRIPTS = {
    name: steps
    for name, block in blocks("console").items()
    if is_transcript(steps := STEP.findall(block))
}


def bash(script):
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
    )


def json_values(text):
    """The values of a run of JSON texts, so that their layout plays no part."""
    values = []
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_script_succeeds(script):
    done = bash(script)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("steps", TRANSCRIPTS.values(), ids=TRANSCRIPTS)
def test_transcript_prints_what_it_shows(steps, server):
    for command, shown in steps:
        is_grpcurl = command.startswith("grpcurl ")
        if is_grpcurl and not shutil.which("grpcurl"):
            pytest.skip("needs grpcurl")
        done = bash(command.replace(DEFAULT_ADDRESS, server.address))
        if is_grpcurl or not shown:
            assert done.returncode == 0, done.stdout
        if shown:
            read = json_values if is_grpcurl else str
            assert read(done.stdout) == read(shown), command


def test_the_server_prints_and_logs_what_is_shown(cli, server):
    def steady(line):
        """Without the digits of the time, the duration and the port."""
        return re.sub(r'^\S+|ms=\S+|peer="\S+"', lambda part: re.sub(r"\d+", "0", part[0]), line)

    page = PAGES["docs/operations.md"]
    assert "\nlistening on 0.0.0.0:50051\n" in page  # The `server` fixture waits for this form.
    cli.ok("fill", "normal", "--shape=2,2", "--server", server.address)
    server.process.terminate()
    server.process.wait()
    shown = re.search(r'^.* method="Fill" .*$', page, re.M)[0]
    assert steady(shown) in map(steady, server.log.read_text().splitlines())


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def anchors(text):
    """Those of the headings, as GitHub makes them: a repeated one gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.*)", prose(text), re.M)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {
        f"{name}-{repeats}" if (repeats := names[:place].count(name)) else name
        for place, name in enumerate(names)
    }


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(PAGES[page]))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path.read_text()), path


@pytest.mark.parametrize("folder", ["docs", "docs/spec"])
def test_the_index_lists_every_page(folder):
    index = f"{folder}/README.md"
    listed = {path for path, _ in links(index)}
    assert listed >= set(ROOT.glob(f"{folder}/*.md")) - {ROOT / index}


def test_the_manual_stays_short():
    """Past this, cut repetition, or move what only an implementer needs to docs/spec/."""
    assert sum(page.stat().st_size for page in ROOT.glob("docs/*.md")) <= 150_000


def test_generated_tables_are_current(cli):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/update_docs.py", "--check"],
        env={**os.environ, "TENSORWELL_BIN": str(cli.program.parent)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
