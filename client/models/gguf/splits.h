// A GGUF model in several files, as llama.cpp names and marks them:
// NAME-00001-of-00003.gguf and so on. The first has the model's metadata.
#ifndef TENSORWELL_CLIENT_MODELS_GGUF_SPLITS_H_
#define TENSORWELL_CLIENT_MODELS_GGUF_SPLITS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "client/formats/gguf_metadata.h"

namespace tensorwell {

struct SplitName {
  // Nothing if `path` does not end as the name of a split does.
  static std::optional<SplitName> Parse(absl::string_view path);

  // The path of the same model's split `other`.
  std::string PathOf(int other) const;

  std::string prefix;
  int index;  // From 0, as in the metadata. Names count from 1.
  int count;
};

// What the metadata of each split says of it.
struct SplitMarks {
  // Nothing for a file that is a whole model.
  static std::optional<SplitMarks> Of(const GgufMetadata& metadata);

  void AddTo(GgufMetadata& metadata) const;

  int64_t index;
  int64_t count;
  int64_t tensors;  // In all splits together.
};

GgufMetadata WithoutSplitMarks(GgufMetadata metadata);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_GGUF_SPLITS_H_
