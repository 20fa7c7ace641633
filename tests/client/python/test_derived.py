"""Specs made from specs, quantised tensors and paged batches, and the dtypes that they bring."""

import ast
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tensorwell
from tensorwell import spec

# The rows and columns that share a scale.
BLOCKS = {
    "mxfp4": (1, 32),
    "mxfp8": (1, 32),
    "nvfp4": (1, 16),
    "fp8-block": (128, 128),
    "fp8-group": (1, 128),
    "int8-row": (1, 10**6),
    "int4-group": (1, 128),
}


@pytest.fixture
def ml_dtypes():
    return pytest.importorskip("ml_dtypes")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_an_operand_is_a_spec_a_lazy_tensor_an_array_or_a_list(tw):
    halves = spec.normal((3, 4), dtype="float16", seed=1)
    want = tw.fill(halves).astype("f8")
    for operand in (halves, tw.lazy(halves), tw.fill(halves), want.tolist()):
        assert np.array_equal(tw.convert(operand, dtype="f8"), want)
    assert np.array_equal(tw.convert(halves, out=np.empty((3, 4))), want)
    assert tw.record([np.uint8([1]), spec.constant(1, 258, dtype="int16")]).tolist() == [1, 2, 1]
    assert tw.dequantize([1, 2, 3], [0.5, 4], [1, 0], block=2).tolist() == [0, 0.5, 12]
    with pytest.raises(TypeError, match="a list of operands"):
        tw.record(np.ones((2, 3)))


def test_a_derived_spec_knows_its_shape_and_can_be_sliced(tw):
    source = spec.range((2**20, 2**20), dtype="int64")
    turned = spec.rearrange(source, padded=(2**20, 2**20 + 1), axes=(1, 0))
    assert turned.shape == spec.bernoulli(p=spec.convert(turned)).shape == (2**20 + 1, 2**20)
    assert tw.lazy(turned)[-2:, 1].tolist() == [2**21 - 1, 0]
    assert pickle.loads(pickle.dumps(turned)) == tensorwell.Spec.from_json(turned.to_json())
    assert spec.ragged([2, 0, 3], "positions").shape == (5,)


def test_a_client_asks_its_own_engine_for_a_shape(tw, dead_address, monkeypatch):
    monkeypatch.setenv("TENSORWELL_SERVER", dead_address)
    twos = spec.convert([[[2, 0], [0, 2]]] * 3)
    assert tw.fill(twos).shape == tw.lazy(twos).shape == (3, 2, 2)
    assert tw.det(twos).tolist() == [4, 4, 4]
    own = tw.spec.pack(np.zeros((3, 4), "u1"), dtype="int16")
    assert own.shape == (3, 2) and b"Session" not in pickle.dumps(own)
    with pytest.raises(ConnectionError):
        _ = twos.shape


def test_a_failed_test_gets_commands_that_rebuild_derived_tensors(run_pytest, tmp_path, ml_dtypes):
    source = """def test_it(tensorwell):
        tw = tensorwell
        tw.rearrange(tw.spec.normal((2, 3), dtype="bfloat16"), axes=(1, 0))
        tw.random(3, dtype="int4")
        tw.ragged([1, 2], "offsets")
        assert False"""
    commands = re.findall("^tensorwell fill .*", run_pytest(source).stdout, re.M)
    assert [command.rpartition(".")[2] for command in commands] == ["safetensors", "pb", "npy"]
    subprocess.run(" && ".join(commands), shell=True, cwd=tmp_path, check=True)
    assert np.load(tmp_path / "tensor3.npy").tolist() == [0, 1, 3]


def test_a_report_survives_a_server_that_has_gone(run_pytest, dead_address):
    source = f"""import os, tensorwell as package
def test_it(tensorwell):
    tensorwell.fill(package.spec.convert([1]))
    os.environ["TENSORWELL_SERVER"] = "{dead_address}"
    assert False"""
    done = run_pytest(source)
    assert done.returncode == 1 and "tensorwell fill --spec" in done.stdout, done.stdout


def test_a_library_too_old_for_a_dtype_is_named(tw, ml_dtypes, monkeypatch):
    monkeypatch.delattr(ml_dtypes, "float4_e2m1fn")
    with pytest.raises(ImportError, match=r"ml_dtypes .* has no float4_e2m1fn; upgrade"):
        tw.normal(2, dtype="float4_e2m1fn")


def test_a_paged_batch_fits_together(tw):
    batch = tw.paged_batch(spec.integers(40, 0, 50), 8, pages=400, width=9, seed=3)
    lengths, table = batch.lengths, batch.block_table
    assert (lengths.dtype, table.dtype, table.shape) == ("int32", "int32", (40, 9))
    assert np.array_equal(batch.offsets, [0, *np.cumsum(lengths)])
    assert np.array_equal(np.nonzero(batch.mask), [batch.segments, batch.positions])
    pages, places = np.divmod(batch.positions, 8)
    assert np.array_equal(batch.slots, table[batch.segments, pages] * 8 + places)
    assert len(set(batch.slots)) == lengths.sum()
    assert np.array_equal(np.maximum((table >= 0).sum(1) - 1, 0) * 8 + batch.last_page, lengths)


def test_an_empty_list_is_a_batch_of_no_sequences(tw):
    batch = tw.paged_batch([], 8)
    assert batch.offsets.tolist() == [0] and batch.block_table.shape == (0, 0)


@pytest.mark.parametrize("scheme", BLOCKS)
@pytest.mark.parametrize(("shape", "std"), [((128, 128), 1), ((600, 1000), 0.02), ((300, 130), 77)])
def test_a_quantised_tensor_is_exact_and_has_its_deviation(tw, ml_dtypes, scheme, shape, std):
    q = tw.quantized(shape, scheme, std=std, seed=0)
    blocks = np.ix_(*(np.arange(n) // size for n, size in zip(shape, BLOCKS[scheme], strict=True)))
    want = q.values.astype("f8") - (0 if q.zeros is None else q.zeros[blocks])
    want *= q.scales.astype("f8")[blocks] * (1 if q.global_scale is None else q.global_scale)
    assert q.dequantized.dtype == "float32" and np.array_equal(q.dequantized, want)
    assert 0.8 * std < want.std() < 1.2 * std
    codes = q.values.view("u1")
    if q.packed is not None:
        assert np.array_equal(q.packed, codes[:, ::2] | codes[:, 1::2] << 4)
    # The codes of float8 crowd around 0. Any other is expected 10 times in the smallest tensor.
    every = np.arange(256 if q.packed is None else 16, dtype="u1")
    common = every[abs(every.view(q.values.dtype).astype("f4")) >= 8] if "fp8" in scheme else every
    assert np.isin(common, codes).all()
    if q.scales.size >= 40:
        assert len(np.unique(np.frexp(q.scales.astype("f8"))[1])) >= 4


@pytest.fixture
def to_blocked(torch):
    """PyTorch's own, without the rest of its module, which needs PyTorch's test tools."""
    module = ast.parse(Path(torch.__path__[0], "testing/_internal/common_quantized.py").read_text())
    module.body = [f for f in module.body if getattr(f, "name", "") in ("ceil_div", "to_blocked")]
    names = {"torch": torch}
    exec(ast.unparse(module), names)
    return names["to_blocked"]


@pytest.mark.parametrize("scheme", ["mxfp4", "nvfp4"])
def test_tiled_scales_are_laid_out_as_pytorch_has_them(tw, torch, to_blocked, scheme):
    q = tw.torch.quantized((2, 130, 208), scheme, tiled_scales=True)
    for tiled, scales in zip(
        q.tiled_scales.view(torch.uint8), q.scales.view(torch.uint8), strict=True
    ):
        assert torch.equal(tiled.flatten(), to_blocked(scales))


def test_a_quantised_tensor_as_specs(tw):
    specs = spec.quantized((2**20, 2**20), "int8-row", seed=1)
    corner = (-1, slice(-4, None))
    want = tw.lazy(specs.values)[corner] * tw.lazy(specs.scales)[-1]
    assert np.array_equal(tw.lazy(specs.dequantized)[corner], want)


@pytest.mark.parametrize(
    "name", ["float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "complex64", "complex128"]
)
def test_pytorch_has_the_same_elements_as_numpy(tw, torch, ml_dtypes, name):
    array, tensor = (
        tw.normal((3, 4), dtype=name, seed=0),
        tw.torch.normal((3, 4), dtype=name, seed=0),
    )
    assert (array.dtype.name, tensor.dtype) == (name, getattr(torch, name))
    assert tensor.view(torch.uint8).numpy().tobytes() == array.tobytes()


def test_a_conjugate_view_is_read_and_written_by_its_values(tw, torch):
    want = tw.torch.normal(3, dtype="complex64", seed=0)
    view = tw.torch.normal(out=torch.empty(3, dtype=torch.complex64).conj(), seed=0)
    assert torch.equal(view, want) and torch.equal(tw.torch.convert(view, dtype="complex64"), want)
    assert tw.torch.constant(value=3, out=view[:1].imag).tolist() == [3]


@pytest.mark.parametrize(("name", "wide"), [("int4", "int8"), ("uint4", "uint8")])
def test_pytorch_gets_four_bit_integers_in_eight_bits(tw, torch, ml_dtypes, name, wide):
    want = tw.random(99, dtype=name, seed=0).astype(wide)
    got = tw.torch.random(99, dtype=name, seed=0).numpy()
    assert got.dtype == wide and np.array_equal(got, want)


def test_four_bit_integers_may_come_from_arithmetic(tw, ml_dtypes):
    numbers = np.array([1, 2, 7], ml_dtypes.int4)
    assert tw.convert(-numbers).tolist() == [-1, -2, -7]
    assert tw.convert(-numbers[0]) == -1


def test_pytorch_gets_and_gives_four_bit_floats_in_pairs(tw, torch, ml_dtypes):
    array = tw.normal((3, 8), std=3, dtype="float4_e2m1fn", seed=0)
    codes = array.view("u1")
    pairs = tw.torch.normal((3, 8), std=3, dtype="float4_e2m1fn", seed=0)
    filled = tw.torch.normal(std=3, out=torch.empty((3, 4), dtype=torch.float4_e2m1fn_x2), seed=0)
    for tensor in (pairs, filled):
        assert tensor.dtype == torch.float4_e2m1fn_x2
        assert np.array_equal(tensor.view(torch.uint8), codes[:, ::2] | codes[:, 1::2] << 4)
    assert np.array_equal(tw.convert(pairs), array.astype("f4"))
    with pytest.raises(ValueError, match="even"):
        tw.torch.normal(3, dtype="float4_e2m1fn")
    with pytest.raises(NotImplementedError, match="float4_e2m1fn_x2"):
        tw.torch.randn(3, 4, dtype=torch.float4_e2m1fn_x2)


def test_reinit_fills_complex_and_four_bit_tensors(tw, ml_dtypes):
    tensors = {"z": np.ones(2, "c8"), "q": np.ones(2, ml_dtypes.int4), "w": np.ones(2)}
    tw.reinit(tensors, rules={"*": spec.constant(value=2)})
    assert all(array.tolist() == [2, 2] for array in tensors.values())
