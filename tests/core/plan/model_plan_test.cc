#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "tests/core/plan/plan_testing.h"

namespace tensorwell {
namespace {

constexpr char kTensors[] = R"("tensors": [
  {"name": "fc.weight", "shape": [4, 2], "dtype": "BFLOAT16"},
  {"name": "fc.bias", "shape": [4], "dtype": "FLOAT32"},
  {"name": "norm.weight", "shape": [4], "dtype": "FLOAT32"},
  {"name": "steps", "dtype": "INT64"},
  {"name": "mask", "shape": [2], "dtype": "BOOL"},
  {"name": "text", "shape": [2], "keep": true},
  {"name": "axes", "shape": [1], "dtype": "INT64", "keep": true},
  {"name": "ids", "shape": [9], "dtype": "INT32",
   "fill": {"spec": {"uniform": {"high": 5}}}}])";

absl::StatusOr<std::unique_ptr<const Plan>> Model(const std::string& fields) {
  return PlanOf("model", fields + (fields.empty() ? "" : ",") + kTensors);
}

std::string Text(const v1::TensorSpec& spec) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintToString(spec, &text);
  absl::StripTrailingAsciiWhitespace(&text);
  return text;
}

// Each tensor's strategy, as Protocol Buffers' text.
std::vector<std::string> Decisions(const std::string& fields) {
  const auto plan = Must(Model(fields));
  std::vector<std::string> decisions;
  for (int64_t i = 0; i < plan->size(); ++i) {
    const v1::PlannedTensor tensor = plan->At(i);
    v1::TensorSpec spec = tensor.spec();
    spec.clear_shape();
    spec.clear_dtype();
    spec.clear_name();
    decisions.push_back(tensor.keep() ? "keep" : Text(spec));
  }
  return decisions;
}

using Texts = std::vector<std::string>;
constexpr char kZero[] = "constant { value: 0 }";
constexpr char kOne[] = "constant { value: 1 }";
constexpr char kIds[] = "uniform { high: 5 }";

TEST(ModelPlan, SaysWhatDecidedEachTensor) {
  const auto plan =
      Must(Model(R"("rules": [{"pattern": "*.bias", "keep": true}],
      "floats": {"spec": {"normal": {}}})"));
  std::vector<std::string> bases(plan->size());
  for (int64_t i = 0; i < plan->size(); ++i)
    bases[i] = v1::PlannedTensor::Basis_Name(plan->At(i).basis());
  EXPECT_EQ(bases, (Texts{"STRATEGY", "RULE", "STRATEGY", "DEFAULT", "DTYPE",
                          "FALLBACK", "FALLBACK", "FALLBACK"}));
}

TEST(ModelPlan, TheEarliestRuleForAnyTiedNameDecides) {
  const auto plan = Must(PlanOf("model", R"(
      "rules": [{"pattern": "head.*", "fill": {"spec": {"normal": {}}}},
                {"pattern": "embed.*", "keep": true}],
      "tensors": [{"name": "embed.weight", "tied_names": ["head.weight"],
                   "shape": [2], "dtype": "FLOAT32"}])"));
  EXPECT_EQ(plan->At(0).name(), "embed.weight");
  EXPECT_TRUE(plan->At(0).spec().has_normal());
  EXPECT_EQ(plan->At(0).spec().name(), "head.weight");
}

TEST(ModelPlan, BesideAStrategyTheDefaultIsZeroAndBoolsAreKept) {
  EXPECT_EQ(Decisions(R"("integers": {"spec": {"constant": {"value": 1}}})"),
            (Texts{kZero, kZero, kZero, kOne, "keep", "keep", "keep", kIds}));
}

TEST(ModelPlan, ASpecTakesItsTensorsShapeDtypeAndName) {
  const std::string fields = R"("seed": 7, "floats": {"spec": {"normal": {}}})";
  EXPECT_EQ(Text(Must(Model(fields))->At(0).spec()),
            "shape: 4 shape: 2 dtype: BFLOAT16 seed: 7 name: \"fc.weight\" "
            "normal { }");
  const v1::PlannedTensor shared =
      Must(Model(fields + R"(, "same_stream": true)"))->At(0);
  EXPECT_EQ(shared.name(), "fc.weight");
  EXPECT_EQ(shared.spec().name(), "");
}

TEST(ModelPlan, AStrategysOwnSeedWinsEvenIfItIsZero) {
  const auto plan = Must(Model(R"("seed": 7, "floats": {"seed": 0})"));
  EXPECT_EQ(plan->At(0).spec().seed(), 0);
  EXPECT_EQ(plan->At(3).spec().seed(), 7);
}

TEST(ModelPlan, RulesComeFirstButCannotFillAnUnknownDtype) {
  EXPECT_EQ(Decisions(R"("rules": [
              {"pattern": "fc.*", "keep": true},
              {"pattern": "*", "fill": {"spec": {"constant": {"value": 1}}}}])"),
            (Texts{"keep", "keep", kOne, kOne, kOne, "keep", kOne, kOne}));
}

TEST(ModelPlan, AllIsTruncatedForIntegersOnly) {
  const Texts got =
      Decisions(R"("all": {"spec": {"range": {"low": -1.9, "high": 2.9}}})");
  EXPECT_EQ(got[0], "range { low: -1.9 high: 2.9 }");
  EXPECT_EQ(got[3], "range { low: -1 high: 2 }");
  EXPECT_EQ(Decisions(R"("all": {"spec": {"bernoulli": {"p": 0.25}}})")[3],
            "bernoulli { p: 0.25 }");
  EXPECT_EQ(Decisions(R"("all": {"spec": {"constant": {"value": 1.5}}},
                         "floats": {"spec": {"normal": {}}})"),
            (Texts{"normal { }", "normal { }", "normal { }", kOne, "keep",
                   "keep", "keep", kIds}));
}

TEST(ModelPlan, TheParametersOfALogarithmAreNotTruncated) {
  EXPECT_EQ(
      Decisions(
          R"("all": {"spec": {"log_normal": {"mean": 2.5, "std": 0.5}}})")[3],
      "log_normal { mean: 2.5 std: 0.5 }");
}

TEST(ModelPlan, AStepIsTruncatedAndOneBelowOneIsDropped) {
  const auto with_step = [](const std::string& step) {
    return Decisions(R"("all": {"spec": {"uniform": {"high": 8, "step": )" +
                     step + "}}}")[3];
  };
  EXPECT_EQ(with_step("2.5"), "uniform { high: 8 step: 2 }");
  EXPECT_EQ(with_step("0.25"), "uniform { high: 8 }");
}

TEST(ModelPlan, AnIntervalThatTruncationClosesKeepsItsOneValue) {
  EXPECT_EQ(
      Decisions(
          R"("all": {"spec": {"uniform": {"low": -0.1, "high": 0.1}}})")[3],
      "uniform { low: 0 high: 0 inclusive: true }");
}

TEST(ModelPlan, ParametersThatTruncationWouldSpoilStillGiveIntegers) {
  const auto all = [](const std::string& strategy, const std::string& fields) {
    return R"("all": {"spec": {")" + strategy + R"(": {)" + fields + "}}}";
  };
  const auto normal = [&](const std::string& fields) {
    return Decisions(all("truncated_normal", fields))[3];
  };
  EXPECT_EQ(normal(R"("std": 0.02)"), kZero);
  EXPECT_EQ(normal(R"("std": 0.02, "low": -0.04, "high": 0.04)"), kZero);
  EXPECT_EQ(normal(R"("std": 0.5, "low": 1.5)"), kOne);
  EXPECT_EQ(normal(R"("std": 0.5, "mean": 7)"),
            kOne);  // `high` is 2, excluded.
  EXPECT_EQ(normal(R"("low": 0.1, "high": 0.9)"),
            "truncated_normal { low: 0 high: 0 inclusive: true }");

  const auto log_uniform = [&](const std::string& fields) {
    return Decisions(all("log_uniform", fields))[3];
  };
  EXPECT_EQ(log_uniform(R"("low": 0.001, "high": 0.1)"), kZero);
  EXPECT_EQ(log_uniform(R"("low": 0.001, "high": 16)"),
            "log_uniform { low: 1 high: 16 }");
  EXPECT_EQ(log_uniform(R"("low": 2.1, "high": 2.9)"),
            "log_uniform { low: 2 high: 2 inclusive: true }");

  EXPECT_TRUE(Refused(
      Model(R"("floats": {}, )" + all("truncated_normal", R"("std": -0.5)"))
          .status(),
      {"steps", "std"}));
}

TEST(ModelPlan, WithNoStrategyThePresetDecides) {
  const auto plan = Must(PlanOf("model", R"("tensors": [
      {"name": "fc.weight", "shape": [4, 16], "dtype": "COMPLEX64"}])"));
  EXPECT_EQ(plan->At(0).spec().normal().std(), 0.25);
}

// What becomes of one tensor: "keep", "fill", "ask" or "refuse".
std::string Outcome(const std::string& tensor, const std::string& fields = "") {
  const std::string plan = fields + R"("tensors": [{)" + tensor + "}]";
  const v1::PlannedTensor planned =
      Must(PlanOf("model", R"("asks": true, )" + plan))->At(0);
  // A client that answers no questions must get an error in their place.
  EXPECT_EQ(PlanOf("model", plan).ok(), planned.keep() || planned.has_spec());
  if (planned.needs_pattern()) return "ask";
  if (planned.has_needs_rule()) return "refuse";
  return planned.keep() ? "keep" : "fill";
}

TEST(ModelPlan, ANameKeepsNothingUnlessTheValuesBearItOut) {
  const std::string mask =
      R"("name": "mask", "shape": [4], "dtype": "FLOAT32")";
  EXPECT_EQ(Outcome(mask), "ask");
  EXPECT_EQ(Outcome(mask + R"(, "pattern": "MASK")"), "keep");
  EXPECT_EQ(Outcome(mask + R"(, "pattern": "IRREGULAR")"), "fill");
  EXPECT_EQ(Outcome(mask + R"(, "pattern": "SORTED")"), "fill");
  EXPECT_EQ(Outcome(mask, R"("header_only": true, )"), "refuse");
  EXPECT_EQ(Outcome(mask + R"(, "pattern": "MASK")", R"("floats": {}, )"),
            "fill");
  EXPECT_EQ(
      Outcome(R"("name": "w", "dtype": "FLOAT32", "pattern": "CONSTANT")"),
      "fill");
}

TEST(ModelPlan, WhatCannotBeReplacedNeedsARule) {
  const std::string codes = R"("name": "c", "shape": [4], "dtype": "INT8")";
  EXPECT_EQ(Outcome(codes + R"(, "pattern": "INDEX")"), "keep");
  EXPECT_EQ(Outcome(codes + R"(, "pattern": "MASK")"), "refuse");
  EXPECT_EQ(Outcome(codes + R"(, "pattern": "IRREGULAR")"), "refuse");
  const std::string all = R"("all": {"spec": {"uniform": {}}}, )";
  EXPECT_EQ(Outcome(codes, all), "fill");
  EXPECT_EQ(Outcome(R"("name": "unknown")", all), "refuse");
  EXPECT_EQ(Outcome(R"("name": "unknown")",
                    R"("rules": [{"pattern": "*", "fill": {}}], )"),
            "refuse");
  EXPECT_EQ(Outcome(R"("name": "q", "shape": [32], "block_type": "Q8_0")", all),
            "refuse");
  const std::string used = codes + R"(, "use": {"obstacle": "it is a shape"})";
  EXPECT_EQ(Outcome(used + R"(, "pattern": "SETTING")", all), "keep");
  EXPECT_EQ(Outcome(used + R"(, "pattern": "IRREGULAR")", all), "refuse");
}

TEST(ModelPlan, ANeededRuleMatchesNoOtherTensorAndIsSafeInAShell) {
  const auto plan = Must(PlanOf("model", R"json("asks": true, "tensors": [
      {"name": "a.1.x"}, {"name": "a.22.x"}, {"name": "b.1.x"}, {"name": "b.2.x"},
      {"name": "b.3.x", "dtype": "FLOAT32"}, {"name": "-$(\u00e9')"}])json"));
  EXPECT_EQ(plan->At(1).needs_rule().pattern(), "a.*.x");
  EXPECT_EQ(plan->At(3).needs_rule().pattern(), "b.2.x");
  EXPECT_EQ(plan->At(5).needs_rule().pattern(), "??????");
}

TEST(ModelPlan, ASpecThatDoesNotFitNamesTheTensorAndWhatChoseIt) {
  EXPECT_TRUE(Refused(Model(R"("rules": [{"pattern": "*s",
                        "fill": {"spec": {"constant": {"value": 0.5}}}}])")
                          .status(),
                      {"\"steps\"", "int64", "rule \"*s\"", "0.5"}));
}

TEST(ModelPlan, MalformedRequestsAreRefused) {
  EXPECT_TRUE(Refused(MakePlan({}).status(), {"model", "sparse"}));
  EXPECT_TRUE(Refused(Model(R"("rules": [{"pattern": "*"}])").status(),
                      {"fill", "keep"}));
  EXPECT_TRUE(Refused(Model(R"("floats": {"spec": {"shape": [1]}})").status(),
                      {"floats", "shape"}));
  EXPECT_TRUE(Refused(Model(R"("all": {"spec": {"seed": 1}})").status(),
                      {"all", "seed"}));
  EXPECT_TRUE(Refused(
      PlanOf("model", R"("tensors": [{"name": "w", "shape": [-1]}])").status(),
      {"\"w\"", "-1"}));
  v1::PlanRequest newer;
  v1::ModelPlan& model = *newer.mutable_model();
  model.GetReflection()->MutableUnknownFields(&model)->AddVarint(99, 1);
  EXPECT_TRUE(Refused(MakePlan(newer).status(), {"99", "upgrade"}));
}

TEST(ModelPlan, WhatWouldOutgrowAResponseOrTheRequestIsRefused) {
  const auto status = [](int weights, int tensors, size_t name_bytes) {
    v1::PlanRequest request;
    v1::ModelPlan& model = *request.mutable_model();
    for (int i = 0; i < weights; ++i) {
      model.mutable_integers()
          ->mutable_spec()
          ->mutable_categorical()
          ->add_weights(1);
    }
    for (int i = 0; i < tensors; ++i) {
      v1::ModelTensor& tensor = *model.add_tensors();
      tensor.set_dtype(v1::INT64);
      tensor.set_name(std::string(name_bytes, 'n'));
    }
    return MakePlan(request).status();
  };
  constexpr auto kOver = absl::StatusCode::kResourceExhausted;
  EXPECT_TRUE(status(60000, 2, 65536).ok());
  EXPECT_TRUE(Refused(status(70000, 1, 1), {"initializer"}, kOver));
  EXPECT_TRUE(Refused(status(1, 1, 65537), {"name"}, kOver));
  EXPECT_TRUE(Refused(status(60000, 1000, 1), {"fewer tensors"}, kOver));
}

TEST(ModelPlan, CancellingEndsTheWork) {
  const auto request =
      FromJson<v1::PlanRequest>(std::string(R"({"model":{)") + kTensors + "}}");
  EXPECT_TRUE(absl::IsCancelled(
      MakePlan(request, {.cancelled = [] { return true; }}).status()));
}

}  // namespace
}  // namespace tensorwell
