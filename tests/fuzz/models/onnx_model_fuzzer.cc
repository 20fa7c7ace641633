// Any bytes can be analysed as an ONNX model, for its weights and its inputs.
#include <cstdint>
#include <string>

#include "client/models/onnx/inputs.h"
#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/realistic_weights.h"
#include "client/models/onnx/weights.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const tensorwell::SharedSource source =
      tensorwell::MemorySource({reinterpret_cast<const char*>(data), size});
  auto model = tensorwell::ParseOnnxModel(*source);
  if (!model.ok()) return 0;
  tensorwell::WeightsOf(*model).IgnoreError();
  tensorwell::v1::ModelPlan plan;
  tensorwell::AddOnnxInputs(*source, {{{"*", 2}}, {}}, plan).IgnoreError();
  tensorwell::Notes notes;
  tensorwell::RealisticWeightsOf(*model, std::nullopt, plan, notes)
      .IgnoreError();
  tensorwell::AddRealisticOnnxInputs(*source, {}, plan, notes).IgnoreError();
  tensorwell::AddRealisticOnnxInputs(*source, {{{"*", 2}}, {}}, plan, notes)
      .IgnoreError();
  return 0;
}
