"""A host with little stack or memory, or with two copies of the engine, gets answers or errors."""

import os
import shutil
import subprocess
import sys

import pytest

WORK = """
import numpy as np
import tensorwell
from tensorwell import spec

def work():
    tw = tensorwell.Client.in_process()
    deep = spec.normal((4, 64), seed=0)
    for _ in range(14):
        deep = spec.rearrange(deep, axes=(1, 0))
    a = tw.normal((48, 48), seed=1)
    results = [
        tw.fill(deep),
        tw.fill(spec.product(a, a)),
        tw.fill(spec.convert(spec.gamma((2, 32), 2.0, seed=2), dtype="float16")),
        tw.det(tw.normal((3, 32, 32), seed=3)),
        tw.det(np.ones((40, 40)) / 3),
    ]
    return [np.asarray(result).tobytes() for result in results]
"""


def python(program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def test_a_thread_with_a_small_stack_gets_the_same_answers():
    program = """
import concurrent.futures, threading
expected = work()
threading.stack_size(64 << 10)
assert concurrent.futures.ThreadPoolExecutor().submit(work).result() == expected
"""
    python(WORK + program, TENSORWELL_MAX_NESTING="16")


@pytest.mark.parametrize("warm", [False, True], ids=["no workers yet", "workers"])
def test_a_host_outlives_its_memory(warm):
    """It is given more and more room, until an exact determinant fits."""
    program = f"""
import resource
import numpy as np
import tensorwell

tw = tensorwell.Client.in_process()
matrix = np.random.default_rng(0).standard_normal((150, 150))
if {warm}:
    tw.normal(1 << 22)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for room in range(2, 2000, 6):
    resource.setrlimit(resource.RLIMIT_AS, (used + (room << 20), resource.RLIM_INFINITY))
    try:
        det = tw.det(matrix, exact=True)
        break
    except Exception as error:
        assert isinstance(error, MemoryError) or "memory" in str(error), error
assert room > 2 and np.isclose(det, np.linalg.det(matrix))
"""
    python(program, TENSORWELL_THREADS="2")


def test_two_copies_of_the_library_in_one_process(tmp_path):
    program = """
import ctypes, os
import tensorwell

first = tensorwell.Client.in_process().range(3)
library = ctypes.CDLL(os.environ["COPY"])
library.tensorwell_engine_new.restype = ctypes.c_void_p
engine = ctypes.c_void_p(library.tensorwell_engine_new())
request, values, size = bytes([10, 6, 10, 1, 3, 162, 1, 0]), (ctypes.c_float * 3)(), ctypes.c_size_t
assert library.tensorwell_fill(engine, request, size(8), values, size(12), None, size(0)) == 0
assert list(values) == list(first) == [0, 1, 2]
"""
    copy = shutil.copy(os.environ["TENSORWELL_LIBRARY"], tmp_path)
    python(program, COPY=str(copy))
