"""Fails if a test was skipped for a reason that is not listed, so that no check lapses unseen.

    check_skips.py ALLOWED.toml REPORTS

REPORTS has a folder of JUnit files for each run.
"""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

import tomllib

RUNS = ("cpp", "debian", "conda")


@dataclass(frozen=True)
class Result:
    run: str
    test: str
    skip_reason: str | None


def skip_reason(case: ElementTree.Element) -> str | None:
    if case.get("status") == "notrun":
        return "disabled"
    skipped = case.find("skipped")
    if skipped is None:
        return None
    if case.get("result"):  # GoogleTest puts a line with the place before the reason.
        return skipped.get("message", "").partition("\n")[2].strip()
    if not case.get("classname"):  # For a whole module, pytest writes (file, line, reason).
        return str(ast.literal_eval(skipped.text or "")[2]).removeprefix("Skipped: ")
    return skipped.get("message", "")


def results_of(run: str, reports: Path) -> Iterator[Result]:
    for report in sorted((reports / run).glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            test = ".".join(filter(None, [case.get("classname"), case.get("name")]))
            yield Result(run, test, skip_reason(case))


def complaints(allowed: dict[str, dict[str, list[str]]], reports: Path) -> Iterator[str]:
    results = [result for run in RUNS for result in results_of(run, reports)]
    for run in RUNS:
        if not any(result.run == run for result in results):
            yield f"{run}: no test is reported in {reports / run}"
    ran = [result.test for result in results if result.skip_reason is None]
    for result in results:
        if result.skip_reason is None:
            continue
        lists = {
            name
            for name, patterns in allowed.get(result.run, {}).items()
            if any(fnmatchcase(result.skip_reason, pattern) for pattern in patterns)
        }
        skip = f"{result.run}: {result.test} was skipped ({result.skip_reason})"
        if "elsewhere" in lists:
            # What was skipped may be a whole module.
            if not any(f"{test}.".startswith(f"{result.test}.") for test in ran):
                yield f"{skip}, and ran nowhere else"
        elif "nowhere" not in lists:
            yield f"{skip}, for a reason that is not listed"


def main() -> None:
    allowed, reports = map(Path, sys.argv[1:])
    if found := list(complaints(tomllib.loads(allowed.read_text()), reports)):
        sys.exit("\n".join([*found, f"See {allowed}."]))
    print(f"Every skipped test is accounted for in {allowed}.")


if __name__ == "__main__":
    main()
