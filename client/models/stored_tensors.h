// The tensors at a path of any kind.
#ifndef TENSORWELL_CLIENT_MODELS_STORED_TENSORS_H_
#define TENSORWELL_CLIENT_MODELS_STORED_TENSORS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/tensor_file.h"

namespace tensorwell {

struct StoredTensor {
  TensorInfo info;
  std::function<absl::StatusOr<TensorReader>()> open;
};

// Those of a tensor file, an archive, a model, or a folder with a file for
// each. `options.name` picks one.
absl::StatusOr<std::vector<StoredTensor>> ListStoredTensors(
    const std::string& path, const ReadOptions& options);

// The files below `folder` that may hold tensors and are not in that list.
absl::StatusOr<std::vector<std::string>> FilesLeftOut(
    const std::string& folder);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_STORED_TENSORS_H_
