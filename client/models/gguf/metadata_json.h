// GGUF metadata as a manifest holds it. docs/spec/files.md gives the form.
#ifndef TENSORWELL_CLIENT_MODELS_GGUF_METADATA_JSON_H_
#define TENSORWELL_CLIENT_MODELS_GGUF_METADATA_JSON_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/gguf_metadata.h"

namespace tensorwell {

// An object on one line. The key must be UTF-8.
absl::StatusOr<std::string> FormatGgufPair(const GgufPair& pair);

// From a list of such objects, bit for bit.
absl::StatusOr<GgufMetadata> GgufMetadataOfJson(const nlohmann::json& list);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_GGUF_METADATA_JSON_H_
