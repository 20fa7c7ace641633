"""Fixtures that drive the built programs, which lie in $TENSORWELL_BIN or build/bin."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TENSORWELL_BIN", ROOT / "build/bin")).resolve()
TIMEOUT = 120


class Cli:
    """Runs `tensorwell`. Keywords go to subprocess, except that `env` adds to the environment."""

    program = BIN / "tensorwell"

    def __init__(self):
        self.started = []

    def run(self, *words, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(
            [self.program, *map(str, words)],
            stderr=subprocess.PIPE,
            env={**os.environ, **(env or {})},
            timeout=TIMEOUT,
            **options,
        )

    def ok(self, *words, **options):
        """The standard output of a run that succeeds."""
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def text(self, *words, **options):
        return self.ok(*words, **options).decode()

    def array(self, *words, **options):
        """The tensor that a command writes."""
        self.ok(*words, "-o", "result.npy", **options)
        return np.load("result.npy")

    def fails(self, status, *words, **options):
        """The message of a run that ends with `status` and prints nothing else."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stdout or b"") == (status, b""), done.stderr.decode()
        return done.stderr.decode()

    def refuses(self, *words, **options):
        return self.fails(2, *words, **options)

    def start(self, *words, **options):
        """A run in the background, which ends with the test at the latest."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(subprocess.Popen([self.program, *map(str, words)], **pipes | options))
        return self.started[-1]


@dataclass
class Server:
    address: str
    process: subprocess.Popen
    log: Path

    def kill(self):
        end(self.process)


def end(process):
    with process:
        process.kill()


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with the programs on PATH and none of their settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith("TENSORWELL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def cli():
    runner = Cli()
    yield runner
    for process in runner.started:
        end(process)


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts `tensorwell-server` with the given flags, by default on a free loopback port."""
    processes = []

    def start(*flags, listen="127.0.0.1:0"):
        log = tmp_path_factory.mktemp("server") / "log"
        command = [BIN / "tensorwell-server", f"--listen={listen}", *map(str, flags)]
        with log.open("w") as stderr:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        processes.append(process)
        line = process.stdout.readline()
        assert line.startswith("listening on "), log.read_text()
        return Server(line.split()[-1], process, log)

    yield start
    for process in processes:
        end(process)


@pytest.fixture
def server(start_server):
    return start_server()
