"""Operands: the tensors that a strategy reads, each either given or generated from a spec.

They are found from the API's descriptors, as in core/tensor/operand_field.h, so the package need
not know which strategy has any. The operand NAME is a field of type Operand, or else the pair of a
Tensor NAME and a TensorSpec NAME_spec. With a field NAME_offset beside it, it broadcasts to the
spec's shape, and a given tensor may be sent a window at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._base import api, dtypes

_OPERAND, _TENSOR = "tensorwell.v1.Operand", "tensorwell.v1.Tensor"
# Protocol Buffers reads 100 levels of messages. A spec takes three, and its request a few.
_MOST_NESTING = 30


class Operand(NamedTuple):
    """The operand `name` of a strategy's message. Writing to `tensor` or `spec` selects it."""

    parameters: api.Message
    name: str
    item: int | None = None
    """Its place, if the field is a list of operands."""

    @property
    def tensor(self) -> api.Message:
        return getattr(*self._place("tensor"))

    @property
    def spec(self) -> api.Message:
        return getattr(*self._place("spec"))

    @property
    def given(self) -> api.Message | None:
        """The tensor or the spec, whichever is set."""
        places = map(self._place, ("tensor", "spec"))
        return next((getattr(at, field) for at, field in places if at.HasField(field)), None)

    @property
    def takes_windows(self) -> bool:
        return f"{self.name}_offset" in self.parameters.DESCRIPTOR.fields_by_name

    def set_window(self, offset: int, data: bytes) -> None:
        self.tensor.data = data
        setattr(self.parameters, f"{self.name}_offset", offset)

    def _place(self, form: str) -> tuple[api.Message, str]:
        field = getattr(self.parameters, self.name)
        if self.item is not None:
            field = field[self.item]
        if field.DESCRIPTOR.full_name == _OPERAND:
            return field, form
        return self.parameters, self.name if form == "tensor" else f"{self.name}_spec"


def is_operand(field: Any) -> bool:
    """Whether a field descriptor of a strategy's message names an operand."""
    return field.message_type is not None and field.message_type.full_name in (_OPERAND, _TENSOR)


def is_list(parameters: api.Message, name: str) -> bool:
    return hasattr(getattr(parameters, name), "add")


def append(parameters: api.Message, name: str) -> Operand:
    """A new item at the end of a list of operands."""
    items = getattr(parameters, name)
    items.add()
    return Operand(parameters, name, len(items) - 1)


def is_derived(spec: api.Message) -> bool:
    """Whether only the engine can tell the shape and dtype that the spec leaves out."""
    if (strategy := spec.WhichOneof("strategy")) is None:
        return False
    if (operand := windowed_in(spec)) is not None:
        return isinstance(operand.given, api.TensorSpec) and is_derived(operand.given)
    return any(map(is_operand, getattr(spec, strategy).DESCRIPTOR.fields))


def windowed_in(spec: api.Message) -> Operand | None:
    """The operand of the spec's strategy that takes windows, if it has one."""
    if (strategy := spec.WhichOneof("strategy")) is None:
        return None
    parameters = getattr(spec, strategy)
    operands = (Operand(parameters, f.name) for f in parameters.DESCRIPTOR.fields if is_operand(f))
    return next((operand for operand in operands if operand.takes_windows), None)


def tensors_without_elements(message: api.Message) -> Iterator[api.Message]:
    """The Tensors in a spec whose shapes call for elements that they lack, in Check's order."""
    fields = message.ListFields()
    if message.DESCRIPTOR.full_name == _TENSOR:
        if all(field.name in ("shape", "dtype") for field, _ in fields) and 0 not in message.shape:
            yield message
        return
    for field, value in fields:
        if field.message_type is not None:
            for item in value if is_list(message, field.name) else [value]:
                yield from tensors_without_elements(item)


def inherited(message: api.Message, field: str) -> Any:
    """A spec's "shape" or "dtype". One that it leaves out is that of the operand it broadcasts."""
    while not getattr(message, field) and isinstance(message, api.TensorSpec):
        if (operand := windowed_in(message)) is None or operand.given is None:
            break
        message = operand.given
    return getattr(message, field)


def promote_product(spec: api.Message) -> None:
    """Has a product that states no dtype be float64 if a factor is, as in NumPy."""
    factors = (Operand(spec.product, name).given for name in "ab")
    if not spec.dtype and dtypes.CODES["float64"] in map(_stated_dtype, factors):
        spec.dtype = dtypes.CODES["float64"]


def _stated_dtype(given: api.Message | None) -> int:
    """Of a tensor or a spec, or of the operand whose dtype a spec has. 0 if there is none."""
    while isinstance(given, api.TensorSpec) and not given.dtype:
        is_moved = given.HasField("rearrange")
        operand = Operand(given.rearrange, "of") if is_moved else windowed_in(given)
        given = None if operand is None else operand.given
    return 0 if given is None else int(given.dtype)


def nesting(message: api.Message) -> int:
    """How many specs lie inside each other in a message, itself included."""
    deepest = 0
    for field, value in message.ListFields():
        if field.message_type is not None and field.message_type.full_name != _TENSOR:
            deepest = max(deepest, *map(nesting, value if hasattr(value, "add") else [value]))
    return deepest + isinstance(message, api.TensorSpec)


def check_nesting(depth: int) -> None:
    """The engine has a lower limit, but could not even read a request past this one."""
    if depth > _MOST_NESTING:
        raise ValueError(
            f"specs are nested more than {_MOST_NESTING} deep, past the limit of any engine;"
            " fill an inner one, and give its array as the operand"
        )
