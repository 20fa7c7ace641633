#include "core/fill/basic/strategies.h"

namespace tensorwell {

absl::Span<const Strategy> BasicStrategies() {
  using Spec = v1::TensorSpec;
  static constexpr Strategy kTable[] = {
      {Spec::STRATEGY_NOT_SET, v1::FLOAT32, Strategy::kAnyReal,
       R"({"shape":[2,3],"seed":42})", CompileDefault, Strategy::kPairsOfReals},
      {Spec::kUniform, v1::FLOAT32, Strategy::kAnyReal,
       R"({"shape":[8],"dtype":"INT32","uniform":{"low":-3,"high":4}})",
       CompileUniform, Strategy::kPairsOfReals},
      {Spec::kNormal, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[2,3],"seed":42,"normal":{"std":2}})", CompileNormal,
       Strategy::kPairsOfReals},
      {Spec::kBernoulli, v1::FLOAT32, Strategy::kAnyReal,
       R"({"shape":[8],"dtype":"BOOL","bernoulli":{"p":0.3}})",
       CompileBernoulli, Strategy::kRealOnly, InferFromProbabilities},
      {Spec::kConstant, v1::FLOAT32, Strategy::kAnyReal,
       R"({"shape":[2,2],"constant":{"value":1.5}})", CompileConstant,
       Strategy::kRealOnly},
      {Spec::kRange, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[5],"range":{"low":0,"high":1,"inclusive":true}})",
       CompileRange, Strategy::kRealOnly},
  };
  return kTable;
}

}  // namespace tensorwell
