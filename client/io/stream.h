// Bytes that come once and in order, as from a pipe or a decompressor.
#ifndef TENSORWELL_CLIENT_IO_STREAM_H_
#define TENSORWELL_CLIENT_IO_STREAM_H_

#include <cstddef>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Fills `out`, unless the stream ends first. Returns the number of bytes.
using ByteStream =
    absl::AnyInvocable<absl::StatusOr<size_t>(absl::Span<std::byte> out)>;

// Reads `stream` to its end, into a Scratch. But one that would not fit the
// Scratch's memory, and whose size `declared_size` tells, is read only as it is
// asked for. That source can go back no more than 32 MiB, and it refuses a
// stream of another size when a read gets there.
absl::StatusOr<SharedSource> SourceOfStream(ByteStream stream,
                                            const DeclaredSize& declared_size);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_STREAM_H_
