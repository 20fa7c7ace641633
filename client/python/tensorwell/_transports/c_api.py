"""libtensorwell through ctypes, which releases the GIL for each function."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

from . import programs

# The events of tensorwell_call_wait.
FINISHED, REPLY, WANTS_REQUEST, TIMED_OUT = range(4)

_ANY_PROTOBUF_SYMBOL = "_ZN6google8protobuf23ShutdownProtobufLibraryEv"

# The result and then the arguments of each function, as client/c/tensorwell.h declares them.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "engine_new": (c_void_p,),
    "engine_free": (None, c_void_p),
    "fill": (c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_size_t, c_char_p, c_size_t),
    "call_new": (c_void_p, c_void_p, c_char_p),
    "call_new_fill": (c_void_p, c_void_p, c_void_p, c_size_t),
    "call_free": (None, c_void_p),
    "call_wait": (c_int, c_void_p, c_double),
    "call_send": (None, c_void_p, c_char_p, c_size_t),
    "call_lend": (None, c_void_p, c_void_p, c_size_t),
    "call_end_input": (None, c_void_p),
    "call_reply": (c_void_p, c_void_p, POINTER(c_size_t)),
    "call_code": (c_int, c_void_p),
    "call_message": (c_char_p, c_void_p),
    "call_trailer": (c_char_p, c_void_p, c_char_p),
}


def load() -> ctypes.CDLL:
    if (path := programs.library()) is None:
        raise FileNotFoundError(
            f"{programs.ONLY_THE_CLIENT}. Or name libtensorwell.so in TENSORWELL_LIBRARY, or name"
            " a running server in TENSORWELL_SERVER and call it with Client()"
        )
    return _load(path)


@functools.cache
def _load(path: str) -> ctypes.CDLL:
    # A Protobuf that was loaded with RTLD_GLOBAL, as TensorFlow's is, would take the place of the
    # library's own. Deep binding prevents that, but sanitizers and preloaded allocators dislike it.
    protobuf_is_global = hasattr(ctypes.CDLL(None), _ANY_PROTOBUF_SYMBOL)
    library = ctypes.CDLL(path, os.RTLD_DEEPBIND if protobuf_is_global else os.RTLD_LOCAL)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"tensorwell_{name}")
        function.restype, function.argtypes = result, arguments
    return library
