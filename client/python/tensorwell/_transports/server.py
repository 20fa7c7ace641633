"""A server of one's own."""

from __future__ import annotations

import os
import subprocess
import tempfile
from contextlib import ExitStack

from .._base.text import printable
from . import programs, settings

_READY = "listening on "

# Of the variables that the server reads, only those that do not say where or whom it serves.
_INHERITED = ("TENSORWELL_MAX_", "TENSORWELL_SIMD", "TENSORWELL_THREADS")


class LocalServer:
    """Runs `tensorwell-server` on a free loopback port until `stop`, or until this process ends.

    The program is the one bundled with this package, or else the one on PATH.
    """

    address: str
    """HOST:PORT, to pass to `Client`."""

    def __init__(self, *flags: str) -> None:
        """Starts the server with extra `flags`, such as "--threads=2", and waits for it."""
        settings.warn_of_unknown_variables()
        listen = [] if any(f.startswith("--listen") for f in flags) else ["--listen=127.0.0.1:0"]
        command = [programs.find("tensorwell-server"), *listen, *flags]
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(settings.PREFIX) or name.startswith(_INHERITED)
        }
        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            # In a session of its own, it outlives a Ctrl-C that only interrupts one call.
            self._process = stack.enter_context(
                subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    start_new_session=True,
                )
            )
            # It keeps no state, and a graceful stop would wait for idle clients.
            stack.callback(self._process.kill)
            _watch(self._process.pid, stack)
            assert self._process.stdout is not None
            line = self._process.stdout.readline()
            if not line.startswith(_READY):
                log.seek(0)
                cause = f"{command[0]} did not start: {line}{log.read().strip()}"
                raise RuntimeError(printable(cause))
            self.address = line.removeprefix(_READY).strip()
            self._cleanup = stack.pop_all()

    def stop(self) -> None:
        """Ends the server at once, with any calls that it is serving."""
        self._cleanup.close()

    def __enter__(self) -> LocalServer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _watch(pid: int, stack: ExitStack) -> None:
    """Until `stack` closes, has `pid` killed if this process dies, as one under test well may."""
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; kill -KILL "$0"', str(pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    stack.enter_context(watcher)
    stack.callback(watcher.kill)
