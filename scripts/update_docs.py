#!/usr/bin/env python3
"""Rewrites the generated tables of docs/. With --check, prints what is stale and changes nothing.

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`, and TABLES says what makes it.
Flags come from the --help of the programs in $TENSORWELL_BIN or build/bin, so build them first.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("TENSORWELL_BIN", ROOT / "build/bin"))
GENERATED = re.compile(r"(<!-- generated: ([^\n]*) -->\n).*?(<!-- end -->)", re.S)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    if len(lines) == 1:
        sys.exit(f"found no rows for the table of {header}: has the form of its source changed?")
    first, *rest = (f"| {line} |\n".replace("|  |", "| |") for line in lines)
    return "".join([first, "|---" * len(header) + "|\n", *rest])


# The protos.


class Field(NamedTuple):
    type: str
    name: str
    comment: str


@cache
def protos() -> str:
    return "".join(path.read_text() for path in sorted(ROOT.glob("proto/tensorwell/v1/*.proto")))


def commented(text: str, declaration: str) -> list[tuple[str, ...]]:
    """For each line that starts as `declaration`, its comment and then the pattern's groups."""
    found = re.findall(rf"((?:^ *//.*\n)+) *{declaration}", text, re.M)
    return [(" ".join(re.findall(r"// (.*)", comment)), *groups) for comment, *groups in found]


def body(opening: str, text: str) -> str:
    """The lines inside a block such as `message Normal`."""
    return str(re.findall(rf"^( *){opening} {{\n(.*?)^\1}}", text, re.M | re.S)[0][1])


def fields(text: str) -> list[Field]:
    """The fields of a message's body, without the exact twins of numbers."""
    declared = commented(text, r"(?:optional |repeated )?(\w+) (\w+) = \d+;")
    return [
        Field(type_name, name, comment + choices(type_name, text))
        for comment, type_name, name in declared
        if not name.endswith(("_int", "_uint"))
    ]


def choices(type_name: str, text: str) -> str:
    """A sentence with the values of an enum that `text` declares, but for the unspecified one."""
    if f"enum {type_name} {{" not in text:
        return ""
    values = re.findall(r"(\w+) = [1-9]", body(f"enum {type_name}", text))
    return f" One of {', '.join(values)}."


def strategy_fields() -> list[Field]:
    return fields(body("oneof strategy", protos()))


def field_table(message: str, without: Sequence[Field] = ()) -> str:
    listed = [f for f in fields(body(f"message {message}", protos())) if f not in without]
    return table(["Field", "Meaning"], ([f"`{f.name}`", f.comment] for f in listed))


def rpcs() -> str:
    declared = commented(protos(), r"rpc (\w+)\(")
    return table(["RPC", "Does"], ([f"`{name}`", comment] for comment, name in declared))


# Dtypes and strategies.


class DType(NamedTuple):
    name: str
    kind: str
    safetensors: str


KINDS = {
    "Float": "floats",
    "Signed": "integers",
    "Unsigned": "integers",
    "Bool": "bool",
    "Complex": "complex",
}


@cache
def all_dtypes() -> list[DType]:
    source = (ROOT / "core/tensor/dtype.cc").read_text()
    rows = re.findall(r'\{v1::\w+, *"(\w+)", *k(\w+), *\d+, *"\w*", *"(\w*)"', source)
    return [DType(name, KINDS[kind], safetensors) for name, kind, safetensors in rows]


def dtypes() -> str:
    declared = commented(body("enum DType", protos()), r"(\w+) = [1-9]")
    comments = {name.lower(): comment for comment, name in declared}
    if set(comments) != {dtype.name for dtype in all_dtypes()}:
        sys.exit("tensor.proto and core/tensor/dtype.cc seem to list different dtypes")
    source = (ROOT / "client/python/tensorwell/_base/dtypes.py").read_text()
    constants = dict(re.findall(r'^(\w+) = "(\w+)"', source, re.M))

    def row(dtype: DType) -> list[str]:
        module, torch = re.findall(rf'"{dtype.name}": _Row\("(\w+)", "?(\w+)', source)[0]
        torch = constants.get(torch, torch)
        torch = "the same" if torch == dtype.name else f"`{torch}`"
        return [f"`{dtype.name}`", comments[dtype.name], dtype.safetensors or "none", module, torch]

    header = ["Dtype", "Is", "In safetensors", "Python module", "In PyTorch"]
    return table(header, map(row, all_dtypes()))


def in_words(names: set[str]) -> str:
    """A set of dtypes, such as "floats, integers; not `float8_e8m0fnu`"."""
    if len(names) == 1:
        return f"`{min(names)}`"
    kinds = list(dict.fromkeys(dtype.kind for dtype in all_dtypes() if dtype.name in names))
    words = "all" if set(kinds) == set(KINDS.values()) else ", ".join(kinds)
    lacking = [f"`{d.name}`" for d in all_dtypes() if d.kind in kinds and d.name not in names]
    return f"{words}; not {', '.join(lacking)}" if lacking else words


def strategies() -> str:
    # known_answers_test sees to it that these have each strategy in every dtype that it accepts.
    answers = json.loads((ROOT / "client/cli/selftest/known_answers.json").read_text())
    specs = [answer["request"]["spec"] for answer in answers]

    def row(strategy: Field) -> list[str]:
        accepted = {s["dtype"].lower() for s in specs if strategy.name in s and "dtype" in s}
        parameters = fields(body(f"message {strategy.type}", protos()))
        return [
            f"`{strategy.name}`<br>{strategy.comment}",
            in_words(accepted),
            "<br>".join(f"`{parameter.name}`: {parameter.comment}" for parameter in parameters),
        ]

    return table(["Strategy", "Dtypes", "Parameters"], map(row, strategy_fields()))


# The programs' help.


class Entry(NamedTuple):
    """A flag or a command."""

    group: str
    usage: str
    default: str
    text: str


@cache
def help_of(program: str) -> list[Entry]:
    printed = subprocess.check_output([BIN / program, "--help"], text=True)
    entries = []
    for group, lines in re.findall(r"^(\S.*):\n((?:  .*\n)+)", printed, re.M):
        for entry in re.split(r"\n(?=  \S)", lines):
            # Two spaces, or a new line, end the usage.
            head, _, text = entry.strip().replace("\n", " ").partition("  ")
            usage, default = head.partition(" (Env:")[0], ""
            if "(Env:" in head:
                usage, _, default = usage.partition("=")
            if group != "Examples" and usage not in ("-h,--help", "--version"):
                text = " ".join(text.split()).replace("*", r"\*")
                entries.append(Entry(group, usage.replace(",--", ", --"), default, text))
    return entries


def in_group(group: str, program: str) -> list[Entry]:
    return [entry for entry in help_of(program) if entry.group == group]


def commands() -> str:
    listed = in_group("Commands", "tensorwell")
    return table(["Command", "Purpose"], ([f"`{c.usage}`", c.text] for c in listed))


def connection_flags() -> str:
    def row(flag: Entry) -> list[str]:
        text, variable = flag.text.removesuffix("]").split(" [$")
        return [f"`{flag.usage}`", f"`{variable}`", text]

    return table(["Flag", "Variable", "Meaning"], map(row, in_group("Connection", "tensorwell")))


def readable(flag: Entry) -> str:
    """The default, with a large power of two as a size or as a power."""
    number = int(flag.default) if flag.default.isdecimal() else 0
    if number < 2**20 or number.bit_count() != 1:
        return flag.default
    power = number.bit_length() - 1
    if "-bytes " in flag.usage:
        return f"{2 ** (power % 10)} {'KMGTPE'[power // 10 - 1]}iB"
    return f"2^{power}"


def server_flags(*groups: str) -> str:
    flags = [flag for group in groups for flag in in_group(group, "tensorwell-server")]
    rows = ([f"`{flag.usage}`", readable(flag), flag.text] for flag in flags)
    return table(["Flag", "Default", "Meaning"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "check options": lambda: field_table("CheckOptions"),
    "commands": commands,
    "connection flags": connection_flags,
    "dtypes": dtypes,
    "limits": lambda: server_flags("Limits"),
    "rpcs": rpcs,
    "server flags": lambda: server_flags("Options", "Security"),
    "spec fields": lambda: field_table("TensorSpec", without=strategy_fields()),
    "strategies": strategies,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a table is stale")
    check = parser.parse_args().check
    pages = {page: page.read_text() for page in sorted(ROOT.glob("docs/**/*.md"))}
    placed = [found[2] for text in pages.values() for found in GENERATED.finditer(text)]
    if sorted(placed) != sorted(TABLES):
        sys.exit(f"docs/ must have each of {sorted(TABLES)} once, but has {sorted(placed)}")
    stale = False
    for page, old in pages.items():
        new = GENERATED.sub(lambda found: found[1] + TABLES[found[2]]() + found[3], old)
        if new == old:
            continue
        if check:
            stale = True
            print(f"{page.relative_to(ROOT)} is stale; run scripts/update_docs.py")
            print(*difflib.unified_diff(old.splitlines(), new.splitlines(), n=0), sep="\n")
        else:
            page.write_text(new)
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
