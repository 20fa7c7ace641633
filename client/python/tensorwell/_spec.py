"""The immutable description of a tensor."""

from __future__ import annotations

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from google.protobuf import json_format

from . import _api, _default_engine, _operands
from ._arrays import Packed, Shape
from ._transport import Transport


class Spec:
    """A description that fixes every byte of a tensor.

    Make one with `tensorwell.spec.normal(...)` and its like, or with `from_json`. Specs are
    immutable and can be compared, hashed and pickled.
    """

    _transport: Transport | None = None  # Of the client that made it.

    def __init__(
        self, message: _api.Message, windowed: Packed | None = None, seeded: bool = False
    ) -> None:
        if not isinstance(message, _api.TensorSpec):
            raise TypeError("make a spec with Spec.from_json, or with tensorwell.spec's methods")
        # Bytes, since the classes of a private pool cannot be pickled.
        self._encoded: bytes = message.SerializeToString(deterministic=True)
        # The elements of an operand that is sent in windows, which the message leaves out.
        self._windowed = windowed
        # Whether the seed was chosen, which the message cannot tell from a seed of 0.
        self._seeded = seeded

    @classmethod
    def from_json(cls, source: str | bytes | Mapping[str, Any]) -> Spec:
        """Reads a TensorSpec in the API's JSON, as text or parsed. Enums take any letter case."""
        fields = source if isinstance(source, Mapping) else _parse_json(source)
        if not isinstance(fields, Mapping):
            raise ValueError('a spec must be a JSON object, such as {"shape": [2], "normal": {}}')
        canonical = _with_canonical_enums(fields, _api.TensorSpec.DESCRIPTOR)
        try:
            message = json_format.ParseDict(canonical, _api.TensorSpec())
        except json_format.ParseError as error:
            raise ValueError(f"not a spec: {error}") from None
        return cls(message, seeded="seed" in fields)

    def to_json(self) -> str:
        """One line of ASCII that `from_json`, `tensorwell fill --spec` and grpcurl read."""
        return _json(self._whole_message(), self._seeded)

    @property
    def shape(self) -> Shape:
        """The tensor's extents. Where they follow from operands, this asks the engine."""
        stated = self._stated_shape()
        return self._resolved[0] if stated is None else stated

    def __matmul__(self, other: Any) -> Spec:
        """The spec of the true product with another spec, an array or a tensor."""
        return self._product(self, other)

    def __rmatmul__(self, other: Any) -> Spec:
        return self._product(other, self)

    __array_ufunc__ = None  # NumPy then leaves `array @ spec` to the method above.

    def _product(self, a: Any, b: Any) -> Spec:
        from ._build import build_spec  # That module imports this one.

        product = build_spec("product", {"a": a, "b": b}, None, {}, None)
        product._transport = self._transport
        return product

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<Spec {_json(self._message(), self._seeded)}>"

    def __getstate__(self) -> dict[str, Any]:
        # A client may hold a token.
        return {name: value for name, value in self.__dict__.items() if name != "_transport"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of release 0.1 have another name for `_windowed`.
        self._windowed = state.pop("_probabilities", None)
        self.__dict__.update(state)

    def _stated_shape(self) -> Shape | None:
        """None if only the engine can tell."""
        message = self._message()
        shape = tuple(_operands.inherited(message, "shape"))
        return None if not shape and _operands.is_derived(message) else shape

    @functools.cached_property
    def _resolved(self) -> tuple[Shape, str]:
        """The shape and dtype, as the engine gives them."""
        from ._describe import resolve  # Which imports this module.

        with _default_engine.unless_given(self._transport) as transport:
            return resolve(transport, self)

    def _message(self) -> _api.Message:
        """A fresh message, without the elements of `_windowed`."""
        return _api.TensorSpec.FromString(self._encoded)

    def _whole_message(self) -> _api.Message:
        message = self._message()
        if self._windowed is not None and (operand := _operands.windowed_in(message)):
            operand.tensor.data = self._windowed.data.tobytes()
        return message

    def _key(self) -> tuple[str, bool]:
        # In `reinit`, a seed of 0 that was given overrides the call's.
        return self._digest(), self._seeded or self._message().seed != 0

    def _digest(self) -> str:
        message = self._message()
        elements: Any = b""
        if self._windowed is not None:
            elements = self._windowed.data
        elif (operand := _operands.windowed_in(message)) and (elements := operand.tensor.data):
            operand.tensor.ClearField("data")
        digest = hashlib.sha256(message.SerializeToString(deterministic=True))
        digest.update(elements)
        return digest.hexdigest()


def _parse_json(text: str | bytes) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"not a spec: the key {key!r} occurs twice in one object")
        return dict(pairs)

    return json.loads(
        text,
        object_pairs_hook=without_repeats,
        parse_int=lambda digits: -0.0 if digits == "-0" else int(digits),
    )


def _json(message: _api.Message, seeded: bool) -> str:
    fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
    if seeded:
        fields.setdefault("seed", "0")
    return json.dumps(fields, separators=(",", ":"))


def _with_canonical_enums(value: Any, message_type: Any) -> Any:
    """The JSON of a message, or of a list of them, with enums spelt as protobuf wants them."""
    if isinstance(value, list):
        return [_with_canonical_enums(item, message_type) for item in value]
    if not isinstance(value, Mapping):
        return value
    result = dict(value)
    for field in message_type.fields:
        for key in {field.name, field.json_name} & result.keys():
            if field.message_type is not None:
                result[key] = _with_canonical_enums(result[key], field.message_type)
            elif field.enum_type is not None and isinstance(result[key], str):
                result[key] = result[key].upper().replace("-", "_")
    return result
