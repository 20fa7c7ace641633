"""The API's message classes.

Generated modules tie a package to one range of protobuf releases, and clash with a
user's own copy of them. So the classes are built, in a private pool, from a descriptor
set that scripts/update_python_api.sh writes.
"""

from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, message_factory

Message: TypeAlias = Any

_FILES = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files("tensorwell").joinpath("api.binpb").read_bytes()
)
for _file in _FILES.file:
    # Protobuf 4.21 has one pool for these, and takes a file twice only without its comments.
    _file.ClearField("source_code_info")
_CLASSES: dict[str, Any] = message_factory.GetMessages(list(_FILES.file))

SERVICE = "tensorwell.v1.TensorService"

AxisSlice = _CLASSES["tensorwell.v1.AxisSlice"]
CheckRequest = _CLASSES["tensorwell.v1.CheckRequest"]
CheckResponse = _CLASSES["tensorwell.v1.CheckResponse"]
DescribeRequest = _CLASSES["tensorwell.v1.DescribeRequest"]
DescribeResponse = _CLASSES["tensorwell.v1.DescribeResponse"]
DetRequest = _CLASSES["tensorwell.v1.DetRequest"]
DetResponse = _CLASSES["tensorwell.v1.DetResponse"]
FillRequest = _CLASSES["tensorwell.v1.FillRequest"]
FillResponse = _CLASSES["tensorwell.v1.FillResponse"]
Formula = _CLASSES["tensorwell.v1.Formula"]
PlanRequest = _CLASSES["tensorwell.v1.PlanRequest"]
PlanResponse = _CLASSES["tensorwell.v1.PlanResponse"]
PlannedTensor = _CLASSES["tensorwell.v1.PlannedTensor"]
Tensor = _CLASSES["tensorwell.v1.Tensor"]
TensorSpec = _CLASSES["tensorwell.v1.TensorSpec"]


def with_doubles_as_bytes(message_class: Any) -> Any:
    """A class that reads only the packed lists of doubles in that one's messages, each as bytes."""
    name = f"Raw{message_class.DESCRIPTOR.name}"
    file = descriptor_pb2.FileDescriptorProto(name=f"{name}.proto", package="tensorwell.python")
    fields = file.message_type.add(name=name).field
    for it in message_class.DESCRIPTOR.fields:
        if it.type == it.TYPE_DOUBLE:
            fields.add(name=it.name, number=it.number, type=it.TYPE_BYTES, label="LABEL_OPTIONAL")
    return message_factory.GetMessages([file])[f"{file.package}.{name}"]


def enum_name(message: Message, field: str) -> str:
    """The value of the enum `field` in lower case, or its number if this package predates it."""
    number = getattr(message, field)
    value = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(number)
    return str(number if value is None else value.name.lower())


def enum_number(message: Message, field: str, name: str) -> int:
    """The value of the enum `field` that `name` stands for, in any letter case."""
    values = [v for v in message.DESCRIPTOR.fields_by_name[field].enum_type.values if v.number]
    for value in values:
        if value.name == str(name).upper().replace("-", "_"):
            return int(value.number)
    choices = ", ".join(value.name.lower() for value in values)
    raise ValueError(f"{field} ({name!r}) must be one of {choices}")
