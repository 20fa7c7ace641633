// The numbers and strings of which a GGUF header is made.
#ifndef TENSORWELL_CLIENT_FORMATS_GGUF_CURSOR_H_
#define TENSORWELL_CLIENT_FORMATS_GGUF_CURSOR_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"
#include "core/base/status.h"

namespace tensorwell {

// The largest tokenizers take a tenth of this.
inline constexpr int64_t kMaxGgufHeaderBytes = int64_t{256} << 20;

// Reads a header from its start. It holds only what it has passed, and a little
// more, so no length or count in the file decides what is allocated. A view
// that it returns lasts until the next call.
class GgufCursor {
 public:
  explicit GgufCursor(SharedSource source) : source_(std::move(source)) {}

  int64_t position() const { return position_; }

  // The bytes from an earlier position to this one.
  absl::string_view Since(int64_t start) const {
    return absl::string_view(read_).substr(start, position_ - start);
  }

  absl::StatusOr<absl::string_view> Take(int64_t bytes);

  template <typename T>
  absl::StatusOr<T> TakeNumber() {
    TW_ASSIGN_OR_RETURN(const absl::string_view bytes, Take(sizeof(T)));
    T number;
    std::memcpy(&number, bytes.data(), sizeof(T));
    return number;
  }

  // A count of `things` that take `least_bytes` each. Refuses more than the
  // rest of the header could hold.
  absl::StatusOr<int64_t> TakeCount(absl::string_view things,
                                    int64_t least_bytes);

  absl::StatusOr<absl::string_view> TakeString();

 private:
  // The offset that the header cannot pass, and what to say if it would.
  int64_t end() const;
  absl::Status PastEnd(absl::string_view what) const;

  SharedSource source_;
  std::string read_;  // The start of the source.
  int64_t position_ = 0;
};

template <typename T>
void AppendGgufNumber(T number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof(T));
}

void AppendGgufString(absl::string_view text, std::string& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_GGUF_CURSOR_H_
