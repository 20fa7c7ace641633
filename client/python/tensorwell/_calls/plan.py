"""Named specs, through Plan."""

from __future__ import annotations

from contextlib import closing

from .._base import api
from .._transports.interface import Transport


def plan(transport: Transport, request: api.Message) -> dict[str, api.Message]:
    """Each PlannedTensor of a PlanRequest, by name."""
    planned: dict[str, api.Message] = {}
    # A stream that breaks starts over, and then repeats what it said.
    responses = transport.start_call().stream(
        "Plan", request.SerializeToString, lambda: len(planned)
    )
    with closing(responses):
        for response in responses:
            planned |= {it.name: it for it in api.PlanResponse.FromString(response).tensors}
    return planned
