#ifndef TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_
#define TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "client/models/model.h"

namespace tensorwell {

// A model in one archive. OpenModel explains `header_only`.
absl::StatusOr<std::unique_ptr<Model>> OpenCheckpoint(const std::string& path,
                                                      const Codec& codec,
                                                      bool header_only);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_
