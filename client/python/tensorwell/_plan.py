"""Named specs, through Plan."""

from __future__ import annotations

from contextlib import closing

from . import _api
from ._transport import Transport


def plan(transport: Transport, request: _api.Message) -> dict[str, _api.Message]:
    """Each PlannedTensor of a PlanRequest, by name."""
    planned: dict[str, _api.Message] = {}
    # A stream that breaks starts over, and then repeats what it said.
    responses = transport.start_call().stream(
        "Plan", request.SerializeToString, lambda: len(planned)
    )
    with closing(responses):
        for response in responses:
            planned |= {it.name: it for it in _api.PlanResponse.FromString(response).tensors}
    return planned
