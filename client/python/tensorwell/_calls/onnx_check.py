"""Verdicts on an ONNX runtime's results. The `tensorwell` program reads the model."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.arrays import Packed, is_array
from .._specs.spec import Spec
from .._transports import direct, programs
from .._transports.interface import Transport
from .._transports.settings import FilePath
from .session import Session

_ERRORS = {2: ValueError, 3: ConnectionError}  # By exit status.
_CONNECTION_VARIABLES = ("TENSORWELL_SERVER", "TENSORWELL_TLS", "TENSORWELL_TOKEN")


def verify(
    session: Session,
    actual: Any,
    model: FilePath,
    inputs: Sequence[Any],
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """The JSON of `tensorwell verify --model`."""
    try:
        program = programs.find("tensorwell")
    except FileNotFoundError:
        raise FileNotFoundError(
            "reading an ONNX model takes the program tensorwell; install the package with its"
            " engine, or add the program's folder to PATH"
        ) from None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = {**options, **_connection(session.transport, folder), "model": os.fspath(model)}
        if flags.get("accumulate") is not None:
            flags["accumulate"] = dtypes.name_of(flags["accumulate"])
        if inputs:
            given = inputs[0] if len(inputs) == 1 else inputs
            flags["inputs"] = _saved(session, given, folder / "inputs.npz")
        words = [f"--{k.replace('_', '-')}={v}" for k, v in flags.items() if v is not None]
        results = _saved(session, actual, folder / "results.npz")
        done = subprocess.run(
            [program, "verify", results, "--json", *words],
            env={k: v for k, v in os.environ.items() if not k.startswith(_CONNECTION_VARIABLES)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    if done.returncode in _ERRORS or not done.stdout:
        message = done.stderr.decode(errors="replace").strip().removeprefix("tensorwell: ")
        raise _ERRORS.get(done.returncode, RuntimeError)(message.replace(f"{scratch}/", ""))
    verdict: dict[str, Any] = json.loads(done.stdout)
    return verdict


def _connection(transport: Transport, folder: Path) -> dict[str, Any]:
    """The flags by which the program reaches the client's engine."""
    settings = transport.settings
    flags: dict[str, Any] = {"timeout": settings.timeout, "resume_timeout": settings.resume_timeout}
    if isinstance(transport, direct.Engine):
        return flags
    flags |= {"server": settings.address, "token_file": settings.token_file}
    if settings.token is not None:
        flags["token_file"] = folder / "token"  # Others can read a command line.
        flags["token_file"].write_text(settings.token)
    if (tls := settings.tls) is not None:
        flags |= {"tls": True, "tls_ca": tls.ca, "tls_cert": tls.certificate, "tls_key": tls.key}
        flags["tls_server_name"] = tls.server_name
    return flags


def _saved(session: Session, tensors: Any, path: Path) -> str:
    """A path that holds them. Those with no name go by their position, and None is left out."""
    if isinstance(tensors, str | os.PathLike):
        return os.path.abspath(tensors)
    if not isinstance(tensors, Mapping):
        several = isinstance(tensors, list | tuple)
        tensors = {f"arr_{k}": x for k, x in enumerate(tensors if several else [tensors])}
    with zipfile.ZipFile(path, "w") as archive:
        for name, tensor in tensors.items():
            if tensor is None:
                continue
            if isinstance(tensor, Spec):
                tensor = session.fetch(tensor, None)
            array = tensor if is_array(tensor) else np.asarray(tensor)
            packed, dtype = Packed.of(array), dtypes.name_of(array.dtype)
            # The model tells the dtype of bytes that have none.
            stored = dtype if dtypes.fits_npy(dtype) else f"V{packed.item_size}"
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, packed.data.view(stored).reshape(packed.shape))
    return str(path)
