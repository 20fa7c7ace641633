"""Files that we write are read by the libraries that own their formats, and theirs by us."""

import gzip
import json
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMPY_DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
NARROW_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
SHAPE = (3, 5)


def fill(dtype, shape=SHAPE):
    return ["fill", "default", f"--dtype={dtype}", f"--shape={','.join(map(str, shape))}"]


def reference(cli, dtype):
    return np.frombuffer(cli.ok(*fill(dtype), "--format=raw"), dtype).reshape(SHAPE)


def assert_same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes()


def sample(dtype, shape=(2, 3, 4)):
    """Matrices of order 1, whose determinants show the elements that were read."""
    random = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        values = random.standard_normal(shape).astype(dtype)
    else:
        size = np.dtype(dtype).itemsize * np.prod(shape)
        values = np.frombuffer(random.bytes(size), "u1")
        values = (values % 2 if dtype == "bool" else values).view(dtype)
    return values.reshape(*shape, 1, 1)


def det(cli, *words, **options):
    return json.loads(cli.ok("det", *words, "--format=json", **options))


def assert_reads(cli, matrices, *words, **options):
    answer = det(cli, *words, **options)
    assert tuple(map(int, answer["shape"])) == matrices.shape[:-2]
    if matrices.dtype.kind == "f":
        assert answer["det"] == matrices.ravel().tolist()
    else:
        assert answer["exact"] == [str(int(value)) for value in matrices.ravel()]


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_reads_our_files(cli, dtype):
    want = reference(cli, dtype)
    for name in ("a.NPY", "a.npz", "a.json", "a.csv", "a.txt"):
        cli.ok(*fill(dtype), "-o", name)
    assert_same(np.load("a.NPY"), want)
    assert_same(np.load("a.npz")["tensor"], want)
    assert_same(np.array(json.loads(Path("a.json").read_text()), dtype), want)
    assert_same(np.loadtxt("a.csv", dtype, delimiter=","), want)
    assert_same(np.loadtxt("a.txt", dtype), want)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 20])
def test_numpy_reads_unusual_shapes(cli, shape):
    assert cli.array(*fill("float32", shape)).shape == shape


@pytest.mark.parametrize("shape", [(), (7,), (100,), (3, 40), (2, 3, 4), (2000,), (7, 8, 9, 10)])
def test_integers_print_as_in_numpy(cli, shape):
    words = fill("int16", shape)
    assert cli.text(*words) == f"{cli.array(*words)}\n"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_have_the_digits_that_numpy_gives(cli, dtype):
    words = ["fill", "log-uniform", "--low=1e-7", "--high=6e4", f"--dtype={dtype}", "--shape=3000"]
    ours = [float(line) for line in cli.text(*words, "--format=csv").split()]
    assert ours == [float(np.format_float_scientific(value)) for value in cli.array(*words)]


def test_an_npz_is_the_same_in_any_time_zone_and_through_a_pipe(cli):
    cli.ok(*fill("int8"), "-o", "a.npz", env={"TZ": "AAA-14"})
    assert cli.ok(*fill("int8"), "--format=npz", env={"TZ": "BBB+11"}) == Path("a.npz").read_bytes()
    assert zipfile.ZipFile("a.npz").testzip() is None


@pytest.mark.parametrize("name", ["é\x01", "\x1b[0m名", "a\x7f\n"])
def test_an_npz_keeps_any_name(cli, name):
    np.savez("m.npz", **{name: sample("int8")})
    assert_reads(cli, sample("int8"), "m.npz", f"--tensor={name}")
    cli.ok("reinit", "m.npz", "--rule=*=keep", "-o", "kept.npz")
    assert_same(np.load("kept.npz")[name], sample("int8"))


def test_a_zip_that_zlib_cannot_unpack_is_refused(cli):
    with zipfile.ZipFile("m.npz", "w", zipfile.ZIP_BZIP2) as file:
        file.writestr("m.npy", cli.ok(*fill("int8"), "--format=npy"))
    assert "stored or deflated" in cli.refuses("det", "m.npz")


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_we_read_numpys_files(cli, dtype):
    matrices = sample(dtype)
    awkward = np.asfortranarray(matrices).astype(matrices.dtype.newbyteorder(">"))
    np.save("plain.npy", matrices)
    np.save("awkward.npy", awkward)
    np.savez("stored.npz", other=np.ones(2, "c8"), m=matrices)
    np.savez_compressed("deflated.npz", awkward)
    assert_reads(cli, matrices, "plain.npy")
    assert_reads(cli, matrices, "-", input=Path("awkward.npy").read_bytes())
    assert_reads(cli, matrices, "stored.npz", "--tensor=m")
    assert_reads(cli, matrices, "deflated.npz")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_we_read_every_npy_version(cli, version):
    with open("m.npy", "wb") as file:
        np.lib.format.write_array(file, sample("float32"), version)
    assert_reads(cli, sample("float32"), "m.npy")


def test_a_pickle_is_refused(cli):
    np.save("m.npy", np.array([[{}]]))
    assert "pickle" in cli.refuses("det", "m.npy")


def test_we_read_the_text_of_numpy_and_python(cli):
    matrix = np.random.default_rng(2).standard_normal((4, 4))
    np.save("m.npy", matrix)
    np.savetxt("m.txt", matrix, header="4 by 4")
    np.savetxt("m.csv", matrix, delimiter=";", newline="\r\n", header="a;b;c;d", comments="")
    Path("m.json").write_text(json.dumps(matrix.tolist(), indent=2))
    Path("printed.txt").write_text(np.array2string(matrix, floatmode="unique"))
    for name in ("m.txt", "m.csv", "m.json", "printed.txt"):
        assert det(cli, name) == det(cli, "m.npy")


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_we_read_numpys_repr_in_its_own_dtype(cli, dtype):
    matrices = sample(dtype)
    with np.printoptions(floatmode="unique"):
        Path("m.txt").write_text(repr(matrices))
    assert_reads(cli, matrices, "m.txt")


def test_we_read_what_pytorch_prints(cli):
    torch = pytest.importorskip("torch")
    weight = torch.nn.Parameter(torch.tensor([[2.5, 7], [1, 5]]))
    for tensor in (weight, weight.double(), weight.bfloat16()):
        assert det(cli, "-", "--exact", input=str(tensor).encode())["det"] == [5.5]
    assert "left out" in cli.refuses("det", "-", input=str(torch.eye(40)).encode())


def test_repeated_entries_add_up_as_in_scipy(cli):
    scipy_io = pytest.importorskip("scipy.io")
    entries = np.random.default_rng(4).integers(1, 5, (40, 3))
    banner = "%%MatrixMarket matrix coordinate integer general\n4 4 40"
    np.savetxt("m.mtx", entries, fmt="%d", header=banner, comments="")
    want = round(np.linalg.det(scipy_io.mmread("m.mtx").toarray()))
    assert det(cli, "m.mtx")["exact"] == [str(want)]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_we_read_scipys_matrix_market(cli, symmetry, sparse):
    scipy_io, scipy_sparse = pytest.importorskip("scipy.io"), pytest.importorskip("scipy.sparse")
    matrix = np.random.default_rng(3).integers(-9, 9, (6, 6))
    matrix += {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * matrix.T
    stored = scipy_sparse.coo_matrix(matrix) if sparse else matrix
    scipy_io.mmwrite("m.mtx", stored, symmetry=symmetry)
    assert det(cli, "m.mtx")["exact"] == [str(round(np.linalg.det(matrix)))]


def test_scipy_reads_our_matrix_market(cli):
    cli.ok(*fill("float64"), "-o", "a.mtx")
    assert_same(pytest.importorskip("scipy.io").mmread("a.mtx"), reference(cli, "float64"))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_safetensors_both_ways(cli, dtype):
    safetensors = pytest.importorskip("safetensors.numpy")
    cli.ok(*fill(dtype), "-o", "ours.safetensors")
    assert_same(safetensors.load_file("ours.safetensors")["tensor"], reference(cli, dtype))
    tensors = {"m": sample(dtype), "empty": np.zeros(0), "scalar": np.array(1)}
    safetensors.save_file(tensors, "theirs.safetensors", metadata={"format": "np"})
    assert_reads(cli, sample(dtype), "theirs.safetensors", "--tensor=m")


def test_narrow_floats_in_safetensors_are_pytorchs(cli):
    safetensors, torch = pytest.importorskip("safetensors.torch"), sys.modules["torch"]
    for dtype in NARROW_FLOATS:
        cli.ok(*fill(dtype, (9, 1, 1)), "-o", "ours.safetensors")
        tensor = safetensors.load_file("ours.safetensors")["tensor"]
        assert tensor.dtype == getattr(torch, dtype)
        safetensors.save_file({"m": tensor}, "theirs.safetensors")
        assert_reads(cli, tensor.double().numpy(), "theirs.safetensors")


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_onnx_tensors_both_ways(cli, dtype):
    pytest.importorskip("onnx.numpy_helper")
    onnx = sys.modules["onnx"]
    cli.ok(*fill(dtype), "-o", "ours.pb")
    assert_same(onnx.numpy_helper.to_array(onnx.load_tensor("ours.pb")), reference(cli, dtype))

    matrices = sample(dtype)
    raw = onnx.numpy_helper.from_array(matrices, "m")
    typed = onnx.helper.make_tensor("m", raw.data_type, matrices.shape, matrices.ravel().tolist())
    for tensor in (raw, typed):
        onnx.save_tensor(tensor, "theirs.pb")
        assert_reads(cli, matrices, "theirs.pb")


def test_standard_input_may_be_a_file_that_is_partly_read(cli):
    Path("m.txt").write_text("9 9 9\n1 2\n3 4\n")
    with open("m.txt", "rb", buffering=0) as file:
        file.readline()
        assert det(cli, "-", stdin=file)["exact"] == ["-2"]


def test_dev_stdout_appends_to_a_redirected_file():
    Path("log").write_text("before\n")
    subprocess.run("tensorwell fill constant -o /dev/stdout >> log", shell=True, check=True)
    assert Path("log").read_text() == "before\n0.0\n"


@pytest.mark.parametrize(
    "name", ["m.npy", "m.npz", "m.safetensors", "m.pb", "m.raw", "m.json", "m.csv", "m.mtx"]
)
def test_a_gz_file_is_read_in_the_format_of_its_inner_extension(cli, name):
    spec = ["range", "--shape=2,2", "--dtype=int8"]
    cli.ok("fill", *spec, "-o", name)
    content = Path(name).read_bytes()
    # Two members, as `cat` and bgzip make them.
    Path(name + ".GZ").write_bytes(gzip.compress(content[:3]) + gzip.compress(content[3:]))
    assert det(cli, name + ".GZ", "--input-dtype=int8", "--input-shape=2,2")["det"] == [-2]
    cli.ok("verify", name + ".GZ", *spec)


@pytest.mark.parametrize("name", ["m.npy", "m.npz", "m.safetensors", "m.gguf", "m.raw", "m.csv"])
def test_an_output_named_gz_is_compressed(cli, name):
    spec = ["range", "--shape=700,1000", "--dtype=int32"]
    cli.ok("fill", *spec, "-o", name)
    cli.ok("fill", *spec, "-o", name + ".gz")
    assert gzip.decompress(Path(name + ".gz").read_bytes()) == Path(name).read_bytes()
    cli.ok("verify", name + ".gz", *spec)


def test_models_and_manifests_named_gz_are_compressed_and_read_again(cli):
    np.savez("m.npz", w=np.ones((4, 4), "f4"))
    cli.ok("reinit", "m.npz", "--all=normal", "-o", "new.npz.gz", "--manifest", "m.json.gz")
    assert json.loads(gzip.decompress(Path("m.json.gz").read_bytes()))["tensors"]
    cli.ok("verify", "new.npz.gz", "--manifest", "m.json.gz")
    cli.ok("make", "m.json.gz", "-o", "made.npz.gz")
    cli.ok("reinit", "made.npz.gz", "--rule=*=keep", "-o", "kept.npz")
    with gzip.open("new.npz.gz") as file:
        assert_same(np.load("kept.npz")["w"], np.load(file)["w"])


def test_a_manifest_named_gz_is_compressed_in_a_new_folder_too(cli):
    cli.ok("quantized", "--scheme=int8-row", "--shape=2,4", "-o", "out", "--manifest=out/m.json.gz")
    assert json.loads(gzip.decompress(Path("out/m.json.gz").read_bytes()))["tensors"]


@pytest.mark.parametrize("name", ["m.npy.xz", "m.BZ2", "m.zst", "m.zip", "m.tgz", "m.tar.gz"])
def test_the_name_of_another_compression_is_refused(cli, tmp_path, name):
    for words in (["fill", "normal"], ["fill", "normal", "--format=npy"]):
        assert "only gzip" in cli.refuses(*words, "-o", name)
    assert "a folder" in cli.refuses("quantized", "--scheme=mxfp8", "--shape=32", "-o", name)
    assert not list(tmp_path.iterdir())


def test_a_gz_file_that_is_not_compressed_is_read_as_it_is(cli):
    Path("m.csv.gz").write_text("2,7\n1,5\n")
    assert det(cli, "m.csv.gz")["det"] == [3]


@pytest.mark.parametrize("shape", [(2000,), (40, 40), (7, 8, 9, 10), (400, 400)])
def test_text_that_is_asked_for_holds_every_element(cli, shape):
    words = fill("int16", shape)
    want = np.array2string(cli.array(*words), threshold=sys.maxsize) + "\n"
    cli.ok(*words, "--format=text", "-o", "m.txt")
    assert Path("m.txt").read_text() == want == cli.text(*words, "--format=text")
    cli.ok("verify", "m.txt", *words[1:])


def test_determinants_as_text_hold_every_matrix(cli):
    np.save("m.npy", np.arange(2000).reshape(-1, 1, 1))
    cli.ok("det", "m.npy", "--format=text", "-o", "d.txt")
    rows = Path("d.txt").read_text().splitlines()[1:]
    assert [int(row.split()[-1]) for row in rows] == list(range(2000))
    assert "..." in cli.text("det", "m.npy")


def test_a_format_that_is_not_read_is_named(cli):
    scipy_io, scipy_sparse = pytest.importorskip("scipy.io"), pytest.importorskip("scipy.sparse")
    scipy_io.savemat("m.mat", {"A": np.eye(2)})
    scipy_sparse.save_npz("m.npz", scipy_sparse.csr_matrix(np.eye(2)))
    with zipfile.ZipFile("m.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "<Types/>")
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    Path("m.csv.xz").write_bytes(lzma.compress(b"2,7\n1,5\n"))
    Path("packed").write_bytes(gzip.compress(b"2,7\n1,5\n"))
    for name, cause in [
        ("m.mat", "MATLAB"),
        ("m.npz", "sparse"),
        ("m.xlsx", "Excel"),
        ("m.csv.xz", "with xz"),
        ("packed", "with gzip"),
    ]:
        assert cause in cli.refuses("det", name)


def test_a_gz_file_that_is_cut_short_damaged_or_too_long_is_refused(cli):
    packed = gzip.compress(b"2,7\n1,5\n", compresslevel=0)
    for content, cause in [
        (packed[:-4], "cut short"),
        (packed.replace(b"2,7", b"3,7"), "damaged"),
        (packed + b"1,2,3", "5 bytes follow"),
        (packed + b"\0", "1 bytes follow"),
        (packed + packed[:2], "cut short"),
    ]:
        Path("m.csv.gz").write_bytes(content)
        assert cause in cli.refuses("det", "m.csv.gz")


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_narrow_floats_as_ml_dtypes_saves_them(cli, dtype):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    matrix = np.array([[0, 1], [2, 3]], getattr(ml_dtypes, dtype))
    np.save("c.npy", matrix)
    np.save("fortran.npy", np.asfortranarray(matrix))
    np.savez("m.npz", m=matrix)
    for name in ("c.npy", "fortran.npy", "m.npz"):
        assert det(cli, name, f"--input-dtype={dtype}")["det"] == [-2]
        cli.ok("verify", name, "range", "--shape=2,2", f"--dtype={dtype}")
