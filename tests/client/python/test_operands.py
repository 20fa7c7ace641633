"""Operands are found from descriptors, also in a strategy that the package has never seen."""

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from tensorwell import Spec, spec
from tensorwell._base import api
from tensorwell._specs import operands
from tensorwell._specs.spec import set_operand


def new_strategy():
    """An instance of `message Sum { Operand a = 1; Operand b = 2; double scale = 3; }`."""
    file = descriptor_pb2.FileDescriptorProto(name="sum.proto", package="test", syntax="proto3")
    file.dependency.append("tensorwell/v1/spec.proto")
    fields = file.message_type.add(name="Sum").field
    for number, name in enumerate("ab", 1):
        fields.add(
            name=name, number=number, type="TYPE_MESSAGE", type_name=".tensorwell.v1.Operand"
        )
    fields.add(name="scale", number=3, type="TYPE_DOUBLE")
    return message_factory.GetMessages([*api._FILES.file, file])["test.Sum"]()


def test_an_operand_field_takes_a_spec_or_an_array():
    message = new_strategy()
    assert list(map(operands.is_operand, message.DESCRIPTOR.fields)) == [True, True, False]
    a, b = operands.Operand(message, "a"), operands.Operand(message, "b")
    assert a.given is None and not a.takes_windows
    a.spec.seed = 7
    assert set_operand(b, np.array([1, 2], np.int8)) is None
    assert (message.a.spec.seed, message.b.tensor.data) == (7, b"\1\2")
    assert (a.given, b.given) == (message.a.spec, message.b.tensor)


def test_a_shape_comes_through_nested_operands():
    assert spec.bernoulli(p=spec.bernoulli(p=np.ones((2, 3)))).shape == (2, 3)
    assert spec.bernoulli((4, 3), spec.uniform(3)).shape == (4, 3)
    assert spec.bernoulli(p=spec.uniform()).shape == spec.bernoulli(p=0.5).shape == ()


def test_enums_take_any_letter_case_inside_an_operand():
    parsed = Spec.from_json({"bernoulli": {"probabilitiesSpec": {"dtype": "float16"}}})
    assert parsed.to_json() == '{"bernoulli":{"probabilities_spec":{"dtype":"FLOAT16"}}}'
