// The config.json that lies beside a checkpoint.
#ifndef TENSORWELL_CLIENT_MODELS_CONFIG_FILE_H_
#define TENSORWELL_CLIENT_MODELS_CONFIG_FILE_H_

#include <string>

#include "absl/status/status.h"
#include "client/models/model.h"

namespace tensorwell {

// Adds an architecture with the config of `folder` to `plan`, or else notes
// that there is none.
absl::Status AddConfigOf(const std::string& folder, v1::ModelPlan& plan,
                         Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_CONFIG_FILE_H_
