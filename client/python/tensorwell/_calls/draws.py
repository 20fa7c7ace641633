"""What a test drew, and the commands that rebuild it."""

from __future__ import annotations

import os
import shlex
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .._base import dtypes, index
from .._base.index import Box
from .._specs import operands
from .._specs.spec import Spec

_REPORTED_AT_EACH_END = 10
# A longer spec goes to a file, to keep reports readable and commands within the system's limit.
_INLINE_SPEC_CHARACTERS = 2000
# A draw's source is the nearest line outside these packages.
_LIBRARIES = ("tensorwell", "pytest_tensorwell", "torch")


class Draw(NamedTuple):
    spec: Spec
    box: Box | None = None
    saved: bool = True  # False for a lazy tensor, which may be larger than any disk.


class Draws:
    """The first and the last few draws of a test."""

    def __init__(self) -> None:
        self.is_patched = False
        """Whether any was a call of PyTorch's own."""
        self.has_drop_ins = False
        """Whether the test asked for `Client.torch`, whose `randn` follows PyTorch's generator."""
        self._count = 0
        self._first: list[tuple[Any, ...]] = []
        self._last: deque[tuple[Any, ...]] = deque(maxlen=_REPORTED_AT_EACH_END)

    def note(self, make_draw: Callable[..., Draw], *arguments: Any) -> None:
        """Most tests pass, so the draw is made from `arguments` only for a report."""
        frame = sys._getframe(2)
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            frame = frame.f_back
        self._count += 1
        entry = self._count, frame.f_code.co_filename, frame.f_lineno, make_draw, arguments
        (self._first if self._count <= _REPORTED_AT_EACH_END else self._last).append(entry)

    def report(self, make_folder: Callable[[], Path]) -> Iterator[str]:
        """Lines for a shell: each draw's source as a comment, and its command.

        Long specs are written to a folder that is made on demand.
        """
        previous = 0
        for number, file, line, make_draw, arguments in (*self._first, *self._last):
            if number > previous + 1:
                yield f"# ... and {number - previous - 1} more"
            previous = number
            name = file.removeprefix(os.getcwd() + os.sep)
            yield f"# {name if name.isprintable() else repr(name)}:{line}"
            yield _command(make_draw(*arguments), f"tensor{number}", make_folder)


def _command(draw: Draw, stem: str, make_folder: Callable[[], Path]) -> str:
    text = draw.spec.to_json()
    if len(text) > _INLINE_SPEC_CHARACTERS:
        path = make_folder() / f"{stem}.json"
        path.write_text(text)
        text = str(path)
    words = ["tensorwell", "fill", "--spec", text]
    if draw.box:
        words += ["--slice", index.to_text(draw.box)]
    if draw.saved:
        words += ["-o", f"{stem}.{_extension(draw.spec)}"]
    return shlex.join(words)


def _extension(spec: Spec) -> str:
    message = spec._message()
    dtype = dtypes.NAMES.get(operands.inherited(message, "dtype"))
    if dtype is None and operands.is_derived(message):
        # A wrong spec or a server that has gone must not cost the test its report.
        with suppress(ValueError, OSError):
            _, dtype = spec._resolved
    return "npy" if dtype is None else dtypes.extension_for(dtype)
