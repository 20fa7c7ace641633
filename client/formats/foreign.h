// Files of formats that are not read. Each is told only so that its refusal can
// say what it is, and how to save it instead.
#ifndef TENSORWELL_CLIENT_FORMATS_FOREIGN_H_
#define TENSORWELL_CLIENT_FORMATS_FOREIGN_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Tells by the first bytes. Raw elements can start with any, so this is for a
// file that could not be read.
absl::Status CheckNotForeignFile(ByteSource& file);

// Tells a zip by its members.
absl::Status CheckNotForeignArchive(absl::Span<const TensorInfo> members);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_FOREIGN_H_
