import json
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tensorwell import Client, Spec, spec


def fields(made):
    """Without a seed that was not given."""
    return {k: v for k, v in json.loads(made.to_json()).items() if k != "seed" or made._seeded}


def test_only_what_is_given_is_set():
    assert fields(spec.normal()) == {"normal": {}}
    assert fields(spec.random(3)) == {"shape": ["3"]}
    assert fields(spec.normal((2, np.int8(3)), std=0, dtype=np.float16, seed=7, name="w")) == {
        "shape": ["2", "3"],
        "dtype": "FLOAT16",
        "seed": "7",
        "name": "w",
        "normal": {"std": 0},
    }


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2**53 - 1, {"value": 2**53 - 1}),
        (2**53 + 1, {"value_int": "9007199254740993"}),
        (-(2**63), {"value_int": "-9223372036854775808"}),
        (np.int64(-(2**63)), {"value_int": "-9223372036854775808"}),
        (np.uint64(2**64 - 1), {"value_uint": "18446744073709551615"}),
        (2**64, {"value": 2.0**64}),
        (2.0**60, {"value": 2.0**60}),
        (float("nan"), {"value": "NaN"}),
    ],
)
def test_large_integers_use_the_exact_twin(value, expected):
    assert fields(spec.constant(value=value))["constant"] == expected


def test_special_values_use_the_exact_twins():
    made = spec.random(specials=0.5, special_values=[1, -(2**60), 2**63])
    assert fields(made)["specials"] == {
        "rate": 0.5,
        "values": [1],
        "values_int": [str(-(2**60))],
        "values_uint": [str(2**63)],
    }


@pytest.mark.parametrize("dtype", ["float64", "FLOAT64", "f8", float, np.float64, np.dtype(">f8")])
def test_dtypes_are_read_as_numpy_reads_them(dtype):
    assert fields(spec.random(dtype=dtype)) == {"dtype": "FLOAT64"}


@pytest.mark.parametrize(
    "made",
    [
        spec.matrix((3, 3), "low_rank", rank=1, name="é\n'", seed=2**64 - 1),
        spec.bernoulli(p=np.array([[0.25], [1]], np.float32)),
        spec.bernoulli(p=spec.uniform(4)),
    ],
)
def test_round_trips(made):
    for copy in (Spec.from_json(made.to_json()), pickle.loads(pickle.dumps(made))):
        assert (copy, hash(copy), copy.shape) == (made, hash(made), made.shape)
    assert made != spec.random()
    assert made.to_json().isascii()


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_specs_that_a_release_pickled_load(release):
    load = "import pickle, sys; print(*(it.to_json() for it in pickle.load(sys.stdin.buffer)))"
    stored = (Path(__file__).parent / f"pickled_specs/{release}.pickle").read_bytes()
    texts = subprocess.check_output([sys.executable, "-c", load], input=stored).split()
    made = [spec.normal(3, seed=0), spec.bernoulli(p=np.float32([0.25, 1]), seed=1)]
    assert list(map(Spec.from_json, texts)) == made


def test_an_integer_in_an_array_of_no_axes_is_exact(local):
    assert local.constant(1, np.array(2**62 + 1), dtype="int64").item() == 2**62 + 1


def test_enums_take_any_letter_case():
    parsed = Spec.from_json({"dtype": "int8", "name": "kind", "matrix": {"kind": "low-rank"}})
    assert parsed == spec.matrix(None, "low_rank", dtype="int8", name="kind")


def test_a_spec_does_not_follow_its_array():
    p = np.zeros(3)
    made = spec.bernoulli(p=p, seed=0)
    p[:] = 1
    assert made == spec.bernoulli(p=np.zeros(3), seed=0) != spec.bernoulli(p=p, seed=0)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: spec.normal(3, dtype="object"), ValueError, "'object'.*bfloat16"),
        (lambda: spec.normal(3, dtype="float33"), ValueError, "float33"),
        (lambda: spec.normal((2.5,)), TypeError, "shape"),
        (lambda: spec.normal(2**63), ValueError, "shape"),
        (lambda: spec.normal(3, seed=-1), ValueError, "seed"),
        (lambda: spec.normal(3, std=10**400), ValueError, "std"),
        (lambda: spec.normal(3, sigma=1), TypeError, "sigma"),
        (lambda: spec.normal(out=np.empty(3)), TypeError, "out"),
        (lambda: spec.zipf(3, 2.5), TypeError, "n:"),
        (lambda: spec.matrix((2, 2), "hilbert"), ValueError, "hilbert.*spd"),
        (lambda: Spec.from_json('{"normal": {"sigma": 1}}'), ValueError, "sigma"),
        (lambda: Spec.from_json("[]"), ValueError, "object"),
    ],
)
def test_bad_arguments_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_json_keeps_the_sign_of_zero_and_refuses_a_repeated_key(tw):
    assert np.signbit(tw.fill(Spec.from_json('{"constant": {"value": -0}}')))
    with pytest.raises(ValueError, match="twice"):
        Spec.from_json('{"seed": 1, "seed": 2}')


def test_a_seed_of_zero_that_was_given_stays_given():
    given = spec.normal(seed=0)
    assert given != spec.normal() and Spec.from_json(given.to_json()) == given


def test_collections_with_no_order_of_numbers_are_refused():
    with pytest.raises(TypeError, match=r"weights: .* not a dict"):
        spec.categorical(3, weights={0: 5, 1: 0})
    with pytest.raises(TypeError, match=r"shape: .* not a set"):
        spec.normal({3, 2})
    with pytest.raises(TypeError, match="from_json"):
        Spec({"shape": [2]})


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ({"sum": 1.0}, "float32"),
        ({"sum": np.float64(8)}, "float32"),
        ({"sum": np.array(8.0)}, "float32"),
        ({"sum": 8, "max": 2.0}, "float32"),
        ({"sum": 8}, "int64"),
        ({"sum": np.int8(8), "max": 2}, "int64"),
        ({"sum": 1.0, "dtype": "int8"}, "int8"),
        ({"sum": 1.0, "max": np.inf}, "float32"),
        ({"sum": 9, "max": np.inf}, "int64"),
    ],
    ids=str,
)
def test_a_fixed_sum_has_the_type_of_its_numbers(tw, arguments, dtype):
    values = tw.fill(Spec.from_json(spec.fixed_sum((5, 8), per_row=True, **arguments).to_json()))
    assert values.dtype == dtype and (values.sum(1, dtype="f8") == arguments["sum"]).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("total", [1.0, 0.3, -700.0, 0.0])
@pytest.mark.parametrize(("count", "has_max"), [(4, True), (4, False), (100, False)])
def test_a_fixed_sum_is_refused_just_where_bounds_spoil_it(local, dtype, total, count, has_max):
    for bound in [3.0**power for power in range(6, 40)] + [1e300]:
        arguments = {"sum": total, "min": -bound} | ({"max": bound} if has_max else {})
        stored = Spec.from_json({"shape": [count], "dtype": dtype, "fixed_sum": arguments})
        values = local.fill(stored)
        if abs(math.fsum(values) - total) <= abs(total) * np.finfo(dtype).eps ** 0.5:
            assert np.array_equal(local.fixed_sum(count, **arguments, dtype=dtype, seed=0), values)
        else:
            with pytest.raises(ValueError, match="would sum to"):
                local.fixed_sum(None, **arguments, out=values)


def test_a_product_with_a_float64_factor_is_float64(tw):
    array = np.array([[1 + 2.0**-40]])
    wide = spec.constant((1, 1), array.item(), dtype="float64")
    one = spec.constant((1, 1), 1)
    for product in (array @ one, one @ wide, spec.product(spec.rearrange(wide), one)):
        assert fields(product)["dtype"] == "FLOAT64" and tw.fill(product @ one) == array
    assert "dtype" not in fields(one @ one) and "dtype" not in fields(one @ spec.convert(wide))
    assert tw.product(array, array, dtype="float32").dtype == "float32"


@pytest.mark.parametrize("depth", [9, 30, 31, 35, 400, 5000])
def test_deep_nesting_is_refused_in_words(tw, depth):
    for wrap in (spec.convert, lambda it: spec.bernoulli(p=it), lambda it: it @ np.eye(1)):
        with pytest.raises(ValueError, match=r"nested .* deep"):
            made = spec.uniform((1, 1))
            for _ in range(depth - 1):
                made = wrap(made)
            tw.fill(made)
    text = '{"convert": {"of": {"spec": ' * (depth - 1) + "{}" + "}}}" * (depth - 1)
    with pytest.raises(ValueError, match=r"nested .* deep"):
        tw.fill(Spec.from_json(text))


@pytest.mark.parametrize(
    "make",
    [
        lambda text: Spec.from_json({text: 1}),
        lambda text: Spec.from_json({"dtype": text}),
        lambda text: spec.normal(dtype=text),
        lambda text: spec.normal(**{text: 1}),
        lambda text: spec.matrix((2, 2), text),
        lambda text: Client(text),
    ],
)
def test_a_users_text_is_escaped_in_messages(make):
    with pytest.raises((ValueError, TypeError), match=r"\\u202e") as error:
        make("a\x1b[2J\x9b31m\u202eb")
    assert str(error.value).replace("\n", "").isprintable()
