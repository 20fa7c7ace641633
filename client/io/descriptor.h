#ifndef TENSORWELL_CLIENT_IO_DESCRIPTOR_H_
#define TENSORWELL_CLIENT_IO_DESCRIPTOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/types/span.h"

namespace tensorwell {

// An open file. The methods return 0 or an errno value.
class Descriptor {
 public:
  // Takes over `number`, which may be the -1 of a failed call.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { Close(); }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

  // Fills `out`. ENODATA if the file ends first.
  int ReadAt(int64_t offset, absl::Span<std::byte> out) const;

  // Writes all of `bytes`, at `offset` or else at the file's own position.
  int Write(absl::Span<const std::byte> bytes,
            std::optional<int64_t> offset = std::nullopt) const;

  int Close();

 private:
  int number_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_DESCRIPTOR_H_
