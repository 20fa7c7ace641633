// NumPy's .npz format: a zip of .npy files.
#ifndef TENSORWELL_CLIENT_FORMATS_NPZ_H_
#define TENSORWELL_CLIENT_FORMATS_NPZ_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/formats/collection.h"

namespace tensorwell {

bool StartsAsNpz(absl::string_view start);

absl::StatusOr<std::unique_ptr<Archive>> ReadNpz(SharedSource source);

// Members are not compressed, as with numpy.savez.
absl::Status WriteNpz(absl::Span<const TensorInfo> tensors,
                      const Metadata& metadata, IndexedProducer produce,
                      ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_NPZ_H_
