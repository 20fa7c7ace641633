"""Runs a Dockerfile's steps with chroot, and then its server. scripts/proofs/image.sh calls it.

usage: dockerfile.py CONTEXT BASE_ROOT CLIENT_SCRIPT

It knows only the instructions that our Dockerfile uses, and refuses others. Standard output is
the client script's alone.
"""

import ctypes
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

CLONE_NEWNET = 0x40000000
HEALTHY_WITHIN_SECONDS = 10


@dataclass
class Stage:
    root: Path
    workdir: str = "/"
    user: str = "0:0"
    environment: dict[str, str] = field(
        default_factory=lambda: {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root"}
    )
    port: int = 0
    health_check: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)

    def path(self, inside: str) -> Path:
        return self.root / PurePosixPath(self.workdir, inside).relative_to("/")

    def enter(self, command: list[str], **extra: str) -> list[str]:
        """The command line that runs `command` as the stage would."""
        variables = [f"{name}={value}" for name, value in (self.environment | extra).items()]
        chroot = ["chroot", f"--userspec={self.user}", str(self.root)]
        return [*chroot, "env", "-i", "-C", self.workdir, *variables, *command]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout[-4000:]}\nFAILED: {shlex.join(map(str, command))}")


def instructions(dockerfile: Path) -> Iterator[tuple[str, str]]:
    lines = [line for line in dockerfile.read_text().splitlines() if not line.startswith("#")]
    for line in filter(str.strip, "\n".join(lines).replace("\\\n", "").splitlines()):
        keyword, arguments = line.split(maxsplit=1)
        yield keyword, arguments


def copy_context(context: Path, copy: Path) -> None:
    """Copies what .dockerignore leaves."""
    patterns = (context / ".dockerignore").read_text().split()
    ignored = {path for pattern in patterns for path in context.glob(pattern)}
    shutil.copytree(
        context, copy, ignore=lambda folder, names: [n for n in names if Path(folder, n) in ignored]
    )


def run_step(stage: Stage, script: str) -> None:
    command = ["/bin/sh", "-c", script]
    if "cmake" not in script or not shutil.which("ccache"):
        run(*stage.enter(command))
        return
    cache = subprocess.check_output(["ccache", "--get-config=cache_dir"], text=True).strip()
    os.makedirs(cache, exist_ok=True)
    run("mount", "--mkdir", "--bind", cache, stage.path("/ccache"))
    run(*stage.enter(command, CCACHE_DIR="/ccache", CCACHE_BASEDIR=stage.workdir))
    run("umount", stage.path("/ccache"))


def copy_step(stage: Stage, arguments: str, sources: dict[str, Path]) -> None:
    match = re.fullmatch(r"(?:--from=(\S+) )?(\S+) (\S+/|\.)", arguments)
    if match is None:
        sys.exit(f"FAILED: COPY {arguments}: only one source into a folder is understood")
    source, folder = sources[match[1] or ""] / match[2].lstrip("/"), stage.path(match[3])
    folder.mkdir(parents=True, exist_ok=True)
    run("cp", "-a", f"{source}/." if source.is_dir() else source, folder)


def build(context: Path, base: Path) -> Stage:
    sources = {"": base.with_name("context")}
    copy_context(context, sources[""])
    stage = Stage(base)
    for keyword, arguments in instructions(context / "Dockerfile"):
        say(f"{keyword} {' '.join(arguments.split())}")
        match keyword, arguments.split():
            case "ARG" | "LABEL", _:
                pass
            case "FROM", ["${BASE}", *alias]:
                name = alias[-1] if alias else "image"
                stage = Stage(base.with_name(name))
                sources[name] = stage.root
                run("cp", "-a", base, stage.root)
                run("mount", "-t", "proc", "proc", stage.path("/proc"))
            case "WORKDIR", [folder]:
                stage.workdir = folder
                stage.path(folder).mkdir(parents=True, exist_ok=True)
            case "COPY", _:
                copy_step(stage, arguments, sources)
            case "RUN", _:
                run_step(stage, arguments)
            case "USER", [user]:
                stage.user = user
            case "ENV", pairs:
                stage.environment.update(pair.split("=", 1) for pair in pairs)
            case "EXPOSE", [port]:
                stage.port = int(port)
            case "HEALTHCHECK", _:
                stage.health_check = json.loads(arguments.partition("CMD")[2])
            case "CMD", _:
                stage.command = json.loads(arguments)
            case _:
                sys.exit(f"FAILED: {keyword} {arguments} is not understood")
    return stage


def isolate(image: Stage) -> str:
    """Makes the root read-only and the network private. Returns an address other than loopback."""
    run("mount", "--rbind", image.root, image.root)
    run("mount", "-o", "remount,bind,ro", image.root)
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        sys.exit("FAILED: cannot make a network namespace")
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    return f"192.0.2.1:{image.port}"


def is_healthy(image: Stage) -> bool:
    return subprocess.run(image.enter(image.health_check), capture_output=True).returncode == 0


def serve(image: Stage, client_script: str) -> None:
    if image.user.split(":")[0] in ("0", "root"):
        sys.exit("FAILED: the image runs as root")
    address = isolate(image)
    if is_healthy(image):
        sys.exit("FAILED: the health check passes without a server")
    started = time.monotonic()
    with subprocess.Popen(image.enter(image.command), stdout=sys.stderr) as server:
        try:
            while not is_healthy(image):
                if time.monotonic() - started > HEALTHY_WITHIN_SECONDS:
                    sys.exit("FAILED: the server did not turn healthy")
                time.sleep(0.1)
            say(f"healthy after {time.monotonic() - started:.1f} s, as user {image.user}")
            client = image.enter(["sh", "-c", client_script], TENSORWELL_SERVER=address)
            subprocess.run(client, check=True)
        finally:
            server.terminate()
    if server.returncode:
        sys.exit(f"FAILED: SIGTERM made the server exit with {server.returncode}")


if __name__ == "__main__":
    serve(build(Path(sys.argv[1]), Path(sys.argv[2]).resolve()), sys.argv[3])
