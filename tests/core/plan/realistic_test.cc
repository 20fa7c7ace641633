#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "tests/core/plan/plan_testing.h"

namespace tensorwell {
namespace {

absl::StatusOr<std::unique_ptr<const Plan>> Realistic(
    const std::string& fields) {
  return PlanOf("model", R"("preset": "REALISTIC", )" + fields);
}

TEST(RealisticPreset, TheLongestPrefixGivesTheArchitecture) {
  const auto plan = Must(Realistic(R"(
    "architectures": [{"family": "gemma", "layers": 2},
                      {"prefix": "a/", "family": "gemma", "gguf": true},
                      {"prefix": "a/b/", "config": "{\"n_layer\": 8}"}],
    "tensors": [{"name": "norm.weight", "shape": [4], "dtype": "FLOAT32"},
                {"name": "a/norm.weight", "shape": [4], "dtype": "FLOAT32"},
                {"name": "h.0.o_proj.weight", "shape": [4, 4], "dtype": "FLOAT32"},
                {"name": "a/b/h.0.o_proj.weight", "shape": [4, 4], "dtype": "FLOAT32"}])"));
  EXPECT_DOUBLE_EQ(plan->At(0).spec().uniform().high(), 0.1);
  EXPECT_DOUBLE_EQ(plan->At(1).spec().uniform().high(), 1.1);
  EXPECT_EQ(plan->At(2).spec().normal().std(), 0.25);
  EXPECT_EQ(plan->At(3).spec().normal().std(), 0.125);
}

TEST(RealisticPreset, AUseComesBeforeTheName) {
  const auto plan = Must(Realistic(R"("tensors": [
    {"name": "bias", "shape": [4, 4], "dtype": "FLOAT32", "use": {"role": "MATRIX", "fan_in": 64}},
    {"name": "b.bias", "shape": [4], "dtype": "FLOAT32", "use": {"positive": true}}])"));
  EXPECT_EQ(plan->At(0).spec().normal().std(), 0.125);
  EXPECT_GT(plan->At(1).spec().uniform().low(), 0);
}

TEST(RealisticPreset, RefusesAGroupWithAPartTwice) {
  EXPECT_TRUE(Refused(Realistic(R"("tensors": [
    {"name": "a", "dtype": "INT8", "use": {"quantized": {"kind": "CODES"}}},
    {"name": "b", "dtype": "INT8", "use": {"quantized": {"kind": "CODES"}}}])")
                          .status(),
                      {"\"b\"", "CODES", "\"a\""}));
}

TEST(RealisticPreset, ATableOfExpertsStaysWithinTheirNumber) {
  const auto plan = Must(Realistic(R"(
    "architectures": [{"config": "{\"n_routed_experts\": 8}"}],
    "tensors": [{"name": "gate.tid2eid", "shape": [99, 2], "dtype": "INT64"}])"));
  EXPECT_EQ(plan->At(0).spec().uniform().high(), 7);
}

TEST(RealisticPreset, StackedExpertsAreQuantisedAlongTheirInputs) {
  const auto scales = [](const std::string& family, const std::string& shape) {
    const auto plan =
        Must(Realistic(R"("architectures": [{"family": ")" + family + R"(",
      "config": "{\"hidden_size\": 64, \"quantization_config\": {\"quant_method\": \"mxfp4\"}}"}],
      "tensors": [{"name": "experts.gate_up_proj", "dtype": "BFLOAT16",
                   "layer": {"kind": "LINEAR"}, "shape": )" +
                       shape + "}]"));
    EXPECT_EQ(plan->At(1).name(), "experts.gate_up_proj_scales");
    return FormatShape(plan->At(1).spec().shape());
  };
  EXPECT_EQ(scales("gpt_oss", "[4, 64, 256]"), "[4, 256, 2]");
  EXPECT_EQ(scales("other", "[4, 64, 256]"), "[4, 256, 2]");
  EXPECT_EQ(scales("other", "[4, 256, 64]"), "[4, 256, 2]");
}

// Tensors with the names of quantised layers, and any shape, dtype and use.
v1::PlanRequest OddRequest(std::mt19937_64& random) {
  const auto any = [&]<typename T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  v1::PlanRequest request;
  v1::ModelPlan& model = *request.mutable_model();
  model.set_asks(true);
  const bool has_uses = random() % 3 == 0;
  using Names = std::initializer_list<const char*>;
  const Names layers[] = {{"qweight", "scales", "qzeros", "g_idx"},
                          {"weight_packed", "weight_scale", "weight_shape"},
                          {"weight", "weight_scale", "weight_zero_point"},
                          {"blocks", "scales"},
                          {"embed.weight", "norm.weight", "position_ids"}};
  int kind = 0;
  for (const char* name : layers[random() % std::size(layers)]) {
    v1::ModelTensor& tensor = *model.add_tensors();
    tensor.set_name(name);
    tensor.set_dtype(random() % 2 == 0
                         ? any({v1::INT32, v1::UINT8, v1::FLOAT16})
                         : AllDTypes()[random() % AllDTypes().size()].dtype);
    for (int axes = any({0, 1, 2, 2, 2, 2, 3}); axes > 0; --axes) {
      tensor.add_shape(any(std::initializer_list<int64_t>{
          0, 1, 1, 3, 8, 8, 8, 64, 64, int64_t{1} << 61}));
    }
    if (!has_uses || ++kind > 3) continue;
    tensor.mutable_use()->set_role(
        static_cast<v1::TensorUse::Role>(random() % 5));
    v1::QuantizedPart& part = *tensor.mutable_use()->mutable_quantized();
    part.set_kind(static_cast<v1::QuantizedPart::Kind>(kind));
    part.set_bits(any({0, 0, 0, 0, 2, 4, 8}));
  }
  return request;
}

TEST(RealisticPreset, RefusesOddTensorsOrGivesSpecsThatFitThem) {
  std::mt19937_64 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    const v1::PlanRequest request = OddRequest(random);
    const auto plan = MakePlan(request);
    if (!plan.ok()) continue;
    ++accepted;
    for (int i = 0; i < (*plan)->size(); ++i) {
      const v1::PlannedTensor planned = (*plan)->At(i);
      if (!planned.has_spec()) continue;
      const v1::ModelTensor& tensor = request.model().tensors(i);
      const CompiledSpec spec = Must(Compile(planned.spec()));
      ASSERT_EQ(ShapeView(spec.shape), ShapeView(tensor.shape()))
          << request.DebugString();
      ASSERT_EQ(spec.type->dtype, tensor.dtype()) << request.DebugString();
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace tensorwell
