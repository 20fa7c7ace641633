// From numbers as people write them to elements.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/scratch.h"

namespace tensorwell {

// An integer, a decimal number, nan, inf, infinity, true or false, in any
// letter case. Exponents may be Fortran's: 1.5D+03, or 0.15+103.
bool IsNumber(absl::string_view text);

bool IsInteger(absl::string_view text);

bool IsZero(absl::string_view text);

// The refusal of `text`. It ends with `advice`, unless the text is a complex
// number, which gets its own.
absl::Status NotANumber(absl::string_view text, int64_t line,
                        absl::string_view advice = "");

// Gathers the elements of a tensor, in bounded memory.
class NumberCollector {
 public:
  // With DTYPE_UNSPECIFIED the numbers choose: bool if all are true or false,
  // int64 or else uint64 if all are integers, and otherwise float64. No integer
  // is then rounded.
  explicit NumberCollector(DType dtype);

  // For text that declares its numbers to be floats: integers that no dtype
  // holds are rounded to float64.
  void AllowRounding() { may_round_ = true; }

  // `line` is for messages.
  absl::Status Add(absl::string_view text, int64_t line);

  int64_t size() const { return size_; }

  absl::StatusOr<TensorReader> Finish(Shape shape) &&;

 private:
  // The numbers so far in one dtype, or why they cannot have it.
  struct Candidate {
    const DTypeInfo* type;
    std::shared_ptr<Scratch> elements;
    std::string unwritten;
    absl::Status refusal;
  };

  bool inferring_;
  bool may_round_ = false;
  std::vector<Candidate> candidates_;  // The most preferred first.
  bool all_integers_ = true;
  int64_t size_ = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_NUMBERS_H_
