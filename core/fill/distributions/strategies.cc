#include "core/fill/distributions/strategies.h"

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::Span<const Strategy> DistributionStrategies() {
  using Spec = v1::TensorSpec;
  static constexpr Strategy kTable[] = {
      {Spec::kTruncatedNormal, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"truncated_normal":{"std":0.02,"low":-0.04,"high":0.04}})",
       CompileTruncatedNormal, Strategy::kPairsOfReals},
      {Spec::kLogUniform, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"log_uniform":{"low":1e-30,"high":1e30}})",
       CompileLogUniform},
      {Spec::kCategorical, v1::INT64, Strategy::kIntegers,
       R"({"shape":[8],"categorical":{"weights":[1,0,3]}})",
       CompileCategorical},
      {Spec::kZipf, v1::INT64, Strategy::kIntegers,
       R"({"shape":[8],"zipf":{"n":1000000,"alpha":1.15}})", CompileZipf},
      {Spec::kVarianceScaling, v1::FLOAT32, Strategy::kFloats,
       R"({"shape":[2,3],"variance_scaling":{"fan":"AVG","uniform":true}})",
       CompileVarianceScaling, Strategy::kPairsOfReals},
      {Spec::kPermutation, v1::INT64, Strategy::kIntegers,
       R"({"shape":[8],"permutation":{}})", CompilePermutation},
  };
  return kTable;
}

absl::Status CheckIdsFit(int64_t n, const DTypeInfo& type) {
  if (n - 1 <= type.max_integer()) return absl::OkStatus();
  return Invalid("ids up to ", n - 1, " do not fit ", type.name,
                 ", whose largest value is ", FormatInteger(type.max_integer()),
                 "; use a wider dtype");
}

}  // namespace tensorwell
