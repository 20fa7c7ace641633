// Comparing stored tensors with their specs, bit for bit.
#ifndef TENSORWELL_CLIENT_MODELS_VERIFY_H_
#define TENSORWELL_CLIENT_MODELS_VERIFY_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/models/generator.h"

namespace tensorwell {

// How `stored` differs from tensor `index` of `expected`: in dtype or shape, or
// else in how many elements, and which is the first. Empty if it does not.
absl::StatusOr<std::string> DescribeDifference(const TensorReader& stored,
                                               Generator& expected,
                                               size_t index);

struct Verdict {
  size_t compared = 0;
  // A line for each tensor that differs or is missing, led by its name.
  std::vector<std::string> differences;
  // The names of tensors in a model that the manifest does not list.
  std::vector<std::string> unlisted;
};

// Compares each tensor of `expected` that has a spec with its namesake at
// `path`, which is a model or has a layout that ChooseLayout finds.
absl::StatusOr<Verdict> VerifyTensors(const std::string& path,
                                      absl::string_view format_name,
                                      Generator& expected);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_VERIFY_H_
