"""Output appears whole or not at all, and progress only on a terminal."""

import os
import pty
import resource
import signal
import time
from pathlib import Path

import pytest

# More than any test waits for, and slow enough not to fill a disk meanwhile.
ENDLESS = ["fill", "normal", "--shape=1e10", "--format=csv"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_the_old_file(cli, tmp_path, number):
    Path("w.csv").write_text("old")
    client = cli.start(
        *ENDLESS, "-o", "w.csv", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    )
    while len(list(tmp_path.iterdir())) < 2:
        assert client.poll() is None
        time.sleep(0.01)
    client.send_signal(number)
    assert client.wait() == -number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_ends_the_program_quietly(cli):
    client = cli.start(*ENDLESS)
    client.stdout.read(1)
    client.stdout.close()
    assert client.wait() == -signal.SIGPIPE and not client.stderr.read()


def test_a_full_disk_is_a_failure_that_leaves_nothing(cli, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    words = ["fill", "normal", "--shape=1e6", "-o", "w.npy"]
    assert "w.npy" in cli.fails(1, *words, preexec_fn=limit_files)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("line", ["fill normal", "describe normal", "info", "--help"])
def test_a_full_standard_output_is_a_failure(cli, line):
    with open("/dev/full", "wb") as full:
        assert "No space left" in cli.fails(1, *line.split(), stdout=full)


def test_a_timeout_leaves_nothing(cli, tmp_path):
    assert "timeout" in cli.fails(1, *ENDLESS, "-o", "w.csv", "--timeout=0.3")
    assert not list(tmp_path.iterdir())


def test_progress_is_drawn_on_a_terminal_and_wiped(cli):
    screen, terminal = pty.openpty()
    client = cli.start("fill", "normal", "--shape=1e6", "--format=raw", stderr=terminal)
    os.close(terminal)
    client.stdout.read(1)
    time.sleep(0.6)
    client.communicate()
    drawn = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert "█" in drawn and "% of 3.8 MiB" in drawn and drawn.endswith("\r\x1b[K")
