#include "core/tensor/operand_field.h"

#include <gtest/gtest.h>

#include "tests/support/expect.h"

namespace tensorwell {
namespace {

TEST(OperandFieldTest, FindsBernoullisFieldsAsOneOperand) {
  auto spec = FromJson<v1::TensorSpec>(R"({"bernoulli": {"p": 0.1}})");
  const OperandField field = OperandField::WindowedIn(spec).value();
  EXPECT_EQ(field.full_name(), "bernoulli: probabilities");
  auto& params = *MutableStrategyParams(spec);
  EXPECT_EQ(field.tensor(params), nullptr);

  field.mutable_spec(params).set_seed(7);
  EXPECT_EQ(spec.bernoulli().probabilities_spec().seed(), 7);
  field.mutable_tensor(params).add_shape(3);
  EXPECT_EQ(field.tensor(params), &spec.bernoulli().probabilities());
  EXPECT_EQ(field.spec(params), nullptr);

  field.set_window_offset(params, 0);
  EXPECT_TRUE(spec.bernoulli().has_probabilities_offset());
  field.set_window_offset(params, std::nullopt);
  EXPECT_EQ(field.window_offset(params), std::nullopt);
}

TEST(OperandFieldTest, OtherStrategiesHaveNone) {
  EXPECT_TRUE(OperandField::AllOf(*v1::Normal::descriptor()).empty());
  EXPECT_FALSE(OperandField::WindowedIn({}));
}

}  // namespace
}  // namespace tensorwell
