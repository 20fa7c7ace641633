"""Ordinary and extreme parameters of each strategy, with the dtypes that accept them."""

from .dtypes import DTYPES

# These refuse many of the parameters below, so they are tried on whichever they accept.
CHOOSY = [
    "FLOAT8_E4M3FNUZ",
    "FLOAT8_E5M2FNUZ",
    "FLOAT8_E8M0FNU",
    "FLOAT4_E2M1FN",
    "INT4",
    "UINT4",
    "COMPLEX64",
    "COMPLEX128",
]
ALL = [name for name in DTYPES if name not in CHOOSY]
NUMBERS = ALL[1:]
FLOATS = [name for name in ALL if DTYPES[name].is_float]
INTEGERS = [name for name in NUMBERS if name not in FLOATS]
SIGNED = [name for name in NUMBERS if DTYPES[name].lowest < 0]
LONG = ["INT64", "UINT64"]
WIDE = ["BFLOAT16", "FLOAT32", "FLOAT64"]
DOUBLE = ["FLOAT64"]
MAX = DTYPES["FLOAT64"].highest

# The last extent of every shape is 3, for tensors of probabilities to broadcast to.
CASES = {
    "default": [({}, ALL)],
    "uniform": [
        ({}, ALL),
        ({"inclusive": True}, ALL),
        ({"low": -3.3, "high": 7.7}, ALL),
        ({"low": -3, "high": 7}, ALL),
        ({"low": 0.1, "high": 0.7}, FLOATS),
        ({"low": -9e-4, "high": 0.01}, FLOATS),
        ({"low": 1, "high": 2, "step": 1, "inclusive": True}, NUMBERS),
        ({"low": -1, "high": 0}, SIGNED),
        ({"low": -4, "high": 4, "step": 1}, ALL),
        ({"low": -7.5, "high": 6, "step": 3, "inclusive": True}, ALL),
        ({"low": 1e-320, "high": 1.75, "step": 0.25}, FLOATS),
        ({"low": -2e-323, "high": 2e-323, "step": 5e-324}, DOUBLE),
        ({"low": -MAX, "high": MAX, "step": 2.0**971}, DOUBLE),
        ({"low": -(2.0**53), "high": 2.0**53, "step": 1, "inclusive": True}, DOUBLE),
        ({"low_int": str(-(2**63)), "high_uint": str(2**64 - 1), "step": 7}, INTEGERS),
        # Around the edges of the intervals that float32 arithmetic serves.
        *[
            ({"low": low * 2.0**scale, "high": (low + 1) * 2.0**scale}, ["FLOAT32"])
            for low in (-0.5, 2**-17, -(2**-16), 63, -64, 200)
            for scale in (-69, -68, 1, 112, 113)
        ],
        ({"low": -1, "high": "-0.0", "inclusive": True}, SIGNED),
        ({"low": "-0.0", "high": 1e-42}, FLOATS),
        ({"low": 1, "high": 1, "inclusive": True}, ALL),
        ({"low": 1, "high": 1 + 2**-30}, ALL),
        ({"low": -1e-40, "high": 1e-40}, FLOATS),
        ({"low": -5e-324, "high": 2e-323}, FLOATS),
        ({"low": 1e-300, "high": 3e-300}, DOUBLE),
        ({"low": -MAX, "high": MAX}, ALL),
        ({"low": 100, "high": 1e300}, NUMBERS),
        ({"high": 3 * 2**30 + 1}, ALL),
        ({"high": 2**32 + 1}, ALL),
        ({"low_int": str(-(2**63) + 1), "high_uint": str(2**64 - 2)}, ALL),
        ({"low_int": str(2**53 + 1), "high_int": str(2**53 + 9)}, LONG + DOUBLE),
        ({"low_int": str(2**60 + 1), "high_int": str(2**60 + 2**39 - 1)}, ["FLOAT32"]),
    ],
    "normal": [
        ({}, NUMBERS),
        ({"mean": 3, "std": 0.02}, NUMBERS),
        ({"mean": -7.5, "std": 200}, NUMBERS),
        ({"mean": 2.5, "std": 0}, NUMBERS),
        ({"mean": "-0.0", "std": 0}, FLOATS),
        ({"std": 1e-44}, FLOATS),
        ({"std": 5e-324}, FLOATS),
        ({"std": 1e19}, NUMBERS),
        ({"std": 3e38}, FLOATS),
        ({"std": MAX}, NUMBERS),
        ({"mean": -MAX, "std": MAX}, DOUBLE),
    ],
    "bernoulli": [
        ({}, ALL),
        *(({"p": p}, ["BOOL", "FLOAT32"]) for p in (0, 5e-324, 1e-30, 0.1, 1 - 2**-53, 1)),
        ({"probabilities": {"shape": [3], "doubles": [0, 0.3, 1]}}, ALL),
        (
            {"probabilities": {"shape": [3], "dtype": "FLOAT8_E5M2", "doubles": [0.1, 0.7, 0.9]}},
            ALL,
        ),
        ({"probabilities_spec": {"shape": [3], "seed": 4}}, ["BOOL", "FLOAT16"]),
        ({"probabilities_spec": {"shape": [3], "normal": {}, "specials": {"rate": 0.7}}}, ["BOOL"]),
    ],
    "constant": [
        ({}, ALL),
        ({"value": 1}, ALL),
        ({"value": -100}, SIGNED),
        *(({"value": v}, FLOATS) for v in (0.1, "-0.0", "NaN", -1e-42, 5e-324, 1 + 2**-8 + 2**-40)),
        ({"value": "-Infinity"}, [name for name in FLOATS if DTYPES[name].has_infinity]),
        ({"value_int": str(2**60 + 2**36 + 1)}, LONG + WIDE),
        ({"value_uint": str(2**64 - 1)}, ["UINT64", *WIDE]),
    ],
    "range": [
        ({}, LONG + WIDE),
        ({"low": 0.5, "inclusive": True}, WIDE),
        ({"low": 1e30}, DOUBLE),
        ({"low": 3, "high": 100}, NUMBERS),
        ({"low": 100, "high": 0}, NUMBERS),
        ({"low": 100, "high": 0, "inclusive": True}, NUMBERS),
        ({"low": "-0.0", "high": -7}, SIGNED),
        ({"low": -7, "high": 0, "inclusive": True}, SIGNED),
        ({"low": 4, "high": 4, "inclusive": True}, NUMBERS),
        *(({"low": 5, "high": high}, FLOATS) for high in (0.25, 0.22, 0.3, 3.5)),
        ({"low": 0.01, "high": 5}, FLOATS),
        ({"low": -0.3, "high": 0.7}, FLOATS),
        ({"low": 0.7, "high": -0.3, "inclusive": True}, FLOATS),
        ({"low": -1e-320, "high": 1e-320}, FLOATS),
        ({"low": -MAX, "high": MAX, "inclusive": True}, DOUBLE),
        ({"low": -1e-305, "high": 1e300}, DOUBLE),
        ({"low_int": str(2**53 + 1), "high_int": str(2**53 + 99)}, DOUBLE),
        ({"low": -128, "high": 128}, ["INT8"]),
        ({"low_int": str(-(2**63)), "high_int": str(2**63 - 1)}, ["INT64", *WIDE]),
        ({"low_uint": str(2**64 - 1), "high": 0, "inclusive": True}, ["UINT64", *WIDE]),
    ],
    "truncated_normal": [
        ({}, NUMBERS),
        ({"mean": 20, "std": 30, "low": 0.5, "high": 90, "inclusive": True}, NUMBERS),
        ({"low": 8, "high": 9}, NUMBERS),
        ({"low": -29.9, "high": -24}, SIGNED),
        ({"low": 30, "high": 1e300}, NUMBERS),
        ({"low": -64, "high": -48}, SIGNED),
        ({"low": 1, "high": 1.0001}, FLOATS),
        ({"low": -1e-5, "high": 2e-5}, FLOATS),
        ({"low": 2, "high": 2, "inclusive": True}, NUMBERS),
        ({"low": -MAX, "high": MAX}, NUMBERS),
        ({"mean": -1e12, "low": 0, "high": 1}, FLOATS),
        ({"std": 1e300, "low": 0, "high": 1e-200}, DOUBLE),
        ({"std": 5e-324, "low": 1, "high": 2}, FLOATS),
        ({"mean": -MAX, "std": MAX, "low": -MAX, "high": MAX}, DOUBLE),
    ],
    "log_uniform": [
        ({"low": 1, "high": 100}, NUMBERS),
        ({"low": 1e-3, "high": 1e19, "inclusive": True}, NUMBERS),
        ({"low": 5e-324, "high": MAX}, NUMBERS),
        ({"low": 1, "high": 1 + 2**-40}, FLOATS),
        ({"low": 1e-39, "high": 1e-37}, WIDE),
        ({"low": 2, "high": 2, "inclusive": True}, NUMBERS),
    ],
    "categorical": [
        ({"weights": [1, 0, 2.5, 0.1, 0]}, INTEGERS),
        ({"weights": [3]}, LONG),
        ({"weights": [MAX, 1e-300, MAX, 1e307]}, LONG),
        ({"weights": [0, 5e-324, 1e-323]}, LONG),
        ({"weights": [k % 7 / 10 for k in range(300)]}, ["INT16"]),
    ],
    "zipf": [
        ({"n": 100}, INTEGERS),
        ({"n": 100, "shuffle": True}, LONG),
        *(({"n": n, "alpha": 0.1}, LONG) for n in (1, 256, 257)),
        *(({"n": 2**40, "alpha": a}, ["INT64"]) for a in (1e-300, 0.5, 1, 1 + 1e-12, 1.2, 30, 1e9)),
        ({"n": 10**9, "alpha": 1.05, "shuffle": True, "shuffle_seed": 9}, ["INT32", "UINT64"]),
    ],
    "variance_scaling": [
        ({}, FLOATS),
        ({"gain": 1.5, "fan": "OUT"}, FLOATS),
        ({"fan": "AVG", "uniform": True}, FLOATS),
        ({"gain": 0, "uniform": True}, FLOATS),
        ({"gain": 5e-324, "fan": "OUT", "uniform": True}, FLOATS),  # The bound underflows to 0.
    ],
    "permutation": [({}, LONG), ({"n": str(2**63 - 1)}, LONG), ({"n": str(2**62 + 1)}, LONG)],
}

SPECIALS = [
    ({"rate": 0.5}, ALL),
    ({"rate": 0}, ["FLOAT32"]),
    ({"rate": 1, "values": [0.1, "NaN", "-0.0", 0.1]}, FLOATS),
    (
        {"rate": 0.9, "values": [7], "values_int": [str(2**62 + 1)], "values_uint": ["5"]},
        LONG + WIDE,
    ),
]
