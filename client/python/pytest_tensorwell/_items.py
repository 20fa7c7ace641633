"""What the plugin knows of a test."""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tensorwell._calls.draws import Draws

# An attribute of the item, since pytest 6 has no stash.
DRAWS = "_tensorwell_draws"
SCOPE = "_tensorwell_scope"


def id_of(item: Any) -> str:
    """Not `item.nodeid`, to which xdist may append a group."""
    return f"{item.parent.nodeid}::{item.name}"


def draws_of(item: Any) -> Draws:
    draws: Draws = vars(item).setdefault(DRAWS, testing().Draws())
    return draws


@functools.cache
def testing() -> Any:
    """The package's side of the plugin. An import statement in each test would be slower."""
    return importlib.import_module("tensorwell._client.testing")
