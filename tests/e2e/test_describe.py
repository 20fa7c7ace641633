"""`describe` on files, its histograms and its progress."""

import gzip
import hashlib
import json
import os
import pty
import re
import struct
from pathlib import Path

import numpy as np
import pytest


def measured(cli, *words, **options):
    return json.loads(cli.ok("describe", *words, "--stats", "--format=json", **options))


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors", "x.pb", "x.csv.gz", "x.bin"])
def test_a_file_is_measured_as_the_spec_that_made_it(cli, name):
    size = ["--shape=500,301", "--dtype=float16"]
    spec = ["normal", *size, "--specials=0.01", "--special-values=nan,inf"]
    cli.ok("fill", *spec, "-o", name)
    of_file = measured(cli, name, *(size if name in ("x.csv.gz", "x.bin") else []))
    of_spec = measured(cli, *spec)
    for key in ("shape", "dtype", "byte_size", "sha256", "statistics", "histogram"):
        assert of_file[key] == of_spec[key]


def test_a_piped_table(cli):
    text = cli.text("describe", "-", "--stats", input=b"1,2\n3,6\n")
    assert re.findall(r"^(shape|dtype|mean) +(.*)", text, re.M) == [
        ("shape", "[2, 2]"),
        ("dtype", "int64"),
        ("mean", "3"),
    ]


@pytest.mark.parametrize("path", ["all.npz", "all.npz.gz", "folder"])
def test_several_tensors_get_a_line_each(cli, path):
    arrays = {"a": np.float32([[1, np.nan], [2, 6]]), "b": np.zeros(0, np.int8)}
    np.savez("all.npz", **arrays)
    Path("all.npz.gz").write_bytes(gzip.compress(Path("all.npz").read_bytes()))
    os.mkdir("folder")
    for name, array in arrays.items():
        np.save(f"folder/{name}.npy", array)

    a, b = measured(cli, path)["tensors"]
    assert (a["name"], a["statistics"]["mean"], b["dtype"], b["shape"]) == ("a", 3, "int8", [0])
    assert a["sha256"] == hashlib.sha256(arrays["a"]).hexdigest()
    assert measured(cli, path, "--tensor=a") == a
    lines = cli.text("describe", path, "--stats").splitlines()
    assert re.split("  +", lines[1]) == ["a", "float32", "[2, 2]", "1", "6", "3", "2.16", "1"]
    lines = cli.text("describe", path, "--stats", "--sha256").splitlines()
    assert (lines[0].split()[-1], lines[1].split()[-2:]) == ("sha256", ["1", a["sha256"]])
    assert '"c"' in cli.refuses("describe", path, "--tensor=c")
    assert "--tensor" in cli.refuses("describe", path, "--bins=3")


def test_the_files_that_a_folder_leaves_out_are_reported(cli):
    os.mkdir("folder")
    np.save("folder/a.npy", np.zeros(3))
    assert cli.run("describe", "folder").stderr == b""
    np.savez("folder/b.npz", x=np.zeros(3))
    np.savetxt("folder/c.csv", np.eye(2))
    done = cli.run("describe", "folder")
    assert done.returncode == 0 and b'left out "b.npz" and 1 more' in done.stderr
    assert cli.run("describe", "folder", "--tensor=a").stderr == b""
    cli.ok("fill", "normal", "--shape=2", "-o", "folder/model.safetensors")
    assert b'left out "a.npy" and 1 more' in cli.run("describe", "folder").stderr


def test_quantised_blocks_have_their_shape_and_a_digest_but_no_statistics(cli):
    blocks = bytes(range(2 * 34))  # Of Q8_0, which is type 8.
    header = struct.pack("<4sIQQQ1sI2QIQ", b"GGUF", 3, 1, 0, 1, b"q", 2, 32, 2, 8, 0)
    Path("m.gguf").write_bytes(header.ljust(96, b"\0") + blocks.ljust(96, b"\0"))
    found = measured(cli, "m.gguf", "--tensor=q")
    assert (found["dtype"], found["shape"], found["byte_size"]) == ("Q8_0", [2, 32], 68)
    assert found["sha256"] == hashlib.sha256(blocks).hexdigest() and "statistics" not in found


def test_a_name_stays_text_on_its_line(cli):
    np.savez("x.npz", **{"a\n\x1b[2J": np.zeros(1), "words": np.array(["no numbers"])})
    lines = cli.text("describe", "x.npz", "--stats").splitlines()
    assert "\x1b" not in lines[1] and lines[2].split()[:2] == ["words", "unknown"]


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        ("nromal --shape=3", "no strategy"),
        ("absent.npy", "absent.npy"),
        ("x.npy normal", "not both"),
        ("x.npy x.npy", "one FILE"),
        ("x.npy --shape=4", "has shape [3]"),
        ("x.npy --dtype=int8", "stores float64"),
        ("x.npy --slice=0", "--slice"),
        ("normal --tensor=a", "FILE"),
    ],
)
def test_refusals(cli, line, mention):
    np.save("x.npy", np.zeros(3))
    assert mention in cli.refuses("describe", *line.split())


@pytest.mark.parametrize(
    ("line", "is_logarithmic"),
    [
        ("uniform", False),
        ("normal", False),
        ("exponential", False),
        ("default --dtype=int64", False),
        ("log-uniform --low=1e-6 --high=1e6", True),
        ("normal --specials=0.1 --dtype=float64", True),
        ("zipf --n=1e9", True),
    ],
)
def test_bins_are_logarithmic_over_many_decades(cli, line, is_logarithmic):
    words = [*line.split(), "--shape=1e5"]
    values = cli.array("fill", *words).astype(float)
    histogram = measured(cli, *words)["histogram"]
    edges, counts = histogram["edges"], histogram["counts"]
    assert histogram["logarithmic"] == is_logarithmic
    assert counts == np.histogram(values[np.isfinite(values)], edges)[0].tolist()
    assert 8 <= len(counts) <= 20 and max(counts) < 0.9 * len(values)
    if is_logarithmic:
        assert set(np.abs(np.frexp(edges[1:-1])[0])) <= {0, 0.5}


def test_a_terminal_sees_progress(cli, start_server):
    server = start_server("--threads=1", "--max-call-bytes=1TiB")
    screen, terminal = pty.openpty()
    words = ["describe", "normal", "--stats", f"--server={server.address}"]
    short = cli.start(*words, "--shape=3e6", stderr=terminal)
    assert short.communicate()[0] == cli.ok(*words, "--shape=3e6")

    endless = cli.start(*words, "--shape=2e10", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    endless.kill()
    os.close(screen)
    assert b"% of 149.0 GiB" in shown
