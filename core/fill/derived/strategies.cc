#include "core/fill/derived/strategies.h"

#include "core/fill/product/product.h"

namespace tensorwell {

absl::Span<const Strategy> DerivedStrategies() {
  using Spec = v1::TensorSpec;
  static constexpr Strategy kTable[] = {
      {Spec::kConvert, v1::FLOAT32, Strategy::kAnyReal,
       R"({"convert":{"of":{"spec":{"shape":[4],"dtype":"BFLOAT16","normal":{}}}}})",
       CompileConvert, Strategy::kItsOwn},
      {Spec::kDequantize, v1::FLOAT32, Strategy::kFloats,
       R"({"dequantize":{"values":{"spec":{"shape":[2,4],"dtype":"INT4"}},)"
       R"("scales":{"spec":{"shape":[2,2],"seed":1}},"block":[2]}})",
       CompileDequantize},
      {Spec::kPack, v1::UINT8, Strategy::kIntegers,
       R"({"pack":{"of":{"spec":{"shape":[2,4],"dtype":"UINT4"}}}})",
       CompilePack},
      {Spec::kRearrange, v1::FLOAT32, Strategy::kAnyReal,
       R"({"rearrange":{"of":{"spec":{"shape":[2,3],"range":{}}},"padded":[2,4],"axes":[1,0]}})",
       CompileRearrange, Strategy::kItsOwn, InferRearrangedDType},
      {Spec::kRecord, v1::UINT8, Strategy::kAnyReal,
       R"({"record":{"fields":[{"spec":{"shape":[2,1],"dtype":"FLOAT16"}},)"
       R"({"spec":{"shape":[2,4],"dtype":"INT8","seed":1}}]}})",
       CompileRecord},
      {Spec::kRagged, v1::INT64, Strategy::kAnyReal,
       R"({"ragged":{"lengths":{"tensor":{"shape":[3],"ints":[5,0,9]}},"part":"BLOCK_TABLE","page":4}})",
       CompileRagged, Strategy::kRefused, InferRaggedDType},
      {Spec::kProduct, v1::FLOAT32, Strategy::kNumbers,
       R"({"product":{"a":{"spec":{"shape":[2,64],"dtype":"BFLOAT16","seed":1,"normal":{}}},)"
       R"("b":{"spec":{"shape":[64,3],"dtype":"BFLOAT16","seed":2,"normal":{}}}}})",
       CompileProduct, Strategy::kRefused, InferProductDType},
  };
  return kTable;
}

}  // namespace tensorwell
