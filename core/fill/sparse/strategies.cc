#include "core/fill/sparse/strategies.h"

namespace tensorwell {

absl::Span<const Strategy> SparseStrategies() {
  using Spec = v1::TensorSpec;
  static constexpr Strategy kStrategies[] = {
      {Spec::kFixedSum, v1::INT64, Strategy::kNumbers,
       R"({"shape":[6],"fixed_sum":{"sum":30,"min":1,"max":9}})",
       CompileFixedSum},
      {Spec::kSparseLengths, v1::INT64, Strategy::kIntegers,
       R"({"shape":[4],"sparse_lengths":{"total":20}})", CompileSparseLengths},
      {Spec::kSparseOffsets, v1::INT64, Strategy::kIntegers,
       R"({"shape":[5],"sparse_offsets":{"total":20}})", CompileSparseOffsets},
      {Spec::kSynthetic, v1::INT64, Strategy::kIntegers,
       R"({"shape":[12],"synthetic":{"max":999}})", CompileSynthetic},
      {Spec::kSparseSegments, v1::INT64, Strategy::kIntegers,
       R"({"shape":[12],"sparse_segments":{"max_segment":99}})",
       CompileSparseSegments},
  };
  return kStrategies;
}

}  // namespace tensorwell
