"""Specs made from specs, quantised plans and complex matrices, on the command line."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

SCHEMES = ["mxfp4", "mxfp8", "nvfp4", "fp8-block", "fp8-group", "int8-row", "int4-group"]


def of(shape, dtype="FLOAT32", **fields):
    return {"spec": {"shape": shape, "dtype": dtype, **fields}}


def lengths(*values):
    return {"tensor": {"shape": [len(values)], "ints": values}}


def ragged(part, *values, dtype="INT32", **parameters):
    return {"dtype": dtype, "ragged": {"lengths": lengths(*values), "part": part, **parameters}}


def test_operands_come_from_files_lists_and_specs(cli):
    scale, codes = np.float16([[1.5], [-2]]), np.int8([[1, 2, 3], [4, 5, 6]])
    np.save("scale.npy", scale)
    np.save("codes.npy", codes)
    record = cli.array("fill", "record", "--fields=scale.npy", "--fields=codes.npy")
    assert np.array_equal(record, np.hstack([scale.view("u1"), codes.view("u1")]))
    two = '{"constant": {"value": 2}}'
    words = ["--values=codes.npy", "--scales-spec", two, "--zeros=[[1, 0], [0, 1]]", "--block=2"]
    assert cli.array("fill", "dequantize", *words).tolist() == [[0, 2, 6], [8, 10, 10]]
    turned = cli.array("fill", "rearrange", "--of=codes.npy", "--padded=2x4", "--axes=-1,0")
    assert turned.tolist() == [[1, 4], [2, 5], [3, 6], [0, 0]]


def test_a_slice_of_a_huge_derived_tensor_costs_the_slice(cli):
    values, scales = of([2**30, 2**30], "INT8"), of([2**23, 2**23], seed=1)
    wide = {"dequantize": {"values": values, "scales": scales, "block": [128, 128]}}
    turned = {"rearrange": {"of": {"spec": wide}, "axes": [1, 0]}}

    def corner(spec, index):
        return cli.array("fill", "--spec", json.dumps(spec), f"--slice={index}")

    want = corner(values["spec"], "-3:,:5") * corner(scales["spec"], "-1,0")
    assert np.array_equal(corner(turned, ":5,-3:"), want.T)
    slots = ragged("SLOTS", 2**61, 0, 2**61, dtype="INT64", page=16)
    assert np.diff(corner(slots, "-16:")).tolist() == [1] * 15


@pytest.mark.parametrize(
    ("spec", "mention"),
    [
        ({"convert": {}}, "`of` is required"),
        ({"convert": {"of": of([2], "COMPLEX64")}}, "imaginary"),
        ({"shape": [3], "convert": {"of": of([2])}}, "shape [2], not [3]"),
        (
            {"convert": {"of": {"tensor": {"shape": [1], "dtype": "INT4", "data": "EQ=="}}}},
            "packed",
        ),
        (
            {"dequantize": {"values": of([4]), "scales": of([4], normal={"std": -1})}},
            "dequantize: scales: normal: std (-1)",
        ),
        ({"dequantize": {"values": of([5]), "scales": of([2]), "block": [2]}}, "need [3]"),
        ({"dequantize": {"values": of([4]), "scales": of([]), "block": [0]}}, "1 or more"),
        ({"dequantize": {"values": of([4]), "scales": of([]), "block": [1, 1]}}, "only 1 axes"),
        ({"dequantize": {"values": of([4]), "scales": of([], "COMPLEX64")}}, "scales must be real"),
        ({"pack": {"of": of([4])}}, "4 or 8 bits"),
        ({"pack": {"of": of([3], "UINT4")}}, "multiple of 2"),
        ({"pack": {"of": of([], "UINT4")}}, "no axis -1"),
        ({"dtype": "INT4", "pack": {"of": of([2], "INT8")}}, "does not fit"),
        ({"dtype": "INT8", "rearrange": {"of": of([2])}}, "convert"),
        ({"rearrange": {"of": of([2, 3]), "padded": [2, 2]}}, "none smaller"),
        ({"rearrange": {"of": of([2, 3]), "padded": [2**62, 4]}}, "padded"),
        ({"rearrange": {"of": of([2, 3]), "view": [5]}}, "5 elements"),
        ({"rearrange": {"of": of([2, 3]), "axes": [0, 0]}}, "once"),
        ({"record": {}}, "`fields` is required"),
        ({"record": {"fields": [of([2]), {}]}}, "fields[1] is empty"),
        ({"record": {"fields": [of([2, 1]), of([3, 1])]}}, "fields[1] has shape [3, 1]"),
        ({"record": {"fields": [of([])]}}, "scalar"),
        ({"record": {"fields": [of([2**62])]}}, "2^63"),
        (ragged("OFFSETS", 3, -1), "lengths[1] is -1"),
        (ragged("OFFSETS", 2**62, 2**62), "2^63"),
        (ragged("OFFSETS", 100, 100, dtype="INT8"), "up to 200"),
        (ragged("OFFSETS", 1, dtype="FLOAT32"), "integer dtype"),
        (ragged("MASK", 5, width=4), "at least 5"),
        (ragged("SLOTS", 5), "page is required"),
        (ragged("SLOTS", 5, page=0), "1 or more"),
        (ragged("SLOTS", 5, page=2**40, pages=2**40, dtype="INT64"), "do not fit"),
        (ragged("BLOCK_TABLE", 5, page=2, dtype="UINT8"), "pad (-1)"),
        ({"ragged": {"lengths": of([2]), "part": "MASK"}}, "must be integers"),
        ({"ragged": {"lengths": lengths(1)}}, "part is required"),
        ({"shape": [2**62], "dtype": "COMPLEX64"}, "2^62"),
        ({"shape": [2, 2], "dtype": "COMPLEX64", "matrix": {"kind": "LOWER"}}, "is real"),
        ({"dtype": "FLOAT8_E8M0FNU", "bernoulli": {}}, "powers of two"),
        ({"dtype": "FLOAT8_E8M0FNU", "shape": [4], "fixed_sum": {"sum": 4}}, "powers of two"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal(cli, spec, mention):
    assert mention in cli.refuses("describe", "--spec", json.dumps(spec))


def test_limits_are_checked_before_any_work(cli):
    def refusal(spec):
        return cli.fails(1, "describe", "--spec", json.dumps(spec))

    assert "--max-fan-in" in refusal({"record": {"fields": [of([1])] * 257}})
    codes = of([2**20], "UINT4")
    for _ in range(3):
        words = {"spec": {"dtype": "UINT64", "pack": {"of": codes}}}
        codes = {"spec": {"dtype": "UINT4", "convert": {"of": words}}}
    assert "4096 others" in refusal(codes["spec"])

    def last_pages(count):
        return {"ragged": {"lengths": of([count], "UINT8"), "part": "LAST_PAGE", "page": 4}}

    assert "--max-sequences" in refusal(last_pages(2**40))
    assert "fields[2]" in refusal({"record": {"fields": [{"spec": last_pages(2**19)}] * 3}})


def test_no_spec_makes_the_same_matrices_over_and_over(cli):
    def made(strategy, **fields):
        return {"spec": {strategy: fields}}

    def fill(operand):
        return cli.array("fill", "--spec", json.dumps(operand["spec"]))

    def keeps_all(operand):
        """Whether a few elements need the memory of millions of matrices."""
        done = cli.run("fill", "--spec", json.dumps(operand["spec"]), "--slice=0:1,0:1")
        assert done.returncode == 0 or b"--max-memory-bytes" in done.stderr, done.stderr
        return done.returncode != 0

    def batches(count):
        """Tensors of three axes, of which the first goes through matrices that are made whole."""
        matrices = of([count, 20, 20], matrix={"kind": "ORTHOGONAL"})
        one = of([1, 20 * count, 20], matrix={"kind": "ORTHOGONAL"})
        product = made("product", a=matrices, b=of([20, 1]))
        return [
            matrices,
            product,
            made("convert", of=product),
            made("product", a=of([3, 20]), b=matrices),
            made("product", a=product, b=of([1, 2])),
            made(
                "dequantize",
                values=made("rearrange", of=one, view=[count, 20, 20]),
                scales=matrices,
            ),
        ]

    for operand in batches(40):
        turned = fill(made("rearrange", of=operand, axes=[1, 2, 0]))
        assert np.array_equal(turned, fill(operand).transpose(1, 2, 0))
    for operand in batches(10**7)[:-1]:
        assert keeps_all(made("rearrange", of=operand, axes=[1, 2, 0]))
        assert not keeps_all(made("rearrange", of=operand, axes=[0, 2, 1]))

    matrices = of([10**6, 100, 100], matrix={"kind": "ORTHOGONAL"})
    flat = made("rearrange", of=matrices, view=[10**6, 10000])
    assert keeps_all(made("product", a=flat, b=of([10000, 2])))
    assert keeps_all(made("product", a=of([2, 10**6]), b=flat))
    assert keeps_all(made("product", a=of([2, 10000]), b=flat, transpose_b=True))


def test_a_server_reads_lengths_within_its_memory(cli, start_server):
    server = start_server("--max-memory-bytes=8MiB", "--max-sequences=2000000")

    def last_offset(count):
        spec = {
            "ragged": {"lengths": of([count], "INT8", constant={"value": 3}), "part": "OFFSETS"}
        }
        return "fill", "--spec", json.dumps(spec), "--slice=-1", "--server", server.address

    assert cli.text(*last_offset(1000)) == "3000\n"
    assert "--max-memory-bytes" in cli.fails(1, *last_offset(2000000))


@pytest.mark.parametrize("order", [1, 2, 70])
def test_complex_matrices_have_their_properties(cli, order):
    def matrix(kind, *flags, shape=f"{order},{order}"):
        return cli.array(
            "fill", "matrix", "--kind", kind, "--shape", shape, "--dtype=complex128", *flags
        )

    error = 16 * order * 2**-53  # Of `order` reflections.
    wide = matrix("orthogonal", shape=f"{order},{order + 3}")
    assert abs(wide @ wide.conj().T - np.eye(order)).max() < 4 * error
    condition = 100 if order > 1 else 1
    positive, hermitian = matrix("spd", f"--condition={condition}"), matrix("symmetric")
    assert np.array_equal(positive, positive.conj().T) and np.array_equal(
        hermitian, hermitian.conj().T
    )
    spectrum = np.geomspace(condition**-0.5, condition**0.5, order)
    assert abs(np.linalg.eigvalsh(positive) - spectrum).max() < error * condition**0.5


def test_unitary_matrices_are_uniform(cli):
    """Under Haar's measure a trace has mean 0 and mean square 1, and the determinant any phase."""
    count = 20000
    q = cli.array(
        "fill", "matrix", "--kind=orthogonal", f"--shape={count},4,4", "--dtype=complex128"
    )
    traces = np.trace(q, axis1=1, axis2=2)
    for centred in (traces, abs(traces) ** 2 - 1, traces**2, np.linalg.det(q)):
        assert abs(centred.mean()) < 6 * centred.std() / math.sqrt(count)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_quantised_plan_fits_safetensors(cli, scheme):
    cli.ok(
        "quantized",
        "--scheme",
        scheme,
        "--shape=130,200",
        "-o",
        "w.safetensors",
        "--manifest=w.json",
    )
    cli.ok("verify", "w.safetensors", "--manifest=w.json")
    assert "dequantized" in Path("w.json").read_text()


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("--shape=4", "scheme is required"),
        ("--scheme=fp3 --shape=4", "fp8-block"),
        ("--scheme=mxfp4", "an axis"),
        ("--scheme=mxfp4 --shape=0,4", "from 1 to"),
        ("--scheme=mxfp4 --shape=4,3", "even"),
        ("--scheme=fp8-block --shape=4", "two axes"),
        ("--scheme=int8-row --shape=4,4 --tiled-scales", "one byte"),
        ("--scheme=mxfp8 --shape=4 --std=nan", "std"),
        ("--scheme=int4-group --shape=4 --std=1e-9", "float16"),
    ],
)
def test_a_quantised_plan_is_refused(cli, words, mention):
    assert mention in cli.refuses("quantized", *words.split(), "--dry-run")
