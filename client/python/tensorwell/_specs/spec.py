"""The immutable description of a tensor."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from google.protobuf import json_format

from .._base import api
from .._base.arrays import Packed, Shape
from .._base.text import printable
from . import operands

# An array of up to so many bytes stays in its message.
_SMALL_BYTES = 4096


class Source(Protocol):
    """Whoever hands out specs, and answers for them what only an engine knows."""

    def next_seed(self) -> int:
        """Uses up the seed of a call that selects no stream itself."""

    def resolve(self, spec: Spec) -> tuple[Shape, str]:
        """The shape and dtype."""

    def plan(self, request: api.Message) -> dict[str, api.Message]:
        """Each PlannedTensor of a PlanRequest, by name."""


class Spec:
    """A description that fixes every byte of a tensor.

    Make one with `tensorwell.spec.normal(...)` and its like, or with `from_json`. Specs are
    immutable and can be compared, hashed and pickled.
    """

    # No part of the value. The package gives the class one, for specs that no client made.
    _source: Source

    def __init__(
        self,
        message: api.Message,
        windowed: Packed | None = None,
        seeded: bool = False,
        detached: Sequence[Packed] = (),
    ) -> None:
        if not isinstance(message, api.TensorSpec):
            raise TypeError("make a spec with Spec.from_json, or with tensorwell.spec's methods")
        # Bytes, since the classes of a private pool cannot be pickled.
        self._encoded: bytes = message.SerializeToString(deterministic=True)
        # The elements of an operand that is sent in windows, which the message leaves out.
        self._windowed = windowed
        # Those of other large operands, at any depth, which it leaves out too.
        self._detached = tuple(detached)
        # Whether the seed was chosen, which the message cannot tell from a seed of 0.
        self._seeded = seeded

    @classmethod
    def from_json(cls, source: str | bytes | Mapping[str, Any]) -> Spec:
        """Reads a TensorSpec in the API's JSON, as text or parsed. Enums take any letter case."""
        fields = source if isinstance(source, Mapping) else _parse_json(source)
        if not isinstance(fields, Mapping):
            raise ValueError('a spec must be a JSON object, such as {"shape": [2], "normal": {}}')
        canonical = _with_canonical_enums(fields, api.TensorSpec.DESCRIPTOR)
        try:
            message = json_format.ParseDict(canonical, api.TensorSpec())
        except json_format.ParseError as error:
            raise ValueError(f"not a spec: {printable(str(error))}") from None
        return cls(message, seeded="seed" in fields)

    def to_json(self) -> str:
        """One line of ASCII that `from_json`, `tensorwell fill --spec` and grpcurl read."""
        return _json(self._whole_message(), self._seeded)

    @property
    def shape(self) -> Shape:
        """The tensor's extents. Where they follow from operands, only an engine can tell."""
        stated = self._stated_shape()
        return self._resolved[0] if stated is None else stated

    def __matmul__(self, other: Any) -> Spec:
        """The spec of the true product with another spec, an array or a tensor."""
        return self._product(self, other)

    def __rmatmul__(self, other: Any) -> Spec:
        return self._product(other, self)

    __array_ufunc__ = None  # NumPy then leaves `array @ spec` to the method above.

    def _product(self, a: Any, b: Any) -> Spec:
        message = api.TensorSpec()
        detached: list[Packed] = []
        set_operand(operands.Operand(message.product, "a"), a, detached)
        set_operand(operands.Operand(message.product, "b"), b, detached)
        operands.promote_product(message)
        product = Spec(message, detached=detached)
        product._source = self._source
        return product

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<Spec {_json(self._apart()[0], self._seeded)}>"

    def __getstate__(self) -> dict[str, Any]:
        # A client may hold a token.
        return {name: value for name, value in self.__dict__.items() if name != "_source"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases stored no `_detached`, and 0.1 had another name for `_windowed`.
        self._windowed, self._detached = state.pop("_probabilities", None), ()
        self.__dict__.update(state)

    def _stated_shape(self) -> Shape | None:
        """None if only the engine can tell."""
        message, _ = self._apart()
        shape = tuple(operands.inherited(message, "shape"))
        return None if not shape and operands.is_derived(message) else shape

    @functools.cached_property
    def _resolved(self) -> tuple[Shape, str]:
        """The shape and dtype, as the engine gives them."""
        return self._source.resolve(self)

    def _message(self) -> api.Message:
        """A fresh message, without the elements of `_windowed`."""
        message = api.TensorSpec.FromString(self._encoded)
        # With nothing detached, the message is not searched.
        places = operands.tensors_without_elements(message)
        for packed, tensor in zip(self._detached, places, strict=False):
            tensor.data = packed.data.tobytes()
        return message

    def _apart(self) -> tuple[api.Message, tuple[Packed, ...]]:
        """A fresh message, and in order the elements of each operand that it leaves out."""
        left_out = self._detached if self._windowed is None else (self._windowed,)
        return api.TensorSpec.FromString(self._encoded), tuple(p for p in left_out if p.data.size)

    def _whole_message(self) -> api.Message:
        message = self._message()
        if self._windowed is not None and (operand := operands.windowed_in(message)):
            operand.tensor.data = self._windowed.data.tobytes()
        return message

    def _key(self) -> tuple[str, bool]:
        # In `reinit`, a seed of 0 that was given overrides the call's.
        return self._digest(), self._seeded or self._apart()[0].seed != 0

    def _digest(self) -> str:
        message = self._message()
        elements: Any = b""
        if self._windowed is not None:
            elements = self._windowed.data
        elif (operand := operands.windowed_in(message)) and (elements := operand.tensor.data):
            operand.tensor.ClearField("data")
        digest = hashlib.sha256(message.SerializeToString(deterministic=True))
        digest.update(elements)
        return digest.hexdigest()


def set_operand(
    operand: operands.Operand,
    value: Any,
    detached: list[Packed] | None = None,
    *,
    copy: bool = True,
    one_of_many: bool = False,
) -> Packed | None:
    """Sets a spec or an array. If an array goes in windows, returns its elements instead.

    With a list `detached`, the elements of other large arrays are appended to it, so operands must
    be set in the order of their fields. They are copies, since a spec must not change when the
    caller's array does, unless `copy` is false. Small arrays go there too if they are
    `one_of_many`, which together might not fit a request.
    """
    if isinstance(getattr(value, "spec", None), Spec):  # A lazy tensor, or a quantised one.
        value = value.spec
    if isinstance(value, Spec):
        if detached is None:
            message = value._whole_message()
        else:
            message, left_out = value._apart()
            detached.extend(left_out)
        operands.check_nesting(1 + operands.nesting(message))
        operand.spec.CopyFrom(message)
        return None
    packed = Packed.of(value)
    operand.tensor.shape.extend(packed.shape)
    operand.tensor.dtype = packed.dtype_code
    is_small = packed.data.size <= (0 if one_of_many else _SMALL_BYTES)
    if not operand.takes_windows and (detached is None or is_small):
        operand.tensor.data = packed.data.tobytes()
        return None
    if copy:
        packed = dataclasses.replace(packed, data=packed.data.copy())
    if detached is None or operand.takes_windows:
        return packed
    detached.append(packed)
    return None


def checked(spec: object) -> Spec:
    if not isinstance(spec, Spec):
        raise TypeError(
            f"expected a Spec, not {type(spec).__name__}; make one with"
            " tensorwell.spec.normal(...) and its like, or with Spec.from_json"
        )
    return spec


def _parse_json(text: str | bytes) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"not a spec: the key {key!r} occurs twice in one object")
        return dict(pairs)

    try:
        return json.loads(
            text,
            object_pairs_hook=without_repeats,
            parse_int=lambda digits: -0.0 if digits == "-0" else int(digits),
        )
    except RecursionError:
        raise ValueError("not a spec: the JSON is nested too deep") from None


def _json(message: api.Message, seeded: bool) -> str:
    fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
    if seeded:
        fields.setdefault("seed", "0")
    return json.dumps(fields, separators=(",", ":"))


def _with_canonical_enums(value: Any, message_type: Any, depth: int = 0) -> Any:
    """The JSON of a message, or of a list of them, with enums spelt as protobuf wants them."""
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return [_with_canonical_enums(item, message_type, depth) for item in value]
    if not isinstance(value, Mapping):
        return value
    depth += message_type.full_name == api.TensorSpec.DESCRIPTOR.full_name
    operands.check_nesting(depth)
    result = dict(value)
    for field in message_type.fields:
        for key in {field.name, field.json_name} & result.keys():
            if field.message_type is not None:
                result[key] = _with_canonical_enums(result[key], field.message_type, depth)
            elif field.enum_type is not None and isinstance(result[key], str):
                result[key] = result[key].upper().replace("-", "_")
    return result
