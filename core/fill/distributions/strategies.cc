#include "core/fill/distributions/strategies.h"

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/bounds.h"
#include "core/random/gamma.h"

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
      {Spec::kExponential, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"exponential":{"scale":3}})", CompileExponential},
      {Spec::kLogNormal, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"log_normal":{"mean":1,"std":2}})", CompileLogNormal},
      {Spec::kGumbel, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"gumbel":{}})", CompileGumbel},
      {Spec::kStudentT, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"student_t":{"df":3}})", CompileStudentT},
      {Spec::kGamma, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[4],"gamma":{"alpha":0.3,"scale":2}})", CompileGamma},
      {Spec::kBeta, v1::FLOAT32, Strategy::kFloats,
       R"({"shape":[4],"beta":{"alpha":0.5,"beta":7}})", CompileBeta},
      {Spec::kPoisson, v1::INT64, Strategy::kNumbers,
       R"({"shape":[8],"poisson":{"rate":30}})", CompilePoisson},
  };
  return kTable;
}

absl::Status CheckIdsFit(int64_t n, const DTypeInfo& type) {
  if (n - 1 <= type.max_integer()) return absl::OkStatus();
  return Invalid("ids up to ", n - 1, " do not fit ", type.name,
                 ", whose largest value is ", FormatInteger(type.max_integer()),
                 "; use a wider dtype");
}

absl::Status CheckScale(double scale) {
  if (scale <= 0)
    return Invalid("scale (", FormatDouble(scale), ") must be above 0");
  return CheckFinite("scale", scale);
}

absl::Status CheckShapeParameter(absl::string_view name, bool given,
                                 double value) {
  if (!given) return Invalid(name, " is required: a number above 0");
  if (value >= kLeastShape && value <= kMostShape) return absl::OkStatus();
  return Invalid(name, " (", FormatDouble(value), ") must be ",
                 value <= 0 ? "above 0" : "from 1e-300 to 1e300");
}

}  // namespace tensorwell
