"""From a spec, as JSON with the field names of the protos, to bytes."""

import base64
import math
from itertools import zip_longest

import numpy as np

from . import complex_matrices, ids, matrices, reals, sparse
from .derived import DERIVED, numbers
from .dtypes import DTYPES, Complex
from .laws import LAWS
from .words import Draw

REAL = {
    "default": reals.default,
    "uniform": reals.uniform,
    "normal": reals.normal,
    "truncated_normal": reals.truncated_normal,
    "log_uniform": reals.log_uniform,
    **LAWS,
}
SPARSE = {
    "fixed_sum": sparse.fixed_sum,
    "sparse_lengths": sparse.lengths,
    "sparse_offsets": sparse.offsets,
    "synthetic": sparse.synthetic,
    "sparse_segments": sparse.segments,
}
IDS = {"categorical", "zipf", "permutation", "poisson", *SPARSE}
# The strategies that draw from the stream of another.
FAMILIES = {
    "default": "uniform",
    "sparse_lengths": "fixed_sum",
    "sparse_offsets": "fixed_sum",
    "sparse_segments": "synthetic",
}
DOUBLES = {"low", "high", "value", "mean", "std", "p", "alpha", "gain", "sum", "min", "max"}
DOUBLES |= {"scale", "loc", "df", "beta", "rate"}
WHOLE = {"n", "shuffle_seed", "total", "window", "max_segment", "rank", "det"}
# The fields in which a tensor may list its elements, and the dtype that each implies.
LISTS = {
    "floats": "FLOAT32",
    "doubles": "FLOAT64",
    "ints": "INT64",
    "uints": "UINT64",
    "bools": "BOOL",
}


def strategy_of(spec):
    return next(iter(spec.keys() - {"shape", "dtype", "seed", "name", "specials"}), "default")


def dtype_of(spec):
    if "dtype" in spec:
        return DTYPES[spec["dtype"]]
    match strategy := strategy_of(spec):
        case "pack" | "record":
            return DTYPES["UINT8"]
        case "rearrange":
            return Operand(spec[strategy]["of"]).dtype
        case "ragged":
            return DTYPES["BOOL" if spec[strategy]["part"] == "MASK" else "INT64"]
        case "product" if not any(Operand(spec[strategy][key]).dtype.is_float for key in "ab"):
            return DTYPES["INT64"]
    return DTYPES["INT64" if strategy in IDS else "FLOAT32"]


def shape_of(spec):
    if strategy_of(spec) in DERIVED and "shape" not in spec:
        return derive(spec)[0]
    return [int(extent) for extent in spec.get("shape", [])]


def parameters_of(message):
    """With numbers parsed, and an exact twin as an int under the name of its double."""
    parameters = {}
    for field, value in message.items():
        if field.endswith(("_int", "_uint")):
            parameters[field.rpartition("_")[0]] = int(value)
        elif field in WHOLE:
            parameters[field] = int(value)
        else:
            parameters[field] = float(value) if field in DOUBLES else value
    return parameters


def broadcast(indices, shape, source):
    """The indices in a tensor of shape `source` that `indices` read."""
    result, stride = np.zeros_like(indices), 1
    for extent, source_extent in zip(reversed(shape), reversed(source), strict=False):
        result += indices % source_extent * stride
        indices, stride = indices // extent, stride * source_extent
    return result


def probabilities_at(indices, shape, p=0.5, probabilities=None, probabilities_spec=None):
    source = probabilities or probabilities_spec
    if source is None:
        return p
    places = broadcast(indices, shape, shape_of(source))
    if probabilities_spec:
        return np.array(numbers(Operand({"spec": source}), places), float)
    return DTYPES[source.get("dtype", "FLOAT64")].round(np.array(source["doubles"], float))[places]


def plain_elements(spec, indices, seed, name, parts=1):
    strategy, dtype, shape = strategy_of(spec), dtype_of(spec), shape_of(spec)
    parameters = parameters_of(spec.get(strategy, {}))
    if strategy == "variance_scaling":
        strategy, parameters = reals.variance_scaling(shape, parts, **parameters)
    draw = Draw(seed, FAMILIES.get(strategy, strategy), name, indices)
    per_row = parameters.pop("per_row", False)
    size = shape[-1] if per_row else math.prod(shape)
    if strategy in SPARSE:
        return SPARSE[strategy](dtype, draw, size, **parameters)
    match strategy:
        case "bernoulli":
            return draw.below(probabilities_at(indices, shape, **parameters))
        case "constant":
            return [dtype.exactly(parameters.get("value", 0))] * len(indices)
        case "range":
            return reals.evenly_spaced(dtype, indices, math.prod(shape), **parameters)
        case "categorical":
            return ids.categorical(draw, **parameters)
        case "zipf":
            return ids.zipf(draw, **parameters)
        case "permutation" if per_row:
            return ids.row_permutations(draw, size, parameters.get("n", size))
        case "permutation":
            return ids.permutation(seed, name, indices, parameters.get("n", math.prod(shape)))
        case "matrix" if parts == 2:
            return complex_matrices.parts(dtype, draw, *shape[-2:], **parameters)
        case "matrix":
            return matrices.matrix(dtype, draw, *shape[-2:], **parameters)
    return REAL[strategy](dtype, draw, **parameters)


class Operand:
    """A nested spec, or a tensor."""

    def __init__(self, message):
        self.spec, self.tensor = message.get("spec"), message.get("tensor")
        if self.spec is None:
            self.list = next((key for key in LISTS if key in self.tensor), "doubles")
            self.dtype = DTYPES[self.tensor.get("dtype", LISTS[self.list])]
            self.shape = [int(extent) for extent in self.tensor.get("shape", [])]
        else:
            self.dtype, self.shape = dtype_of(self.spec), shape_of(self.spec)

    def raw(self, indices):
        if self.spec is not None:
            return rows_of(fill(self.spec, indices) if len(indices) else b"", self.dtype)
        if "data" in self.tensor:
            return rows_of(base64.b64decode(self.tensor["data"]), self.dtype)[indices]
        listed = self.tensor.get(self.list, [])
        listed = [self.dtype.exactly(value) for value in listed]
        return rows_of(self.dtype.encode(listed), self.dtype)[indices]


def rows_of(raw, dtype):
    return np.frombuffer(raw, np.uint8).reshape(-1, dtype.size).copy()


def stream_of(spec):
    return int(spec.get("seed", 0)), spec.get("name", "")


def derive(spec):
    """The shape of a derived spec, and the function that gives its bytes."""
    strategy = strategy_of(spec)
    parameters = {k: Operand(v) if isinstance(v, dict) else v for k, v in spec[strategy].items()}
    if strategy == "record":
        parameters["fields"] = [Operand(field) for field in parameters["fields"]]
    if strategy == "ragged":
        parameters["seed"], parameters["name"] = stream_of(spec)
    return DERIVED[strategy](dtype_of(spec), **parameters)


def both_parts(indices):
    return np.add.outer(2 * indices, [0, 1]).ravel()


def plain_bytes(spec, indices):
    strategy, dtype = strategy_of(spec), dtype_of(spec)
    if strategy in DERIVED:
        return derive(spec)[1](indices.tolist())
    if not isinstance(dtype, Complex):
        return dtype.encode(np.array(plain_elements(spec, indices, *stream_of(spec)), object))
    real, part = {**spec, "dtype": dtype.part}, DTYPES[dtype.part]
    if strategy in ("constant", "range", "bernoulli") or spec.get("matrix") == {"kind": "IDENTITY"}:
        reals = rows_of(plain_bytes(real, indices), part)
        return np.hstack([reals, np.zeros_like(reals)]).tobytes()
    return part.encode(plain_elements(real, both_parts(indices), *stream_of(spec), parts=2))


def with_specials(raw, spec, indices):
    dtype, specials, (seed, name) = dtype_of(spec), spec["specials"], stream_of(spec)
    if isinstance(dtype, Complex):
        dtype, indices = DTYPES[dtype.part], both_parts(indices)
    given = [float(value) for value in specials.get("values", [])]
    given += map(int, specials.get("values_int", []) + specials.get("values_uint", []))
    values = [dtype.exactly(value) for value in given] or dtype.hard_values()
    replaced = Draw(seed, "specials", name, indices).below(float(specials["rate"])).astype(bool)
    choices = Draw(seed, "specials", name, indices, draw=1).times(len(values)).astype(int)
    rows = rows_of(raw, dtype)
    rows[replaced] = rows_of(dtype.encode(values), dtype)[choices[replaced]]
    return rows.tobytes()


def slice_of(entry):
    """An AxisSlice that has only `start`, `stop` or `step`."""
    return slice(*(int(entry[key]) if key in entry else None for key in ("start", "stop", "step")))


def indices_of(spec, axis_slices=()):
    """The row-major indices that a slice selects."""
    indices = np.zeros(1, np.int64)
    for extent, entry in zip_longest(shape_of(spec), axis_slices, fillvalue={}):
        positions = np.array(list(range(extent)[slice_of(entry)]), np.int64)
        indices = np.add.outer(indices * extent, positions).ravel()
    return indices


def fill(spec, indices):
    """The raw bytes of the elements at `indices`."""
    with np.errstate(all="ignore"):
        raw = plain_bytes(spec, indices)
        return with_specials(raw, spec, indices) if "specials" in spec else raw
