"""`tw.torch.randn` and its like, against PyTorch's own calls and the documented specs."""

import functools
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tensorwell import spec

torch = pytest.importorskip("torch")


SEEDS = (
    torch.empty(200, dtype=torch.int64).random_(generator=torch.Generator().manual_seed(5)).tolist()
)
IMAGE = torch.zeros(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
CALLS = {
    "sizes": lambda t: t.randn(2, 3),
    "a list": lambda t: t.rand([2, 3], dtype=torch.half, requires_grad=True),
    "size=": lambda t: t.randn(size=(0, 3), device="cpu", pin_memory=False),
    "a scalar": lambda t: t.randn((), dtype=torch.complex64),
    "0-d extents": lambda t: t.rand(torch.tensor(3), 2),
    "meta": lambda t: t.randn(2**20, 2**20, device="meta"),
    "out": lambda t: t.randn(5, out=torch.empty(0, dtype=torch.double)),
    "high": lambda t: t.randint(7, (4,)),
    "low, high": lambda t: t.randint(-2, 7, [4], dtype=torch.int8),
    "named bounds": lambda t: t.randint(low=0, high=2, size=(4,), dtype=torch.bool),
    "mixed bounds": lambda t: t.randint(1, high=3, size=(4,), out=torch.empty(4)),
    "randperm": lambda t: t.randperm(9, dtype=torch.half),
    "no permutation": lambda t: t.randperm(0),
    "like": lambda t: t.randn_like(IMAGE),
    "like, packed": lambda t: t.rand_like(IMAGE, memory_format=torch.contiguous_format),
    "a tensor as high": lambda t: t.randint_like(IMAGE, torch.tensor(5.0)),
    "like, strided": lambda t: t.randint_like(IMAGE[..., ::2].mT, 2, 5, dtype=torch.int16),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(5)


def facts(tensor):
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device, tensor.requires_grad


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS.keys())
def test_a_call_gives_the_kind_of_tensor_that_pytorchs_does(tw, call):
    ours = call(tw.torch)
    assert facts(ours) == facts(call(torch)) and ours.is_leaf


def test_the_default_dtype_and_device_apply(tw):
    torch.set_default_dtype(torch.float64)
    try:
        assert tw.torch.randn(2).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    with torch.device("meta"):
        assert tw.torch.randint(3, (2,)).is_meta
        on_cpu = tw.torch.randn(2, 3, 4, 5, device="cpu", memory_format=torch.channels_last)
    assert on_cpu.equal(tw.torch.normal((2, 3, 4, 5), seed=SEEDS[1]))


def test_each_call_is_the_documented_spec(tw):
    t = tw.torch
    assert t.randn(3, 2).equal(t.normal((3, 2), seed=SEEDS[0]))
    assert t.rand(5_000_000).equal(t.uniform(5_000_000, seed=SEEDS[1]))
    assert t.randint(-3, 9, (50,)).equal(t.integers(50, -3, 9, seed=SEEDS[2]))
    assert t.randperm(50, dtype=torch.uint8).long().equal(t.permutation(50, seed=SEEDS[3]))
    assert t.randn_like(IMAGE).equal(t.normal(IMAGE.shape, seed=SEEDS[4]))
    parts = t.normal((7, 2), std=math.sqrt(0.5), seed=SEEDS[5])
    assert t.randn(7, dtype=torch.cfloat).equal(torch.view_as_complex(parts))
    for _ in range(100):
        last = t.rand(1)
    assert last.equal(t.uniform(1, seed=SEEDS[105]))
    t.manual_seed(5)
    assert t.randn(3).equal(t.normal(3, seed=SEEDS[0]))


@pytest.mark.parametrize(
    "dtype, options, documented",
    [
        (torch.float32, {}, {"low": -9, "high": 9}),
        (torch.cfloat, {"low": 0.5, "high": 3}, {"low": 0.5, "high": 3}),
        (torch.half, {"low": -1e9, "high": 1e9}, {"low": -65504, "high": 65504}),
        (torch.half, {"noncontiguous": True}, {"low": -9, "high": 9}),
        (torch.int32, {}, {"low": -9, "high": 10}),
        (torch.uint8, {}, {"low": 0, "high": 10}),
        (torch.int8, {"low": 0.5, "high": 3.5}, {"low": 1, "high": 4}),
        (torch.bool, {}, {"low": 0, "high": 1, "inclusive": True}),
    ],
    ids=str,
)
def test_make_tensor_is_the_documented_spec(local, dtype, options, documented):
    expected = local.torch.uniform((9, 11), dtype=dtype, seed=SEEDS[0], **documented)
    assert local.torch.make_tensor(9, 11, dtype=dtype, **options).equal(expected)


def test_the_like_forms_and_integers_in_floats_are_the_documented_specs(local):
    t, shape = local.torch, IMAGE.shape
    assert t.rand_like(IMAGE).equal(t.uniform(shape, seed=SEEDS[0]))
    assert t.randint_like(IMAGE, 2, 7).equal(t.uniform(shape, 2, 7, step=1, seed=SEEDS[1]))
    coarse = t.uniform(99, 0, 999, inclusive=True, step=4, dtype=torch.bfloat16, seed=SEEDS[2])
    assert t.randint(1000, (99,), dtype=torch.bfloat16).equal(coarse)


def test_a_generator_gives_the_seed_of_a_spec_with_no_name(local):
    generator = torch.Generator().manual_seed(1)
    seed = torch.empty((), dtype=torch.int64).random_(generator=generator).item()
    drawn = local.torch.randn(9, generator=generator.manual_seed(1))
    assert drawn.equal(local.torch.normal(9, seed=seed))


def test_a_generator_keeps_its_meaning_and_leaves_the_default_one_alone(tw):
    generator = torch.Generator().manual_seed(1)
    first, second = (tw.torch.randn(9, generator=generator) for _ in range(2))
    assert not first.equal(second)
    assert tw.torch.randn(9, generator=generator.manual_seed(1)).equal(first)
    assert tw.torch.randn(9).equal(tw.torch.normal(9, seed=SEEDS[0]))


def test_a_client_that_has_drawn_can_be_pickled(tw):
    first = tw.torch.randn(3)
    torch.manual_seed(5)
    assert pickle.loads(pickle.dumps(tw)).torch.randn(3).equal(first)
    assert pickle.loads(pickle.dumps(tw.torch.normal))(3, seed=1).equal(tw.torch.normal(3, seed=1))


@pytest.mark.parametrize("high, step", [(4, 1), (257, 1), (258, 2), (1000, 4)])
def test_integers_in_a_float_dtype_are_whole_and_in_range(local, high, step):
    drawn = local.torch.randint(high, (20_000,), dtype=torch.bfloat16)
    assert drawn.unique().tolist() == list(range(0, high, step))


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.randn(2, dtype=torch.int32),
        lambda t: t.rand(-1),
        lambda t: t.randint(3, 3, (2,)),
        lambda t: t.randint(300, (2,), dtype=torch.uint8),
        lambda t: t.randperm(3000, dtype=torch.half),
        lambda t: t.randperm(3, dtype=torch.cfloat),
    ],
)
def test_what_pytorch_refuses_is_refused(local, call):
    for library in (torch, local.torch):
        with pytest.raises(RuntimeError):
            call(library)


def test_float8_e5m2fnuz_holds_the_integers_up_to_8_only(local):
    """`torch.finfo` gives this dtype an eps that would mean 16."""
    dtype = torch.float8_e5m2fnuz
    assert set(local.torch.randint(16, (999,), dtype=dtype).tolist()) == set(range(0, 16, 2))
    assert sorted(local.torch.randperm(9, dtype=dtype).tolist()) == list(range(9))
    with pytest.raises(RuntimeError, match="every integer"):
        local.torch.randperm(10, dtype=dtype)


def test_a_low_bound_is_not_taken_for_a_high_one(local):
    for library in (torch, local.torch):
        with pytest.raises(TypeError):
            library.randint(low=2, size=(3,))
        with pytest.raises(TypeError):
            library.randint_like(IMAGE, 1, low=2)


def test_autograd_notices_that_out_was_overwritten(local):
    saved = torch.ones(3)
    loss = (torch.ones(3, requires_grad=True) * saved).sum()
    local.torch.randn(3, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_out_may_be_a_conjugate_view(local):
    out = torch.empty(3, dtype=torch.cfloat).conj()
    assert local.torch.rand(3, out=out).equal(
        local.torch.uniform(3, dtype=out.dtype, seed=SEEDS[0])
    )


def test_a_bound_in_a_tensor_is_read_at_each_call(local):
    low = torch.tensor(-8.0)
    local.torch.make_tensor(99, low=low)
    assert local.torch.make_tensor(99, low=low.fill_(8)).min() >= 8


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_a_nested_tensor_is_filled_as_its_values(local, layout):
    nested = torch.nested.nested_tensor([torch.zeros(2, 3), torch.zeros(1, 3)], layout=layout)
    drawn = local.torch.randn_like(nested)
    assert torch.cat(drawn.unbind()).equal(local.torch.normal((3, 3), seed=SEEDS[0]))


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.functionalize,
        lambda f: torch.func.grad(lambda x: f(x).sum()),
        lambda f: lambda x: torch.vmap(f, randomness="same")(x.expand(2, -1))[1],
        lambda f: torch.compile(f, backend="eager"),
    ],
    ids=["functionalize", "grad", "vmap", "compile"],
)
def test_transformed_code_draws_as_other_code_does(local, transform):
    t = local.torch
    transformed = transform(lambda x: x * t.randn_like(x) * t.randint(1, 9, (9,)))
    for first in (0, 2):
        want = t.normal(9, seed=SEEDS[first]) * t.integers(9, 1, 9, seed=SEEDS[first + 1])
        assert transformed(torch.ones(9)).equal(want)


@pytest.mark.parametrize(
    "draw",
    [
        lambda t, x: t.randn(5),
        lambda t, x: t.rand_like(x),
        lambda t, x: t.randperm(5),
        lambda t, x: t.make_tensor(5),
        lambda t, x: torch.func.grad(lambda y: (y * t.randn_like(y)).sum())(x),
    ],
    ids=["randn", "rand_like", "randperm", "make_tensor", "grad"],
)
def test_vmap_draws_as_its_randomness_says(local, draw):
    one, batch = functools.partial(draw, local.torch), torch.ones(2, 3, 5)
    torch.manual_seed(0)
    in_a_loop = torch.stack([one(x) for x in batch.view(6, 5)])

    def mapped(outer, inner):
        torch.manual_seed(0)
        return torch.vmap(torch.vmap(one, randomness=inner), randomness=outer)(batch)

    assert mapped("different", "different").equal(in_a_loop.view(2, 3, 5))
    assert mapped("same", "different").equal(in_a_loop[:3].expand(2, 3, 5))
    assert mapped("different", "same").equal(in_a_loop[:2, None].expand(2, 3, 5))
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(one)(batch[0])


def test_a_failure_reports_a_complex_tensor_as_complex(run_pytest):
    source = """import torch
def test(tensorwell):
    assert tensorwell.torch.randn(3, dtype=torch.cfloat) is None
"""
    assert '"shape":["3"],"dtype":"COMPLEX64"' in run_pytest(source).stdout


@pytest.mark.filterwarnings("ignore")
def test_a_trace_holds_the_values_that_were_drawn(local):
    traced = torch.jit.trace(lambda x: x + local.torch.randn(9), torch.zeros(9), check_trace=False)
    assert traced(torch.zeros(9)).equal(local.torch.normal(9, seed=SEEDS[0]))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int32, torch.half, torch.cfloat])
@pytest.mark.parametrize(
    "options", [{}, {"low": 0.5, "high": 3.5}, {"exclude_zero": True, "noncontiguous": True}]
)
def test_make_tensor_has_pytorchs_range_and_layout(local, dtype, options):
    ours, theirs = (
        make(100, 200, dtype=dtype, device="cpu", **options)
        for make in (local.torch.make_tensor, torch.testing.make_tensor)
    )
    assert facts(ours) == facts(theirs)
    # Of 20,000 draws, some fall in each half unit at the ends of the range.
    ours, theirs = (t.real.double() for t in (ours, theirs))
    assert abs(ours.min() - theirs.min()) < 0.5 and abs(ours.max() - theirs.max()) < 0.5
    assert ours.all() or "exclude_zero" not in options


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.normal(4, 8),
        lambda t: t.normal(2, 3, 4),
        lambda t: t.normal(0, 0.02),
        lambda t: t.normal(1, 0.5, (4, 8)),
        lambda t: t.normal(0.5, 1.0, size=(4, 8)),
        lambda t: t.normal(torch.zeros(3), 1.0),
        lambda t: t.range(1, 5),
    ],
)
def test_arguments_in_pytorchs_order_are_refused(local, call):
    with pytest.raises(ValueError, match="shape first"):
        call(local.torch)


def test_arguments_in_our_order_are_taken(local):
    t = local.torch
    for drawn in (t.normal((4,), 8), t.normal(4, mean=8), t.normal(4, 0, 1), t.range(4, 1)):
        assert drawn.shape == (4,)


def test_a_lazy_tensor_is_not_silently_unequal_to_a_tensor(local):
    with pytest.raises(TypeError, match="index it first"):
        _ = local.lazy(local.spec.constant(2, 1)) == torch.ones(2)


def test_a_0d_tensor_is_a_shape(local):
    assert local.dequantize([1, 2, 3], [2, 3], block=torch.tensor(2)).tolist() == [2, 4, 9]
    assert local.normal(torch.tensor(3)).shape == (3,)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpointed_draw_is_drawn_alike_again(local, reentrant):
    from torch.utils.checkpoint import checkpoint

    x = torch.ones(9, requires_grad=True)
    y = checkpoint(lambda x: x * local.torch.randn(9), x, use_reentrant=reentrant)
    y.sum().backward()
    assert x.grad.equal(y.detach())


@pytest.mark.filterwarnings("ignore")
def test_the_workers_and_epochs_of_a_loader_differ(local):
    def draw(_):
        return local.torch.randn(1).item(), local.torch.normal(1).item()

    loader = torch.utils.data.DataLoader(range(4), num_workers=2, collate_fn=draw)
    assert len({value for pair in (*loader, *loader) for value in pair}) == 16


def test_a_first_draw_in_inference_mode_spoils_no_later_one(local):
    def draw_twice():
        with torch.inference_mode():
            first = local.torch.randn(3)
        return first, local.torch.randn(3)

    with ThreadPoolExecutor(1) as pool:
        for drawn, seed in zip(pool.submit(draw_twice).result(), SEEDS, strict=False):
            assert drawn.equal(local.torch.normal(3, seed=seed))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_sparse_tensor_keeps_its_pattern(local, layout):
    sparse = torch.eye(3).to_sparse(layout=layout)
    drawn = local.torch.randn_like(sparse, dtype=torch.double)
    assert drawn.layout == layout and sparse.to_dense().equal(torch.eye(3))
    assert drawn.to_dense().equal(local.torch.normal(3, dtype="f8", seed=SEEDS[0]).diag())


SHARDED = """
import torch, tensorwell
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, empty
from torch.testing._internal.distributed.fake_pg import FakeStore

torch.distributed.init_process_group("fake", rank=5, world_size=6, store=FakeStore())
mesh = init_device_mesh("cpu", (2, 3))
t = tensorwell.Client.in_process().torch

def drawn_like(tensor):
    torch.manual_seed(0)
    return t.randn_like(tensor)

whole = drawn_like(torch.empty(9, 7))
sharded = drawn_like(empty(9, 7, device_mesh=mesh, placements=[Shard(0), Shard(1)]))
assert sharded.to_local().equal(whole.chunk(2)[1].chunk(3, 1)[2])
summed = drawn_like(DTensor.from_local(torch.empty(9, 7), mesh, [Partial(), Replicate()]))
assert summed.placements == (Replicate(), Replicate()) and summed.to_local().equal(whole)
"""


def test_a_shard_of_a_dtensor_is_a_slice_of_the_whole_draw():
    subprocess.run([sys.executable, "-c", SHARDED], check=True, timeout=120)


@pytest.mark.parametrize(
    "call",
    [
        lambda t, **device: t.zipf((2**15, 2**15), n=9, **device),
        lambda t, **device: t.normal((4, 2), dtype="float4_e2m1fn", **device),
        lambda t, **device: t.integers(4, 0, 9, dtype="float16", **device),
        lambda t, **device: t.convert([1, 2], **device),
        lambda t, **device: t.fill(spec.range(3), **device),
        lambda t, **device: t.quantized((4, 32), "nvfp4", **device).scales,
        lambda t, **device: t.paged_batch([3, 5], 2, **device).slots,
        lambda t, **device: t.make_tensor(2, **device),
    ],
)
def test_every_call_takes_a_device_and_follows_the_default(tw, call):
    assert call(tw.torch, device="meta").is_meta
    with torch.device("meta"):
        on_meta = call(tw.torch)
        assert on_meta.is_meta
        if on_meta.numel() < 100:
            on_cpu = call(tw.torch, device="cpu")
            assert on_cpu.is_cpu and facts(on_cpu.to("meta")) == facts(on_meta)


def test_a_device_that_cannot_apply_is_refused(local):
    with pytest.raises(ValueError, match="out is on cpu"):
        local.torch.normal(out=torch.empty(3), device="meta")
    with pytest.raises(TypeError, match=r"tw\.torch"):
        local.normal(3, device="cpu")
