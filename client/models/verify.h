// Comparing stored tensors with their specs, through Check.
#ifndef TENSORWELL_CLIENT_MODELS_VERIFY_H_
#define TENSORWELL_CLIENT_MODELS_VERIFY_H_

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cpp/client.h"
#include "client/formats/tensor.h"
#include "client/models/manifest.h"

namespace tensorwell {

// What stored tensors should be, and how closely.
struct Expectation {
  const Client& client;
  const Manifest& manifest;
  const std::vector<TensorInfo>& infos;  // As Generator gives them.
  CheckOptions options;
  std::function<void(size_t)> advance;  // Told of the bytes that are read.
};

// The verdict on one tensor, whose name is its `result`. Under `bit_exact`, the
// text is one line on how it differs, or nothing.
using Finding = v1::CheckResponse;

// Compares `stored` with tensor `index` of the manifest.
absl::StatusOr<Finding> VerifyTensor(const TensorReader& stored,
                                     const Expectation& expected, size_t index);

// One verdict for several, which become its `results`. It has their sums, and
// otherwise is the first that fails, or the only one.
v1::CheckResponse Summary(std::vector<Finding> findings);

struct Verdict {
  std::vector<Finding> findings;
  // The names of tensors in a model that the manifest does not list.
  std::vector<std::string> unlisted;
};

// Compares each tensor of the manifest that has a spec with its namesake at
// `path`, which is a model or has a layout that ChooseLayout finds.
absl::StatusOr<Verdict> VerifyTensors(const std::string& path,
                                      absl::string_view format_name,
                                      const Expectation& expected);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_VERIFY_H_
