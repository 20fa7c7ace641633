#ifndef TENSORWELL_CORE_RANDOM_STREAM_H_
#define TENSORWELL_CORE_RANDOM_STREAM_H_

#include <cstdint>
#include <memory>

#include "absl/strings/string_view.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The AES-CTR words of docs/stream.md.
std::unique_ptr<const WordSource> OpenStream(uint64_t seed,
                                             absl::string_view family,
                                             absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_STREAM_H_
