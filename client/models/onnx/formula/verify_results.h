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

// A result that depends on a node with no formula, or an output that is
// lacking.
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
  // An error if those are all that keeps the verdict from passing.
  absl::Status refusal;
};

// Judges each result in turn, from the results and inputs nearest upstream of
// it. An unjudged value may be wrong, so it passes only under `allow_weak`.
// Fails if no value can be judged.
absl::StatusOr<ModelVerdict> VerifyResults(const Client& client,
                                           const ModelRun& run,
                                           const CheckOptions& options);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_VERIFY_RESULTS_H_
