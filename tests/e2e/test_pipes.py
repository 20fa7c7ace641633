"""Large piped input where no folder can be written, as in a container with a read-only root."""

import gzip
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

NO_FOLDER = {"TMPDIR": "/no/such/folder"}

# 48 MiB, which is more than the program keeps of a pipe. Each determinant is its own index.
COUNT = 3 << 19
EXPECTED = np.arange(1, COUNT + 1, dtype="f8")
MATRICES = np.tile(np.eye(2), (COUNT, 1, 1))
MATRICES[:, 0, 0] = EXPECTED


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def safetensors(**arrays):
    header, end = {}, 0
    for name, array in arrays.items():
        offsets = [end, end := end + array.nbytes]
        header[name] = {"dtype": "F64", "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + b"".join(map(bytes, arrays.values()))


RAW = ["--input-format=raw", "--input-dtype=float64", f"--input-shape={COUNT},2,2"]
FILES = {
    "npy": (lambda: npy(MATRICES), []),
    "big-endian": (lambda: npy(MATRICES.astype(">f8")), []),
    "raw": (MATRICES.tobytes, RAW),
    "safetensors": (lambda: safetensors(a=EXPECTED, m=MATRICES, z=EXPECTED), ["--tensor=m"]),
}


@pytest.mark.parametrize("kind", FILES)
def test_det_streams_a_format_that_declares_its_size(cli, kind):
    make, flags = FILES[kind]
    assert np.array_equal(cli.array("det", *flags, input=make(), env=NO_FOLDER), EXPECTED)


@pytest.mark.parametrize("kind", ["npy", "raw", "safetensors"])
def test_a_stream_of_another_size_is_refused_and_leaves_no_file(cli, kind):
    make, flags = FILES[kind]
    data = make()
    for wrong, cause in [(data[:-1], "cut short"), (data + b"\0", "too long")]:
        message = cli.refuses("det", *flags, "-o", "d.npy", input=wrong, env=NO_FOLDER)
        assert f"standard input: {cause}" in message and not Path("d.npy").exists()


def test_det_streams_a_gz_file_and_checks_its_sum(cli):
    data = gzip.compress(npy(MATRICES), compresslevel=1)
    Path("m.npy.gz").write_bytes(data)
    assert np.array_equal(cli.array("det", "m.npy.gz", env=NO_FOLDER), EXPECTED)
    Path("m.npy.gz").write_bytes(data[:-8] + bytes(4) + data[-4:])
    assert "damaged" in cli.refuses("det", "m.npy.gz", "-o", "d.npy", env=NO_FOLDER)


def test_verify_streams(cli):
    values = np.arange(4 * COUNT, dtype="i8")
    assert "matches" in cli.text("verify", "-", "range", input=npy(values), env=NO_FOLDER)
    values[COUNT] = -1  # By the end it is no longer kept.
    done = cli.run("verify", "-", "range", input=npy(values), env=NO_FOLDER)
    assert done.returncode == 1 and str(COUNT).encode() in done.stdout


def test_verify_streams_what_only_the_expectation_describes(cli):
    spec = {"shape": [4 * COUNT], "dtype": "int64", "range": {}}
    Path("x.json").write_text(json.dumps({"tensors": [{"name": "x", "spec": spec}]}))
    values = np.arange(4 * COUNT, dtype="i8").tobytes()
    for expected in (["--spec", json.dumps(spec)], ["--manifest=x.json"]):
        words = ["verify", "-", "--format=raw", *expected]
        assert "matches" in cli.text(*words, input=values, env=NO_FOLDER)
        assert "cut short" in cli.refuses(*words, input=values[:-8], env=NO_FOLDER)
    ones = npy(np.full(4 * COUNT, 0x3F80, "u2").view("V2"))
    cli.ok("verify", "-", "constant", "--value=1", "--dtype=bfloat16", input=ones, env=NO_FOLDER)


def test_an_operand_streams(cli):
    words = ["fill", "convert", "--of=-", "--dtype=float32"]
    assert np.array_equal(cli.array(*words, input=npy(EXPECTED), env=NO_FOLDER), EXPECTED)


def test_what_needs_a_temporary_file_names_the_folder_and_the_variable(cli):
    for words, data in [
        (["det"], npy(np.asfortranarray(MATRICES))),
        (["det"], (b"0 " * 1100 + b"\n") * 1100),
        (["det", "--format=json"], npy(MATRICES)),
        (["describe", "-", "--stats"], npy(MATRICES)),
    ]:
        done = cli.run(*words, input=data, env=NO_FOLDER)
        assert done.returncode == 1, done.stderr
        assert b"TMPDIR" in done.stderr and b'"/no/such/folder"' in done.stderr


def test_a_piped_det_outlives_a_restart(cli, start_server):
    np.save("m.npy", MATRICES)
    first = start_server()
    with subprocess.Popen(["cat", "m.npy"], stdout=subprocess.PIPE) as cat:
        client = cli.start("det", "--format=raw", "--server", first.address, stdin=cat.stdout)
        cat.stdout.close()
        head = client.stdout.read(EXPECTED.nbytes // 4)
        first.kill()
        start_server(listen=first.address)
        assert np.array_equal(np.frombuffer(head + client.stdout.read()), EXPECTED)
        assert client.wait() == 0
