import pickle
import random

import numpy as np
import pytest

from tensorwell import spec

SHAPE = (5, 6, 7)
WHOLE = np.arange(210).reshape(SHAPE)


@pytest.fixture
def lazy(tw):
    return tw.lazy(spec.range(SHAPE, dtype="int64"))


def random_index(rng):
    def end():
        return rng.choice([None, rng.randint(-9, 9), rng.choice([-1, 1]) * 10**30])

    entries = [
        rng.choice([rng.randint(-5, 4), slice(end(), end(), rng.choice([None, 2, -1, -3, 10**30]))])
        for _ in range(rng.randint(0, 3))
    ]
    if entries and rng.random() < 0.4:
        entries[rng.randrange(len(entries))] = rng.choices(range(-5, 5), k=rng.randint(0, 4))
    for extra in (None, ...):
        if rng.random() < 0.3:
            entries.insert(rng.randint(0, len(entries)), extra)
    return tuple(entries)


def test_any_index_reads_as_in_numpy(lazy):
    rng = random.Random(0)
    masked = np.s_[:, np.arange(6) % 2 == 0]
    for index in [masked, [[0, 1], [4, 0]], np.int8(2), *(random_index(rng) for _ in range(400))]:
        got, expected = lazy[index], WHOLE[index]
        assert type(got) is type(expected), index
        assert np.array_equal(got, expected), index


@pytest.mark.parametrize(
    "index",
    [5, -6, (0, 0, 0, 0), (..., ...), 1.5, "a", True, [5], [0.5], [True], ([0], [0])],
    ids=repr,
)
def test_bad_indices(lazy, index):
    with pytest.raises(IndexError):
        lazy[index]


def test_it_looks_like_an_array(lazy):
    for name in ("shape", "dtype", "ndim", "size", "nbytes"):
        assert getattr(lazy, name) == getattr(WHOLE, name)
    assert len(lazy) == 5
    assert np.array_equal(np.asarray(lazy), WHOLE)
    assert np.array_equal(list(lazy), WHOLE)
    assert np.array_equal(pickle.loads(pickle.dumps(lazy))[1], WHOLE[1])


def test_only_what_is_indexed_is_fetched(tw):
    lazy = tw.lazy(spec.range(2**63 - 1, dtype="int64"))
    assert lazy[:-4:-1].tolist() == [2**63 - 2, 2**63 - 3, 2**63 - 4]
    assert lazy[[2**62, 5]].tolist() == [2**62, 5]


def test_a_scalar(tw):
    assert tw.lazy(spec.constant(value=2))[()] == 2


def test_a_bad_spec_is_refused_at_once(tw):
    with pytest.raises(ValueError, match="std"):
        tw.lazy(spec.normal(3, std=-1))


def test_dask_computes_over_it(tw, lazy):
    dask_array = pytest.importorskip("dask.array")
    array = dask_array.from_array(lazy, chunks=(2, 3, 7))
    assert array.sum().compute(scheduler="processes", num_workers=2) == WHOLE.sum()
    assert np.array_equal(array[[4, 0], ::-2].compute(), WHOLE[[4, 0], ::-2])
    other = tw.lazy(spec.range(SHAPE, 1, dtype="int64"))
    assert dask_array.from_array(other, chunks=(2, 3, 7)).name != array.name
    assert dask_array.from_array(lazy, chunks=(2, 3, 7)).name == array.name


def test_comparing_a_lazy_tensor_compares_its_elements(tw):
    lazy = tw.lazy(spec.range(3, high=1.5))
    assert (lazy == 0.5).tolist() == [False, True, False]
    assert (lazy != [0, 0, 1]).tolist() == [False, True, False]
    assert lazy in {lazy} and lazy in [None, lazy]
    with pytest.raises(TypeError, match="spec"):
        _ = lazy == tw.lazy(lazy.spec)
