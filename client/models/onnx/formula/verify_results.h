// Judging a runtime's results by the ONNX model that it ran.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_VERIFY_RESULTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_VERIFY_RESULTS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"

namespace tensorwell {

struct ModelRun {
  std::string model;
  std::optional<std::string> inputs;  // By default, in the folder of results.
  std::string results;
  std::string format_name;  // Of a folder, or of a file with no extension.
};

// A result that depends on a node with no formula.
struct UnjudgedResult {
  std::string result;
  std::string reason;
};

struct ModelVerdict {
  // With `results` for all that were judged, up to the first that is wrong.
  v1::CheckResponse verdict;
  // The name and the type of the node that gave that one.
  std::string node;
  std::string op;
  std::vector<UnjudgedResult> unjudged;
};

// Judges each result in turn, from the results and inputs nearest upstream of
// it. Unless inner values are given, a node with no formula is an error.
absl::StatusOr<ModelVerdict> VerifyResults(const Client& client,
                                           const ModelRun& run,
                                           const CheckOptions& options);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_VERIFY_RESULTS_H_
