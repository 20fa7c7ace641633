"""Users' names reach a terminal or a log only as text."""

import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest

UNPRINTABLE = {"Cc", "Cf", "Zl", "Zp"}
NAME = "é\x1b[2J\x7f\x9b31m\u202e\u2066\u200b\u2028\U000e0041中"


def unprintable(output: bytes) -> set[str]:
    return {c for c in output.decode() if unicodedata.category(c) in UNPRINTABLE} - {"\n"}


def test_every_control_and_format_character_is_escaped_and_json_keeps_its_value(cli):
    characters = map(chr, range(1, sys.maxunicode + 1))
    name = "".join(c for c in characters if unicodedata.category(c) in UNPRINTABLE) + "é中😀"
    output = cli.ok("describe", "normal", "--name", name, "--format=json")
    assert not unprintable(output) and "é中😀" in output.decode()
    assert json.loads(output)["spec"]["name"] == name


@pytest.mark.parametrize(
    "words",
    [
        ["describe", "normal", "--name", NAME],
        ["reinit", "m.npz", "--dry-run"],
        ["reinit", "m.npz", "--manifest", "-"],
        ["reinit", "m.npz", "--dry-run", "--rule", f"{NAME}x=keep"],
        ["verify", "m.npz", "normal"],
        ["det", "m.npz"],
        ["det", NAME],
        ["fill", NAME],
    ],
    ids=lambda words: words[0],
)
def test_no_command_shows_a_name_raw(cli, words):
    np.savez(
        "m.npz",
        **{NAME.replace("\x1b", "").replace("\x7f", ""): np.ones((2, 2)), "other": np.ones(2)},
    )
    done = cli.run(*words)
    shown = done.stdout + done.stderr
    assert "中" in shown.decode() and not unprintable(shown)


def test_bytes_that_are_not_utf8_are_escaped(cli):
    Path("m.csv").write_bytes(b"1,2\n3,\x9b\xc0\x9b\xed\xa0\x80\xe2\x80")
    assert r'"\x9b\xc0\x9b\xed\xa0\x80\xe2\x80"' in cli.refuses("det", "m.csv")


def test_the_servers_log_shows_no_name_raw(cli, server):
    np.savez("m.npz", w=np.ones(2))
    cli.refuses("reinit", "m.npz", "--dry-run", f"--rule={NAME}=keep", "--server", server.address)
    server.process.terminate()
    server.process.wait()
    assert b"31m" in server.log.read_bytes() and not unprintable(server.log.read_bytes())
