"""Calls without `seed` or `name`: they never share a stream, and every run repeats them."""

import re
import subprocess
import sys

import numpy as np
import pytest

from tensorwell import spec

PROGRAM = """
import multiprocessing, pickle, sys, tensorwell

def draw(tw):
    print(tw.normal(4).tolist(), tw.fill(tensorwell.spec.normal(4)).tolist(), sep="\\n", flush=True)

if __name__ == "__main__":
    tw = tensorwell.Client.in_process()
    for client in (tw, tw, tensorwell.Client.in_process(), pickle.loads(pickle.dumps(tw))):
        draw(client)
    for _ in range(2):
        child = multiprocessing.get_context(sys.argv[1]).Process(target=draw, args=(tw,), name="w")
        child.start()
        child.join()
    draw(tw)
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_no_client_or_process_repeats_another_but_a_program_repeats_itself(tmp_path, method):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", method]
    first, second = (subprocess.check_output(command, timeout=120).splitlines() for _ in range(2))
    assert first == second and len(set(first)) == 14


def test_sets_of_tensors_and_shared_seeds(tw):
    first, second = (tw.spec.quantized((2, 32), "int8-row").values for _ in range(2))
    assert first != second
    first, second = (tw.paged_batch([40, 50], 4, pages=999).block_table for _ in range(2))
    assert (first != second).any()
    seed = tw.next_seed()
    assert seed != tw.next_seed() and spec.normal(4, seed=seed) == tw.spec.normal(4, seed=seed)


def test_what_is_not_random_states_no_seed():
    assert spec.constant(3, 1) == spec.constant(3, 1) and spec.range(3) == spec.range(3)
    assert spec.constant(3, specials=0.5) != spec.constant(3, specials=0.5)


SUITE = """
import pytest

def draw():
    import tensorwell
    return tensorwell.spec.normal().to_json()

AT_IMPORT = draw() if {at_import} else None

@pytest.fixture(scope="session")
def wide(tensorwell_client):
    return tensorwell_client.spec.normal().to_json()

def test_first(wide):
    print("\\nfirst", draw())

def test_second(wide, tensorwell):
    for made in (AT_IMPORT, wide, draw(), tensorwell.spec.normal().to_json(), draw()):
        print("\\nsecond", made)
"""


@pytest.mark.parametrize("at_import", [False, True])
def test_a_test_draws_the_same_alone_and_after_others(run_pytest, at_import):
    def drawn(*flags):
        done = run_pytest(SUITE.format(at_import=at_import), "-s", *flags)
        return re.findall("^(?:first|second) ({.*)", done.stdout, re.M)

    both = drawn()
    assert len(set(both)) == 5 + at_import
    assert drawn("-k", "first") + drawn("-k", "second") == both
    assert not set(drawn("--tensorwell-seed=1")) & set(both)


def test_two_models_get_different_weights(tw):
    student, teacher = ({"fc.weight": np.ones((4, 4), "f4")} for _ in range(2))
    assert tw.reinit(student) != tw.reinit(teacher)
