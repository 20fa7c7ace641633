import numpy as np
import pytest

from tensorwell import spec
from tensorwell._base import dtypes

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("name", dtypes.CODES)
def test_every_dtype(tw, cli, name):
    stand_ins = {"int4": "int8", "uint4": "uint8", "float4_e2m1fn": "float4_e2m1fn_x2"}
    dtype = getattr(torch, stand_ins.get(name, name))
    tensor = tw.torch.random((2, 4), dtype=name if name in stand_ins else dtype, seed=1)
    raw = cli("fill", "default", "--shape=2,4", "--seed=1", "--dtype", name, "--format=raw")
    if name == "float4_e2m1fn":
        raw = bytes(low | high << 4 for low, high in zip(raw[::2], raw[1::2], strict=True))
    elif name == "int4":
        raw = bytes(code | 0xF0 * (code >> 3) for code in raw)
    assert (tensor.dtype, tensor.shape) == (dtype, (2, 2 if name == "float4_e2m1fn" else 4))
    assert tensor.view(torch.uint8).numpy().tobytes() == raw


@pytest.mark.parametrize(
    "out",
    [
        torch.zeros(3, 4, dtype=torch.bfloat16),
        torch.zeros(4, 3).T,
        torch.zeros(5, 4)[2:],
        torch.zeros(4, 4)[1:2, 2],
        torch.zeros(()),
        torch.zeros(0, 2),
        torch.nn.Parameter(torch.zeros(3, 4)),
        torch.nn.Parameter(torch.zeros(4, 3).T),
    ],
)
def test_out_is_filled_where_it_lies(tw, out):
    where = out.data_ptr()
    assert tw.torch.range(low=1, out=out) is out
    assert out.data_ptr() == where
    assert out.flatten().tolist() == list(range(1, out.numel() + 1))


def test_tensors_as_input(tw):
    matrix = torch.tensor([[1, 2], [3, 4]], dtype=torch.bfloat16, requires_grad=True)
    assert tw.det(matrix.T, exact=True) == -2
    assert tw.torch.bernoulli(p=torch.eye(2)).equal(torch.eye(2))


def test_reinit_gives_a_module_that_runs(tw):
    module = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.BatchNorm1d(8)).eval()
    for tensor in module.state_dict().values():
        tensor.fill_(-5)
    weight = module[0].weight
    tw.reinit(module)
    assert module[0].weight is weight and weight.requires_grad and weight.std() > 0
    assert module[1].running_var.gt(0).all() and module[1].num_batches_tracked == 0
    assert module(torch.ones(2, 4)).isfinite().all()


def test_tied_tensors_go_by_their_first_name(tw):
    module = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5, bias=False))
    module[1].weight = module[0].weight
    assert list(tw.reinit(module, floats=spec.normal(), seed=0)) == ["0.weight"]
    assert np.array_equal(module[1].weight.detach().numpy(), tw.normal((5, 3), name="0.weight"))


def test_a_module_without_memory_is_refused(tw):
    with pytest.raises(ValueError, match="to_empty"):
        tw.reinit(torch.nn.Linear(2, 2, device="meta"))


def test_autograd_notices_that_a_tensor_was_refilled(tw):
    weights = torch.ones(3, requires_grad=True)
    loss = (weights * weights).sum()
    tw.torch.constant(value=5, out=weights)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("out", [torch.zeros(3).expand(2, 3), torch.zeros(5).unfold(0, 3, 1)])
def test_an_out_whose_elements_share_memory_is_refused(local, out):
    with pytest.raises(ValueError, match="share memory"):
        local.torch.range(low=1, out=out)
    assert not out.any()
