"""What the calls of one client share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import _tensorwell_seeds

from .._base import api, arrays
from .._base.arrays import Allocator, Array, Shape
from .._base.index import Box
from .._specs.spec import Spec, checked
from .._transports.direct import Engine
from .._transports.interface import Transport
from . import describe, fill
from .draws import Draw, Draws
from .plan import plan


class Session:
    """A transport, a sequence of seeds, and for a test the record of what it drew."""

    def __init__(
        self,
        transport: Transport,
        next_seed: Callable[[], int] = _tensorwell_seeds.next_seed,
        draws: Draws | None = None,
    ) -> None:
        self.transport = transport
        self.next_seed = next_seed
        self.draws = draws
        self.try_call = transport.try_call if isinstance(transport, Engine) else None

    def fetch(
        self, spec: Spec, box: Box | None, allocate: Allocator = arrays.allocate_numpy
    ) -> Array:
        """The elements of `box` (None: all)."""
        array = fill.fill(self.transport, checked(spec), box, allocate)
        self.note(spec, box)
        return array

    def resolve(self, spec: Spec) -> tuple[Shape, str]:
        return describe.resolve(self.transport, checked(spec))

    def plan(self, request: api.Message) -> dict[str, api.Message]:
        return plan(self.transport, request)

    def note(self, spec: Spec, box: Box | None = None, *, saved: bool = True) -> None:
        """Has the report of a failed test say how to rebuild this tensor."""
        if self.draws is not None:
            self.draws.note(Draw, spec, box, saved)

    def __reduce__(self) -> tuple[Any, ...]:
        # Other processes have no share in a test's order of calls or in its report.
        return Session, (self.transport,)
