"""The narrow and complex dtypes, against the libraries that define them and their files."""

import json
from base64 import b64encode
from pathlib import Path

import numpy as np
import pytest

FLOAT8 = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"]
FOUR_BITS = ["float4_e2m1fn", "int4", "uint4"]
COMPLEX = ["complex64", "complex128"]


def numpy_dtype(name):
    return np.dtype(name if name in COMPLEX else getattr(pytest.importorskip("ml_dtypes"), name))


def normal(dtype, shape="3,6"):
    return ["normal", "--std=3", f"--dtype={dtype}", f"--shape={shape}"]


def drawn(cli, dtype, shape="3,6"):
    raw = cli.ok("fill", *normal(dtype, shape), "--format=raw")
    return np.frombuffer(raw, numpy_dtype(dtype)).reshape(json.loads(f"[{shape}]"))


def converted(cli, values, dtype):
    np.save("of.npy", values)
    raw = cli.ok("fill", "convert", "--of=of.npy", f"--dtype={dtype}", "--format=raw")
    return np.frombuffer(raw, numpy_dtype(dtype))


def every_value(dtype):
    size = numpy_dtype(dtype).itemsize
    codes = np.arange(16 if dtype in FOUR_BITS else 256**size, dtype=f"u{size}")
    return codes.view(numpy_dtype(dtype))


def finite_values(dtype):
    values = every_value(dtype).astype("f4")
    return np.unique(values[np.isfinite(values)]).astype("f8")


@pytest.mark.parametrize("dtype", [*FLOAT8, "float4_e2m1fn", "bfloat16"])
def test_float32_narrows_as_in_ml_dtypes_at_every_code_and_boundary(cli, dtype):
    values = finite_values(dtype)
    marks = np.concatenate([values, (values[1:] + values[:-1]) / 2]).astype("f4")
    around = np.concatenate(
        [marks, *(np.nextafter(marks, np.float32(x)) for x in (-np.inf, np.inf))]
    )
    assert converted(cli, around, dtype).tobytes() == around.astype(numpy_dtype(dtype)).tobytes()


@pytest.mark.parametrize("dtype", [*FLOAT8, "float4_e2m1fn", "bfloat16"])
def test_float64_is_rounded_once(cli, dtype):
    values = finite_values(dtype)[1:]
    ties = (values[1:] + values[:-1]) / 2
    assert (converted(cli, np.nextafter(ties, -np.inf), dtype).astype("f8") == values[:-1]).all()
    assert (converted(cli, np.nextafter(ties, np.inf), dtype).astype("f8") == values[1:]).all()


@pytest.mark.parametrize("dtype", [*FLOAT8, *FOUR_BITS])
def test_every_code_widens_as_in_ml_dtypes(cli, dtype):
    values = every_value(dtype)
    codes = {"dtype": dtype, "shape": [len(values)], "data": b64encode(values.tobytes()).decode()}
    spec = {"dtype": "float32", "convert": {"of": {"tensor": codes}}}
    np.testing.assert_array_equal(
        cli.array("fill", "--spec", json.dumps(spec)), values.astype("f4")
    )


@pytest.mark.parametrize("dtype", [*FLOAT8[2:], *FOUR_BITS, *COMPLEX])
@pytest.mark.parametrize("shape", ["3,5", "0,3", "1025,1025"])
def test_onnx_reads_our_files_and_we_read_its(cli, dtype, shape):
    want, onnx = drawn(cli, dtype, shape), pytest.importorskip("onnx")
    pytest.importorskip("onnx.reference")  # Older releases lack these dtypes.
    cli.ok("fill", *normal(dtype, shape), "-o", "ours.pb")
    got = onnx.numpy_helper.to_array(onnx.load_tensor("ours.pb"))
    assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())
    raw = onnx.numpy_helper.from_array(want)
    typed = onnx.helper.make_tensor("", raw.data_type, want.shape, want.ravel())
    if dtype == "float8_e8m0fnu":  # make_tensor rounds these again, and so changes 2^-127.
        typed.int32_data[:] = want.view("u1").ravel().tolist()
    for tensor in (raw, typed):
        onnx.save_tensor(tensor, "theirs.pb")
        cli.ok("verify", "theirs.pb", *normal(dtype, shape))


@pytest.mark.parametrize("dtype", [*FLOAT8[2:], "float4_e2m1fn", "complex64"])
def test_pytorch_reads_our_safetensors_and_we_read_its(cli, dtype):
    torch, files = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    want = drawn(cli, dtype).view("u1")
    cli.ok("fill", *normal(dtype), "-o", "ours.safetensors")
    got = files.load_file("ours.safetensors")["tensor"]
    if dtype in FOUR_BITS:
        want = want[:, ::2] | want[:, 1::2] << 4
    assert str(got.dtype).removesuffix("_x2") == f"torch.{dtype}"
    assert np.array_equal(got.view(torch.uint8).numpy(), want)
    files.save_file({"tensor": got.clone()}, "theirs.safetensors")
    cli.ok("verify", "theirs.safetensors", *normal(dtype))
    assert (
        "differ"
        in cli.run("verify", "theirs.safetensors", *normal(dtype), "--seed=1").stdout.decode()
    )


@pytest.mark.parametrize("dtype", [*FLOAT8[2:], *FOUR_BITS, *COMPLEX])
def test_we_read_what_numpy_saves(cli, dtype):
    array = np.asfortranarray(drawn(cli, dtype))
    np.save("a.npy", array.astype(array.dtype.newbyteorder(">")) if dtype in COMPLEX else array)
    cli.ok("verify", "a.npy", *normal(dtype))


@pytest.mark.parametrize("dtype", FOUR_BITS[1:])
def test_the_upper_bits_of_a_saved_four_bit_integer_mean_nothing(cli, dtype):
    array = drawn(cli, dtype)
    dirty = (array.view("u1") | 0xF0).view(array.dtype)
    assert (dirty == array).all()
    np.save("a.npy", dirty)
    cli.ok("verify", "a.npy", *normal(dtype))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_files_of_numpy_and_scipy(cli, dtype):
    want, io = drawn(cli, dtype), pytest.importorskip("scipy.io")
    assert cli.array("fill", *normal(dtype)).tobytes() == want.tobytes()
    cli.ok("fill", *normal(dtype), "-o", "a.mtx")
    assert np.array_equal(io.mmread("a.mtx").astype(dtype), want)
    hermitian = ["matrix", "--kind=symmetric", f"--dtype={dtype}", "--shape=4,4"]
    matrix = cli.array("fill", *hermitian).astype("c16")
    for stored in (matrix, pytest.importorskip("scipy.sparse").coo_matrix(matrix)):
        io.mmwrite("h.mtx", stored, symmetry="hermitian", precision=17)
        cli.ok("verify", "h.mtx", *hermitian)


@pytest.mark.parametrize(
    ("dtype", "shape", "name", "advice"),
    [
        ("float4_e2m1fn", "3", "a.safetensors", "in pairs"),
        ("int4", "4", "a.safetensors", ".pb"),
        ("uint4", "4", "a.npy", ".pb"),
        ("complex128", "4", "a.safetensors", ".npy"),
        ("complex64", "4", "a.json", ".npy"),
        ("complex64", "4", "a.csv", ".npy"),
    ],
)
def test_a_format_refuses_what_it_cannot_hold(cli, dtype, shape, name, advice):
    assert advice in cli.refuses("fill", *normal(dtype, shape), "-o", name)
    assert not Path(name).exists()


def test_negative_four_bit_integers_in_text(cli):
    words = ["--input-dtype=int4", "--dtype=int4", "--format=raw"]
    assert cli.ok("det", "-", *words, input=b"-2 0\n0 3") == bytes([-6 & 15])


def test_text_is_not_saturated_in_silence(cli):
    for dtype, text in [
        ("float4_e2m1fn", "100"),
        ("float4_e2m1fn", "nan"),
        ("float8_e8m0fnu", "0"),
    ]:
        assert dtype in cli.refuses("det", "-", f"--input-dtype={dtype}", input=text.encode())


def test_statistics_count_both_parts(cli):
    words = [*normal("complex64", "3000"), "--specials=0.01", "--special-values=nan"]
    parts = cli.array("fill", *words).view("f4").astype("f8")
    described = json.loads(cli.ok("describe", *words, "--stats", "--format=json"))
    assert int(described["statistics"]["nan_count"]) == np.isnan(parts).sum() > 0
    assert described["statistics"]["std"] == pytest.approx(np.nanstd(parts), rel=1e-12)
    assert sum(map(int, described["histogram"]["counts"])) == np.isfinite(parts).sum()
    assert "NaN" in cli.text("describe", *words, "--stats")


def test_a_plan_fills_every_dtype(cli):
    dtypes = [*FLOAT8[2:], "float4_e2m1fn", "complex64"]
    tensors = [
        {"name": name, "spec": {"shape": [4], "dtype": name, "normal": {}}} for name in dtypes
    ]
    tensors.append({"name": "w", "spec": {"shape": [4], "constant": {}}})
    Path("m.json").write_text(json.dumps(tensors))
    cli.ok("make", "m.json", "-o", "old.safetensors")
    cli.ok("reinit", "old.safetensors", "--all=constant --value 2", "-o", "new.safetensors")
    for name in dtypes:
        wanted = ["constant", "--value=2", "--shape=4", f"--dtype={name}"]
        cli.ok("verify", "new.safetensors", f"--tensor={name}", *wanted)
