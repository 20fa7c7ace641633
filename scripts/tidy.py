#!/usr/bin/env python3
"""Runs clang-tidy on the project's sources in build/, or on those under the given paths.

It checks the units that the build compiles, most of which are all the sources of one library.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# Older versions also walk every library header, which takes twice as long.
CLANG_TIDY = "clang-tidy-22"
NOT_FOR_CLANG = {"-Werror", "-fno-gnu-unique"}


def sources_of(unit: Path) -> list[Path]:
    """The project's sources in a unit. Generated code has none."""
    if BUILD not in unit.parents:
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(/.*\.cc)"', unit.read_text())]


def flags_by_unit(wanted: list[Path]) -> dict[Path, list[str]]:
    """The units that hold a wanted source. One that is built several ways is checked once."""
    found: dict[Path, list[str]] = {}
    seen: set[Path] = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources = set(sources_of(unit)) - seen
        if any(source.is_relative_to(path) for source in sources for path in wanted):
            seen |= sources
            words = shlex.split(entry["command"])
            found[unit] = [w for w in words[1 : words.index("-o")] if w not in NOT_FOR_CLANG]
    return found


def findings(unit: Path, flags: list[str]) -> str:
    command = [CLANG_TIDY, "--quiet", str(unit), "--", *flags]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode != 0 else ""


def main() -> int:
    work = flags_by_unit([Path(path).resolve() for path in sys.argv[1:]] or [ROOT])
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in pool.map(findings, work.keys(), work.values()):
            print(report, end="", flush=True)
            failed += bool(report)
    print(f"clang-tidy: {len(work)} units, {failed} with findings")
    return 1 if failed or not work else 0


if __name__ == "__main__":
    sys.exit(main())
