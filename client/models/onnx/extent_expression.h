// Symbolic extents that are formulas, such as "past + length".
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_EXTENT_EXPRESSION_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_EXTENT_EXPRESSION_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace tensorwell::onnx_graph {

struct ExtentExpression {
  std::set<std::string> symbols;
  // Nothing if a symbol has no value, or the result is no whole number from 0
  // to 2^53.
  std::optional<int64_t> value;
};

// Reads numbers and symbols joined by + - * / // % and parentheses, and the
// functions floor, ceiling, min and max, in any letter case. Nothing for other
// text.
std::optional<ExtentExpression> EvaluateExtent(
    absl::string_view text,
    absl::FunctionRef<std::optional<int64_t>(const std::string& symbol)>
        value_of);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_EXTENT_EXPRESSION_H_
