"""The product against the reference, on strategies whose parameters must suit the shape."""

import pytest

from .cases import FLOATS, INTEGERS
from .test_reference import check

COMPLEX = ["COMPLEX64", "COMPLEX128"]
SPARSE = [
    (1000, "UINT64", "fixed_sum", {"sum": 9000, "max": 9000}),
    (777, "UINT64", "fixed_sum", {"sum": 3000, "max": 10}),
    (999, "UINT64", "fixed_sum", {"sum": 700, "max": 1}),
    (900, "UINT64", "fixed_sum", {"sum": 1200, "max": 3}),
    (513, "UINT64", "fixed_sum", {"sum": 1026, "max": 4}),
    (300, "UINT64", "fixed_sum", {"sum": 10**9, "max": 10**7}),
    (60, "UINT64", "fixed_sum", {"sum_uint": 2**64 - 2}),
    (9, "UINT64", "fixed_sum", {"sum_uint": 2**64 - 1, "max_uint": 2**62}),
    (200, "INT8", "fixed_sum", {"sum": -3000, "min": -1000}),
    (200, "FLOAT32", "fixed_sum", {"sum": 0.7, "max": 1}),
    (200, "BFLOAT16", "fixed_sum", {"sum": 3.3, "min": -0.7, "max": 0.3}),
    (200, "FLOAT64", "fixed_sum", {"sum": 50, "min": 0.1}),
    (5, "FLOAT16", "fixed_sum", {"sum": 1001}),
    (200, "INT8", "sparse_lengths", {"total": 20000}),
    (200, "INT64", "sparse_lengths", {"total": 0}),
    (200, "INT16", "sparse_offsets", {"total": 30000}),
    (200, "INT64", "sparse_offsets", {"total": 50, "allow_empty": True}),
    (999, "INT64", "synthetic", {"max": 99}),
    (999, "UINT64", "synthetic", {"max_uint": 2**64 - 1, "reuse": 0.9, "window": 1}),
    (999, "INT8", "sparse_segments", {"max_segment": 99}),
]
MATRICES = [
    (9, 9, [*FLOATS, *INTEGERS, "INT4", "UINT4", "FLOAT4_E2M1FN"], {"kind": "LOWER"}),
    *[(order, order, [*FLOATS, *COMPLEX], {"kind": "SYMMETRIC"}) for order in (1, 40)],
    *[(m, n, COMPLEX, {"kind": "ORTHOGONAL"}) for m, n in [(1, 1), (5, 20), (20, 5), (37, 37)]],
    (35, 35, COMPLEX, {"kind": "SPD", "condition": 1000}),
    (3, 4, COMPLEX, {"kind": "IDENTITY"}),
    (300, 300, ["FLOAT16"], {"kind": "UPPER"}),
    (1, 1, FLOATS, {"kind": "ORTHOGONAL"}),
    (5, 20, FLOATS, {"kind": "ORTHOGONAL"}),
    (20, 20, ["FLOAT16", "FLOAT64"], {"kind": "SPD"}),
    (7, 9, ["FLOAT16", "FLOAT64"], {"kind": "CONDITIONED"}),
    *[(9, 7, FLOATS, {"kind": "LOW_RANK", "rank": rank}) for rank in (0, 1, 3)],
    *[
        (order, order, ["INT64", "FLOAT64"], {"kind": "INTEGER", "det": det})
        for order, det in [(1, -7), (2, 0), (3, 10**15), (24, -360), (11, 1)]
    ],
]


@pytest.mark.parametrize(("size", "dtype", "strategy", "parameters"), SPARSE, ids=str)
def test_sparse(tw, size, dtype, strategy, parameters):
    check(tw, {"shape": [size], "dtype": dtype, "seed": 7, "name": "wé", strategy: parameters})


@pytest.mark.parametrize(("rows", "columns", "dtypes", "matrix"), MATRICES, ids=str)
def test_matrices(tw, rows, columns, dtypes, matrix):
    for seed, dtype in enumerate(dtypes):
        check(tw, {"shape": [2, rows, columns], "dtype": dtype, "seed": seed, "matrix": matrix})
