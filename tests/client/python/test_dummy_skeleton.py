"""What the dummy command reads from a model's modules."""

import pytest

torch = pytest.importorskip("torch")

from tensorwell._dummy.skeleton import are_transposed  # noqa: E402


def experts(gate_up, down):
    module = torch.nn.Module()
    module.gate_up_proj = torch.nn.Parameter(torch.empty(4, *gate_up))
    module.down_proj = torch.nn.Parameter(torch.empty(4, *down))
    return module


@pytest.mark.parametrize(("hidden", "inner"), [(8, 24), (8, 8), (16, 8), (8, 16)])
def test_the_shapes_tell_how_experts_are_stored(hidden, inner):
    assert are_transposed(experts((hidden, 2 * inner), (inner, hidden)))
    assert not are_transposed(experts((2 * inner, hidden), (hidden, inner)))


@pytest.mark.parametrize("declared", [False, True])
def test_what_a_module_declares_comes_first(declared):
    module = experts((8, 8), (8, 8))
    module.is_transposed = declared
    assert are_transposed(module) is declared
