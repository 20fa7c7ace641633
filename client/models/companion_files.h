// The files beside a model's shards. A copy of the model with new weights needs
// its configuration and tokenizer, and must not pass on any of the old weights.
#ifndef TENSORWELL_CLIENT_MODELS_COMPANION_FILES_H_
#define TENSORWELL_CLIENT_MODELS_COMPANION_FILES_H_

#include <string>

#include "absl/status/statusor.h"

namespace tensorwell {

// True only if the name of the file, or its content, shows that it holds none.
absl::StatusOr<bool> IsKnownToHoldNoWeights(const std::string& path);

// True if the name of a file, or its binary content, suggests that it holds
// weights. Between the two lie logs, results and other text.
absl::StatusOr<bool> MayHoldWeights(const std::string& path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_COMPANION_FILES_H_
