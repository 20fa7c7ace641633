#ifndef TENSORWELL_CORE_RANDOM_STREAM_H_
#define TENSORWELL_CORE_RANDOM_STREAM_H_

#include <cstdint>
#include <memory>

#include "absl/strings/string_view.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The random words for a seed, a family (the strategy's name) and a tensor's
// name. They are AES in counter mode, as docs/spec/stream.md defines.
std::unique_ptr<const WordSource> OpenStream(uint64_t seed,
                                             absl::string_view family,
                                             absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_STREAM_H_
