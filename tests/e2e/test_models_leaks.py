"""No learned value survives in a dummy, in any format and under any plan; tables do."""

import re
from pathlib import Path

import numpy as np
import pytest
from model_files import attempt, header_of, load, save

gguf = pytest.importorskip("gguf")

PLANS = [
    [],
    ["--float=normal"],
    ["--int=constant"],
    ["--all=uniform"],
    ["--preset=realistic", "--float=normal"],
    ["--optional-rule=*=normal"],
]
NAMES = [
    *("fc.weight", "fc.bias", "norm.weight", "embed.weight", "odd", "fc.codes", "fc.indices"),
    *("mask", "attn.bias", "window", "inv_freq", "freqs", "cos_cached", "mel_filters"),
    *("relative_position_index", "position_ids", "fc.qweight", "fc.weight_scale"),
]
SHAPES = [(64,), (16, 16), (1, 1, 16, 16), (2, 4096)]
# The name of each dtype in safetensors, and its bits. Tensorwell lacks the last.
BITS = {"F64": 64, "F32": 32, "F16": 16, "BF16": 16, "C64": 64, "F4": 4, "F8_E8M0": 8}
BITS |= {"F8_E4M3": 8, "F8_E5M2": 8, "F8_E4M3FNUZ": 8, "F8_E5M2FNUZ": 8}
BITS |= {"I64": 64, "I32": 32, "I16": 16, "I8": 8, "U64": 64, "U8": 8, "F6_E2M3": 6}
MARK = 24


def marked(rng, size):
    """Noise, or else zeros with some noise in one place, and the bytes to look for."""
    mark = rng.bytes(MARK)
    data = bytearray(rng.bytes(size) if rng.random() < 0.5 else size)
    place = rng.integers(size - MARK + 1)
    data[place : place + MARK] = mark
    return np.frombuffer(data, "u1"), mark


def cases(rng, kinds):
    """Each kind under each name, with some shape."""
    for kind in kinds:
        for name in NAMES:
            yield f"{kind.lower()}.{name}", kind, SHAPES[rng.integers(len(SHAPES))]


def write_safetensors(rng, path, kinds=BITS):
    tensors, marks, entries = {}, {}, {}
    for name, kind, shape in cases(rng, kinds):
        tensors[name], marks[name] = marked(rng, np.prod(shape) * BITS[kind] // 8)
        entries[name] = {"dtype": kind, "shape": shape}
    header = {name: it | entries.get(name, {}) for name, it in header_of(tensors).items()}
    save(Path(path), tensors, header)
    return marks


def write_shards(rng, path):
    Path(path).mkdir()
    first = write_safetensors(rng, f"{path}/a.safetensors", list(BITS)[:9])
    return first | write_safetensors(rng, f"{path}/b.safetensors", list(BITS)[9:])


def write_npz(rng, path):
    tensors, marks = {}, {}
    for name, kind, shape in cases(rng, ["f2", "f4", "f8", "c8", "c16", "i1", "u2", "i8", "V2"]):
        data, marks[name] = marked(rng, np.prod(shape) * np.dtype(kind).itemsize)
        tensors[name] = data.view(kind).reshape(shape)
    np.savez(path, **tensors)
    return marks


def write_gguf(rng, path):
    writer, marks = gguf.GGUFWriter(path, "llama"), {}
    kinds = ["F32", "F16", "BF16", "I8", "I32", "Q4_0", "Q8_0", "Q4_K", "IQ4_NL", "IQ2_XS"]
    for name, kind, _ in [*cases(rng, kinds), ("rope_freqs.weight", "F32", ())]:
        stored = gguf.GGMLQuantizationType[kind]
        shape = gguf.quant_shape_to_byte_shape((2, 256), stored)
        data, marks[name] = marked(rng, np.prod(shape))
        writer.add_tensor(name, data.reshape(shape), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return marks


WRITERS = {
    ".safetensors": write_safetensors,
    "": write_shards,
    ".npz": write_npz,
    ".gguf": write_gguf,
}


@pytest.mark.parametrize("plan", PLANS, ids=" ".join)
@pytest.mark.parametrize("extension", WRITERS)
def test_marked_bytes_stay_only_where_a_rule_keeps_them(cli, extension, plan):
    """Each refusal's advice is followed, which is to keep only what no strategy can fill."""
    marks = WRITERS[extension](np.random.default_rng(PLANS.index(plan)), "real" + extension)
    output, rules = Path("dummy" + extension), {}
    while True:
        flags = [f"--rule={pattern}={action}" for pattern, action in rules.items()]
        done = attempt(cli, "reinit", "real" + extension, "-o", output, *flags, *plan)
        if done.returncode == 0:
            break
        advice = dict(re.findall(r'--rule "([^=]+)=([^"]+)"', done.stderr))
        assert done.returncode == 2 and not output.exists(), done.stderr
        assert advice.keys() - rules.keys(), done.stderr
        rules |= advice
    written = b"".join(map(Path.read_bytes, output.iterdir() if output.is_dir() else [output]))
    survivors = {name for name, mark in marks.items() if mark in written}
    assert survivors == {name for name in marks if name.startswith(("f6_", "v2."))}


def rotary(size, dtype="f4"):
    return (10000.0 ** -(np.arange(size, dtype="f4") / size)).astype(dtype)


def relative_positions(side):
    row, column = np.divmod(np.arange(side * side), side)
    return (row[:, None] - row + side - 1) * (2 * side - 1) + column[:, None] - column + side - 1


ANGLES = np.outer(np.arange(2048, dtype="f4"), rotary(32))
GRID = np.moveaxis(np.mgrid[-7:8, -7:8], 0, -1)[None].astype("f4") * 8 / 7
TABLES = {
    "relative_coords_table": np.sign(GRID) * np.log2(abs(GRID) + 1) / 3,
    "tiny.inv_freq": rotary(2),
    "inv_freq": rotary(64),
    "widened.inv_freq": rotary(64, "f2").astype("f4"),
    "freqs": ANGLES,
    "freqs_cis": np.exp(1j * ANGLES).astype("c8"),
    "cos_cached": np.cos(np.hstack([ANGLES, ANGLES]))[None, None],
    "sin_cached": np.sin(ANGLES).astype("f2"),
    "h.0.attn.bias": np.tril(np.ones((1, 1, 100, 100), "u1")),
    "causal_mask": np.triu(np.full((100, 100), -np.inf, "f4"), 1),
    "masked_bias": np.float32(-1e4),
    "symmetric.window": np.hanning(400).astype("f4"),
    "periodic.window": np.hamming(401)[:-1].astype("f4"),
    "mel_filters": np.maximum(0, 1 - abs(np.linspace(0, 9, 201) - np.arange(1, 9)[:, None])),
    "relative_position_index": relative_positions(7),
    "small.relative_position_index": relative_positions(2),
    "order": np.random.default_rng(0).permutation(500),
    "groups": np.arange(512, dtype="i4") // 128,
    "extents": np.array([4096, 14336]),
}


def test_tables_stay_and_need_no_rule(cli):
    cli.ok("reinit", save(Path("m.safetensors"), TABLES), "-o", "o.safetensors")
    got = load(Path("o.safetensors"))
    assert [name for name, table in TABLES.items() if not np.array_equal(got[name], table)] == []


def test_a_table_that_training_has_moved_does_not(cli):
    rng = np.random.default_rng(0)
    trained = {
        name: (table + rng.normal(0, 0.003, table.shape) * (abs(table) + 1e-4)).astype(table.dtype)
        for name, table in TABLES.items()
        if table.dtype.kind in "fc" and np.isfinite(table).all() and name != "mel_filters"
        if table.itemsize > 2 and table.size > 2
    }
    cli.ok("reinit", save(Path("m.safetensors"), trained), "-o", "o.safetensors")
    got = load(Path("o.safetensors"))
    assert [name for name, table in trained.items() if np.array_equal(got[name], table)] == []


@pytest.mark.parametrize("count", [2, 3, 4, 9, 16, 256])
def test_small_codes_are_no_index(cli, count):
    codes = np.random.default_rng(count).integers(count, size=(16, 16))
    said = cli.refuses("reinit", save(Path("m.safetensors"), {"fc.indices": codes}), "--dry-run")
    assert '--rule "fc.indices=constant"' in said


def test_with_no_data_a_table_is_never_drawn(cli):
    model = save(Path("m.safetensors"), {f"h.{i}.inv_freq": rotary(8) for i in range(3)})
    said = cli.refuses("reinit", model, "--header-only", "--dry-run")
    assert '--rule "h.*.inv_freq=constant"' in said and "=keep" not in said
