// A matrix that text gives as a list of entries.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_SPARSE_ENTRIES_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_SPARSE_ENTRIES_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/formats/text/numbers.h"

namespace tensorwell {

// Takes memory for the entries alone. Entries at the same place add up, in the
// order that they came.
class SparseEntries {
 public:
  // Fills `numbers`, which must outlive this, and uses it up.
  explicit SparseEntries(NumberCollector& numbers) : numbers_(numbers) {}

  // `row` and `column` count from 0. `line` is for messages.
  absl::Status Add(int64_t row, int64_t column, absl::string_view number,
                   int64_t line);

  // Puts `number` across the diagonal from the entry that was just added. A
  // place may not get both kinds of entry: that would double it.
  absl::Status AddMirrorImage(absl::string_view number);

  // The shape must hold every entry, and have a valid size in float64.
  absl::StatusOr<TensorReader> Finish(int64_t rows, int64_t columns) &&;

 private:
  class Elements;

  struct Entry {
    int64_t row;
    int64_t column;
    int64_t value;  // An index into the numbers.
    int64_t line;
    bool is_mirror_image;
  };

  NumberCollector& numbers_;
  std::vector<Entry> entries_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_SPARSE_ENTRIES_H_
