// From numbers as people write them to elements.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_

#include <memory>
#include <string>
#include <vector>

#include "client/formats/tensor.h"
#include "client/io/scratch.h"

namespace tensorwell {

// The narrowest first. A float may be nan or inf, and have Fortran's exponent:
// 1.5D+03, or 0.15+103. Letter case does not matter.
enum class NumberKind { kBool, kInteger, kFloat, kNone };

NumberKind KindOfNumber(absl::string_view text);

// The refusal of `text`. It ends with `advice`, unless the text is a complex
// number, which gets its own.
absl::Status NotANumber(absl::string_view text, int64_t line,
                        absl::string_view advice = "");

// The length that all rows or lists along one axis must share: the first one's.
struct Extent {
  // `what` has `length` items, and is on `line`.
  absl::Status Check(absl::string_view what, int64_t length, int64_t line);

  int64_t value = 0;
  int64_t first_line = 0;  // 0 before the first check.
};

// Gathers the elements of a tensor, in bounded memory.
class NumberCollector {
 public:
  // With DTYPE_UNSPECIFIED the numbers choose: bool if all are true or false,
  // int64 or else uint64 if all are integers, and otherwise float64. No integer
  // is then rounded, unless the text has declared that its numbers
  // `are_floats`.
  explicit NumberCollector(DType dtype, bool are_floats = false);

  // `line` is for messages.
  absl::Status Add(absl::string_view text, int64_t line);

  int64_t size() const { return size_; }
  NumberKind widest() const { return widest_; }

  absl::StatusOr<TensorReader> Finish(Shape shape) &&;

 private:
  // The numbers so far in one dtype, or why they cannot have it.
  struct Candidate {
    const DTypeInfo* type;
    std::shared_ptr<Scratch> elements = std::make_shared<Scratch>();
    std::string unwritten = {};
    absl::Status refusal = {};
  };

  bool inferring_;
  bool are_floats_;
  std::vector<Candidate> candidates_;  // The most preferred first.
  NumberKind widest_ = NumberKind::kBool;
  int64_t size_ = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_
