#!/usr/bin/env python3
"""Runs clang-tidy on the project's sources in build/, or on those under the given paths.

Most of clang-tidy's time goes to library headers, so the sources of one target are checked as one
translation unit.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
NOT_FOR_CLANG = {"-Werror", "-fno-gnu-unique"}
Flags = tuple[str, ...]


def groups(wanted: list[Path]) -> list[tuple[Flags, list[Path]]]:
    """Sources by compiler flags. One that includes itself per SIMD target stands alone."""
    found: dict[tuple[Flags, str], list[Path]] = defaultdict(list)
    seen: set[Path] = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source in seen or BUILD in source.parents:
            continue
        if not any(source.is_relative_to(path) for path in wanted):
            continue
        seen.add(source)
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = words[output + 1].split(".dir/")[0]
        alone = "foreach_target.h" in source.read_text()
        flags = tuple(word for word in words[1:output] if word not in NOT_FOR_CLANG)
        found[flags, str(source) if alone else target].append(source)
    return sorted(((flags, files) for (flags, _), files in found.items()), key=lambda g: -len(g[1]))


def findings(flags: Flags, sources: list[Path]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cc", dir=BUILD) as unit:
        unit.writelines(f'#include "{source}"  // NOLINT\n' for source in sources)
        unit.flush()
        command = ["clang-tidy", "--quiet", unit.name, "--", *flags]
        done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if "[clang-diagnostic-error]" in done.stdout and len(sources) > 1:
        # Two of the files use the same private name.
        middle = len(sources) // 2
        return findings(flags, sources[:middle]) + findings(flags, sources[middle:])
    return done.stdout + done.stderr if done.returncode != 0 else ""


def main() -> int:
    work = groups([Path(path).resolve() for path in sys.argv[1:]] or [ROOT])
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in pool.map(lambda group: findings(*group), work):
            print(report, end="", flush=True)
            failed += bool(report)
    print(f"clang-tidy: {sum(len(files) for _, files in work)} files, {failed} units with findings")
    return 1 if failed or not work else 0


if __name__ == "__main__":
    sys.exit(main())
