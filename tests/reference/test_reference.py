"""The product against the reference, bit for bit."""

import hashlib
import json

import numpy as np
import pytest

from . import DTYPES, aes, fill, indices_of
from .cases import CASES, CHOOSY, INTEGERS, SPECIALS
from .programs import cli, tensorwell


def check_program(spec, step=1):
    done = cli("fill", "--spec", json.dumps(spec), f"--slice=::{step}", "--format=raw")
    assert done.returncode == 0, f"{spec}: {done.stderr.decode()}"
    bits = f"<u{min(DTYPES[spec['dtype']].size, 8)}"
    expected = np.frombuffer(fill(spec, indices_of(spec, [{"step": step}])), bits)
    np.testing.assert_array_equal(np.frombuffer(done.stdout, bits), expected, json.dumps(spec))


def digest_of(spec):
    return hashlib.sha256(fill(spec, indices_of(spec))).hexdigest()


def check(tw, spec):
    """Asks a server for the digest, which costs far less than starting the program."""
    digest = tw.describe(tensorwell.Spec.from_json(json.dumps(spec)), sha256=True).sha256
    if digest != digest_of(spec):
        check_program(spec)  # Shows the elements that differ.
        pytest.fail(f"the server's digest of {spec} is not that of its bytes")


def test_aes_gives_the_example_of_fips_197():
    block = np.arange(16, dtype=np.uint8)[None] * 0x11
    encrypted = aes.encrypt(bytes(range(16)), block)
    assert encrypted.tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"


@pytest.mark.parametrize(
    ("strategy", "parameters", "dtypes"),
    [(strategy, *case) for strategy, cases in CASES.items() for case in cases],
    ids=lambda value: "" if isinstance(value, list) else str(value)[:70],
)
def test_strategy(tw, strategy, parameters, dtypes):
    chosen = {} if strategy == "default" else {strategy: parameters}
    for seed, dtype in enumerate(dtypes):
        check(tw, {"shape": [111, 3], "dtype": dtype, "seed": seed, "name": "wé", **chosen})
    huge = {"shape": [str(2**60 + 5), 3], "dtype": dtypes[-1], "seed": str(2**64 - 1), **chosen}
    check_program(huge, step=-(2**54 + 12345))


@pytest.mark.parametrize(("specials", "dtypes"), SPECIALS, ids=str)
def test_specials(tw, specials, dtypes):
    for dtype in dtypes:
        check(tw, {"shape": [333], "dtype": dtype, "seed": 3, "name": "x", "specials": specials})


@pytest.mark.parametrize("dtype", CHOOSY)
def test_every_case_that_a_choosy_dtype_accepts(tw, dtype):
    cases = [{} if name == "default" else {name: case} for name in CASES for case, _ in CASES[name]]
    cases += [{"specials": case} for case, _ in SPECIALS]
    accepted = 0
    for seed, case in enumerate(cases):
        spec = {"shape": [37, 3], "dtype": dtype, "seed": seed, **case}
        try:
            tw.describe(tensorwell.Spec.from_json(json.dumps(spec)))
        except ValueError:
            continue
        check(tw, spec)
        accepted += 1
    assert accepted > len(cases) / 4


@pytest.mark.parametrize("dtype", ["FLOAT32", "FLOAT64"])
def test_enough_normals_to_leave_the_grid(tw, dtype):
    check(tw, {"shape": [2**15], "dtype": dtype, "normal": {}})


@pytest.mark.parametrize("n", [1, 2, 255, 256, 257, 512, 513])
def test_permutations_around_the_change_of_method(tw, n):
    check(tw, {"shape": [n], "dtype": "INT16", "permutation": {}})


@pytest.mark.parametrize("dtype", INTEGERS)
def test_start_of_a_permutation(tw, dtype):
    check(tw, {"shape": [50], "dtype": dtype, "permutation": {"n": 128}})


@pytest.mark.parametrize("shape", [[1], [2], [448]])
@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("bounds", [{}, {"low": 0.25}, {"low": 5, "high": 2}], ids=str)
def test_ranges_of_one_element_or_up_to_the_largest_value(tw, shape, inclusive, bounds):
    check(
        tw, {"shape": shape, "dtype": "FLOAT8_E4M3FN", "range": {**bounds, "inclusive": inclusive}}
    )
