"""`guarded` and `check_guards`."""

import pytest

from tensorwell._base import dtypes

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.int64, torch.bfloat16, torch.half, torch.float, torch.cdouble]
)
def test_guards_show_a_write_on_either_side_or_in_a_gap(local, dtype):
    strided = local.torch.make_tensor(3, 4, dtype=dtype, noncontiguous=True)
    local.torch.check_guards(strided)
    for offset, place in {-1: "before it", 3: "in its gaps", 23: "after it"}.items():
        tensor = local.torch.guarded(strided, 5)
        assert tensor.equal(strided) and tensor.stride() == (8, 2) and tensor.data_ptr() % 64 == 0
        local.torch.check_guards(tensor.zero_())
        stray = tensor.as_strided((1,), (1,), tensor.storage_offset() + offset)
        assert stray.isnan().item() == (dtype.is_floating_point or dtype.is_complex)
        stray.zero_()
        with pytest.raises(
            AssertionError, match=f"tensor 2 .*: 1 {place}, from offset {offset}\\."
        ):
            local.torch.check_guards(strided, tensor)


def test_four_bit_floats_are_guarded_by_a_sentinel(local):
    pairs = local.torch.normal(8, dtype="float4_e2m1fn")
    tensor = local.torch.guarded(pairs)
    local.torch.check_guards(tensor)
    codes = tensor.view(torch.uint8).as_strided((5,), (1,))
    assert codes[:4].equal(pairs.view(torch.uint8)) and codes[4] >= 0xA5
    codes.zero_()
    with pytest.raises(AssertionError, match="1 after it"):
        local.torch.check_guards(tensor)


@pytest.mark.parametrize("name", dtypes.CODES)
def test_a_copy_from_one_guard_into_another_shows(local, name):
    dtype = dtypes.to_torch(name)
    is_narrow = name.startswith("float8")
    source, *targets = (local.torch.guarded(torch.empty(8, dtype=dtype)) for _ in range(64))
    local.torch.check_guards(source, *targets)
    for target in targets:
        copied, overrun = (
            it.as_strided((14 if is_narrow else 9,), (1,)) for it in (source, target)
        )
        if dtype.is_floating_point and "fnu" not in name and "float4" not in name:
            assert overrun[8:].float().isnan().all()
        overrun.view(torch.uint8).copy_(copied.view(torch.uint8))
        with pytest.raises(AssertionError, match="after it"):
            local.torch.check_guards(target)


def test_arithmetic_on_a_guard_shows_although_it_stays_nan(local):
    tensor = local.torch.guarded(torch.zeros(4))
    tensor.as_strided((5,), (1,)).add_(1)
    with pytest.raises(AssertionError, match="1 after it"):
        local.torch.check_guards(tensor)


def test_a_tensor_without_guards_cannot_pass_the_check(local):
    with pytest.raises(ValueError, match="guarded"):
        local.torch.check_guards(torch.zeros(4))
