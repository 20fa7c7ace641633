#ifndef TENSORWELL_CORE_TENSOR_KNOWN_FIELDS_H_
#define TENSORWELL_CORE_TENSOR_KNOWN_FIELDS_H_

#include <google/protobuf/message.h>

#include "absl/status/status.h"

namespace tensorwell {

// Refuses an unknown field or enum value at any depth, naming its path and this
// release. Ignoring one would answer a newer request with the wrong tensor.
absl::Status CheckKnownFields(const google::protobuf::Message& message);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_KNOWN_FIELDS_H_
