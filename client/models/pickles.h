// PyTorch's .bin, .pt and .ckpt files. Loading one runs code, so they are not
// read.
#ifndef TENSORWELL_CLIENT_MODELS_PICKLES_H_
#define TENSORWELL_CLIENT_MODELS_PICKLES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// By its name. The index of such shards counts too.
bool IsPickle(absl::string_view path);

// The error for such a file, which says how to convert it.
absl::Status RefusePickle(const std::string& path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_PICKLES_H_
