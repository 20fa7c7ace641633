// Any bytes can be analysed as an ONNX model, for its weights and its inputs.
#include <cstdint>
#include <optional>

#include "client/models/onnx/graph.h"
#include "client/models/onnx/inputs.h"
#include "client/models/onnx/weights.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace onnx_graph = tensorwell::onnx_graph;
  const tensorwell::SharedSource source =
      tensorwell::MemorySource({reinterpret_cast<const char*>(data), size});
  auto model = onnx_graph::ParseModel(*source);
  if (!model.ok()) return 0;
  if (const auto graph = onnx_graph::Graph::Of(*model, std::nullopt);
      graph.ok())
    onnx_graph::WeightsOf(**graph).IgnoreError();
  for (const tensorwell::InputExtents& extents :
       {tensorwell::InputExtents{}, {{{"*", 2}}, {}}}) {
    tensorwell::v1::ModelPlan plan;
    tensorwell::Notes notes;
    tensorwell::AddOnnxInputs(*source, std::nullopt, extents, plan, notes)
        .IgnoreError();
  }
  return 0;
}
