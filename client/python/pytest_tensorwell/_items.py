"""What the plugin knows of a test."""

from __future__ import annotations

import functools
import importlib
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tensorwell._calls.draws import Draws

UNPATCHED = "tensorwell_unpatched"
"""The name of the marker, and of the ini option."""

# Attributes of the item, since pytest 6 has no stash.
DRAWS = "_tensorwell_draws"
SCOPE = "_tensorwell_scope"


def id_of(item: Any) -> str:
    """Not `item.nodeid`, to which xdist may append a group."""
    return f"{item.parent.nodeid}::{item.name}"


def is_patched(node: Any) -> bool:
    """Of a test, a class, a file or the session."""
    if not node.config.option.tensorwell_patch_torch or node.get_closest_marker(UNPATCHED):
        return False
    if not (patterns := node.config.getini(UNPATCHED)):
        return True
    names = [id_of(it) if isinstance(it, pytest.Item) else it.nodeid for it in node.listchain()[1:]]
    names += [name.partition("[")[0] for name in names[-1:]]  # All the cases of a test.
    # An id with brackets is no pattern that matches itself.
    return not any(name == it or fnmatchcase(name, it) for name in names for it in patterns)


def add_section(report: Any, title: str, text: str) -> None:
    # A report's own sections are hidden by --show-capture, its traceback's never.
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection(title, text)
    else:
        report.sections.append((title, text))


def draws_of(item: Any) -> Draws:
    draws: Draws = vars(item).setdefault(DRAWS, testing().Draws())
    return draws


@functools.cache
def testing() -> Any:
    """The package's side of the plugin. An import statement in each test would be slower."""
    return importlib.import_module("tensorwell._client.testing")
