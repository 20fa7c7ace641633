"""Shared by the tests of whole models. Safetensors are handled here, with no other library."""

import json
import struct

import numpy as np

CODES = {"F32": "<f4", "F16": "<f2", "F64": "<f8", "I64": "<i8", "I32": "<i4", "BOOL": "?"}
CODES |= {"U8": "u1", "C64": "<c8"}
NAMES = {np.dtype(code): name for name, code in CODES.items()}


def header_of(tensors):
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, array in tensors.items():
        start, end = end, end + array.nbytes
        header[name] = {
            "dtype": NAMES[array.dtype],
            "shape": list(array.shape),
            "data_offsets": [start, end],
        }
    return header


def save(path, tensors, header=None):
    text = json.dumps(header or header_of(tensors)).encode()
    data = b"".join(array.tobytes() for array in tensors.values())
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def split(path):
    """The header and the data."""
    content = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", content)[0]
    return json.loads(content[8:end]), content[end:]


def load(path):
    header, data = split(path)
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], CODES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def snapshot(folder):
    """Every file under `folder`, hidden ones too, with its bytes."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def attempt(cli, *words, **options):
    """A finished run, with both of its streams as text."""
    return cli.run(*words, text=True, **options)


def succeed(cli, *words):
    done = attempt(cli, *words)
    assert done.returncode == 0, done.stderr
    return done
