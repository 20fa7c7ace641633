"""GGUF files that the package `gguf` wrote, and what it reads in ours."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

gguf = pytest.importorskip("gguf")
Type = gguf.GGMLQuantizationType

DEQUANTISED = [
    "F32",
    "F16",
    "BF16",
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q8_0",
    "Q2_K",
    "Q3_K",
    "Q4_K",
    "Q5_K",
    "Q6_K",
    "IQ4_NL",
    "IQ4_XS",
    *(kind.name for kind in Type if kind.name[:3] in ("IQ1", "IQ2", "IQ3", "TQ1", "TQ2")),
]
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
REALISTIC = "--preset=realistic"
SPLITS = [f"-0000{k}-of-00004.gguf" for k in range(1, 5)]
LAYER = {
    "blk.0.attn_q.weight": ("Q4_0", (3, 32)),
    "blk.0.attn_norm.weight": ("F32", (33,)),
    "blk.0.ffn_down_exps.weight": ("Q6_K", (2, 3, 256)),
    "blk.0.attn_k.weight": ("BF16", (5, 7)),
    "blk.0.attn_v.weight": ("Q8_0", (1, 64)),
}


def save(path, tensors=LAYER, alignment=None, family="llama", factors=None, **options):
    """A model whose data is all 0x55, with metadata of every type."""
    writer = gguf.GGUFWriter(path, family, **options)
    for key, factor in (factors or {}).items():
        writer.add_float32(f"{family}.{key}", factor)
    if alignment:
        writer.add_custom_alignment(alignment)
    writer.add_block_count(8)
    for bits in 8, 16, 32, 64:
        getattr(writer, f"add_uint{bits}")(f"u{bits}", 2**bits - 1)
        getattr(writer, f"add_int{bits}")(f"i{bits}", -(2 ** (bits - 1)))
    writer.add_float64("f64", 0.1)
    writer.add_bool("yes", True)
    writer.add_token_list(["a\0", "ü", ""])
    writer.add_token_scores([1e-5, -0.0, 3.4e38])
    # JSON cannot hold these.
    writer.add_float32("infinite", float("inf"))
    writer.add_array("bytes", ["\xff"])
    writer.add_array("nested", [[1, 2], [3]])
    for name, (kind, shape) in tensors.items():
        stored = gguf.quant_shape_to_byte_shape(shape, Type[kind])
        writer.add_tensor(name, np.full(stored, 0x55, "u1"), raw_dtype=Type[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return Path(path)


def save_splits():
    """Four files, of which the first has no tensor."""
    Path("real").mkdir()
    save("real/m.gguf", split_max_tensors=2, small_first_shard=True)
    return [Path(f"real/m{suffix}") for suffix in SPLITS]


def header_of(path):
    return Path(path).read_bytes()[: gguf.GGUFReader(path).data_offset]


def data_of(*paths):
    return {t.name: t.data.tobytes() for path in paths for t in gguf.GGUFReader(path).tensors}


def values_of(path):
    return [gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors]


def blocks_of(cli, block_type, shape):
    """The planned bytes of a type that the package cannot handle, from a header made here."""
    name = b"blk.0.attn_q.weight"
    entry = struct.pack(f"<Q{len(name)}sI2QIQ", len(name), name, 2, *shape[::-1], block_type, 0)
    Path("header.gguf").write_bytes(struct.pack("<4sIQQ", b"GGUF", 3, 1, 0) + entry)
    cli.ok("reinit", "header.gguf", "--header-only", REALISTIC, "--manifest=m.json")
    cli.ok("make", "m.json", "-o", "blocks.npy")
    return np.load("blocks.npy")


def assert_like_a_matrix(weight, std, tolerance=0.05):
    assert abs(weight.std() / std - 1) < tolerance
    # A shared mean, or one in each run of a row, would give a few directions most of the energy.
    assert abs(weight.mean()) < 0.01 * std
    # Q3_K's codes, -4 to 3 in runs of 16, make the factor sqrt(1 + 15 * 0.25 / 5.5) = 1.3.
    # Offsets that ignored the scales of their sub-blocks would make it 4.
    assert weight.reshape(-1, 32).mean(1).std() < 1.4 * std / 32**0.5


@pytest.mark.parametrize("kind", DEQUANTISED)
def test_a_type_stands_for_the_matrix_that_floats_would(cli, kind):
    shape = (128, 4096)
    save(
        "real.gguf", {"blk.0.attn_q.weight": (kind, shape), "blk.0.ffn_down.weight": (kind, shape)}
    )
    cli.ok("reinit", "real.gguf", REALISTIC, "-o", "dummy.gguf")
    query, down = values_of("dummy.gguf")
    assert_like_a_matrix(query, 1 / 64)
    assert_like_a_matrix(down, 1 / 64 / (2 * 8) ** 0.5)
    assert abs(np.corrcoef(query.ravel(), down.ravel())[0, 1]) < 0.01
    if "Q" in kind and kind != "IQ1_M":  # Only its sub-blocks have scales of their own.
        by_block = query.reshape(-1, gguf.GGML_QUANT_SIZES[Type[kind]][0]).std(1)
        assert np.quantile(by_block, 0.9) > 2 * np.quantile(by_block, 0.1)


def test_mxfp4(cli):
    blocks = blocks_of(cli, 39, (128, 4096))
    assert blocks.shape == (128, 128, 17)
    codes = np.concatenate([blocks[..., 1:] & 15, blocks[..., 1:] >> 4], -1)
    weight = E2M1[codes] * 2 ** (blocks[..., :1] - 127.0)
    # Scales are rounded to powers of two.
    assert_like_a_matrix(weight, 1 / 64, tolerance=0.15)


def test_q1_0(cli):
    blocks = blocks_of(cli, 41, (128, 4096)).view([("d", "<f2", 1), ("bits", "u1", 16)])[..., 0]
    signs = 2.0 * np.unpackbits(blocks["bits"], axis=-1) - 1
    assert_like_a_matrix(signs * blocks["d"].reshape(128, -1, 1), 1 / 64)


def test_the_sums_in_blocks_are_those_of_their_codes(cli):
    q8_1 = blocks_of(cli, 9, (32, 4096)).view([("d", "<f2"), ("sum", "<f2"), ("q", "i1", 32)])
    assert (q8_1["sum"] == q8_1["d"] * q8_1["q"].sum(-1)).all()
    q8_k = blocks_of(cli, 15, (128, 4096)).view(
        [("d", "<f4"), ("q", "i1", 256), ("sums", "<i2", 16)]
    )
    assert (q8_k["sums"].ravel() == q8_k["q"].reshape(-1, 16).sum(-1)).all()
    for blocks in q8_1, q8_k:
        assert_like_a_matrix(blocks["d"][..., None].astype(float) * blocks["q"], 1 / 64, 0.1)


def test_q8_0_has_no_code_that_cannot_be_negated(cli):
    codes = blocks_of(cli, 8, (16, 1024))[..., 2:].view("i1")
    assert (codes.min(), codes.max()) == (-127, 127)


def test_the_scales_of_a_huge_model_do_not_vanish(cli):
    fan_in = 53248 * 16  # With 8 blocks, the deviation that 128 blocks of 53248 have.
    save("real.gguf", {"blk.0.ffn_down.weight": ("Q6_K", (1, fan_in))})
    cli.ok("reinit", "real.gguf", REALISTIC, "-o", "dummy.gguf")
    assert_like_a_matrix(*values_of("dummy.gguf"), (16 * fan_in) ** -0.5)


def test_q2_0_is_ternary(cli):
    blocks = blocks_of(cli, 42, (128, 4096)).view([("d", "<f2", (1,)), ("q", "u1", 16)])[..., 0]
    codes = (blocks["q"][..., None] >> np.arange(0, 8, 2) & 3).reshape(128, -1, 64)
    assert codes.max() == 2
    assert_like_a_matrix((codes - 1.0) * blocks["d"], 1 / 64)


def nvfp4_values(blocks):
    exponents, fractions = blocks[..., :4].astype(int) >> 3, (blocks[..., :4] & 7) / 8
    scales = np.where(exponents, 1 + fractions, 2 * fractions) * 2.0 ** (exponents - 7)
    codes = blocks[..., 4:].reshape(*blocks.shape[:-1], 4, 8)
    return E2M1[np.concatenate([codes & 15, codes >> 4], -1)] * scales[..., None]


@pytest.mark.parametrize("shape", [(512, 1024), (4, 2**20)])
def test_nvfp4_also_below_its_least_scale(cli, shape):
    assert_like_a_matrix(nvfp4_values(blocks_of(cli, 40, shape)), shape[1] ** -0.5)


def test_nvfp4_under_a_global_scale(cli):
    header = struct.pack("<4sIQQ", b"GGUF", 3, 2, 0)
    header += struct.pack("<Q8sI2QIQ", 8, b"a.weight", 2, 2**16, 8, 40, 0)
    header += struct.pack("<Q7sIQIQ", 7, b"a.scale", 1, 1, 0, 2**13 * 36)
    Path("header.gguf").write_bytes(header)
    cli.ok("reinit", "header.gguf", "--header-only", "--manifest=m.json")
    cli.ok("make", "m.json", "-o", "m.npz")
    weight = nvfp4_values(np.load("m.npz")["a.weight"]) * np.load("m.npz")["a.scale"]
    assert_like_a_matrix(weight, 1 / 256)
    assert (weight != 0).mean() > 0.8


def test_a_gate_of_one_row_is_a_matrix(cli):
    save(
        "real.gguf",
        {f"blk.0.{it}.weight": ("F32", (4096,)) for it in ("ffn_gate_inp_shexp", "gate_norm")},
    )
    cli.ok("reinit", "real.gguf", "-o", "dummy.gguf")
    gate, norm = values_of("dummy.gguf")
    assert (np.linalg.norm(gate), norm.mean()) == pytest.approx((1, 1), rel=0.05)


@pytest.mark.parametrize(("family", "logit_factor"), [("granite", 1 / 8), ("command-r", 8)])
def test_the_factors_in_the_metadata_are_undone(cli, family, logit_factor):
    names = ("token_embd", "blk.0.attn_q", "blk.0.attn_output", "output")
    factors = {"embedding_scale": 12, "attention.scale": 1 / 64, "residual_scale": 0.25}
    factors |= {"logit_scale": 8, "attention.head_count": 4}
    tensors = {f"{name}.weight": ("F32", (256, 256)) for name in names}
    save("real.gguf", tensors, family=family, factors=factors)
    cli.ok("reinit", "real.gguf", "-o", "dummy.gguf")
    tokens, query, output, head = (it.std() for it in values_of("dummy.gguf"))
    # A score sums 64 products, and the 8 blocks each add twice to the residual stream.
    results = tokens * 12, query * 16 * 8 / 64, output * 16 * 0.25 * 4, head * 16 * logit_factor
    assert results == pytest.approx((1, 1, 1, 1), rel=0.02)


@pytest.mark.parametrize("alignment", [None, 8, 4096])
def test_the_header_is_preserved_and_is_all_that_is_needed(cli, alignment):
    real = save("real.gguf", alignment=alignment)
    cli.ok("reinit", real, REALISTIC, "-o", "dummy.gguf")
    dummy = Path("dummy.gguf").read_bytes()
    assert header_of("dummy.gguf") == header_of(real) and len(dummy) == real.stat().st_size

    # A file with no extension is known by its start.
    Path("start").write_bytes(header_of(real) + b"some data")
    assert "cut short" in cli.refuses("reinit", "start", REALISTIC, "-o", "again.gguf")
    assert cli.ok("reinit", "start", "--header-only", REALISTIC, "-o", "-") == dummy


def test_a_tied_head_does_not_favour_the_token_that_was_read(cli):
    tensors = {"token_embd.weight": ("Q8_0", (4, 256)), "output_norm.weight": ("F32", (256,))}
    cli.ok("reinit", save("real.gguf", tensors), REALISTIC, "-o", "dummy.gguf")
    assert sorted(values_of("dummy.gguf")[1] * 16) == [-1] * 128 + [1] * 128


def test_gated_layers_outweigh_the_embedding_under_a_tied_head(cli):
    tensors = {
        "blk.0.ffn_down.weight": ("Q8_0", (128, 4096)),
        "output_norm.weight": ("F32", (128,)),
    }
    tensors |= {"blk.0.ffn_gate.weight": ("F16", (1, 32)), "token_embd.weight": ("F16", (4, 128))}
    cli.ok("reinit", save("real.gguf", tensors), REALISTIC, "-o", "dummy.gguf")
    assert_like_a_matrix(values_of("dummy.gguf")[0], 4 / 64 / (2 * 8) ** 0.5)


def test_rotary_tables_are_kept_or_else_neutral(cli):
    real = save("real.gguf", {"rope_freqs.weight": ("F32", (8,))})
    cli.ok("reinit", real, REALISTIC, "-o", "kept.gguf")
    assert data_of("kept.gguf") == data_of(real)
    done = cli.run("reinit", real, "--header-only", REALISTIC, "-o", "ones.gguf")
    assert b"rope_freqs" in done.stderr and values_of("ones.gguf")[0].tolist() == [1] * 8


def test_a_strategy_fills_blocks_as_values_or_not_at_all(cli):
    real = save("real.gguf")
    cli.ok("reinit", real, "--all=constant", "-o", "zeros.gguf")
    assert not any(values.any() for values in values_of("zeros.gguf"))
    cli.ok("reinit", real, "--rule=*=normal --std 3", "-o", "normal.gguf")
    assert values_of("normal.gguf")[2].std() == pytest.approx(3, rel=0.4)
    said = cli.refuses("reinit", real, "--float=uniform", "-o", "no.gguf")
    assert "Q4_0" in said and '--rule "blk.0.attn_q.weight=constant"' in said
    assert "Q4_0" in cli.refuses("det", real, "--tensor=blk.0.attn_q.weight")


def test_splits_give_the_tensors_of_one_file(cli):
    splits = save_splits()
    cli.ok("reinit", save("whole.gguf"), REALISTIC, "-o", "expected.gguf")
    cli.ok("reinit", splits[0], REALISTIC, "-o", "folder")
    cli.ok("reinit", splits[2], REALISTIC, "-o", f"new{SPLITS[0]}")
    for prefix in "folder/m", "new":
        written = [prefix + suffix for suffix in SPLITS]
        assert data_of(*written) == data_of("expected.gguf")
        assert [header_of(path).rstrip(b"\0") for path in written] == [
            header_of(path).rstrip(b"\0") for path in splits
        ]

    for split in splits:
        split.write_bytes(header_of(split))
    cli.ok("reinit", "real", "--header-only", REALISTIC, "-o", "merged.gguf")
    assert Path("merged.gguf").read_bytes() == Path("expected.gguf").read_bytes()


def test_splits_that_do_not_fit_together_are_refused(cli):
    first, second, third, _ = save_splits()
    command = "reinit", REALISTIC, "-o"
    assert "has 4" in cli.refuses(*command, "x-00001-of-00002.gguf", first)
    save("real/other.gguf")
    assert "name one of them" in cli.refuses(*command, "out", "real")
    second.rename("renamed.gguf")
    assert "one of 4 splits" in cli.refuses(*command, "out", "renamed.gguf")
    assert second.name in cli.refuses(*command, "out", first)
    second.write_bytes(third.read_bytes())
    assert "split 2 of 4" in cli.refuses(*command, "out", first)


def test_a_manifest_makes_the_whole_file_again(cli):
    real = save("real.gguf", alignment=64)
    # This leaves a string that is not UTF-8.
    real.write_bytes(real.read_bytes().replace("\xff".encode(), b"\xff\xff", 1))
    cli.ok("reinit", real, REALISTIC, "-o", "dummy.gguf", "--manifest=pinned.json")
    cli.ok("reinit", real, REALISTIC, "--manifest=m.json")
    cli.ok("pin", "m.json")
    assert Path("m.json").read_text() == Path("pinned.json").read_text()
    cli.ok("make", "m.json", "-o", "again.gguf")
    assert Path("again.gguf").read_bytes() == Path("dummy.gguf").read_bytes()
    assert cli.text("verify", "dummy.gguf", "--manifest=m.json") == "5 tensors match\n"
    assert cli.run("verify", real, "--manifest=m.json").returncode == 1

    # These two types have blocks of one size.
    Path("m.json").write_text(Path("m.json").read_text().replace("Q4_0", "IQ4_NL"))
    done = cli.run("verify", "dummy.gguf", "--manifest=m.json")
    assert done.returncode == 1 and b"found Q4_0 blocks [3, 1, 18], expected IQ4_NL" in done.stdout


def test_a_manifest_makes_splits_again(cli):
    cli.ok("reinit", save_splits()[0], REALISTIC, "-o", "dummy", "--manifest=m.json")
    cli.ok("make", "m.json", "-o", "again")
    cli.ok("make", "m.json", "-o", "one.gguf")
    for number, suffix in enumerate(SPLITS):
        assert data_of(f"again/m{suffix}") == data_of(f"dummy/m{suffix}")
        fields = gguf.GGUFReader(f"again/m{suffix}").fields
        marks = [fields[f"split.{key}"].contents() for key in ("no", "count", "tensors.count")]
        assert marks == [number, 4, 5] and ("llama.block_count" in fields) == (number == 0)
    for path in "again", f"again/m{SPLITS[0]}", "one.gguf":
        assert cli.text("verify", path, "--manifest=m.json") == "5 tensors match\n"


@pytest.mark.parametrize(
    "pair, cause",
    [
        ({"type": "uint8", "value": 256}, "uint8"),
        ({"type": "uint32", "value": -1}, "uint32"),
        ({"type": "int32", "value": 1.5}, "int32"),
        ({"type": "float32", "value": 1e39}, "float32"),
        ({"type": "string[]", "value": ["a", 1]}, "string"),
        ({"type": "bool[]", "value": True}, "list"),
        ({"type": "half", "value": 1}, "half"),
        ({"type": "uint32", "base64": "AAAA"}, "cut short"),
        ({"type": "uint8", "base64": "AAAA"}, "more than one"),
        ({"value": 1}, "type"),
    ],
)
def test_bad_metadata_in_a_manifest(cli, pair, cause):
    manifest = {"tensors": [], "gguf_metadata": [{"key": "k", **pair}]}
    Path("m.json").write_text(json.dumps(manifest))
    assert cause in cli.refuses("make", "m.json", "-o", "m.gguf")


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "int16", "int32", "int64"]
)
def test_fill_and_verify_a_plain_tensor(cli, dtype):
    spec = "normal", "--std=9", "--shape=2,3,5", f"--dtype={dtype}", "--name=w"
    cli.ok("fill", *spec, "-o", "w.gguf")
    (tensor,) = gguf.GGUFReader("w.gguf").tensors
    assert tensor.name == "w"
    np.testing.assert_array_equal(tensor.data, cli.array("fill", *spec), strict=True)
    assert cli.text("verify", "w.gguf", *spec) == "1 tensor matches\n"


def test_a_dry_run_gives_only_the_start_of_a_long_spec(cli, tmp_path):
    lines = cli.text("reinit", save(tmp_path / "m.gguf"), REALISTIC, "--dry-run").splitlines()
    assert len(lines) == len(LAYER) and max(map(len, lines)) < 240
    assert '"record"' in lines[0] and lines[0].endswith("...  (preset: Q4_0 matrix of fan-in 32)")
    assert "..." not in lines[1]
